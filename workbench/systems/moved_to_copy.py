"""Code that is moved to a copy of the project once it turns out to read something that it must not have.

A candidate that reads a file of cases gets a copy without the holdout, so it cannot look the answers up. One that
learns from the dev rows of that file notices no difference. The baseline is treated alike, since the candidate would
otherwise seem worse than it.

A candidate that reads a cache gets a copy without that, so it builds the cache from today's source.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.stamps import digest_of, stamp_of
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import some
from workbench.systems.caches import built_by_candidates, caches_among
from workbench.systems.file_use import FileUse, Note
from workbench.systems.job import Job
from workbench.systems.process import WorkerPool
from workbench.systems.python import PythonSource, StartAgain
from workbench.systems.request import Request
from workbench.systems.setup import Setup, TreeUse
from workbench.systems.worker.notes import INPUTS, Seen
from workbench.systems.worker_setup import settings_of

if TYPE_CHECKING:
    import polars as pl

    from workbench.systems.working_copy import WorkingCopy

_REMEDY = "Keep the cases that it learns from in a file of their own."


class MovableSource(PythonSource):
    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self._tree: WorkingCopy | None = None
        self._copies: dict[Path, bytes | None] = {}
        """The content that replaces each file with holdout cases. None if no copy can be made."""
        self._written_first: set[Path] = set()
        """What it wrote after reading the real cases, such as a model. That may hold the holdout too."""
        self._use_in_tree = FileUse()
        has_real_cases = setup.tree is None or setup.tree_use is TreeUse.OWN
        self._is_guarded = setup.role in ("candidate", "baseline") and has_real_cases
        """Whether it could still read the holdout."""
        self._may_write = not self._is_guarded
        """While this is false, code that has read a file of cases is halted before it writes anything."""
        self._must_check = False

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
        self._may_write = True
        self.use[Seen.HALTED].clear()
        copies = {}
        with suppress(InputError):  # A commit's case files may not fit today's suite.
            copies = without_holdout(self.setup.suite)
        read = self.tracked.files
        has_read_one = any(path in read or path.resolve() in read for path in copies)
        if self.has_read_holdout() or has_read_one:
            self._move_to_tree(copies)

    def _move_to_tree(self, copies: dict[Path, bytes | None]) -> None:
        from workbench.systems.tree import CommitTree

        self._copies = dict(copies)
        for path, data in copies.items():
            self._copies |= dict.fromkeys(self.tracked.copies_of(path), data)
        self._written_first = {path for path in self.use[Seen.WRITTEN] if path.is_file()}
        self._is_guarded = False
        if isinstance(self.setup.tree, CommitTree):
            self.setup.tree.put(dict.fromkeys(self._written_first) | self._copies)
            self.tracked.files.clear()
        else:
            self._make_tree()

    def _make_tree(self) -> None:
        from workbench.systems.working_copy import WorkingCopy

        if self._tree:
            self._tree.close()
        self._use_in_tree = FileUse()
        self._tree = WorkingCopy(self.setup.home)
        needed = self.tracked.files.keys() - self._copies.keys()
        # One worker could read a file that is still being copied for another.
        has_one_worker = (self.setup.system.workers or 1) == 1
        self._tree.sync(self.setup.suite, needed, lazy=self.pool.observes and has_one_worker)
        written = {path for path in self._written_first if not self._is_left_out(path)}
        self._tree.put(dict.fromkeys(written | self.caches_left_out) | self._copies)

    def leave_out_caches(self, built: Collection[Path]) -> bool:
        """A paid system keeps its caches, since asking it again would double the cost."""
        if self.setup.tree or self.setup.system.is_paid:
            return False
        built = built_by_candidates(self.setup.suite.root, self.use[Seen.WRITTEN]).union(built)
        if not built:
            return False
        caches = caches_among(self.files_found(), built, self.setup) - self.caches_left_out
        if not caches:
            return False
        self.forget()
        self.caches_left_out |= caches
        self.forget_files(self._is_left_out)
        self._make_tree()
        return True

    def _is_left_out(self, path: Path) -> bool:
        return not self.caches_left_out.isdisjoint((path, *path.parents))

    def _names_of_caches(self) -> str:
        return some(sorted(map(self.setup.suite.shown, self.caches_left_out)), 3)

    def settings(self) -> object:
        """Answers that were kept from a run with the caches must not be used again."""
        if self.caches_left_out:
            return super().settings(), "without caches"
        return super().settings()

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        self._must_check = True
        try:
            found = super().answers(request, job)
        except StartAgain:
            self._start_again()
            return self.answers(request, job)
        except InputError as error:
            self._refuse_what_the_tree_cannot_do()
            missing = self._names_read([path for path, data in self._copies.items() if data is None])
            if missing:
                hint = f" It is not given {missing}, which holds holdout cases. {_REMEDY}"
                raise InputError(error.message + hint, error.file, error.line) from None
            if self.caches_left_out:
                hint = (
                    f" It is not given {self._names_of_caches()}, which was taken for a cache. If the "
                    "candidate does not build it, commit that or add it to `shared` under [candidate]."
                )
                raise InputError(error.message + hint, error.file, error.line) from None
            raise
        self._refuse_what_the_tree_cannot_do()
        read = self._names_read(list(self._copies))
        if read and self.setup.role == "candidate":
            self.remarks.warnings.append(f"The candidate reads {read}, and is not given the holdout cases there.")
        return found

    def _refuse_what_the_tree_cannot_do(self) -> None:
        if self._tree is None:
            return
        use = self._use_in_tree
        suite = self.setup.suite
        for path in self._tree.bypassed(use[Seen.READ], use):
            if path in self._copies:
                raise self.setup.error(
                    f"The {self.setup.role} reads {suite.shown(path)} by its full path, so it cannot be kept from the "
                    "holdout cases there. Read it by a relative path, or keep the cases that it learns from in a file "
                    "of their own."
                )
        obstacle = self._tree.obstacle(suite, use[Seen.READ], use)
        if obstacle:
            what = "the cases" if self._copies else f"a cache ({self._names_of_caches()})"
            raise self.setup.error(
                f"The {self.setup.role} reads {what}, so it runs in a copy of the project. {obstacle}"
            )

    def files_given(self) -> dict[Path, str]:
        given = super().files_given()
        return {path: digest for path, digest in given.items() if path not in self._copies}

    def _names_read(self, paths: list[Path]) -> str:
        read = [path for path in paths if path in self.tracked.files]
        return some([self.setup.suite.shown(path) for path in read], 3)

    def _load_error(self, cause: str, file: str | None = None, line: int | None = None) -> InputError:
        if file and self._tree:
            file = str(self._tree.original_of(Path(file)))
        return super()._load_error(cause, file, line)

    def worker_settings(self) -> dict[str, Any]:
        if self._tree:
            settings = settings_of(self.setup.moved_to(self._tree))
            settings["files"]["tree"]["is_todays"] = True
            return settings
        settings = super().worker_settings()
        root = self.setup.suite.root
        if not self._may_write:
            patterns = self.setup.suite.spec.case_patterns
            names = (name for pattern in patterns for name in TrackedFiles(root).matching(pattern))
            paths = {os.path.normpath(root / name) for name in names}
            settings["files"]["case_files"] = sorted(paths | set(map(os.path.realpath, paths)))
        return settings

    def note_files(self, notes: list[Note]) -> None:
        if self._tree:
            for note in notes:
                self._use_in_tree[note.kind].add(Path(note.path))
            inputs = [note for note in notes if not self._is_output(self._tree, note)]
            notes = [self._in_working_tree(self._tree, note) for note in inputs]
            notes = [note for note in notes if not self._is_left_out(Path(note.path))]
        super().note_files(notes)
        if not self._is_guarded:
            return
        # It may have loaded, and read the file, before it was known which files hold cases.
        must_check = bool(notes) or self._must_check
        self._must_check = False
        if self.use[Seen.HALTED] or (must_check and self.has_read_holdout()):
            raise StartAgain

    def _is_output(self, tree: WorkingCopy, note: Note) -> bool:
        """What the candidate writes in the tree is no input, and no change to the working tree either."""
        return tree.holds(Path(note.path)) and Path(note.path) in self._use_in_tree[Seen.WRITTEN]

    def _in_working_tree(self, tree: WorkingCopy, note: Note) -> Note:
        """A note about a copy, as a note about its original. That is the file to watch."""
        original = tree.original_of(Path(note.path))
        if note.kind not in INPUTS or not tree.holds(Path(note.path)):
            return structs.replace(note, path=str(original))
        stamp = stamp_of(str(original))
        if tree.is_changed(original) or original.is_dir():
            return Note(Seen.READ, str(original), stamp, digest_of(str(original)))
        # A copy has its original's size and date. If not, the original was saved since, and counts as changed.
        if stamp[:2] != note.stamp[:2]:
            stamp = note.stamp
        if note.kind is Seen.LOOKED:
            return Note(Seen.LOOKED, str(original), stamp, digest_of(str(original)))
        return Note(Seen.READ, str(original), stamp, note.digest)

    def close(self) -> None:
        super().close()
        if self._tree:
            self._tree.close()
