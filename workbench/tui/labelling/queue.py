"""Works through the queue: one key for each label, or two where there are many."""

import asyncio
from collections import deque
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from workbench.hygiene.guard import Draft
from workbench.run.labelling import changes, form, seconds
from workbench.run.labelling.desk import Desk, Done, Refused, Shelf
from workbench.run.labelling.queue import Waiting
from workbench.tui.labelling.clerk import Clerk
from workbench.tui.labelling.form import Sheet
from workbench.tui.labelling.forms import AddForm
from workbench.tui.text import toned
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.tones import fit, widest
from workbench.words import one_line

_CHOICE_LINES = 8


def codes_for(choices: list[str]) -> dict[str, str]:
    """Each choice's keys. Labels of one character are their own, since `2` must never stand for the label 3."""
    if all(len(choice) == 1 and choice.isalnum() for choice in choices):
        return {choice: choice for choice in choices}
    numbers = range(1, 10) if len(choices) < 10 else range(10, 100)
    if any(choice[:1].isdigit() for choice in choices):
        return {choice: choice.zfill(2) for choice in choices if choice.isdecimal() and len(choice) <= 2}
    return dict(zip(choices, map(str, numbers), strict=False))


class QueueSheet(Sheet):
    DEFAULT_CSS = "QueueSheet { Page { padding: 0; } #choices { height: auto; margin: 1 0; } }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss(None)"),
        Binding("down", "scroll(1)"),
        Binding("up", "scroll(-1)"),
    ]
    AUTO_FOCUS = ""

    def __init__(self, clerk: Clerk, shelf: Shelf, items: list[Waiting]) -> None:
        super().__init__(clerk, shelf)
        self.items, self.finished = deque(items), list[Waiting]()
        self.page, self.choices = Page(), Static(id="choices")
        self.page.can_focus = False
        self.fields = form.fields_of(shelf)
        self.cells: dict[str, str | None] = {}
        self.asking: list[form.Field] = []
        self.typed = ""

    def compose(self) -> ComposeResult:
        self.box.border_subtitle = toned("Space skip · Del drop · Ctrl+E full form · Ctrl+Z undo · Esc close")
        with self.box:
            yield from (self.page, self.choices, self.said)

    async def on_mount(self) -> None:
        await self._next()

    def on_resize(self) -> None:
        self._draw_choices()

    async def _next(self) -> None:
        self.typed, self.asking, self.cells = "", [], {}
        self.box.border_title = toned(f"Queue of {one_line(self.shelf.suite.name)} · {len(self.items):,} left")
        if not self.items:
            self.page.show(toned("The queue is empty. `workbench import` fills it.", "muted"))
        else:
            item, inputs = self.items[0], [field.key for field in self.fields if field.role == "input"]
            self.cells = dict(item.cells)
            try:
                if item.second:
                    case = await self.clerk.write(lambda desk: changes.opened(desk, item.id, "second label"))
                    self.cells = {key: case.cells.get(key) for key in inputs}
                roles = ("label",) if item.second else ("label", "also")
                self.asking = [each for each in self.fields if each.role in roles and not self.cells.get(each.key)]
            except Exception as error:
                self.complain(error)
            lines = [toned("A second label: give your own, without looking up the first.", "accent")] * item.second
            for key in inputs:
                lines += [toned(key, "muted"), toned((self.cells.get(key) or "")[:20_000])]
            self.page.show(lines)
        self._draw_choices()

    def _matching(self) -> list[str]:
        choices, typed = self.asking[0].choices, self.typed.casefold()
        codes = codes_for(choices)
        found = [each for each in choices if typed in each.casefold() or codes.get(each, "").startswith(typed)]
        return sorted(found, key=lambda each: (each.casefold() != typed, not each.casefold().startswith(typed)))

    def _draw_choices(self) -> None:
        if not self.asking:
            self.choices.update("")
            return
        field, found = self.asking[0], self._matching()
        codes, width = codes_for(field.choices), widest(found, 32)
        across = max(1, (min(110, self.app.size.width) - 4) // (width + 5))
        shown = found[: across * _CHOICE_LINES]
        cells = [
            toned(f"{codes.get(each, ''):>2} ", "accent").stylize("bold") + toned(fit(each, width)) for each in shown
        ]
        if self.typed:
            how = f"Enter takes {one_line(found[0], 30)}" if found else "no such value: Ctrl+E makes a new one"
        else:
            how = "press its key, or type its name" if found else "Ctrl+E makes the first one"
        how += f" · {len(found) - len(shown):,} more" * (len(found) > len(shown))
        lines = [toned(f"{one_line(field.key)}? ", "strong") + toned(self.typed) + toned(f"  {how}", "muted")]
        lines += [Content("  ").join(cells[at : at + across]) for at in range(0, len(cells), across)]
        self.choices.update(Content("\n").join(lines))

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
        if key == "tab" or (key == "space" and not self.typed):
            self.items.rotate(-1)
            await self._next()
        elif key == "delete":
            await self._finish(await self.clerk.write(lambda desk: seconds.drop(desk, item)))
        elif key == "ctrl+e" and not item.second:
            self._open_form()
        elif self.asking:
            self.typed = self.typed[:-1] if key == "backspace" else self.typed + (letter or "")
            coded = [each for each, code in codes_for(self.asking[0].choices).items() if code == self.typed]
            if chosen := coded or (self._matching() if key == "enter" and self.typed else []):
                self.cells[self.asking.pop(0).key], self.typed = chosen[0], ""
            if not self.asking:
                await self._save(item)
            self._draw_choices()

    def _draft(self) -> Draft:
        cells = {"labelled_by": self.clerk.labelled_by} | self.cells
        return form.completed(self.clerk.desk.shelf(), cells, self.items[0].split)

    async def _save(self, item: Waiting) -> None:
        label, who = self.cells.get(self.shelf.cases.label_column or "") or "", self.clerk.labelled_by
        if item.second:
            await self._finish(await self.clerk.write(lambda desk: seconds.give(desk, item.id, label, who, item)))
            return
        try:
            done = await self.clerk.write(lambda desk: changes.add(desk, self._draft(), waiting=item.id))
        except Refused:
            self._open_form()
        else:
            self.clerk.added += 1
            await self._finish(Done(f"{one_line(label, 30)}: {done.message}", done.ids, done.notes))

    def _open_form(self) -> None:
        async def ask() -> None:
            try:
                draft = await asyncio.to_thread(self._draft)
                start = Draft(draft.cells, item.split and draft.split, draft.must_pass)
                done = await self.app.push_screen_wait(AddForm(self.clerk, self.shelf, start, item.id))
                self.shelf = await self.clerk.shelf()
                self.fields = form.fields_of(self.shelf)
            except Exception as error:
                self.complain(error)
                done = None
            await (self._finish(done) if done else self._next())

        item, self.asking = self.items[0], []
        self.run_worker(ask())

    async def _finish(self, done: Done) -> None:
        self.finished.append(self.items.popleft())
        self.say(*self.told(done))
        await self._next()

    async def _undo(self) -> None:
        half_done = self.items and self.asking and self.asking[0].role != "label"
        if self.finished and not half_done:
            self.say(*self.told(await self.clerk.write(Desk.undo)))
            self.items.appendleft(self.finished.pop())
            self.clerk.added -= self.items[0].second is False and self.clerk.added > 0
        await self._next()
