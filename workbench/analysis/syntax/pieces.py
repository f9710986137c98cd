"""Splits a string into pieces: the phrases of a delimited list, or the alternatives of a regular expression."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.quoting import Body, Quoting
from workbench.analysis.syntax.series import Replacement, Series, TextSpan

_SEPARATORS = ("\n", ";", ",", "、", "，")
_LONGEST_PHRASE = 6
"""In words. A string with longer parts is prose, such as a prompt."""
_REGEX_TOKEN = re.compile(
    r"""\\. | \[\^?\]?(?:\\.|[^]\\])*\]
    | (?P<flags>\(\?[aiLmsux]+\))
    | (?P<opens>\((?:\?(?:P?<\w+>|<?[=!]|[\w-]*[:>]))?)
    | [|)]""",
    re.DOTALL | re.VERBOSE,
)


def piece(text: str, string: Node, part: TextSpan) -> Node | None:
    """One part of a string's value, as a string of its own."""
    found = pieces(text, string, [part], "")
    return found.children[0] if found else None


def pieces(text: str, string: Node, parts: Sequence[TextSpan], joiner: str, empty: str = "") -> Node | None:
    """Parts of a string's value, as a list of strings. `empty` is what stays if all are removed.

    Gives None if the parts cannot be found in the text.
    """
    quoting = string.quoting
    assert quoting
    spans = quoting.locate(text, string.value, parts)
    if spans is None:
        return None
    children = []
    for (start, end), span in zip(parts, spans, strict=True):
        bodies = _bodies_within(quoting, span)
        value = string.value[start:end]
        children.append(Node("string", span, value=value, quoting=Quoting(bodies), whole=(string, start)))
    whole = spans[0][0], spans[-1][1]
    quotes = [(start, end) for start, end in quoting.quotes if whole[0] <= start and end <= whole[1]]
    emptied = whole, empty + "".join(text[start:end] for start, end in quotes)
    written_joiner = quoting.write(joiner)
    if written_joiner is None:
        written_joiner = joiner
    series = Series(spans, written_joiner, emptied, quotes=quotes)
    return Node("list", whole, children, joiner, series)


def _bodies_within(quoting: Quoting, span: TextSpan) -> list[Body]:
    """The bodies that touch a span, cut down to it."""
    start, end = span
    bodies = []
    for body in quoting.bodies:
        if body.start <= end and start <= body.end:
            bodies.append(Body(max(body.start, start), min(body.end, end), body.style))
    return bodies


def rewritten(text: str, string: Node, part: TextSpan, new: str) -> Replacement:
    """The replacement that puts `new` in place of a part of a string's value."""
    assert string.quoting
    located = string.quoting.locate(text, string.value, [part])
    written = string.quoting.write(new)
    if located and written is not None:
        start, end = located[0]
        if not any(start <= opens and closes <= end for opens, closes in string.quoting.quotes):
            return located[0], written
    # These quotes cannot hold the new text, or they close in the middle of the old, so the whole string is rewritten.
    start, end = part
    while string.whole:
        string, offset = string.whole
        start, end = start + offset, end + offset
    assert string.quoting
    value = string.value[:start] + new + string.value[end:]
    style = string.quoting.bodies[0].style
    return string.span, style.literal(value)


def trimmed(value: str, span: TextSpan) -> TextSpan:
    """The span without the white space at its ends."""
    part = value[span[0] : span[1]]
    start = span[0] + len(part) - len(part.lstrip())
    return start, start + len(part.strip())


def is_long(text: str) -> bool:
    return len(text.split()) > _LONGEST_PHRASE


def is_prose(text: str) -> bool:
    return is_long(text) or ". " in text or text.endswith((".", ":", "。"))


def separator_of(value: str, is_expected: bool = False) -> str | None:
    """What separates the phrases of a string such as `"a, b, c"`. None if the string is no such list.

    Where a list `is_expected`, a third of its items may be odd, as `$` and `error:` are, unless it ends as a sentence.
    """
    inner = value.strip()
    present = [separator for separator in _SEPARATORS if separator in inner]
    if not present or re.search(r"\{\d*,\d*\}", value):
        return None
    separator = max(present, key=inner.count)
    # A list that is wrapped over several lines is still split at its commas.
    if separator == "\n" and re.search(r",\s*\n", value):
        separator = ","
    texts = [value[start:end] for start, end in phrases(value, separator)]
    odd = sum(not _is_phrase(text) for text in texts)
    most_odd = len(texts) // 3 if is_expected and not inner.endswith((".", "。")) else 0
    if len(texts) > 1 and odd <= most_odd:
        return separator
    return None


def _is_phrase(text: str) -> bool:
    if not re.search(r"\w", text) or is_prose(text):
        return False
    # Code has commas too, but splitting at them leaves brackets open.
    return text.count("(") == text.count(")")


def phrases(value: str, separator: str) -> list[TextSpan]:
    """The phrases between the separators. A space as the separator stands for any white space."""
    between = r"\s" if separator == " " else re.escape(separator)
    spans = [trimmed(value, span) for span in split(value, between)]
    return [(start, end) for start, end in spans if start < end]


def split(value: str, separator: str) -> list[TextSpan]:
    """All that lies between the matches of the regex `separator`, exactly."""
    spans = []
    start = 0
    for found in re.finditer(separator, value):
        spans.append((start, found.start()))
        start = found.end()
    return [*spans, (start, len(value))]


@dataclass
class Group:
    """A group of a regular expression, or the whole expression."""

    opens: int
    """Where its opening bracket is."""
    alternatives: list[TextSpan] = field(default_factory=list)
    inner: list["Group"] = field(default_factory=list)

    @property
    def inside(self) -> TextSpan:
        return self.alternatives[0][0], self.alternatives[-1][1]

    def choices(self) -> Iterator["Group"]:
        """The outermost groups that have several alternatives."""
        if len(self.alternatives) > 1:
            yield self
            return
        for group in self.inner:
            yield from group.choices()


def regex_groups(pattern: str) -> Group | None:
    """None if the pattern's brackets do not pair up."""
    open_groups = [Group(0)]
    # For each open group, where its current alternative starts.
    starts = [0]
    for token in _REGEX_TOKEN.finditer(pattern):
        if token["flags"] and token.start() == starts[-1]:
            starts[-1] = token.end()
        elif token["opens"]:
            open_groups.append(Group(token.start()))
            starts.append(token.end())
        elif token[0] == "|":
            open_groups[-1].alternatives.append((starts[-1], token.start()))
            starts[-1] = token.end()
        elif token[0] == ")":
            if len(open_groups) == 1:
                return None
            closed = open_groups.pop()
            closed.alternatives.append((starts.pop(), token.start()))
            open_groups[-1].inner.append(closed)
    if len(open_groups) > 1:
        return None
    open_groups[0].alternatives.append((starts[0], len(pattern)))
    return open_groups[0]
