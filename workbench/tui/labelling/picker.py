"""Choosing a label with the keyboard. Nothing is chosen until a key says so."""

import re
from collections.abc import Sequence
from math import ceil

from rapidfuzz import fuzz, process, utils
from textual.content import Content
from textual.widget import Widget

from workbench.base.words import one_line
from workbench.editing.label_list import LabelEntry
from workbench.tui.text import fit, toned, widest

DIGITS = "123456789"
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


class Picker(Widget):
    """Its dialog passes keys to `press`. Up to nine labels keep a digit each; with more, the first rows get them."""

    DEFAULT_CSS = "Picker { height: 1fr; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, *, may_make: bool = True) -> None:
        """`may_make` allows a new label."""
        super().__init__()
        self._may_make = may_make
        self.ask("", [])

    def ask(self, question: str, entries: Sequence[LabelEntry], *, several: bool = False) -> None:
        """With `several`, keys add and remove labels, and Enter ends."""
        self.question, self.several = question, several
        self.entries = {entry.label: entry for entry in entries}
        self.order = sorted(self.entries, key=str.casefold) if len(entries) > len(DIGITS) else list(self.entries)
        self.ranked, self.typed = False, ""
        self.picked: list[str] = []
        self.cursor: int | None = None
        self._drawn: dict[str, str] = {}
        """The keys that are on the screen, by label."""
        self.refresh()

    def rank(self, likeliest: Sequence[str]) -> None:
        """Puts the likeliest labels first, unless the user has begun to choose."""
        if not (self.ranked or self.typed or self.picked or self.cursor is not None):
            self.order = list(dict.fromkeys([*(label for label in likeliest if label in self.entries), *self.order]))
            self.ranked = True
            self.refresh()

    @property
    def rows(self) -> list[str]:
        return similar_labels(self.typed, self.order) if self.typed.strip() else self.order

    def keys(self, rows: Sequence[str]) -> dict[str, str]:
        """The key of each label that has one. A digit is never a key where it could be part of a name."""
        if self.typed:
            has_digits = any(letter.isdigit() for label in rows for letter in label)
            return {} if has_digits or len(self.entries) <= len(DIGITS) else dict(zip(rows, DIGITS, strict=False))
        if all(len(label) == 1 and label.isalnum() for label in self.entries):
            return {label: label for label in self.entries}
        initials = [label[0] for label in self.entries if label[0].isdigit()]
        if 2 * len(initials) >= len(self.entries):  # The labels are codes, which people type.
            return {}
        digits = [digit for digit in DIGITS if digit not in initials]
        if len(self.entries) <= len(DIGITS):
            return dict(zip(self.entries, digits, strict=False))
        return dict(zip(rows, digits, strict=False)) if self.ranked else {}

    def meant(self, rows: Sequence[str]) -> str | None:
        """What Enter takes: the row under the cursor, a name typed in full, or the only label that fits."""
        if self.cursor is not None:
            return rows[self.cursor]
        found = matching_labels(self.typed, rows) if self.typed.strip() else []
        return found[0] if found and (len(found) == 1 or not self._is_new) else None

    @property
    def _is_new(self) -> bool:
        return bool(self.typed.strip()) and self.typed.strip().casefold() not in map(str.casefold, self.entries)

    def press(self, key: str, letter: str | None) -> list[str] | None:
        """Gives the chosen labels, once the keys so far complete the answer."""
        rows, chosen = self.rows, None
        self.refresh()
        if key in ("up", "down") and rows:
            step = 1 if key == "down" else -1
            self.cursor = 0 if self.cursor is None else min(max(self.cursor + step, 0), len(rows) - 1)
        elif key == "enter":
            if self.several and not self.typed and self.cursor is None:
                return self.picked
            chosen = self.meant(rows)
        elif key == "ctrl+n" and self._is_new and self._may_make:
            chosen = self.typed.strip()
        elif key in ("backspace", "ctrl+u"):
            self.typed, self.cursor = self.typed[:-1] if key == "backspace" else "", None
        elif letter:
            chosen = self._take_letter(letter, rows)
        if chosen is None:
            return None
        if not self.several:
            return [chosen]
        self.picked = [it for it in self.picked if it != chosen] if chosen in self.picked else [*self.picked, chosen]
        self.typed, self.cursor = "", None
        return None

    def _take_letter(self, letter: str, rows: Sequence[str]) -> str | None:
        """Gives the label whose key this is. Any other letter goes to the search."""
        label = {key: label for label, key in self.keys(rows).items()}.get(letter)
        if label is None:
            self.typed, self.cursor = self.typed + letter, None
        # Where a digit stands for a place in the list, it counts only once its row has been on the screen.
        unseen = (
            len(self.entries) > len(DIGITS)
            and letter != label
            and self.is_mounted
            and self._drawn.get(label or "") != letter
        )
        return None if unseen else label

    def _advice(self, rows: Sequence[str]) -> str:
        if taken := self.meant(rows):
            return f"Enter takes {one_line(taken, 40)}"
        if self.typed.strip():
            fits = len(matching_labels(self.typed, rows))
            found = f"{fits:,} fit" if fits else "no such label"
            return f"{found} · Ctrl+N makes it a new label" if self._may_make else found
        if self.several:
            return f"each key adds or removes a label · Enter takes {'these' if self.picked else 'none'}"
        if not rows:
            return "type the first label, and press Ctrl+N"
        return "press its key, or type words of its name" if self.keys(rows) else "type words of its name, or ↓"

    def render(self) -> Content:
        rows = self.rows
        prompt = toned(f"{one_line(self.question)}? ", "strong")
        prompt += toned("".join(f"{one_line(label)}, " for label in self.picked), "good") + toned(self.typed)
        prompt += toned(f"  {self._advice(rows)}", "muted")
        about = self._about(self.meant(rows))
        return Content("\n").join([prompt, *self._lines(rows, max(2, self.size.height - 1 - len(about))), *about])

    def _about(self, label: str | None) -> list[Content]:
        if label is None:
            return []
        entry = self.entries[label]
        counts = " · ".join(f"{size:,} {split}" for split, size in entry.counts.items())
        lines = [toned(one_line(f"{label}: {entry.means}" if entry.means else label), "strong")]
        lines[0] += toned(f"  {one_line(counts)}", "muted")
        return lines + [toned(f"  “{text}”", "muted") for text in entry.examples[:2]]

    def _lines(self, rows: Sequence[str], room: int) -> list[Content]:
        """The first rows have a line each, with their meaning. The others fill what is left, in columns."""
        keys, width = self.keys(rows), self.size.width
        first = max(0, (self.cursor or 0) - min(room - 1, len(DIGITS)) + 1) if len(rows) > room else 0
        wide = rows[first : first + (room if len(rows) <= room else min(room - 1, len(DIGITS)))]
        name_width = widest(wide, max(10, width - 3 - _ABOUT_WIDTH))
        self._drawn, lines = {label: keys[label] for label in wide if label in keys}, []
        for at, label in enumerate(wide, first):
            entry = self.entries[label]
            about = entry.means or "".join(f"“{text}”" for text in entry.examples[:1])
            name = toned(fit(label, name_width), "good" if label in self.picked else "plain")
            line = toned(f"{keys.get(label, ''):>2} ", "accent").stylize("bold")
            line += name.stylize("reverse") if at == self.cursor else name
            lines.append(line + toned(f"  {one_line(about)}", "muted"))
        rest, room = rows[first + len(wide) :], room - len(wide)
        # Names are cut only as far as it takes to show them all.
        cell = widest(rest[:200], max(_LEAST_CELL, (width - 1) // max(1, ceil(len(rest) / max(1, room))) - 2))
        across = max(1, (width - 1) // (cell + 2))
        cells = [fit(label, cell) for label in rest[: across * room]]
        if len(rest) > len(cells) > 0:
            cells[-1] = f"and {len(rest) - len(cells) + 1:,} more"
        return lines + [toned("   " + "  ".join(cells[at : at + across])) for at in range(0, len(cells), across)]
