"""Every line's values at every threshold, worked out once, so that trying a threshold is a look-up.

Only the distinct scores matter, so thresholds are numbered: at step j, exactly the j lowest scores are under it.
"""

from collections.abc import Sequence

import polars as pl
from polars import col

from workbench.gate import bounds
from workbench.gate.decide import attempt_rows, decided
from workbench.gate.judge import line_doubts
from workbench.gate.measure import Measures
from workbench.gate.metrics import metric_named
from workbench.gate.status import BLOCKING
from workbench.gate.tally import Tally
from workbench.suite.line import Line

Steps = list[tuple[int, int]]
"""Ranges of steps, each as a start and an exclusive end."""
_CHANGING = ("value", "n", "paired", "group_size")
_NOTHING = pl.lit(None, pl.Float64)


def stepped_tally(measures: Measures, scores: pl.Series, among: pl.Series) -> Tally:
    """Each case once for every stretch of steps, from `step` up to `until`, over which its outcome stays the same."""
    evidence, size = measures.evidence, measures.evidence.attempts
    rows = attempt_rows(evidence, evidence.candidate)
    rows = rows.select(name for name, kind in rows.schema.items() if kind != pl.String or name in ("answer", "label"))
    rows = rows.with_columns(
        rank=pl.when(col("score").is_not_null()).then(scores.search_sorted(rows["score"].fill_null(0)) + 1)
    )
    turns = rows.filter(among.gather(rows["case"]), ~col("unrun")).select("case", step="rank").drop_nulls()
    starts = pl.DataFrame({"case": among.arg_true()}).with_columns(step=pl.lit(0, pl.UInt32))
    stretches = pl.concat([starts, turns.unique() if size > 1 else turns]).sort("case", "step")
    stretches = stretches.with_columns(until=pl.when(col("case") == col("case").shift(-1)).then(col("step").shift(-1)))
    stretches = stretches.join(
        pl.select(nth=pl.int_range(size, dtype=pl.UInt32)), how="cross", maintain_order="left_right"
    )
    rows = rows[stretches["case"] * size + stretches["nth"]].hstack(stretches.select("step", "until"))
    return Tally(evidence, decided(rows, evidence, col("rank") > col("step")), measures.baseline)


class Curves:
    def __init__(self, measures: Measures, scores: pl.Series, tally: Tally | None) -> None:
        """`tally` is None where no threshold applies, and there is then just step 0."""
        self.measures, self.doubts = measures, line_doubts(measures)
        self._table, self._width = measures.table.with_row_index("row"), len(scores) + 1
        self._scores = scores
        self._curves = [self._curve(index, tally) for index in range(len(measures.inside))]
        self._all = pl.concat(self._curves, rechunk=True)
        starts = pl.Series([0, *map(len, self._curves)]).cum_sum()
        self._curves = [self._all.slice(start, len(curve)) for start, curve in zip(starts, self._curves, strict=False)]
        self._origins = self._table["row"].cast(pl.Int64) * self._width
        self._together: dict[int, pl.DataFrame] = {}
        self._blocked: dict[int, tuple[Line, Steps]] = {}

    def _curve(self, index: int, tally: Tally | None) -> pl.DataFrame:
        """The table's changing columns wherever one changes, in order of `key`, which is its row and the step."""
        measures, rows = self.measures, self._table.filter(col("line") == index)
        key = (col("row").cast(pl.Int64) * self._width + col("step")).alias("key")
        metric, keys = metric_named(measures.evidence.lines[index].metric), measures.evidence.scopes[index].keys
        if tally is None or not metric.moves or measures.evidence.field_of(index):
            return rows.with_columns(step=0).select(key, *_CHANGING)
        if churn := measures.evidence.churn_of(index):
            shares = churn.shares()
            steps = shares.with_columns(step=self._scores.search_sorted(shares["above"], "right"), row=rows["row"][0])
            return steps.select(key, "value", "n", paired=_NOTHING, group_size=_NOTHING)

        def along(found: pl.LazyFrame) -> pl.DataFrame:
            named = rows.lazy().select("row", *keys)
            found = found.join(named, on=keys) if keys else found.join(named, how="cross")
            empty = named.with_columns(step=0, value=pl.lit(0 if metric.count else None, pl.Float64), n=0.0)
            both = pl.concat(part.select(key, "value", "n") for part in (empty, found)).sort("key", maintain_order=True)
            return both.filter(col("key").ne_missing(col("key").shift(-1))).collect(engine="in-memory")

        own, inside, known = tally.for_line(index), measures.inside[index], measures.comparable(index)
        curve = along(own.measure(index, inside))

        def at_each_key(other: pl.DataFrame) -> pl.Series:
            return other["value"].gather(other["key"].search_sorted(curve["key"], "right") - 1)

        paired = measures.as_compared(col("value")) if known is None else at_each_key(along(own.measure(index, known)))
        sizes = self._table["group_size"].gather(curve["key"] // self._width)
        if metric.of_answers and measures.evidence.groups is not None:
            sizes = at_each_key(along(own.group_sizes(index, inside)))
        return curve.with_columns(paired=paired, group_size=sizes)

    def table_at(self, step: int) -> pl.DataFrame:
        found = self._all[self._all["key"].search_sorted(self._origins + step, "right") - 1]
        return self.measures.table.with_columns(found.select(_CHANGING))

    def blocked(self, lines: Sequence[Line], index: int) -> Steps:
        """The steps at which a line fails or is undecided."""
        line, known = lines[index], self._blocked.get(index)
        if known and known[0] == line:
            return known[1]
        own, together = bounds.rules_of((line,), (self.doubts[index],), self.measures.evidence.attempts).to_dicts()
        curve = self._curves[index].with_columns(row=col("key") // self._width, step=col("key") % self._width)
        parts = [_ruled(curve.with_columns(baseline=self._table["baseline"].gather(curve["row"])), own)]
        if line.max_gap is not None or (line.per and line.min_cases):
            if index not in self._together:
                self._together[index] = _together(parts[0].collect())
            parts.append(_ruled(self._together[index], together))
        bad = col("status").is_in(BLOCKING).cast(pl.Int64)
        turn = bad - pl.when(col("step") > 0).then(bad.shift()).otherwise(0)
        turns = pl.concat(bounds.judged(part).select("step", turn=turn).filter(col("turn") != 0) for part in parts)
        state = turns.group_by("step").agg(col("turn").sum()).sort("step").with_columns(bad=col("turn").cum_sum() > 0)
        switches = state.filter(col("bad") != col("bad").shift(fill_value=False))
        edges = switches.collect(engine="in-memory")["step"].to_list()
        steps = list(zip(edges[::2], [*edges[1::2], self._width], strict=False))
        if curve.is_empty() and not line.report:
            steps = [(0, self._width)]
        self._blocked[index] = line, steps
        return steps


def _ruled(rows: pl.DataFrame, rule: dict[str, float | bool | None]) -> pl.LazyFrame:
    return rows.lazy().with_columns(
        pl.lit(value, pl.Boolean if isinstance(value, bool) else pl.Float64).alias(name) for name, value in rule.items()
    )


def _together(groups: pl.DataFrame) -> pl.DataFrame:
    """A line's gap at every step. Groups are merged two by two, since all groups at all steps could be vast."""
    terms = bounds.extremes()
    rows = groups.select("step", row=col("row") - col("row").min(), **terms)
    while rows["row"].max():
        rows = rows.with_columns(row=col("row") // 2, odd=col("row") % 2 == 1).sort("row", "step")

        def latest(name: str, side: pl.Expr) -> pl.Expr:
            return pl.when(side).then(name).forward_fill().over("row")

        merged = {
            name: getattr(pl, f"{bounds.combined(name)}_horizontal")(
                latest(name, col("odd")), latest(name, ~col("odd"))
            )
            for name in terms
        }
        last = col("row").ne_missing(col("row").shift(-1)) | (col("step") != col("step").shift(-1))
        rows = rows.select("step", "row", **merged).filter(last)
    unknown = dict.fromkeys(("paired", "baseline", "group_size"), _NOTHING)
    return rows.select("step", value=bounds.gap(), n="value_groups", **unknown)
