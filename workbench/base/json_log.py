"""Logs of JSON lines, such as the ledger and the queue, which branches merge by keeping both sides."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec

from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.merge_rules import MergeRules
from workbench.base.storage import read_if_there

T = TypeVar("T")
LOGS = ("*.ledger.jsonl", "*.labels.jsonl", "*.queue.jsonl")
_CONFLICT_MARK = re.compile(rb"(<{7}|={7}|>{7}|\|{7})( .*)?")


class LogRecord(Protocol):
    @property
    def id(self) -> str: ...


def read_log(data: bytes, name: str, decoder: msgspec.json.Decoder[T], newest: int) -> Iterator[tuple[T, bytes]]:
    """Each record with its raw line. Skipping a damaged line could lose a label or a decision, so that is an error.

    `newest` is the highest `format` number of a record that this version can read.
    """
    for number, line in enumerate(data.removeprefix(BOM_UTF8).splitlines(), 1):
        line = line.strip()
        if not line or _CONFLICT_MARK.fullmatch(line):
            continue
        try:
            record = decoder.decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"This line cannot be read: {error}. Restore it from git.", name, number) from None
        if getattr(record, "format", newest) > newest:
            raise InputError("A newer workbench wrote this line. Upgrade to read it.", name, number)
        yield record, line + b"\n"


def log_writes(root: Path, logs: Mapping[str, Sequence[LogRecord]], rules: MergeRules | None = None) -> list[Write]:
    """The writes that add records to logs, which are given by name. Hold `project_lock` until they are applied.

    They include the `rules`, and the rules by which git merges the logs.
    """
    rules = rules or MergeRules(root)
    writes = []
    for name, records in logs.items():
        if not records:
            continue
        rules.keep_both_sides(name, LOGS)
        before = read_if_there(root / name, name)
        after = before or b""
        if after and not after.endswith(b"\n"):
            after += b"\n"
        after += msgspec.json.Encoder().encode_lines(records)
        ids = tuple(record.id for record in records)
        writes.append(Write(name, before, after, permanent=True, entries=ids))
    return [*rules.writes, *writes]
