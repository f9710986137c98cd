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
        if label in frame.columns and label not in self.own_columns:
            return False
        if label in frame.columns and label in options.lists - {"entities"} and not self.is_certain(frame):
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
    export = next((export for export in EXPORTS if export.applies(table.frame, options)), None)
    if export is None:
        return table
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
    kept = [(index, example) for index, example in found if example.answers is not None or options.unlabelled]
    rows = _rows([example for _, example in kept], options.lists)
    made = table_of(rows, table.name, lambda row: table.line_of(kept[row][0]))
    answers = tuple(dict.fromkeys(column_key(key) for _, example in kept for key in example.answers or ()))
    left_out, has_relations = len(found) - len(kept), _has_relations(table.frame)
    return structs.replace(made, export=export.name, answers=answers, left_out=left_out, has_relations=has_relations)


def _has_relations(frame: pl.DataFrame) -> bool:
    """doccano and Prodigy list them under a key, and Label Studio among an annotation's results."""
    patterns = {"relations": r"^\[[^]]", "annotations": '"type":"relation"'}
    return any(frame[key].str.contains(pattern).any() for key, pattern in patterns.items() if key in frame)


def _records(table: Table) -> list[dict[str, Any]]:
    return [
        {
            key: msgspec.json.decode(cell) if key in table.typed and key != "id" else cell
            for key, cell in row.items()
            if cell is not None
        }
        for row in table.frame.iter_rows(named=True)
    ]


def _rows(examples: list[Example], declared: frozenset[str]) -> Iterable[dict[str, Any]]:
    """Tools store a choice as a list. A field whose lists all have one item becomes a single label."""
    lists: dict[str, list[list[Any]]] = {}
    for example in examples:
        for key, value in (example.answers or {}).items():
            if isinstance(value, list):
                lists.setdefault(key, []).append(value)
    single = {
        key
        for key, values in lists.items()
        if column_key(key) not in declared
        and all(len(value) == 1 and not isinstance(value[0], dict) for value in values)
    }
    for example in examples:
        nothing: dict[str, Any] = {key: [] for key in lists if key not in single}
        answers = {} if example.answers is None else nothing | example.answers
        yield example.cells | {
            key: value[0] if key in single and isinstance(value, list) else value for key, value in answers.items()
        }
