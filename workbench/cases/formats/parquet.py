"""Parquet files."""

import json
from contextlib import suppress
from typing import Any

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cases.formats.tidy import check_header, check_size, check_unpacked, tidy, without_midnight
from workbench.cases.formats.values import check_depth, json_cells
from workbench.cases.table import Table
from workbench.suite.field import are_class_names
from workbench.suite.reading import ReadOptions

_BATCH_ROWS = 50_000
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    """A Parquet file has no lines, so messages give a row's number, counted from 1."""
    try:
        frame = _checked_frame(data, name)
        columns = [_text(cells, name) for cells in frame]
    except (*_POLARS_ERRORS, ArithmeticError, OSError, LookupError, TypeError, ValueError):
        raise InputError("this is not a Parquet file, or it is damaged or cut short", name) from None
    typed = {index for index, cells in enumerate(frame) if _holds_values(cells)}
    table = tidy(name, frame.columns, columns, _line_of, typed)
    table = structs.replace(table, class_names=_class_names(data, frame))
    return _without_unlabelled(table, options)


def _checked_frame(data: bytes, name: str) -> pl.DataFrame:
    """Reads a batch at a time, so that a file which unpacks past the limit is refused before it fills the memory."""
    file = pl.scan_parquet(data)
    schema = file.collect_schema()
    for header in schema:
        check_header(header, name)
    rows = file.select(pl.len()).collect().item()
    check_size(name, rows, len(schema))
    frame = pl.DataFrame(schema=schema)
    size = 0
    for batch in file.collect_batches(chunk_size=_BATCH_ROWS):
        size += sum(map(_unpacked_bytes, batch))
        check_unpacked(size, name)
        frame = frame.vstack(batch)
    return frame.rechunk()


def _without_unlabelled(table: Table, options: ReadOptions) -> Table:
    """Hugging Face gives the class -1 to a row that has no label. Such a row is no case, as in a tool's export."""
    label = "label" if options.graded is None else next(iter(options.graded), "")
    if label not in table.class_names:
        return table
    if options.unlabelled:
        frame = table.frame.with_columns(pl.col(label).replace("-1", None))
        return structs.replace(table, frame=frame)
    kept = table.frame[label].ne_missing("-1").arg_true()
    if len(kept) == table.frame.height:
        return table
    return structs.replace(
        table,
        frame=table.frame[kept],
        line_of=lambda row: table.line_of(kept[row]),
        export="Hugging Face",
        answers=(label,),
        left_out=table.frame.height - len(kept),
    )


def _class_names(data: bytes, frame: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    """Hugging Face stores a ClassLabel as a number, and lists the names in the file's metadata."""
    found = {}
    with suppress(*_POLARS_ERRORS, LookupError, TypeError, AttributeError, ValueError, RecursionError):
        features = json.loads(pl.read_parquet_metadata(data)["huggingface"])["info"]["features"]
        for header, feature in features.items():
            names = _names_of(feature)
            if header in frame and names and are_class_names(names):
                found[column_key(header)] = names
    return found


def _names_of(feature: Any) -> tuple[str, ...]:
    """The names of a ClassLabel, or of a list of them."""
    match feature:
        case {"_type": "ClassLabel", "names": list(names)}:
            return tuple(map(str, names))
        case {"_type": "Sequence" | "List" | "LargeList", "feature": inner} | [inner]:
            return _names_of(inner)
    return ()


def _line_of(row: int) -> int:
    return row + 1


def _unpacked_bytes(cells: pl.Series) -> int:
    """The size of a column in memory. The file stores a text once, however many cells hold it."""
    if isinstance(cells.dtype, pl.Struct):
        return sum(map(_unpacked_bytes, cells.struct.unnest()))
    if isinstance(cells.dtype, pl.List | pl.Array):
        return _unpacked_bytes(cells.explode())
    if cells.dtype in (pl.Categorical, pl.Enum):
        counts = cells.drop_nulls().alias("").value_counts()
        return sum(len(text.encode()) * uses for text, uses in counts.iter_rows())
    if cells.dtype in (pl.String, pl.Binary):
        return int(cells.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return int(cells.estimated_size())


def _holds_values(cells: pl.Series) -> bool:
    if cells.dtype.is_float():
        return not cells.is_infinite().any()
    return cells.dtype.is_numeric() or cells.dtype.is_nested() or cells.dtype == pl.Boolean


def _text(cells: pl.Series, name: str) -> pl.Series:
    kind = cells.dtype
    if kind.is_nested() and len(cells):
        starts = range(0, len(cells), _BATCH_ROWS)
        batches = (json_cells(cells.slice(start, _BATCH_ROWS).to_list()) for start in starts)
        text = pl.concat(batches).set(cells.is_null(), None)
        check_depth(text, name, _line_of)
        return text
    if cells.null_count() == len(cells):
        return pl.Series(dtype=pl.String).clear(len(cells))
    if kind.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if kind == pl.Datetime:
        return without_midnight(cells.dt.to_string("iso").str.replace(r"\.0+($|[+-])", "$1"))
    if kind.is_temporal():
        return cells.dt.to_string("iso")
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        return cells.bin.encode("base64")
