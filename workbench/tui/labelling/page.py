"""A page of rows that probably have one label. The author corrects or unticks the wrong ones, and confirms."""

from __future__ import annotations

import asyncio
from functools import partial
from string import ascii_lowercase
from typing import TYPE_CHECKING

from msgspec import Struct, structs
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Static

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.editing.answer_writer import Answer
from workbench.editing.label_list import LabelEntry, label_list
from workbench.editing.queue_answers import Labelled, label_rows
from workbench.editing.snapshot import CaseSnapshot
from workbench.systems.job import Job
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.labelling.answering import AnsweringDialog
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.labelling.picker import DIGITS, digits_of
from workbench.tui.text import fit, hanging, justified, toned

if TYPE_CHECKING:
    from workbench.editing.pages import Page, Pile

_OTHER_ROWS = 7
"""The rows of the screen that the frame, the heading and the lines under the page take."""
_ACROSS = 3
_SAVE_KEYS = ("enter", "space")


class _Sheet(Struct):
    page: Page
    labels: list[str | None]
    """Each row's label so far. None for an unticked row, which stays in the queue."""
    answer: Answer | None = None

    def rows(self, *, labelled: bool) -> list[int]:
        return [row for row, label in zip(self.page.rows, self.labels, strict=True) if (label is not None) == labelled]

    def wrong(self) -> list[int]:
        return [row for row, label in zip(self.page.rows, self.labels, strict=True) if label != self.page.label]


class PageDialog(AnsweringDialog):
    DEFAULT_CSS = """
    PageDialog {
        #heading { height: 1; }
        #rows { height: 1fr; text-wrap: nowrap; }
        #below { height: 4; }
        #messages { display: none; }
    }
    """

    def __init__(
        self, editor: AsyncCaseEditor, snapshot: CaseSnapshot, pile: Pile, first: Page | None, only: str | None = None
    ) -> None:
        """With a `first` page, it closes after that one. With `only`, it gives the pages of that label."""
        super().__init__(editor, snapshot)
        self.pile, self._first, self._only = pile, first, only
        self.sheet: _Sheet | None = None
        self.past: list[_Sheet] = []
        self.cursor: int | None = None
        self.entries: list[LabelEntry] = []
        self._alternatives: dict[int, dict[str, str]] = {}
        """For each row that was looked at on this page, the label of each digit."""
        self._new_labels: set[str] = set()
        self._warned_on: _Sheet | None = None
        self._shown_title = ""
        self._last_key = "enter"
        """Enter and Space both save, but neither twice running. So a doubled or held key never saves an unread page."""
        self._said: tuple[Content, ...] = ()
        self.heading, self.lines, self.below = Static(id="heading"), Static(id="rows"), Static(id="below")

    def compose(self) -> ComposeResult:
        with self.box:
            yield from (self.heading, self.lines, self.below, self.messages)

    async def on_mount(self) -> None:
        with self.complaining():
            self._take_labels(await asyncio.to_thread(self._learn, Job()))
            self._turn()
            self.draw()

    def on_resize(self) -> None:
        self._cut_to_screen()
        self.call_after_refresh(self.draw)

    def _cut_to_screen(self) -> None:
        """A row that does not fit on the screen leaves the page, so that none is confirmed unseen."""
        sheet, size = self.sheet, self._size_of_page
        if sheet and len(sheet.labels) > size:
            sheet.page, sheet.labels = structs.replace(sheet.page, rows=sheet.page.rows[:size]), sheet.labels[:size]
            self.cursor = None

    @property
    def _size_of_page(self) -> int:
        return max(1, min(len(ascii_lowercase), self.app.size.height - _OTHER_ROWS))

    def say(self, *lines: Content) -> None:
        """A message takes the place of the lines under the page, so that it hides no row."""
        self._said, self.has_said = lines, bool(lines)
        if lines:
            self.draw()

    def _learn(self, job: Job) -> list[LabelEntry]:
        snapshot = self.editor.blocking.snapshot()
        self.pile.learn(snapshot)
        return label_list(snapshot)

    def _take_labels(self, entries: list[LabelEntry]) -> None:
        self.entries = self.editor.in_fixed_order(self.snapshot.cases.label_column or "", entries, self.entries)

    def on_written(self) -> None:
        if not self.writer.busy:
            self.background.start("model", self._learn, self._take_labels, self.complain)
        self.draw()

    def _turn(self) -> None:
        """The next page comes from the latest model that is ready, so that Enter never waits for a fit."""
        page = self._first or self.pile.next_page(self._size_of_page, self._only)
        self.sheet = _Sheet(page, [page.label] * len(page.rows)) if page else None
        self.cursor, self._alternatives = None, {}
        self._cut_to_screen()

    async def take(self, key: str, letter: str | None) -> None:
        sheet, is_repeated = self.sheet, key == self._last_key
        self._last_key = key
        if key == "escape":
            self._escape()
        elif key == "ctrl+z":
            self._undo()
        elif sheet is None:
            return
        elif key in _SAVE_KEYS:
            if is_repeated:
                self.say(toned(f"This is another page. Read it, and save it with {self._save_key}.", "warn"))
            else:
                self._confirm(sheet)
        elif key in ("up", "down"):
            step = 1 if key == "down" else -1
            self.cursor = 0 if self.cursor is None else min(max(self.cursor + step, 0), len(sheet.labels) - 1)
        elif letter:
            self._take_letter(sheet, letter)

    @property
    def _save_key(self) -> str:
        return "Space" if self._last_key == "enter" else "Enter"

    def _take_letter(self, sheet: _Sheet, letter: str) -> None:
        label = sheet.page.label
        if letter == "*":
            flipped = {label: None, None: label}
            sheet.labels, self.cursor = [flipped.get(given, given) for given in sheet.labels], None
            return
        if letter in ascii_lowercase[: len(sheet.labels)]:
            self.cursor = ascii_lowercase.index(letter)
        elif self.cursor is None:
            return
        if letter == "/":
            self.away(self._pick(sheet, self.cursor))
        elif letter in DIGITS:
            sheet.labels[self.cursor] = self._digits(sheet, self.cursor).get(letter, sheet.labels[self.cursor])
        elif letter == ascii_lowercase[self.cursor]:
            sheet.labels[self.cursor] = None if sheet.labels[self.cursor] == label else label

    def _digits(self, sheet: _Sheet, at: int) -> dict[str, str]:
        """The row's nine likeliest other labels by digit. A label that has a digit on the card keeps it here."""
        if at not in self._alternatives:
            listed = [entry.label for entry in self.entries]
            ranked = dict.fromkeys([*self.pile.likeliest_labels([sheet.page.rows[at]]), *listed])
            others = [label for label in ranked if label != sheet.page.label][: len(DIGITS)]
            fixed = digits_of(listed) | {label: label for label in listed if label in set(DIGITS)}
            free = iter(digit for digit in DIGITS if digit not in [fixed.get(label) for label in others])
            self._alternatives[at] = {fixed.get(label) or next(free): label for label in others}
        return self._alternatives[at]

    async def _pick(self, sheet: _Sheet, at: int) -> None:
        row = sheet.page.rows[at]
        text, likeliest = one_line(self.pile.texts[row], 400), self.pile.likeliest_labels([row])
        label = await self.shell.ask(PickDialog("Label this row", "label", self.entries, text, likeliest))
        if label is None:
            return
        sheet.labels[at] = label
        if label not in [entry.label for entry in self.entries]:
            self._new_labels.add(label)
            self._take_labels([LabelEntry(label, "", (), {}, [])])

    def _confirm(self, sheet: _Sheet) -> None:
        column, pile = self.snapshot.cases.label_column or "", self.pile
        given = [(row, label) for row, label in zip(sheet.page.rows, sheet.labels, strict=True) if label]
        rows = [Labelled(pile.items[row], {column: label}, pile.splits[row]) for row, label in given]
        if rows:
            sheet.answer = Answer(partial(label_rows, rows=rows, by=self.labeller, new_labels=set(self._new_labels)))
            self.writer.add(sheet.answer)
        pile.answered(sheet.page.label, sheet.rows(labelled=True), sheet.wrong())
        self.past.append(sheet)
        if self._first:
            self.sheet = None
            self.away(self.leave())
        else:
            self._turn()

    def _undo(self) -> None:
        """The page comes back as it was confirmed."""
        if not self.past:
            raise InputError("There is nothing to undo here.")
        self.sheet = sheet = self.past.pop()
        self.cursor, self._alternatives = None, {}
        if sheet.answer:
            self.writer.remove(sheet.answer)
            sheet.answer = None
        self.pile.taken_back(sheet.page.label, sheet.rows(labelled=True), sheet.wrong())
        self._cut_to_screen()

    def _escape(self) -> None:
        if self.sheet and self.sheet.wrong() and self.sheet is not self._warned_on:
            self._warned_on = self.sheet
            self.say(toned("This page is not saved. Enter saves it, and Esc again leaves.", "warn"))
        else:
            self.away(self.leave())

    def draw(self) -> None:
        sheet, width = self.sheet, self.box.size.width or self.app.size.width - 4
        title = f"Label these rows as {one_line(sheet.page.label, 50)}" if sheet else "Pages"
        keys = f"letter unticks · * flips all · ↓ reads · {self._save_key} saves · " if sheet else ""
        if title + keys != self._shown_title:
            self._shown_title = title + keys
            self.box.border_title, self.box.border_subtitle = toned(title), toned(f"{keys}Ctrl+Z undo · Esc")
        left = toned(f"{count(self.pile.left, 'row')} left for dev", "muted")
        self.heading.update(justified(left, self.by_whom(), width), layout=False)
        self.lines.update(Content("\n").join(self._rows(sheet, width)), layout=False)
        self.below.update(
            Content("\n").join([*self._said, *self.fault_lines(), *self._below(sheet, width)][:4]), layout=False
        )

    def _rows(self, sheet: _Sheet | None, width: int) -> list[Content]:
        if sheet is None:
            rest = " Label the rest one at a time, or look for new labels among them." if self.pile.left else ""
            return hanging(Content(), toned(f"\nThere is no further page.{rest} Esc goes back.", "good"), width)
        lines = []
        for at, (row, label) in enumerate(zip(sheet.page.rows, sheet.labels, strict=True)):
            other = f" → {one_line(label, width // 3)}" if label not in (None, sheet.page.label) else ""
            sign = {sheet.page.label: toned("✓ ", "good"), None: toned("✗ ", "bad")}.get(label, toned("→ ", "warn"))
            text = toned(fit(self.pile.texts[row], width - 4 - len(other)), "plain" if label else "muted")
            key = toned(ascii_lowercase[at], "accent").stylize("bold reverse" if at == self.cursor else "bold")
            lines.append(key + " " + sign + text + toned(other, "warn"))
        return lines

    def _below(self, sheet: _Sheet | None, width: int) -> list[Content]:
        if sheet is None or self.cursor is None:
            entry = next((it for it in self.entries if sheet and it.label == sheet.page.label), None)
            lines = [toned(one_line(f"{entry.label}: {entry.means}", width), "muted")] if entry and entry.means else []
            if self.past:
                saved = count(len(self.past[-1].rows(labelled=True)), "row")
                lines.append(
                    toned(f"✓ The page of {one_line(self.past[-1].page.label, 40)} added {saved} to dev.", "good")
                )
            return [Content(), *lines]
        if sheet.labels[self.cursor] is not None:
            text = self.pile.texts[sheet.page.rows[self.cursor]]
            return hanging(Content(), toned(one_line(text, 4 * width), "strong"), width)
        keys = self._digits(sheet, self.cursor) | {"/": "another label"}
        cell = min(width // _ACROSS, 40) - 3
        cells = [toned(f" {key} ", "accent").stylize("bold") + toned(fit(name, cell)) for key, name in keys.items()]
        cells.append(toned(" or leave it for later", "muted"))
        return [Content().join(cells[at : at + _ACROSS]) for at in range(0, len(cells), _ACROSS)]
