"""Choosing a label with the keyboard.

Keys only add to what is typed, and nothing is chosen before Enter. So no key can be taken for an answer to this row
when it was part of a name, nor reach the next row.
"""

import re
from collections.abc import Sequence
from math import ceil

from rapidfuzz import fuzz, process, utils
from textual import events
from textual.content import Content
from textual.widget import Widget

from workbench.base.words import one_line
from workbench.editing.label_list import LabelEntry
from workbench.tui.text import fit, toned, widest

DIGITS = "123456789"
NO_LABEL = "0"
_ALIKE = 75  # of 100, for a search with a slip in it
_ABOUT_WIDTH = 20
_LEAST_CELL = 23


def letter_of(event: events.Key) -> str | None:
    return event.character if event.is_printable else None


def moved_cursor(cursor: int | None, key: str, rows: int) -> int:
    """The cursor after ↑ or ↓. If there was none, either key puts it on the first row."""
    if cursor is None:
        return 0
    step = 1 if key == "down" else -1
    return min(max(cursor + step, 0), rows - 1)


def in_columns(cells: Sequence[Content], across: int) -> list[Content]:
    return [Content().join(cells[at : at + across]) for at in range(0, len(cells), across)]


def matching_labels(typed: str, labels: Sequence[str]) -> list[str]:
    """The labels that hold every typed word, in any order. One that is typed in full comes first."""
    whole = typed.strip()
    words = sorted(typed.casefold().split(), key=len, reverse=True)

    def holds(label: str) -> bool:
        rest = label.casefold()
        for word in words:
            if word not in rest:
                return False
            rest = rest.replace(word, " ", 1)  # Or the `ar` of `card ar` would be found in `card`.
        return True

    def place(label: str) -> tuple[bool, bool, bool]:
        begins_words = all(re.search(rf"(?<![^\W_]){re.escape(word)}", label.casefold()) for word in words)
        return label != whole, label.casefold() != whole.casefold(), not begins_words

    return sorted(filter(holds, labels), key=place)


def similar_labels(typed: str, labels: Sequence[str]) -> list[str]:
    """The labels that fit the search, or else those that nearly do."""
    near = process.extract(typed, labels, scorer=fuzz.WRatio, processor=utils.default_process, score_cutoff=_ALIKE)
    return matching_labels(typed, labels) or [label for label, *_ in near]


def digits_of(labels: Sequence[str]) -> dict[str, str]:
    """The digit of each of the list's first nine labels. A number never stands for a label that is another number."""
    pairs = zip(labels, DIGITS, strict=False)
    return {label: digit for label, digit in pairs if not label.isdecimal() and digit not in labels}


def _whole_lines(labels: int, room: int, width: int) -> int:
    """How many labels get a line of their own: as many as leave room for the others in columns, and at least three."""
    across = max(1, width // (_LEAST_CELL + 3))
    whole = room // 2
    for lines in range(room, 0, -1):
        if lines + ceil((labels - lines) / across) <= room:
            whole = lines
            break
    return max(whole, min(3, room - 1))


class Picker(Widget):
    """Its dialog passes keys to `press`. A label's digit follows from its place on the list, whatever the ranking."""

    DEFAULT_CSS = "Picker { height: 1fr; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, *, may_make: bool = True) -> None:
        """`may_make` allows a new label."""
        super().__init__()
        self._may_make = may_make
        self.ask("", [])

    def ask(
        self, question: str, entries: Sequence[LabelEntry], likeliest: Sequence[str] = (), *, several: bool = False
    ) -> None:
        """The `likeliest` labels are listed first. With `several`, the answer may be any number of labels."""
        self.question = question
        self.several = several
        self.entries = {entry.label: entry for entry in entries}
        self.digits = digits_of(list(self.entries))
        first = [label for label in likeliest if label in self.entries]
        self.order = list(dict.fromkeys([*first, *self.entries]))
        self.picked: list[str] = []
        self.clear()

    def clear(self) -> None:
        self.typed = ""
        self.cursor: int | None = None
        self.refresh()

    @property
    def begun(self) -> bool:
        return bool(self.typed or self.picked or self.cursor is not None)

    @property
    def rows(self) -> list[str]:
        if not self.typed.strip() or self._by_digits() is not None:
            return self.order
        return similar_labels(self.typed, self.order)

    def _by_digits(self) -> list[str] | None:
        """The labels that the typed digits stand for. None if anything else is typed."""
        typed = self.typed.strip()
        if typed.isdecimal() and typed in self.entries:
            return [typed]
        if self.several and typed == NO_LABEL:
            return []
        by_digit = {digit: label for label, digit in self.digits.items()}
        by_digit |= {label: label for label in self.entries if label.isdecimal()}
        digits = re.sub(r"[ ,]", "", typed) if self.several else [typed]
        if not digits or any(digit not in by_digit for digit in digits):
            return None
        labels = [by_digit[digit] for digit in digits]
        return [label for label in dict.fromkeys(labels) if labels.count(label) % 2]  # A second press takes it off.

    def meant(self) -> list[str] | None:
        """What Enter takes: the row under the cursor, the digits' labels, a whole name, or the only name that fits."""
        if self.cursor is not None:
            return [self.rows[self.cursor]]
        typed = self.typed.strip()
        if not typed:
            return None
        if typed.isdecimal() or self._by_digits() is not None:
            return self._by_digits()
        found = matching_labels(typed, self.order)
        if len(found) == 1 or (found and not self._is_new):
            return found[:1]
        return None

    @property
    def _is_new(self) -> bool:
        typed = self.typed.strip().casefold()
        return bool(typed) and typed not in map(str.casefold, self.entries)

    def press(self, key: str, letter: str | None) -> list[str] | None:
        """Gives the chosen labels, once Enter or Ctrl+N completes the answer."""
        self.refresh()
        if key == "enter":
            return self._enter()
        if key == "ctrl+n" and self._is_new and self._may_make:
            return self._choose([self.typed.strip()])
        if key in ("up", "down") and self.rows:
            self.cursor = moved_cursor(self.cursor, key, len(self.rows))
        elif key == "backspace":
            if self.typed:
                self.typed = self.typed[:-1]
            else:
                self.picked = self.picked[:-1]
            self.cursor = None
        elif letter:
            self.typed += letter
            self.cursor = None
        return None

    def _enter(self) -> list[str] | None:
        meant = self.meant()
        if meant is None:
            if self.picked and not self.typed.strip():
                return self.picked
            return None
        is_set_of_digits = self.several and self.cursor is None and self._by_digits() is not None
        if not is_set_of_digits:
            return self._choose(meant)
        # Digits name the whole set, so Enter ends it. Only 0 gives an empty set.
        if self.typed.strip() == NO_LABEL:
            return meant
        return self._toggled(meant) or None

    def _choose(self, labels: list[str]) -> list[str] | None:
        if not self.several:
            return labels
        self.picked = self._toggled(labels)
        self.clear()
        return None

    def _toggled(self, labels: list[str]) -> list[str]:
        """The picked labels, with each of these added or, if it was there, taken off."""
        staying = [label for label in self.picked if label not in labels]
        added = [label for label in labels if label not in self.picked]
        return staying + added

    def _advice(self, rows: Sequence[str]) -> str:
        meant = self.meant()
        if meant is not None:
            return f"Enter takes {one_line(', '.join(meant), 50) or 'none'}"
        if self.typed.strip():
            fits = len(matching_labels(self.typed, rows))
            found = f"{fits:,} fit" if fits else "no such label"
            return f"{found} · Ctrl+N makes it a new label" if self._may_make else found
        if self.picked:
            return "Enter takes these, or give another"
        if not rows:
            return "type the first label, and press Ctrl+N"
        if self.several:
            return f"their digits or one name, then Enter · {NO_LABEL} for none"
        return "a digit, part of a name or ↓, then Enter"

    def render(self) -> Content:
        rows = self.rows
        meant = self.meant() or []
        has_room = self.size.height > min(len(rows) + 1, len(DIGITS))
        about = self._about(meant[0]) if len(meant) == 1 and has_room else []
        lines = self._lines(rows, max(2, self.size.height - 1 - len(about)), meant)
        return Content("\n").join([self._prompt(rows, meant), *lines, *about])

    def _prompt(self, rows: Sequence[str], meant: Sequence[str]) -> Content:
        question = toned(f"{one_line(self.question)}? ", "strong")
        picked = "".join(f"{one_line(label)}, " for label in self.picked)
        advice = f" {self._advice(rows)}"
        shown_advice = toned(advice, "accent") if meant else toned(advice, "muted")
        return question + toned(picked, "good") + toned(f"{self.typed}▏") + shown_advice

    def _about(self, label: str) -> list[Content]:
        entry = self.entries[label]
        counts = " · ".join(f"{size:,} {split}" for split, size in entry.counts.items())
        heading = f"{label}: {entry.means}" if entry.means else label
        return [toned(one_line(heading), "strong") + toned(f"  {one_line(counts)}", "muted")]

    def _lines(self, rows: Sequence[str], room: int, meant: Sequence[str]) -> list[Content]:
        """The first rows have a line each, with their meaning. The others fill what is left, in columns."""
        width = self.size.width
        whole_lines = room if len(rows) <= room else _whole_lines(len(rows), room, width)
        first = max(0, (self.cursor or 0) - whole_lines + 1)
        wide = rows[first : first + whole_lines]
        name_width = widest(wide, max(10, width - 3 - _ABOUT_WIDTH))
        lines = []
        for label in wide:
            entry = self.entries[label]
            about = entry.means
            if not about and entry.examples:
                about = f"“{entry.examples[0]}”"
            lines.append(self._cell(label, name_width, meant) + toned(f"  {one_line(about)}", "muted"))
        return lines + self._lines_of_names(rows[first + len(wide) :], room - len(wide), meant)

    def _lines_of_names(self, labels: Sequence[str], room: int, meant: Sequence[str]) -> list[Content]:
        width = self.size.width
        # Names are cut only as far as it takes to show them all.
        columns_needed = max(1, ceil(len(labels) / max(1, room)))
        longest = max(_LEAST_CELL - 1, width // columns_needed - 4)
        cell_width = widest(labels[:200], longest) + 1
        across = max(1, width // (cell_width + 3))
        cells = [self._cell(label, cell_width, meant) for label in labels[: across * room]]
        if cells and len(cells) < len(labels):
            cells[-1] = toned(f"   and {len(labels) - len(cells) + 1:,} more", "muted")
        return in_columns(cells, across)

    def _cell(self, label: str, width: int, meant: Sequence[str]) -> Content:
        text = fit(label, width)
        name = toned(text, "good") if label in self.picked else toned(text)
        if label in meant:
            name = name.stylize("reverse")
        digit = toned(f"{self.digits.get(label, ''):>2} ", "accent").stylize("bold")
        return digit + name
