"""Judges whether the candidate was fitted to the holdout, however the holdout got in.

The lines are judged again with the cases wrong whose text is in the candidate's files, and again without the fixes that
dev does not account for. Apart from that, the holdout's gain is compared with dev's.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from math import erfc, exp, sqrt

import polars as pl
from msgspec import Struct, structs
from polars import col

from workbench.base.words import count, some
from workbench.gate.bounds import TOLERANCE
from workbench.gate.chance import Flips, errors_ahead, flips_between, log_choose, step_of
from workbench.gate.decide import threshold_of
from workbench.gate.evidence import Evidence, Side
from workbench.gate.judge import Judgement
from workbench.gate.measure import Measures
from workbench.gate.metrics import metric_named
from workbench.gate.rows import LineResult
from workbench.gate.tally import Tally
from workbench.grading import columns
from workbench.grading.outcomes import per_attempt

# How often an honest change would give the holdout such a lead over dev.
RARELY = 0.001
"""Such a lead stops any pass."""
SELDOM = 0.02
"""Such a lead gets a warning."""
SOMETIMES = 0.05
"""Such a lead stops a pass that depends on it."""
_CLEARLY = 2
"""The standard errors by which one split must lead the other to be clearly ahead."""
_USUAL_GAP = 0.4
_LEAST_GAP = 0.22
"""How much of the baseline's gap between dev and the holdout an honest model usually keeps, and keeps at least."""
_MOST_TERMS = 10_000


def with_known_cases_wrong(evidence: Evidence) -> tuple[str, Evidence] | None:
    """The evidence with each case wrong whose text is in the candidate's files, and words for it. None if none is.

    It no longer lists any file, since no case that they hold can help it.
    """
    if not evidence.in_files:
        return None
    ids = list(chain.from_iterable(evidence.in_files.values()))
    known = evidence.cases["id"].is_in(ids) & evidence.needed
    if not known.any():
        return None
    files = some(list(evidence.in_files), 3)
    words = f"with the {count(int(known.sum()), 'holdout case')} whose text is in {files} counted wrong,"
    candidate = Side(_made_wrong(evidence, known), evidence.candidate.threshold)
    return words, structs.replace(evidence, candidate=candidate, in_files={}).without(evidence.cases["leaked"])


def _made_wrong(evidence: Evidence, cases: pl.Series) -> pl.DataFrame:
    """The candidate's outcomes, with the worst answer and score for these cases, and every field and check failed."""
    outcomes = evidence.candidate.outcomes
    classes = evidence.classes
    label = pl.lit(per_attempt(evidence.cases["label"], evidence.attempts))
    wrong = {"answer": pl.lit(None, pl.String), "score": pl.max_horizontal(col("score").max(), 1)}
    if classes.pair:
        first, second = classes.pair
        wrong["answer"] = pl.when(label == first).then(pl.lit(second)).otherwise(pl.lit(first))
    if classes.positive:
        lowest = pl.min_horizontal(col("score").min(), 0)
        wrong["score"] = pl.when(label == classes.positive).then(lowest).otherwise(wrong["score"])
    for name in columns.graded(outcomes.columns):
        wrong[name] = pl.when(col(name).is_not_null()).then(False)
    for field in classes.also:
        wrong[columns.given(field)] = pl.lit(None, pl.String)
    chosen = per_attempt(cases, evidence.attempts)
    return _replaced(outcomes, chosen, wrong)


def _replaced(outcomes: pl.DataFrame, chosen: pl.Series, values: Mapping[str, pl.Expr | pl.Series]) -> pl.DataFrame:
    """The outcomes, with these values in the chosen rows of their columns."""
    replaced = [pl.when(chosen).then(value).otherwise(name).alias(name) for name, value in values.items()]
    return outcomes.with_columns(replaced)


def without_unsupported_gains(evidence: Evidence) -> tuple[str, Evidence] | None:
    """The evidence with the baseline's answer in place of each `unsupported` fix, and words for it. Or None."""
    if not evidence.unsupported or evidence.gain_reason or evidence.baseline is None:
        return None
    # A score keeps its distance from the threshold.
    shift = threshold_of(evidence.candidate) - threshold_of(evidence.baseline)
    old = evidence.baseline.outcomes.with_columns(col("score") + shift)
    outcomes = evidence.candidate.outcomes
    for field, ids in evidence.unsupported.items():
        chosen = per_attempt(evidence.cases["id"].is_in(ids), evidence.attempts)
        names = ["answer", "score"]
        if field in evidence.classes.also:
            names = [columns.given(field), columns.right(field)]
        outcomes = _replaced(outcomes, chosen, {name: old[name] for name in names})
    words = "without the gains that dev does not account for,"
    return words, structs.replace(evidence, candidate=Side(outcomes, evidence.candidate.threshold), unsupported={})


class SuspectGain(Struct, frozen=True):
    """The holdout gained more than dev."""

    holdout: Flips
    dev: Flips
    p: float
    borne_out: float
    """The share of the holdout's gain that dev gained too."""
    may_be_training: bool = False
    """A better model that learnt dev could have this lead, however rare it is, so it stops no pass."""

    @property
    def warning(self) -> str | None:
        """Why the lead is worth a warning where it stops no pass. None if it is not."""
        if self.p < SELDOM and self.may_be_training:
            return "A better model that learnt dev can come this near to it on the holdout, but seldom does"
        if self.p < SELDOM:
            return f"Chance would seldom give such a lead (p = {self.p:.2g}), though not so seldom that it stops a pass"
        if self.holdout.groups < self.holdout.cases:
            independent = compare_gains(self.holdout.ungrouped, self.dev.ungrouped)
            if independent and independent.p < RARELY:
                return "The cases are in too few groups to tell that from chance"
        return None

    def stops(self, is_needed: bool) -> bool:
        """`is_needed` says that a line holds only by the lead. Less evidence is then asked for."""
        if self.may_be_training:
            return False
        limit = SOMETIMES if is_needed else RARELY
        return self.p < limit

    @property
    def words(self) -> str:
        def went(flips: Flips) -> str:
            return f"from {flips.share_before:.2f} to {flips.share:.2f}"

        return f"the holdout went {went(self.holdout)} while dev went {went(self.dev)}"


def rows_needing_gain(judgement: Judgement, kept: float = 0) -> list[LineResult]:
    """The rows that would miss their `min` or `max` if the holdout had kept only this share of its gain."""
    evidence = judgement.measures.evidence
    on_holdout = [
        index
        for index, inside in enumerate(judgement.measures.inside)
        if (inside & evidence.cases["holdout"]).any() and metric_named(evidence.lines[index].metric).reach == "gated"
    ]
    lost = (col("paired") - col("baseline")) * (1 - kept)
    misses = (col("min slack") < lost - TOLERANCE) | (col("max slack") < -lost - TOLERANCE)
    return judgement.described(judgement.frame.filter(col("line").is_in(on_holdout), col("status") == "pass", misses))


def fixed_on_holdout(measures: Measures, field: str | None) -> pl.Series:
    """The holdout cases in which the candidate has a field right, and the baseline has not."""
    assert measures.baseline
    fixed = passes_in(measures.candidate, field) & ~passes_in(measures.baseline, field)
    return fixed & compared_cases(measures, "holdout")


def suspect_gain(measures: Measures) -> SuspectGain | None:
    """The gain on the holdout that dev bears out least, in whatever a line counts."""
    found = []
    for before, now in _outcomes(measures):
        holdout = _flips(measures, before, now, "holdout")
        if holdout is None or holdout.net <= 0:
            continue
        dev = _flips(measures, before, now, "dev")
        if dev is None:
            continue
        found.append(compare_gains(holdout, dev))
    return min(filter(None, found), key=lambda gain: (gain.may_be_training, gain.p), default=None)


def holdout_gained(measures: Measures) -> bool:
    """Whether the holdout gained beyond chance, so that dev is needed to tell an honest gain from a fitted one."""
    each = (_flips(measures, before, now, "holdout") for before, now in _outcomes(measures))
    return any(flips and _is_gain(flips) for flips in each)


def compared_cases(measures: Measures, split: str) -> pl.Series:
    """The cases of the `holdout` or of `dev` on which the two systems can be compared."""
    assert measures.baseline
    facts = measures.evidence.cases
    new = measures.candidate.cases()
    old = measures.baseline.cases()
    among = facts[split] & facts["counted"] & new["present"] & ~old["unrun"] & ~facts["outage"]
    if split == "holdout":
        # Anybody may tune on must-pass cases, and a leaked case has a rule of its own.
        return among & measures.evidence.needed & ~facts["must_pass"] & ~facts["leaked"]
    # A paid system is always asked about dev's must-pass cases, and those alone are no sample of dev.
    return among & (among & ~facts["must_pass"]).any()


def _outcomes(measures: Measures) -> Iterator[tuple[pl.Series, pl.Series]]:
    """Whether each case passed before and passes now: as a whole, and by each field or check that a line counts."""
    evidence = measures.evidence
    baseline = measures.baseline
    if baseline is None or evidence.incomparable or "dev" not in evidence.cases:
        return
    yield baseline.cases()["ok"], measures.candidate.cases()["ok"]
    if not columns.graded(evidence.candidate.outcomes.columns):
        return
    parts = [
        (line.check, evidence.field_of(index))
        for index, line in enumerate(evidence.lines)
        if line.check or line.field or metric_named(line.metric).over == "labels"
    ]
    for check, field in dict.fromkeys(parts):
        yield passes_in(baseline, field, check), passes_in(measures.candidate, field, check)


def passes_in(tally: Tally, field: str | None, check: str | None = None) -> pl.Series:
    """Whether each case passes one check, or else has one field right. None stands for the label."""
    if check:
        return tally.cases(check)["ok"]
    return tally.on(field).cases()["ok"]


def _flips(measures: Measures, before: pl.Series, now: pl.Series, split: str) -> Flips | None:
    among = compared_cases(measures, split)
    groups = measures.evidence.groups
    if groups is not None:
        groups = groups.filter(among)
    return flips_between(before.filter(among), now.filter(among), groups)


def _is_gain(flips: Flips) -> bool:
    # The p-value is two-sided, and only a gain matters here.
    return flips.net > 0 and flips.p < 0.1


def compare_gains(holdout: Flips, dev: Flips) -> SuspectGain | None:
    if holdout.net <= 0:
        return None
    may_be_training = False
    if errors_ahead(dev.share, dev.groups, holdout.share, holdout.groups) > _CLEARLY:
        # A model that learnt dev has little left to gain there. The holdout seldom nears it, unless it was learnt too.
        gap = dev.share - holdout.share
        gap_before = dev.share_before - holdout.share_before
        if gap > _USUAL_GAP * gap_before:
            return None
        may_be_training = gap > _LEAST_GAP * gap_before
    dev_led_by = errors_ahead(dev.share_before, dev.groups, holdout.share_before, holdout.groups)
    if dev_led_by > _CLEARLY and not _is_gain(holdout):
        return None  # The baseline had learnt dev by heart, and the candidate merely has not.
    dev_cases = float(dev.cases)
    if dev_led_by < -_CLEARLY and dev.net > 0:
        # Where dev is harder, some of its cases are out of any change's reach. Up to half of them are set aside.
        dev_cases *= max(0.5, dev.share_before / holdout.share_before)
    step = step_of(holdout, dev)
    holdout_size = round(holdout.cases / step)
    dev_size = round(dev_cases / step)
    p = chance_of_lead(holdout.in_steps(step), holdout_size, dev.in_steps(step), dev_size)
    borne_out = max(0, dev.net) / dev_cases / holdout.change
    return SuspectGain(holdout, dev, p, borne_out, may_be_training) if borne_out < 1 else None


def chance_of_lead(holdout: tuple[int, int], holdout_size: int, dev: tuple[int, int], dev_size: int) -> float:
    """The chance that the holdout gains this much or more, if its cases were drawn by lot from both splits.

    `holdout` and `dev` are each split's fixed and broken cases. This is a mid-p: gaining just as much counts half.
    """
    holdout_fixed, holdout_broken = holdout
    dev_fixed, dev_broken = dev
    drawn = max(holdout_size, holdout_fixed + holdout_broken)
    gained = holdout_fixed - holdout_broken
    total = drawn + max(dev_size, dev_fixed + dev_broken, 1)
    fixed = holdout_fixed + dev_fixed
    broken = holdout_broken + dev_broken
    unchanged = total - fixed - broken
    if (min(fixed, drawn) + 1) * (min(broken, drawn) + 1) > _MOST_TERMS:
        # With so many flips, the normal distribution is close enough.
        mean = (fixed - broken) / total
        variance = ((fixed + broken) / total - mean**2) * drawn * (total - drawn) / (total - 1)
        if not variance:
            return 1.0
        return erfc((gained - drawn * mean) / sqrt(2 * variance)) / 2

    chance = 0.0
    all_ways = log_choose(total, drawn)
    for some_broken in range(min(broken, drawn) + 1):
        fewest = max(0, gained + some_broken, drawn - some_broken - unchanged)
        for some_fixed in range(fewest, min(fixed, drawn - some_broken) + 1):
            ways = log_choose(fixed, some_fixed) + log_choose(broken, some_broken)
            ways += log_choose(unchanged, drawn - some_fixed - some_broken)
            weight = 0.5 if some_fixed - some_broken == gained else 1
            chance += exp(ways - all_ways) * weight
    return min(1.0, chance)
