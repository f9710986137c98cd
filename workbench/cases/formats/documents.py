"""Finds the rows in a parsed JSON or YAML document, whatever its shape. docs/files.md lists the shapes."""

import re
from collections.abc import Callable
from itertools import chain
from typing import Any

from msgspec import Struct

from workbench.base.errors import InputError, NeedsOption
from workbench.base.words import one_line, some
from workbench.cases.formats.grid import may_be_data
from workbench.cases.formats.values import RepeatedKey, object_of, table_of
from workbench.cases.table import Table

ValuePath = tuple[str | int, ...]
"""The keys and indexes that lead from the top of a document to one of its values."""
_Rows = dict[ValuePath, dict[str, Any]]

NOT_AN_OBJECT = 'each row must be a JSON object, such as {"text": "…"}'
_WRAPPER_KEYS = {"data", "cases", "rows", "records", "items", "examples", "samples", "results", "answers"}
_CASE_KEYS = {"label", "input", "text", "expected"}
_SPLIT = re.compile(r"(?i)(?:\w+[_-])?(train(?:ing)?|dev|val(?:id|idation)?|test|eval|holdout)(?:[_-]?(?:set|data))?")


class RowFinder(Struct):
    name: str
    columns: tuple[str, ...] | None
    """The suite's names for the cells of rows that are lists."""
    line_at: Callable[[ValuePath], int]

    def table(self, document: list[Any] | dict[str, Any]) -> Table:
        match document:
            case [list(first), *rest] if not self.columns and _is_header(first, rest):
                rows = self._zipped(first, dict(enumerate(rest, 1)))
            case list():
                rows = self._in_list(document)
            case _:
                rows = self._in_object(document)
        paths = list(rows)
        return table_of(rows.values(), self.name, lambda row: self.line_at(paths[row]))

    def _in_list(self, items: list[Any], *path: str) -> _Rows:
        """Rows are objects, texts, pairs of a text and its label, or spaCy's pairs of a text and its annotations."""
        if self.columns and items and isinstance(items[0], list):
            return self._zipped(list(self.columns), dict(enumerate(items)), *path)
        rows: _Rows = {}
        pairs = [item for item in items if isinstance(item, list) and len(item) == 2]
        label_first = _label_comes_first(pairs)
        text_column = self.columns[0] if self.columns else "text"
        for index, item in enumerate(items):
            at: ValuePath = (*path, index)
            match item:
                case dict():
                    rows[at] = item
                case _ if isinstance(items[0], dict):
                    raise InputError(NOT_AN_OBJECT, self.name, self.line_at(at))
                case str():
                    rows[at] = {text_column: item}
                case [str(text), dict(annotations)]:
                    rows[at] = {"text": text, **annotations}
                case [label, str(text)] if label_first:
                    rows[at] = {"text": text, "label": label}
                case [str(text), label]:
                    rows[at] = {"text": text, "label": label}
                case _:
                    message = "the rows have no column names. Name them with `columns` in the suite, or with --columns."
                    raise NeedsOption(message, self.name, self.line_at(at), option="columns")
        return rows

    def _zipped(self, headers: list[Any], lists: dict[int, Any], *path: str) -> _Rows:
        """Rows that are lists of cells, in the order of `headers`."""
        rows: _Rows = {}
        for index, cells in lists.items():
            at: ValuePath = (*path, index)
            if not isinstance(cells, list | tuple) or len(cells) != len(headers):
                message = f"each row must be a list of {len(headers)} values, one a column"
                raise InputError(message, self.name, self.line_at(at))
            try:
                rows[at] = object_of(list(zip(map(str, headers), cells, strict=True)))
            except RepeatedKey as error:
                raise InputError(str(error), self.name, self.line_at(at)) from None
        return rows

    def _in_object(self, document: dict[str, Any]) -> _Rows:
        """The shapes that particular tools write are tried first, and then the general ones."""
        match document:
            case {"rasa_nlu_data": dict(inner)}:
                return self._in_rasa_json(inner)
            case {"nlu": list(blocks)}:  # Rasa's stories and rules may stand beside this key.
                return self._in_list(blocks, "nlu")
            case {"features": [dict(), *_], "rows": [dict(), *_] as items}:
                return self._in_dataset_viewer(items)
            case {"columns": list(headers), "data": [list(), *_] as data}:
                return self._in_pandas_split(headers, data, document.get("index"))
            case {"schema": {"primaryKey": ["index"]}, "data": list(data)}:
                return self._in_pandas_table(data)
        return self._by_split(document) or self._in_any_object(document)

    def _in_rasa_json(self, inner: dict[str, Any]) -> _Rows:
        rows = self._in_list(inner.get("common_examples") or [], "rasa_nlu_data", "common_examples")
        for row in rows.values():
            # Rasa leaves the key out of an example that has no entities.
            row["entities"] = row.get("entities") or []
        return rows

    def _in_pandas_split(self, headers: list[Any], data: list[Any], index: object) -> _Rows:
        """The index gives the ids, unless it only numbers the rows."""
        rows = self._zipped(headers, dict(enumerate(data)), "data")
        if not isinstance(index, list) or len(index) != len(data) or _are_row_numbers(index):
            return rows
        return {at: {"id": key} | rows[at] for key, at in zip(index, rows, strict=True)}

    def _in_pandas_table(self, data: list[Any]) -> _Rows:
        rows = self._in_list(data, "data")
        if _are_row_numbers([row.get("index") for row in rows.values()]):
            for row in rows.values():
                del row["index"]
        return rows

    def _in_dataset_viewer(self, items: list[Any]) -> _Rows:
        """Hugging Face's dataset viewer wraps each row."""
        rows = self._in_list(items, "rows")
        for at, item in rows.items():
            if not isinstance(item.get("row"), dict):
                raise InputError(NOT_AN_OBJECT, self.name, self.line_at(at))
            if item.get("truncated_cells"):
                message = "the export cut this row's cells short. Download the data set itself."
                raise InputError(message, self.name, self.line_at(at))
        return {at: item["row"] for at, item in rows.items()}

    def _by_split(self, document: dict[str, Any]) -> _Rows:
        """A list for each split, or no rows if the document has another shape. `oos_test` is part of `test`."""
        splits = {}
        for key, items in document.items():
            if not isinstance(items, list) or not items:
                continue
            split = _SPLIT.fullmatch(key)
            if split:
                splits[key] = split[1].lower()
            elif isinstance(items[0], list | dict):
                return {}  # These are rows too, and they are in no split.
        has_pairs = any(isinstance(document[key][0], list) for key in splits)
        if not (len(splits) > 1 or self.columns or has_pairs):
            return {}
        # All lists are read as one, so that pairs have the text on the same side in every split.
        paths = []
        for key in splits:
            paths += [(key, index) for index in range(len(document[key]))]
        finder = RowFinder(self.name, self.columns, lambda at: self.line_at(paths[int(at[0])]))
        rows = finder._in_list([document[key][index] for key, index in paths])
        found: _Rows = {}
        for (key, index), row in zip(paths, rows.values(), strict=True):
            found[key, index] = {"split": splits[key]} | row
        return found

    def _in_any_object(self, document: dict[str, Any]) -> _Rows:
        keys = list(document)
        values = list(document.values())
        lists = {key: value for key, value in document.items() if isinstance(value, list)}
        row_lists = [key for key, items in lists.items() if items and isinstance(items[0], dict)]
        only_lists = len(lists) == len(keys)
        is_one_case = any(key.lower() in _CASE_KEYS for key in keys)

        if only_lists and len(keys) == 1 and keys[0].lower() in _WRAPPER_KEYS:
            return self._in_list(values[0], keys[0])
        is_rectangle = only_lists and len(set(map(len, values))) == 1
        if is_rectangle and len(row_lists) < len(keys) and _WRAPPER_KEYS.isdisjoint(row_lists):
            # Each list is a column.
            cells_by_row = dict(enumerate(zip(*values, strict=True)))
            return self._zipped(keys, cells_by_row, keys[0])

        shown = some([one_line(key, 40) for key in row_lists or keys])
        if len(row_lists) > 1:
            message = f"the file holds several lists of rows ({shown}). Save each as a file of its own."
            raise InputError(message, self.name)
        if row_lists and (row_lists[0].lower() in _WRAPPER_KEYS or not is_one_case):
            return self._in_list(lists[row_lists[0]], row_lists[0])
        if not document or any(lists.get(key) == [] for key in _WRAPPER_KEYS):
            return {}
        if only_lists and not is_one_case:
            message = f"the file holds lists ({shown}) that are neither columns nor splits of cases"
            raise InputError(message, self.name)
        if all(isinstance(value, dict) for value in values):
            return _keyed_rows(document)
        return {(): document}


def _is_header(first: list[Any], rest: list[Any]) -> bool:
    """A first row of two texts may also be a pair of a text and its label."""
    if not all(isinstance(cell, str) for cell in first):
        return False
    if len(first) != 2:
        return True
    below = [list(map(str, row)) for row in rest if isinstance(row, list)]
    return not may_be_data(first, below)


def _label_comes_first(pairs: list[list[Any]]) -> bool:
    """The label is the side of the pairs that repeats more, or else the shorter side."""
    if not all(isinstance(second, str) for _, second in pairs):
        return False
    firsts = [str(first) for first, _ in pairs]
    seconds = [second for _, second in pairs]
    return _variety(seconds) > _variety(firsts)


def _variety(cells: list[str]) -> tuple[int, int]:
    """How many different cells there are, and their total length."""
    return len(set(cells)), sum(map(len, cells))


def _are_row_numbers(keys: list[Any]) -> bool:
    return all(type(key) is int for key in keys)


def _keyed_rows(document: dict[str, dict[str, Any]]) -> _Rows:
    """An object of objects. A row's key is its id, unless the rows have ids or the keys only count from 0."""
    outer = list(document)
    inner = list(dict.fromkeys(chain.from_iterable(document.values())))
    rows: _Rows = {}
    # pandas' "columns" has the columns outside and the rows inside. The keys of rows are the ones with digits.
    if (_share_with_digits(inner), len(inner)) > (_share_with_digits(outer), len(outer)):
        for key in inner:
            rows[outer[0], key] = {column: cells.get(key) for column, cells in document.items()}
    else:
        rows = {(key,): row for key, row in document.items()}
    columns = chain.from_iterable(rows.values())
    has_ids = any(column.strip().lower() == "id" for column in columns)
    keys_count_rows = all(at[-1] == str(number) for number, at in enumerate(rows))
    if has_ids or keys_count_rows:
        return rows
    return {at: {"id": at[-1], **row} for at, row in rows.items()}


def _share_with_digits(keys: list[str]) -> float:
    return sum(any(map(str.isdigit, key)) for key in keys) / max(len(keys), 1)
