"""One suite's pipeline. A command runs it once; the screen runs it on each save, and it redoes only what changed.

Whatever needs Polars is imported late, so that the systems start while Polars loads.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from msgspec import structs

from workbench.base.tracked_files import TrackedFiles, Watched
from workbench.suite.find import project_root
from workbench.suite.load import NO_OVERRIDES, load_suite
from workbench.suite.model import Suite
from workbench.suite.overrides import Overrides
from workbench.systems.process import WorkerPool
from workbench.systems.source import Job, Request
from workbench.systems.system_pool import Setups, SystemPool, setups_of

if TYPE_CHECKING:
    from workbench.cases.model import Cases
    from workbench.grading.checks import Checker, ExportedTree
    from workbench.result.result import Result
    from workbench.run.plan import Plan
    from workbench.run.steps import CurrentRun, Run
    from workbench.run.suite_files import SuiteFiles
    from workbench.systems.answers import Answers
    from workbench.systems.forks import ForkPool


Reach = bool | Literal["unless paid"]
"""Whether to ask also about the cases that no line needs."""


class Pipeline:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES, *, every_split: Reach = False) -> None:
        self.path, self.overrides, self.every_split = path, overrides, every_split
        self.workers = WorkerPool()
        self.systems = SystemPool(self.workers)
        self.suite: Suite | None = None
        """As last read."""
        self._suite_file = TrackedFiles(project_root(path.parent))

    @cached_property
    def files(self) -> SuiteFiles:
        from workbench.run.suite_files import SuiteFiles

        return SuiteFiles()

    @cached_property
    def checker(self) -> Checker:
        from workbench.grading.checks import Checker
        from workbench.run.calibration import Calibrations

        return Checker(self.workers, Calibrations(Pipeline))

    @cached_property
    def forks(self) -> ForkPool:
        """Where variants of the candidate get their workers."""
        from workbench.systems.forks import ForkPool

        return ForkPool(self.workers)

    def read_suite(self) -> Suite:
        self._suite_file = tracked = TrackedFiles(self._suite_file.root)
        tracked.note(self.path)
        self.suite = load_suite(self.path, self.overrides, tracked.root)
        return self.suite

    def cases(self) -> Cases:
        """The suite's own cases, unveiled."""
        return self.files.cases(self.suite or self.read_suite())

    def run(self, job: Job | None = None, revealed: Collection[str] = ()) -> Result:
        """The result for the files as they are now. `revealed` cases are unveiled: the caller notes the reading."""
        self.drop_stale()
        return self.gate(self.read_suite(), job or Job(), revealed).result

    def gate(self, suite: Suite, job: Job, revealed: Collection[str] = (), setups: Setups | None = None) -> CurrentRun:
        """Runs the suite's own cases, and counts the candidate among those that were scored on the holdout."""
        setups = setups or setups_of(suite)
        sources = self.systems.start(setups)
        from workbench.ledger.file import ledger_path
        from workbench.ledger.scored import note_failed, note_scored
        from workbench.run.steps import CurrentRun, run_steps

        plan = self.files.plan(suite)
        job.check()
        self.checker.prepare(suite)
        wanted = plan.needed | self._asks_every_split(suite)
        run = run_steps(self.files.veil(plan, revealed), wanted, sources, self.checker, self.files.traffic, job)
        if (plan.cases.meta["holdout"] & wanted).any():
            note_scored(suite, run.result.provenance.candidate)
        if run.result.verdict == "fail":
            note_failed(suite)
        read = {"baseline": [], "cases": [self.files.tracked["cases"]]} | {n: it.files() for n, it in sources.items()}
        files = {
            part: {path: digest for tracked in lists for path, (_, digest) in tracked.files.copy().items()}
            for part, lists in read.items()
        }
        files["check"] = {Path(os.path.normpath(path)): digest for path, digest in self.checker.files().items()}
        if "traffic" in run.evidence.churn:  # Like a check's files, it is part of the gate.
            files["check"] |= {path: digest for path, (_, digest) in self.files.tracked["traffic"].files.items()}
        files["check"].pop(ledger_path(suite), None)
        return CurrentRun(**structs.asdict(run), overrides=self.overrides, setups=setups, files=files)

    def evaluate(self, plan: Plan, job: Job, setups: Setups | None = None, tree: ExportedTree | None = None) -> Run:
        """Runs any plan, and records nothing. With `tree`, the checks are those of that commit."""
        from workbench.run.publish import Veil
        from workbench.run.steps import run_steps

        sources = self.systems.start(setups or setups_of(plan.suite))
        self.checker.prepare(plan.suite, tree)
        wanted = plan.needed | self._asks_every_split(plan.suite)
        return run_steps(Veil(plan), wanted, sources, self.checker, self.files.traffic, job)

    def ask(self, request: Request, job: Job, setups: Setups | None = None) -> dict[str, Answers]:
        """Any systems' answers to any inputs. By default, they are the suite's candidate and baseline."""
        from workbench.run.ask import ask

        return ask(self.systems.start(setups or setups_of(self.suite or self.read_suite())), request, job)

    def _asks_every_split(self, suite: Suite) -> bool:
        return not self.is_paid(suite) if self.every_split == "unless paid" else self.every_split

    def is_paid(self, suite: Suite) -> bool:
        """Whether a further case would cost money. The suite's systems must have been started."""
        judged = any(check.judge for check in suite.spec.check)
        return judged or any(source.setup.system.is_paid for source in self.systems.sources.values())

    def remote_systems(self, suite: Suite) -> list[str]:
        """Names the systems and judges that would send cases off this machine. It starts them and asks them nothing."""
        sources = self.systems.start(setups_of(suite)).values()
        self.checker.prepare(suite)
        return [f"the {source.setup.role}" for source in (*sources, *self.checker.sources()) if source.remote]

    def printed(self) -> dict[str, str]:
        """What each system printed, also where it then failed to load."""
        return {name: source.printed for name, source in self.systems.sources.items() if source.printed}

    def sibling(self) -> Pipeline:
        """A pipeline of its own for another thread, which knows which systems have proved slow."""
        sibling = Pipeline(self.path, self.overrides)
        sibling.systems.paces = self.systems.current_paces()
        return sibling

    def _has(self, part: Literal["files", "checker", "forks"]) -> bool:
        """Asking for a part that was never used would load Polars."""
        return part in self.__dict__

    def tracked(self) -> list[TrackedFiles]:
        """The files of the cases, the ledger and the systems."""
        own = list(self.files.tracked.values())
        return own + [tracked for source in self.systems.sources.values() for tracked in source.files()]

    def _watched(self) -> list[Watched]:
        watched: list[Watched] = [self._suite_file, *list(self.systems.sources.values())]
        if self._has("files"):
            watched += list(self.files.tracked.values())
        return [*watched, self.checker] if self._has("checker") else watched

    def changed(self) -> Path | None:
        """Something that a run has read, and that is no longer as it was. Safe to call during a run."""
        return next(filter(None, (part.changed() for part in self._watched())), None)

    def folders(self) -> set[Path]:
        return {folder for part in self._watched() for folder in part.folders()}

    def drop_stale(self) -> None:
        """Forget what was worked out from files that have since changed. `changed` then tells only of newer saves."""
        self._suite_file = TrackedFiles(self._suite_file.root)
        self.systems.drop_stale()
        if self._has("files"):
            self.files.drop_stale()
        if self._has("checker"):
            self.checker.drop_stale()

    def forget(self) -> None:
        """Have the next run ask every system afresh."""
        self.systems.close()
        if self._has("checker"):
            self.checker.close()

    def close(self) -> None:
        self.forget()
        self.workers.close()
        if self._has("forks"):
            self.forks.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
