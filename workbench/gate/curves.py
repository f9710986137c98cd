"""Every line's values at every step, worked out once, so that trying a threshold is a look-up."""

from collections.abc import Sequence

import polars as pl
from polars import col

from workbench.gate import bounds
from workbench.gate.gaps import gap_at_each_step
from workbench.gate.judge import line_doubts
from workbench.gate.measure import Measures
from workbench.gate.steps import Steps
from workbench.gate.sums import joined, last_in_run
from workbench.gate.tally import Tally
from workbench.suite.line import Line

_CHANGING = ("value", "n", "paired", "group_size")
_NOTHING = pl.lit(None, pl.Float64)


class Curves:
    """A line's curve has the `_CHANGING` columns of its rows in `Measures.table`, from each step at which they change.

    It is in order of `key`, which holds both the row's number and the step. Every row has an entry for step 0.
    """

    def __init__(self, measures: Measures, scores: pl.Series, tally: Tally | None) -> None:
        """`tally` is None where no threshold applies, and there is then just step 0."""
        self.measures = measures
        self.doubts = line_doubts(measures)
        self._scores = scores
        self._step_count = len(scores) + 1
        self._table = measures.table.with_row_index("row")
        self._first_keys = self._table["row"].cast(pl.Int64) * self._step_count
        self._curves = [self._curve(index, tally) for index in range(len(measures.inside))]
        self._all = pl.concat(self._curves, rechunk=False)
        self._gaps: dict[int, pl.DataFrame] = {}
        self._blocked: dict[int, tuple[Line, Steps]] = {}

    @property
    def _key(self) -> pl.Expr:
        return (col("row").cast(pl.Int64) * self._step_count + col("step")).alias("key")

    def _curve(self, index: int, tally: Tally | None) -> pl.DataFrame:
        measures = self.measures
        evidence = measures.evidence
        rows = self._table.filter(col("line") == index)
        if tally is None or not evidence.follows_threshold(index):
            return rows.with_columns(step=0).select(self._key, *_CHANGING)
        churn = evidence.churn_of(index)
        if churn:
            shares = churn.shares()
            steps = self._scores.search_sorted(shares["above"], "right")
            shares = shares.with_columns(step=steps, row=rows["row"].item())
            return shares.select(self._key, "value", "n", paired=_NOTHING, group_size=_NOTHING)

        tally = tally.for_line(index)
        inside = measures.inside[index]
        curve = self._by_key(index, tally.measure(index, inside))
        comparable = measures.comparable(index)
        if comparable is None:
            curve = curve.with_columns(paired=measures.as_compared(col("value")))
        else:
            paired = self._by_key(index, tally.measure(index, comparable))
            curve = curve.with_columns(paired=_at(paired, curve["key"])["value"])

        if evidence.groups is None:
            return curve.with_columns(group_size=_NOTHING)
        if evidence.metric_of(index).of_answers:
            sizes = self._by_key(index, tally.group_sizes(index, inside))
            return curve.with_columns(group_size=_at(sizes, curve["key"])["value"])
        return curve.with_columns(self._table["group_size"].gather(curve["key"] // self._step_count))

    def _by_key(self, index: int, measured: pl.LazyFrame) -> pl.DataFrame:
        """The `key`, `value` and `n` of a line's rows, from what a metric's formula gives."""
        evidence = self.measures.evidence
        keys = evidence.scopes[index].keys
        rows = self._table.filter(col("line") == index).select("row", *keys)
        numbered = joined(measured, rows.lazy(), keys)
        found = numbered.select(self._key, "value", "n").collect(engine="in-memory")

        # The formula gives nothing for a row until that row has a case.
        value_without_cases = 0 if evidence.metric_of(index).count else None
        starts = rows.with_columns(step=0, value=pl.lit(value_without_cases, pl.Float64), n=0.0)
        starts = starts.select(self._key, "value", "n")
        found_starts = found["key"].filter(found["key"] % self._step_count == 0)
        missing_starts = starts.filter(~col("key").is_in(found_starts.implode()))
        found = pl.concat([found, missing_starts])
        if not found["key"].is_sorted():
            found = found.sort("key")
        return found.rechunk()

    def table_at(self, step: int) -> pl.DataFrame:
        """`Measures.table`, as it would be at a step."""
        found = _at(self._all, self._first_keys + step)
        return self.measures.table.with_columns(found.select(_CHANGING))

    def blocked(self, lines: Sequence[Line], index: int) -> Steps:
        """The steps at which a line fails or is undecided."""
        line = lines[index]
        known = self._blocked.get(index)
        if known and known[0] == line:
            return known[1]
        steps = self._blocked_steps(line, index)
        self._blocked[index] = line, steps
        return steps

    def _blocked_steps(self, line: Line, index: int) -> Steps:
        curve = self._curves[index]
        if curve.is_empty():
            return [] if line.report else [(0, self._step_count)]
        rules = bounds.rules_of((line,), (self.doubts[index],), self.measures.evidence.attempts)
        row = col("key") // self._step_count
        step = col("key") % self._step_count
        baseline = pl.lit(self._table["baseline"]).gather(col("row"))
        rows = curve.lazy().with_columns(row=row, step=step).with_columns(baseline=baseline)
        rows = _with_rule(rows, rules.own)
        parts = [rows]
        # The row about all the groups blocks if their gap is too wide, or if none of them has enough cases.
        if line.max_gap is not None or (line.per and line.min_cases):
            parts.append(_with_rule(self._gap_curve(index, rows), rules.gap))

        comparison = bounds.comparison_for([line])
        turns = pl.concat(_turns(comparison, part) for part in parts)
        edges = _edges(turns)
        # The last range runs to the end, if nothing closes it.
        ends = [*edges[1::2], self._step_count]
        return list(zip(edges[::2], ends, strict=False))

    def _gap_curve(self, index: int, rows: pl.LazyFrame) -> pl.LazyFrame:
        """It is kept, since it does not depend on the line's bounds."""
        if index not in self._gaps:
            groups = rows.with_columns(group=col("row") - col("row").first())
            self._gaps[index] = gap_at_each_step(groups)
        return self._gaps[index].lazy().with_columns(paired=_NOTHING, baseline=_NOTHING, group_size=_NOTHING)


def _at(curve: pl.DataFrame, keys: pl.Series) -> pl.DataFrame:
    """The curve's entry that is in force at each key."""
    return curve[curve["key"].search_sorted(keys, "right") - 1]


def _with_rule(rows: pl.LazyFrame, rule: pl.DataFrame) -> pl.LazyFrame:
    """Gives every row the one row of `rule`. Constant columns take no memory."""
    constants = {column.name: pl.lit(column.item(), column.dtype) for column in rule}
    return rows.with_columns(**constants)


def _turns(comparison: bounds.Comparison, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Each `step` at which a row starts to block the gate, with a `turn` of 1, or stops, with a `turn` of -1."""
    rows = comparison.with_margin(rows).select("step", blocks=comparison.blocks)
    # At step 0, the entry before belongs to another row.
    blocked_before = col("blocks").shift(fill_value=False) & (col("step") > 0)
    switches = rows.filter(col("blocks") != blocked_before)
    return switches.select("step", turn=pl.when("blocks").then(1).otherwise(-1))


def _edges(turns: pl.LazyFrame) -> list[int]:
    """The steps at which the line starts to block and stops again, in order."""
    rows_blocking = col("turn").cum_sum()
    totals = turns.sort("step").select("step", blocked=rows_blocking > 0).filter(last_in_run("step"))
    switches = totals.filter(col("blocked") != col("blocked").shift(fill_value=False))
    return switches.collect(engine="in-memory")["step"].to_list()
