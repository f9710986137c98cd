"""Works through the queue: one key for each label, or two where there are many."""

import asyncio
from collections import deque
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from workbench.base.errors import InputError
from workbench.base.json_text import json_text
from workbench.base.words import one_line
from workbench.cases.typed import typed_cell
from workbench.editing import changes, form, second_labels
from workbench.editing.editor import Done
from workbench.editing.labeller import LABELLERS
from workbench.editing.proposal import Refused
from workbench.editing.queue import Waiting
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.guard import CaseDraft, Cells
from workbench.tui.labelling.async_editor import AsyncCaseEditor
from workbench.tui.labelling.confirm import SITTING
from workbench.tui.labelling.fields import meant
from workbench.tui.labelling.form_dialog import FormDialog
from workbench.tui.labelling.forms import AddForm
from workbench.tui.text import toned
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.tones import fit, widest

_CHOICE_LINES = 8


def codes_for(choices: list[str]) -> dict[str, str]:
    """Each choice's keys. Labels of one character are their own, since `2` must never stand for the label 3."""
    if all(len(choice) == 1 and choice.isalnum() for choice in choices):
        return {choice: choice for choice in choices}
    numbers = range(1, 10) if len(choices) < 10 else range(10, 100)
    if any(choice[:1].isdigit() for choice in choices):
        return {choice: choice.zfill(2) for choice in choices if choice.isdecimal() and len(choice) <= 2}
    return dict(zip(choices, map(str, numbers), strict=False))


class QueueDialog(FormDialog):
    DEFAULT_CSS = "QueueDialog { Page { padding: 0; } #choices { height: auto; margin-bottom: 1; } }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)"),
        Binding("down", "scroll(1)"),
        Binding("up", "scroll(-1)"),
    ]
    AUTO_FOCUS = ""

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot, items: list[Waiting]) -> None:
        super().__init__(editor, snapshot)
        self.items, self.finished = deque(items), list[Waiting]()
        self.page, self.choices = Page(), Static(id="choices")
        self.page.can_focus = False
        self.fields = form.fields_of(snapshot)
        self.cells: dict[str, str | None] = {}
        self.asking: list[form.FormField] = []
        self.typed = ""
        self.given: list[str] = []
        """The fields of this case that are answered so far."""
        self.picked: list[str] = []
        """The labels chosen so far, for a field that holds a set."""
        self.veiled = False
        """It is a veiled case, which nobody has asked to see yet."""

    def compose(self) -> ComposeResult:
        self.box.border_subtitle = toned("Space skip · Del drop · Ctrl+E full form · Ctrl+Z undo · Esc close")
        with self.box:
            yield from (self.page, self.choices, self.said)

    async def on_mount(self) -> None:
        await self._next()

    def on_resize(self) -> None:
        self._draw_choices()

    async def _next(self) -> None:
        self.typed, self.asking, self.cells, self.given, self.veiled = "", [], {}, [], False
        self.picked = []
        self.box.border_title = toned(f"Queue of {one_line(self.snapshot.suite.name)} · {len(self.items):,} left")
        try:
            empty = toned("The queue is empty. `workbench import` fills it.", "muted")
            self.page.show(await self._open(self.items[0]) if self.items else [empty])
        except Exception as error:
            self.page.show("")
            self.complain(error)
        self._draw_choices()

    async def _open(self, item: Waiting) -> list[Content]:
        inputs, lines = [field.key for field in self.fields if field.role == "input"], []
        self.cells = dict(item.cells)
        if item.second:
            snapshot, id = await self.editor.snapshot(), one_line(item.id, 30)
            [row] = snapshot.rows([item.id])
            lines = [toned("A second label: give your own, without looking up the first.", "accent")]
            if snapshot.guard.veiled[row] and not self.editor.blocking.in_sitting:
                self.veiled = True
                return [*lines, toned(f"{id} is a holdout case. Enter shows it."), toned(SITTING, "muted")]
            if snapshot.guard.veiled[row]:
                lines.append(toned(f"Holdout case {id}. The ledger has noted this sitting.", "warn"))
            self.cells = {key: form.draft_of(snapshot, row).cells.get(key) for key in inputs}
        roles = ("label",) if item.second else ("label", "also")
        self.asking = [each for each in self.fields if each.role in roles and not self.cells.get(each.key)]
        for key in inputs:
            lines += [toned(key, "muted"), toned((self.cells.get(key) or "")[:20_000])]
        return lines

    def _meant(self) -> list[str]:
        """What Enter could stand for. It takes a value only where there is just one."""
        return (meant(self.typed, self.asking[0].choices) or self._matching()) if self.typed else []

    def _matching(self) -> list[str]:
        choices, typed = self.asking[0].choices, self.typed.casefold()
        codes = codes_for(choices)
        found = [each for each in choices if typed in each.casefold() or codes.get(each, "").startswith(typed)]
        return sorted(found, key=lambda each: (each.casefold() != typed, not each.casefold().startswith(typed)))

    def _draw_choices(self) -> None:
        who = toned("labelled by a ", "muted") + toned(self.editor.labeller(self.snapshot), "strong")
        given = [toned(f"{one_line(key)} ", "muted") + toned(self.cells[key] or "", "good") for key in self.given]
        lines = [Content(" · ").join([*given, who + toned(" (Ctrl+L changes that)", "muted")])] if self.items else []
        self.choices.update(Content("\n").join([*lines, *(self._choice_lines() if self.asking else ())]))

    def _choice_lines(self) -> list[Content]:
        field = self.asking[0]
        question = toned(f"{one_line(field.key)}? ", "strong")
        if field.kind.quotes_input:
            names = toned(one_line(" · ".join(field.choices), 300), "accent")
            return [question + toned(self.typed) + toned("  name=value, name=value · Enter ends", "muted"), names]
        found = self._matching()
        codes, width = codes_for(field.choices), widest(found, 32)
        across = max(1, (min(110, self.app.size.width) - 4) // (width + 5))
        shown = found[: across * _CHOICE_LINES]
        cells = [
            toned(f"{codes.get(each, ''):>2} ", "accent").stylize("bold") + toned(fit(each, width)) for each in shown
        ]
        if len(taken := self._meant()) == 1:
            how = f"Enter takes {one_line(taken[0], 30)}"
        elif self.typed:
            how = f"{len(taken):,} fit: type more" if taken else "no such value: Ctrl+E makes a new one"
        elif not field.kind.exclusive:
            how = f"each key adds or removes a label · Enter takes {'these' if self.picked else 'none'}"
        else:
            how = "press its key, or type its name" if found else "Ctrl+E makes the first one"
        how += f" · {len(found) - len(shown):,} more" if len(found) > len(shown) else ""
        lines = [
            question
            + toned("".join(f"{one_line(each)}, " for each in self.picked), "good")
            + toned(self.typed)
            + toned(f"  {how}", "muted")
        ]
        return lines + [Content("  ").join(cells[at : at + across]) for at in range(0, len(cells), across)]

    def action_scroll(self, lines: int) -> None:
        self.page.scroll_relative(y=lines, animate=False)

    async def on_key(self, event: events.Key) -> None:
        """Each key is dealt with before the next, so a quick hand never labels the wrong case."""
        if event.key in ("escape", "up", "down"):
            return
        event.stop()
        try:
            if event.key == "ctrl+z":
                await self._undo()
            elif self.items:
                await self._take(event.key, event.character if event.is_printable else None)
        except Exception as error:
            self.complain(error)
            await self._next()

    async def _take(self, key: str, letter: str | None) -> None:
        item = self.items[0]
        if key == "tab" or (key == "space" and not self.typed and not self.picked):
            self.items.rotate(-1)
            await self._next()
        elif key == "delete":
            await self._finish(await self.editor.apply(lambda now: changes.drop(now, item.id)))
        elif key == "ctrl+l":
            at = LABELLERS.index(self.editor.labeller(self.snapshot)) + 1
            self.editor.choose_labeller(self.snapshot, LABELLERS[at % len(LABELLERS)])
            self._draw_choices()
        elif key == "enter" and self.veiled:
            await asyncio.to_thread(self.editor.blocking.begin_sitting, "second labels")
            await self._next()
        elif key == "ctrl+e" and not item.second:
            self._open_form()
        elif self.asking:
            self.typed = self.typed[:-1] if key == "backspace" else self.typed + (letter or "")
            if (answer := self._answer(key == "enter")) is not None:
                self.given.append(self.asking.pop(0).key)
                self.cells[self.given[-1]], self.typed, self.picked = answer, "", []
            if not self.asking:
                await self._save(item)
            self._draw_choices()

    def _answer(self, entered: bool) -> str | None:
        """The value of the field in hand, once the keys so far complete it."""
        field = self.asking[0]
        if field.kind.quotes_input:
            return self._entities(field.key) if entered else None
        coded = [each for each, code in codes_for(field.choices).items() if code == self.typed]
        chosen = coded or (self._meant() if entered else [])
        if field.kind.exclusive:
            return chosen[0] if len(chosen) == 1 else None
        if entered and not self.typed:
            return json_text(self.picked)
        if len(chosen) == 1:
            self.typed = ""
            self.picked = (
                [each for each in self.picked if each not in chosen]
                if chosen[0] in self.picked
                else self.picked + chosen
            )
        return None

    def _entities(self, key: str) -> str | None:
        try:
            return typed_cell(self.snapshot.cases, self.typed.strip() or "[]", key)
        except InputError as error:  # What was typed stays, to be corrected.
            self.complain(error)
            return None

    def _draft(self) -> CaseDraft:
        cells = self.cells | {"labelled_by": self.editor.labeller(self.snapshot)}
        return form.completed(self.editor.blocking.snapshot(), cells, self.items[0].split)

    async def _save(self, item: Waiting) -> None:
        label, who = self.cells.get(self.snapshot.cases.label_column or "") or "", self.editor.labeller(self.snapshot)
        if item.second:
            await self._finish(await self.editor.apply(lambda now: second_labels.give(now, item.id, label, who, item)))
            return
        try:
            done = await self.editor.apply(lambda now: changes.add(now, self._draft(), waiting=item.id))
        except Refused:
            self._open_form()
        else:
            self.editor.added += 1
            await self._finish(done, self.cells)

    def _open_form(self) -> None:
        async def ask() -> None:
            try:
                draft = await asyncio.to_thread(self._draft)
                start = CaseDraft(draft.cells, item.split and draft.split, draft.must_pass)
                done = await self.app.push_screen_wait(AddForm(self.editor, self.snapshot, start, item.id))
                self.snapshot = await self.editor.snapshot()
                self.fields = form.fields_of(self.snapshot)
            except Exception as error:
                self.complain(error)
                done = None
            await (self._finish(done) if done else self._next())

        item, self.asking = self.items[0], []
        self.run_worker(ask())

    async def _finish(self, done: Done, cells: Cells | None = None) -> None:
        self.finished.append(self.items.popleft())
        self.say(*(self.receipt(cells, done) if cells else self.told(done)))
        await self._next()

    async def _undo(self) -> None:
        if self.finished and not self.given and not self.picked:
            self.say(*self.told(await self.editor.undo()))
            self.items.appendleft(self.finished.pop())
            self.editor.added -= self.items[0].second is False and self.editor.added > 0
        await self._next()
