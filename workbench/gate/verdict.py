"""The gate: evidence in, verdict out."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import polars as pl
from msgspec import structs
from polars import col

from workbench.base.words import count, some
from workbench.gate.chance import Flips, flips_between
from workbench.gate.change import Changes
from workbench.gate.diff import flips
from workbench.gate.evidence import Evidence, planned
from workbench.gate.fitting import (
    SOMETIMES,
    SuspectGain,
    rows_needing_gain,
    suspect_gain,
    with_known_cases_wrong,
    without_unsupported_gains,
)
from workbench.gate.judge import Judgement, line_doubts
from workbench.gate.measure import Measures
from workbench.gate.metrics import OneClassMetric
from workbench.gate.rows import LineResult
from workbench.gate.status import BLOCKING, RANK, Verdict

_ASK_FOR_REASON = "so the change may be fitted to the holdout. If it is not, say why with `workbench explain`"


def stricter_evidence(evidence: Evidence) -> Iterator[tuple[str, Evidence]]:
    """Versions of the evidence on which a pass must also hold.

    They leave out leaked cases, count wrong the cases that the candidate's files hold, take back the gains that dev
    does not account for, and swap disputed labels.
    """
    cases = evidence.cases
    needed = planned(cases, evidence.scopes)
    if leaked := int((cases["leaked"] & needed).sum()):
        yield f"without the {count(leaked, 'leaked case')}", evidence.without(cases["leaked"])
    yield from filter(None, [with_known_cases_wrong(evidence), without_unsupported_gains(evidence)])
    if disputed := int((cases["other_label"].is_not_null() & needed).sum()):
        words = f"under the other label of {count(disputed, 'disputed case')}"
        yield words, evidence.with_cases(label=pl.coalesce("other_label", "label"))
        # Disputes that the candidate would win must not make up for those that it would lose.
        right = Measures(evidence).candidate.cases()["right"]
        yield words, evidence.with_cases(label=pl.coalesce(pl.when(right).then("other_label"), "label"))


class VerdictSummary:
    """The verdict. A pass becomes undecided if a line does not hold on the evidence that `stricter_evidence` gives."""

    def __init__(
        self, judgement: Judgement, others: Iterable[tuple[str, Judgement]], gain: SuspectGain | None = None
    ) -> None:
        self.judgement = judgement
        self.doubts = list(judgement.measures.evidence.doubts)
        self.suspect_gain: SuspectGain | None = None
        """A gain that is suspect enough to stop a pass, or to warn of."""
        self.gain_needs_reason = False
        if gain:
            self._weigh(gain)
        if judgement.gates_nothing:
            self.doubts.append("the suite has no line with a bound, so nothing is required of the candidate")
        self._undecided_rows: dict[tuple[int, str | None], str] = {}
        self._resting_on_files: list[LineResult] = []
        """The rows that do not hold once the cases whose text is in the candidate's files are counted wrong."""
        for words, other in others if judgement.verdict == "pass" else ():
            blocking = other.having(*BLOCKING)
            if judgement.measures.evidence.unsupported and not other.measures.evidence.unsupported:
                self._doubt_unsupported(blocking)
                continue
            for row in blocking:
                self._undecided_rows.setdefault((row.index, row.group), f"{words} it {row.why}")
            if judgement.measures.evidence.in_files and not other.measures.evidence.in_files:
                self._resting_on_files = blocking
        open_question = judgement.verdict == "pass" and (self.doubts or self._undecided_rows)
        self.verdict: Verdict = "undecided" if open_question else judgement.verdict
        if self.verdict == "fail":
            self._excuse_outage()

    def _weigh(self, gain: SuspectGain) -> None:
        evidence = self.judgement.measures.evidence
        needing = rows_needing_gain(self.judgement, gain.borne_out) if gain.p < SOMETIMES else []
        stops = gain.stops(bool(needing))
        if stops or gain.warning:
            self.suspect_gain = gain
        if not stops or evidence.gain_reason:
            return
        self.gain_needs_reason = True
        words = gain.words
        if needing:
            words += f", and {needing[0].title} holds only by that lead"
        self.doubts.append(f"{words}, {_ASK_FOR_REASON}")

    def _doubt_unsupported(self, blocking: list[LineResult]) -> None:
        """`blocking` are the rows that do not hold without the gains that dev does not account for."""
        if not blocking or self.gain_needs_reason:
            return
        self.gain_needs_reason = True
        evidence = self.judgement.measures.evidence
        cases = count(len(set().union(*evidence.unsupported.values())), "holdout case")
        cause = f"the gain on {cases} needs words that dev could not have taught"
        if evidence.picked_among:
            tried = count(evidence.picked_among, "candidate")
            cause = f"{tried} were scored in this checkout, and dev does not explain keeping the gain on {cases}"
        self.doubts.append(f"{cause}. Without it {blocking[0].title} {blocking[0].why}, {_ASK_FOR_REASON}")

    def _excuse_outage(self) -> None:
        """Makes a line undecided if it fails only because of a server's outage, which is not the candidate's fault."""
        judgement, evidence = self.judgement, self.judgement.measures.evidence
        lost = evidence.cases.get_column("outage", default=None)
        if lost is None or not (lost := lost & planned(evidence.cases, evidence.scopes)).any():
            return
        measures = Measures(evidence.without(lost))
        failing = Judgement(measures, measures.table, judgement.lines, judgement.doubts).having("fail")
        still = {(row.index, row.group) for row in failing}
        ids = evidence.cases["id"].filter(lost)
        why = f"the server kept failing on {some(ids.head(5).to_list(), total=len(ids))}. Run it again, with --reuse"
        failed = {(row.index, row.group) for row in judgement.having("fail")}
        self._undecided_rows |= dict.fromkeys(failed - still, why)
        self.verdict = "fail" if failed & still else "undecided"

    @cached_property
    def rows(self) -> list[LineResult]:
        return [
            structs.replace(row, status="undecided", doubt=doubt)
            if (doubt := self._undecided_rows.get((row.index, row.group)))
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

    @property
    def rests_on_known_cases(self) -> bool:
        """Whether the lines hold only while the cases whose text is in the candidate's files count as right."""
        return bool(self._resting_on_files)

    def _files_problem(self) -> str:
        first, *rest = self._resting_on_files
        files = some(list(self.judgement.measures.evidence.in_files), 3)
        others = f" ({count(len(rest), 'other line')} would not hold either)" if rest else ""
        return f"holdout text is in {files}: with those cases counted wrong, {first.title} {first.why}{others}"

    @cached_property
    def problems(self) -> list[str]:
        """Every reason why the verdict is not a pass."""
        one_cause = {(row.index, row.group) for row in self._resting_on_files}
        found = [
            self.explain(row) for row in self.worst_first if row.blocks and (row.index, row.group) not in one_cause
        ]
        if self._resting_on_files:
            found.insert(0, self._files_problem())
        return found + self.doubts or list(self._undecided_rows.values())


def _per_case(cases: pl.Series, size: int) -> pl.Series:
    """How often each case's row number occurs."""
    runs = cases.sort().rle().struct.unnest()
    return pl.zeros(size, pl.UInt32, eager=True).scatter(runs["value"], runs["len"])


def _judged(measures: Measures) -> Judgement:
    return Judgement(measures, measures.table, measures.evidence.lines, line_doubts(measures))


class Gate(VerdictSummary):
    def __init__(self, evidence: Evidence) -> None:
        self.evidence, self.measures = evidence, Measures(evidence)
        others = ((words, _judged(Measures(version))) for words, version in stricter_evidence(evidence))
        super().__init__(_judged(self.measures), others, suspect_gain(self.measures))
        self.planned = evidence.needed
        self.gated = evidence.cases["gated"] & evidence.cases["counted"]
        self.cases = self.measures.candidate.cases()
        """The candidate's outcome on each case: see `decide.per_case`."""
        self.baseline_cases = self.measures.baseline.cases() if self.measures.baseline else None

    def without_pass(self, doubt: str) -> "Gate":
        """This gate, or if it passes, a copy that is undecided for this reason."""
        doubted = structs.replace(self.evidence, doubts=(*self.evidence.doubts, doubt))
        return Gate(doubted) if self.verdict == "pass" else self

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
        """The gated cases that are `broken`, `fixed` or `changed`, as `how` says."""
        return self.flips.eq_missing(how) & self.gated

    @cached_property
    def changes(self) -> Changes:
        return Changes(self.measures)

    def flips_among(self, cases: pl.Series) -> Flips | None:
        """How some cases fared against the baseline. None if it has answered none of them."""
        if self.baseline_cases is None:
            return None
        among, groups = cases & self.cases["asked"] & ~self.baseline_cases["unrun"], self.evidence.groups
        before, now = self.baseline_cases["ok"].filter(among), self.cases["ok"].filter(among)
        return flips_between(before, now, None if groups is None else groups.filter(among))

    @property
    def may_be_fitted(self) -> bool:
        """Whether a gain on the holdout may come from knowing it."""
        evidence = self.evidence
        doubted_gain = self.suspect_gain or self.gain_needs_reason or evidence.gain_reason
        return bool(evidence.in_files or evidence.files_reasons or doubted_gain)

    def cases_of(self, row: LineResult) -> tuple[pl.Series, pl.Series]:
        """The cases that a row is measured on, and those among them that count against it."""
        among, against = self.case_weights(row)
        return among > 0, against > 0

    def case_weights(self, row: LineResult) -> tuple[pl.Series, pl.Series]:
        """For each case, how much it adds to a row's denominator, and how much of that counts against the row.

        A metric of labels counts each attempt, and a metric of one class each of the attempt's entities.
        """
        scope, metric = self.evidence.scopes[row.index], row.metric
        if metric.unlabelled:
            nothing = pl.zeros(self.cases.height, pl.UInt32, eager=True)
            return nothing, nothing
        tally, inside = self.measures.candidate.for_line(row.index), self.measures.inside[row.index]
        label = row.label if row.label is not None else scope.of
        if scope.slices is not None and row.slice is not None:
            inside = inside & (scope.slices == row.slice)
        rows = tally.attempts if metric.over == "labels" else tally.cases(row.line.check)
        if metric.over in ("labels", "scores"):
            inside = inside & tally.cases()["label"].is_not_null()
        if isinstance(metric, OneClassMetric) and label is not None:
            rows = tally.of_class(label)
        elif isinstance(metric, OneClassMetric):
            # The row for all labels together counts every wrong label, as accuracy does.
            metric = structs.replace(metric, among=None, against=None)
        elif row.label is not None:
            labels = tally.by_label(tally.cases().select("case", "label"))
            with_label = labels.filter(col("label").fill_null("") == row.label)["case"]
            inside = inside & (_per_case(with_label, len(inside)) > 0)
        among = rows.with_columns(inside=inside.gather(rows["case"])).lazy().filter("inside")
        among = among if metric.among is None else among.filter(metric.among)
        failing = ~col("all_ok" if metric.over in ("cases", "calls") else "right")
        against = among.filter(failing if metric.against is None else metric.against)
        counted, faults = pl.collect_all([among.select("case"), against.select("case")], engine="in-memory")
        return _per_case(counted["case"], len(inside)), _per_case(faults["case"], len(inside))

    def explain(self, row: LineResult) -> str:
        """Says why a row blocks the gate. For a count of failures, it also names the cases."""
        lead, metric = super().explain(row), row.metric
        if row.status != "fail" or not metric.counts_faults or row.broken != ["max"] or row.group:
            return lead
        against = self.cases_of(row)[1]
        ids = self.evidence.cases["id"].filter(against)
        if row.line.max == 0 and row.line.unfiltered and metric.headline:
            lead = metric.headline(self.cases.filter(against))
        return f"{lead}: {some(ids.head(8).to_list(), total=len(ids))}"
