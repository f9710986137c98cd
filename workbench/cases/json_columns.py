"""Builds JSON text from whole columns, with no Python object per case."""

import json

import polars as pl


def as_json(cells: pl.Expr) -> pl.Expr:
    """Each cell as JSON text. A null becomes `null`."""
    # Polars encodes only structs, so each cell is wrapped in one, which is then cut off.
    wrapped = pl.struct(v=cells).struct.json_encode()
    return wrapped.str.slice(len('{"v":')).str.strip_suffix("}")


def json_object(fields: dict[str, pl.Expr]) -> pl.Expr:
    """An object of fields that are JSON text already."""
    parts: list[pl.Expr] = []
    for name, value in fields.items():
        before = "," if parts else "{"
        key = json.dumps(name, ensure_ascii=False)
        parts += [pl.lit(f"{before}{key}:"), value.fill_null("null")]
    return pl.concat_str(*parts, pl.lit("}"))
