"""The tree into which every kind of file is read. It holds all of a file's meaning, and none of its layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from workbench.analysis.syntax.quoting import Quoting
from workbench.analysis.syntax.series import Series, TextSpan

NodeKind = Literal[
    # Leaves. `value` is a string's value, and the text of any other leaf.
    "string",
    "constant",
    "name",
    "token",
    "comment",  # A blank or comment line of a file that has no grammar. A program may read it all the same.
    # Nodes with a series, whose children can be removed and added.
    "list",
    "map",
    "arguments",
    "lines",
    "block",
    "branches",
    "either",  # The operands of `or`.
    "both",  # The operands of `and`.
    # Nodes with a fixed form.
    "row",  # The cells of a delimited line.
    "pair",  # A key and its value.
    "call",  # What is called, and its arguments.
    "assignment",  # The target first, and the value last.
    "branch",  # A condition, and then what it leads to.
    "choice",  # A conditional expression: the condition, and the two values.
    "function",
    "code",  # Anything else. `value` is the grammar's name for it.
]


@dataclass(eq=False, slots=True)
class Node:
    kind: NodeKind
    span: TextSpan
    """It includes any parentheses around the node."""
    children: Sequence[Node] = ()
    value: str = ""
    series: Series | None = None
    quoting: Quoting | None = None
    """How a string is written."""
    hangs: bool = False
    """Whether the node stands indented under the line above, as a Python block does. It then cannot stand inline."""
    whole: tuple[Node, int] | None = None
    """For a piece of a string: that string, and where in its value the piece starts."""
    fingerprint: int = field(init=False)
    """Equal for two nodes that differ only in comments and layout."""
    is_record: bool = field(init=False, default=False)
    """Whether this is a map in a list, or a map inside such a map. The order of its fields is only layout."""

    def __post_init__(self) -> None:
        if self.kind == "list":
            for child in self.children:
                child._make_record()
        self._take_fingerprint()

    def _take_fingerprint(self) -> None:
        flags = self.quoting.regex_flags if self.quoting else None
        children = [child.fingerprint for child in self.children]
        if self.is_record:
            children.sort()
        self.fingerprint = hash((self.kind, self.value, flags, *children))

    def _make_record(self) -> None:
        if self.kind in ("map", "pair"):
            for child in self.children:
                child._make_record()
            self.is_record = self.kind == "map"
            self._take_fingerprint()

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("string", "constant")

    @property
    def last_name(self) -> str:
        """`search` for `re.search`, and for a call of it. Empty if the node does not end in a name."""
        node = self.children[0] if self.kind == "call" else self
        while node.kind == "code" and node.children:
            node = node.children[-1]
        return node.value if node.kind == "name" else ""

    @property
    def first_name(self) -> str:
        """The name of a function, or of an assignment's target."""
        named = self.children[-1] if self.kind == "code" and self.value == "decorated_definition" else self
        return next((node.value for node in named.walk() if node.kind == "name"), "")

    @property
    def is_definition(self) -> bool:
        """Whether this statement gives `first_name` its meaning, as an assignment, a function or a class does."""
        is_declaration = self.kind == "code" and self.value.endswith(("declaration", "definition", "export_statement"))
        return is_declaration or self.kind in ("assignment", "function")

    @property
    def whole_string(self) -> Node:
        """The string that this piece was cut from. Any other node gives itself."""
        node = self
        while node.whole:
            node = node.whole[0]
        return node

    def walk(self) -> Iterator[Node]:
        """This node and all under it."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)


@dataclass(frozen=True, eq=False)
class SyntaxTree:
    text: str
    root: Node
    false: str = ""
    """A condition that never holds, in the file's language. Empty for a file of data."""
    unread_line: int | None = None
    """The first line that the grammar could not read, where it has read the rest."""

    def source(self, node: Node) -> str:
        return self.text[node.span[0] : node.span[1]]


class Unparsed(Exception):
    """A file cannot be read in its format. The message says why."""
