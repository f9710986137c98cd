"""Reads a file to import into the columns and spellings that the cases use."""

import polars as pl

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key
from workbench.cases.cells import flags
from workbench.cases.entered_values import cell_of, example, values_of
from workbench.cases.model import Cases, column_of
from workbench.cases.spelling import trimmed
from workbench.cases.table import Table
from workbench.editing.exporting import LABELLER, VERSION
from workbench.editing.snapshot import CaseSnapshot
from workbench.suite.template import input_columns


def cells_to_import(snapshot: CaseSnapshot, table: Table, columns: dict[str, str]) -> pl.DataFrame:
    """The file's cells. `columns` gives, for a column of the cases, the file's name for it."""
    return _with_fields_read(snapshot, table, _renamed(snapshot, table, columns))


def _renamed(snapshot: CaseSnapshot, table: Table, columns: dict[str, str]) -> pl.DataFrame:
    cases = snapshot.cases
    frame = table.frame
    if VERSION in frame:
        frame = frame.drop(key for key in (VERSION, LABELLER) if key in frame and key not in cases.values)
    inputs = input_columns(snapshot.suite.spec.input)
    if not inputs:
        message = "Importing needs `input` in the suite, to tell which rows are there already."
        raise InputError(message, snapshot.suite.file)
    if frame.is_empty():
        raise InputError("there are no rows to import", table.name)

    label = cases.label_column
    if label and label not in frame and label not in columns:
        theirs = _column_of_labels(cases, table, frame)
        if theirs is not None and theirs not in columns.values():
            columns = columns | {label: theirs}
    mapped = [column_of(frame, theirs).alias(ours) for ours, theirs in columns.items()]
    old_names = [column_key(theirs) for theirs in columns.values()]
    frame = frame.drop(old_names, strict=False).with_columns(mapped)

    for key in inputs:
        if not _has_column(frame, key):
            raise InputError(
                f"there is no column {key!r}.{suggest(key, frame.columns)} Say which it is: --column {key}=NAME."
                " For a file with no header, give --columns.",
                table.name,
            )
    return frame


def _column_of_labels(cases: Cases, table: Table, frame: pl.DataFrame) -> str | None:
    """The one column that holds a labelling tool's answers, or is called `label`, and that the cases lack."""
    names = table.answers or ["label"]
    found = [key for key in names if key in frame and key not in cases.values]
    found = [key for key in found if key != "entities"] or found
    return found[0] if len(found) == 1 else None


def _has_column(frame: pl.DataFrame, key: str) -> bool:
    """A key such as `a.b` may be nested in the column `a`."""
    return key in frame or key.split(".")[0] in frame


def _with_fields_read(snapshot: CaseSnapshot, table: Table, values: pl.DataFrame) -> pl.DataFrame:
    """A graded field that holds several labels or entities may be written as it is typed in the form."""
    cases = snapshot.cases
    for key in map(column_key, snapshot.suite.spec.graded):
        if key not in values or cases.kind(key).single:
            continue
        read = values_of(cases, values[key], key)
        unread = (read.is_null() & values[key].str.contains(r"\S")).arg_true()
        if len(unread):
            message = f"The {key} cannot be read. {example(cases, key)}"
            raise InputError(message, table.name, table.line_of(unread[0]))
        cells = [cell_of(cases, value, key) for value in read]
        values = values.with_columns(pl.Series(key, cells, pl.String))
    return values


def rows_to_import(snapshot: CaseSnapshot, table: Table, values: pl.DataFrame, split: str | None) -> pl.DataFrame:
    """What decides each row's fate: its input's `key`, its `label`, its `split` and `must_pass`.

    `at` is the row's place in the file, and `given` is the id that the file gives it.
    """
    labels = _labels(snapshot.cases, table, values)
    splits = _splits(snapshot, values, split)
    must_pass = flags(_cells_or_nulls(values, "must_pass"))
    if must_pass.has_nulls():
        raise InputError("a `must_pass` cell is neither yes nor no", table.name)
    return pl.select(
        key=snapshot.checker.texts.keys(values),
        label=labels,
        split=splits,
        must_pass=must_pass,
        given=trimmed(pl.lit(_cells_or_nulls(values, "id"))),
    ).with_row_index("at")


def _labels(cases: Cases, table: Table, values: pl.DataFrame) -> pl.Series:
    column = cases.label_column or ""
    given = column_of(values, column) if _has_column(values, column) else _nulls(values)
    # The cases' spelling of a label comes before the file's own.
    known = pl.concat([cases.meta["label"].unique(), cases.spelled(given.unique().sort())])
    labels = cases.spelled(given, known=known)
    unread = (labels.is_null() & (given.str.strip_chars() != "")).arg_true()
    if len(unread):
        raise InputError(f"this row's {column} is not {cases.kind().holds}", table.name, table.line_of(unread[0]))
    return labels


def _splits(snapshot: CaseSnapshot, values: pl.DataFrame, split: str | None) -> pl.Series:
    """Each row's split as the cases name it. If `split` is given, every row has that one."""
    given = _nulls(values).fill_null(split) if split else _cells_or_nulls(values, "split")
    given = pl.select(trimmed(pl.lit(given))).to_series()
    names = {name: snapshot.split_named(name) for name in given.drop_nulls().unique()}
    if not names:
        return _nulls(values)
    return given.replace_strict(names, default=None, return_dtype=pl.String)


def _cells_or_nulls(values: pl.DataFrame, column: str) -> pl.Series:
    return values.get_column(column, default=_nulls(values))


def _nulls(values: pl.DataFrame) -> pl.Series:
    return pl.repeat(None, values.height, dtype=pl.String, eager=True)
