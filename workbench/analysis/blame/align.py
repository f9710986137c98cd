"""Lines up the members of two lists: which are the same, which are two versions of one, and which have moved."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz import fuzz

from workbench.analysis.rules.find.records import is_match_key, key_of
from workbench.analysis.syntax.nodes import Node

SIMILAR = 70
"""Two members that are this many percent alike are versions of one."""
MOST_PAIRS = 10_000
"""At most this many pairs of members are compared for likeness."""
_COMPARED_CHARACTERS = 500
_FIELD_CHARACTERS = 150
_RECORDS = ("row", "map", "list")

Pair = tuple[int, int]
"""A member's old index and its new one."""
Gap = tuple[range, range]
"""The old and the new indexes that lie between two runs of equal members."""


class Alignment(NamedTuple):
    kept: list[Pair]
    """The members that stayed in order, equal or changed."""
    moved: dict[int, int]


def aligned(was: Node, now: Node, old_text: str, new_text: str) -> Alignment:
    """Lines up the children of two versions of a node."""
    olds = was.children
    news = now.children
    kept, gaps = _equal_runs(olds, news)
    same = _same_members(olds, news, gaps)
    taken = set(same.values())
    # One value in the place of another has replaced it. But in a list of records, an unlike record is a new rule.
    # A label with its list of phrases is one record, and no list of records.
    records = sum(child.kind in _RECORDS for child in news)
    others = sum(child.kind not in (*_RECORDS, "comment") for child in news)
    has_records = now.kind in ("list", "lines") and records > others

    moved = dict(same)
    for old_places, new_places in gaps:
        pairs: list[Pair] = []
        for at in old_places:
            if at not in same or same[at] not in new_places:
                continue
            stays_in_order = not pairs or pairs[-1][1] < same[at]
            if stays_in_order:
                pairs.append((at, moved.pop(at)))
        old_rest = {at: _Member.of(olds[at], old_text) for at in old_places if at not in same}
        new_rest = {at: _Member.of(news[at], new_text) for at in new_places if at not in taken}
        is_replaced = len(old_rest) == len(new_rest) == 1 and not has_records
        least_likeness = 0 if is_replaced else SIMILAR
        kept += _with_similar(pairs, old_rest, new_rest, least_likeness)
    if now.is_record:
        # The order of a record's fields means nothing, so none of them counts as moved.
        return Alignment(sorted([*kept, *moved.items()]), {})
    return Alignment(sorted(kept), moved)


def _equal_runs(olds: Sequence[Node], news: Sequence[Node]) -> tuple[list[Pair], list[Gap]]:
    """The members that are equal and in order, and the gaps between them."""
    old_fingerprints = [node.fingerprint for node in olds]
    new_fingerprints = [node.fingerprint for node in news]
    matcher = SequenceMatcher(None, old_fingerprints, new_fingerprints, autojunk=len(news) > 2000)
    equal: list[Pair] = []
    gaps: list[Gap] = []
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        old_places = range(old_from, old_to)
        new_places = range(new_from, new_to)
        if tag == "equal":
            equal += zip(old_places, new_places, strict=True)
        else:
            gaps.append((old_places, new_places))
    return equal, gaps


def _same_members(olds: Sequence[Node], news: Sequence[Node], gaps: list[Gap]) -> dict[int, int]:
    """Pairs the members in the gaps, wherever they stand. The surest way to know a member again is tried first."""
    gone = {at: olds[at] for old_places, _ in gaps for at in old_places}
    come = {at: news[at] for _, new_places in gaps for at in new_places}
    same: dict[int, int] = {}
    for pair_up in (_equal, _with_same_test, _grown_or_cut, _with_same_identity, _sharing_fields):
        for old_at, new_at in pair_up(gone, come).items():
            same[old_at] = new_at
            del gone[old_at]
            del come[new_at]
    return same


def _equal(olds: dict[int, Node], news: dict[int, Node]) -> dict[int, int]:
    return _matched(olds, news, lambda node: node.fingerprint)


def _with_same_test(olds: dict[int, Node], news: dict[int, Node]) -> dict[int, int]:
    """Pairs the records that match the same text, by a field such as `phrase`, wherever it stands among the others."""

    def test_of(node: Node) -> Hashable:
        fields = node.children if node.is_record else ()
        tests = [field.fingerprint for field in fields if field.kind == "pair" and is_match_key(key_of(field))]
        return frozenset(tests) or None

    return _matched(olds, news, test_of)


def _grown_or_cut(olds: dict[int, Node], news: dict[int, Node]) -> dict[int, int]:
    """Pairs the lists and records of which one has every word of the other, the closest first."""
    if not 0 < len(olds) * len(news) <= MOST_PAIRS:
        return {}
    new_words = _words_of_each(news)
    differences = {}
    for old_at, old in _words_of_each(olds).items():
        for new_at, new in new_words.items():
            if old < new or new < old:
                differences[old_at, new_at] = len(old ^ new)
    pairs: dict[int, int] = {}
    for old_at, new_at in sorted(differences, key=lambda pair: differences[pair]):
        if old_at not in pairs and new_at not in pairs.values():
            pairs[old_at] = new_at
    return pairs


def _words_of_each(nodes: dict[int, Node]) -> dict[int, set[str]]:
    found = {}
    for at, node in nodes.items():
        if node.kind in ("list", "map", "call"):
            strings = " ".join(inner.value for inner in node.walk() if inner.kind == "string")
            found[at] = set(re.findall(r"\w+", strings))
    return {at: words for at, words in found.items() if words}


def _with_same_identity(olds: dict[int, Node], news: dict[int, Node]) -> dict[int, int]:
    return _matched(olds, news, _identity)


def _matched(olds: dict[int, Node], news: dict[int, Node], known_by: Callable[[Node], Hashable]) -> dict[int, int]:
    """Pairs, in order, the members that have the same key. A key of None matches nothing."""
    waiting: dict[Hashable, list[int]] = defaultdict(list)
    for at, node in reversed(news.items()):
        key = known_by(node)
        if key is not None:
            waiting[key].append(at)
    pairs = {}
    for at, node in olds.items():
        partners = waiting.get(known_by(node))
        if partners:
            pairs[at] = partners.pop()
    return pairs


def _sharing_fields(olds: dict[int, Node], news: dict[int, Node]) -> dict[int, int]:
    """Pairs the records that have most of their fields in common, wherever they stand."""
    owners: dict[int, list[int]] = defaultdict(list)
    for at, record in news.items():
        if record.is_record:
            for field in record.children:
                owners[field.fingerprint].append(at)
    pairs: dict[int, int] = {}
    for at, record in olds.items():
        fields = {field.fingerprint for field in record.children}
        for fingerprint in fields:
            # A field that only one record has points at that record.
            if len(owners.get(fingerprint, ())) != 1:
                continue
            [other] = owners[fingerprint]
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
    if node.kind == "code" and node.value == "return_statement":
        return "return"
    return None


class _Member(NamedTuple):
    text: str
    is_comment: bool

    @classmethod
    def of(cls, node: Node, text: str) -> "_Member":
        if node.is_record:
            fields = []
            for field in node.children:
                words = text[slice(*field.span)].split()
                fields.append(" ".join(words)[:_FIELD_CHARACTERS])
            return cls(" ".join(sorted(fields))[:_COMPARED_CHARACTERS], is_comment=False)
        start, end = node.span
        is_comment = node.kind == "comment" or start == end
        return cls(text[start : min(end, start + _COMPARED_CHARACTERS)], is_comment)


def _with_similar(pairs: list[Pair], olds: dict[int, _Member], news: dict[int, _Member], least: int) -> list[Pair]:
    """Adds the members that are at least `least` percent alike. No two pairs cross."""
    if len(olds) * len(news) > MOST_PAIRS:
        return pairs
    likeness: dict[Pair, float] = {}
    for old_at, old in olds.items():
        for new_at, new in news.items():
            if old.is_comment == new.is_comment:
                likeness[old_at, new_at] = _likeness(old.text, new.text)
    for pair in sorted(likeness, key=lambda pair: (-likeness[pair], pair)):
        if likeness[pair] >= least and all(_are_in_order(pair, other) for other in pairs):
            pairs.append(pair)
    return pairs


def _are_in_order(first: Pair, second: Pair) -> bool:
    """Whether two pairs share no member, and stand in the same order in both lists."""
    old_distance = first[0] - second[0]
    new_distance = first[1] - second[1]
    return old_distance * new_distance > 0


def _likeness(old: str, new: str) -> float:
    """In percent. A statement that has grown still holds most of its old text, as a short phrase may by chance."""
    if min(len(old), len(new)) <= 15:
        return fuzz.ratio(old, new)
    return max(fuzz.ratio(old, new), 0.9 * fuzz.partial_ratio(old, new))
