"""Finds the names that were changed everywhere at once. Undoing half of a rename gives a program that nobody wrote."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from workbench.analysis.blame.changes import Change
from workbench.analysis.syntax.nodes import Node, SyntaxTree
from workbench.analysis.syntax.pieces import rewritten
from workbench.analysis.syntax.series import Replacement, replaced

_LONGEST_LABEL = 3
"""In words. A longer string that changed in several places is no key and no label."""
_BINDERS = {"for_statement", "for_in_clause", "for_in_statement", "class_definition", "class_declaration"}
_BINDERS_OF_ALL = {"parameters", "lambda_parameters", "pattern_list", "tuple_pattern", "array_pattern"}
_BINDERS_OF_LAST = {"aliased_import", "as_pattern_target", "import_specifier"}


class Rename(NamedTuple):
    kind: str
    """`name`, or `string` for a key or a label."""
    old: str
    new: str
    function: frozenset[str] = frozenset()
    """For a local name: the old and the new name of its function."""

    @property
    def names(self) -> tuple[str, str]:
        return self.old, self.new

    def reversed(self) -> "Rename":
        return self._replace(old=self.new, new=self.old)


class Candidate(NamedTuple):
    """In one file or function, the old name is gone and the new one was not there before."""

    rename: Rename
    places: int
    is_defined: bool
    """Whether the file gives the name its meaning. A change from `any` to `all` is no rename."""
    at: int


def candidates(old: SyntaxTree, new: SyntaxTree, changes: Sequence[Change]) -> Iterator[Candidate]:
    known: dict[Node, Counter[tuple[str, str]]] = {}

    def leaves(scope: Node) -> Counter[tuple[str, str]]:
        if scope not in known:
            nodes = [node for node in scope.walk() if node.kind in ("name", "string")]
            known[scope] = Counter((node.kind, node.value) for node in nodes)
        return known[scope]

    seen: set[tuple[str, str, frozenset[str]]] = set()
    defined: set[str] | None = None
    for change in changes:
        was = change.was
        now = change.now
        if not was or not now or not _may_be_rename(was, now):
            continue
        scopes = [(old.root, new.root)]
        if change.place.function and was.kind == "name" and _is_only_one(change.place.function, old, new):
            scopes.append(change.place.function)
        for before, after in scopes:
            if leaves(after)[was.kind, was.value]:
                continue  # The old name is still in use.
            if leaves(before)[now.kind, now.value]:
                continue  # The new name was in use already.
            function = frozenset() if before is old.root else frozenset((before.first_name, after.first_name))
            rename = Rename(was.kind, was.value, now.value, function)
            # Two old names that became one new name were merged, and cannot be told apart again.
            names = [(rename.kind, name, function) for name in (rename.old, rename.new)]
            if seen.isdisjoint(names):
                seen.update(names)
                if defined is None:
                    defined = set(_defined_names(new.root))
                is_defined = now.kind == "string" or now.value in defined
                yield Candidate(rename, leaves(after)[now.kind, now.value], is_defined, change.at)
            break


def _may_be_rename(was: Node, now: Node) -> bool:
    """Whether one name, or one whole short string, has replaced another."""
    if was.kind != now.kind or now.whole:
        return False
    if was.kind == "string":
        return len(was.value.split()) <= _LONGEST_LABEL
    return was.kind == "name"


def _is_only_one(function: tuple[Node, Node], old: SyntaxTree, new: SyntaxTree) -> bool:
    """A local rename finds its function again by name, so no other function may have its old or its new name."""
    names = {version.first_name for version in function}
    return all(sum(name in names for name in _function_names(tree)) == 1 for tree in (old, new))


@lru_cache(maxsize=2)
def _function_names(tree: SyntaxTree) -> list[str]:
    return [node.first_name for node in tree.root.walk() if node.kind == "function"]


def _defined_names(root: Node) -> Iterator[str]:
    for node in root.walk():
        if node.kind == "assignment":
            yield node.children[0].last_name
        elif node.kind == "function" or (node.kind == "code" and node.value in _BINDERS):
            yield node.first_name
        elif node.kind == "code" and node.value in _BINDERS_OF_ALL:
            yield from (child.first_name for child in node.children)
        elif node.kind == "code" and node.value in _BINDERS_OF_LAST:
            yield node.last_name


def renamed(tree: SyntaxTree, renames: Iterable[Rename]) -> str:
    """The file's text with the renames made."""
    functions = [node for node in tree.root.walk() if node.kind == "function"]
    replacements: list[Replacement] = []
    for rename in renames:
        scopes = [tree.root]
        if rename.function:
            scopes = [function for function in functions if function.first_name in rename.function]
        for scope in scopes:
            for node in scope.walk():
                if node.kind == rename.kind and node.value == rename.old:
                    replacements.append(_renamed_node(tree, node, rename))
    return replaced(tree.text, replacements)


def _renamed_node(tree: SyntaxTree, node: Node, rename: Rename) -> Replacement:
    if node.quoting:
        return rewritten(tree.text, node, (0, len(node.value)), rename.new)
    return node.span, tree.source(node).replace(rename.old, rename.new, 1)
