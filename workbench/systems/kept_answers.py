"""Keeps a slow, free system's answers on disk, until something that it depends on changes.

Each system has a folder, named by the hash of its settings. A file there has two lines: all that one run depended on,
and its answers. An input is stored only as its hash.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from workbench.base.cache import NAME, cache_folder
from workbench.base.secrets import scrubbed
from workbench.base.stamps import Stamp, digest_of, stamp_of
from workbench.base.tracked_files import fingerprint
from workbench.base.version import __version__
from workbench.systems.libraries import library_stamp
from workbench.systems.process import Started
from workbench.systems.store import KEPT, STORED, environment_mark
from workbench.systems.worker.answer_rows import ERROR
from workbench.systems.worker.notes import INPUTS, Seen
from workbench.systems.worker_setup import interpreter_of

if TYPE_CHECKING:
    import polars as pl

    from workbench.systems.live import LiveSource

QUESTION = ":question"
_MOST_FILES = 20
"""Each system keeps this many runs, so that going back to an earlier version often finds its answers."""


class _Run(Struct):
    """Files are named from the top of the project, so a baseline can use the answers that it gave as the candidate."""

    at: str
    role: str
    pace: float
    version: str | None
    other_fields: set[str]
    files: dict[str, tuple[Stamp, str]]
    uses: dict[Seen, list[str]]
    marks: dict[str, str]
    """The state of what it depends on besides `files`. `_marks` says what that is."""
    environment: str
    modules: list[str]
    """The libraries to import ahead of its variants."""


class KeptAnswers:
    def __init__(self, source: LiveSource) -> None:
        self.source = source
        self.setup = source.setup
        self._interpreter = "" if source.endpoint() else interpreter_of(self.setup)
        settings = msgspec.json.encode(source.settings(), order="sorted")
        self._folder = Path(KEPT, fingerprint(settings, self._interpreter, str(self.setup.timed), __version__))

    def runs(self) -> list[Path]:
        """The newest first."""
        return sorted((self.setup.working_root / NAME / self._folder).glob("*.json"), reverse=True)

    def valid(self) -> Iterator[tuple[pl.DataFrame, float]]:
        """The answers and the pace of each run that still holds. The source then counts as having used its files."""
        import polars as pl

        digests: dict[Path, str] = {}
        for path in self.runs():
            with suppress(OSError, msgspec.DecodeError, pl.exceptions.PolarsError), open(path, "rb") as file:
                run = msgspec.json.decode(file.readline(), type=_Run)
                files = self._files_if_unchanged(run, digests)
                if files is not None:
                    columns = msgspec.json.decode(file.readline(), type=dict[str, list[str | None]])
                    answers = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
                    self._restore(run, files)
                    yield answers.with_columns(pl.lit(run.at).alias(STORED)), run.pace

    def _files_if_unchanged(self, run: _Run, digests: dict[Path, str]) -> dict[Path, tuple[Stamp, str]] | None:
        if run.uses[Seen.WRITTEN] and run.role != self.setup.role:
            return None  # It built something, which the other role may have found ready.
        files = {}
        for name, (stamp, digest) in run.files.items():
            path = self._path(name)
            now = stamp_of(str(path))
            is_same_model = now == stamp and now and now[0] > 1 << 20  # Hashing it would take long.
            if not is_same_model:
                if path not in digests:
                    digests[path] = digest_of(str(path))
                if digests[path] != digest:
                    return None
            files[path] = now, digest
        if run.environment != self._environment(run.files):
            return None
        if run.marks != self._marks(run.uses, run.files):
            return None
        return files

    def _restore(self, run: _Run, files: dict[Path, tuple[Stamp, str]]) -> None:
        source = self.source
        source.tracked.files = files | source.tracked.files
        for kind, names in run.uses.items():
            source.use[kind].update(map(self._path, names))
        source.remarks.version = source.remarks.version or run.version
        source.remarks.other_fields |= run.other_fields
        if self._interpreter:
            source.pool.installed.watch(path.parent for path in source.use[Seen.LIBRARY])
            source.pool.note_libraries(self._interpreter, self.setup.role, run.modules)
            source.pool.kernel = source.pool.kernel or Started(observed=True, confined=False)

    def keep(self, answers: pl.DataFrame) -> None:
        """Failures are left out, so that the next run tries again. Nothing is kept if an answer holds a secret."""
        source = self.source
        if self._interpreter and not source.pool.observes:
            return  # Not all that it depends on is known.
        if ERROR in answers:
            answers = answers.filter(answers[ERROR].is_null())
        columns = answers.to_dict(as_series=False)
        texts: set[str] = set()
        for name, cells in columns.items():
            if name != QUESTION:
                texts.update(filter(None, cells))
        text = "\n".join(texts)
        if answers.is_empty() or scrubbed(text) != text:
            return
        now = datetime.now(UTC)
        files = {self._name(path): state for path, state in source.tracked.files.copy().items()}
        uses = {kind: sorted(map(self._name, source.use[kind])) for kind in Seen}
        run = _Run(
            at=now.isoformat(timespec="seconds"),
            role=self.setup.role,
            pace=source.remarks.pace,
            version=source.remarks.version,
            other_fields=source.remarks.other_fields,
            files=files,
            uses=uses,
            marks=self._marks(uses, files),
            environment=self._environment(files),
            modules=source.pool.libraries(self._interpreter, self.setup.role),
        )
        with suppress(OSError, UnicodeError):  # The answers are then asked for again, which costs only time.
            folder = cache_folder(self.setup.working_root) / self._folder
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            path = folder / f"{now:%Y%m%d%H%M%S%f}-{self.setup.role[:1]}.json"
            path.write_bytes(msgspec.json.encode(run) + b"\n" + msgspec.json.encode(columns))
            for old in self.runs()[_MOST_FILES:]:
                old.unlink()

    def _marks(self, uses: dict[Seen, list[str]], files: dict[str, tuple[Stamp, str]]) -> dict[str, str]:
        """The libraries, the folders that it listed, the large files that it looked at, and a model that it built."""
        marks = {}
        for name in uses[Seen.LIBRARY]:
            folder = self._path(name).parent
            marks[str(folder)] = repr(library_stamp(folder))
        read = [self._path(name) for name, (_, digest) in files.items() if digest]
        for name in uses[Seen.LISTED]:
            marks[name] = self._listing(self._path(name), read)
        dated = set(uses[Seen.DATED])
        if not self.setup.tree:
            inputs = {name for kind in INPUTS for name in uses[kind]}
            dated |= inputs.intersection(uses[Seen.WRITTEN])
        for name in dated:
            size_and_date = stamp_of(str(self._path(name)))[:2]
            marks[name] = repr(size_and_date)
        return marks

    def _listing(self, folder: Path, read: list[Path]) -> str:
        """Python lists a folder to find its modules, so there only files like those that it read count."""
        has_modules = any(path.suffix == ".py" and path.is_relative_to(folder) for path in read)
        if not folder.is_dir() or not has_modules:
            return digest_of(str(folder))
        suffixes = {path.suffix for path in read if path.parent == folder}
        suffixes.discard("")
        names = [path.name for path in folder.iterdir() if path.suffix in suffixes]
        return fingerprint(*sorted(names))

    def _environment(self, files: dict[str, tuple[Stamp, str]]) -> str:
        return environment_mark(self.setup.home, files) if self._interpreter else ""

    def _name(self, path: Path) -> str:
        top = self.setup.tree.base if self.setup.tree else self.setup.home
        if path.is_relative_to(top):
            return os.path.relpath(path, self.setup.home)
        return str(path)

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self.setup.home / name))
