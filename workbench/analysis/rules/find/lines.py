"""Reads the lines of a table or of a plain list as records."""

import re
from collections.abc import Iterator

from workbench.analysis.rules.find.finder import Finder
from workbench.analysis.rules.find.matchers import looks_like_pattern
from workbench.analysis.rules.find.records import LABEL_KEYS, Field, Record, fields_of, is_match_key
from workbench.analysis.syntax.lines import NUMBER
from workbench.analysis.syntax.nodes import Node
from workbench.analysis.syntax.pieces import is_prose, piece, trimmed
from workbench.base.words import column_key

_BETWEEN = re.compile(r"\s*(?:\t|=>|->|[:=,;|])\s*")
_WEIGHT = re.compile(r"(?:\s*[\t:=,;|]\s*|\s+)[-+]?\d+(?:\.\d+)?\s*\Z")
_MOST_TITLE_ROWS = 3
_HEADING = re.compile(r"\s*(?:\[(.+)\]|(.+):)\s*")


def sections(finder: Finder, lines: Node) -> Iterator[tuple[str | None, list[Record]]]:
    """The records under each heading. A heading is a line that is only a label, such as `[billing]`."""
    numbered = [(index, line) for index, line in enumerate(lines.children) if line.kind != "comment"]
    if numbered and numbered[0][1].kind == "row":
        yield None, _rows(finder, numbered)
        return
    texts = [line.value.strip() for _, line in numbered]
    sentences = sum(map(_is_sentence, texts))
    reads_as_prose = sentences * 4 > len(texts)
    if reads_as_prose and not finder.named:
        return
    weights = sum(bool(_WEIGHT.search(text)) for text in texts)
    have_weights = weights > 0.9 * len(texts)
    label = None
    records: list[Record] = []
    for index, line in numbered:
        heading = _HEADING.fullmatch(line.value)
        named = finder.label_named(heading[1] or heading[2]) if heading else None
        if named:
            yield label, records
            label = named
            records = []
        else:
            records.append(Record.of(finder, index, _fields(finder, line, have_weights)))
    yield label, records


def _is_sentence(line: str) -> bool:
    first_field = _BETWEEN.split(line)[0]
    return is_prose(first_field) and not looks_like_pattern(line)


def _fields(finder: Finder, line: Node, has_weight: bool) -> list[Field]:
    """A line that begins or ends with a label, or ends with a weight, has two fields. Any other has one."""
    value = line.value
    gaps = list(_BETWEEN.finditer(value))
    weight = _WEIGHT.search(value) if has_weight else None
    if gaps and finder.label_named(value[gaps[-1].end() :]):
        gap = gaps[-1].span()
    elif gaps and finder.label_named(value[: gaps[0].start()]):
        gap = gaps[0].span()
    elif weight:
        gap = weight.start(), len(value)
    else:
        return [Field("0", line)]
    halves = [trimmed(value, half) for half in ((0, gap[0]), (gap[1], len(value)))]
    found = [piece(finder.text, line, half) for half in halves if half[0] < half[1]]
    return [Field(str(position), half) for position, half in enumerate(found) if half]


def _rows(finder: Finder, numbered: list[tuple[int, Node]]) -> list[Record]:
    names: dict[str, str] = {}
    header = _header(finder, [row for _, row in numbered[:50]])
    if header is not None:
        _, header_row = numbered[header]
        names = {str(position): column_key(cell.value) for position, cell in enumerate(header_row.children)}
        numbered = numbered[header + 1 :]
    records = []
    for index, row in numbered:
        fields = [Field(names.get(position, position), cell) for position, cell in fields_of(row)]
        records.append(Record.of(finder, index, fields))
    return records


def _header(finder: Finder, rows: list[Node]) -> int | None:
    """The index of the header. It has no number and no label, and may stand under a title."""

    def has_value(row: Node) -> bool:
        return any(NUMBER.fullmatch(cell.value) or finder.label(cell) for cell in row.children)

    def names_column(row: Node) -> bool:
        keys = [column_key(cell.value) for cell in row.children]
        return any(is_match_key(key) or key in LABEL_KEYS for key in keys)

    first_value = next((at for at, row in enumerate(rows) if has_value(row)), None)
    if first_value is None:
        return 0 if names_column(rows[0]) else None
    for at in range(min(first_value, _MOST_TITLE_ROWS + 1)):
        if names_column(rows[at]):
            return at
    only_first_has_no_value = first_value == 1 and all(map(has_value, rows[1:]))
    if only_first_has_no_value and len(rows) > 2:
        return 0
    return None
