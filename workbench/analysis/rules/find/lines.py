"""Reads rules from files that have one on each row: CSV, TSV and plain text."""

import csv
import re
from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePath

from workbench.analysis.rules.find.collect import Collector
from workbench.analysis.rules.find.nodes import Node
from workbench.analysis.rules.find.strings import is_prose, trimmed_span
from workbench.analysis.rules.model import Rule, Series, TextSpan

_HEADINGS = {"phrase", "phrases", "keyword", "keywords", "pattern", "regex", "term", "word", "text", "label"}
_BETWEEN = re.compile(r"\s*(?:\t|=>|->|[:=,;|])\s*")


def read_rule_table(collector: Collector) -> list[Rule]:
    text = collector.text
    start = int(text.startswith("\ufeff"))
    lines = re.findall(r"[^\n]*\n|[^\n]+", text[start:])
    ends = list(accumulate(map(len, lines), initial=start))
    # The first separator in the file is its delimiter, since a later cell may hold a list of phrases.
    delimiter = re.search(r"[\t;,]", re.sub(r'(?m)"[^"]*"|^\ufeff?#.*', "", text[:10_000]))
    reader = csv.reader(lines, delimiter=delimiter[0] if delimiter else ",")
    rows = []
    try:
        for cells in reader:
            if any(cells) and not cells[0].startswith("#"):
                span = (start, start + len(text[start : ends[reader.line_num]].rstrip("\r\n")))
                rows.append(Node("record", span, list(_cells(text, start, cells))))
            start = ends[reader.line_num]
    except csv.Error as error:
        raise SyntaxError(collector.file) from error
    if rows and any(cell.value.strip().lower() in _HEADINGS for cell in rows[0].children):
        names = rows.pop(0).children
        for row in rows:
            row.children = [
                Node("pair", row.span, [name, cell]) for name, cell in zip(names, row.children, strict=False)
            ]
    return _rules(collector, rows)


def _cells(text: str, at: int, cells: list[str]) -> Iterator[Node]:
    for cell in cells:
        quoted = text.startswith('"', at)
        start = at + 1 if quoted else at
        end = start + len(cell) + (cell.count('"') if quoted else 0)
        at = end + 2 if quoted else end + 1
        number = re.fullmatch(r"\s*-?\d*\.?\d+\s*", cell) and len(cells) > 2
        span = trimmed_span(text, start, end) if cell.strip() else (start, end)
        yield Node("constant" if number else "string", span, value=cell.strip(), parts=[span])


def read_lines(collector: Collector) -> list[Rule]:
    """A line is a phrase, or a phrase with its label. A line that is only a label heads the lines under it."""
    text, found = collector.text, []
    spans = [trimmed_span(text, *line.span()) for line in re.finditer(r"[^\n\ufeff]+", text)]
    lines = [_string(text, span) for span in spans if span[0] < span[1] and text[span[0]] != "#"]
    if sum(is_prose(_BETWEEN.split(line.value)[0]) for line in lines) * 4 > len(lines):
        return []
    label, section = None, list[Node]()
    for line in lines:
        heading = re.fullmatch(r"\[(.+)\]|(.+):", line.value)
        if heading and (named := collector.label_named(heading[1] or heading[2])):
            found += _rules(collector, section, label)
            label, section = named, []
        else:
            section.append(_with_label(collector, line))
    return found + _rules(collector, section, label)


def _string(text: str, span: TextSpan) -> Node:
    return Node("string", span, value=text[slice(*span)], parts=[span])


def _with_label(collector: Collector, line: Node) -> Node:
    """The line as a record, if it begins or ends with a label."""
    start, end = line.span
    gaps = list(_BETWEEN.finditer(collector.text, start, end))
    for side, gap in ((0, gaps[0]), (1, gaps[-1])) if gaps else ():
        halves = [_string(collector.text, (start, gap.start())), _string(collector.text, (gap.end(), end))]
        if collector.label(halves[side]):
            return Node("record", line.span, halves)
    return line


def _rules(collector: Collector, rows: list[Node], label: str | None = None) -> list[Rule]:
    series = Series([row.span for row in rows], "\n", own_lines=True)
    label = label or collector.label_in_name(PurePath(collector.file).stem)
    return collector.rules(Node("list", (0, len(collector.text)), rows, series), label)
