"""Makes the mutants of one module: copies of its source, each with one small fault."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import libcst as cst
from libcst.metadata import MetadataWrapper, WhitespaceInclusivePositionProvider
from mutmut.mutation.mutators import mutation_operators

# Mutmut's other operators garble a string or put None in place of a value. Those nearly always crash at once, or only
# change a message, and they would make the run four times as long.
FROM_MUTMUT = {"number", "name", "assignment.augmented", "operator.unary", "keyword", "operator", "if_expression"}
PAIRS = [
    ("all", "any"),
    ("min", "max"),
    ("is_null", "is_not_null"),
    ("all_horizontal", "any_horizontal"),
    ("min_horizontal", "max_horizontal"),
    ("eq_missing", "ne_missing"),
    ("floor", "ceil"),
]
OPPOSITES = dict(PAIRS) | {second: first for first, second in PAIRS}


def opposite_call(node):
    """Polars spells as methods much that Python spells as operators."""
    called = node.func.attr if isinstance(node.func, cst.Attribute) else node.func
    if isinstance(called, cst.Name) and called.value in OPPOSITES:
        yield node.with_deep_changes(called, value=OPPOSITES[called.value])


def skipped_call(node):
    """A write, a lock or a rollback is a call whose result is not used."""
    if isinstance(node.value, cst.Call):
        yield cst.Pass()


OPERATORS = [(kind, operator) for kind, name, operator in mutation_operators if name in FROM_MUTMUT]
OPERATORS += [(cst.Call, opposite_call), (cst.Expr, skipped_call)]


@dataclass(frozen=True)
class Mutant:
    path: str
    lines: range
    """The lines of the code that is replaced."""
    before: str
    after: str
    """The first line that differs, as it was and as it is in the mutant."""
    source: str
    key: str
    """Names the mutant, and stays the same when other lines of the file move."""


class Changes(cst.CSTVisitor):
    """Finds each node that can be changed, with its replacement."""

    def __init__(self):
        self.found = []

    def on_visit(self, node):
        if isinstance(node, cst.Annotation | cst.Decorator | cst.Assert):
            return False
        # These options only make Python refuse what a faulty program would do, so a sound one runs alike without them.
        if isinstance(node, cst.Arg) and node.keyword and node.keyword.value in ("frozen", "kw_only", "strict"):
            return False
        if isinstance(node, cst.If):
            self.found.append((node.test, cst.Name("False")))
        for kind, operator in OPERATORS:
            if isinstance(node, kind):
                self.found += [(node, changed) for changed in operator(node)]
        return True


def mutants_of(path):
    lines = Path(path).read_text().splitlines(keepends=True)
    wrapper = MetadataWrapper(cst.parse_module("".join(lines)))
    positions = wrapper.resolve(WhitespaceInclusivePositionProvider)
    changes = Changes()
    wrapper.module.visit(changes)
    seen = Counter()
    for node, changed in changes.found:
        start, end = positions[node].start, positions[node].end
        head = "".join(lines[: start.line - 1]) + lines[start.line - 1][: start.column]
        tail = lines[end.line - 1][end.column :] + "".join(lines[end.line :])
        source = head + wrapper.module.code_for_node(changed) + tail
        pairs = zip(lines, source.splitlines(keepends=True), strict=False)
        before, after = next((old.strip(), new.strip()) for old, new in pairs if old.split() != new.split())
        seen[before, after] += 1
        key = f"{path} {before} {after} {seen[before, after]}"
        yield Mutant(path, range(start.line, end.line + 1), before, after, source, key)
