"""Splits the difference between two texts into the smallest changes that can each be undone alone.

Both texts are cut into blocks, then into the items of lists, then into tokens. At each level the equal pieces are
matched, similar ones are compared at the next level, and each piece that is left was added or removed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from workbench.analysis.blame.align import aligned, opcodes
from workbench.analysis.blame.syntax import COMMENT, NESTED, STRING, SourceText, SyntaxSpan, source_text
from workbench.analysis.rules.find import find_rules, parts_of
from workbench.analysis.rules.model import Rule
from workbench.analysis.syntax.series import Series, edited

CODE_SEPARATORS = (",", r"\b(?:or|and)\b|\|\||&&", r"\|")
PROSE_SEPARATORS = (r"\n\s*", r"\|", ";", r"(?<=[.!?。])[ \t]+", "[,，、]")
_HEAD = re.compile(r"\s*(?:(?:if|elif|while|return)\b|\?(?:P<\w+>|[:=!])|- |[^,:=|\n]*[:=](?![^,]*,[^:=]*[:=]|=))")
_GROUP = rf"[(\[{{]{NESTED}*[)\]}}]"
_TOKEN = re.compile(rf"{STRING}(?:[\s{COMMENT}]*{STRING})*|{_GROUP}|\w+(?:\.\d+)?|[<>=!]=|[^\s{COMMENT}]")
# An entry of a mapping, or a branch. A new Python variable is neither, since it is one edit together with its use.
_ENTRY, _PYTHON_ENTRY = re.compile(r".*[:=]"), re.compile(rf"\s*(?:(?:el)?if\b|[\d{STRING}]+\s*:)")


class Splice(NamedTuple):
    """One step of undoing a change: `old` replaces the new text from `start` to `end`."""

    start: int
    end: int
    old_start: int = 0
    """Where `old` was in the old text. It orders the pieces that are put back in one place."""
    old: str = ""
    member: tuple[Series, int] | None = None
    """For one phrase of a new entry: its list and its index. `start` and `end` are then those of the whole entry."""


class TextChange(Struct, frozen=True):
    splices: tuple[Splice, ...]
    at: int
    """The change's offset in the new text."""
    removed: str
    added: str
    """Neither text includes separators. The two are equal for a piece that has moved."""
    phrase: str = ""
    """For a phrase of a new entry: its text, which identifies the edit even after the entry gains other phrases."""


def changes(name: str, old: str, new: str) -> list[TextChange]:
    """The changes from `old` to `new`, in the file's order. Those to comments or to layout alone are left out."""
    pair = _Differ(name, source_text(name, old), source_text(name, new))
    return sorted(pair.blocks(SyntaxSpan(0, len(old)), SyntaxSpan(0, len(new))), key=lambda change: change.at)


def undone(text: str, splices: Iterable[Splice]) -> str:
    """The new text with some of its changes undone."""
    plain: set[Splice] = set()
    phrases: dict[tuple[Splice, Series], set[int]] = {}
    for splice in splices:
        if splice.member:
            phrases.setdefault((splice._replace(member=None), splice.member[0]), set()).add(splice.member[1])
        else:
            plain.add(splice)
    for (entry, series), indexes in phrases.items():
        # A new entry is removed together with its last phrase.
        cuts = [Splice(start, end, old=old) for (start, end), old in edited(text, series, indexes)]
        plain.update([entry] if len(indexes) == len(series.spans) else cuts)
    parts, at = [], 0
    for splice in sorted(plain):
        parts += [text[at : splice.start], splice.old]
        at = max(at, splice.end)  # Two neighbours may both remove the separator between them.
    return "".join(parts) + text[at:]


Compare = Callable[[SyntaxSpan, SyntaxSpan], Iterable[TextChange]]


class _Differ:
    """Compares two versions of one file. In each method, `was` is a span of the old text and `now` of the new."""

    def __init__(self, name: str, old: SourceText, new: SourceText) -> None:
        self.name, self.old, self.new = name, old, new

    def replaced(self, was: SyntaxSpan, now: SyntaxSpan) -> TextChange:
        splice = Splice(now.start, now.end, was.start, self.old[was])
        return TextChange((splice,), self.new.stripped(now).start, self.old[was].strip(), self.new[now].strip())

    def blocks(self, was: SyntaxSpan, now: SyntaxSpan) -> Iterator[TextChange]:
        return self.sequence(self.old.blocks(was), self.new.blocks(now), was, now, self.block)

    def block(self, was: SyntaxSpan, now: SyntaxSpan) -> Iterator[TextChange]:
        (old_head, *old_body), (new_head, *new_body) = self.old.lines(was), self.new.lines(now)
        old_code, new_code = self.old.stripped(old_head), self.new.stripped(new_head)
        alike = self.old.indentation(was) == self.new.indentation(now) and bool(old_body) == bool(new_body)
        if not alike or bool(self.old[old_code]) != bool(self.new[new_code]):
            yield self.replaced(was, now)
            return
        yield from self.listing(old_code, new_code)
        if old_body:
            yield from self.blocks(SyntaxSpan(old_body[0].start, was.end), SyntaxSpan(new_body[0].start, now.end))

    def listing(self, was: SyntaxSpan, now: SyntaxSpan, separators: tuple[str, ...] = ()) -> Iterable[TextChange]:
        """Compares two spans as lists, split at the first of the separators that either span has."""
        if self.old[was] == self.new[now]:
            return ()
        was, now = self._without_common_ends(was, now)
        for separator in separators or (CODE_SEPARATORS if self.new.is_code else PROSE_SEPARATORS):
            olds, news = self.old.items(was, separator), self.new.items(now, separator)
            if len(olds) > 1 or len(news) > 1:
                return self.sequence(olds, news, was, now, self.listing)
        return self.tokens(self.old.stripped(was), self.new.stripped(now))

    def _without_common_ends(self, was: SyntaxSpan, now: SyntaxSpan) -> tuple[SyntaxSpan, SyntaxSpan]:
        """Drops what surrounds a list, such as the keyword of `if a or b:` or the key of `key: a, b`."""
        old_flat, new_flat = self.old.flat(was), self.new.flat(now)
        found = _HEAD.match(old_flat) and _HEAD.match(new_flat)
        head = found.end() if found and self.old[was][: found.end()] == self.new[now][: found.end()] else 0
        tail = int(min(len(old_flat), len(new_flat)) > head and old_flat[-1] == new_flat[-1] and new_flat[-1] in ":;")
        return SyntaxSpan(was.start + head, was.end - tail), SyntaxSpan(now.start + head, now.end - tail)

    def tokens(self, was: SyntaxSpan, now: SyntaxSpan) -> Iterator[TextChange]:
        flats = self.old.flat(was), self.new.flat(now)
        if not self.new.is_code and not all(NESTED in flat or STRING in flat for flat in flats):
            if self.old[was] != self.new[now]:
                yield self.replaced(was, now)  # A phrase or a clause is not cut into words.
            return
        olds, news = (
            [SyntaxSpan(span.start + found.start(), span.start + found.end()) for found in _TOKEN.finditer(flat)]
            for span, flat in zip((was, now), flats, strict=True)
        )
        for tag, old_from, old_to, new_from, new_to in opcodes(*self._texts(olds, news)):
            if tag == "replace" and old_to - old_from == new_to - new_from:
                pairs = list(zip(olds[old_from:old_to], news[new_from:new_to], strict=True))
                if all(self._is_container(*pair) for pair in pairs):
                    for pair in pairs:
                        yield from self.container(*pair)
                    continue
            if tag != "equal":
                yield self.replaced(_between(olds, old_from, old_to, was), _between(news, new_from, new_to, now))

    def _is_container(self, was: SyntaxSpan, now: SyntaxSpan) -> bool:
        first = self.new.mask[now.start]
        return (
            first == self.old.mask[was.start]
            and first in f"{STRING}([{{"
            and min(len(self.old[was]), len(self.new[now])) > 1
        )

    def container(self, was: SyntaxSpan, now: SyntaxSpan) -> list[TextChange]:
        """Compares the insides of two strings, or of two pairs of brackets."""
        if self.new.mask[now.start] != STRING:
            return list(self.listing(SyntaxSpan(was.start + 1, was.end - 1), SyntaxSpan(now.start + 1, now.end - 1)))
        (old, old_inside), (new, new_inside) = self.old.contents(was), self.new.contents(now)
        if old.text[was.start : old_inside.start] != new.text[now.start : new_inside.start]:
            return [self.replaced(was, now)]
        by_spaces = (r"\s+",) if new.text.startswith(".split()", now.end) else ()
        found = list(_Differ(self.name, old, new).listing(old_inside, new_inside, by_spaces))
        # A space at the end of a phrase changes what the phrase matches.
        return found or [self.replaced(was, now)]

    def _texts(self, olds: list[SyntaxSpan], news: list[SyntaxSpan]) -> tuple[list[str], list[str]]:
        return [self.old[span] for span in olds], [self.new[span] for span in news]

    def sequence(
        self, olds: list[SyntaxSpan], news: list[SyntaxSpan], was: SyntaxSpan, now: SyntaxSpan, compare: Compare
    ) -> Iterator[TextChange]:
        """Compares two lists of pieces. An added or removed piece includes one of the separators beside it."""
        if not news:
            if any(self.old[self.old.stripped(span)] for span in olds):
                yield self.replaced(was, now)
            return
        kept, moved = aligned(*self._texts(olds, news))
        for old_at, new_at in kept:
            if self.old[olds[old_at]] != self.new[news[new_at]]:
                yield from compare(olds[old_at], news[new_at])
        for (old_at, new_at), following in pairwise(kept):
            if following == (old_at + 1, new_at + 1):
                yield from self._separator(
                    _between(olds, old_at + 1, old_at + 1, was), _between(news, new_at + 1, new_at + 1, now)
                )
        last_old, last_new = kept[-1] if kept else (0, len(news) - 1)
        added = {}
        for at in set(range(len(news))) - {new_at for _, new_at in kept}:
            cut = _with_separator(self.new, news, at, before=at >= last_new)
            added[at] = Splice(cut.start, cut.end)
        following_kept, kept_old = iter(kept), dict(kept)
        upcoming = next(following_kept, (0, 0))
        for at, span in enumerate(olds):
            if at in kept_old:
                upcoming = next(following_kept, upcoming)
                continue
            back = self._put_back(olds, at, news[upcoming[1]], after=at > last_old)
            if at in moved and self.old[self.old.stripped(span)]:
                text = self.old[span].strip()
                yield TextChange((back, added.pop(moved[at])), news[moved[at]].start, removed=text, added=text)
            elif self.old[self.old.stripped(span)] or not self.old.is_code:
                yield TextChange((back,), back.start, self.old[span].strip(), "")
        for at, splice in added.items():
            if self.new[self.new.stripped(news[at])] or not self.new.is_code:
                yield from self._added(news[at], splice)

    def _added(self, piece: SyntaxSpan, splice: Splice) -> list[TextChange]:
        """An added piece is one change, unless it is an entry or a branch with a list of phrases: then each is one."""
        entry = _PYTHON_ENTRY if self.name.endswith(".py") else _ENTRY
        rules = self._rules if self.new.is_code and entry.match(self.new.flat(piece)) else []
        rules = [rule for rule in rules if piece.start <= rule.span[0] and rule.span[1] <= piece.end]
        if len(rules) < 2 or any(rule.series is not rules[0].series for rule in rules):
            phrase = rules[0].text if len(rules) == 1 else ""
            return [TextChange((splice,), piece.start, "", self.new[piece].strip(), phrase)]
        series, phrases = rules[0].series, {rule.index: rule.text for rule in rules}
        return [
            TextChange(
                (splice._replace(member=(series, at)),), start, "", self.new.text[start:end], phrases.get(at, "")
            )
            for at, (start, end) in enumerate(series.spans)
            if piece.start <= start < piece.end
        ]

    @cached_property
    def _rules(self) -> list[Rule]:
        whole = find_rules(self.name, self.new.text)
        return [part for rule in whole for part in parts_of({self.name: self.new.text}, rule) or [rule]]

    def _separator(self, was: SyntaxSpan, now: SyntaxSpan) -> Iterator[TextChange]:
        """Compares the text between two pieces, since `or` may have become `and`. In prose, even a space counts."""
        spaces_count = not self.new.is_code and "\n" not in self.old[was] + self.new[now]
        old, new = (was, now) if spaces_count else (self.old.stripped(was), self.new.stripped(now))
        if self.old[old] != self.new[new]:
            yield self.replaced(was, now)

    def _put_back(self, olds: list[SyntaxSpan], at: int, neighbour: SyntaxSpan, after: bool) -> Splice:
        line_start = None if after else self.new.line_start(neighbour.start)
        span = _with_separator(self.old, olds, at, before=after, whole_lines=line_start is not None)
        place = neighbour.end if after else neighbour.start
        if line_start is not None and self.old.text[span.end - 1] == "\n":
            place = line_start
        return Splice(place, place, span.start, self.old[span])


def _between(pieces: list[SyntaxSpan], first: int, stop: int, whole: SyntaxSpan) -> SyntaxSpan:
    """From the end of the piece before `first` to the start of the piece at `stop`."""
    return SyntaxSpan(
        pieces[first - 1].end if first else whole.start, pieces[stop].start if stop < len(pieces) else whole.end
    )


def _with_separator(
    text: SourceText, pieces: list[SyntaxSpan], at: int, before: bool, whole_lines: bool = True
) -> SyntaxSpan:
    """A piece with the separator before or after it. A piece that is alone on its lines gives exactly those lines."""
    piece = pieces[at]
    if before:
        return SyntaxSpan(pieces[at - 1].end if at else piece.start, piece.end)
    gap = text.mask[piece.end : pieces[at + 1].start]
    if not whole_lines or "\n" not in gap or (start := text.line_start(piece.start)) is None:
        return SyntaxSpan(piece.start, pieces[at + 1].start)
    # Of the blank lines above and below the piece, the larger gap stays.
    above = text.mask.count("\n", pieces[at - 1].end, piece.start) if at else len(gap)
    ends = [found.end() for found in re.finditer("\n", gap)]
    return SyntaxSpan(start, piece.end + ends[0 if gap.strip() else max(1, min(above, len(ends))) - 1])
