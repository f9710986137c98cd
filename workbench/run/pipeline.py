"""One suite's pipeline. A command runs it once; the screen runs it on each save, and it redoes only what changed.

Modules that need Polars are imported late, so that the systems start while Polars loads.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from msgspec import structs

from workbench.base.tracked_files import TrackedFiles, Watched, digests_of
from workbench.suite.find import project_root
from workbench.suite.load import NO_OVERRIDES, load_suite
from workbench.suite.model import Suite
from workbench.suite.overrides import Overrides
from workbench.systems.cost import CALIBRATION, Calls, Cost, NeedsApproval
from workbench.systems.job import Job
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request
from workbench.systems.source import Source
from workbench.systems.system_pool import Setups, SystemPool, setups_of

if TYPE_CHECKING:
    from workbench.cases.model import Cases
    from workbench.grading.checks import Checker
    from workbench.grading.judges import Calibration
    from workbench.result.result import Result
    from workbench.run.plan import Plan
    from workbench.run.publish import Veil
    from workbench.run.steps import CurrentRun, Run
    from workbench.run.suite_files import SuiteFiles
    from workbench.systems.answers import Answers
    from workbench.systems.forks import ForkPool
    from workbench.systems.tree import Tree


Reach = bool | Literal["unless paid"]
"""Whether to ask also about the cases that no line needs."""


class Pipeline:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES, *, every_split: Reach = False) -> None:
        self.path = path
        self.overrides = overrides
        self.every_split = every_split
        self.workers = WorkerPool()
        self.systems = SystemPool(self.workers)
        self.suite: Suite | None = None
        """The suite as it was last read."""
        self._suite_file = TrackedFiles(project_root(path.parent))
        self._judge_pipelines: dict[Path, Pipeline] = {}
        """A pipeline for each suite that calibrates a judge."""
        self._calibrations: dict[Path, tuple[str, Calibration]] = {}
        """Each such suite's text and result, until one of its files changes."""

    @cached_property
    def files(self) -> SuiteFiles:
        from workbench.run.suite_files import SuiteFiles

        return SuiteFiles()

    @cached_property
    def checker(self) -> Checker:
        from workbench.grading.checks import Checker

        return Checker(self.workers, self._calibrate)

    @cached_property
    def forks(self) -> ForkPool:
        """Supplies the workers for variants of the candidate."""
        from workbench.systems.forks import ForkPool

        return ForkPool(self.workers)

    def read_suite(self) -> Suite:
        tracked = TrackedFiles(self._suite_file.root)
        self._suite_file = tracked
        tracked.note(self.path)
        self.suite = load_suite(self.path, self.overrides, tracked.root)
        return self.suite

    def cases(self) -> Cases:
        """The suite's own cases, unveiled."""
        return self.files.cases(self.suite or self.read_suite())

    def run(self, job: Job | None = None, revealed: Collection[str] = ()) -> Result:
        """The result for the files as they are now. The caller must record `revealed` cases in the ledger."""
        self.drop_stale()
        return self.gate(self.read_suite(), job or Job(), revealed).result

    def gate(
        self,
        suite: Suite,
        job: Job,
        revealed: Collection[str] = (),
        setups: Setups | None = None,
        plan: Plan | None = None,
    ) -> CurrentRun:
        """Runs the suite's own cases, and counts the candidate among those that were scored on the holdout.

        `plan` replaces the gate's plan for those cases.
        """
        setups = setups or setups_of(suite)
        sources = self.systems.start(setups)
        from workbench.ledger.scored import note_failed
        from workbench.run.steps import CurrentRun
        from workbench.run.unsupported import many_scored, note_picking

        plan = plan or self.files.plan(suite)
        job.check()
        run = self._run(self.files.veil(plan, revealed), sources, job)
        self.count_as_scored(run)
        # A commit, or a patch that is only being tried, runs in a tree and is not what will ship.
        if sources["candidate"].setup.tree is None:
            run.result.warnings.extend(note_picking(plan, run.result.gate))
            run.result.warnings.extend(many_scored(plan, run.result.gate))
        if run.result.verdict == "fail":
            note_failed(suite)
        files = {
            "baseline": {},
            "cases": digests_of([self.files.tracked["cases"]]),
            "check": self._check_files(run),
        }
        for role, source in sources.items():
            files[role] = digests_of(source.files())
        return CurrentRun(**structs.asdict(run), overrides=self.overrides, setups=setups, files=files)

    def count_as_scored(self, run: Run) -> None:
        """Whoever shows a candidate's result on the holdout must record it, or it could be picked unnoticed."""
        from workbench.ledger.scored import note_scored
        from workbench.run.unsupported import note_tried

        if run.asked_holdout:
            note_scored(run.plan.suite, run.result.provenance.candidate)
            note_tried(run.plan, run.result.gate)

    def _check_files(self, run: Run) -> dict[Path, str]:
        """The files that checks and calibrations read, and the traffic if a line is about it."""
        from workbench.ledger.file import ledger_path

        read = self.checker.files()
        for pipeline in self._judge_pipelines.values():
            read += pipeline.tracked()
        files = {path: digest for path, digest in digests_of(read).items() if digest and not path.is_dir()}
        if run.traffic:
            files |= digests_of([self.files.tracked["traffic"]])
        files.pop(ledger_path(run.plan.suite), None)
        return files

    def evaluate(self, plan: Plan, job: Job, setups: Setups | None = None, tree: Tree | None = None) -> Run:
        """Runs any plan, and records nothing. With `tree`, the checks run from that commit."""
        from workbench.run.publish import Veil

        sources = self.systems.start(setups or setups_of(plan.suite))
        return self._run(Veil(plan), sources, job, tree)

    def _run(self, veil: Veil, sources: Mapping[str, Source], job: Job, tree: Tree | None = None) -> Run:
        from workbench.run.steps import Steps

        self.checker.prepare(veil.plan.suite, tree)
        wanted = veil.plan.needed | self._asks_every_split(veil.plan.suite)
        return Steps(veil, wanted, sources, self.checker, self.files.traffic, job).run()

    def _asks_every_split(self, suite: Suite) -> bool:
        if self.every_split == "unless paid":
            return not self.is_paid(suite)
        return self.every_split

    def _calibrate(self, suite: Suite, job: Job) -> Calibration:
        from workbench.run.calibration import calibration_of

        if suite.path in self._calibrations:
            text, calibration = self._calibrations[suite.path]
            if text == suite.text:
                return calibration
        pipeline = self._judge_pipelines.setdefault(suite.path, Pipeline(suite.path))
        try:
            run = pipeline.gate(suite, job)
        except NeedsApproval as waiting:
            calls = Calls(CALIBRATION + suite.name, waiting.calls, waiting.cost.bound, waiting.paid)
            raise NeedsApproval(Cost.of([calls])) from None
        calibration = calibration_of(run)
        self._calibrations[suite.path] = suite.text, calibration
        return calibration

    def ask(self, request: Request, job: Job, setups: Setups | None = None) -> dict[str, Answers]:
        """Asks any systems about any inputs. By default, it asks the suite's candidate and baseline."""
        from workbench.run.ask import ask

        setups = setups or setups_of(self.suite or self.read_suite())
        return ask(self.systems.start(setups), request, job)

    def is_paid(self, suite: Suite) -> bool:
        """Whether a further case would cost money. The suite's systems must have been started."""
        judged = any(check.judge for check in suite.spec.check)
        return judged or any(source.setup.system.is_paid for source in self.systems.sources.values())

    def remote_systems(self, suite: Suite) -> list[str]:
        """Names the systems and judges that would send cases off this machine. It starts them and asks them nothing."""
        self.systems.start(setups_of(suite))
        self.checker.prepare(suite)
        return [f"the {source.setup.role}" for source in self.sources() if source.remote]

    def printed(self) -> dict[str, str]:
        """What each system printed, even if it then failed to load."""
        printed = {name: source.remarks.printed for name, source in self.systems.sources.items()}
        return {name: text for name, text in printed.items() if text}

    def sibling(self) -> Pipeline:
        """A new pipeline for another thread. It starts out knowing which systems are slow."""
        sibling = Pipeline(self.path, self.overrides)
        sibling.systems.paces = self.systems.current_paces()
        return sibling

    def _has(self, part: Literal["files", "checker", "forks"]) -> bool:
        """Whether a lazy part has been created. Creating one only to look at it would load Polars."""
        return part in self.__dict__

    def tracked(self) -> list[TrackedFiles]:
        """The files of the cases, the ledger and the systems."""
        found = list(self.files.tracked.values()) if self._has("files") else []
        for source in self.systems.sources.values():
            found += source.files()
        return found

    def sources(self) -> list[Source]:
        """The systems that are running, and the judges and code that the checks ask."""
        found = list(self.systems.sources.values())
        if self._has("checker"):
            found += self.checker.sources()
        return found

    def _watched(self) -> list[Watched]:
        watched: list[Watched] = [self._suite_file, *self.sources()]
        if self._has("files"):
            watched += list(self.files.tracked.values())
        if self._has("checker"):
            watched += self.checker.files()
        return [*watched, *self._judge_pipelines.copy().values()]

    def changed(self) -> Path | None:
        """A file that a run read and that has since changed. It is safe to call this during a run."""
        for part in self._watched():
            path = part.changed()
            if path:
                return path
        return None

    def folders(self) -> set[Path]:
        return {folder for part in self._watched() for folder in part.folders()}

    def drop_stale(self) -> None:
        """Forgets what came from files that have since changed. `changed` then reports only newer saves."""
        self._suite_file = TrackedFiles(self._suite_file.root)
        self.systems.drop_stale()
        if self._has("files"):
            self.files.drop_stale()
        if self._has("checker"):
            self.checker.drop_stale()
        for path, pipeline in self._judge_pipelines.items():
            if pipeline.changed():
                self._calibrations.pop(path, None)
                pipeline.drop_stale()

    def forget(self) -> None:
        """Makes the next run ask every system afresh."""
        self.systems.close()
        if self._has("checker"):
            self.checker.close()
        self._calibrations.clear()
        while self._judge_pipelines:
            self._judge_pipelines.popitem()[1].close()

    def close(self) -> None:
        self.forget()
        self.workers.close()
        if self._has("forks"):
            self.forks.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
