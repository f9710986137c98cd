"""What the search wants: every line to hold on dev and the must-pass cases, and then the most dev cases right.

No outcome of a holdout case is read here. Of the real gate, it knows only which lines fail, as its user does.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import polars as pl
from msgspec import structs

from workbench.analysis.fix.draft import Draft
from workbench.gate.evidence import Side
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.result.splits import gates_holdout, on_dev

MOST_STEPS = 60
MOST_PHRASES = 24
"""Once the gain is kept, a patch grows to no more new phrases than a person will read."""
_WITH_PHRASES = ("narrow", "exception", "add")
FLOOR_STEPS = 20
"""Dev cannot tell when a floor on the holdout is reached, so the search for one ends after this many steps."""

RowKey = tuple[int, str | None, bool]


class Faults(NamedTuple):
    """Fewer is better, and the first counts before the second."""

    must_pass: int
    shortfall: float
    """By how many cases, roughly, the lines are missed."""


@dataclass(frozen=True)
class Stage:
    """A part of the search."""

    targets: Callable[[Draft], set[int]]
    """The failing cases that a step must mend at least one of."""
    is_urgent: bool = False
    """An urgent step must lessen the faults, whatever it costs. Any other must gain cases, and add no fault."""
    most_steps: int = MOST_STEPS
    steps: Literal["any", "undo", "add"] = "any"
    """The kinds of step that it may take."""
    least_worth: float = 0.1
    """A step that is not urgent must gain this many cases, beyond its size and what may be luck."""
    at_once: int = 4
    """After this many steps that are not urgent, the next are proposed afresh. Fewer is slower, and finds more."""


class Goal:
    def __init__(self, start: Draft, with_lines: bool = True) -> None:
        """Without lines, only must-pass cases are faults."""
        self.start = start
        self.with_lines = with_lines
        run = start.original.rule_set.run
        self.readable = set(start.original.rule_set.cases["case"])
        meta = run.plan.cases.meta
        self.must_pass = self.readable.intersection(meta["must_pass"].arg_true())
        self.passed_before: set[int] = set()
        self.failed_before: set[int] = set()
        """A case is in neither set if the baseline was not asked about it."""
        old = run.result.gate.baseline_cases
        if old is not None:
            self.passed_before = self.readable.intersection(old["ok"].arg_true())
            self.failed_before = self.readable.intersection((old["asked"] & ~old["ok"]).arg_true())
        evidence = on_dev(run.result, run.evidence) or run.evidence
        self.is_on_dev = gates_holdout(run.result)
        """Whether dev stands in for the cases that the real gate judges."""
        if self.is_on_dev:
            evidence = evidence.with_cases(gated=run.plan.cases.dev)
        is_readable = pl.repeat(False, meta.height, eager=True).scatter(sorted(self.readable), True)
        self._evidence = structs.replace(evidence.without(~is_readable), churn={})
        self._gates: WeakKeyDictionary[Draft, Gate] = WeakKeyDictionary()
        self._failing_for_real = [row for row in run.result.gate.rows if row.status == "fail"]
        # Dev may be harder than the holdout. A line that fails on dev alone must only get no worse.
        real = {_key(row) for row in self._failing_for_real}
        self._allowed: dict[RowKey, float] = {}
        for row in self._rows(start):
            if _key(row) not in real:
                self._allowed[_key(row)] = _shortfall(row)

    def gate(self, draft: Draft) -> Gate:
        if draft not in self._gates:
            side = Side(draft.outcomes, self._evidence.candidate.threshold)
            self._gates[draft] = Gate(structs.replace(self._evidence, candidate=side))
        return self._gates[draft]

    def failing_rows(self, draft: Draft) -> list[LineResult]:
        return [row for row in self._rows(draft) if self._missed_by(row) > 0]

    def _rows(self, draft: Draft) -> list[LineResult]:
        return self.gate(draft).worst_first if self.with_lines else []

    def _missed_by(self, row: LineResult) -> float:
        allowed = self._allowed.get(_key(row), 0)
        return max(0, round(_shortfall(row) - allowed, 6))

    def surely_fails(self, draft: Draft) -> bool:
        """Whether the gate would fail whatever the holdout says: on a must-pass case, or on a line about dev."""
        if self.must_pass - draft.passing:
            return True
        failing = [row for row in self._rows(draft) if row.status == "fail"]
        if not self.is_on_dev:
            return bool(failing)
        return any(self._evidence.scopes[row.index].split is not None for row in failing)

    def faults(self, draft: Draft) -> Faults:
        must_pass = len(self.must_pass - draft.passing)
        shortfall = sum(self._missed_by(row) for row in self._rows(draft))
        return Faults(must_pass, shortfall)

    def stages(self) -> Iterator[Stage]:
        yield Stage(lambda draft: self.must_pass - draft.passing, is_urgent=True)
        yield Stage(lambda draft: self._against(draft, counts_only=True), is_urgent=True)
        yield Stage(self._lost, steps="add")
        others = [row for row in self._failing_for_real if row.metric.headline is None]
        if others:
            yield Stage(self.broken)
        yield Stage(self._against)
        yield Stage(self._against, is_urgent=True)
        floors = {_key(row) for row in others if _is_a_new_height(row)}
        if floors:
            yield Stage(partial(self._until_well_above, floors), most_steps=FLOOR_STEPS, least_worth=1)

    def _until_well_above(self, floors: set[RowKey], draft: Draft) -> set[int]:
        """Every failing case, until dev clears each floor by half of what it first missed it by."""
        first = self._margins(self.start)
        now = self._margins(draft)
        for key in floors:
            missed_by = -first.get(key, 0)
            is_well_above = missed_by > 0 and now.get(key, 0) >= missed_by / 2
            if not is_well_above:
                return self.readable - draft.passing
        return set()

    def _margins(self, draft: Draft) -> dict[RowKey, float]:
        return {_key(row): row.margin or 0 for row in self._rows(draft)}

    def broken(self, draft: Draft) -> set[int]:
        """The cases that the baseline passes, and the draft does not."""
        return self.passed_before - draft.passing

    def _lost(self, draft: Draft) -> set[int]:
        """The cases that the patch has cost. Gains on dev flatter a phrase, so it wins back more than it must."""
        lost = self.start.passing - draft.passing
        surplus = len(draft.passing) - len(self.start.passing)
        if surplus >= len(lost):
            return set()
        if surplus >= 0 and _new_phrases(draft) >= MOST_PHRASES:
            return set()
        return lost

    def _against(self, draft: Draft, counts_only: bool = False) -> set[int]:
        """The cases that count against a line that fails on dev."""
        rows = self.failing_rows(draft)
        if counts_only:
            rows = [row for row in rows if row.metric.counts_faults]
        cases: set[int] = set()
        for row in rows[:20]:
            if not row.metric.counts_size:
                _, counts_against = self.gate(draft).cases_of(row)
                cases.update(counts_against.arg_true())
        return cases - draft.passing


def _new_phrases(draft: Draft) -> int:
    """How many phrases the patch adds to the rules."""
    added = 0
    for step in draft.steps:
        if step.kind in _WITH_PHRASES:
            added += len(step.after)
        if step.kind == "narrow":
            added -= 1  # The old phrase is gone.
    return added


def _key(row: LineResult) -> RowKey:
    return row.index, row.group, row.together


def _shortfall(row: LineResult) -> float:
    if row.status != "fail" or row.margin is None:
        return 0
    if row.metric.count:
        return -row.margin
    return -row.margin * max(row.n, 1)


def _is_a_new_height(row: LineResult) -> bool:
    """Whether the baseline would fail this line too, so that mending what the change broke cannot be enough."""
    if row.metric.counts_size or row.metric.compares or row.metric.over not in ("labels", "scores", "cases"):
        return False
    for key in {"min", "max"}.intersection(row.broken):
        bound = row.bounds[key]
        assert not isinstance(bound, str)
        if row.baseline is None:
            return True
        if key == "min" and row.baseline < bound:
            return True
        if key == "max" and row.baseline > bound:
            return True
    return False
