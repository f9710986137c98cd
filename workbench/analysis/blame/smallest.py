"""Searches for the smallest sets of edits that have some effect. Searches advance together, and share their runs."""

from collections.abc import Callable, Generator, Mapping, Sequence
from itertools import combinations
from math import comb

MOST_SETS = 250
"""So many sets of edits may be tried one by one, to find a smaller set than shrinking gave."""

Chosen = frozenset[int]
Search = Generator[Chosen, bool, Chosen | None]
"""It yields sets of edits, is told whether each has the effect, and returns the set that it found."""
Test = Callable[[dict[Chosen, list[int]]], Mapping[tuple[Chosen, int], bool]]
"""Takes sets of edits, each with the searches that ask about it, and answers each search."""


def smallest(*starts: Sequence[int], always: Chosen = frozenset()) -> Search:
    """Shrinks the first of `starts` that has the effect, until no edit can be left out. Earlier edits are preferred."""
    for start in starts:
        if (yield always.union(start)):
            break
    else:
        return None
    needed, rest = always, list(start)
    while rest and not (yield needed):
        fails, holds = 0, len(rest)
        while holds - fails > 1:
            middle = (fails + holds) // 2
            if (yield needed.union(rest[:middle])):
                holds = middle
            else:
                fails = middle
        needed, rest = needed | {rest[holds - 1]}, rest[: holds - 1]
    # One edit may undo the effect of another, so what was needed early may no longer be.
    for edit in sorted(needed - always):
        if (yield needed - {edit}):
            needed -= {edit}
    return needed


def solved(searches: dict[int, Search], test: Test) -> dict[int, Chosen | None]:
    found: dict[int, Chosen | None] = {}
    asking = {key: next(search) for key, search in searches.items()}
    while asking:
        questions: dict[Chosen, list[int]] = {}
        for key, chosen in asking.items():
            questions.setdefault(chosen, []).append(key)
        answers = test(questions)
        for key, chosen in list(asking.items()):
            try:
                asking[key] = searches[key].send(answers[chosen, key])
            except StopIteration as end:
                found[key] = end.value
                del asking[key]
    return found


def smaller_sets(found: Mapping[int, Chosen | None], edits: Sequence[int], test: Test) -> dict[int, Chosen]:
    """A set from which no edit can be left out may still be larger than another. This tries all pairs, and so on."""
    better: dict[int, Chosen] = {}
    tried = 0
    for size in range(2, len(edits)):
        keys = [key for key, chosen in found.items() if chosen and len(chosen) > size and key not in better]
        tried += comb(len(edits), size)
        if not keys or tried > MOST_SETS:
            break
        sets = [frozenset(chosen) for chosen in combinations(edits, size)]
        answers = test(dict.fromkeys(sets, keys))
        better |= {key: chosen for chosen in reversed(sets) for key in keys if answers[chosen, key]}
    return better
