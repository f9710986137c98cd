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
    home, others = top_of(suite.root) or suite.root, {*run.files["cases"], suite.path, ledger_path(suite)}
    paths = {name: Path(os.path.normpath(suite.root / name)) for name in candidate.files}
    return {
        name: candidate.files[name] for name, path in paths.items() if path.is_relative_to(home) and path not in others
    }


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
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


class Hunk(Struct, frozen=True):
    """Lines that differ between two points, or a change that has a heading and no text to show."""

    heading: str
    old: str = ""
    new: str = ""


def source_diff(history: History, before: Point, after: Point) -> Iterator[Hunk]:
    if before.verdict and after.verdict and before.threshold != after.threshold:
        yield Hunk(f"threshold {before.threshold} → {after.threshold}")
    names = changed_files(before.files, after.files)
    kept = history.contents(point.files[name] for name in names for point in (before, after) if name in point.files)
    for name in names:
        old, new = (kept.get(point.files[name]) if name in point.files else b"" for point in (before, after))
        if old is None or new is None:
            yield Hunk(f"{name} changed. It was not kept: it is too large, or may hold a key")
        elif b"\0" in old + new or (old + new).count(b"\n") > _MOST_LINES:
            yield Hunk(f"{name} changed. It is not text, or is too long to compare")
        else:
            yield from _hunks(name, *(data.decode(errors="replace").splitlines() for data in (old, new)))


def _hunks(name: str, old: list[str], new: list[str]) -> Iterator[Hunk]:
    from rapidfuzz import distance

    old_at = new_at = 0
    for same in distance.Indel.editops(old, new).as_matching_blocks():
        if (same.a, same.b) != (old_at, new_at):
            yield Hunk(f"{name}:{new_at + 1}", "\n".join(old[old_at : same.a]), "\n".join(new[new_at : same.b]))
        old_at, new_at = same.a + same.size, same.b + same.size
