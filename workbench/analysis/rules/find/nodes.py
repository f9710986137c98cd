"""The tree into which every kind of file is read: strings, lists and maps, each with its place in the text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Literal

from workbench.analysis.rules.model import Series, TextSpan

# One character of a string, as the escapes of Python, JSON, TOML and YAML write it.
_ESCAPE = re.compile(
    r"\\(?:u[dD][89abAB]\w\w\\u\w{4}|u\w{4}|U\w{8}|x\w\w|N\{[^}]*\}|[0-7]{1,3}|[abefnrtv\\'\"/ ])", re.ASCII
)
_CONTINUATION = re.compile(r"\\\r?\n")


@dataclass(eq=False)
class Node:
    kind: Literal["string", "constant", "list", "map", "pair", "record", "other"]
    """A record is a row of a table, or the arguments of a call."""
    span: TextSpan
    children: list["Node"] = field(default_factory=list)
    series: Series | None = None
    """For a list or a map: how its children are written."""
    value: str = ""
    parts: list[TextSpan] = field(default_factory=list)
    """The text between a string's quotes. Python may write one string in several parts."""
    backslashes: bool = False
    """Whether a backslash begins an escape in this string."""
    escapes: tuple[tuple[str, str], ...] = ()
    split_at_spaces: bool = False

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("string", "constant")

    @property
    def values(self) -> list["Node"]:
        """The children, without the keys of a map."""
        return [child.children[1] if child.kind == "pair" else child for child in self.children]

    def offsets(self, text: str) -> list[TextSpan] | None:
        """Where each character of a string's value is written. None if the two cannot be matched up."""
        found: list[TextSpan] = []
        for at, end in self.parts:
            while at < end and len(found) < len(self.value):
                wanted = self.value[len(found)]
                if self.backslashes and (continued := _CONTINUATION.match(text, at)):
                    at = continued.end()
                elif self.backslashes and (escape := _ESCAPE.match(text, at)):
                    found.append(escape.span())
                    at = escape.end()
                elif text[at] == wanted or (text[at] == "\n" and wanted == " "):
                    found.append((at, at + 1))
                    at += 1
                else:
                    at += 1  # Indentation, or the second of a doubled quote.
        return found if len(found) == len(self.value) else None


def character_offsets(text: str) -> Mapping[int, int] | range:
    """Maps an offset in UTF-8 bytes, which parsers give, to an offset in characters."""
    if text.isascii():
        return range(len(text) + 1)
    sizes = (len(character.encode()) for character in text)
    return {byte: character for character, byte in enumerate(accumulate(sizes, initial=0))}
