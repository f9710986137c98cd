"""The source files in the history: which of them are stored, and how two versions differ."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl
from msgspec import Struct

from workbench.analysis.history.store import History, Point, digest
from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.repo import top_of
from workbench.base.storage import read_bytes
from workbench.ledger.file import ledger_path
from workbench.result.redact import without_secrets
from workbench.run.steps import CurrentRun
from workbench.systems.answers import Identity

_SECRET_FILE = re.compile(r"^\.|\.(env|pem|key)$|^(secrets?|credentials?)\.", re.IGNORECASE)
_MOST_LINES = 40_000


def source_files(run: CurrentRun, candidate: Identity) -> dict[str, str]:
    """The digests of the candidate's own files in this project.

    Cases and recorded answers are left out: a diff would show holdout text, and a restore would lose labels.
    """
    suite = run.plan.suite
    if not run.answers["candidate"].live:
        return {}
    home = top_of(suite.root) or suite.root
    not_source = {*run.files["cases"], suite.path, ledger_path(suite)}
    files = {}
    for name, mark in candidate.files.items():
        path = Path(os.path.normpath(suite.root / name))
        if path.is_relative_to(home) and path not in not_source:
            files[name] = mark
    return files


def may_store(name: str, data: bytes) -> bool:
    """Whether a file's content may be stored. It may not if the file is too large, or may hold a secret key."""
    if len(data) > limits.HISTORY_FILE_BYTES or _SECRET_FILE.search(Path(name).name):
        return False
    text = pl.Series([data.decode(errors="replace")])
    return without_secrets(text).equals(text)


def read_source(history: History, root: Path, files: Mapping[str, str]) -> list[bytes]:
    """Reads the files that the history lacks and may store. It skips a file that no longer has the given digest."""
    contents = []
    for name, mark in history.lacking(files).items():
        with suppress(InputError):
            data = read_bytes(root / name, name, limits.HISTORY_FILE_BYTES)
            if digest(data) == mark and may_store(name, data):
                contents.append(data)
    return contents


def changed_files(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    names = sorted({*before, *after})
    return [name for name in names if before.get(name) != after.get(name)]


class Hunk(Struct, frozen=True):
    """Lines that differ between two points, or a change that has a heading and no text to show."""

    heading: str
    old: str = ""
    new: str = ""


def source_diff(history: History, before: Point, after: Point) -> Iterator[Hunk]:
    if before.verdict and after.verdict and before.threshold != after.threshold:
        yield Hunk(f"threshold {before.threshold} → {after.threshold}")
    names = changed_files(before.files, after.files)
    digests = []
    for point in (before, after):
        digests += [point.files[name] for name in names if name in point.files]
    kept = history.contents(digests)

    def content(point: Point, name: str) -> bytes | None:
        """A file that did not exist counts as empty. None if the file was not kept."""
        if name not in point.files:
            return b""
        return kept.get(point.files[name])

    for name in names:
        old = content(before, name)
        new = content(after, name)
        if old is None or new is None:
            yield Hunk(f"{name} changed. It was not kept: it is too large, or may hold a key")
        elif b"\0" in old + new or (old + new).count(b"\n") > _MOST_LINES:
            yield Hunk(f"{name} changed. It is not text, or is too long to compare")
        else:
            old_lines = old.decode(errors="replace").splitlines()
            new_lines = new.decode(errors="replace").splitlines()
            yield from _hunks(name, old_lines, new_lines)


def _hunks(name: str, old: list[str], new: list[str]) -> Iterator[Hunk]:
    from rapidfuzz import distance

    old_at = new_at = 0
    for same in distance.Indel.editops(old, new).as_matching_blocks():
        if (same.a, same.b) != (old_at, new_at):
            removed = "\n".join(old[old_at : same.a])
            added = "\n".join(new[new_at : same.b])
            yield Hunk(f"{name}:{new_at + 1}", removed, added)
        old_at = same.a + same.size
        new_at = same.b + same.size
