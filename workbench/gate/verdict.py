"""The gate: evidence in, verdict out."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import polars as pl
from msgspec import structs
from polars import col

from workbench.base.words import count, some
from workbench.gate.chance import Flips, flips_between
from workbench.gate.change import Changes
from workbench.gate.diff import broken, flips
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
_ASK_FOR_CASES = (
    "so the change may be fitted to the holdout. Judge it on new holdout cases, "
    "or say why it is not fitted with `workbench explain`"
)
_ASK_FOR_DEV = (
    "so the change may be fitted to the holdout. Fix more of dev's failures, add dev cases that need the change, "
    "or say why it is not fitted with `workbench explain`"
)
_RowKey = tuple[int, str | None]


def _key(row: LineResult) -> _RowKey:
    return row.index, row.group


def stricter_evidence(evidence: Evidence) -> Iterator[tuple[str, Evidence]]:
    """Versions of the evidence on which a pass must also hold.

    They leave out leaked cases, count wrong the cases that the candidate's files hold, take back the gains that dev
    does not account for, and swap disputed labels.
    """
    cases = evidence.cases
    needed = planned(cases, evidence.scopes)
    leaked = int((cases["leaked"] & needed).sum())
    if leaked:
        yield f"without the {count(leaked, 'leaked case')}", evidence.without(cases["leaked"])
    yield from filter(None, [with_known_cases_wrong(evidence), without_unsupported_gains(evidence)])
    disputed = int((cases["other_label"].is_not_null() & needed).sum())
    if disputed:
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
        self._undecided_rows: dict[_RowKey, str] = {}
        """The rows that are undecided whatever their own status, each with the reason."""
        self._resting_on_files: list[LineResult] = []
        """The rows that do not hold once the cases whose text is in the candidate's files are counted wrong."""
        self.verdict: Verdict = judgement.verdict
        if judgement.verdict == "pass":
            for words, other in others:
                self._check_stricter(words, other)
            if self.doubts or self._undecided_rows:
                self.verdict = "undecided"
        elif judgement.verdict == "fail":
            self._excuse_outage()

    def _check_stricter(self, words: str, other: Judgement) -> None:
        """Notes the rows that do not hold on a stricter version of the evidence."""
        evidence = self.judgement.measures.evidence
        version = other.measures.evidence
        blocking = other.having(*BLOCKING)
        # A version no longer lists the cases that it has dealt with, which tells the versions apart.
        if evidence.unsupported and not version.unsupported:
            self._doubt_unsupported(blocking)
            return
        for row in blocking:
            self._undecided_rows.setdefault(_key(row), f"{words} it {row.why}")
        if evidence.in_files and not version.in_files:
            self._resting_on_files = blocking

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
        if evidence.picked_among:
            tried = count(evidence.picked_among, "candidate")
            cause = f"{tried} were scored on the holdout, and edits were kept that gained there and not on dev"
            remedy = _ASK_FOR_CASES
        else:
            cases = count(len(set().union(*evidence.unsupported.values())), "holdout case")
            cause = f"the gain on {cases} needs words that dev does not tie to their labels"
            remedy = _ASK_FOR_DEV
        self.doubts.append(f"{cause}. Without the gain {blocking[0].title} {blocking[0].why}, {remedy}")

    def _excuse_outage(self) -> None:
        """Makes a line undecided if it fails only because of a server's outage, which is not the candidate's fault."""
        judgement = self.judgement
        evidence = judgement.measures.evidence
        if "outage" not in evidence.cases:
            return
        lost = evidence.cases["outage"] & planned(evidence.cases, evidence.scopes)
        if not lost.any():
            return
        measures = Measures(evidence.without(lost))
        without_lost = Judgement(measures, measures.table, judgement.lines, judgement.doubts)
        failing = {_key(row) for row in judgement.having("fail")}
        still_failing = failing & {_key(row) for row in without_lost.having("fail")}
        ids = evidence.cases["id"].filter(lost)
        why = f"the server kept failing on {some(ids.head(5).to_list(), total=len(ids))}. Run it again, with --reuse"
        self._undecided_rows |= dict.fromkeys(failing - still_failing, why)
        if not still_failing:
            self.verdict = "undecided"

    @cached_property
    def rows(self) -> list[LineResult]:
        rows = []
        for row in self.judgement.rows:
            doubt = self._undecided_rows.get(_key(row))
            if doubt:
                rows.append(structs.replace(row, status="undecided", doubt=doubt))
            else:
                rows.append(row)
        return rows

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
        problems = []
        if self._resting_on_files:
            problems.append(self._files_problem())
        covered = {_key(row) for row in self._resting_on_files}
        for row in self.worst_first:
            if row.blocks and _key(row) not in covered:
                problems.append(self.explain(row))
        problems += self.doubts
        # A row that blocks on stricter evidence may have no counterpart among `rows`.
        return problems or list(self._undecided_rows.values())


def _per_case(cases: pl.Series, size: int) -> pl.Series:
    """How often each case's row number occurs."""
    runs = cases.sort().rle().struct.unnest()
    return pl.zeros(size, pl.UInt32, eager=True).scatter(runs["value"], runs["len"])


def _judged(measures: Measures) -> Judgement:
    return Judgement(measures, measures.table, measures.evidence.lines, line_doubts(measures))


class Gate(VerdictSummary):
    def __init__(self, evidence: Evidence, measures: Measures | None = None) -> None:
        """If the caller already has this evidence's `measures`, passing them saves time."""
        self.evidence = evidence
        self.measures = measures or Measures(evidence)
        # These are judged only if the lines hold.
        others = ((words, _judged(Measures(version))) for words, version in stricter_evidence(evidence))
        super().__init__(_judged(self.measures), others, suspect_gain(self.measures))
        self.planned = evidence.needed
        self.gated = evidence.cases["gated"] & evidence.cases["counted"]
        self.cases = self.measures.candidate.cases()
        """The candidate's outcome on each case: see `decide.per_case`."""
        self.baseline_cases = self.measures.baseline.cases() if self.measures.baseline else None

    def without_pass(self, doubt: str) -> "Gate":
        """This gate, or if it passes, a copy that is undecided for this reason."""
        if self.verdict != "pass":
            return self
        return Gate(structs.replace(self.evidence, doubts=(*self.evidence.doubts, doubt)))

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

    @property
    def has_broken_case(self) -> bool:
        """Whether a case of any split is broken."""
        return self.baseline_cases is not None and broken(self.cases, self.baseline_cases).any()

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
        among = cases & self.cases["asked"] & ~self.baseline_cases["unrun"]
        before = self.baseline_cases["ok"].filter(among)
        now = self.cases["ok"].filter(among)
        groups = self.evidence.groups
        if groups is not None:
            groups = groups.filter(among)
        return flips_between(before, now, groups)

    @property
    def may_be_fitted(self) -> bool:
        """Whether a gain on the holdout may come from knowing it."""
        evidence = self.evidence
        doubted_gain = self.suspect_gain or self.gain_needs_reason or evidence.gain_reason
        return bool(evidence.in_files or evidence.files_reasons or evidence.picked_among or doubted_gain)

    def cases_of(self, row: LineResult) -> tuple[pl.Series, pl.Series]:
        """The cases that a row is measured on, and those among them that count against it."""
        among, against = self.case_weights(row)
        return among > 0, against > 0

    def case_weights(self, row: LineResult) -> tuple[pl.Series, pl.Series]:
        """For each case, how much it adds to a row's denominator, and how much of that counts against the row.

        A metric of labels counts each attempt, and a metric of one class each of the attempt's entities.
        """
        metric = row.metric
        size = self.cases.height
        if metric.unlabelled:
            nothing = pl.zeros(size, pl.UInt32, eager=True)
            return nothing, nothing
        tally = self.measures.candidate.for_line(row.index)
        label = row.label if row.label is not None else self.evidence.scopes[row.index].of
        if isinstance(metric, OneClassMetric) and label is not None:
            rows = tally.of_class(label)
        elif isinstance(metric, OneClassMetric):
            # The row for all labels together counts every wrong label, as accuracy does.
            rows = tally.attempts
            metric = structs.replace(metric, among=None, against=None)
        elif metric.over == "labels":
            rows = tally.attempts
        else:
            rows = tally.cases(row.line.check)

        among = rows.with_columns(inside=self._in_group(row).gather(rows["case"])).lazy().filter("inside")
        if metric.among is not None:
            among = among.filter(metric.among)
        if metric.against is not None:
            against = among.filter(metric.against)
        elif metric.over in ("cases", "calls"):
            against = among.filter(~col("all_ok"))
        else:
            against = among.filter(~col("right"))
        counted, faults = pl.collect_all([among.select("case"), against.select("case")], engine="in-memory")
        return _per_case(counted["case"], size), _per_case(faults["case"], size)

    def _in_group(self, row: LineResult) -> pl.Series:
        """The cases of a row's line that are in its slice, and have its label unless the metric is of one class."""
        slices = self.evidence.scopes[row.index].slices
        tally = self.measures.candidate.for_line(row.index)
        inside = self.measures.inside[row.index]
        if slices is not None and row.slice is not None:
            inside = inside & (slices == row.slice)
        if row.metric.over in ("labels", "scores"):
            inside = inside & tally.cases()["label"].is_not_null()
        if row.label is not None and not isinstance(row.metric, OneClassMetric):
            labels = tally.by_label(tally.cases().select("case", "label"))
            with_label = labels.filter(col("label").fill_null("") == row.label)["case"]
            inside = inside & (_per_case(with_label, len(inside)) > 0)
        return inside

    def explain(self, row: LineResult) -> str:
        """Says why a row blocks the gate. For a count of failures, it also names the cases."""
        lead = super().explain(row)
        metric = row.metric
        has_too_many_faults = row.status == "fail" and metric.counts_faults and row.broken == ["max"]
        if not has_too_many_faults or row.group:
            return lead
        _, against = self.cases_of(row)
        ids = self.evidence.cases["id"].filter(against)
        if row.line.max == 0 and row.line.unfiltered and metric.headline:
            lead = metric.headline(self.cases.filter(against))
        return f"{lead}: {some(ids.head(8).to_list(), total=len(ids))}"
