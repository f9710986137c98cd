"""One difference between two syntax trees, and how to undo it in the newer text."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.series import Replacement, Series, TextSpan, edited, replaced


class Splice(NamedTuple):
    """Puts an old text in place of a part of the new one."""

    span: TextSpan
    old: str


class Drop(NamedTuple):
    """Removes a member of a list."""

    series: Series
    member: int


class PutBack(NamedTuple):
    """Inserts an old member before a member of the new list."""

    series: Series
    before: int
    old_index: int
    """It orders the members that are put back in one place."""
    old: str | TextSpan
    """For a member that has only moved: its span in the new text. It takes along any other change that is undone."""


class Entry(NamedTuple):
    """A new member that holds several rules. It is dropped whole once all of them are undone."""

    drop: Drop
    rules: int


Step = Splice | Drop | PutBack


class Place(NamedTuple):
    """What a change lies inside."""

    key: str = ""
    """The nearest key, variable or function."""
    function: tuple[Node, Node] | None = None
    """The old and the new version of the outermost function."""


@dataclass(frozen=True, eq=False)
class Change:
    kind: Literal["added", "removed", "changed", "moved"]
    was: Node | None
    now: Node | None
    at: int
    """Its offset in the new text."""
    steps: tuple[Step, ...]
    place: Place
    entry: Entry | None = None


def undone(text: str, changes: Iterable[Change]) -> str:
    """The new text with some of its changes undone."""
    steps: set[Step] = set()
    entries: Counter[Entry] = Counter()
    for change in changes:
        steps.update(change.steps)
        if change.entry:
            entries[change.entry] += 1
    steps.update(entry.drop for entry, count in entries.items() if count == entry.rules)

    replacements: list[Replacement] = []
    removed: dict[Series, set[int]] = defaultdict(set)
    put_back: dict[Series, list[PutBack]] = defaultdict(list)
    for step in steps:
        if isinstance(step, Splice):
            replacements.append((step.span, step.old))
        elif isinstance(step, Drop):
            removed[step.series].add(step.member)
        else:
            put_back[step.series].append(step)
    # An inner list comes first, so that what is added at its end stands before what is added after it.
    for series in sorted(removed.keys() | put_back.keys(), key=_length_of):
        inserted: dict[int, list[str]] = defaultdict(list)
        for back in sorted(put_back[series], key=lambda step: step.old_index):
            member = back.old if isinstance(back.old, str) else _taken(text, back.old, replacements)
            inserted[back.before].append(member)
        replacements += edited(text, series, removed[series], inserted)
    return replaced(text, replacements)


def _length_of(series: Series) -> int:
    start, _ = series.spans[0]
    _, end = series.spans[-1]
    return end - start


def _taken(text: str, span: TextSpan, replacements: list[Replacement]) -> str:
    """A part of the text, with the replacements that lie in it. Those are taken out of the list."""
    start, end = span
    inside: list[Replacement] = []
    for replacement in list(replacements):
        (at, to), new = replacement
        if start <= at <= end:
            replacements.remove(replacement)
            inside.append(((at - start, to - start), new))
    return replaced(text[start:end], inside)
