"""Takes holdout text and secrets out of whatever an analysis found, so that no single field can be forgotten."""

import dataclasses
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar, cast

import polars as pl
from msgspec import Struct, structs

from workbench.result.redact import HoldoutTexts
from workbench.result.result import Result

T = TypeVar("T")
_WITHOUT_TEXT = (type(None), int, float, range, Enum, Path, Result)
"""A `Result` is veiled already."""


def veiled(value: T, holdout: HoldoutTexts, result: Result | None = None) -> T:
    """The value, with each text inside it redacted. A `result`'s ids and labels stay, since they name things.

    A function is left as it is, which is how an analysis offers a write that needs the exact text.
    """
    texts: set[str] = set()

    def note(text: str) -> str:
        texts.add(text)
        return text

    _Mapper(note).mapped(value)
    found = pl.Series("text", list(texts), dtype=pl.String)
    pairs = pl.DataFrame({"text": found, "shown": holdout.redacted(found)})
    changed = pairs.filter(pl.col("text") != pl.col("shown"))
    if changed.is_empty():
        return value

    if result:
        names = pl.concat([result.cases.ids, pl.Series(result.gate.evidence.classes.labels, dtype=pl.String)])
        changed = changed.filter(~pl.col("text").is_in(names.implode()))
    shown = dict(changed.rows())
    return cast(T, _Mapper(lambda text: shown.get(text, text)).mapped(value))


class _Mapper:
    """Applies a function to each text in a value. A part in which nothing changes stays the same object."""

    def __init__(self, change: Callable[[str], str]) -> None:
        self._change = change
        self._done: dict[int, tuple[object, object]] = {}
        """Parts may be shared, so each is mapped once. The part is kept too, so that its id is not used again."""

    def mapped(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._change(value)
        if isinstance(value, _WITHOUT_TEXT) or callable(value):
            return value
        if id(value) not in self._done:
            self._done[id(value)] = value, self._container(value)
        return self._done[id(value)][1]

    def _container(self, value: Any) -> Any:
        if isinstance(value, Struct):
            changes = self._changes(structs.asdict(value))
            return structs.replace(value, **changes) if changes else value
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            # A dataclass, such as a rule, points into a parsed file. Only its own texts are ever shown.
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            changes = self._changes({name: field for name, field in fields.items() if isinstance(field, str)})
            return dataclasses.replace(value, **changes) if changes else value
        if isinstance(value, list | tuple | set | frozenset):
            items = [self.mapped(item) for item in value]
            if all(new is old for new, old in zip(items, value, strict=True)):
                return value
            return value._make(items) if hasattr(value, "_make") else type(value)(items)
        if isinstance(value, Mapping):
            return {self.mapped(key): self.mapped(item) for key, item in value.items()}
        if isinstance(value, pl.DataFrame):
            return value.with_columns(self._series(column) for column in value)
        if isinstance(value, pl.Series):
            return self._series(value)
        raise TypeError(f"An analysis gave a {type(value).__name__}, which cannot be searched for holdout text.")

    def _changes(self, fields: dict[str, Any]) -> dict[str, Any]:
        mapped = {name: self.mapped(field) for name, field in fields.items()}
        return {name: field for name, field in mapped.items() if field is not fields[name]}

    def _series(self, column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            return column
        return pl.Series(column.name, self.mapped(column.to_list()), dtype=column.dtype)
