"""Files that have a 0/1 column for each label, read as one column that lists each case's labels."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key
from workbench.cases.cells import flags, numbers
from workbench.cases.json_columns import as_json
from workbench.cases.table import Table


def with_label_lists(table: Table, field: str, labels: tuple[str, ...]) -> Table:
    """A file that has none of the columns, such as one of added cases, is returned unchanged."""
    frame = table.frame
    keys = [column_key(label) for label in labels]
    missing = [label for label in labels if column_key(label) not in frame]
    if len(missing) == len(labels):
        return table
    if missing:
        raise InputError(f"there is no column {missing[0]!r}.{suggest(missing[0], frame.columns)}", table.name)
    if field in frame and field not in keys:
        raise InputError(f"the column {field!r} has the name of the field that `columns` makes", table.name)
    lists = _label_lists(table, labels).alias(field)
    headers = {key: header for key, header in table.headers.items() if key not in keys}
    headers[field] = field
    return structs.replace(
        table,
        frame=frame.drop(keys).with_columns(lists),
        headers=headers,
        typed=(table.typed - set(keys)) | {field},
        export="a column for each label",
        answers=(field,),
    )


def _label_lists(table: Table, labels: tuple[str, ...]) -> pl.Series:
    """For each row, the JSON list of the labels that apply. Null if the row has not been labelled."""
    keys = [column_key(label) for label in labels]
    all_empty = table.frame.select(pl.all_horizontal(pl.col(keys).is_null())).to_series()
    chosen = []
    writes_zeros = False
    for label, key in zip(labels, keys, strict=True):
        cells = table.frame[key]
        applies = _ones_and_zeros(cells)
        unclear = applies.is_null()
        # Where a column says no with a 0, an empty cell says nothing. Beside ticks, it says no.
        if (cells.is_not_null() & ~applies).any():
            writes_zeros = True
            unclear |= cells.is_null() & ~all_empty
        if unclear.any():
            line = table.line_of(unclear.arg_true()[0])
            raise InputError(f"this row's {label!r} is neither 1 nor 0", table.name, line)
        chosen.append(pl.when(applies).then(pl.lit(label)))
    is_unlabelled = all_empty & writes_zeros
    lists = as_json(pl.concat_list(chosen).list.drop_nulls())
    return pl.select(pl.when(~is_unlabelled).then(lists)).to_series()


def _ones_and_zeros(cells: pl.Series) -> pl.Series:
    """Like `flags`, but it also reads numbers such as 1.00."""
    found = flags(cells)
    if not found.has_nulls():
        return found
    return found.fill_null(numbers(cells).replace_strict({0.0: False, 1.0: True}, default=None))
