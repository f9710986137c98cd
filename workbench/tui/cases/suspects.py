"""The Suspects view of the Cases pane: the review of labels that may be wrong."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from textual.content import Content

from workbench.base.journal import has_changes
from workbench.base.words import count, one_line
from workbench.editing import suspects
from workbench.editing.editor import CaseEditor
from workbench.editing.label_list import LabelEntry
from workbench.reports.tables.labels import SUSPECTS, Suspect, suspects_of
from workbench.result.result import Result
from workbench.tui.analysis import Analysis, Study
from workbench.tui.keys import Action, Key, refusal
from workbench.tui.labelling.actions import announce, edit_case
from workbench.tui.labelling.confirm import apply, may_show_holdout
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.rewrites import undo
from workbench.tui.text import labelled, toned
from workbench.tui.view import TableView, note_progress

_MOST_LISTED = 2_000
_Found = tuple[int, list[Suspect], list[LabelEntry]]
"""How many suspects are left, the likeliest of them, and the label list."""


class SuspectsView(TableView):
    title = "Suspects"
    about = "The cases whose label may be wrong"
    needs_session = True

    def __init__(self) -> None:
        super().__init__()
        self.found: Analysis[_Found] = self.analysis(self._draw, asks_systems=False)
        self.labels: dict[str, LabelEntry] = {}
        self._settled: set[str] = set()
        self._ranking: pl.DataFrame | None = None
        """The model is fitted once for each visit, so that the list does not reorder as it is worked through."""

    def applies(self, result: Result) -> bool:
        return bool(result.suite.spec.label and result.cases.kind().single)

    def show(self, result: Result) -> None:
        editor = self.shell.suite.case_editor.blocking
        self.found.ask(partial(self._read, editor), again=True, revealed=editor.shows_holdout)
        self._draw()

    def on_hide(self) -> None:
        if not self.display:
            self._ranking = self.shown = None

    def _read(self, editor: CaseEditor, study: Study) -> _Found:
        ranking = self._ranking
        if ranking is None:
            self._ranking = ranking = suspects.find_suspects(editor.snapshot(), study.job)
        now = editor.snapshot()
        left = suspects.still_suspect(now, ranking)
        labels = self.shell.suite.case_editor.labels(now)
        return len(left), suspects_of(now, left.head(_MOST_LISTED), editor.shows_holdout), labels

    def _draw(self) -> None:
        note_progress(self.rows, self.found, "reading the cases", "found by a text model, never by the candidate")
        if self.found.last is None or self.found.obstacle:
            self.rows.clear(self.found.obstacle or "Fitting a text model on the cases…")
        else:
            self._list(*self.found.last[1])
        self.on_rows_highlighted()

    def _list(self, total: int, likeliest: list[Suspect], entries: list[LabelEntry]) -> None:
        # A settled suspect leaves at once, so that no key acts on it before the list has been read again.
        if not self.found.running:
            self._settled = set()
        listed = [suspect for suspect in likeliest if suspect.id not in self._settled]
        total -= len(likeliest) - len(listed)
        heading = f"{count(total, 'suspect')}, likeliest first" if total else ""
        self.labels = {entry.label: entry for entry in entries}
        self.rows.set_heading(heading)
        self.rows.show_table(SUSPECTS, listed, empty="No label looks wrong.")

    def on_rows_highlighted(self) -> None:
        suspect: Suspect | None = self.rows.item
        self.page.display = suspect is not None
        if suspect:
            title = one_line(" · ".join(filter(None, (suspect.name, suspect.split))), 60)
            self.page.describe(title, partial(self._details, suspect))

    def _details(self, suspect: Suspect, width: int) -> list[Content]:
        if suspect.text is None:
            text = toned("This holdout case is hidden. v shows it.", "muted")
        else:
            text = toned(suspect.text)
        labels = [
            ("labelled", self._about(suspect.label, suspect)),
            ("suggested", self._about(suspect.suggested, suspect)),
        ]
        return [text, Content(), *labelled(labels, width)]

    def _about(self, label: str, suspect: Suspect) -> str:
        """The label with its meaning, or else with an example other than the suspect."""
        entry = self.labels.get(label)
        if entry and entry.means:
            return one_line(f"{label}: {entry.means}", 200)
        examples = entry.examples if entry else []
        for text in examples:
            if text != one_line(suspect.text or ""):
                return one_line(f"{label}: as in “{text}”", 200)
        return one_line(label, 200)

    def actions(self) -> Iterator[Action]:
        suspect: Suspect | None = self.rows.item
        if suspect and suspect.text is None:
            yield Action("Reveal the holdout's suspects", self._reveal, Key.REVEAL)
            yield refusal(Key.LABEL, "Nobody can judge a label unseen. v shows the case.")
        elif suspect:
            keep = partial(self._settle, suspect, suspect.label)
            take = partial(self._settle, suspect, suspect.suggested)
            yield Action(f"Keep the label {one_line(suspect.label, 40)}", keep)
            yield Action(f"Take the suggestion {one_line(suspect.suggested, 40)}", take)
            yield Action("Label it", partial(self._pick, suspect), Key.LABEL)
            yield Action("Label it", partial(self._pick, suspect), Key.OPEN, "keep or change the label")
            yield Action("Edit this case in a form", partial(edit_case, self.shell, suspect.id), Key.EDIT)
        has_changed = has_changes(self.shell.suite.root)
        yield Action("Take back my last change", self._take_back, Key.TAKE_BACK, in_footer=has_changed)

    async def _take_back(self) -> None:
        """Keeping a label sets off no run, so the list is read again here."""
        await undo(self.shell)
        self.redraw()

    async def _reveal(self) -> None:
        if await may_show_holdout(self.shell, self.shell.suite.case_editor, "suspects"):
            self.redraw()

    async def _pick(self, suspect: Suspect) -> None:
        title = f"{suspect.name} is labelled {suspect.label}"
        likeliest = [suspect.suggested, suspect.label]
        dialog = PickDialog(title, "label", list(self.labels.values()), suspect.text or "", likeliest)
        chosen = await self.shell.ask(dialog)
        if chosen:
            await self._settle(suspect, chosen)

    async def _settle(self, suspect: Suspect, label: str) -> None:
        propose = partial(suspects.correct, id=suspect.id, label=label)
        if label == suspect.label:
            propose = partial(suspects.keep, id=suspect.id)
        done = await apply(self.shell, self.shell.suite.case_editor, propose)
        if done:
            announce(self.shell, done)
            self._settled.add(suspect.id)
            self.redraw()
