"""How far chance could have moved each line's change since the baseline.

The metric's own formula is worked out again for both systems on parts of the cases, and the spread of those changes
gives the variance. The cases of a group stay together.
"""

from collections.abc import Iterable
from random import Random

import polars as pl
from msgspec import Struct, structs
from polars import col

from workbench.gate.bounds import group_count, wilson_of
from workbench.gate.chance import interval_around
from workbench.gate.measure import Measures
from workbench.gate.metrics import ProbabilityMetric, UsageMetric, metric_named
from workbench.gate.rows import LineResult
from workbench.gate.sums import MetricInput
from workbench.gate.tally import Tally
from workbench.grading import columns

_HALVES, _LOTS, _MOST_HALVED = 60, 1009, 20_000
"""How many random halves are tried, into how many lots the groups are dealt for that, and of how many cases."""
_RowKey = tuple[str | None, str | None]


class Spread(Struct, frozen=True):
    variance: float = 0.0
    groups: float = 1.0
    """How many independent groups the row counts."""
    cases_per_group: float = 1.0


class Changes:
    """Works out the spreads of a line's rows when one of them is first asked for."""

    def __init__(self, measures: Measures) -> None:
        self.measures = measures
        self._spreads: dict[int, dict[_RowKey, Spread]] = {}
        self._outcome_marks: dict[tuple[str | None, str | None], pl.Series] = {}

    def with_intervals(self, rows: Iterable[LineResult]) -> list[LineResult]:
        return [structs.replace(row, change_interval=self.interval(row)) for row in rows]

    def interval(self, row: LineResult) -> tuple[float, float] | None:
        """The 95% interval for the row's value less the baseline's. None where nothing is compared."""
        metric = row.metric
        # The other counts, such as that of unrun cases, are facts about this run and not estimates.
        if row.together or row.paired is None or row.baseline is None or (metric.count and not metric.topic):
            return None
        change = row.paired - row.baseline
        if self.measures.baseline is None:
            return self._against_summary(row, change)
        spread = self.spread(row)
        one_flip = spread.cases_per_group if metric.count else 1 / spread.groups
        if isinstance(metric, UsageMetric | ProbabilityMetric):
            one_flip = 0.0  # Each case moves these a little, and none by a whole flip.
        low, high = interval_around(change, spread.variance, spread.groups, one_flip)
        widest = metric.high - metric.low
        # Polars adds in no fixed order, and two runs of one gate must give the same report.
        return round(max(low, -widest), 10), round(min(high, widest), 10)

    def _against_summary(self, row: LineResult, change: float) -> tuple[float, float] | None:
        """A summary does not say which cases passed, so this is Newcombe's interval for unrelated shares."""
        if row.paired is None or row.baseline is None or not row.n:
            return None
        groups = self.spread(row).groups
        (new_low, new_high), (old_low, old_high) = wilson_of(row.paired, groups), wilson_of(row.baseline, groups)
        below = ((row.paired - new_low) ** 2 + (old_high - row.baseline) ** 2) ** 0.5
        above = ((new_high - row.paired) ** 2 + (row.baseline - old_low) ** 2) ** 0.5
        return change - below, change + above

    def spread(self, row: LineResult) -> Spread:
        if row.index not in self._spreads:
            self._spreads[row.index] = self._spreads_of(row.index)
        return self._spreads[row.index].get((row.slice, row.label), Spread())

    def _spreads_of(self, index: int) -> dict[_RowKey, Spread]:
        measures, evidence = self.measures, self.measures.evidence
        metric, keys = metric_named(evidence.lines[index].metric), evidence.scopes[index].keys
        inside = measures.comparable(index)
        inside = measures.inside[index] if inside is None else inside
        cases = pl.DataFrame({"case": inside.arg_true()})
        cases = cases.with_columns(group=col("case") if evidence.groups is None else evidence.groups.filter(inside))
        squares: dict[_RowKey, float] = {}
        if measures.baseline is not None and cases.height:
            halves = metric.over in ("scores", "calls")
            found = self._by_halves(index, cases) if halves else self._by_leaving_out(index, cases)
            squares = {(it.get("slice"), it.get("label")): it["squares"] for it in found.iter_rows(named=True)}
        usual_size = 1.0
        if evidence.groups is not None and cases.height:
            usual_size = float((cases["group"].unique_counts().cast(pl.Float64) ** 2).sum()) / cases.height
        per_case = usual_size * (1 if metric.over == "cases" else evidence.attempts)
        rows = measures.table.filter(col("line") == index).with_columns(n=pl.min_horizontal("n", "baseline_n"))
        rows = rows.select("slice", "label", "n", groups=group_count(pl.lit(per_case)).clip(1))
        spreads = {}
        for cut, label, n, groups in rows.iter_rows():
            variance = squares.get((cut, label) if keys else (None, None), 0.0)
            spreads[cut, label] = Spread(variance * (1 - 1 / groups), groups, n / groups)
        return spreads

    def _sides(self, index: int) -> list[tuple[Tally, int]]:
        """Each system's outcomes, with the sign that they have in a change."""
        assert self.measures.baseline
        return [(self.measures.candidate.for_line(index), 1), (self.measures.baseline.for_line(index), -1)]

    def _mask(self, cases: pl.DataFrame) -> pl.Series:
        return pl.repeat(False, self.measures.evidence.cases.height, eager=True).scatter(cases["case"], True)

    def _marks(self, index: int) -> pl.Series:
        """A number for each case, which is the same for two cases if both systems did the same with them."""
        evidence = self.measures.evidence
        line = evidence.lines[index]
        if (line.field, line.check) not in self._outcome_marks:
            names = ["label", "predicted", "right", "ok", *([columns.holds(line.check)] if line.check else [])]
            both = {f"{name} {sign}": tally.attempts[name] for tally, sign in self._sides(index) for name in names}
            # The shift leaves room to add the numbers up.
            marks = pl.DataFrame(both).hash_rows() // 2**12
            self._outcome_marks[line.field, line.check] = marks.reshape((-1, evidence.attempts)).arr.sum()
        return self._outcome_marks[line.field, line.check]

    def _by_leaving_out(self, index: int, cases: pl.DataFrame) -> pl.DataFrame:
        """The jackknife: for each row, the `squares` of how far the change moves as each group is left out.

        Groups with the same outcomes move it alike, so only one of each kind is left out. That happens at an odd
        step, and the group is back at the next, so one pass of the metric's sums gives every value.
        """
        evidence = self.measures.evidence
        scope, metric = evidence.scopes[index], metric_named(evidence.lines[index].metric)
        marks = self._marks(index)
        if scope.slices is not None:
            marks = marks ^ scope.slices.hash()
        groups = cases.with_columns(mark=marks[cases["case"]])
        if evidence.groups is not None:
            groups = groups.group_by("group").agg((col("mark").hash() // 2**24).sum())
        kinds = groups.group_by("mark").agg(col("group").min(), times=pl.len().cast(pl.Int64))
        kinds = kinds.sort("group").with_columns(out=pl.int_range(pl.len()) * 2 + 1)
        chosen = cases.filter(col("group").is_in(kinds["group"].implode())).join(kinds, on="group")

        def stepped(rows: pl.LazyFrame) -> pl.LazyFrame:
            rows = rows.join(chosen.lazy().select("case", "times", "out"), on="case")
            steps = ((pl.lit(0), col("times")), (col("out"), pl.lit(-1)), (col("out") + 1, pl.lit(1)))
            return pl.concat(rows.with_columns(step=step.cast(pl.Int64), w=w.cast(pl.Int64)) for step, w in steps)

        moves = []
        for tally, sign in self._sides(index):
            frame = tally.frame(index, self._mask(chosen))
            values = metric.measure(structs.replace(frame.changed(stepped), stepped=True))
            whole = col("value").filter(col("step") == 0).first()
            moved = sign * (col("value") - (whole.over(scope.keys) if scope.keys else whole))
            moves.append(values.select(*scope.keys, out="step", moved=moved))
        each = pl.concat(moves).group_by(*scope.keys, "out").agg(col("moved").sum()).join(kinds.lazy(), on="out")
        return _by_row(each, scope.keys, (col("times") * col("moved") ** 2).sum())

    def _by_halves(self, index: int, cases: pl.DataFrame) -> pl.DataFrame:
        """For a metric that is no sum, such as a median: the mean of the `squares` by which random halves move it."""
        evidence = self.measures.evidence
        keys, metric = evidence.scopes[index].keys, metric_named(evidence.lines[index].metric)
        chance = Random(0)
        lot_of = pl.Series(chance.sample(range(_LOTS), _LOTS))
        # Of very many cases, only some lots are used. The variance shrinks in proportion to the cases.
        lots = max(100, min(_LOTS, _LOTS * _MOST_HALVED // cases.height))
        chosen = cases.with_columns(lot=lot_of[cases["group"] % _LOTS]).filter(col("lot") < lots)
        # Half 0 is all of those lots.
        pairs = [(half, lot) for half in range(_HALVES + 1) for lot in range(lots) if not half or chance.random() < 0.5]
        members = chosen.join(pl.DataFrame(pairs, ["half", "lot"], orient="row"), on="lot").select("case", "half")
        changes = []
        for tally, sign in self._sides(index):
            frame = tally.frame(index, self._mask(chosen)).changed(lambda rows: rows.join(members.lazy(), on="case"))
            values = metric.measure(MetricInput(frame.rows, [*keys, "half"], frame.classes, frame.attempts))
            changes.append(values.select(*keys, "half", change=sign * col("value")).drop_nulls("change"))
        each = pl.concat(changes).group_by(*keys, "half").agg(col("change").sum(), sides=pl.len())
        moved = col("change").filter(col("half") > 0) - col("change").filter(col("half") == 0).first()
        squares = (moved**2).mean() * chosen.height / cases.height
        return _by_row(each.filter(col("sides") == 2), keys, squares)


def _by_row(each: pl.LazyFrame, keys: list[str], squares: pl.Expr) -> pl.DataFrame:
    total = squares.fill_null(0).alias("squares")
    return (each.group_by(keys).agg(total) if keys else each.select(total)).collect(engine="in-memory")
