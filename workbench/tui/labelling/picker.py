"""Choosing a label with the keyboard.

Keys only add to what is typed, and nothing is chosen before Enter. So no key can be taken for an answer to this row
when it was part of a name, nor reach the next row.
"""

import re
from collections.abc import Sequence
from math import ceil

from rapidfuzz import fuzz, process, utils
from textual.content import Content
from textual.widget import Widget

from workbench.base.words import one_line
from workbench.editing.label_list import LabelEntry
from workbench.tui.text import fit, toned, widest

DIGITS, NO_LABEL = "123456789", "0"
_ALIKE = 75  # of 100, for a search with a slip in it
_ABOUT_WIDTH, _LEAST_CELL = 20, 23


def matching_labels(typed: str, labels: Sequence[str]) -> list[str]:
    """The labels that hold every typed word, in any order. One that is typed in full comes first."""
    whole, words = typed.strip(), sorted(typed.casefold().split(), key=len, reverse=True)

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
    fitting = (whole for whole in range(room, 0, -1) if whole + ceil((labels - whole) / across) <= room)
    return max(min(3, room - 1), next(fitting, room // 2))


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
        self.question, self.several = question, several
        self.entries = {entry.label: entry for entry in entries}
        self.digits = digits_of(list(self.entries))
        self.order = list(dict.fromkeys([*(label for label in likeliest if label in self.entries), *self.entries]))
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
        return found[:1] if found and (len(found) == 1 or not self._is_new) else None

    @property
    def _is_new(self) -> bool:
        return bool(self.typed.strip()) and self.typed.strip().casefold() not in map(str.casefold, self.entries)

    def press(self, key: str, letter: str | None) -> list[str] | None:
        """Gives the chosen labels, once Enter or Ctrl+N completes the answer."""
        self.refresh()
        if key == "enter":
            return self._enter()
        if key == "ctrl+n" and self._is_new and self._may_make:
            return self._choose([self.typed.strip()])
        if key in ("up", "down") and self.rows:
            step = 1 if key == "down" else -1
            self.cursor = 0 if self.cursor is None else min(max(self.cursor + step, 0), len(self.rows) - 1)
        elif key == "backspace":
            self.picked = self.picked if self.typed else self.picked[:-1]
            self.typed, self.cursor = self.typed[:-1], None
        elif letter:
            self.typed, self.cursor = self.typed + letter, None
        return None

    def _enter(self) -> list[str] | None:
        meant = self.meant()
        if meant is None:
            return self.picked if self.picked and not self.typed.strip() else None
        if not (self.several and self.cursor is None and self._by_digits() is not None):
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
        return [label for label in (*self.picked, *labels) if (label in self.picked) != (label in labels)]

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
        rows, meant = self.rows, self.meant() or []
        prompt = toned(f"{one_line(self.question)}? ", "strong")
        prompt += toned("".join(f"{one_line(label)}, " for label in self.picked), "good") + toned(f"{self.typed}▏")
        prompt += toned(f" {self._advice(rows)}", "accent" if meant else "muted")
        about = self._about(meant[0]) if len(meant) == 1 and self.size.height > min(len(rows) + 1, len(DIGITS)) else []
        lines = self._lines(rows, max(2, self.size.height - 1 - len(about)), meant)
        return Content("\n").join([prompt, *lines, *about])

    def _about(self, label: str) -> list[Content]:
        entry = self.entries[label]
        counts = " · ".join(f"{size:,} {split}" for split, size in entry.counts.items())
        heading = toned(one_line(f"{label}: {entry.means}" if entry.means else label), "strong")
        return [heading + toned(f"  {one_line(counts)}", "muted")]

    def _lines(self, rows: Sequence[str], room: int, meant: Sequence[str]) -> list[Content]:
        """The first rows have a line each, with their meaning. The others fill what is left, in columns."""
        width = self.size.width
        whole_lines = room if len(rows) <= room else _whole_lines(len(rows), room, width)
        first = max(0, (self.cursor or 0) - whole_lines + 1)
        wide = rows[first : first + whole_lines]
        name_width, lines = widest(wide, max(10, width - 3 - _ABOUT_WIDTH)), []
        for label in wide:
            entry = self.entries[label]
            about = entry.means or "".join(f"“{text}”" for text in entry.examples[:1])
            lines.append(self._cell(label, name_width, meant) + toned(f"  {one_line(about)}", "muted"))
        rest, room = rows[first + len(wide) :], room - len(wide)
        # Names are cut only as far as it takes to show them all.
        cell = widest(rest[:200], max(_LEAST_CELL - 1, width // max(1, ceil(len(rest) / max(1, room))) - 4)) + 1
        across = max(1, width // (cell + 3))
        cells = [self._cell(label, cell, meant) for label in rest[: across * room]]
        if len(rest) > len(cells) > 0:
            cells[-1] = toned(f"   and {len(rest) - len(cells) + 1:,} more", "muted")
        return lines + [Content().join(cells[at : at + across]) for at in range(0, len(cells), across)]

    def _cell(self, label: str, width: int, meant: Sequence[str]) -> Content:
        name = toned(fit(label, width), "good" if label in self.picked else "plain")
        digit = toned(f"{self.digits.get(label, ''):>2} ", "accent").stylize("bold")
        return digit + (name.stylize("reverse") if label in meant else name)
