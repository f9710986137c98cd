"""A candidate that reads a file of cases is given a copy without the holdout, so it cannot look the answers up.

A candidate that learns from the dev rows of that file notices no difference.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.base.errors import InputError
from workbench.base.stamps import Stamp
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import some
from workbench.systems.checkout import ScratchTree
from workbench.systems.process import WorkerPool
from workbench.systems.python import PythonSource, StartAgain
from workbench.systems.source import Job, Request, Setup
from workbench.systems.worker.mirror import Mirror
from workbench.systems.worker.named_files import TABLES

if TYPE_CHECKING:
    import polars as pl

_REMEDY = "Keep the cases that it learns from in a file of their own."


class WithoutHoldout(PythonSource):
    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self._scratch: ScratchTree | None = None
        self._copies: dict[Path, bytes | None] = {}
        """The content that replaces each file with holdout cases. None if no copy can be made."""
        self._reported: set[Path] = set()
        """The paths that the worker has read since the mirror was built, as the worker spells them."""
        self._searched: set[Path] = set()
        self._must_check = False
        self._may_write = setup.role != "candidate" or setup.working_tree is not None
        """While this is false, code that has read a file of cases is halted before it writes anything."""

    def check_ready(self, job: Job) -> None:
        try:
            super().check_ready(job)
        except StartAgain:
            self._start_again()
            self.start()
            self.check_ready(job)

    def _start_again(self) -> None:
        from workbench.systems.holdout_copies import without_holdout

        self.forget()
        self._may_write, copies = True, without_holdout(self.setup.suite) | self._copies
        if self.has_read_holdout() or any(
            path.resolve() in self.tracked.files or path in self.tracked.files for path in copies
        ):
            self._build_mirror(copies)

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        self._must_check = True
        try:
            found = super().answers(request, job)
        except StartAgain:
            self._start_again()
            return self.answers(request, job)
        except InputError as error:
            if missing := self._names_read([path for path, data in self._copies.items() if data is None]):
                hint = f" It is not given {missing}, which holds holdout cases. {_REMEDY}"
                raise InputError(error.message + hint, error.file, error.line) from None
            raise
        self._refuse_full_paths()
        if read := self._names_read(list(self._copies)):
            self.warnings.append(f"The candidate reads {read}, and is not given the holdout cases there.")
        return found

    def files_given(self) -> dict[Path, str]:
        return {path: digest for path, digest in super().files_given().items() if path not in self._copies}

    def _names_read(self, paths: list[Path]) -> str:
        return some([self.setup.suite.shown(path) for path in paths if path in self.tracked.files], 3)

    def _load_error(self, cause: str, file: str | None = None, line: int | None = None) -> InputError:
        if file and self._scratch:
            file = str(self._scratch.original_of(Path(file)))
        return super()._load_error(cause, file, line)

    def _build_mirror(self, copies: dict[Path, bytes | None]) -> None:
        """Mirrors the project, with copies of the files that the candidate has read and links to the rest."""
        home, self._copies = self.setup.home, copies
        self._copies |= {other: data for path, data in self._copies.items() for other in self.tracked.copies_of(path)}
        self._scratch = scratch = ScratchTree()
        scratch.copy_of(home).mkdir(parents=True)
        mirror = Mirror(str(home), str(scratch.copy_of(home)))
        mirror.reset()
        # What the candidate wrote after reading the real file, such as a model, may hold the holdout too.
        contents = {path: None for path in self.written if path.is_file()} | self._copies
        for path in (self.setup.suite.root, *self.tracked.files, *contents):
            if path.is_relative_to(home):
                name = os.path.relpath(path, home)
                if path in contents:
                    mirror.write(name, contents[path])
                elif path != home and (path.is_dir() or self.setup.system.command or path.suffix == ".py"):
                    mirror.detach(name)
            elif path.is_file() and (path not in contents or contents[path] is not None):
                copy = scratch.copy_of(path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                if data := contents.get(path):
                    copy.write_bytes(data)
                elif not copy.exists():
                    copy.symlink_to(path)

    def worker_settings(self) -> dict[str, Any]:
        settings, setup, root = super().worker_settings(), self.setup, self.setup.suite.root
        if self._scratch:
            settings |= {
                "root": str(self._scratch.copy_of(root)),
                "home": str(self._scratch.copy_of(setup.home)),
                "working_tree": str(setup.working_tree or setup.home),
                "strict": False,
                "mirrored": str(setup.home),
            }
        elif not self._may_write:
            names = (name for pattern in setup.case_patterns for name in TrackedFiles(root).matching(pattern))
            settings["case_files"] = [os.path.normpath(root / name) for name in names]
        return settings

    def note_files(self, files: dict[Path, tuple[Stamp, str] | None]) -> None:
        if self._scratch is None:
            super().note_files(files)
            # It may have loaded, and read the file, before it was known which files hold cases.
            must_check, self._must_check = files or self._must_check, False
            if must_check and self.setup.role == "candidate" and self.has_read_holdout():
                raise StartAgain
            if must_check:
                self._search_other_tables()
            return
        self._reported |= files.keys()
        for path, state in files.items():
            real = self._scratch.original_of(path)
            if state is None:
                super().note_files({real: None})
            elif real not in self.written:
                self.tracked.note(real)
        if files:
            self._search_other_tables()

    def _search_other_tables(self) -> None:
        cases, suite = self._cases, self.setup.suite
        tables = {path for path in self.tracked.files if path.name.endswith((*TABLES, ".json"))} - self._searched
        if not (tables and cases) or self.setup.role != "candidate":
            return
        from workbench.systems.holdout_copies import holdout_rows, without_rows

        self._searched |= tables
        own = {Path(os.path.normpath(suite.root / table.name)) for table in cases.tables}
        found = {
            path: holdout_rows(suite, cases, path) for path in tables - own - self._copies.keys() if path.is_file()
        }
        if copies := {path: without_rows(suite, path, *it) for path, it in found.items() if it[0]}:
            self._copies |= copies
            raise StartAgain

    def _refuse_full_paths(self) -> None:
        """Refuses a read that bypassed the copy. Only Python's `open` is redirected when it gets a full path."""
        for path in self._copies:
            if path in self._reported and self._scratch and self._scratch.copy_of(path) not in self._reported:
                name = self.setup.suite.shown(path)
                raise self.setup.error(
                    f"The candidate reads {name} by its full path, so it cannot be kept from the holdout cases there. "
                    f"Read it by a relative path, or keep the cases that it learns from in a file of their own."
                )

    def close(self) -> None:
        super().close()
        if self._scratch:
            self._scratch.close()
