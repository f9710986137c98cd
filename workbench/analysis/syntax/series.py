"""Removes and inserts the members of a list, in the style that the list is written in."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

TextSpan = tuple[int, int]
"""The start and end of a part of a text, in characters."""
Replacement = tuple[TextSpan, str]

_REST_OF_LINE = re.compile(r"[ \t]*(?P<comma>,)?[ \t]*(?P<comment>(?:#|//|--)[^\r\n]*)?(?P<ending>\r?\n|\Z)")
_BLANK_LINE = re.compile(r"[ \t]*\r?\n")
_COMMENT_SIGN = re.compile(r"#|//|/\*|--")


@dataclass(eq=False, slots=True)
class Series:
    """Things written one after another: the items of a list, the phrases of a string, the branches of an `if`."""

    spans: list[TextSpan]
    joiner: str
    """What separates two members, where the file has no example of it."""
    emptied: Replacement | None = None
    """What is written when no member is left, if plain deletion would not load or would mean something else."""
    own_lines: bool = False
    """Whether removing a member that is alone on its lines removes those lines too."""
    final_comma: Literal["allowed", "refused", "needed by one"] = "allowed"
    """JSON refuses a comma after the last member, and a Python tuple with one member needs it."""
    quotes: Sequence[TextSpan] = ()
    """The closing and opening quotes inside a string that is written in several parts. They always stay."""


def replaced(text: str, replacements: Iterable[Replacement]) -> str:
    """The text with the replacements made. One that lies inside another is left out."""

    def order(replacement: Replacement) -> tuple[int, bool, int]:
        start, end = replacement[0]
        return start, start != end, -end

    parts = []
    done = 0
    for (start, end), new in sorted(replacements, key=order):
        if start >= done:
            parts += [text[done:start], new]
        done = max(done, end)
    return "".join(parts) + text[done:]


def newline_of(text: str) -> str:
    first = text.find("\n")
    return "\r\n" if first > 0 and text[first - 1] == "\r" else "\n"


def line_start(text: str, at: int) -> int:
    start = text.rfind("\n", 0, at) + 1
    if start == 0 and text.startswith("\ufeff"):
        return 1
    return start


def edited(
    text: str, series: Series, removed: Collection[int], inserted: Mapping[int, Sequence[str]] | None = None
) -> list[Replacement]:
    """The replacements that remove some members and insert others, with their separators.

    `inserted` holds the new members' texts by the index that they go before. The series must have a member.
    """
    count = len(series.spans)
    gone = set(removed)
    last_kept = count - 1
    while last_kept in gone:
        last_kept -= 1

    replacements: list[Replacement] = []
    appended: list[str] = []
    for index, members in sorted((inserted or {}).items()):
        if index > last_kept:
            appended += members
            continue
        following = index
        while following in gone:
            following += 1
        replacements.append(_inserted_before(text, series, following, members))

    if appended and last_kept < count - 1:
        # The new last members take the place of a removed one, which saves moving its separators.
        last_kept += 1
        gone.remove(last_kept)
        replacements.append((series.spans[last_kept], _separator(text, series, last_kept).join(appended)))
    elif appended:
        replacements += _appended(text, series, appended)

    if last_kept < 0 and series.emptied:
        return [series.emptied]
    replacements += _removals(text, series, gone, last_kept)

    members_left = count - len(set(removed)) + sum(map(len, (inserted or {}).values()))
    if series.final_comma == "needed by one" and members_left == 1:
        end = series.spans[last_kept][1]
        rest = series.spans[-1][1] if _tail_lines(text, series, last_kept) is None else end
        if not text[rest:].lstrip().startswith(","):
            replacements.append(((end, end), ","))
    return replacements


def _removals(text: str, series: Series, gone: set[int], last_kept: int) -> Iterator[Replacement]:
    """A member goes with the separator after it. Those after the last that is kept go with the separator before."""
    for index in sorted(gone):
        if index < last_kept:
            yield from _deleted(series, _lines_of(text, series, index) or _with_separator(text, series, index))
    tail_lines = _tail_lines(text, series, last_kept)
    if tail_lines is None:
        start = series.spans[last_kept][1] if last_kept >= 0 else series.spans[0][0]
        yield from _deleted(series, (start, series.spans[-1][1]))
    else:
        yield from ((lines, "") for lines in tail_lines)


def _tail_lines(text: str, series: Series, last_kept: int) -> list[TextSpan] | None:
    """The lines of the members after `last_kept`. None if those members cannot go by deleting whole lines."""
    tail = range(last_kept + 1, len(series.spans))
    if tail and last_kept >= 0 and series.final_comma == "refused":
        return None
    found = []
    for index in tail:
        lines = _lines_of(text, series, index)
        if lines is None:
            return None
        found.append(lines)
    return found


def _begins_line(text: str, at: int) -> bool:
    while at and text[at - 1] in " \t":
        at -= 1
    return at == 0 or text[at - 1] in "\n\ufeff"


def _lines_of(text: str, series: Series, index: int) -> TextSpan | None:
    """A member's whole lines. None if they hold anything besides the member, its comma and a comment."""
    start, end = series.spans[index]
    if not series.own_lines or not _begins_line(text, start):
        return None
    rest = _REST_OF_LINE.match(text, end)
    if rest is None:
        return None
    is_last = index == len(series.spans) - 1
    if "," in series.joiner and not rest["comma"] and not is_last:
        return None
    first, last = line_start(text, start), rest.end()
    # A member that stands between two blank lines takes one of them with it.
    blank_below = _BLANK_LINE.match(text, last)
    if blank_below and first > 1 and _BLANK_LINE.match(text, line_start(text, first - 1)):
        last = blank_below.end()
    return first, last


def _with_separator(text: str, series: Series, index: int) -> TextSpan:
    start, end = series.spans[index]
    rest = _REST_OF_LINE.match(text, end)
    if series.own_lines and rest and rest["comma"]:
        # The line break, and any comment before it, belong to the other members on this line.
        while text[start - 1] in " \t":
            start -= 1
        return start, rest.end("comma")
    return start, series.spans[index + 1][0]


def _deleted(series: Series, span: TextSpan) -> list[Replacement]:
    return [(part, "") for part in _outside_quotes(series, span)]


def _outside_quotes(series: Series, span: TextSpan) -> Iterator[TextSpan]:
    start, end = span
    for opens, closes in series.quotes:
        if start <= opens and closes <= end:
            yield start, opens
            start = closes
    yield start, end


def _inserted_before(text: str, series: Series, index: int, members: Sequence[str]) -> Replacement:
    separator = _separator(text, series, index)
    start = series.spans[index][0]
    return (start, start), "".join(member + separator for member in members)


def _appended(text: str, series: Series, members: Sequence[str]) -> list[Replacement]:
    last = len(series.spans) - 1
    separator = _separator(text, series, last)
    end = series.spans[last][1]
    added = "".join(separator + member for member in members)
    rest = _REST_OF_LINE.match(text, end)
    if not (series.own_lines and rest and rest["comment"] and "\n" in separator):
        return [((end, end), added)]
    # The comment at the end of the line stays with its member.
    after_comment = rest.end("comment")
    added = added.removeprefix(",") + (rest["comma"] or "")
    missing_comma = "," if "," in separator and not rest["comma"] else ""
    return [((end, end), missing_comma), ((after_comment, after_comment), added)]


def _separator(text: str, series: Series, index: int) -> str:
    """What to write between a member and a new neighbour: a separator near it that has no comment."""
    spans = series.spans
    for left in (index - 1, index):
        if 0 <= left < len(spans) - 1:
            parts = _outside_quotes(series, (spans[left][1], spans[left + 1][0]))
            gap = "".join(text[start:end] for start, end in parts)
            if not _COMMENT_SIGN.search(gap):
                return gap
    start = spans[index][0]
    joiner = series.joiner
    if series.own_lines and "\n" not in joiner and _begins_line(text, start):
        joiner = joiner.strip() + "\n" + text[line_start(text, start) : start]
    return joiner.replace("\n", newline_of(text))
