"""Builds JSON text from whole columns, with no Python object per case."""

import json

import polars as pl


def as_json(cells: pl.Expr) -> pl.Expr:
    """Each cell as JSON text. A null becomes `null`."""
    return pl.struct(v=cells).struct.json_encode().str.slice(5).str.strip_suffix("}")


def json_object(fields: dict[str, pl.Expr]) -> pl.Expr:
    """An object of fields that are JSON text already."""
    parts: list[pl.Expr] = []
    for name, value in fields.items():
        parts += [pl.lit(("," if parts else "{") + json.dumps(name, ensure_ascii=False) + ":"), value.fill_null("null")]
    return pl.concat_str(*parts, pl.lit("}"))
