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
    old: str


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

    replacements: list[Replacement] = [(step.span, step.old) for step in steps if isinstance(step, Splice)]
    removed: dict[Series, set[int]] = defaultdict(set)
    inserted: dict[Series, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for drop in (step for step in steps if isinstance(step, Drop)):
        removed[drop.series].add(drop.member)
    for back in sorted((step for step in steps if isinstance(step, PutBack)), key=lambda step: step.old_index):
        inserted[back.series][back.before].append(back.old)
    # An inner list comes first, so that what is added at its end stands before what is added after it.
    for series in sorted(removed.keys() | inserted.keys(), key=lambda it: it.spans[-1][1] - it.spans[0][0]):
        replacements += edited(text, series, removed[series], inserted[series])
    return replaced(text, replacements)
