"""Reads a file line by line: a table with delimiters, a list of phrases, a prompt, or code with no grammar here."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from workbench.analysis.syntax.nodes import Node, SyntaxTree
from workbench.analysis.syntax.quoting import AS_WRITTEN, Body, Quoting, verbatim, with_doubled
from workbench.analysis.syntax.series import Series

# A sign with a word directly after it, such as `#blessed`, may well be a rule.
_COMMENT = re.compile(r"[ \t]*(?:(?:#+|//+)(?:[ \t][^\r\n]*)?)?(?=\r?\n|\Z)")
_LINE = re.compile(r"[^\n]*?(?=\r?\n|\Z)")
NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*")
_SAMPLE_CHARACTERS = 20_000


def read_lines(text: str, delimiter: str | None = None) -> SyntaxTree:
    """Every line is a member, the blank ones too, so that removing a line changes nothing else."""
    cells = _Cells(text, delimiter) if delimiter else None
    first = at = int(text.startswith("\ufeff"))
    lines = []
    while True:
        comment = _COMMENT.match(text, at)
        if comment:
            line = Node("comment", comment.span(), value=comment[0])
        elif cells:
            row = list(cells.of_row(at))
            line = Node("row", (at, row[-1].span[1]), row)
        else:
            found = _LINE.match(text, at)
            assert found
            quoting = Quoting([Body(*found.span(), AS_WRITTEN)])
            line = Node("string", found.span(), value=found[0], quoting=quoting)
        lines.append(line)
        at = text.find("\n", line.span[1]) + 1
        if not at:
            break
    series = Series([line.span for line in lines], "\n")
    return SyntaxTree(text, Node("lines", (first, len(text)), lines, series=series))


def delimiter_of(file: str, text: str) -> str | None:
    """What separates the cells of a line. None for a file of plain lines."""
    lines = text[:_SAMPLE_CHARACTERS].removeprefix("\ufeff").splitlines()
    sample = [line for line in lines if not _COMMENT.match(line)]
    suffix = PurePath(file).suffix.lower()
    with_tabs = sum("\t" in line.strip() for line in sample)
    if suffix == ".tsv" or with_tabs * 2 > len(sample):
        return "\t"
    if suffix != ".csv":
        return None
    # The first separator in the file is its delimiter, since a later cell may hold a list of phrases.
    outside_quotes = re.sub(r'"[^"]*"', "", "\n".join(sample))
    found = re.search(r"[;,]", outside_quotes)
    return found[0] if found else ","


class _Cells:
    def __init__(self, text: str, delimiter: str) -> None:
        self.text = text
        self.delimiter = delimiter
        # Files with tabs are seldom quoted, so there a stray quote must not swallow the lines after it.
        inside = r'[^"\t\n]' if delimiter == "\t" else '[^"]'
        ends = rf"(?={delimiter}|\r?\n|\Z)"
        self.cell = re.compile(rf'"(?P<quoted>(?:{inside}|"")*+)"{ends}|[^{delimiter}\n]*?{ends}')
        self.quoted = with_doubled('"')
        self.bare = verbatim(rf'[{delimiter}\r\n]|\A"', self.quoted.literal)

    def of_row(self, at: int) -> Iterator[Node]:
        while True:
            found = self.cell.match(self.text, at)
            assert found
            if found["quoted"] is not None:
                value = found["quoted"].replace('""', '"')
                body = Body(*found.span("quoted"), self.quoted)
            else:
                value = found[0]
                body = Body(*found.span(), self.bare)
            yield Node("string", found.span(), value=value, quoting=Quoting([body]))
            if not self.text.startswith(self.delimiter, found.end()):
                return
            at = found.end() + 1
