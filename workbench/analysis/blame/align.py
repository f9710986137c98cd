"""Lines up the members of two lists: which are the same, which are two versions of one, and which have moved."""

from collections import defaultdict
from collections.abc import Hashable
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz import fuzz

from workbench.analysis.syntax.nodes import Node

SIMILAR, MOST_PAIRS = 70, 10_000
"""Two members that are `SIMILAR` percent alike are versions of one. At most `MOST_PAIRS` pairs are compared."""
_COMPARED_CHARACTERS, _FIELD_CHARACTERS = 500, 150
_RECORDS = ("row", "map", "list")

Pair = tuple[int, int]
"""A member's old index and its new one."""


class Alignment(NamedTuple):
    kept: list[Pair]
    """The members that stayed in order, equal or changed."""
    moved: dict[int, int]


def aligned(was: Node, now: Node, old_text: str, new_text: str) -> Alignment:
    """Lines up the children of two versions of a node."""
    olds, news = was.children, now.children
    # One value in the place of another has replaced it. But in a list of records, an unlike record is a new rule.
    has_records = now.kind in ("list", "lines") and any(child.kind in _RECORDS for child in news)
    matcher = SequenceMatcher(None, [it.fingerprint for it in olds], [it.fingerprint for it in news], len(news) > 2000)
    kept: list[Pair] = []
    gaps: list[tuple[range, range]] = []
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if tag == "equal":
            kept += zip(range(old_from, old_to), range(new_from, new_to), strict=True)
        else:
            gaps.append((range(old_from, old_to), range(new_from, new_to)))

    gone = [at for places, _ in gaps for at in places]
    come = [at for _, places in gaps for at in places]
    same = _matched({at: olds[at].fingerprint for at in gone}, {at: news[at].fingerprint for at in come})
    taken = set(same.values())
    same |= _matched(
        {at: _identity(olds[at]) for at in gone if at not in same},
        {at: _identity(news[at]) for at in come if at not in taken},
    )
    taken = set(same.values())
    same |= _sharing_fields(
        {at: olds[at] for at in gone if at not in same}, {at: news[at] for at in come if at not in taken}
    )
    taken = set(same.values())

    moved = dict(same)
    for old_places, new_places in gaps:
        pairs: list[Pair] = []
        for at in old_places:
            if at in same and same[at] in new_places and (not pairs or pairs[-1][1] < same[at]):
                pairs.append((at, moved.pop(at)))
        old_rest = {at: _Member.of(olds[at], old_text) for at in old_places if at not in same}
        new_rest = {at: _Member.of(news[at], new_text) for at in new_places if at not in taken}
        is_replaced = len(old_rest) == len(new_rest) == 1 and not has_records
        kept += _with_similar(pairs, old_rest, new_rest, least=0 if is_replaced else SIMILAR)
    if now.is_record:
        return Alignment(sorted([*kept, *moved.items()]), {})
    return Alignment(sorted(kept), moved)


def _matched(olds: dict[int, Hashable], news: dict[int, Hashable]) -> dict[int, int]:
    """Pairs, in order, the members that have the same key. A key of None matches nothing."""
    waiting: dict[Hashable, list[int]] = defaultdict(list)
    for at, key in reversed(news.items()):
        if key is not None:
            waiting[key].append(at)
    return {at: waiting[key].pop() for at, key in olds.items() if waiting.get(key)}


def _sharing_fields(olds: dict[int, Node], news: dict[int, Node]) -> dict[int, int]:
    """Pairs the records that have most of their fields in common, wherever they stand."""
    owners: dict[int, list[int]] = defaultdict(list)
    for at, record in news.items():
        for field in record.children if record.is_record else ():
            owners[field.fingerprint].append(at)
    pairs: dict[int, int] = {}
    for at, record in olds.items():
        fields = {field.fingerprint for field in record.children}
        # A field that only one record has points at that record.
        for other in (owners[field][0] for field in fields if len(owners.get(field, ())) == 1):
            shared = fields.intersection(field.fingerprint for field in news[other].children)
            if len(shared) * 2 > len(fields) and other not in pairs.values():
                pairs[at] = other
                break
    return pairs


def _identity(node: Node) -> Hashable:
    """What stays the same when a member is edited: an entry's key, a row's first cell, a branch's condition."""
    if node.kind in ("pair", "assignment", "branch", *_RECORDS) and node.children:
        return node.kind, node.children[0].fingerprint
    if node.is_definition:
        return node.first_name
    return "return" if node.kind == "code" and node.value == "return_statement" else None


class _Member(NamedTuple):
    text: str
    is_comment: bool

    @classmethod
    def of(cls, node: Node, text: str) -> "_Member":
        if node.is_record:
            fields = sorted(" ".join(text[slice(*field.span)].split())[:_FIELD_CHARACTERS] for field in node.children)
            return cls(" ".join(fields)[:_COMPARED_CHARACTERS], False)
        start, end = node.span
        is_comment = node.kind == "comment" or start == end
        return cls(text[start : min(end, start + _COMPARED_CHARACTERS)], is_comment)


def _with_similar(pairs: list[Pair], olds: dict[int, _Member], news: dict[int, _Member], least: int) -> list[Pair]:
    """Adds the members that are at least `least` percent alike. No two pairs cross."""
    if len(olds) * len(news) > MOST_PAIRS:
        return pairs
    scores = [
        (-_likeness(old.text, new.text), old_at, new_at)
        for old_at, old in olds.items()
        for new_at, new in news.items()
        if old.is_comment == new.is_comment
    ]
    for score, old_at, new_at in sorted(scores):
        if -score >= least and all((old_at - old) * (new_at - new) > 0 for old, new in pairs):
            pairs.append((old_at, new_at))
    return pairs


def _likeness(old: str, new: str) -> float:
    """In percent. A statement that has grown still holds most of its old text, as a short phrase may by chance."""
    if min(len(old), len(new)) <= 15:
        return fuzz.ratio(old, new)
    return max(fuzz.ratio(old, new), 0.9 * fuzz.partial_ratio(old, new))
