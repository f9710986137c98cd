"""The gate: evidence in, verdict out."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import polars as pl
from msgspec import structs

from workbench.base.words import count, some
from workbench.gate.diff import flips
from workbench.gate.evidence import Evidence, planned
from workbench.gate.judge import Judgement, line_doubts
from workbench.gate.measure import Measures
from workbench.gate.metrics import METRICS
from workbench.gate.rows import LineResult
from workbench.gate.status import BLOCKING, RANK, Verdict

col = pl.col


def other_worlds(evidence: Evidence) -> Iterator[tuple[str, Evidence]]:
    """A pass must also hold in each of these."""
    cases = evidence.cases
    needed = planned(cases, evidence.scopes)
    if leaked := int((cases["leaked"] & needed).sum()):
        yield f"without the {count(leaked, 'leaked case')}", evidence.without(cases["leaked"])
    if disputed := int((cases["other_label"].is_not_null() & needed).sum()):
        words = f"under the other label of {count(disputed, 'disputed case')}"
        yield words, evidence.with_cases(label=pl.coalesce("other_label", "label"))
        # Disputes that the candidate would win must not make up for those that it would lose.
        right = Measures(evidence).candidate.cases()["right"]
        yield words, evidence.with_cases(label=pl.coalesce(pl.when(right).then("other_label"), "label"))


class VerdictSummary:
    """The verdict, given the lines' judgement in this world and, only if that is a pass, in the others."""

    def __init__(self, judgement: Judgement, others: Iterable[tuple[str, Judgement]]) -> None:
        self.judgement = judgement
        self.doubts = list(judgement.measures.evidence.doubts)
        if judgement.gates_nothing:
            self.doubts.append("the suite has no line with a bound, so nothing is required of the candidate")
        self._shaky: dict[tuple[int, str | None], str] = {}
        for words, other in others if judgement.verdict == "pass" else ():
            for row in other.having(*BLOCKING):
                self._shaky.setdefault((row.index, row.group), f"{words} it {row.why}")
        open_question = judgement.verdict == "pass" and (self.doubts or self._shaky)
        self.verdict: Verdict = "undecided" if open_question else judgement.verdict

    @cached_property
    def rows(self) -> list[LineResult]:
        return [
            structs.replace(row, status="undecided", doubt=doubt)
            if (doubt := self._shaky.get((row.index, row.group)))
            else row
            for row in self.judgement.rows
        ]

    @cached_property
    def worst_first(self) -> list[LineResult]:
        def rank(row: LineResult) -> tuple[int, bool]:
            # Unrun and must-pass cases are the likeliest cause of whatever else fails.
            is_cause = row.status == "fail" and row.metric.headline is not None
            return RANK[row.status], not is_cause

        return sorted(self.rows, key=rank)

    def explain(self, row: LineResult) -> str:
        return f"{row.title} {row.why}"

    @cached_property
    def problems(self) -> list[str]:
        """Every reason why it is not a pass."""
        found = [self.explain(row) for row in self.worst_first if row.blocks]
        return found + self.doubts or list(self._shaky.values())


def _judged(measures: Measures) -> Judgement:
    return Judgement(measures, measures.table, measures.evidence.lines, line_doubts(measures))


class Gate(VerdictSummary):
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.measures = evidence, Measures(evidence)
        others = ((words, _judged(Measures(world))) for words, world in other_worlds(evidence))
        super().__init__(_judged(self.measures), others)
        self.planned = planned(evidence.cases, evidence.scopes) & evidence.cases["counted"]
        self.gated = evidence.cases["gated"] & evidence.cases["counted"]
        self.cases = self.measures.candidate.cases()
        """The candidate's outcome on each case: see `decide.per_case`."""
        self.baseline_cases = self.measures.baseline.cases() if self.measures.baseline else None

    def ids(self, cases: pl.Series) -> list[str]:
        return self.evidence.cases["id"].filter(cases).to_list()

    @cached_property
    def unrun(self) -> pl.Series:
        return self.cases["unrun"] & self.planned

    @cached_property
    def must_pass_failures(self) -> pl.Series:
        return self.cases["must_pass"] & ~self.cases["all_ok"] & self.planned

    @cached_property
    def sometimes(self) -> pl.Series:
        return (self.cases["passes"] > 0) & ~self.cases["all_ok"]

    @cached_property
    def flips(self) -> pl.Series:
        """For each case in any split: `broken`, `fixed`, `changed` or null."""
        return flips(self.cases, self.baseline_cases)

    def flipped(self, how: str) -> pl.Series:
        """Among the gated cases."""
        return self.flips.eq_missing(how) & self.gated

    def cases_of(self, row: LineResult) -> tuple[pl.Series, pl.Series]:
        """The cases behind a row, and those among them that count against it."""
        scope, metric = self.evidence.scopes[row.index], row.metric
        cases, inside = self.measures.candidate.cases(row.line.check), self.measures.inside[row.index]
        if scope.slices is not None and row.slice is not None:
            inside &= scope.slices == row.slice
        if metric.one_class:
            label = row.label if row.label is not None else scope.of
            cases = cases.with_columns(has=col("label").eq_missing(label), given=col("predicted").eq_missing(label))
            # Behind the row for all labels together stands every wrong label.
            metric = metric if label is not None else METRICS["accuracy"]
        elif row.label is not None:
            inside &= cases["label"].fill_null("") == row.label
        if metric.over in ("labels", "scores"):
            inside &= cases["label"].is_not_null()
        among = inside if metric.among is None else inside & cases.select(metric.among).to_series()
        failing = ~col("all_ok" if metric.over in ("cases", "calls") else "right")
        return among, among & cases.select(failing if metric.against is None else metric.against).to_series()

    def explain(self, row: LineResult) -> str:
        """For a count of failures, also which cases they are."""
        lead, metric = super().explain(row), row.metric
        if row.status != "fail" or not metric.counts_faults or row.broken != ["max"] or row.group:
            return lead
        against = self.cases_of(row)[1]
        ids = self.evidence.cases["id"].filter(against)
        if row.line.max == 0 and row.line.unfiltered and metric.headline:
            lead = metric.headline(self.cases.filter(against))
        return f"{lead}: {some(ids.head(8).to_list(), total=len(ids))}"
