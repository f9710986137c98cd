"""Compares dev with the holdout: the share of each that passes, and whether dev is pulling ahead."""

from math import sqrt
from threading import Lock

import polars as pl
from msgspec import Struct, structs

from workbench.gate.evidence import Evidence
from workbench.gate.verdict import Gate
from workbench.result.result import Result

LEAST_WIDENING = 0.05
SIGMAS = 2
"""A gap has widened when dev gained this much more than the holdout, and by this many standard errors."""
_DEV_GATE_LOCK = Lock()


class SplitScore(Struct, frozen=True):
    split: str
    passed: int
    cases: int
    compared: int = 0
    """The cases that an older system answered too."""
    fixed: int = 0
    broken: int = 0

    @property
    def share(self) -> float:
        return self.passed / self.cases

    @property
    def figure(self) -> str:
        """The share, which does not round up to 1.00 while a case fails."""
        if self.passed >= self.cases:
            return "1.00"
        return f"{min(self.share, 0.99):.2f}"

    @property
    def change(self) -> float:
        return (self.fixed - self.broken) / (self.compared or 1)

    @property
    def flips(self) -> str:
        return f"{self.fixed:,} fixed, {self.broken:,} broken"

    @property
    def variance(self) -> float:
        """The sampling variance of `change`."""
        return ((self.fixed + self.broken) / self.compared - self.change**2) / self.compared


def _holdout_cases(result: Result) -> pl.Series:
    """A suite that gates dev may share its file with another suite's holdout, which is veiled too."""
    return result.cases.meta["holdout"] | result.veiled | result.cases.meta["split"].is_null()


def dev_cases(result: Result) -> pl.Series | None:
    """The dev cases that were run. None if the suite has none apart from its must-pass cases."""
    dev = result.cases.dev & ~_holdout_cases(result) & result.gate.cases["asked"]
    # A paid system is asked about dev's must-pass cases alone, and those are no sample to tune on.
    return dev if (dev & ~result.cases.meta["must_pass"]).any() else None


def split_cases(result: Result) -> dict[str, pl.Series]:
    """The cases of dev and of the holdout, by name. Without dev, it has only the gated cases."""
    dev = dev_cases(result)
    if dev is None:
        return {result.split or "cases": result.gate.gated}
    holdout = result.suite.spec.split.strip().lower()
    dev_name = "other" if holdout == "dev" else "dev"
    return {dev_name: dev, holdout: result.cases.meta["holdout"]}


def gates_holdout(result: Result) -> bool:
    return bool((result.gate.gated & _holdout_cases(result)).any())


def on_dev(result: Result, evidence: Evidence) -> Evidence | None:
    """The same gate on dev. None where there is no dev, or where the gate is not on the holdout anyway."""
    holdout = _holdout_cases(result)
    dev = dev_cases(result)
    if dev is None or not gates_holdout(result):
        return None
    # A line that names the holdout moves to dev with the rest.
    scopes = list(evidence.scopes)
    for index, scope in enumerate(scopes):
        if scope.split is not None and (scope.split & holdout).any():
            scopes[index] = structs.replace(scope, split=None)
    return structs.replace(evidence.on("dev", dev), scopes=tuple(scopes))


def dev_gate(result: Result) -> Gate | None:
    """The result's gate on dev. It is cached on the result, since both the Gate pane and What-if show it."""
    kept: dict[str, Gate | None] = vars(result)
    with _DEV_GATE_LOCK:
        if "dev_gate" not in kept:
            kept["dev_gate"] = _new_dev_gate(result)
    return kept["dev_gate"]


def _new_dev_gate(result: Result) -> Gate | None:
    evidence = on_dev(result, result.gate.evidence)
    if evidence is None:
        return None
    return Gate(evidence, result.gate.measures.on_other_cases(evidence))


def passes(result: Result) -> pl.Series:
    """Whether the candidate passes each case. Null where it was not asked."""
    return result.gate.cases.select(pl.when("asked").then("ok")).to_series()


def baseline_passes(result: Result) -> pl.Series | None:
    """Whether the baseline passes each case. Null where it has no answer."""
    old = result.gate.baseline_cases
    if old is None:
        return None
    has_answer = pl.col("present") & ~pl.col("unrun")
    return old.select(pl.when(has_answer).then("ok")).to_series()


def split_score(name: str, cases: pl.Series, passed: pl.Series, passed_before: pl.Series | None) -> SplitScore:
    """The score of the cases in a mask, leaving out those that were not run."""
    now = passed.filter(cases)
    if passed_before is None:
        return SplitScore(name, int(now.sum()), now.count())
    before = passed_before.filter(cases)
    compared = int((before.is_not_null() & now.is_not_null()).sum())
    fixed = int((now & ~before).sum())
    broken = int((before & ~now).sum())
    return SplitScore(name, int(now.sum()), now.count(), compared, fixed, broken)


def scores(result: Result, passed: pl.Series, passed_before: pl.Series | None) -> list[SplitScore]:
    """A score for each of `split_cases`, with dev first. `passed_before` is the older system's, if there is one."""
    found = [split_score(name, cases, passed, passed_before) for name, cases in split_cases(result).items()]
    return [score for score in found if score.cases]


def is_widening(found: list[SplitScore]) -> bool:
    """Whether dev is ahead of the holdout, and has gained more than it by a margin that chance would rarely give."""
    if len(found) < 2 or not all(score.compared for score in found):
        return False
    dev, holdout = found
    least = max(LEAST_WIDENING, SIGMAS * sqrt(dev.variance + holdout.variance))
    return dev.share > holdout.share and dev.change - holdout.change >= least


def countable_breaks(result: Result) -> pl.Series | None:
    """The veiled cases that an analysis may count when an edit has broken them. None while no holdout line fails.

    A count for each edit would let people keep the edits that suit the holdout, so no gain there is ever counted.
    """
    gate = result.gate
    veiled = result.veiled
    if any(setting.startswith("baseline ") for setting in result.suite.overridden):
        return None  # A baseline that is made for the purpose would turn each edit's gain into a break.
    failing = [row for row in gate.worst_first if row.status == "fail"]
    counted_against = (gate.cases_of(row)[1] for row in failing)
    if not any((cases & veiled).any() for cases in counted_against):
        return None
    broken = veiled & ~gate.cases["ok"]
    # Otherwise, taking out words that were added only to be tried would show what each of them had gained.
    return broken if gate.baseline_cases is None else broken & gate.baseline_cases["ok"]
