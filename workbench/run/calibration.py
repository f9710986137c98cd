"""Runs the suites that calibrate judges, for the checks that rest on them."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from workbench.base.tracked_files import TrackedFiles, Watched
from workbench.gate.metrics import metric_named
from workbench.grading.judges import Calibration
from workbench.result.result import Result
from workbench.run.steps import CurrentRun
from workbench.suite.model import Suite
from workbench.suite.template import input_columns
from workbench.systems.source import Job, NeedsApproval


class SuiteRunner(Watched, Protocol):
    """The part of a `Pipeline` that is needed here. A pipeline has calibrations, so this module cannot import it."""

    def gate(self, suite: Suite, job: Job) -> CurrentRun: ...

    def tracked(self) -> list[TrackedFiles]: ...

    def drop_stale(self) -> None: ...

    def close(self) -> None: ...


class Calibrations:
    """Each suite keeps its pipeline, and its result until one of its files changes."""

    def __init__(self, new_pipeline: Callable[[Path], SuiteRunner]) -> None:
        self._new_pipeline = new_pipeline
        self._pipelines: dict[Path, SuiteRunner] = {}
        self._found: dict[Path, tuple[str, Calibration]] = {}

    def calibrate(self, suite: Suite, job: Job) -> Calibration:
        text, found = self._found.get(suite.path, ("", None))
        if found and text == suite.text:
            return found
        if suite.path not in self._pipelines:
            self._pipelines[suite.path] = self._new_pipeline(suite.path)
        try:
            run = self._pipelines[suite.path].gate(suite, job)
        except NeedsApproval as waiting:
            raise NeedsApproval(f"calibration in {suite.name}", waiting.calls, waiting.paid, "judging") from None
        result, cases = run.result, run.cases
        optional = frozenset(name for name in input_columns(suite.spec.input) if cases.column(name).has_nulls())
        found = Calibration(result.provenance.candidate, _problem(result), optional, result.calls)
        self._found[suite.path] = suite.text, found
        return found

    def files(self) -> list[TrackedFiles]:
        return [tracked for pipeline in self._pipelines.values() for tracked in pipeline.tracked()]

    def changed(self) -> Path | None:
        return next(filter(None, (pipeline.changed() for pipeline in list(self._pipelines.values()))), None)

    def folders(self) -> set[Path]:
        return {folder for pipeline in list(self._pipelines.values()) for folder in pipeline.folders()}

    def drop_stale(self) -> None:
        for path, pipeline in self._pipelines.items():
            if pipeline.changed():
                self._found.pop(path, None)
                pipeline.drop_stale()

    def close(self) -> None:
        self._found.clear()
        while self._pipelines:
            self._pipelines.popitem()[1].close()


def _problem(result: Result) -> str | None:
    if not result.passed:
        return f"{'fails' if result.verdict == 'fail' else 'is undecided'} ({result.problems[0]})"
    if len(result.cases.meta["label"].filter(result.gate.gated).drop_nulls().unique()) < 2:
        return "does not gate both answers that should pass and answers that should fail"
    floors = [metric_named(line.metric) for line in result.suite.spec.line if line.min and not line.field]
    if not any(it.over == "labels" or (it.topic in ("pass rate", "consistency") and not it.count) for it in floors):
        return "sets no floor on agreement, such as a `min` for accuracy or kappa"
    if ", " in (result.provenance.candidate.model or ""):
        return f"was answered by several models ({result.provenance.candidate.model})"
    return None
