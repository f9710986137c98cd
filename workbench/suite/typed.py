"""A parsed file's keys as typed values, with errors that name the line and suggest a fix."""

import math
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec

from workbench.base import limits
from workbench.base.errors import InputError, suggest
from workbench.base.words import column_key
from workbench.suite.base import NEEDS_OWNER, SuiteTable
from workbench.suite.field import FieldTable, KindName
from workbench.suite.places import line_of

K = TypeVar("K", bound=SuiteTable)
Place = tuple[str | int, ...]

# Labels and names are text, though `positive = 1` and `git = 1234567` are natural to type.
_TEXT = {"of", "positive", "fallback", "split", "name", "git", "sheet"}
_WORDS = {"metric", "passes_when", "type", "kind"}
_TYPES = {
    "`float`": "a number", "`int`": "a whole number", "`str`": "text", "`bool`": "true or false",
    "`array`": "a list", "`object`": "a table", "`float | str`": "a number", "`str | array`": "text or a list",
}  # fmt: skip


class KeyReader:
    def __init__(self, text: str, file: str) -> None:
        self.text, self.file = text, file

    def error(self, message: str, place: Place) -> InputError:
        return InputError(message, self.file, line_of(self.text, place))

    def tidy(self, value: Any, kind: type[SuiteTable] | None, place: Place = ()) -> Any:
        """The same keys as the model spells them. Unknown keys and numbers that are not finite are refused."""
        if len(place) > limits.NESTING:
            raise self.error(f"Values are nested more than {limits.NESTING} deep.", place)
        if isinstance(value, float) and not math.isfinite(value):
            raise self.error(f"`{place[-1]}` must be a finite number.", place)
        if isinstance(value, list):
            return [self.tidy(item, kind, (*place, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if place == ("fields",):
            return {name: self._field(item, (*place, name)) for name, item in value.items()}
        if place == ("labels",):
            return {name: self.tidy(item, kind, (*place, name)) for name, item in value.items()}
        if kind is None:
            return {key: self.tidy(item, None, (*place, key)) for key, item in value.items()}
        tables, tidied = _tables(kind), {}
        for written, item in value.items():
            key = column_key(written)
            if key not in tables:
                raise self.error(f"Unknown key {written!r}.{_advice(key, kind, place)}", (*place, written))
            if key in tidied:
                raise self.error(f"`{key}` is set twice.", (*place, written))
            tidied[key] = _spelled(key, self.tidy(item, tables[key], (*place, key)))
        return tidied

    def _field(self, written: Any, place: Place) -> Any:
        """The keys of `[fields]` are the user's own names, and each holds a kind or a table."""
        table = self.tidy(written if isinstance(written, dict) else {"kind": written}, FieldTable, place)
        if table.get("kind") not in (kinds := get_args(KindName)):
            raise self.error(f"{place[-1]!r} needs a kind of field.{suggest(str(table.get('kind')), kinds)}", place)
        return table

    def convert(self, keys: Any, kind: type[K]) -> K:
        try:
            return msgspec.convert(keys, kind, strict=False)
        except msgspec.ValidationError as error:
            message, _, path = str(error).partition(" - at `$")
            place = tuple(int(part) if part.isdigit() else part for part in re.findall(r"\w+", path))
            raise self.error(_reworded(message, place), place) from None


@cache
def _tables(kind: type[SuiteTable]) -> dict[str, type[SuiteTable] | None]:
    """Each key of a table, with the kind of table that it holds, if any."""

    def within(hint: object) -> Iterator[type[SuiteTable]]:
        if isinstance(hint, type) and issubclass(hint, SuiteTable):
            yield hint
        for part in get_args(hint):
            yield from within(part)

    return {field.encode_name: next(within(field.type), None) for field in msgspec.structs.fields(kind)}


def _advice(key: str, kind: type[SuiteTable], place: Place) -> str:
    from workbench.suite.model import Spec

    if place and key in _tables(Spec):
        return " It belongs at the top of the file, above the first [table]."
    return suggest(key, _tables(kind))


def _spelled(key: str, value: Any) -> Any:
    if key in _TEXT and isinstance(value, bool | int | float):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    if column_key(value) == "needs_owner":
        return NEEDS_OWNER
    if key in ("also", "watch"):
        return [value]
    return value.strip().lower() if key in _WORDS else value


def _reworded(message: str, place: Place) -> str:
    key = next((part for part in reversed(place) if isinstance(part, str)), None)
    if missing := re.match(r"Object missing required field `(\w+)`", message):
        hint = f" Set it in the file, or give --{missing[1]}." if not place else ""
        return f"`{missing[1]}` is missing{f' from [{key}]' if key else ''}.{hint}"
    if key in ("line", "check") and "got `object`" in message:
        return f"Write [[{key}]], with double brackets."
    if key and message.startswith("Invalid enum value") and key not in _WORDS:
        return f'`{key}` must be a number without quotes, such as 0.8, or "{NEEDS_OWNER}".'
    message = message.replace(" | null", "").replace("Invalid enum value", "It cannot be")
    for name, words in _TYPES.items():
        message = message.replace(name, words)
    return f"`{key}`: {message[0].lower()}{message[1:]}." if key else f"{message}."
