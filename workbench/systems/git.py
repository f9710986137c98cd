"""`git = "REF"`: the candidate as that commit had it, run on today's cases."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.base.stamps import Stamp, stamp_of
from workbench.suite.load import load_suite
from workbench.suite.system import SOURCES, System
from workbench.systems.process import WorkerPool
from workbench.systems.source import Identity, Job, Request, Setup, ShippedScoring, Source

if TYPE_CHECKING:
    import polars as pl


class GitSource(Source):
    def __init__(self, setup: Setup, spares: WorkerPool) -> None:
        super().__init__(setup, spares)
        self.ref = setup.system.git or ""
        self.commit: str | None = None
        self.inner: Source | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._refs: dict[Path, Stamp] = {}
        self._has_suite = False

    def key(self, setup: Setup) -> object:
        spec = setup.suite.spec
        borrowed = None if self._has_suite else (spec.candidate, spec.score)
        return super().key(setup), setup.timed, borrowed, spec.score and spec.score.positive

    def start(self) -> None:
        from workbench.systems.kinds import source_for

        if self.inner:
            return
        suite = self.setup.suite
        self._refs = self._stamps()
        with suite.at(self.setup.role, "git"):
            self.commit = repo.resolve(suite.root, self.ref)
            self._scratch = tempfile.TemporaryDirectory(prefix="workbench-")
            tree = repo.export(self.setup.home, self.commit, Path(self._scratch.name).resolve())
        root = tree / suite.root.relative_to(self.setup.home)
        path = tree / suite.path.relative_to(self.setup.home) if suite.path.is_relative_to(self.setup.home) else tree
        self._has_suite = path.suffix == ".toml" and path.is_file()
        root.mkdir(parents=True, exist_ok=True)
        try:
            then = load_suite(path, root=root) if self._has_suite else structs.replace(suite, root=root)
            # What is read from its answers is today's business. How it is called is that commit's.
            spec = structs.replace(suite.spec, input=then.spec.input, cases=then.spec.cases)
            score, own_threshold = then.spec.score, self.setup.system.threshold is not None
            if self.setup.role == "baseline" and (score or not own_threshold):
                self.shipped = ShippedScoring(score.positive, score.fallback) if score else ShippedScoring()
                spec = structs.replace(spec, score=score)
            # Without a suite of its own it borrows today's, but not a threshold that is the candidate's alone.
            threshold = then.spec.threshold_of(then.spec.candidate if self._has_suite else System())
            system = self._system(then.spec.candidate, threshold)
            setup = Setup(self.setup.role, system, structs.replace(suite, root=root, spec=spec), tree, self.setup.home)
            self.inner = source_for(setup, self.spares)
            self.live = self.inner.live
            self.inner.start()
        except InputError as error:
            raise self._dated(error) from None

    def _system(self, then: System, threshold: object) -> System:
        """That commit's candidate, with whatever else today's table says about running it."""
        if then.kind == "git":
            raise InputError("the candidate is itself a git ref")
        mine, plain = self.setup.system, System()
        said = {key: value for key, value in structs.asdict(mine).items() if value != getattr(plain, key)}
        kept = {key: value for key, value in said.items() if key not in (*SOURCES, "name", "threshold")}
        return structs.replace(then, threshold=threshold, **kept)

    def _dated(self, error: InputError) -> InputError:
        cause = error.message if error.file == str(self.setup.suite.path) else error
        return self.setup.error(f"At {self.ref} ({(self.commit or '')[:7]}): {cause}")

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        from workbench.cases.load import with_input

        self.start()
        assert self.inner
        try:
            if self.inner.live and (then := self.inner.setup.suite.spec.input) != self.setup.suite.spec.input:
                request = structs.replace(request, cases=with_input(request.cases, then))
            return self.inner.answers(request, job)
        except InputError as error:
            raise self._dated(error) from None
        finally:
            self.printed, self.warnings = self.inner.printed, self.inner.warnings
            self.calls, self.other_fields = self.inner.calls, self.inner.other_fields

    @property
    def remote(self) -> bool:
        self.start()
        return bool(self.inner and self.inner.remote)

    def _stamps(self) -> dict[Path, Stamp]:
        return {folder: stamp_of(str(folder)) for folder in repo.ref_folders(self.setup.suite.root)}

    def changed(self) -> Path | None:
        if self.inner and (path := self.inner.changed()):
            return path
        if all(stamp_of(str(folder)) == stamp for folder, stamp in self._refs.items()):
            return None
        stamps = self._stamps()
        if repo.commit_of(self.setup.suite.root, self.ref) != self.commit:
            return Path(self.ref)
        self._refs = stamps
        return None

    def folders(self) -> set[Path]:
        return set(self._refs) | (self.inner.folders() if self.inner else set())

    @property
    def columns(self) -> dict[str, str]:
        return self.inner.columns if self.inner else {}

    def identity(self) -> Identity:
        assert self.inner
        found, system = self.inner.identity(), self.setup.system
        threshold = found.threshold if system.threshold is None else system.threshold
        name = system.name or self.inner.setup.system.name or self.inner.version or self.ref
        return structs.replace(found, name=name, kind="git", commit=self.commit, threshold=threshold)

    def close(self) -> None:
        if self.inner:
            self.inner.close()
        if self._scratch:
            self._scratch.cleanup()
