"""One suite's pipeline. A command runs it once; the screen runs it on each save, and it redoes only what changed."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from workbench.repo import top_of
from workbench.seen import Seen
from workbench.suite.find import project_root
from workbench.suite.load import NO_OVERRIDES, load_suite
from workbench.suite.model import Suite
from workbench.suite.overrides import Overrides
from workbench.systems.asked import Asked
from workbench.systems.kinds import source_for
from workbench.systems.process import Spares
from workbench.systems.source import Job, Setup, Source

if TYPE_CHECKING:
    from workbench.cases.model import Cases
    from workbench.run.result import Result
    from workbench.run.stages import Stages


class Watched(Protocol):
    def changed(self) -> Path | None: ...

    def folders(self) -> set[Path]: ...


class Pipeline:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES, *, every_split: bool = False) -> None:
        self.path, self.overrides, self.every_split = path, overrides, every_split
        self.spares = Spares()
        self.sources: dict[str, Source] = {}
        self.suite: Suite | None = None
        """As last read."""
        self._seen = Seen(project_root(path.parent))
        self._stages: Stages | None = None
        self._pace: dict[str, float] = {}

    @property
    def stages(self) -> Stages:
        # Imported this late so that the systems start while Polars loads.
        from workbench.run.stages import Stages

        self._stages = self._stages or Stages(self.spares)
        return self._stages

    def read_suite(self) -> Suite:
        self._seen = seen = Seen(self._seen.root)
        seen.note(self.path)
        self.suite = load_suite(self.path, self.overrides, seen.root)
        return self.suite

    def run(self, job: Job | None = None, revealed: Collection[str] = ()) -> Result:
        """The result for the files as they are now. `revealed` cases are unveiled: the caller notes the reading."""
        self.drop_stale()
        return self.judge(self.read_suite(), job, revealed)

    def drop_stale(self) -> None:
        """Forget what was worked out from files that have since changed. `changed` then tells only of newer saves."""
        self._seen = Seen(self._seen.root)
        for role in [role for role, source in self.sources.items() if source.changed()]:
            self._drop(role)
        if self._stages:
            self._stages.drop_stale()

    def _drop(self, role: str) -> None:
        source = self.sources.pop(role)
        if isinstance(source, Asked):
            self._pace[role] = source.pace
        source.close()

    def judge(
        self, suite: Suite, job: Job | None = None, revealed: Collection[str] = (), cases: Cases | None = None
    ) -> Result:
        """The result for any suite, or for other cases, of which the ledger knows nothing.

        Systems keep their answers from one call to the next.
        """
        job = job or Job()
        for role, system in (("candidate", suite.spec.candidate), ("baseline", suite.spec.baseline)):
            self._prepare(role, Setup(role, system, suite, top_of(suite.root) or suite.root) if system else None)
        loaded = self.stages.load(suite) if cases is None else cases
        job.check()
        sources: dict[str, Source] = {
            role: self.sources[role] for role in ("candidate", "baseline") if role in self.sources
        }
        return self.stages.run(
            suite, loaded, self.stages.ledger if cases is None else [], sources, job, self.every_split, revealed
        )

    def _prepare(self, role: str, setup: Setup | None) -> None:
        old = self.sources.get(role)
        if old and setup and old.follow(setup):
            return
        if old:
            self._drop(role)
        if setup:
            self.sources[role] = new = source_for(setup, self.spares)
            if isinstance(new, Asked):
                new.pace = self._pace.get(role, 0)
            new.start()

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
