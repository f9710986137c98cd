"""JSON and JSON Lines by the careful way, which takes every shape and names every fault."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from workbench.cases.formats.tidy import empty
from workbench.cases.formats.values import TOO_DEEP, table_of
from workbench.cases.table import Table
from workbench.errors import InputError
from workbench.words import one_line, some

_GAP = re.compile(r"(?:[\s,\ufeff]+|(?:#|//)[^\n]*)*+")
_COLON = re.compile(r"\s*:\s*")
_WRAPPERS = ("data", "cases", "rows", "records", "items", "examples", "samples", "results", "answers")


class _Repeated(Exception):
    """A key that one object gives two values."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        found = {}
        for key, value in pairs:
            if found.get(key) is None:
                found[key] = value
            elif value is not None and value != found[key]:
                raise _Repeated(key)
    return found


_scan = json.JSONDecoder(object_pairs_hook=_object, strict=True).raw_decode


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def skip(text: str, at: int) -> int:
    """Past spaces, commas and comments."""
    return gap.end() if (gap := _GAP.match(text, at)) else at


def value_at(text: str, at: int, name: str) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    try:
        return _scan(text, at)
    except json.JSONDecodeError as error:
        # A row that is left open shows only on the next line.
        place = len(text[: error.pos].rstrip()) - 1 if text[error.pos : error.pos + 1] in ("", "{") else error.pos
        column = place - text.rfind("\n", 0, place)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"this is not valid JSON: {cause[0].lower()}{cause[1:]} at column {column}"
        raise InputError(message, name, _line(text, max(place, at))) from None
    except _Repeated as error:
        if text.startswith("[", at):
            for _ in items(text, at + 1, name):
                pass
        message = f"the key {one_line(error.args[0], 60)!r} stands twice in one object, with different values"
        raise InputError(message, name, _line(text, at)) from None
    except RecursionError:
        raise InputError(TOO_DEEP, name, _line(text, at)) from None
    except ValueError:
        raise InputError("a number has too many digits. Put it in quotes.", name, _line(text, at)) from None


def items(text: str, at: int, name: str) -> Iterator[tuple[Any, int, int]]:
    """Values that follow each other, with the start and end of each, up to a closing bracket or the end."""
    while (at := skip(text, at)) < len(text) and text[at] != "]":
        value, end = value_at(text, at, name)
        yield value, at, end
        at = end


def members(text: str, at: int, name: str) -> Iterator[tuple[str, int, int, int]]:
    """Each key of the valid object at `at`, with where the key starts and where its value starts and ends."""
    at += 1
    while text[at := skip(text, at)] != "}":
        key, end = value_at(text, at, name)
        start = colon.end() if (colon := _COLON.match(text, end)) else end
        end = value_at(text, start, name)[1]
        yield key, at, start, end
        at = end


def read_text(text: str, name: str) -> Table:
    start = skip(text, 0)
    if start == len(text):
        return empty(name)
    if text[start] == "[":
        return _listed(text, start, name)
    if name.lower().endswith(".json"):
        document, end = value_at(text, start, name)
        if isinstance(document, dict) and skip(text, end) == len(text):
            return _unwrapped(document, text, start, name)
    return _rows(text, start, name, closer="")


def _listed(text: str, start: int, name: str) -> Table:
    if not text.startswith(("[", '"'), skip(text, start + 1)) or not name.lower().endswith(".json"):
        return _rows(text, start + 1, name, closer="]")
    rows, end = value_at(text, start, name)
    if skip(text, end) < len(text):
        raise InputError("more follows the end of the list", name, _line(text, skip(text, end)))
    starts = cache(lambda: [at for _, at, _ in items(text, start + 1, name)])
    if all(isinstance(row, str) for row in rows):
        return table_of(({"text": row} for row in rows), name, lambda row: _line(text, starts()[row]))
    if not isinstance(rows[0], list) or not all(isinstance(header, str) for header in rows[0]):
        raise InputError("the rows have no column names. Save each row as an object.", name, _line(text, start))
    return _zipped(rows[0], rows[1:], name, lambda row: _line(text, starts()[row + 1]))


def _rows(text: str, start: int, name: str, closer: str) -> Table:
    starts: list[int] = []

    def rows() -> Iterator[dict[str, Any]]:
        end = start
        for row, at, end in items(text, start, name):  # noqa: B007
            if not isinstance(row, dict):
                raise InputError('each row must be a JSON object, such as {"text": "…"}', name, _line(text, at))
            starts.append(at)
            yield row
        end = skip(text, end)
        if not text.startswith(closer, end):
            raise InputError("the list is not closed: the file may be cut short", name, _line(text, len(text.rstrip())))
        if (rest := skip(text, end + len(closer))) < len(text):
            raise InputError("this is not valid JSON: more follows the end of the rows", name, _line(text, rest))

    return table_of(rows(), name, lambda row: _line(text, starts[row]))


def _zipped(headers: list[Any], rows: list[Any], name: str, line_of: Any) -> Table:
    for place, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != len(headers):
            raise InputError(f"each row must be a list of {len(headers)} values, one a column", name, line_of(place))
    names = [str(header) for header in headers]
    try:
        return table_of((_object(list(zip(names, row, strict=True))) for row in rows), name, line_of)
    except _Repeated as error:
        raise InputError(f"two columns are named {one_line(error.args[0], 60)!r}, and they differ", name) from None


def _unwrapped(document: dict[str, Any], text: str, start: int, name: str) -> Table:
    """The rows in a file that is one object."""

    @cache
    def starts(key: str | None) -> list[int]:
        if key is None:
            return [at for _, at, _, _ in members(text, start, name)]
        inner = next(at for found, _, at, _ in members(text, start, name) if found == key)
        if text[inner] == "{":
            return [at for _, at, _, _ in members(text, inner, name)]
        return [at for _, at, _ in items(text, inner + 1, name)]

    def lines(key: str | None) -> Any:
        return lambda row: _line(text, starts(key)[min(row, len(starts(key)) - 1)])

    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(data := document.get("data"), list):
        if not any(isinstance(row, dict) for row in data):  # pandas' "split"
            index, headers = document.get("index"), document["columns"]
            if isinstance(index, list) and len(index) == len(data) and not _counts(index) and "id" not in headers:
                data = [[key, *row] if isinstance(row, list) else row for key, row in zip(index, data, strict=True)]
                headers = ["id", *headers]
            return _zipped(headers, data, name, lines("data"))
    lists = [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if "features" in lists and "rows" in lists:  # Hugging Face's dataset viewer
        return _viewer_rows(document, name, lines("rows"))
    even = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if values and even and len(lists) < len(values):  # one list a column
        return _zipped(
            list(document), [list(row) for row in zip(*values, strict=True)], name, lines(next(iter(document)))
        )
    if len(lists) > 1:
        shown = some([one_line(key, 40) for key in lists])
        raise InputError(f"the file holds several lists of rows ({shown}). Save each as a file of its own.", name)
    if lists and (lists[0].lower() in _WRAPPERS or not _is_one_case(document)):
        rows = document[lists[0]]
        for place, row in enumerate(rows):
            if not isinstance(row, dict):
                raise InputError("each row must be a JSON object", name, lines(lists[0])(place))
        if isinstance(schema := document.get("schema"), dict) and schema.get("primaryKey") == ["index"]:
            if _counts([row.get("index") for row in rows]):  # pandas' "table"
                rows = [{key: value for key, value in row.items() if key != "index"} for row in rows]
        return table_of(rows, name, lines(lists[0]))
    if not values or any(document.get(key) == [] for key in _WRAPPERS):
        return empty(name)
    if not all(isinstance(value, dict) for value in values):
        return table_of([document], name, lambda row: _line(text, start))
    inner = list(dict.fromkeys(key for value in values for key in value))
    if _by_column(list(document), inner):  # pandas' "columns"
        keyed = {row: {key: value.get(row) for key, value in document.items()} for row in inner}
        return table_of(_with_ids(keyed), name, lines(next(iter(document))))
    return table_of(_with_ids(document), name, lines(None))


def _is_one_case(document: dict[str, Any]) -> bool:
    return any(key.lower() in ("label", "input", "text", "expected") for key in document)


def _counts(keys: list[Any]) -> bool:
    return all(str(key).isdigit() for key in keys)


def _by_column(outer: list[str], inner: list[str]) -> bool:
    """Whether an object of objects has columns outside and rows inside. Rows' keys are the ones with digits."""

    def numbered(keys: list[str]) -> float:
        return sum(any(map(str.isdigit, key)) for key in keys) / max(len(keys), 1)

    return (numbered(inner), len(inner)) > (numbered(outer), len(outer))


def _with_ids(rows: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Rows by key. The key is their id, unless they have one or the keys only count from 0."""
    own = any(key.strip().lower() == "id" for row in rows.values() for key in row)
    if own or list(rows) == [str(number) for number in range(len(rows))]:
        return list(rows.values())
    return [{"id": key, **row} for key, row in rows.items()]


def _viewer_rows(document: dict[str, Any], name: str, line_of: Any) -> Table:
    for place, row in enumerate(document["rows"]):
        if not isinstance(row, dict) or not isinstance(row.get("row"), dict):
            raise InputError("each row must be a JSON object with a 'row' in it", name, line_of(place))
        if row.get("truncated_cells"):
            raise InputError(
                "the export cut this row's cells short. Download the data set itself.", name, line_of(place)
            )
    return table_of((row["row"] for row in document["rows"]), name, line_of)
