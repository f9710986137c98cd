"""How a string is written in a file: where each of its characters is, and how to write others in their place."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from workbench.analysis.syntax.series import TextSpan

_CONTINUED_LINE = re.compile(r"\\\r?\n")


def _in_double_quotes(value: str) -> str:
    """Python, JavaScript, JSON, TOML and YAML all read a string that is written as JSON writes it."""
    return json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Style:
    """One way to write a string, such as Python's raw strings."""

    write: Callable[[str], str | None]
    """Gives the text between the quotes for a value. None if this style cannot hold the value."""
    escape: re.Pattern[str] | None = None
    """Matches one character that is written as several."""
    literal: Callable[[str], str] = _in_double_quotes
    """Gives a whole string, with its quotes, for any value."""


@cache
def with_backslashes(quote: str, escape: str) -> Style:
    """`escape` is the regex for what may follow a backslash."""
    written = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", quote[0]: "\\" + quote[0]}
    if quote == "`":
        written["$"] = "\\$"
    table = str.maketrans(written)
    return Style(lambda value: value.translate(table), re.compile(rf"\\(?:{escape})"))


@cache
def with_doubled(quote: str) -> Style:
    def write(value: str) -> str:
        return value.replace(quote, quote * 2)

    return Style(write, re.compile(quote * 2), lambda value: quote + write(value) + quote)


@cache
def verbatim(forbidden: str, literal: Callable[[str], str] = _in_double_quotes) -> Style:
    """A style with no escapes. It cannot hold a value in which the regex `forbidden` is found."""
    unwritable = re.compile(forbidden)
    return Style(lambda value: None if unwritable.search(value) else value, literal=literal)


BARE_KEY = verbatim(r"\A(?![A-Za-z_]\w*\Z)|[^ -~]")
"""A key with no quotes, in JavaScript or TOML."""
AS_WRITTEN = Style(write=str, literal=str)
"""A line of text, or other text that is its own value."""


class Body(NamedTuple):
    """The text between one pair of quotes."""

    start: int
    end: int
    style: Style


@dataclass(eq=False, slots=True)
class Quoting:
    bodies: Sequence[Body]
    """A string has several where it is written in parts, such as `"a, " "b"`."""
    regex_flags: str | None = None
    """The flags of a JavaScript regex, which is a string too. None for any other string."""

    @property
    def quotes(self) -> list[TextSpan]:
        """What stands between each two bodies."""
        return [(left.end, right.start) for left, right in pairwise(self.bodies)]

    def write(self, value: str) -> str | None:
        """The value, written so that it may stand in any of the bodies. None if it cannot be."""
        written = {body.style.write(value) for body in self.bodies}
        return written.pop() if len(written) == 1 else None

    def locate(self, text: str, value: str, parts: Sequence[TextSpan]) -> list[TextSpan] | None:
        """Where some parts of the value are in the file. None if the value cannot be matched up with the text."""
        first = self.bodies[0]
        if text[first.start : first.end] == value:
            return [(first.start + start, first.start + end) for start, end in parts]
        characters = self._characters(text, value)
        if len(characters) < len(value):
            return None
        located = []
        for start, end in parts:
            if start < end:
                located.append((characters[start][0], characters[end - 1][1]))
            elif start < len(characters):
                located.append((characters[start][0], characters[start][0]))
            else:
                after = characters[-1][1] if characters else first.start
                located.append((after, after))
        return located

    def _characters(self, text: str, value: str) -> list[TextSpan]:
        found: list[TextSpan] = []
        for at, end, style in self.bodies:
            while at < end and len(found) < len(value):
                wanted = value[len(found)]
                escape = style.escape.match(text, at, end) if style.escape else None
                if escape:
                    found.append(escape.span())
                    at = escape.end()
                elif wanted != "\\" and _CONTINUED_LINE.match(text, at):
                    at = text.index("\n", at) + 1
                elif wanted in "\n " and text.startswith("\r\n", at):
                    found.append((at, at + 2))
                    at += 2
                elif text[at] == wanted or (text[at] == "\n" and wanted == " "):
                    found.append((at, at + 1))
                    at += 1
                else:
                    at += 1  # YAML leaves the indentation out of a value.
        return found
