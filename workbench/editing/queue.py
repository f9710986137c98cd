"""The queue: rows that wait for a label, and cases that wait for another. docs/formats.md describes its file."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct, field, structs

from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.json_log import read_log
from workbench.base.storage import read_if_there
from workbench.suite.model import Suite

QUEUE_FORMAT = 1
TEMPORARY_ID = r"c[0-9a-f]{12}(-\d+)?"
"""The temporary id of a row that was imported without one. The row gets a proper id when it becomes a case."""


class QueueItem(Struct, frozen=True, omit_defaults=True):
    format: int
    id: str
    cells: dict[str, str | None] = field(default_factory=dict)
    split: str | None = None
    """The split that the import asked for. Without one, the split is chosen when the row gets its label."""
    second: bool = False
    """`id` is a case that has a label, and wants a second, blind one."""
    drawn: bool = False
    again: bool = False
    """`id` is a case whose label is to be chosen again."""

    @property
    def is_case(self) -> bool:
        """Whether the item refers to an existing case, and so has no cells of its own."""
        return self.second or self.again


def queue_path(suite: Suite) -> Path:
    return suite.path.with_name(f"{suite.name}.queue.jsonl")


def _with_distinct_ids(lines: list[tuple[QueueItem, bytes]]) -> Iterator[tuple[QueueItem, bytes]]:
    """A merge can give two different rows one id. The later row is renamed, since rows leave the queue by id."""
    owners, taken = {item.id: item for item, _ in lines if item.is_case}, {item.id for item, _ in lines}
    for item, line in lines:
        if not item.is_case and owners.setdefault(item.id, item).cells != item.cells:
            item = structs.replace(item, id=free_id(item.id, taken))
            line = msgspec.json.encode(item) + b"\n"
        yield item, line


def free_id(id: str, taken: set[str]) -> str:
    """The first of `ID-2`, `ID-3`… that is not taken. It is added to `taken`."""
    new = next(new for nth in count(2) if (new := f"{id}-{nth}") not in taken)
    taken.add(new)
    return new


class Queue:
    def __init__(self, suite: Suite) -> None:
        path = queue_path(suite)
        self.name = suite.shown(path)
        self._data = read_if_there(path, self.name)
        lines = list(read_log(self._data or b"", self.name, msgspec.json.Decoder(QueueItem), QUEUE_FORMAT))
        self._lines = list(_with_distinct_ids(lines))
        self.items = [item for item, _ in self._lines]

    def changed(self, *, add: Sequence[QueueItem] = (), drop: Collection[str] = ()) -> list[Write]:
        if drop and not set(drop) <= {item.id for item in self.items}:
            raise InputError("Somebody else has just taken this from the queue.")
        kept = b"".join(line for item, line in self._lines if item.id not in drop)
        return [Write(self.name, self._data, kept + msgspec.json.Encoder().encode_lines(add))] if add or drop else []

    def replaced(self, items: Sequence[QueueItem]) -> list[Write]:
        """Replaces the queue's items one for one. Unchanged items keep their bytes."""
        lines = [
            line if new == old else msgspec.json.encode(new) + b"\n"
            for (old, line), new in zip(self._lines, items, strict=True)
        ]
        return [Write(self.name, self._data, b"".join(lines))] if list(items) != self.items else []
