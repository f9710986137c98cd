"""Converts the keys of a parsed suite file to typed tables, with errors that name the line and suggest a fix."""

import math
import re
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec
from msgspec import inspect, structs

from workbench.base import limits
from workbench.base.errors import InputError, closest, suggest
from workbench.base.words import column_key
from workbench.suite.base import NEEDS_OWNER, SuiteTable
from workbench.suite.model import Spec
from workbench.suite.places import KeyPath, line_of

_Table = TypeVar("_Table", bound=SuiteTable)

# Labels and names are text, though `positive = 1` and `git = 1234567` are natural to type.
_TEXT_KEYS = {"of", "positive", "fallback", "split", "name", "git", "sheet"}
_LOWER_CASE_KEYS = {"metric", "passes_when", "type", "kind"}
_USER_NAMED_TABLES = (("fields",), ("labels",))
_TYPE_WORDS = {
    inspect.FloatType: "a number",
    inspect.IntType: "a whole number",
    inspect.StrType: "text",
    inspect.BoolType: "true or false",
    inspect.DateType: "a date such as 2024-03-16",
}
_LIMIT_WORDS = {
    "ge": "at least",
    "gt": "over",
    "le": "at most",
    "lt": "under",
    "min_length": "of length at least",
}


class KeyReader:
    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file

    def _error(self, message: str, path: KeyPath) -> InputError:
        return InputError(message, self.file, line_of(self.text, path))

    def normalised(self, value: Any, table: type[SuiteTable] | None, path: KeyPath = ()) -> Any:
        """The same keys as `table` spells them. Unknown keys and numbers that are not finite are refused."""
        if len(path) > limits.NESTING:
            raise self._error(f"Values are nested more than {limits.NESTING} deep.", path)
        if isinstance(value, float) and not math.isfinite(value):
            raise self._error(f"`{path[-1]}` must be a finite number.", path)
        if isinstance(value, list):
            return [self.normalised(item, table, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if path == ("fields",):
            value = {name: _as_field_table(item) for name, item in value.items()}
        if table is None or path in _USER_NAMED_TABLES:
            return {name: self.normalised(item, table, (*path, name)) for name, item in value.items()}
        return self._normalised_table(value, table, path)

    def _normalised_table(self, keys: dict[str, Any], table: type[SuiteTable], path: KeyPath) -> dict[str, Any]:
        known = _inner_tables(table)
        found = {}
        for written, item in keys.items():
            key = column_key(written)
            if key not in known:
                if path and key in _inner_tables(Spec):
                    hint = " It belongs at the top of the file, above the first [table]."
                else:
                    hint = suggest(key, known)
                raise self._error(f"Unknown key {written!r}.{hint}", (*path, written))
            if key in found:
                raise self._error(f"`{key}` is set twice.", (*path, written))
            found[key] = _as_meant(key, self.normalised(item, known[key], (*path, key)))
        return found

    def convert(self, keys: Any, table: type[_Table], path: KeyPath = ()) -> _Table:
        keys = self.normalised(keys, table, path)
        if not isinstance(keys, dict):
            raise self._error("The file must hold keys with their values.", path)
        try:
            return msgspec.convert(keys, table, strict=False)
        except msgspec.ValidationError as error:
            # msgspec's message is for programmers, so each key is tried alone to find the one at fault.
            name = _last_key(path)
            for field in structs.fields(table):
                if field.name in keys:
                    self._check(keys[field.name], field.type, (*path, field.name))
                elif field.required:
                    ending = f" from [{name}]." if path else f". Set it in the file, or give --{field.name}."
                    raise self._error(f"`{field.name}` is missing{ending}", path) from None
            # Every key is valid alone, so the message comes from the table's own `__post_init__`.
            raise self._error(f"`{name}`: {error}.", path) from None

    def _check(self, value: Any, hint: Any, path: KeyPath) -> None:
        try:
            msgspec.convert(value, hint, strict=False)
        except msgspec.ValidationError:
            items: dict[KeyPath, Any] = {path: value}
            if isinstance(value, list):
                items = {(*path, index): item for index, item in enumerate(value)}
            elif isinstance(value, dict) and path in _USER_NAMED_TABLES:
                items = {(*path, name): item for name, item in value.items()}
            table = _table_in(hint)
            for at, item in items.items():
                if table and isinstance(item, dict):
                    self.convert(item, table, at)
            wanted = _in_words(inspect.type_info(hint), path)
            close = closest(str(value), re.findall(r'"(.+?)"', wanted))
            advice = f" Did you mean {close!r}?" if close else ""
            raise self._error(f"`{path[-1]}` must be {wanted}.{advice}", path) from None


def _as_field_table(item: object) -> object:
    """`topics = "set"` is short for `topics = { kind = "set" }`."""
    return item if isinstance(item, dict) else {"kind": item}


def _table_in(hint: object) -> type[SuiteTable] | None:
    if isinstance(hint, type) and issubclass(hint, SuiteTable):
        return hint
    return next(filter(None, map(_table_in, get_args(hint))), None)


@cache
def _inner_tables(table: type[SuiteTable]) -> dict[str, type[SuiteTable] | None]:
    """Each key of a table, with the class of the tables that the key holds, if any."""
    return {field.name: _table_in(field.type) for field in structs.fields(table)}


def _last_key(path: KeyPath) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "")


def _as_meant(key: str, value: Any) -> Any:
    """Corrects the slips whose meaning is certain, such as letter case."""
    if key in _TEXT_KEYS and isinstance(value, bool | int | float):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    if column_key(value) == "needs_owner":
        return NEEDS_OWNER
    if key in ("also", "watch"):
        return [value]
    return value.strip().lower() if key in _LOWER_CASE_KEYS else value


def _in_words(info: inspect.Type, path: KeyPath) -> str:
    """A type as an error message states it."""
    match info:
        case inspect.Metadata():
            return _in_words(info.type, path)
        case inspect.UnionType():
            return " or ".join(_in_words(part, path) for part in info.types if part != inspect.NoneType())
        case inspect.LiteralType():
            return " or ".join(f'"{value}"' for value in info.values)
        case inspect.VarTupleType(item_type=inspect.StructType()):
            return f"a list of tables. Write [[{path[-1]}]], with double brackets"
        case inspect.VarTupleType():
            return f"a list in which each item is {_in_words(info.item_type, path)}"
    parts = [_TYPE_WORDS.get(type(info), "a table")]
    for key, words in _LIMIT_WORDS.items():
        limit = getattr(info, key, None)
        if limit is not None:
            parts.append(f"{words} {limit}")
    return ", ".join(parts)
