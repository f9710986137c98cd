"""One suite's pipeline. A command runs it once; the screen runs it on each save, and it redoes only what changed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol, Self

from workbench.base.repo import top_of
from workbench.base.tracked_files import TrackedFiles
from workbench.suite.find import project_root
from workbench.suite.load import NO_OVERRIDES, load_suite
from workbench.suite.model import Suite
from workbench.suite.overrides import Overrides
from workbench.systems.kinds import source_for
from workbench.systems.live import LiveSource
from workbench.systems.process import WorkerPool
from workbench.systems.source import Job, Setup, Source

if TYPE_CHECKING:
    from workbench.cases.model import Cases
    from workbench.ledger.file import Entry
    from workbench.result.result import Result
    from workbench.run.stages import Stages


Reach = bool | Literal["unless paid"]
"""Whether to ask also about the cases that no line needs."""


class Watched(Protocol):
    def changed(self) -> Path | None: ...

    def folders(self) -> set[Path]: ...


def setups_of(suite: Suite) -> dict[str, Setup | None]:
    systems, home = {"candidate": suite.spec.candidate, "baseline": suite.spec.baseline}, top_of(suite.root)
    return {role: Setup(role, table, suite, home or suite.root) if table else None for role, table in systems.items()}


class Pipeline:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES, *, every_split: Reach = False) -> None:
        self.path, self.overrides, self.every_split = path, overrides, every_split
        self.spares = WorkerPool()
        self.sources: dict[str, Source] = {}
        self.suite: Suite | None = None
        """As last read."""
        self._seen = TrackedFiles(project_root(path.parent))
        self._stages: Stages | None = None
        self._pace: dict[str, float] = {}

    @property
    def stages(self) -> Stages:
        # Imported this late so that the systems start while Polars loads.
        from workbench.run.stages import Stages

        self._stages = self._stages or Stages(self.spares)
        return self._stages

    def read_suite(self) -> Suite:
        self._seen = seen = TrackedFiles(self._seen.root)
        seen.note(self.path)
        self.suite = load_suite(self.path, self.overrides, seen.root)
        return self.suite

    def run(self, job: Job | None = None, revealed: Collection[str] = ()) -> Result:
        """The result for the files as they are now. `revealed` cases are unveiled: the caller notes the reading."""
        self.drop_stale()
        return self.judge(self.read_suite(), job, revealed)

    def drop_stale(self) -> None:
        """Forget what was worked out from files that have since changed. `changed` then tells only of newer saves."""
        self._seen = TrackedFiles(self._seen.root)
        for role in [role for role, source in self.sources.items() if source.changed()]:
            self._drop(role)
        if self._stages:
            self._stages.drop_stale()

    def _drop(self, role: str) -> None:
        source = self.sources.pop(role)
        if isinstance(source, LiveSource):
            self._pace[role] = source.pace
        source.close()

    def judge(
        self,
        suite: Suite,
        job: Job | None = None,
        revealed: Collection[str] = (),
        cases: Cases | None = None,
        *,
        ledger: Sequence[Entry] = (),
        setups: Mapping[str, Setup | None] | None = None,
    ) -> Result:
        """The result for any suite, or for other cases, of which only `ledger` knows anything.

        Systems keep their answers from one call to the next, each under its name in `setups`.
        """
        job, setups = job or Job(), setups or setups_of(suite)
        for name, setup in setups.items():
            self._prepare(name, setup)
        loaded = self.stages.load(suite) if cases is None else cases
        if cases is None and suite.spec.sealed:
            self._refuse_sealed(suite, suite.spec.sealed.sha256)
        job.check()
        sources = {setup.role: self.sources[name] for name, setup in setups.items() if setup}
        entries = self.stages.ledger if cases is None else list(ledger)
        every_split = self.every_split is True
        if self.every_split == "unless paid":
            judged = any(check.judge for check in suite.spec.check)
            every_split = not judged and not any(source.setup.system.is_paid for source in sources.values())
        return self.stages.run(suite, loaded, entries, sources, job, every_split, revealed)

    def _refuse_sealed(self, suite: Suite, sha256: str) -> None:
        if sha256.strip().lower() in self.stages.seen["cases"].digests().values():
            raise suite.error("These cases are the sealed set, which runs only with `gate --sealed`.", "cases")

    def _prepare(self, name: str, setup: Setup | None) -> None:
        old = self.sources.get(name)
        if old and setup and old.follow(setup):
            return
        if old:
            self._drop(name)
        if setup:
            self.sources[name] = new = source_for(setup, self.spares)
            if isinstance(new, LiveSource):
                new.pace = self._pace.get(name, 0)
            new.start()

    def twin(self) -> Pipeline:
        """A pipeline of its own for another thread, which knows which systems have proved slow."""
        twin = Pipeline(self.path, self.overrides)
        twin._pace = {
            name: source.pace for name, source in list(self.sources.items()) if isinstance(source, LiveSource)
        }
        return twin

    def _watched(self) -> list[Watched]:
        later: list[Watched] = [*list(self._stages.seen.values()), self._stages.checker] if self._stages else []
        return [self._seen, *list(self.sources.values()), *later]

    def changed(self) -> Path | None:
        """Something that a run has read, and that is no longer as it was. Safe to call during a run."""
        return next(filter(None, (part.changed() for part in self._watched())), None)

    def folders(self) -> set[Path]:
        return {folder for part in self._watched() for folder in part.folders()}

    def forget(self) -> None:
        """Have the next run ask every system afresh."""
        for role in list(self.sources):
            self._drop(role)
        if self._stages:
            self._stages.checker.close()

    def close(self) -> None:
        self.forget()
        self.spares.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
