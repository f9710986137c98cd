"""JSON and JSON Lines by the careful way, which takes every shape and names every fault."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from workbench.base.errors import InputError
from workbench.base.words import one_line, some
from workbench.cases.formats.scanning import Repeated, items, line_at, lines_at, members, object_of, skip, value_at
from workbench.cases.formats.tidy import empty
from workbench.cases.formats.values import table_of
from workbench.cases.table import Table

_WRAPPERS = ("data", "cases", "rows", "records", "items", "examples", "samples", "results", "answers")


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
    return _objects(text, start, name)


def row_lines(text: str, name: str) -> list[int]:
    """The line of each item in a file that is one list."""
    return lines_at(text, [at for _, at, _ in items(text, skip(text, 0) + 1, name)])


def _listed(text: str, start: int, name: str) -> Table:
    if not text.startswith(("[", '"'), skip(text, start + 1)) or not name.lower().endswith(".json"):
        return _objects(text, start + 1, name, closer="]")
    rows, end = value_at(text, start, name)
    if skip(text, end) < len(text):
        raise InputError("more follows the end of the list", name, line_at(text, skip(text, end)))
    lines = cache(lambda: row_lines(text, name))
    if all(isinstance(row, str) for row in rows):
        return table_of(({"text": row} for row in rows), name, lambda row: lines()[row])
    if not isinstance(rows[0], list) or not all(isinstance(header, str) for header in rows[0]):
        raise InputError("the rows have no column names. Save each row as an object.", name, line_at(text, start))
    return _zipped(rows[0], rows[1:], name, lambda row: lines()[row + 1])


def _objects(text: str, start: int, name: str, closer: str = "") -> Table:
    """The objects that follow each other from `start` on, up to `closer`, which ends the text."""
    starts: list[int] = []

    def rows() -> Iterator[dict[str, Any]]:
        end = start
        for row, at, end in items(text, start, name):  # noqa: B007
            if not isinstance(row, dict):
                raise InputError('each row must be a JSON object, such as {"text": "…"}', name, line_at(text, at))
            starts.append(at)
            yield row
        end = skip(text, end)
        if not text.startswith(closer, end):
            raise InputError(
                "the list is not closed: the file may be cut short", name, line_at(text, len(text.rstrip()))
            )
        if (rest := skip(text, end + len(closer))) < len(text):
            raise InputError("this is not valid JSON: more follows the end of the rows", name, line_at(text, rest))

    lines = cache(lambda known: lines_at(text, starts[:known]))
    return table_of(rows(), name, lambda row: lines(len(starts))[row])


def _zipped(headers: list[Any], rows: list[Any], name: str, line_of: Callable[[int], int]) -> Table:
    for place, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != len(headers):
            raise InputError(f"each row must be a list of {len(headers)} values, one a column", name, line_of(place))
    names = [str(header) for header in headers]
    try:
        return table_of((object_of(list(zip(names, row, strict=True))) for row in rows), name, line_of)
    except Repeated as error:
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

    def lines(key: str | None) -> Callable[[int], int]:
        return lambda row: line_at(text, starts(key)[min(row, len(starts(key)) - 1)])

    values = list(document.values())
    headers, index, data = (document.get(key) for key in ("columns", "index", "data"))
    if isinstance(headers, list) and isinstance(data, list) and not any(isinstance(row, dict) for row in data):
        # pandas' "split"
        if isinstance(index, list) and len(index) == len(data) and not _counts(index) and "id" not in headers:
            data = [[key, *row] if isinstance(row, list) else row for key, row in zip(index, data, strict=True)]
            headers = ["id", *headers]
        return _zipped(headers, data, name, lines("data"))
    lists = [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if "features" in lists and "rows" in lists:  # Hugging Face's dataset viewer
        return _viewer_rows(document, name, lines("rows"))
    even = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if values and even and len(lists) < len(values) and not set(lists) & set(_WRAPPERS):  # one list a column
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
        indexed = isinstance(schema := document.get("schema"), dict) and schema.get("primaryKey") == ["index"]
        if indexed and _counts([row.get("index") for row in rows]):  # pandas' "table"
            rows = [{key: value for key, value in row.items() if key != "index"} for row in rows]
        return table_of(rows, name, lines(lists[0]))
    if not values or any(document.get(key) == [] for key in _WRAPPERS):
        return empty(name)
    if not all(isinstance(value, dict) for value in values):
        return table_of([document], name, lambda row: line_at(text, start))
    inner = list(dict.fromkeys(key for value in values for key in value))
    if _by_column(list(document), inner):  # pandas' "columns"
        keyed = {row: {key: value.get(row) for key, value in document.items()} for row in inner}
        return table_of(_with_ids(keyed), name, lines(next(iter(document))))
    return table_of(_with_ids(document), name, lines(None))


def _is_one_case(document: dict[str, Any]) -> bool:
    return any(key.lower() in ("label", "input", "text", "expected") for key in document)


def _counts(keys: list[Any]) -> bool:
    """Whether these are row numbers. `007` is an id."""
    return all(type(key) is int for key in keys)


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


def _viewer_rows(document: dict[str, Any], name: str, line_of: Callable[[int], int]) -> Table:
    for place, row in enumerate(document["rows"]):
        if not isinstance(row, dict) or not isinstance(row.get("row"), dict):
            raise InputError("each row must be a JSON object with a 'row' in it", name, line_of(place))
        if row.get("truncated_cells"):
            raise InputError(
                "the export cut this row's cells short. Download the data set itself.", name, line_of(place)
            )
    return table_of((row["row"] for row in document["rows"]), name, line_of)
