"""Splits the value of one string into the phrases of a list, or into the alternatives of a regular expression."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from workbench.analysis.rules.model import TextSpan

_SEPARATORS = ("\n", ";", ",", "、", "，")
_LONGEST_PHRASE = 6  # words; a string with longer parts is prose, such as a prompt
_REGEX_PART = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\(\?[aiLmsux]+\)|\((?:\?(?:P?<\w+>|<?[=!]|[\w-]*[:>]))?|.", re.S
)


def trimmed_span(value: str, start: int, end: int) -> TextSpan:
    part = value[start:end]
    return start + len(part) - len(part.lstrip()), start + len(part.rstrip())


def is_prose(phrase: str) -> bool:
    return len(phrase.split()) > _LONGEST_PHRASE or ". " in phrase or phrase.endswith((".", ":", "。"))


def _is_phrase(text: str) -> bool:
    """Code has commas too, but splitting at them leaves brackets open."""
    return bool(re.search(r"\w", text)) and not is_prose(text) and text.count("(") == text.count(")")


def phrases(value: str, by_space: bool = False) -> tuple[list[TextSpan], str]:
    """The phrases of a delimited string, and what separates them. A string that is no such list has none."""
    if by_space:
        return [word.span() for word in re.finditer(r"\S+", value)], " "
    present = [separator for separator in _SEPARATORS if separator in value.strip()]
    if not present or re.search(r"\{\d*,\d*\}", value):
        return [], ""
    separator = max(present, key=value.strip().count)
    # A list that is wrapped over several lines is still split at its commas.
    if separator == "\n" and re.search(r",\s*\n", value):
        separator = ","
    spans = [trimmed_span(value, *part.span()) for part in re.finditer(f"[^{separator}]+", value)]
    spans = [(start, end) for start, end in spans if start < end]
    texts = [value[start:end] for start, end in spans]
    if len(spans) < 2 or any(not _is_phrase(text) for text in texts):
        return [], ""
    return spans, separator + " " if separator + " " in value and separator != "\n" else separator


@dataclass
class _Group:
    start: int
    branches: list[TextSpan] = field(default_factory=list)
    inner: list["_Group"] = field(default_factory=list)


def alternatives(pattern: str) -> list[list[TextSpan]]:
    """The alternatives of each group that chooses between whole phrases, as `(d|s)` in `charge(d|s)` does not."""
    if "|" not in pattern:
        return []
    open_groups = [_Group(0)]
    for part in _REGEX_PART.finditer(pattern):
        group, token = open_groups[-1], part[0]
        if re.fullmatch(r"\(\?[aiLmsux]+\)", token):
            group.start = part.end() if group.start == part.start() else group.start
        elif token[0] == "(":
            open_groups.append(_Group(part.end()))
        elif token == "|" or (token == ")" and len(open_groups) > 1):
            group.branches.append((group.start, part.start()))
            group.start = part.end()
            if token == ")":
                open_groups.pop()
                opens = pattern.rindex("(", 0, group.branches[0][0])
                if not re.search(r"(?<!\\)[^\W\d]\Z", pattern[:opens]):
                    open_groups[-1].inner.append(group)
    open_groups[0].branches.append((open_groups[0].start, len(pattern)))
    return list(_choices(pattern, open_groups[0])) if len(open_groups) == 1 else []


def _choices(pattern: str, group: _Group) -> Iterator[list[TextSpan]]:
    if len(group.branches) > 1:
        yield group.branches
    for inner in group.inner:
        start, end = inner.branches[0][0], inner.branches[-1][1]
        first, last = next(branch for branch in group.branches if branch[0] <= start and end <= branch[1])
        around = re.sub(r"\\.|\?P?<\w+>", "", pattern[first:start] + pattern[end:last])
        if len(group.branches) == 1 or not re.search(r"\w", around):
            yield from _choices(pattern, inner)
