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
from workbench.tui.labelling.picker import DIGITS, digits_of, in_columns, moved_cursor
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

    def labelled(self) -> dict[int, str]:
        """By row, the labels that saving the page gives."""
        pairs = zip(self.page.rows, self.labels, strict=True)
        return {row: label for row, label in pairs if label}

    def wrong(self) -> list[int]:
        """The rows that were unticked, or given another label."""
        pairs = zip(self.page.rows, self.labels, strict=True)
        return [row for row, label in pairs if label != self.page.label]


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
        self.pile = pile
        self._first = first
        self._only = only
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
        self.heading = Static(id="heading")
        self.lines = Static(id="rows")
        self.below = Static(id="below")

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
        sheet = self.sheet
        size = self._size_of_page
        if sheet and len(sheet.labels) > size:
            sheet.page = structs.replace(sheet.page, rows=sheet.page.rows[:size])
            sheet.labels = sheet.labels[:size]
            self.cursor = None

    @property
    def _size_of_page(self) -> int:
        return max(1, min(len(ascii_lowercase), self.app.size.height - _OTHER_ROWS))

    def say(self, *lines: Content) -> None:
        """A message takes the place of the lines under the page, so that it hides no row."""
        self._said = lines
        self.has_said = bool(lines)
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
        if page is None:
            self._show(None)
        else:
            self._show(_Sheet(page, [page.label] * len(page.rows)))

    def _show(self, sheet: _Sheet | None) -> None:
        self.sheet = sheet
        self.cursor = None
        self._alternatives = {}
        self._cut_to_screen()

    async def take(self, key: str, letter: str | None) -> None:
        sheet = self.sheet
        is_repeated = key == self._last_key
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
            self.cursor = moved_cursor(self.cursor, key, len(sheet.labels))
        elif letter:
            self._take_letter(sheet, letter)

    @property
    def _save_key(self) -> str:
        return "Space" if self._last_key == "enter" else "Enter"

    def _take_letter(self, sheet: _Sheet, letter: str) -> None:
        label = sheet.page.label
        if letter == "*":
            flipped = {label: None, None: label}
            sheet.labels = [flipped.get(given, given) for given in sheet.labels]
            self.cursor = None
            return
        if letter in ascii_lowercase[: len(sheet.labels)]:
            at = ascii_lowercase.index(letter)
            is_ticked = sheet.labels[at] == label
            sheet.labels[at] = None if is_ticked else label
            self.cursor = at
            return
        at_cursor = self.cursor
        if at_cursor is None:
            return
        if letter == "/":
            self.away(self._pick(sheet, at_cursor))
        elif letter in DIGITS:
            alternatives = self._digits(sheet, at_cursor)
            if letter in alternatives:
                sheet.labels[at_cursor] = alternatives[letter]

    def _digits(self, sheet: _Sheet, at: int) -> dict[str, str]:
        """The row's nine likeliest other labels by digit. They stay the same for as long as the page is shown."""
        if at not in self._alternatives:
            listed = [entry.label for entry in self.entries]
            likeliest = self.pile.likeliest_labels([sheet.page.rows[at]])
            others = [label for label in dict.fromkeys(likeliest + listed) if label != sheet.page.label]
            self._alternatives[at] = _by_digit(others[: len(DIGITS)], listed)
        return self._alternatives[at]

    async def _pick(self, sheet: _Sheet, at: int) -> None:
        row = sheet.page.rows[at]
        text = one_line(self.pile.texts[row], 400)
        likeliest = self.pile.likeliest_labels([row])
        typed = await self.keys_typed_ahead()
        label = await self.shell.ask(PickDialog("Label this row", "label", self.entries, text, likeliest, typed=typed))
        if label is None:
            return
        sheet.labels[at] = label
        if label not in [entry.label for entry in self.entries]:
            self._new_labels.add(label)
            self._take_labels([LabelEntry(label, "", (), {}, [])])

    def _confirm(self, sheet: _Sheet) -> None:
        column = self.snapshot.cases.label_column or ""
        pile = self.pile
        labels = sheet.labelled()
        rows = [Labelled(pile.items[row], {column: label}, pile.splits[row]) for row, label in labels.items()]
        if rows:
            propose = partial(label_rows, rows=rows, by=self.labeller, new_labels=set(self._new_labels))
            sheet.answer = Answer(propose)
            self.writer.add(sheet.answer)
        pile.answered(sheet.page.label, list(labels), sheet.wrong())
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
        sheet = self.past.pop()
        if sheet.answer:
            self.writer.remove(sheet.answer)
            sheet.answer = None
        self.pile.taken_back(sheet.page.label, list(sheet.labelled()), sheet.wrong())
        self._show(sheet)

    def _escape(self) -> None:
        if self.sheet and self.sheet.wrong() and self.sheet is not self._warned_on:
            self._warned_on = self.sheet
            self.say(toned("This page is not saved. Enter saves it, and Esc again leaves.", "warn"))
        else:
            self.away(self.leave())

    def draw(self) -> None:
        sheet = self.sheet
        width = self.box_width
        title = f"Label these rows as {one_line(sheet.page.label, 50)}" if sheet else "Pages"
        keys = f"letter unticks · * flips all · ↓ reads · {self._save_key} saves · " if sheet else ""
        if title + keys != self._shown_title:
            self._shown_title = title + keys
            self.box.border_title = toned(title)
            self.box.border_subtitle = toned(f"{keys}Ctrl+Z undo · Esc")
        left = toned(f"{count(self.pile.left, 'row')} left for dev", "muted")
        self.heading.update(justified(left, self.by_whom(), width), layout=False)
        self.lines.update(Content("\n").join(self._rows(sheet, width)), layout=False)
        below = [*self._said, *self.fault_lines(), *self._below(sheet, width)]
        self.below.update(Content("\n").join(below[:4]), layout=False)

    def _rows(self, sheet: _Sheet | None, width: int) -> list[Content]:
        if sheet is None:
            rest = " Label the rest one at a time, or look for new labels among them." if self.pile.left else ""
            return hanging(Content(), toned(f"\nThere is no further page.{rest} Esc goes back.", "good"), width)
        return [self._row(sheet, at, width) for at in range(len(sheet.labels))]

    def _row(self, sheet: _Sheet, at: int, width: int) -> Content:
        label = sheet.labels[at]
        correction = ""
        if label is None:
            sign = toned("✗ ", "bad")
        elif label == sheet.page.label:
            sign = toned("✓ ", "good")
        else:
            sign = toned("→ ", "warn")
            correction = f" → {one_line(label, width // 3)}"
        key_style = "bold reverse" if at == self.cursor else "bold"
        key = toned(ascii_lowercase[at], "accent").stylize(key_style)
        text = fit(self.pile.texts[sheet.page.rows[at]], width - 4 - len(correction))
        shown = toned(text) if label else toned(text, "muted")
        return key + " " + sign + shown + toned(correction, "warn")

    def _below(self, sheet: _Sheet | None, width: int) -> list[Content]:
        """The whole text of the row at the cursor or, if it is unticked, the labels that it could be given."""
        if sheet is None or self.cursor is None:
            return [Content(), *self._meaning(sheet, width), *self._last_receipt()]
        if sheet.labels[self.cursor] is not None:
            text = self.pile.texts[sheet.page.rows[self.cursor]]
            return hanging(Content(), toned(one_line(text, 4 * width), "strong"), width)
        keys = self._digits(sheet, self.cursor) | {"/": "another label"}
        name_width = min(width // _ACROSS, 40) - 3
        cells = []
        for key, name in keys.items():
            cells.append(toned(f" {key} ", "accent").stylize("bold") + toned(fit(name, name_width)))
        cells.append(toned(" or leave it for later", "muted"))
        return in_columns(cells, _ACROSS)

    def _meaning(self, sheet: _Sheet | None, width: int) -> list[Content]:
        for entry in self.entries:
            if sheet and entry.label == sheet.page.label and entry.means:
                return [toned(one_line(f"{entry.label}: {entry.means}", width), "muted")]
        return []

    def _last_receipt(self) -> list[Content]:
        if not self.past:
            return []
        last = self.past[-1]
        saved = count(len(last.labelled()), "row")
        return [toned(f"✓ The page of {one_line(last.page.label, 40)} added {saved} to dev.", "good")]


def _by_digit(labels: list[str], listed: list[str]) -> dict[str, str]:
    """Gives each of these labels a digit. One that has a digit on the card, by its place in `listed`, keeps it."""
    fixed = digits_of(listed)
    fixed |= {label: label for label in listed if label in set(DIGITS)}
    taken = {fixed.get(label) for label in labels}
    free = [digit for digit in DIGITS if digit not in taken]
    by_digit = {}
    for label in labels:
        digit = fixed.get(label) or free.pop(0)
        by_digit[digit] = label
    return by_digit
