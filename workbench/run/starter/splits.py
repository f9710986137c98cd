"""A copy of the cases with a `split` column. The user's own files are never written to."""

import json

import polars as pl

from workbench.cases.read import format_of, read_table
from workbench.cases.table import Table
from workbench.errors import InputError


def with_splits(tables: list[Table], splits: pl.Series, stem: str) -> tuple[Table, bytes]:
    """The copy as it reads back, and its content: CSV if the files are, else JSON lines."""
    frame = pl.concat([table.frame for table in tables], how="diagonal").with_columns(split=splits)
    headers = {key: key for key in frame.columns} | {key: name for one in tables for key, name in one.headers.items()}
    if all(format_of(table.name).module == "delimited" for table in tables):
        name, text = f"{stem}.csv", frame.rename(headers, strict=False).write_csv(quote_style="non_numeric")
    else:
        plain = {cells.name for one in tables for cells in one.frame if cells.name not in one.typed and cells.count()}
        name, text = f"{stem}.jsonl", _json_lines(frame, headers, plain | {"split"})
    data = text.encode()
    copy = read_table(data, name)
    kept = (cells.equals(copy.frame.get_column(cells.name, default=pl.Series())) for cells in frame if cells.count())
    if not all(kept):
        raise InputError("A copy would not hold every cell as it is. Add a `split` column yourself.", tables[0].name)
    return copy, data


def _json_lines(frame: pl.DataFrame, headers: dict[str, str], plain: set[str]) -> str:
    def member(key: str) -> pl.Expr:
        cell = pl.nth(frame.columns.index(key))
        quoted = pl.struct(v=cell).struct.json_encode().str.slice(5).str.strip_suffix("}")
        return f"{json.dumps(headers[key], ensure_ascii=False)}: " + (
            quoted if key in plain else cell.fill_null("null")
        )

    rows = "{" + pl.concat_str(map(member, frame.columns), separator=", ") + "}\n"
    text: str = frame.select(rows.str.join()).item()
    return text
