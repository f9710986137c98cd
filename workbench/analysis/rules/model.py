"""A rule, and enough about its place in a file to remove it or to write another beside it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec import Struct

from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.series import Replacement, Series, TextSpan

RuleKind = Literal["phrase", "pattern", "code"]
"""What a rule's text is: literal text, a regular expression, or anything else, such as the code of a condition."""


class Needle(NamedTuple):
    """A text or regular expression that an input probably holds if a rule acts on it."""

    text: str
    is_pattern: bool


@dataclass(frozen=True, slots=True)
class Slot:
    """Where a rule's text is written, so that the rule or a copy of it can be given another."""

    string: Node
    part: TextSpan
    """The part of the string's value that is the rule's text."""
    label: Node | None = None
    """The string that gives the rule's label, where the rule has one of its own."""
    name: Node | None = None
    """The string that names the rule, which a copy must not repeat."""


@dataclass(frozen=True, eq=False, slots=True)
class Rule:
    """A whole record, line, list item or branch, or else a part of one. No two rules of a file overlap."""

    file: str
    line: int
    """The rule's first line."""
    text: str
    """What the rule matches."""
    kind: RuleKind
    needles: tuple[Needle, ...]
    label: str | None
    """The label that the text around the rule names, if any. It guides searches, and no figure rests on it."""
    section: str
    """The keys, variable or function that the rule stands under, with dots between them."""
    series: Series
    index: int
    slot: Slot | None
    name: str = ""
    """What the rule's record calls it, if anything."""
    tests: tuple[Node, ...] = ()
    """The strings, lists or condition by which the rule matches."""
    never: Replacement | None = None
    """For a branch: what makes its condition false."""

    @property
    def span(self) -> TextSpan:
        return self.series.spans[self.index]

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def can_become(self, phrase: str) -> bool:
        """An item of a string that the code splits cannot hold the separator, as `"a b".split()` cannot a space."""
        is_item_of_string = self.kind == "phrase" and self.slot is not None and self.slot.string.whole is not None
        separator = self.series.joiner.strip(" ") or " "
        return not (is_item_of_string and self.series.joiner and separator in phrase)

    @property
    def can_silence(self) -> bool:
        """Whether the rule can be made to match nothing, and stay where it is."""
        return bool(self.never) or any(node.quoting for test in self.tests for node in test.walk())


class Skipped(Struct, frozen=True):
    """A file or rule that was not measured."""

    file: str
    line: int | None
    reason: str
