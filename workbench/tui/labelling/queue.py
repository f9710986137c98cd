"""Works through the queue, with one key for most labels."""

import asyncio
from collections import deque
from collections.abc import Awaitable
from functools import partial
from typing import ClassVar

from msgspec import structs
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from workbench.base.errors import InputError
from workbench.base.json_text import json_text
from workbench.base.words import one_line
from workbench.cases.entered_values import typed_cell
from workbench.editing import changes, form, label_changes, second_labels
from workbench.editing.editor import Done, NeedsReason
from workbench.editing.label_list import LabelEntry, choices_for
from workbench.editing.labeller import LABELLERS
from workbench.editing.proposal import Refused
from workbench.editing.queue import QueueItem
from workbench.editing.queueing import DRAFTED_BY
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import CaseDraft, Cells
from workbench.tui.labelling.async_editor import AsyncCaseEditor
from workbench.tui.labelling.confirm import HOLDOUT_NOTICE, apply_with_reason
from workbench.tui.labelling.form_dialog import FormDialog
from workbench.tui.labelling.forms import AddForm
from workbench.tui.labelling.picker import Picker
from workbench.tui.labelling.suggester import LabelSuggester
from workbench.tui.text import toned

_TEXT_CHARACTERS = 20_000


class QueueDialog(FormDialog):
    DEFAULT_CSS = """
    QueueDialog {
        & > #box { width: 100%; max-height: 100%; }
        #case { height: auto; max-height: 35%; scrollbar-size: 1 1; }
        #status { height: auto; margin: 1 0 0 0; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)")]
    AUTO_FOCUS = ""

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot, items: list[QueueItem]) -> None:
        super().__init__(editor, snapshot)
        self.items, self.finished = deque(items), list[QueueItem]()
        self.text, self.status, self.picker = Static(), Static(id="status"), Picker()
        self.page = VerticalScroll(self.text, id="case", can_focus=False)
        self.suggester = LabelSuggester(self, self._rank)
        self.fields = form.fields_of(snapshot)
        self.choices: dict[str, list[LabelEntry]] = {}
        """The labels of each field. A label keeps its place, and so its digit, while the dialog is open."""
        self.cells: dict[str, str | None] = {}
        self.asking: list[form.FormField] = []
        self.given: list[str] = []
        """The fields of this case that are answered so far."""
        self.places: list[int | None] = []
        """Where the picker had the labels that were given to this case."""
        self.confirmed: set[str] = set()
        """The new labels that the user has made with Ctrl+N for this case."""
        self.typed = ""
        """Entities, which are typed and not picked."""
        self.veiled = False
        """Whether the current case is veiled, and the user has not yet agreed to see it."""

    def compose(self) -> ComposeResult:
        self.box.border_subtitle = toned("Space skip · Del drop · Ctrl+E full form · Ctrl+Z undo · Esc close")
        with self.box:
            yield from (self.page, self.status, self.picker, self.messages)

    async def on_mount(self) -> None:
        if any(not item.second for item in self.items):
            self.suggester.fit(self._in_question())
        await self._next()

    def _in_question(self) -> list[str]:
        return [item.id for item in self.items if item.again]

    async def _next(self) -> None:
        self.asking, self.cells, self.given, self.places, self.veiled = [], {}, [], [], False
        self.confirmed = set()
        self.box.border_title = toned(f"Queue of {one_line(self.snapshot.suite.name)} · {len(self.items):,} left")
        lines = [toned("The queue is empty. `workbench import` fills it.", "muted")]
        try:
            if self.items:
                await self._refresh()
                lines = self._open(self.items[0])
        except Exception as error:
            lines = []
            self.complain(error)
        self.text.update(Content("\n").join(lines))
        self.page.scroll_home(animate=False)
        self._ask()

    async def _refresh(self) -> None:
        if (snapshot := await self.editor.snapshot()) is self.snapshot and self.choices:
            return
        self.snapshot = snapshot
        for key, entries in (await asyncio.to_thread(choices_for, snapshot, self.fields)).items():
            places = {entry.label: at for at, entry in enumerate(self.choices.get(key, ()))}
            self.choices[key] = sorted(entries, key=lambda entry: places.get(entry.label, len(places)))

    def _open(self, item: QueueItem) -> list[Content]:
        snapshot, inputs, lines = self.snapshot, [field.key for field in self.fields if field.role == "input"], []
        self.cells, cells = dict(item.cells), item.cells
        if item.is_case:
            [row], id = snapshot.rows([item.id]), one_line(item.id, 30)
            had = one_line(snapshot.cases.kind().shown(snapshot.cases.meta["label"][row]) or "", 60)
            why = "A second label: give your own, without looking up the first." if item.second else f"Now {had}."
            lines = [toned(why if item.second else f"Label {id} again. {why}", "accent")]
            if snapshot.checker.veiled[row] and not self.editor.blocking.shows_holdout:
                self.veiled = True
                return [*lines, toned(f"{id} is a holdout case. Enter shows it."), toned(HOLDOUT_NOTICE, "muted")]
            if snapshot.checker.veiled[row]:
                lines.append(toned(f"Holdout case {id}. The ledger notes that you are labelling.", "warn"))
            cells = dict(form.draft_of(snapshot, row).cells)
            self.cells = {key: cells.get(key) for key in inputs}
        if model := cells.get(DRAFTED_BY):
            lines.append(toned(f"A model drafted this input: {one_line(model, 60)}.", "warn"))
        also = [it for it in self.fields if it.role == "also" and not item.is_case and not cells.get(it.key)]
        self.asking = [field for field in self.fields if field.role == "label"] + also
        for key in inputs:
            lines += [toned(key, "muted"), toned((self.cells.get(key) or "")[:_TEXT_CHARACTERS])]
        return lines

    def _ask(self) -> None:
        """Sets the picker to the field that is being asked for."""
        field, self.typed = self.asking[0] if self.asking else None, ""
        self.picker.visible = bool(field and not field.kind.quotes_input)
        if field:
            entries = self.choices[field.key]
            if self.items[0].second:  # This very case may be among the examples.
                entries = [structs.replace(entry, examples=[]) for entry in entries]
            self.picker.ask(field.key, entries, several=not field.kind.exclusive)
            self._rank()
        self._draw_status()

    def _rank(self) -> None:
        """A second label is blind, so it gets no suggestions."""
        if self.asking:
            ranked = [] if self.items[0].second else self.suggester.ranked(self.asking[0].key, self.cells)
            if ranked is not None:
                self.picker.rank(ranked)

    def _draw_status(self) -> None:
        who = toned("labelled by a ", "muted") + toned(self.editor.labeller(self.snapshot), "strong")
        parts = [toned(f"{one_line(key)} ", "muted") + toned(self.cells[key] or "", "good") for key in self.given]
        lines = [Content(" · ").join([*parts, who + toned(" (Ctrl+L changes that)", "muted")])] if self.items else []
        if self.asking and (field := self.asking[0]).kind.quotes_input:
            question = toned(f"{one_line(field.key)}? ", "strong") + toned(self.typed)
            lines.append(question + toned("  name=value, name=value · Enter ends", "muted"))
            lines.append(toned(one_line(" · ".join(field.choices), 300), "accent"))
        self.status.update(Content("\n").join(lines))

    @property
    def _begun(self) -> bool:
        """Part of an answer is there, so the keys that edit text must not drop the row or close the queue."""
        return bool(self.asking and (self.given or self.typed or self.picker.typed or self.picker.picked))

    async def on_key(self, event: events.Key) -> None:
        """Each key is handled fully before the next, so that a quick typist never labels the wrong case."""
        if event.key == "escape" and not self._begun:
            return
        event.stop()
        try:
            if event.key == "escape":
                await self._next()
            elif event.key in ("pageup", "pagedown"):
                self.page.scroll_relative(
                    y=self.page.size.height * (1 if event.key == "pagedown" else -1), animate=False
                )
            elif event.key == "ctrl+z":
                await self._undo()
            elif self.items:
                await self._take(event.key, event.character if event.is_printable else None)
        except Exception as error:
            self.complain(error)
            await self._next()

    async def _take(self, key: str, letter: str | None) -> None:
        item = self.items[0]
        if key in ("tab", "shift+tab") or (
            key == "space" and not (self.typed or self.picker.typed or self.picker.picked)
        ):
            self.items.rotate(1 if key == "shift+tab" else -1)
            await self._next()
        elif key == "delete" and not self._begun:
            await self._finish(await self.editor.apply(lambda now: changes.drop(now, item.id)))
        elif key == "ctrl+l":
            at = LABELLERS.index(self.editor.labeller(self.snapshot)) + 1
            self.editor.choose_labeller(self.snapshot, LABELLERS[at % len(LABELLERS)])
            self._draw_status()
        elif key in ("enter", "y") and self.veiled:
            await asyncio.to_thread(
                self.editor.blocking.begin_showing_holdout, "second labels" if item.second else "the queue"
            )
            await self._next()
        elif key == "ctrl+e" and not item.is_case:
            self._wait_for(self._in_form(item))
        elif self.asking and (answer := self._answer(self.asking[0], key, letter)) is not None:
            self.given.append(self.asking.pop(0).key)
            self.cells[self.given[-1]] = answer
            self.picker.ask("", [])
            if self.asking:
                self._ask()
            else:
                await self._save(item)

    def _answer(self, field: form.FormField, key: str, letter: str | None) -> str | None:
        """The field's value, once the keys so far complete it."""
        if not field.kind.quotes_input:
            if (labels := self.picker.press(key, letter)) is None:
                return None
            self.confirmed |= set(labels) - self.picker.entries.keys()
            self.places += [self.picker.order.index(it) if it in self.picker.order else None for it in labels]
            return labels[0] if field.kind.exclusive else json_text(labels)
        self.typed = self.typed[:-1] if key == "backspace" else self.typed + (letter or "")
        self._draw_status()
        try:
            return typed_cell(self.snapshot.cases, self.typed.strip() or "[]", field.key) if key == "enter" else None
        except InputError as error:  # What was typed stays, to be corrected.
            self.complain(error)
            return None

    def _draft(self, item: QueueItem) -> CaseDraft:
        cells = self.cells | {"labelled_by": self.editor.labeller(self.snapshot)}
        return form.completed(self.editor.blocking.snapshot(), cells, item.split)

    async def _save(self, item: QueueItem) -> None:
        label, who = self.cells.get(self.snapshot.cases.label_column or "") or "", self.editor.labeller(self.snapshot)
        # The list on screen may be out of date, and an imported row may bring labels of its own.
        now = await self.editor.snapshot()
        if unknown := form.unknown_labels(now, [self.cells]).keys() - self.confirmed:
            if item.is_case:
                raise InputError(f"{one_line(min(unknown), 40)!r} is not on the label list, so nothing was saved.")
            await self._refresh()
            self._wait_for(self._in_form(item))
            return
        if item.second:
            await self._finish(await self.editor.apply(lambda now: second_labels.give(now, item.id, label, who, item)))
            return
        again = partial(label_changes.label_again, id=item.id, label=label)
        try:
            done = await self.editor.apply(
                again if item.again else lambda now: changes.add(now, self._draft(item), waiting=item.id)
            )
        except Refused:
            self._wait_for(self._in_form(item))
        except NeedsReason as needs:
            self._wait_for(apply_with_reason(self.shell, self.editor, again, needs.impact))
        else:
            self.suggester.learn(self.places, set(self._in_question()) - {item.id})
            await self._finish(done, self.cells)

    async def _in_form(self, item: QueueItem) -> Done | None:
        draft = await asyncio.to_thread(self._draft, item)
        start = CaseDraft(draft.cells, item.split and draft.split, draft.must_pass)
        dialog = AddForm(self.editor, self.snapshot, start, item.id)
        dialog.confirmed = self.confirmed
        return await self.app.push_screen_wait(dialog)

    def _wait_for(self, dialog: Awaitable[Done | None]) -> None:
        """Waits for another dialog, which finishes the current case or leaves it in the queue."""

        async def wait() -> None:
            done = None
            with self.complaining():
                done = await dialog
            await (self._finish(done) if done else self._next())

        self.asking = []
        self.run_worker(wait())

    async def _finish(self, done: Done, cells: Cells | None = None) -> None:
        self.finished.append(self.items.popleft())
        self.say(*(self.receipt(cells, done) if cells else self.done_lines(done)))
        await self._next()

    async def _undo(self) -> None:
        if self.finished and not self._begun:
            self.say(*self.done_lines(await self.editor.undo()))
            self.items.appendleft(self.finished.pop())
        await self._next()
