"""Reads and appends to the ledger's file. Its JSON lines are only ever added, so two branches merge cleanly."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from workbench.base.changeset import ChangeSet, Write, project_lock
from workbench.base.json_log import log_writes, read_log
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
    name = ledger_name(suite)
    tracked = tracked or TrackedFiles(suite.root)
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


def ledger_name(suite: Suite) -> str:
    return suite.shown(ledger_path(suite))


def append(suite: Suite, *entries: Entry) -> None:
    """Notes facts that no undo can take back, such as that somebody read the holdout."""
    write_with_entries(suite, "added to the ledger", [], entries, undoable=False)


def write_with_entries(
    suite: Suite, what: str, writes: Sequence[Write], entries: Sequence[Entry], *, undoable: bool = True
) -> None:
    """Writes a change to files, and the ledger's entries about it, as one change."""
    with project_lock(suite.root):
        logged = log_writes(suite.root, {ledger_name(suite): entries})
        ChangeSet(suite.root, what, [*logged, *writes], undoable=undoable).apply()
