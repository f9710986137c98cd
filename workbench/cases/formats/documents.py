"""Finding the rows in a JSON document of any shape, with the line of each row and of each fault."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from workbench.base.errors import InputError, NeedsOption
from workbench.base.words import one_line, some
from workbench.cases.formats.grid import may_be_data
from workbench.cases.formats.scanning import Repeated, items, line_at, lines_at, members, object_of, skip, value_at
from workbench.cases.formats.tidy import empty
from workbench.cases.formats.values import table_of
from workbench.cases.table import Table

_WRAPPERS: tuple[str, ...] = ("data", "cases", "rows", "records", "items", "examples", "samples", "results", "answers")
_WRAPPERS += ("nlu", "common_examples")
_SPLIT = re.compile(r"(?i)(?:\w+[_-])?(train(?:ing)?|dev|val(?:id|idation)?|test|eval|holdout)(?:[_-]?(?:set|data))?")


def read_document(text: str, name: str, names: tuple[str, ...] | None) -> Table:
    """`names` are the columns of rows that are lists."""
    start = skip(text, 0)
    if start == len(text):
        return empty(name)
    lined = name.lower().endswith((".jsonl", ".ndjson"))
    if text[start] == "[":
        if lined or not text.startswith(("[", '"'), skip(text, start + 1)):
            return _objects(text, start + 1, name, closer="]")
        return _listed(text, start, name, names)
    if not lined:
        document, end = value_at(text, start, name)
        if isinstance(document, dict) and skip(text, end) == len(text):
            return _unwrapped(document, text, start, name, names)
    return _objects(text, start, name)


def row_lines(text: str, name: str) -> list[int]:
    """The line of each item in a file that is one list."""
    return lines_at(text, [at for _, at, _ in items(text, skip(text, 0) + 1, name)])


def _listed(text: str, start: int, name: str, names: tuple[str, ...] | None) -> Table:
    rows, end = value_at(text, start, name)
    if skip(text, end) < len(text):
        raise InputError("more follows the end of the list", name, line_at(text, skip(text, end)))
    lines = cache(lambda: row_lines(text, name))
    has_header = isinstance(rows[0], list) and all(isinstance(header, str) for header in rows[0]) and not names
    if has_header and not (len(rows[0]) == 2 and _starts_with_pair(rows)):
        return _zipped(rows[0], rows[1:], name, lambda row: lines()[row + 1])
    return table_of(_as_objects(rows, names, name, lambda row: lines()[row]), name, lambda row: lines()[row])


def _starts_with_pair(rows: list[Any]) -> bool:
    return may_be_data(rows[0], [list(map(str, row)) for row in rows[1:] if isinstance(row, list)])


def _as_objects(
    rows: list[Any], names: tuple[str, ...] | None, name: str, line_of: Callable[[int], int]
) -> Iterator[dict[str, Any]]:
    """Rows that are objects, texts, pairs of a text and its label, or spaCy's pairs of a text and its annotations."""
    pairs = [row for row in rows if isinstance(row, list) and len(row) == 2]
    # The text is the side that repeats less, or else the longer one.
    sides = [[str(pair[side]) for pair in pairs] for side in (0, 1)]
    first, second = ((len(set(cells)), sum(map(len, cells))) for cells in sides)
    texts_second = second > first and all(isinstance(label, str) for _, label in pairs)
    for place, row in enumerate(rows):
        match row:
            case dict():
                yield row
            case str():
                yield {names[0] if names else "text": row}
            case list() if names and len(row) == len(names):
                yield dict(zip(names, row, strict=True))
            case list() if names:
                raise InputError(f"each row must be a list of {len(names)} values, one a column", name, line_of(place))
            case [str(text), dict(annotations)]:
                yield {"text": text, **annotations}
            case [label, str(text)] if texts_second:
                yield {"text": text, "label": label}
            case [str(text), label]:
                yield {"text": text, "label": label}
            case _:
                message = "the rows have no column names. Name them with `columns` in the suite, or with --columns."
                raise NeedsOption(message, name, line_of(place), option="columns")


def _by_split(
    document: dict[str, Any], name: str, names: tuple[str, ...] | None, lines: Callable[[str], Callable[[int], int]]
) -> Table | None:
    """A list for each split. CLINC150's `oos_test` is part of `test`."""
    lists = {key: rows for key, rows in document.items() if isinstance(rows, list) and rows}
    splits = {key: found[1].lower() for key in lists if (found := _SPLIT.fullmatch(key))}
    others = [rows for key, rows in lists.items() if key not in splits]
    if len(splits) < (1 if names or any(isinstance(lists[key][0], list) for key in splits) else 2):
        return None
    if any(isinstance(rows[0], list | dict) for rows in others):
        return None
    places = [(key, row) for key in splits for row in range(len(lists[key]))]

    def line_of(row: int) -> int:
        return lines(places[row][0])(places[row][1])

    rows = _as_objects([row for key in splits for row in lists[key]], names, name, line_of)
    return table_of(({"split": splits[key]} | row for (key, _), row in zip(places, rows, strict=True)), name, line_of)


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


def _unwrapped(document: dict[str, Any], text: str, start: int, name: str, names: tuple[str, ...] | None) -> Table:
    """The rows in a file that is one object."""

    @cache
    def starts(key: str | None) -> list[int]:
        inner = start if key is None else _value_start(text, start, key, name)
        if text[inner] == "{":
            return lines_at(text, [at for _, at, _, _ in members(text, inner, name)])
        return lines_at(text, [at for _, at, _ in items(text, inner + 1, name)])

    def lines(key: str | None) -> Callable[[int], int]:
        return lambda row: starts(key)[min(row, len(starts(key)) - 1)]

    if isinstance(inner := document.get("rasa_nlu_data"), dict):
        examples = {"common_examples": inner.get("common_examples", [])}
        return _unwrapped(examples, text, _value_start(text, start, "rasa_nlu_data", name), name, names)
    if isinstance(document.get("nlu"), list):  # Rasa's stories and rules may stand beside it.
        document = {"nlu": document["nlu"]}
    if (table := _by_split(document, name, names, lines)) is not None:
        return table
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
    wrapped = len(values) == 1 and next(iter(document)).lower() in _WRAPPERS
    even = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if values and even and len(lists) < len(values) and not set(lists) & set(_WRAPPERS) and not wrapped:
        # Each list is a column.
        by_row = [list(row) for row in zip(*values, strict=True)]
        return _zipped(list(document), by_row, name, lines(next(iter(document))))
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
    if wrapped and isinstance(values[0], list):
        line_of = lines(next(iter(document)))
        return table_of(_as_objects(values[0], names, name, line_of), name, line_of)
    if not _is_one_case(document) and all(isinstance(value, list) for value in values):
        shown = some([one_line(key, 40) for key in document])
        raise InputError(f"the file holds lists ({shown}) that are neither columns nor splits of cases", name)
    if not all(isinstance(value, dict) for value in values):
        return table_of([document], name, lambda row: line_at(text, start))
    keys = list(dict.fromkeys(key for value in values for key in value))
    if _by_column(list(document), keys):  # pandas' "columns"
        keyed = {row: {key: value.get(row) for key, value in document.items()} for row in keys}
        return table_of(_with_ids(keyed), name, lines(next(iter(document))))
    return table_of(_with_ids(document), name, lines(None))


def _value_start(text: str, start: int, key: str, name: str) -> int:
    return next(at for found, _, at, _ in members(text, start, name) if found == key)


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
