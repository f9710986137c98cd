"""The numbers for the page's plots. Positions are percentages of a plot's width or height."""

from math import inf

import polars as pl
from msgspec import Struct
from polars import col

from workbench.gate.confusions import confusion_pairs
from workbench.gate.rows import LineResult
from workbench.gate.tally import Tally
from workbench.result.result import Result

_MOST_BARS = 30
_MOST_LABELS = 12
_MOST_MISTAKES = 15
_BINS = 20
_NO_ANSWER = "(no answer)"


class PlotBar(Struct, frozen=True):
    row: LineResult
    value: float
    baseline: float | None
    bounds: list[float]


def line_bars(rows: list[LineResult]) -> list[PlotBar]:
    """The rows whose values lie between 0 and 1, so that one scale serves them all."""
    bars = []
    for row in rows:
        is_share = row.metric.low == 0 and row.metric.high == 1
        if row.value is None or not is_share or row.together:
            continue
        baseline = None if row.baseline is None else 100 * row.baseline
        bars.append(PlotBar(row, 100 * row.value, baseline, _bounds(row)))
    return bars[:_MOST_BARS]


def _bounds(row: LineResult) -> list[float]:
    """Where to draw the row's tightest lower and upper limits."""
    bounds = {key: bound for key, bound in row.bounds.items() if not isinstance(bound, str)}
    floor = bounds.get("min", -inf)
    ceiling = bounds.get("max", inf)
    if row.baseline is not None:
        floor = max(floor, row.baseline - bounds.get("max_drop", inf))
        ceiling = min(ceiling, row.baseline + bounds.get("max_rise", inf))
    return [100 * limit for limit in (floor, ceiling) if 0 <= limit <= 1]


class ConfusionPlot(Struct, frozen=True):
    field: str
    expected: list[str]
    given: list[str]
    counts: dict[tuple[str, str], tuple[int, int | None]]
    """The candidate's count and the baseline's, by expected and given label.

    If there are too many labels for a grid, it has only the commonest mistakes, and both lists are empty.
    """

    @property
    def largest(self) -> int:
        return max(1, *(now for now, _ in self.counts.values()))


def confusions(result: Result) -> list[ConfusionPlot]:
    """A plot for each graded field, counted on the gated cases."""
    spec = result.suite.spec
    measures = result.gate.measures
    fields: list[str | None] = [None] if spec.label else []
    found = []
    for field in (*fields, *(spec.also or ())):
        counts = _pair_counts(result, measures.candidate, field, "now")
        if measures.baseline is None or result.gate.evidence.incomparable:
            counts = counts.with_columns(was=None)
        else:
            old = _pair_counts(result, measures.baseline, field, "was")
            counts = counts.join(old, ["label", "predicted"], "full", coalesce=True).fill_null(0)
        expected = counts["label"].unique().sort()
        given = pl.concat([expected, counts["predicted"].sort()]).unique(maintain_order=True)
        if len(given) > _MOST_LABELS:
            mistakes = counts.filter(col("label") != col("predicted"), col("now") > 0)
            counts = mistakes.sort("now", "label", "predicted", descending=[True, False, False]).head(_MOST_MISTAKES)
            expected = given = given.clear()
        cells = {(label, answer): (now, was) for label, answer, now, was in counts.iter_rows()}
        if cells:
            name = field or spec.label or ""
            found.append(ConfusionPlot(name, expected.to_list(), given.to_list(), cells))
    return found


def _pair_counts(result: Result, tally: Tally, field: str | None, name: str) -> pl.DataFrame:
    if field:
        tally = tally.on(field)
    pairs = confusion_pairs(tally)
    pairs = pairs.filter(result.gate.gated.gather(pairs["case"]))
    return pairs.group_by("label", col("predicted").fill_null(_NO_ANSWER)).len(name)


class Histogram(Struct, frozen=True):
    names: tuple[str, str]
    bins: list[tuple[int, int]]
    """For each bin, the number of cases in each of the two groups that `names` describes."""
    low: float
    high: float
    threshold: float | None


def score_histogram(result: Result) -> Histogram | None:
    """The gated cases' scores, grouped by whether a case has the positive label or, without one, is answered right."""
    cases = result.gate.cases.filter(result.gate.gated).drop_nulls(["score", "label"])
    if cases.is_empty():
        return None
    # The axis covers at least 0 to 1.
    score = col("score")
    low, high = cases.select(low=score.min().clip(None, 0), high=score.max().clip(1, None)).row(0)
    position = (score - low) / (high - low)
    place = (position * _BINS).floor().cast(pl.Int64).clip(0, _BINS - 1)
    counts = cases.group_by(place).agg(yes=col("hit").sum(), no=(~col("hit")).sum())
    filled = {at: (yes, no) for at, yes, no in counts.iter_rows()}
    bins = [filled.get(at, (0, 0)) for at in range(_BINS)]

    positive = result.gate.evidence.classes.positive
    names = ("best label is right", "best label is wrong")
    if positive:
        names = (f"labelled {positive}", "other cases")
    threshold = result.provenance.candidate.threshold
    if isinstance(threshold, int | float) and low <= threshold <= high:
        return Histogram(names, bins, low, high, threshold)
    return Histogram(names, bins, low, high, None)
