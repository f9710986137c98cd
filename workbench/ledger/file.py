"""Reads and appends to the ledger's file. Its JSON lines are only ever added, so two branches merge cleanly."""

from pathlib import Path
from typing import TypeVar

import msgspec

from workbench.base.json_log import append_log, read_log
from workbench.base.tracked_files import TrackedFiles
from workbench.ledger.case_entries import CaseEntry
from workbench.ledger.entry import LEDGER_FORMAT, BaseEntry
from workbench.ledger.gate_entries import GateEntry
from workbench.suite.model import Spec, Suite
from workbench.suite.system import System

Entry = CaseEntry | GateEntry
E = TypeVar("E", bound=BaseEntry)


def ledger_path(suite: Suite) -> Path:
    return suite.path.with_name(f"{suite.name}.ledger.jsonl")


def read_ledger(suite: Suite, tracked: TrackedFiles | None = None) -> list[Entry]:
    """The entries, oldest first, whatever order a merge left them in."""
    name, tracked = suite.shown(ledger_path(suite)), tracked or TrackedFiles(suite.root)
    if not ledger_path(suite).exists():
        tracked.note(name)
        return []
    return parse_ledger(tracked.read(name), name)


def ledger_at(path: Path, root: Path) -> list[Entry]:
    """Reads the ledger of the suite file at `path`, which may be broken or deleted."""
    return read_ledger(unread_suite(path, root))


def unread_suite(path: Path, root: Path) -> Suite:
    """An empty suite with only a name and a place, which is enough to find its ledger."""
    return Suite(path.stem, path, root, "", Spec("", System()))


def parse_ledger(data: bytes, name: str) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for entry, _ in read_log(data, name, msgspec.json.Decoder(Entry), LEDGER_FORMAT):
        entries.setdefault(entry.id, entry)
    return sorted(entries.values(), key=lambda entry: entry.at)


def of_kind(entries: list[Entry], kind: type[E]) -> list[E]:
    return [entry for entry in entries if isinstance(entry, kind)]


def append(suite: Suite, *entries: Entry) -> None:
    append_log(ledger_path(suite), suite.shown(ledger_path(suite)), entries)
