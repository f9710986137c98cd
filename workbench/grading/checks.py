"""Checks: what an output must do. A new kind is a function, a row in `MARKERS`, and a key in `suite/check.py`."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
from msgspec import Struct
from polars import col

from workbench.base.repo import top_of
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.model import Cases
from workbench.cases.where import matching
from workbench.grading import calls, coded, columns, text
from workbench.grading.judges import Calibrator, Judge
from workbench.grading.marking import Batch, Marker, SuiteCheck
from workbench.grading.outcomes import per_attempt, with_fault
from workbench.suite.check import CHECK_KINDS, Check
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.kinds import source_for
from workbench.systems.process import WorkerPool
from workbench.systems.source import Job, Request, Setup, Source

MARKERS: dict[str, Callable[[SuiteCheck], Marker]] = {
    "equals": text.equals,
    "contains": text.contains,
    "number": text.check_number,
    "regex": text.check_regex,
    "json_schema": coded.check_schema,
    "calls": calls.calls,
    "python": coded.python,
    "judge": Judge,
}
_NOT_ASKED = "not asked, since another check fails"


class ExportedTree(Struct, frozen=True):
    """A commit's files, whose checks are run in place of today's."""

    folder: Path
    working_tree: Path
    """Its checks may load no code from here."""


def applying(suite: Suite, cases: Cases) -> dict[str, pl.Series]:
    """For each check, the cases that meet its `where` and have the columns that it needs."""
    found = {}
    for index, check in enumerate(suite.spec.check):
        applies = _selected(suite, index, cases)
        for _, empty in _lacking(suite, index, cases):
            applies &= ~empty
        calls.check_listed(check, cases, applies)
        text.check_numbers(suite, index, cases, applies)
        found[check.name] = applies
    return found


def refuse_lacking_columns(suite: Suite, cases: Cases) -> None:
    """A gated case must not slip past a check because a cell was left empty."""
    for index, check in enumerate(suite.spec.check):
        for name, empty in _lacking(suite, index, cases):
            if empty.any() and (rows := (empty & _selected(suite, index, cases)).arg_true()).len():
                message = f"This case has no {name!r}, which the check {check.name!r} needs."
                raise cases.error(f"{message} Fill it in, or narrow the check with `where`.", rows[0])


def _selected(suite: Suite, index: int, cases: Cases) -> pl.Series:
    with suite.at("check", index, "where"):
        return matching(suite.spec.check[index].where or "true", cases)


def _lacking(suite: Suite, index: int, cases: Cases) -> list[tuple[str, pl.Series]]:
    check = suite.spec.check[index]
    with suite.at("check", index, check.kind):
        return [(name, cases.column(name).str.strip_chars().fill_null("") == "") for name in check.columns]


class Checker:
    """Applies a suite's checks. It lasts from run to run, and keeps what it asks other processes."""

    def __init__(self, workers: WorkerPool, calibrator: Calibrator | None = None) -> None:
        self.workers, self.calibrator = workers, calibrator
        self.doubts: dict[str, str] = {}
        """The checks of the last run that lines cannot rest on, and why."""
        self.warnings: list[str] = []
        self.calls = 0
        """The paid calls that its judges and their calibrations would take, if asked afresh."""
        self.answered: str | None = None
        """When the oldest stored verdict in use was given."""
        self._sources: dict[tuple[Path, str], Source] = {}
        self._tracked: dict[Path, TrackedFiles] = {}
        self._markers: dict[str, Marker] = {}
        self._checks: dict[str, Check] = {}
        self._named: set[str | None] = set()
        """The checks that a line is about."""
        self._tree: ExportedTree | None = None

    def source(self, rule: SuiteCheck, system: System, use: str | None, given: dict[str, object]) -> Source:
        root = rule.suite.root
        place = ("check", rule.number, "judge") if rule.check.judge else ("check", rule.number)
        home, shielded = (self._tree.folder, self._tree.working_tree) if self._tree else (top_of(root) or root, None)
        setup = Setup(rule.role, system, rule.suite, home, shielded, use, given, place)
        old = self._sources.get(key := (root, rule.check.name))
        if old and old.follow(setup):
            return old
        if old:
            old.close()
        self._sources[key] = new = source_for(setup, self.workers)
        new.start()
        return new

    def tracked(self, root: Path) -> TrackedFiles:
        return self._tracked.setdefault(root, TrackedFiles(root))

    def prepare(self, suite: Suite, tree: ExportedTree | None = None) -> None:
        """Begins a run, and refuses a faulty check before any system is asked."""
        self.doubts, self.warnings, self.calls, self.answered = {}, [], 0, None
        self._tree, self._tracked = tree, self._tracked | {suite.root: TrackedFiles(suite.root)}
        checks = {check.name: check for check in suite.spec.check}
        for key in [key for key in self._sources if key[0] == suite.root and key[1] not in checks]:
            self._sources.pop(key).close()
        order = sorted(enumerate(checks.values()), key=lambda each: CHECK_KINDS.index(each[1].kind))
        self._markers = {check.name: MARKERS[check.kind](SuiteCheck(suite, number, self)) for number, check in order}
        self._checks, self._named = checks, {line.check for line in suite.spec.line}

    def sources(self) -> list[Source]:
        """The judges and the code that the checks ask."""
        return list(self._sources.values())

    def apply(self, outcomes: pl.DataFrame, masks: dict[str, pl.Series], request: Request, job: Job) -> pl.DataFrame:
        """Adds `check:C` and `why:C` for each check that was prepared. `masks` are from `applying`."""
        checks = self._checks
        applies = {name: per_attempt(mask, request.attempts) for name, mask in masks.items()}
        for name, check in checks.items():
            words = "gave no output" if check.calls is None else "gave no trace"
            outcomes = with_fault(outcomes, _silent(check, outcomes) & applies[name], words)
        for name, marker in self._markers.items():
            due = applies[name] & outcomes["error"].is_null()
            skipped = pl.repeat(False, len(due), eager=True)
            if isinstance(marker, Judge):
                self._calibrate(marker, job)
                cheaper = [
                    col(columns.holds(other)).fill_null(True) for other in checks if columns.holds(other) in outcomes
                ]
                if cheaper and name not in self._named:
                    skipped = due & ~outcomes.select(pl.all_horizontal(cheaper)).to_series()
                due &= per_attempt(request.wanted, request.attempts) & ~skipped
            outcomes = _marked(outcomes, checks[name], marker, due, applies[name], request, job)
            if isinstance(marker, Judge):
                outcomes = self._note_judge(marker, outcomes, skipped, due.any())
        return outcomes

    def _calibrate(self, judge: Judge, job: Job) -> None:
        if judge.calibrating and self.calibrator and judge.calibration is None:
            judge.calibration = found = self.calibrator.calibrate(judge.calibrating, job)
            self._count(found.calls, found.judge.answered)

    def _note_judge(self, judge: Judge, outcomes: pl.DataFrame, skipped: pl.Series, asked: bool) -> pl.DataFrame:
        name, source = judge.rule.check.name, judge.source
        if asked:
            self._count(source.calls, source.identity().answered)
            self.warnings += [warning for warning in source.warnings if warning not in self.warnings]
        if doubt := judge.doubt():
            self.doubts[name] = doubt
        # A doubt reaches a line through the cases that the check applies to, so then those must include the skipped.
        said = {columns.holds(name): False if name in self.doubts else None, columns.why(name): _NOT_ASKED}
        return outcomes.with_columns(
            *(pl.when(skipped).then(pl.lit(value)).otherwise(key).alias(key) for key, value in said.items()),
            skipped.alias(columns.skipped(name)),
        )

    def _count(self, calls: int, answered: str | None) -> None:
        self.calls += calls
        self.answered = min(filter(None, (self.answered, answered)), default=None)

    def _read(self) -> list[TrackedFiles]:
        sources = [tracked for source in self.sources() for tracked in source.files()]
        return [*self._tracked.values(), *sources]

    def files(self) -> dict[Path, str]:
        """The digest of every file that the checks have read."""
        read = [*self._read(), *(self.calibrator.files() if self.calibrator else ())]
        return {tracked.root / name: digest for tracked in read for name, digest in tracked.digests().items()}

    def changed(self) -> Path | None:
        """A file that a check read, and that is no longer as it was."""
        own = next(filter(None, (tracked.changed() for tracked in self._read())), None)
        return own or (self.calibrator.changed() if self.calibrator else None)

    def folders(self) -> set[Path]:
        own = {folder for tracked in self._read() for folder in tracked.folders()}
        return own | (self.calibrator.folders() if self.calibrator else set())

    def drop_stale(self) -> None:
        """Forgets only what came from files that have changed."""
        self._tracked = {}
        for key in [key for key, source in self._sources.items() if source.changed()]:
            self._sources.pop(key).close()
        if self.calibrator:
            self.calibrator.drop_stale()

    def close(self) -> None:
        """Ends its processes, and forgets their answers."""
        self._tracked = {}
        while self._sources:
            self._sources.popitem()[1].close()
        if self.calibrator:
            self.calibrator.close()


def _silent(check: Check, outcomes: pl.DataFrame) -> pl.Expr:
    """Where the check has nothing to look at. Were that to count as not holding, it would pass when negated."""
    if check.calls is not None:
        return col("trace").is_null()
    acted = ~col("trace").fill_null("[]").is_in(["[]", ""])
    # An agent may act and say nothing. One that never has an output is likelier to call it something else.
    excused = acted & (check.python is not None or outcomes["output"].count() > 0)
    return ~col("output").str.contains(r"\S").fill_null(False) & ~excused


def _marked(
    outcomes: pl.DataFrame, check: Check, marker: Marker, due: pl.Series, applies: pl.Series, request: Request, job: Job
) -> pl.DataFrame:
    """Outcomes with one more check, put to the rows that are due."""
    blank = pl.repeat(None, len(due), dtype=pl.String, eager=True)
    marks = pl.DataFrame({"holds": blank.cast(pl.Boolean), "why": blank, "error": blank, "detail": blank})
    if due.any():
        veiled = per_attempt(request.veiled, request.attempts)
        rows = outcomes.select("case", col("output").fill_null(""), "trace", veiled=veiled).filter(due)
        marks = marker(Batch(rows, request.cases, job))
        if not due.all():
            marks = marks.select(pl.all().gather(pl.when(due).then(due.cum_sum().cast(pl.Int64) - 1)))
    holds = (marks["holds"] != check.negate).fill_null(False)
    subject = "the judge of" if check.judge else "the check"
    return outcomes.with_columns(
        pl.when(applies).then(holds).alias(columns.holds(check.name)),
        marks["why"].alias(columns.why(check.name)),
        error=pl.coalesce("error", pl.lit(f"{subject} {check.name!r} ") + marks["error"]),
        detail=pl.coalesce("detail", marks["detail"]),
    )
