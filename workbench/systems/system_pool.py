"""The systems that a pipeline has started. Each keeps its answers for as long as its files and settings stay."""

from collections.abc import Mapping

from workbench.base.errors import NoCandidate
from workbench.base.repo import top_of
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.model import Suite
from workbench.systems.kinds import source_for
from workbench.systems.live import LiveSource
from workbench.systems.process import WorkerPool
from workbench.systems.source import Setup, Source

Setups = Mapping[str, Setup | None]
"""Systems by the name under which each is kept, which is usually its role. None closes the system of that name."""


def setups_of(suite: Suite) -> dict[str, Setup | None]:
    if suite.spec.candidate.python == NEEDS_OWNER:
        raise NoCandidate(
            f"There is no candidate yet. Name one under [candidate] in {suite.file}, "
            f"or go on labelling with `workbench label {suite.name}`."
        )
    systems, home = {"candidate": suite.spec.candidate, "baseline": suite.spec.baseline}, top_of(suite.root)
    return {role: Setup(role, table, suite, home or suite.root) if table else None for role, table in systems.items()}


class SystemPool:
    def __init__(self, workers: WorkerPool) -> None:
        self.workers = workers
        self.sources: dict[str, Source] = {}
        self.paces: dict[str, float] = {}
        """Seconds per call of systems that were closed, so that a slow system is still known as slow after a save."""

    def start(self, setups: Setups) -> dict[str, Source]:
        """The sources for these set-ups, by role. It does not wait for them to load."""
        for name, setup in setups.items():
            old = self.sources.get(name)
            if old and setup and old.follow(setup):
                continue
            if old:
                self._close(name)
            if setup:
                self.sources[name] = new = source_for(setup, self.workers)
                if isinstance(new, LiveSource):
                    new.pace = self.paces.get(name, 0)
                new.start()
        return {setup.role: self.sources[name] for name, setup in setups.items() if setup}

    def current_paces(self) -> dict[str, float]:
        return {name: source.pace for name, source in list(self.sources.items()) if isinstance(source, LiveSource)}

    def drop_stale(self) -> None:
        for name in [name for name, source in self.sources.items() if source.changed()]:
            self._close(name)

    def close(self) -> None:
        for name in list(self.sources):
            self._close(name)

    def _close(self, name: str) -> None:
        self.paces |= self.current_paces()
        self.sources.pop(name).close()
