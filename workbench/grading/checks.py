"""Applies a suite's checks. A new kind needs a row in `CHECK_BUILDERS` and a key in `suite/check.py`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from polars import col

from workbench.base.tracked_files import TrackedFiles
from workbench.cases.model import Cases
from workbench.cases.where import matching
from workbench.grading import call_checks, code_checks, columns, text_checks
from workbench.grading.check_interface import Batch, CheckFunction, CheckSetup
from workbench.grading.judge_usage import JudgeUsage, added_up
from workbench.grading.judges import Calibration, Judge
from workbench.grading.outcomes import per_attempt, with_fault
from workbench.suite.check import CHECK_KINDS, Check
from workbench.suite.model import Suite
from workbench.systems.job import Job
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request
from workbench.systems.source import Source
from workbench.systems.system_pool import SystemPool

if TYPE_CHECKING:
    from workbench.systems.tree import Tree

CHECK_BUILDERS: dict[str, Callable[[CheckSetup], CheckFunction]] = {
    "equals": text_checks.build_equals,
    "contains": text_checks.build_contains,
    "number": text_checks.build_number,
    "regex": text_checks.build_regex,
    "json_schema": code_checks.build_json_schema,
    "calls": call_checks.build_calls,
    "python": code_checks.build_python,
    "judge": Judge,
}
_NOT_ASKED = "not asked, since another check fails"


def applying(suite: Suite, cases: Cases, require_columns: bool = False) -> dict[str, pl.Series]:
    """For each check, the cases that meet its `where` and have the columns that it needs.

    With `require_columns` an empty cell is an error, so that a gated case cannot slip past a check.
    """
    found = {}
    for index, check in enumerate(suite.spec.check):
        with suite.at("check", index, "where"):
            applies = matching(check.where or "true", cases)
        for name in check.columns:
            with suite.at("check", index, check.kind):
                empty = cases.column(name).str.strip_chars().fill_null("") == ""
            if require_columns and (empty & applies).any():
                message = f"This case has no {name!r}, which the check {check.name!r} needs."
                first = (empty & applies).arg_true()[0]
                raise cases.error(f"{message} Fill it in, or narrow the check with `where`.", first)
            applies &= ~empty
        call_checks.refuse_unusable_lists(check, cases, applies)
        text_checks.refuse_unusable_numbers(suite, index, cases, applies)
        found[check.name] = applies
    return found


class Checker:
    """Applies a suite's checks. It lasts from run to run, so that judges and code keep their answers."""

    def __init__(self, workers: WorkerPool, calibrate: Callable[[Suite, Job], Calibration] | None = None) -> None:
        self.workers = workers
        self._calibrate = calibrate
        self.doubts: dict[str, str] = {}
        """The checks of the last run that no line may rely on, each with the reason."""
        self.warnings: list[str] = []
        self._calls: dict[tuple[str, str], int] = {}
        self._usage: dict[tuple[str, str], JudgeUsage] = {}
        """Both are by the judge or calibration, and by the system that it judged. A run may grade a system twice."""
        self.answered: str | None = None
        """When the oldest stored verdict in use was given."""
        # These two are by project root, since `--against` also runs the checks of an exported commit.
        self._pools: dict[Path, SystemPool] = {}
        self._tracked: dict[Path, TrackedFiles] = {}
        self._checks: list[tuple[Check, CheckFunction]] = []
        self._named_by_lines: set[str | None] = set()

    def prepare(self, suite: Suite, tree: "Tree | None" = None) -> None:
        """Begins a run, and refuses a faulty check before any system is asked."""
        self.doubts = {}
        self.warnings = []
        self.answered = None
        self._calls = {}
        self._usage = {}
        self._tracked[suite.root] = tracked = TrackedFiles(suite.root)
        pool = self._pools.setdefault(suite.root, SystemPool(self.workers))
        pool.close(pool.sources.keys() - {check.name for check in suite.spec.check})
        numbered = enumerate(suite.spec.check)
        cheapest_first = sorted(numbered, key=lambda pair: CHECK_KINDS.index(pair[1].kind))
        self._checks = [
            (check, CHECK_BUILDERS[check.kind](CheckSetup(suite, number, tracked, pool, tree)))
            for number, check in cheapest_first
        ]
        self._named_by_lines = {line.check for line in suite.spec.line}

    @property
    def judges(self) -> list[Judge]:
        """The judges that were prepared, in the order in which they are asked."""
        return [function for _, function in self._checks if isinstance(function, Judge)]

    @property
    def calls(self) -> int:
        """The paid calls that the judges and their calibrations would take, if asked afresh."""
        return sum(self._calls.values())

    @property
    def usage(self) -> tuple[JudgeUsage, ...]:
        """What each judge and each calibration used in the last run."""
        return added_up(self._usage.values())

    def calibrate(self, judge: Judge, job: Job) -> None:
        if judge.calibration_suite and self._calibrate and judge.calibration is None:
            judge.calibration = tested = self._calibrate(judge.calibration_suite, job)
            self._note_use("", tested.usage, tested.calls, tested.judge.answered)

    def apply(
        self, role: str, outcomes: pl.DataFrame, masks: dict[str, pl.Series], request: Request, job: Job
    ) -> pl.DataFrame:
        """Adds the columns of each check that was prepared to one system's outcomes. `masks` come from `applying`."""
        applies = {name: per_attempt(mask, request.attempts) for name, mask in masks.items()}
        for check, _ in self._checks:
            words = "gave no output" if check.calls is None else "gave no trace"
            outcomes = with_fault(outcomes, _nothing_to_check(check, outcomes) & applies[check.name], words)
        for check, function in self._checks:
            due = applies[check.name] & outcomes["error"].is_null()
            if isinstance(function, Judge):
                outcomes = self._apply_judge(role, outcomes, function, due, applies[check.name], request, job)
            else:
                outcomes = _with_check(outcomes, check, function, due, applies[check.name], request, job)
        return outcomes

    def _apply_judge(
        self,
        role: str,
        outcomes: pl.DataFrame,
        judge: Judge,
        due: pl.Series,
        applies: pl.Series,
        request: Request,
        job: Job,
    ) -> pl.DataFrame:
        """A judge costs money, so it is not asked where another check has failed, unless a line is about it."""
        check = judge.setup.check
        source = judge.source
        self.calibrate(judge, job)
        skipped = pl.repeat(False, len(due), eager=True)
        earlier = columns.named(outcomes.columns, columns.holds(""))
        if earlier and check.name not in self._named_by_lines:
            all_hold = pl.all_horizontal(col(name).fill_null(True) for name in earlier)
            skipped = due & ~outcomes.select(all_hold).to_series()
        due &= per_attempt(request.wanted, request.attempts) & ~skipped
        outcomes = _with_check(outcomes, check, judge, due, applies, request, job)
        if due.any():
            self._note_use(role, judge.usage, source.remarks.calls, source.identity().answered)
            self.warnings += [warning for warning in source.remarks.warnings if warning not in self.warnings]
        doubt = judge.doubt()
        if doubt:
            self.doubts[check.name] = doubt
        # A doubt affects only the lines over cases where the check is not null, so then the skipped cases get False.
        holds_if_skipped = False if doubt else None
        holds = columns.holds(check.name)
        why = columns.why(check.name)
        return outcomes.with_columns(
            pl.when(skipped).then(pl.lit(holds_if_skipped)).otherwise(holds).alias(holds),
            pl.when(skipped).then(pl.lit(_NOT_ASKED)).otherwise(why).alias(why),
            skipped.alias(columns.skipped(check.name)),
        )

    def _note_use(self, role: str, usage: JudgeUsage, paid_calls: int, answered: str | None) -> None:
        self._usage[usage.name, role] = usage
        self._calls[usage.name, role] = paid_calls
        self.answered = min(filter(None, (self.answered, answered)), default=None)

    def sources(self) -> list[Source]:
        """The judges and the code that the checks ask."""
        sources: list[Source] = []
        for pool in list(self._pools.values()):
            sources.extend(pool.sources.values())
        return sources

    def files(self) -> list[TrackedFiles]:
        files = list(self._tracked.values())
        for source in self.sources():
            files += source.files()
        return files

    def drop_stale(self) -> None:
        """Forgets only what came from files that have changed."""
        self._tracked = {}
        for pool in self._pools.values():
            pool.drop_stale()

    def close(self) -> None:
        """Ends its processes, and forgets their answers."""
        self._tracked = {}
        while self._pools:
            self._pools.popitem()[1].close()


def _nothing_to_check(check: Check, outcomes: pl.DataFrame) -> pl.Expr:
    """The rows with no output or trace. They are unrun, since a negated check would otherwise pass on them."""
    if check.calls is not None:
        return col("trace").is_null()
    acted = ~col("trace").fill_null("[]").is_in(["[]", ""])
    # An agent may call tools and say nothing. If it never has an output, it probably uses another name for it.
    excused = acted & (check.python is not None or outcomes["output"].count() > 0)
    return ~col("output").str.contains(r"\S").fill_null(False) & ~excused


def _with_check(
    outcomes: pl.DataFrame,
    check: Check,
    function: CheckFunction,
    due: pl.Series,
    applies: pl.Series,
    request: Request,
    job: Job,
) -> pl.DataFrame:
    """Outcomes with one more check, which is run on the rows that are `due`."""
    blank = pl.repeat(None, len(due), dtype=pl.String, eager=True)
    results = pl.DataFrame({"holds": blank.cast(pl.Boolean), "why": blank, "error": blank, "detail": blank})
    if due.any():
        veiled = per_attempt(request.veiled, request.attempts)
        output = col("output").fill_null("")
        rows = outcomes.select("case", output, "trace", veiled=veiled).filter(due)
        results = function(Batch(rows, request.cases, job))
        if not due.all():
            place_among_due = due.cum_sum().cast(pl.Int64) - 1
            results = results.select(pl.all().gather(pl.when(due).then(place_among_due)))
    holds = (results["holds"] != check.negate).fill_null(False)
    subject = "the judge of" if check.judge else "the check"
    return outcomes.with_columns(
        pl.when(applies).then(holds).alias(columns.holds(check.name)),
        results["why"].alias(columns.why(check.name)),
        error=pl.coalesce("error", pl.lit(f"{subject} {check.name!r} ") + results["error"]),
        detail=pl.coalesce("detail", results["detail"]),
    )
