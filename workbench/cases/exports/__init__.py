"""Exports of labelling tools, turned into plain rows. Each tool is one entry in `EXPORTS`."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct, structs

from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cases.exports import doccano, label_studio, prodigy, rasa, spacy
from workbench.cases.exports.example import Example
from workbench.cases.formats.values import table_of
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions


class Export(Struct, frozen=True):
    name: str
    matches: Callable[[pl.DataFrame], bool]
    examples: Callable[[list[dict[str, Any]]], Iterable[Iterable[Example]]]
    """For each of the file's records, the examples in it."""
    own_columns: tuple[str, ...] = ()
    """The columns of right answers whose names are the same before and after conversion."""
    is_certain: Callable[[pl.DataFrame], bool] = lambda frame: True
    """Whether only this tool writes such a file. If not, a suite that expects lists of labels reads it unchanged."""

    def applies(self, frame: pl.DataFrame, options: ReadOptions) -> bool:
        """A suite that has no label, or whose label is some other column of the file, reads the file unchanged."""
        if options.graded == () or frame.is_empty():
            return False
        label = options.graded[0].partition(".")[0] if options.graded else None
        if label in frame.columns:
            if label not in self.own_columns:
                return False
            expects_lists = label in options.lists - {"entities"}
            if expects_lists and not self.is_certain(frame):
                return False
        return self.matches(frame)


EXPORTS = (
    Export("Label Studio", label_studio.matches, label_studio.examples),
    Export("Prodigy", prodigy.matches, prodigy.examples, ("label",)),
    Export("Rasa", rasa.matches, rasa.examples, ("intent",)),
    Export("doccano", doccano.matches, doccano.examples, ("label", "entities"), doccano.is_certain),
    Export("spaCy", spacy.matches, spacy.examples, ("entities",)),
)


def adapted(table: Table, options: ReadOptions) -> Table:
    """Converts a table of a tool's records to plain rows. Any other table is returned unchanged."""
    for export in EXPORTS:
        if export.applies(table.frame, options):
            return _converted(table, export, options)
    return table


def _converted(table: Table, export: Export, options: ReadOptions) -> Table:
    records = []
    examples = []
    left_out = 0
    for record, example in _numbered_examples(table, export):
        if example.answers is None and not options.unlabelled:
            left_out += 1
            continue
        records.append(record)
        examples.append(example)
    rows = _rows(examples, options.lists)
    converted = table_of(rows, table.name, lambda row: table.line_of(records[row]))
    fields: list[str] = []
    for example in examples:
        fields += map(column_key, example.answers or ())
    return structs.replace(
        converted,
        export=export.name,
        answers=tuple(dict.fromkeys(fields)),
        left_out=left_out,
        has_relations=_has_relations(table.frame),
    )


def _numbered_examples(table: Table, export: Export) -> list[tuple[int, Example]]:
    """Each example, with the index of the record that it is in."""
    found: list[tuple[int, Example]] = []
    index = 0
    try:
        for examples in export.examples(_records(table)):
            found += [(index, example) for example in examples]
            index += 1
    except (msgspec.DecodeError, LookupError, TypeError, AttributeError, ValueError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else "is not in that form"
        message = f"the file looks like an export of {export.name}, but record {index + 1} {fault}"
        raise InputError(message, table.name, table.line_of(index)) from None
    return found


def _has_relations(frame: pl.DataFrame) -> bool:
    """doccano and Prodigy list them under a key, and Label Studio among an annotation's results."""
    patterns = {"relations": r"^\[[^]]", "annotations": '"type":"relation"'}
    return any(frame[key].str.contains(pattern).any() for key, pattern in patterns.items() if key in frame)


def _records(table: Table) -> list[dict[str, Any]]:
    json_keys = table.typed - {"id"}
    records = []
    for row in table.frame.iter_rows(named=True):
        record = {}
        for key, cell in row.items():
            if cell is not None:
                record[key] = msgspec.json.decode(cell) if key in json_keys else cell
        records.append(record)
    return records


def _rows(examples: list[Example], declared: frozenset[str]) -> Iterable[dict[str, Any]]:
    """Tools store a choice as a list. A field whose lists all have one item becomes a single label."""
    lists = _lists_by_field(examples)
    single = set()
    for key, values in lists.items():
        if column_key(key) not in declared and all(map(_is_one_label, values)):
            single.add(key)
    list_fields = [key for key in lists if key not in single]
    for example in examples:
        if example.answers is None:
            yield example.cells
            continue
        answers: dict[str, Any] = {key: [] for key in list_fields}
        for key, value in example.answers.items():
            is_wrapped = key in single and isinstance(value, list)
            answers[key] = value[0] if is_wrapped else value
        yield example.cells | answers


def _lists_by_field(examples: list[Example]) -> dict[str, list[list[Any]]]:
    lists: dict[str, list[list[Any]]] = {}
    for example in examples:
        for key, value in (example.answers or {}).items():
            if isinstance(value, list):
                lists.setdefault(key, []).append(value)
    return lists


def _is_one_label(items: list[Any]) -> bool:
    return len(items) == 1 and not isinstance(items[0], dict)
