"""How a program uses its strings: as regular expressions, as LIKE patterns, or as lists that it splits."""

from collections.abc import Sequence

from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.series import TextSpan

NOT_RULES = {
    *("print", "log", "debug", "info", "warning", "warn", "error", "format", "Error"),
    *("open", "Path", "require", "readFileSync", "read_text", "getenv", "encode", "decode"),
    *("split", "strip", "lstrip", "rstrip", "partition", "replace", "get", "getattr", "hasattr", "isinstance"),
}
"""The arguments of these functions are messages, paths, keys or separators."""
_REGEX_FUNCTIONS = ("compile", "RegExp", "match", "regexp", "REGEXP")
_REGEX_OPERATORS = {"~", "~*", "regexp", "rlike"}
_WILDCARDS = {"like": "%_", "ilike": "%_", "glob": "*?"}


def arguments_of(call: Node) -> Sequence[Node]:
    return call.children[-1].children if len(call.children) > 1 else ()


def tokens_of(node: Node) -> list[str]:
    return [child.value for child in node.children if child.kind == "token"]


def _takes_any_number(function: Node) -> bool:
    parameters = [inner for child in function.children if child.value == "parameters" for inner in child.walk()]
    return any(part.kind == "code" and part.value in ("list_splat_pattern", "rest_pattern") for part in parameters)


class Uses:
    """A string is known here by its span."""

    def __init__(self, root: Node) -> None:
        self.patterns: set[TextSpan] = set()
        self.wildcards: dict[TextSpan, str] = {}
        """For a pattern of LIKE or GLOB: its signs for any text and for any one character."""
        self.separators: dict[TextSpan, str] = {}
        self.other_separators: set[str] = set()
        """What it splits values at that are not plainly one of its strings, such as a function's argument."""
        self.take_any_number: set[str] = set()
        """The names of the functions such as `add(label, *phrases)`."""
        nodes = [node for node in root.walk() if node.kind in ("assignment", "call", "code", "function")]
        self._assigned = {
            node.children[0].value: node.children[-1]
            for node in nodes
            if node.kind == "assignment" and node.children[0].kind == "name"
        }
        for node in nodes:
            if node.kind == "call":
                self._note_call(node)
            elif node.kind == "function":
                if _takes_any_number(node):
                    self.take_any_number.add(node.first_name)
            elif node.children and node.children[-1].kind == "string":
                self._note_operator(node)

    def _string(self, node: Node) -> Node | None:
        """The node if it is a string, or the string that was assigned to it if it is a name."""
        if node.kind == "name":
            node = self._assigned.get(node.value, node)
        return node if node.kind == "string" else None

    def _note_call(self, call: Node) -> None:
        arguments = arguments_of(call)
        name = call.last_name
        callee = call.children[0]
        if name == "split" and callee.children:
            self._note_split(self._string(callee.children[0]), arguments)
        elif callee.first_name in ("re", "regex") or name.startswith(_REGEX_FUNCTIONS):
            # In SQL the pattern comes second.
            candidates = arguments[:2] if name.lower().startswith("regexp_") else arguments[:1]
            for string in map(self._string, candidates):
                if string and name != "escape":
                    self.patterns.add(string.span)

    def _note_split(self, string: Node | None, arguments: Sequence[Node]) -> None:
        if not arguments:
            separator = " "
        elif arguments[0].quoting and arguments[0].quoting.regex_flags is None:
            separator = arguments[0].value.strip(" ") or " "
        else:
            return
        if string:
            self.separators[string.span] = separator
        elif separator.strip():
            # Inputs are split at white space too, so that says nothing about the rules.
            self.other_separators.add(separator)

    def _note_operator(self, node: Node) -> None:
        *before, string = node.children
        if not before:
            return
        for token in before[-1].walk():
            if token.kind == "token" and token.value in _REGEX_OPERATORS:
                self.patterns.add(string.span)
            elif token.kind == "token" and token.value in _WILDCARDS:
                self.wildcards[string.span] = _WILDCARDS[token.value]
