"""The review of labels that may be wrong, shown in the Hygiene pane's place until Esc."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import polars as pl
from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.base.words import count, one_line
from workbench.editing import suspects
from workbench.editing.label_list import LabelEntry, label_list
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.case_names import name_of
from workbench.result.result import Result
from workbench.systems.source import Job
from workbench.tui.labelling.actions import announce, editor_of
from workbench.tui.labelling.confirm import apply, may_show_holdout
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.panes.base import ListPane
from workbench.tui.rewrites import undo
from workbench.tui.text import toned, widest
from workbench.tui.widgets.columns import Cell, Column, Row

_TEXT_CHARACTERS = 2_000


class SuspectsPane(ListPane):
    DEFAULT_CSS = "SuspectsPane > Page { height: 8; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "settle('keep')", "keep", tooltip="Keep the label. The case will not be a suspect again"),
        Binding("f", "settle('suggested')", "take suggestion", tooltip="Give the case the suggested label"),
        Binding("L", "settle('other')", "other label", tooltip="Pick another label for the case"),
        Binding("v", "unveil", "show holdout", tooltip="Show the text of holdout suspects until you quit"),
        Binding("z", "undo", "Undo the last change", show=False),
        Binding("escape", "back", "back", tooltip="Back to the findings"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.found = pl.DataFrame()
        """The suspects that are left, as `suspects.still_suspect` gives them."""
        self.labels: dict[str, LabelEntry] = {}
        self._snapshot: CaseSnapshot | None = None
        self._suspects: pl.DataFrame | None = None
        """The model is fitted once for each visit, so that the list does not reorder as it is worked through."""

    def on_mount(self) -> None:
        self.rows.clear("Fitting a text model on the cases…")

    def show(self, result: Result) -> None:
        if self._suspects is not None or not self.busy("suspects"):
            self.start("suspects", self._read, self._draw, self._failed)

    def _read(self, job: Job) -> tuple[CaseSnapshot, pl.DataFrame, list[LabelEntry]]:
        editor = editor_of(self.shell).blocking
        if self._suspects is None:
            self._suspects = suspects.find_suspects(editor.snapshot(), job)
        now = editor.snapshot()
        return now, suspects.still_suspect(now, self._suspects), label_list(now)

    def _failed(self, error: BaseException) -> None:
        self.rows.clear("No suspects")
        self.shell.complain(error)

    def _draw(self, read: tuple[CaseSnapshot, pl.DataFrame, list[LabelEntry]]) -> None:
        self._snapshot, self.found, entries = read
        self.labels = {entry.label: entry for entry in entries}
        width = max(9, widest(self.labels, 16))
        columns = [Column("input", 20, flex=2), *(Column(title, width, flex=1) for title in ("label", "suggested"))]
        self.rows.border_title = toned(f"{count(len(self.found), 'suspect')}, likeliest first")
        self.rows.border_subtitle = toned("by a text model of the cases, never by the candidate")
        self.page.display = not self.found.is_empty()
        self.rows.show(columns, len(self.found), self._fetch, empty="No label looks wrong")
        self.refresh_bindings()

    def _text(self, row: int) -> str | None:
        """None while the case is veiled."""
        assert self._snapshot
        if self._snapshot.checker.veiled[row] and not editor_of(self.shell).blocking.shows_holdout:
            return None
        return str(self._snapshot.checker.texts.raw(self._snapshot.cases.values[row])[0][:_TEXT_CHARACTERS])

    def _fetch(self, start: int, stop: int) -> Sequence[Row]:
        return [
            [Cell("(veiled)", "muted") if (text := self._text(row)) is None else one_line(text), label, suggested]
            for _, label, suggested, row in self.found[start:stop].rows()
        ]

    def on_rows_highlighted(self) -> None:
        if self.rows.cursor >= len(self.found) or not self._snapshot:
            return
        _, label, suggested, row = self.found.row(self.rows.cursor)
        split, text = self._snapshot.cases.meta["split"][row], self._text(row)
        self.page.border_title = toned(
            one_line(" · ".join(filter(None, (name_of(self._snapshot.cases, row), split))), 60)
        )
        shown = toned("A holdout case. v shows it.", "muted") if text is None else toned(text, "strong")
        self.page.show([shown, self._choice("n keeps", label, text), self._choice("f takes", suggested, text)])

    def _choice(self, key: str, label: str, own_text: str | None) -> Content:
        entry = self.labels.get(label) or LabelEntry(label, "", (), {}, [])
        examples = [f"“{text}”" for text in entry.examples if text != one_line(own_text or "")]
        about = entry.means or "".join(examples[:1])
        return toned(f"{key} ", "accent") + toned(one_line(label)) + toned(f"  {one_line(about, 100)}", "muted")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "unveil":
            snapshot = self._snapshot
            hidden = snapshot is not None and snapshot.checker.veiled.gather(self.found["row"]).any()
            return hidden and not editor_of(self.shell).blocking.shows_holdout
        return action != "settle" or not self.found.is_empty()

    def action_undo(self) -> None:
        """Keeping a label sets off no run, so the list is read again here."""

        async def take_back() -> None:
            await undo(self.shell)
            self.redraw()

        self.shell.attempt(take_back)

    def action_unveil(self) -> None:
        self.shell.attempt(self._unveil)

    async def _unveil(self) -> None:
        if await may_show_holdout(self.shell, editor_of(self.shell), "suspects") and self._snapshot:
            self._draw((self._snapshot, self.found, list(self.labels.values())))

    def action_settle(self, how: str) -> None:
        """A key that comes before the next suspect is on the screen is ignored, so no case is settled unread."""

        self.attempt_alone(partial(self._settle, how))

    async def _settle(self, how: str) -> None:
        editor, (id, label, chosen, row) = editor_of(self.shell), self.found.row(self.rows.cursor)
        if (text := self._text(row)) is None:
            await self._unveil()
            return
        if how == "other":
            dialog = PickDialog(f"{id} is {label}", "label", list(self.labels.values()), text, [chosen])
            if (chosen := await self.shell.ask(dialog)) is None:
                return
        keeps = how == "keep" or chosen == label
        propose = partial(suspects.keep, id=id) if keeps else partial(suspects.correct, id=id, label=chosen)
        if done := await apply(self.shell, editor, propose):
            self.app.clear_notifications()
            announce(self.shell, done)
            self.cancel("suspects")
            self._draw(await asyncio.to_thread(self._read, Job()))
