"""Lines up two lists of pieces of text: which are the same, which are two versions of one, and which have moved."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from rapidfuzz import fuzz

SIMILAR, MOST_PAIRS = 70, 10_000
"""Two pieces that are `SIMILAR` percent alike are versions of one piece. At most `MOST_PAIRS` pairs are compared."""


def opcodes(olds: list[str], news: list[str]) -> Iterable[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, olds, news, autojunk=len(news) > 2000).get_opcodes()


def aligned(olds: list[str], news: list[str]) -> tuple[list[tuple[int, int]], dict[int, int]]:
    """The old and new index of each piece that stayed in order, equal or changed; and the same for those that moved."""
    kept: list[tuple[int, int]] = []
    gaps: list[tuple[range, range]] = []
    for tag, old_from, old_to, new_from, new_to in opcodes(olds, news):
        if tag == "equal":
            kept += zip(range(old_from, old_to), range(new_from, new_to), strict=True)
        else:
            gaps.append((range(old_from, old_to), range(new_from, new_to)))
    arrived = {news[at]: at for _, places in gaps for at in places if news[at]}
    moved = {at: arrived.pop(olds[at]) for places, _ in gaps for at in places if olds[at] in arrived}
    targets = set(moved.values())
    for old_places, new_places in gaps:
        gone = {at: olds[at] for at in old_places if at not in moved}
        kept += _similar(gone, {at: news[at] for at in new_places if at not in targets})
    if olds and not kept:
        return [(0, 0)], {}  # Pieces are added and removed beside a piece that stays, so one must stay.
    return sorted(kept), moved


def _similar(olds: dict[int, str], news: dict[int, str]) -> list[tuple[int, int]]:
    """The old and new index of each piece that seems to have been edited. No two pairs cross."""
    if len(olds) == len(news) == 1:
        return [(min(olds), min(news))]
    if len(olds) * len(news) > MOST_PAIRS:
        return []
    scores = [(-_likeness(old, new), old_at, new_at) for old_at, old in olds.items() for new_at, new in news.items()]
    # The empty piece after a final comma pairs with the last new item, so that `(x,)` comes back as a tuple.
    pairs = [(max(olds), max(news))] if olds and news and not olds[max(olds)] else []
    for score, old_at, new_at in sorted(scores):
        if -score >= SIMILAR and all((old_at - old) * (new_at - new) > 0 for old, new in pairs):
            pairs.append((old_at, new_at))
    return pairs


def _likeness(old: str, new: str) -> float:
    """In percent. Two statements or entries that set the same name count as similar, whatever their values are."""
    key = re.match(r"\s*return\b|[^:=\n]+[:=]", old)
    # A statement that has grown still holds most of its old text. A short phrase is inside another by chance.
    measure = fuzz.partial_ratio if min(len(old), len(new)) > 15 else fuzz.ratio
    likeness = max(fuzz.ratio(old[:500], new[:500]), 0.9 * measure(old[:500], new[:500]))
    return likeness + SIMILAR if key and new.startswith(key[0]) else likeness
