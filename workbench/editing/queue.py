"""The queue: rows that wait for a label, and cases that wait for another. docs/formats.md describes its file."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from itertools import compress
from pathlib import Path

import msgspec
import polars as pl
from msgspec import Struct, field, structs

from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.json_log import read_log
from workbench.base.storage import read_if_there
from workbench.hygiene.texts import Texts, groups_of
from workbench.suite.model import Suite

QUEUE_FORMAT = 1
TEMPORARY_ID = r"c[0-9a-f]{12}(-\d+)?"
"""The temporary id of a row that was imported without one. The row gets a proper id when it becomes a case."""
_OWN_COLUMNS = {"id": pl.String, "split": pl.String, "second": pl.Boolean, "again": pl.Boolean, "at": pl.String}


class QueueItem(Struct, frozen=True, omit_defaults=True, gc=False):
    format: int
    id: str
    cells: dict[str, str | None] = field(default_factory=dict)
    split: str | None = None
    """The split that the row will go to. Rows that an older version queued may have none."""
    second: bool = False
    """`id` is a case that has a label, and wants a second, blind one."""
    drawn: bool = False
    again: bool = False
    """`id` is a case whose label is to be chosen again."""
    at: str | None = None
    """When it was queued, if this id may have left the queue before."""

    @property
    def is_case(self) -> bool:
        """Whether the item refers to an existing case, and so has no cells of its own."""
        return self.second or self.again


def case_item(id: str, *, second: bool = False, drawn: bool = False) -> QueueItem:
    """An item that asks for a second label for a case, or else for the case to be labelled again."""
    return QueueItem(QUEUE_FORMAT, id, second=second, drawn=drawn, again=not second, at=now())


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def queue_path(suite: Suite) -> Path:
    return suite.path.with_name(f"{suite.name}.queue.jsonl")


def _with_distinct_ids(lines: list[tuple[QueueItem, bytes]]) -> Iterator[tuple[QueueItem, bytes]]:
    """A merge can give two different rows one id. The later row is renamed, since rows leave the queue by id."""
    owners = {item.id: item for item, _ in lines if item.is_case}
    taken = {item.id for item, _ in lines}
    for item, line in lines:
        owner = owners.setdefault(item.id, item)
        if not item.is_case and owner.cells != item.cells:
            item = structs.replace(item, id=free_id(item.id, taken))
            line = _line_of(item)
        yield item, line


def _line_of(item: QueueItem) -> bytes:
    return msgspec.json.encode(item) + b"\n"


def free_id(id: str, taken: set[str]) -> str:
    """The first of `ID-2`, `ID-3`… that is not taken. It is added to `taken`."""
    number = 2
    while f"{id}-{number}" in taken:
        number += 1
    new = f"{id}-{number}"
    taken.add(new)
    return new


class _Version:
    """One content of a queue file, parsed."""

    def __init__(self, data: bytes, items: list[QueueItem], lines: list[bytes]) -> None:
        self.data = data
        self.items = items
        self.lines = lines
        self.frames: dict[object, pl.DataFrame] = {}
        """What `Queue.frame` gave, for each way of reading the inputs."""

    def keeping(self, stays: list[bool]) -> _Version:
        """The version that has only some of these items."""
        lines = list(compress(self.lines, stays))
        version = _Version(b"".join(lines), list(compress(self.items, stays)), lines)
        mask = pl.Series(stays, dtype=pl.Boolean)
        # Another thread may add a frame meanwhile.
        for reading, frame in self.frames.copy().items():
            version.frames[reading] = frame.filter(mask)
        return version


_versions: deque[_Version] = deque(maxlen=3)
"""Each label takes a row from the queue. Keeping the latest versions saves parsing the other rows again each time."""


def _version_of(data: bytes, name: str) -> _Version:
    for version in list(_versions):
        if version.data == data:
            return version
    lines = list(read_log(data, name, msgspec.json.Decoder(QueueItem), QUEUE_FORMAT))
    parsed = list(_with_distinct_ids(lines))
    version = _Version(data, [item for item, _ in parsed], [line for _, line in parsed])
    _versions.appendleft(version)
    return version


class Queue:
    def __init__(self, suite: Suite) -> None:
        path = queue_path(suite)
        self.name = suite.shown(path)
        self._data = read_if_there(path, self.name)
        self._version = _version_of(self._data or b"", self.name)
        self.items = self._version.items

    def frame(self, texts: Texts) -> pl.DataFrame:
        """One row for each item: its own fields but `cells`, and its input's `text`, `key` and `group`."""
        frames = self._version.frames
        reading = (tuple(texts.columns), texts.structured)
        if reading not in frames:
            frames[reading] = _frame_of(self.items, texts)
        return frames[reading]

    def changed(self, *, add: Sequence[QueueItem] = (), drop: Collection[str] = ()) -> list[Write]:
        if not (add or drop):
            return []
        dropped = set(drop)
        found = {item.id for item in self.items if item.id in dropped}
        if found != dropped:
            raise InputError("This row has left the queue, and keeps the label that it got. Change that in Cases.")
        rest = self._version.keeping([item.id not in dropped for item in self.items])
        if not add:
            _versions.appendleft(rest)
        data = rest.data + msgspec.json.Encoder().encode_lines(add)
        return [Write(self.name, self._data, data)]

    def replaced(self, items: Sequence[QueueItem]) -> list[Write]:
        """Replaces the queue's items one for one. Unchanged items keep their bytes."""
        if list(items) == self.items:
            return []
        lines = []
        for old, line, new in zip(self.items, self._version.lines, items, strict=True):
            if new == old:
                lines.append(line)
            else:
                lines.append(_line_of(new))
        return [Write(self.name, self._data, b"".join(lines))]


def _frame_of(items: Sequence[QueueItem], texts: Texts) -> pl.DataFrame:
    columns = []
    for name, dtype in _OWN_COLUMNS.items():
        columns.append(pl.Series(name, [getattr(item, name) for item in items], dtype))
    values = cells_of(items)
    return pl.DataFrame(columns).with_columns(
        text=texts.shown(values),
        key=texts.keys(values),
        group=groups_of(values),
    )


def cells_of(items: Sequence[QueueItem]) -> pl.DataFrame:
    """The items' cells. There is always a column `id`, so that the frame has a row for each."""
    names = dict.fromkeys(name for item in items for name in item.cells)
    columns = [pl.Series("id", [item.id for item in items], pl.String)]
    for name in names:
        if name != "id":
            columns.append(pl.Series(name, [item.cells.get(name) for item in items], pl.String))
    return pl.DataFrame(columns)
