"""Labels that a file stores as the numbers 0, 1, 2…, with their names listed elsewhere."""

from collections.abc import Sequence

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cases.json_columns import as_json
from workbench.cases.spelling import trimmed
from workbench.cases.table import Table
from workbench.suite.field import ONE_LABEL, FieldTable

_NO_LABEL = "-1"  # Hugging Face's number for a row that has no label.
_NUMBERS = r"^\[\s*[0-9]+(?:[\s,]+[0-9]+)*\s*\]$"


def by_name(cells: pl.Series, names: Sequence[str]) -> pl.Series:
    """The cells with each number replaced by its name, also inside a list. Other cells stay as they are."""
    if not names:
        return cells
    numbers = [str(number) for number in range(len(names))]
    cell = pl.lit(cells)
    lists = cell.str.extract_all("[0-9]+").list.eval(pl.element().replace(numbers, names))
    single = trimmed(cell).replace([*numbers, _NO_LABEL], [*names, None])
    named = pl.when(cell.str.contains(_NUMBERS)).then(as_json(lists)).otherwise(single)
    return pl.select(named.alias(cells.name)).to_series()


def with_stored_names(fields: dict[str, FieldTable], tables: Sequence[Table]) -> dict[str, FieldTable]:
    """The suite's fields, with the names that the case files store wherever the suite lists none."""
    found = dict(fields)
    for table in tables:
        for key, names in table.class_names.items():
            if key in fields and fields[key].names:
                continue
            field = found.get(key, ONE_LABEL)
            if field.names not in ((), names):
                raise InputError(f"this file numbers the classes of {key!r} unlike the files before it", table.name)
            found[key] = structs.replace(field, names=names)
    return found
