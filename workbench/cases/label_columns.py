"""Files that have a 0/1 column for each label, read as one column that lists each case's labels."""

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key
from workbench.cases.cells import flags
from workbench.cases.json_columns import as_json
from workbench.cases.table import Table


def with_label_lists(table: Table, field: str, labels: tuple[str, ...]) -> Table:
    """A file that has none of the columns, such as one of added cases, is returned unchanged."""
    frame, keys = table.frame, [column_key(label) for label in labels]
    missing = [label for label, key in zip(labels, keys, strict=True) if key not in frame]
    if len(missing) == len(labels):
        return table
    if missing:
        raise InputError(f"there is no column {missing[0]!r}.{suggest(missing[0], frame.columns)}", table.name)
    if field in frame and field not in keys:
        raise InputError(f"the column {field!r} has the name of the field that `columns` makes", table.name)
    chosen = []
    for label, key in zip(labels, keys, strict=True):
        applies = flags(frame[key])
        if applies.has_nulls():
            line = table.line_of(applies.is_null().arg_true()[0])
            raise InputError(f"this row's {label!r} is neither 1 nor 0", table.name, line)
        chosen.append(pl.when(applies).then(pl.lit(label)))
    lists = as_json(pl.concat_list(chosen).list.drop_nulls())
    return structs.replace(
        table,
        frame=frame.drop(keys).with_columns(pl.select(lists.alias(field)).to_series()),
        headers={key: header for key, header in table.headers.items() if key not in keys} | {field: field},
        typed=(table.typed - set(keys)) | {field},
        export="a column for each label",
        answers=(field,),
    )
