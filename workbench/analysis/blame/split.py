"""Splits the difference between two texts into the smallest changes that can each be undone alone.

Both texts are cut into blocks, then into the items of lists, then into tokens. At each level the equal pieces are
matched, similar ones are compared at the next level, and each piece that is left was added or removed.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from msgspec import Struct, structs

from workbench.analysis.blame.align import aligned, opcodes
from workbench.analysis.blame.phrases import phrases_in
from workbench.analysis.blame.splice import NewList, Splice
from workbench.analysis.blame.syntax import COMMENT, NESTED, STRING, SourceText, SyntaxSpan, source_text

CODE_SEPARATORS = (",", r"\b(?:or|and)\b|\|\||&&", r"\|")
PROSE_SEPARATORS = (r"\n\s*", r"\|", ";", r"(?<=[.!?。])[ \t]+", "[,，、]")
_HEAD = re.compile(r"\s*(?:(?:if|elif|while|return)\b|\?(?:P<\w+>|[:=!])|- |[^,:=|\n]*[:=](?![^,]*,[^:=]*[:=]|=))")
_GROUP = rf"[(\[{{]{NESTED}*[)\]}}]"
_TOKEN = re.compile(rf"{STRING}(?:[\s{COMMENT}]*{STRING})*|{_GROUP}|\w+(?:\.\d+)?|[<>=!]=|[^\s{COMMENT}]")


class TextChange(Struct, frozen=True):
    splices: tuple[Splice, ...]
    at: int
    """Where it is in the new text."""
    removed: str
    added: str
    """Both are without separators. They are equal for a piece that has moved."""
    phrase: str = ""
    """Names a phrase of a new entry alike, whether or not the entry has others."""


def changes(name: str, old: str, new: str) -> list[TextChange]:
    """The changes from `old` to `new`, in the file's order. Those to comments or to layout alone are left out."""
    pair = _Pair(source_text(name, old), source_text(name, new), is_python=name.endswith(".py"))
    return sorted(pair.blocks(SyntaxSpan(0, len(old)), SyntaxSpan(0, len(new))), key=lambda change: change.at)


def undone(text: str, splices: Iterable[Splice]) -> str:
    plain: set[Splice] = set()
    lists: dict[NewList, set[int]] = {}
    for splice in splices:
        if splice.new_list:
            lists.setdefault(splice.new_list, set()).add(splice.place)
        else:
            plain.add(splice)
    parts, at = [], 0
    for splice in sorted(plain.union(*(new_list.without(places) for new_list, places in lists.items()))):
        parts += [text[at : splice.start], splice.old]
        at = max(at, splice.end)  # Two neighbours may both take the separator between them.
    return "".join(parts) + text[at:]


Compare = Callable[[SyntaxSpan, SyntaxSpan], Iterable[TextChange]]


class _Pair:
    def __init__(self, old: SourceText, new: SourceText, is_python: bool = False) -> None:
        self.old, self.new, self.is_python = old, new, is_python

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
        """Compares two spans as lists, by the first separator that one of them has."""
        if self.old[was] == self.new[now]:
            return ()
        was, now = self._without_common_ends(was, now)
        for separator in separators or (CODE_SEPARATORS if self.new.is_code else PROSE_SEPARATORS):
            olds, news = self.old.items(was, separator), self.new.items(now, separator)
            if len(olds) > 1 or len(news) > 1:
                return self.sequence(olds, news, was, now, self.listing)
        return self.tokens(self.old.stripped(was), self.new.stripped(now))

    def _without_common_ends(self, was: SyntaxSpan, now: SyntaxSpan) -> tuple[SyntaxSpan, SyntaxSpan]:
        """In `if a or b:` and `key: a, b`, the list is neither the keyword nor the key."""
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
        return first == self.old.mask[was.start] and first in f"{STRING}([{{" and min(map(_size, (was, now))) > 1

    def container(self, was: SyntaxSpan, now: SyntaxSpan) -> list[TextChange]:
        """Compares the insides of two strings, or of two pairs of brackets."""
        if self.new.mask[now.start] != STRING:
            return list(self.listing(SyntaxSpan(was.start + 1, was.end - 1), SyntaxSpan(now.start + 1, now.end - 1)))
        (old, old_inside), (new, new_inside) = self.old.contents(was), self.new.contents(now)
        if old.text[was.start : old_inside.start] != new.text[now.start : new_inside.start]:
            return [self.replaced(was, now)]
        by_spaces = (r"\s+",) if new.text.startswith(".split()", now.end) else ()
        found = list(_Pair(old, new).listing(old_inside, new_inside, by_spaces))
        # A space at the end of a phrase changes what the phrase matches.
        return found or [self.replaced(was, now)]

    def _texts(self, olds: list[SyntaxSpan], news: list[SyntaxSpan]) -> tuple[list[str], list[str]]:
        return [self.old[span] for span in olds], [self.new[span] for span in news]

    def sequence(
        self, olds: list[SyntaxSpan], news: list[SyntaxSpan], was: SyntaxSpan, now: SyntaxSpan, compare: Compare
    ) -> Iterator[TextChange]:
        """Compares two lists of pieces. One that was added or removed takes a separator with it."""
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
        added = {
            at: _cut(_with_separator(self.new, news, at, before=at >= last_new))
            for at in set(range(len(news))) - {new_at for _, new_at in kept}
        }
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
        whole = TextChange((splice,), piece.start, "", self.new[piece].strip())
        items = phrases_in(self.new, piece, self.is_python)
        texts = [text for item in items if (text := self.new[self.new.stripped(item)])]
        if len(texts) < 2:
            return [structs.replace(whole, phrase="".join(texts))]

        def splices(before: bool) -> tuple[Splice, ...]:
            spans = (_with_separator(self.new, items, at, before or at + 1 == len(items)) for at in range(len(texts)))
            return tuple(map(_cut, spans))

        new_list = NewList(splice, splices(False), splices(True), final_comma=len(items) > len(texts))
        return [
            TextChange((alone._replace(place=at, new_list=new_list),), items[at].start, "", text, text)
            for at, (text, alone) in enumerate(zip(texts, new_list.with_next, strict=True))
        ]

    def _separator(self, was: SyntaxSpan, now: SyntaxSpan) -> Iterator[TextChange]:
        """`or` may have become `and`. In prose even a space counts, unless the line was only wrapped."""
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


def _cut(span: SyntaxSpan) -> Splice:
    return Splice(span.start, span.end, old_start=0, old="")


def _size(span: SyntaxSpan) -> int:
    return span.end - span.start


def _between(pieces: list[SyntaxSpan], first: int, stop: int, whole: SyntaxSpan) -> SyntaxSpan:
    """From the end of the piece before `first` to the start of the piece at `stop`."""
    return SyntaxSpan(
        pieces[first - 1].end if first else whole.start, pieces[stop].start if stop < len(pieces) else whole.end
    )


def _with_separator(
    text: SourceText, pieces: list[SyntaxSpan], at: int, before: bool, whole_lines: bool = True
) -> SyntaxSpan:
    """A piece and the separator before or after it. One that has lines to itself takes exactly those lines."""
    piece = pieces[at]
    if before:
        return SyntaxSpan(pieces[at - 1].end if at else piece.start, piece.end)
    gap = text.mask[piece.end : pieces[at + 1].start]
    if not whole_lines or "\n" not in gap or (start := text.line_start(piece.start)) is None:
        return SyntaxSpan(piece.start, pieces[at + 1].start)
    # Of the blank lines above and below it, the larger gap stays.
    above = text.mask.count("\n", pieces[at - 1].end, piece.start) if at else len(gap)
    ends = [found.end() for found in re.finditer("\n", gap)]
    return SyntaxSpan(start, piece.end + ends[0 if gap.strip() else max(1, min(above, len(ends))) - 1])
