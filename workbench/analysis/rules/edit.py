"""Removes rules from a file's text, or writes a new one in the style of its neighbour. Nothing here touches a file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from workbench.analysis.rules.model import Rule, Series, TextSpan

Replacement = tuple[TextSpan, str]

_REST_OF_LINE = re.compile(r"[ \t]*(?P<comma>,)?[ \t]*(?:#[^\r\n]*)?(?P<ending>\r?\n|\Z)")


def without(sources: Mapping[str, str], rules: Iterable[Rule]) -> dict[str, str]:
    """The new text of each file that holds one of the rules."""
    removed: dict[tuple[str, Series], set[int]] = defaultdict(set)
    for rule in rules:
        removed[rule.file, rule.series].add(rule.index)
    replacements: dict[str, list[Replacement]] = defaultdict(list)
    for (file, series), indexes in removed.items():
        replacements[file] += removals(sources[file], series, indexes)
    return {file: _replaced(sources[file], found) for file, found in replacements.items()}


def removals(text: str, series: Series, indexes: set[int]) -> Iterator[Replacement]:
    """The replacements that remove some members of a series, with their separators."""
    spans = series.spans
    kept = [index for index in range(len(spans)) if index not in indexes]
    if not kept and series.emptied:
        yield series.emptied
        return
    last_kept = kept[-1] if kept else -1
    tail = [_lines_of(text, series, index) for index in range(last_kept + 1, len(spans))]
    for index in sorted(indexes):
        if index < last_kept:
            yield from _deleted(series, _lines_of(text, series, index) or _with_separator(text, series, index))
    if tail and all(tail) and not (kept and series.final_comma == "refused"):
        yield from ((lines, "") for lines in tail if lines)
    elif tail:
        yield from _deleted(series, (spans[last_kept][1] if kept else spans[0][0], spans[-1][1]))
    if series.final_comma == "needed by one" and len(kept) == 1:
        end = spans[last_kept][1]
        comma_left = text[end if tail and all(tail) else spans[-1][1] if tail else end :].lstrip().startswith(",")
        if not comma_left:
            yield (end, end), ","


def _lines_of(text: str, series: Series, index: int) -> TextSpan | None:
    """A member's whole lines. None if they hold anything besides the member, its comma and a comment."""
    if not series.own_lines:
        return None
    start, end = series.spans[index]
    line_start = max(text.rfind("\n", 0, start) + 1, int(text.startswith("\ufeff")))
    rest = _REST_OF_LINE.match(text, end)
    return (line_start, rest.end()) if rest and not text[line_start:start].strip() else None


def _with_separator(text: str, series: Series, index: int) -> TextSpan:
    start, end = series.spans[index]
    rest = _REST_OF_LINE.match(text, end)
    if series.own_lines and rest and rest["comma"]:
        # The line break, and any comment before it, belong to the other members on this line.
        return len(text[:start].rstrip(" \t")), rest.end("comma")
    return start, series.spans[index + 1][0]


def _deleted(series: Series, span: TextSpan) -> Iterator[Replacement]:
    return ((part, "") for part in _outside_quotes(series, span))


def _outside_quotes(series: Series, span: TextSpan) -> Iterator[TextSpan]:
    start, end = span
    for opens, closes in series.quotes:
        if start <= opens and closes <= end:
            yield start, opens
            start = closes
    yield start, end


def _replaced(text: str, replacements: list[Replacement]) -> str:
    parts, done = [], 0
    for (start, end), new in sorted(replacements, key=lambda it: (it[0][0], it[0][0] != it[0][1], -it[0][1])):
        if start >= done:
            parts += [text[done:start], new]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def beside(sources: Mapping[str, str], rule: Rule, phrase: str) -> tuple[dict[str, str], int]:
    """Writes a copy of the rule after it, with another phrase. Returns the file's new text, and the copy's line."""
    assert rule.slot
    text, series, (start, end) = sources[rule.file], rule.series, rule.span
    for character, escaped in rule.slot.escapes:
        phrase = phrase.replace(character, escaped)
    copy = text[start : rule.slot.span[0]] + phrase + text[rule.slot.span[1] : end]
    newline = "\r\n" if "\r\n" in text else "\n"
    if lines := _lines_of(text, series, rule.index):
        rest = _REST_OF_LINE.match(text, end)
        assert rest
        lacks_comma = "," in series.joiner and not rest["comma"]
        before = text[:end] + ("," if lacks_comma else "") + text[end : lines[1]] + ("" if rest["ending"] else newline)
        # Tables of TOML stand a blank line apart.
        blank = newline if series.joiner == "\n\n" else ""
        before += blank + text[lines[0] : start]
        after = (rest["comma"] or "") + rest["ending"] + text[lines[1] :]
    else:
        before, after = text[:end] + _separator(text, series, newline), text[end:]
    return {rule.file: before + copy + after}, (before + text[start : rule.slot.span[0]]).count("\n") + 1


def _separator(text: str, series: Series, newline: str) -> str:
    """The separator in the file's own style: the first one that has no comment and no extra line break."""
    for (_, end), (start, _) in zip(series.spans, series.spans[1:], strict=False):
        between = "".join(text[a:b] for a, b in _outside_quotes(series, (end, start)))
        if "#" not in between and ("\n" not in between or "\n" in series.joiner):
            return between
    return series.joiner.replace("\n", newline)
