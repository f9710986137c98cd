"""What must be cut from a text, or put back, to undo a change."""

from __future__ import annotations

from typing import NamedTuple


class Splice(NamedTuple):
    """To undo it, `old` takes the place of the new text from `start` to `end`."""

    start: int
    end: int
    old_start: int
    old: str
    place: int = 0
    new_list: NewList | None = None
    """Set for the phrase at `place` of a new entry. What goes with it depends on which other phrases go."""


class NewList(NamedTuple):
    """A new entry or branch, and how to take out each of its phrases with the separator after or before it."""

    whole: Splice
    with_next: tuple[Splice, ...]
    with_previous: tuple[Splice, ...]
    final_comma: bool

    def without(self, places: set[int]) -> list[Splice]:
        """The entry goes with its last phrase."""
        if not (kept := set(range(len(self.with_next))) - places):
            return [self.whole]
        return [(self.with_next if self.final_comma or at < max(kept) else self.with_previous)[at] for at in places]
