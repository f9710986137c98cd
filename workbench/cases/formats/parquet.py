"""Parquet files."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any

import polars as pl

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.cases.formats.tidy import check_header, check_size, check_unpacked, tidy, without_midnight
from workbench.cases.formats.values import ENCODER, TOO_DEEP, check_depth
from workbench.cases.table import Table

_BATCH_ROWS = 50_000
_DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    ArithmeticError,
    OSError,
    LookupError,
    TypeError,
    ValueError,
)


def read(data: bytes, name: str) -> Table:
    """The table in a Parquet file. It has no lines, so a row's number from 1 stands for its line."""
    try:
        _check_footer(data, name)
        frame = pl.read_parquet(data)
        for header in frame.columns:
            check_header(header, name)
        check_unpacked(sum(map(_text_bytes, frame)), name)
        columns = [_text(cells, name) for cells in frame]
    except _DAMAGE:
        raise InputError("this is not a Parquet file, or it is damaged or cut short", name) from None
    except RecursionError:
        raise InputError(TOO_DEEP, name) from None
    typed = {place for place, cells in enumerate(frame) if _holds_values(cells)}
    return tidy(name, frame.columns, columns, _line_of, typed)


def _line_of(row: int) -> int:
    return row + 1


def _text_bytes(cells: pl.Series) -> int:
    """The size of a column's text in full. The file stores a text once, however many cells hold it."""
    if isinstance(cells.dtype, pl.Struct):
        return sum(map(_text_bytes, cells.struct.unnest()))
    if isinstance(cells.dtype, pl.List | pl.Array):
        return _text_bytes(cells.explode())
    if cells.dtype in (pl.Categorical, pl.Enum):
        return sum(len(text.encode()) * uses for text, uses in cells.drop_nulls().alias("").value_counts().iter_rows())
    if cells.dtype in (pl.String, pl.Binary):
        return int(cells.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return 0


def _holds_values(cells: pl.Series) -> bool:
    if cells.dtype.is_float():
        return not cells.is_infinite().any()
    return cells.dtype.is_numeric() or cells.dtype.is_nested() or cells.dtype == pl.Boolean


def _text(cells: pl.Series, name: str) -> pl.Series:
    kind = cells.dtype
    if kind.is_nested() and len(cells):
        starts = range(0, len(cells), _BATCH_ROWS)
        batches = (ENCODER.encode_lines(cells.slice(start, _BATCH_ROWS).to_list()) for start in starts)
        text = pl.concat(pl.read_lines(batch).to_series() for batch in batches).set(cells.is_null(), None)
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


def _check_footer(data: bytes, name: str) -> None:
    """Refuse what would unpack past the limits. Polars does not show these figures, so they are read here."""
    size = int.from_bytes(data[-8:-4], "little")
    if not data.endswith(b"PAR1") or size > len(data) - 12:
        raise ValueError
    # Fields by their numbers in parquet.thrift: FileMetaData.row_groups, RowGroup.columns, ColumnChunk.meta_data.
    groups = _thrift(BytesIO(data[-8 - size : -8]), _STRUCT)[4]
    chunks = [chunk[3] for group in groups for chunk in group[1]]
    check_size(name, sum(group[3] for group in groups), max((len(group[1]) for group in groups), default=0))
    if sum(chunk[5] for chunk in chunks) > limits.CELLS:
        raise InputError(f"the file holds more values than the limit of {limits.CELLS:,}", name)
    check_unpacked(sum(chunk[6] for chunk in chunks), name)


_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


def _thrift(source: BytesIO, kind: int) -> Any:
    """One value in Thrift's compact protocol. A struct is a dict by field number."""
    if kind in (_TRUE, _FALSE, _BYTE):
        return source.read(1)[0]
    if kind in (_I16, _I32, _I64):
        number = _varint(source)
        return (number >> 1) ^ -(number & 1)
    if kind in (_DOUBLE, _BINARY):
        size = 8 if kind == _DOUBLE else _varint(source)
        if len(source.read(size)) < size:
            raise ValueError
        return None
    if kind in (_LIST, _SET):
        size, inner = divmod(source.read(1)[0], 16)
        return [_thrift(source, inner) for _ in range(_varint(source) if size == 15 else size)]
    if kind == _STRUCT:
        return dict(_fields(source))
    raise ValueError


def _fields(source: BytesIO) -> Iterator[tuple[int, Any]]:
    number = 0
    while head := source.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _thrift(source, _I16)
        yield number, kind == _TRUE if kind in (_TRUE, _FALSE) else _thrift(source, kind)


def _varint(source: BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = source.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError
