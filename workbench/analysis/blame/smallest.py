"""Finds the smallest sets of edits that have some effect. Many searches advance together, so they can share runs."""

from collections.abc import Callable, Generator, Mapping, Sequence
from itertools import combinations
from math import comb

MOST_SETS = 250
"""The most sets that `smaller_sets` tries."""

EditSet = frozenset[int]
Search = Generator[EditSet, bool, EditSet | None]
"""A search yields sets of edits, is sent whether each has the effect, and returns the set that it found."""
Test = Callable[[dict[EditSet, list[int]]], Mapping[tuple[EditSet, int], bool]]
"""Takes sets of edits, each with the keys of the searches that yielded it. Gives the answer for each set and key."""


def smallest(*starts: Sequence[int], always: EditSet = frozenset()) -> Search:
    """Shrinks the first of `starts` that has the effect, until no edit can be left out. Earlier edits are preferred."""
    for start in starts:
        if (yield always.union(start)):
            break
    else:
        return None
    needed = always
    rest = list(start)
    while rest and not (yield needed):
        # Halving finds the shortest start of `rest` that has the effect. The last edit of that start is needed.
        fails = 0
        holds = len(rest)
        while holds - fails > 1:
            middle = (fails + holds) // 2
            if (yield needed.union(rest[:middle])):
                holds = middle
            else:
                fails = middle
        needed |= {rest[holds - 1]}
        rest = rest[: holds - 1]
    # One edit may undo the effect of another, so what was needed early may no longer be.
    for edit in sorted(needed - always):
        if (yield needed - {edit}):
            needed -= {edit}
    return needed


def solved(searches: dict[int, Search], test: Test) -> dict[int, EditSet | None]:
    """Runs the searches to their ends, one step of all of them at a time."""
    found: dict[int, EditSet | None] = {}
    asking = {key: next(search) for key, search in searches.items()}
    while asking:
        questions: dict[EditSet, list[int]] = {}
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


def smaller_sets(found: Mapping[int, EditSet | None], edits: Sequence[int], test: Test) -> dict[int, EditSet]:
    """A set from which no edit can be left out may still be larger than another. This tries all pairs, and so on."""
    better: dict[int, EditSet] = {}
    tried = 0
    for size in range(2, len(edits)):
        larger = [key for key, chosen in found.items() if chosen and len(chosen) > size]
        keys = [key for key in larger if key not in better]
        tried += comb(len(edits), size)
        if not keys or tried > MOST_SETS:
            break
        sets = [frozenset(chosen) for chosen in combinations(edits, size)]
        answers = test(dict.fromkeys(sets, keys))
        # The sets are taken last to first, so each key ends with the first set that has the effect.
        for chosen in reversed(sets):
            for key in keys:
                if answers[chosen, key]:
                    better[key] = chosen
    return better
