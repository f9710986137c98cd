"""A rule, and enough about its place in a file to remove it or to write another beside it."""

from dataclasses import dataclass, field
from typing import Literal

TextSpan = tuple[int, int]
"""The start and end of a part of a file's text, in characters."""

RuleKind = Literal["phrase", "alternative", "item", "entry", "branch"]


@dataclass(eq=False)
class Series:
    """Things written one after another: the items of a list, the phrases of a string, the branches of an `if`."""

    spans: list[TextSpan]
    joiner: str
    """What separates two members, where the file has no example of it."""
    emptied: tuple[TextSpan, str] | None = None
    """A span and its replacement, used when no member is left and plain deletion would not load or be wrong."""
    own_lines: bool = False
    """Whether removing a member that is alone on its lines removes those lines too."""
    final_comma: Literal["allowed", "refused", "needed by one"] = "allowed"
    """JSON refuses a comma after the last member, and a Python tuple with one member needs it."""
    quotes: list[TextSpan] = field(default_factory=list)
    """The closing and opening quotes inside a string that is written in several parts. They always stay."""


@dataclass(frozen=True)
class Slot:
    """Where a rule's phrase is written, so that a copy of the rule can be given another phrase."""

    span: TextSpan
    escapes: tuple[tuple[str, str], ...] = ()
    """Each character that would end the string, with its escaped form."""


@dataclass(frozen=True, eq=False)
class Rule:
    file: str
    line: int
    text: str
    kind: RuleKind
    label: str | None
    """The label that the text around the rule names, if any. It guides searches, and no figure rests on it."""
    series: Series
    index: int
    slot: Slot | None

    @property
    def span(self) -> TextSpan:
        return self.series.spans[self.index]

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"
