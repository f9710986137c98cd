"""The systems that have been started. Each keeps its answers until its files or settings change."""

from collections.abc import Collection, Mapping

from workbench.base.errors import NoCandidate
from workbench.base.repo import top_of
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.model import Suite
from workbench.systems.kinds import source_for
from workbench.systems.process import WorkerPool
from workbench.systems.setup import Setup
from workbench.systems.source import Source

Setups = Mapping[str, Setup | None]
"""Each system under its name in the pool, which is usually its role. None closes the system of that name."""


def setups_of(suite: Suite) -> dict[str, Setup | None]:
    if suite.spec.candidate.python == NEEDS_OWNER:
        raise NoCandidate(
            f"There is no candidate yet. Name one under [candidate] in {suite.file}, "
            f"or go on labelling with `workbench label {suite.name}`."
        )
    home = top_of(suite.root) or suite.root
    setups: dict[str, Setup | None] = {"candidate": Setup("candidate", suite.spec.candidate, suite, home)}
    setups["baseline"] = Setup("baseline", suite.spec.baseline, suite, home) if suite.spec.baseline else None
    return setups


def candidate_alone(suite: Suite) -> dict[str, Setup | None]:
    return {"candidate": setups_of(suite)["candidate"]}


class SystemPool:
    def __init__(self, workers: WorkerPool) -> None:
        self.workers = workers
        self.sources: dict[str, Source] = {}
        self._started: set[Source] = set()
        """The sources whose `start` did not raise. Only those can be used again."""
        self.paces: dict[str, float] = {}
        """Seconds per call of systems that were closed, so that a slow system is still known as slow after a save."""

    def start(self, setups: Setups) -> dict[str, Source]:
        """The sources for these set-ups, by role. It does not wait for them to load."""
        for name, setup in setups.items():
            old = self.sources.get(name)
            if old and setup and old in self._started and old.reuse_for(setup):
                continue
            if old:
                self.close([name])
            if setup:
                self.sources[name] = new = source_for(setup, self.workers)
                new.remarks.pace = self.paces.get(name, 0)
                new.start()  # If this raises, the source stays in the pool, so that its files are watched.
                self._started.add(new)
        return {setup.role: self.sources[name] for name, setup in setups.items() if setup}

    def current_paces(self) -> dict[str, float]:
        return {name: source.remarks.pace for name, source in list(self.sources.items())}

    def drop_stale(self) -> None:
        for source in self.sources.values():
            source.drop_stale()
        self.close([name for name, source in self.sources.items() if source.changed()])

    def close(self, names: Collection[str] | None = None) -> None:
        """Ends the named systems, or all of them."""
        self.paces |= self.current_paces()
        if names is None:
            names = self.sources
        for name in list(names):
            source = self.sources.pop(name)
            self._started.discard(source)
            source.close()
