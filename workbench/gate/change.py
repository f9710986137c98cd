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
from workbench.gate.metrics import ProbabilityMetric, UsageMetric
from workbench.gate.rows import LineResult
from workbench.gate.sums import MetricInput
from workbench.gate.tally import Tally
from workbench.grading import columns

_HALVES = 60
"""How many random halves of the cases are tried."""
_LOTS = 1009
"""Into how many lots the groups are dealt, from which a half is then drawn."""
_MOST_HALVED = 20_000
"""About how many cases are used for that."""
_RowKey = tuple[str | None, str | None]
"""A row's slice and label."""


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
        self._known_fingerprints: dict[tuple[str | None, str | None], pl.Series] = {}

    def with_intervals(self, rows: Iterable[LineResult]) -> list[LineResult]:
        return [structs.replace(row, change_interval=self.interval(row)) for row in rows]

    def interval(self, row: LineResult) -> tuple[float, float] | None:
        """The 95% interval for the row's value less the baseline's. None where nothing is compared."""
        metric = row.metric
        if row.together or row.paired is None or row.baseline is None:
            return None
        # Counts other than `failures`, such as that of unrun cases, are facts about this run and not estimates.
        if metric.count and not metric.topic:
            return None
        change = row.paired - row.baseline
        if self.measures.baseline is None:
            return self._against_summary(row, change)
        spread = self.spread(row)
        if isinstance(metric, UsageMetric | ProbabilityMetric):
            one_flip = 0.0  # Each case moves these a little, and none by a whole flip.
        elif metric.count:
            one_flip = spread.cases_per_group
        else:
            one_flip = 1 / spread.groups
        low, high = interval_around(change, spread.variance, spread.groups, one_flip)
        widest = metric.high - metric.low
        # Polars adds in no fixed order, and two runs of one gate must give the same report.
        return round(max(low, -widest), 10), round(min(high, widest), 10)

    def _against_summary(self, row: LineResult, change: float) -> tuple[float, float] | None:
        """A summary does not say which cases passed, so this is Newcombe's interval for unrelated shares."""
        if row.paired is None or row.baseline is None or not row.n:
            return None
        groups = self.spread(row).groups
        new_low, new_high = wilson_of(row.paired, groups)
        old_low, old_high = wilson_of(row.baseline, groups)
        below = ((row.paired - new_low) ** 2 + (old_high - row.baseline) ** 2) ** 0.5
        above = ((new_high - row.paired) ** 2 + (row.baseline - old_low) ** 2) ** 0.5
        return change - below, change + above

    def spread(self, row: LineResult) -> Spread:
        if row.index not in self._spreads:
            self._spreads[row.index] = self._spreads_of(row.index)
        return self._spreads[row.index].get((row.slice, row.label), Spread())

    def _spreads_of(self, index: int) -> dict[_RowKey, Spread]:
        measures = self.measures
        evidence = measures.evidence
        cases = self._compared_cases(index)
        squares = self._squares(index, cases)

        # How much of a row's `n` counts as one, where `Measures` has no group size for it.
        per_group = 1.0
        if evidence.groups is not None and cases.height:
            group_sizes = cases["group"].unique_counts().cast(pl.Float64)
            per_group = float((group_sizes**2).sum()) / cases.height
        if evidence.metric_of(index).over != "cases":
            per_group *= evidence.attempts

        rows = measures.table.filter(col("line") == index).with_columns(n=pl.min_horizontal("n", "baseline_n"))
        rows = rows.select("slice", "label", "n", groups=group_count(pl.lit(per_group)).clip(1))
        spreads = {}
        for cut, label, n, groups in rows.iter_rows():
            variance = squares.get((cut, label), 0.0) * (1 - 1 / groups)
            spreads[cut, label] = Spread(variance, groups, n / groups)
        return spreads

    def _compared_cases(self, index: int) -> pl.DataFrame:
        """The `case` and the `group` of each of a line's cases that the baseline has answered."""
        compared = self.measures.comparable(index)
        if compared is None:
            compared = self.measures.inside[index]
        cases = pl.DataFrame({"case": compared.arg_true()})
        groups = self.measures.evidence.groups
        if groups is None:
            return cases.with_columns(group="case")
        return cases.with_columns(group=groups.filter(compared))

    def _squares(self, index: int, cases: pl.DataFrame) -> dict[_RowKey, float]:
        if self.measures.baseline is None or cases.is_empty():
            return {}
        if self.measures.evidence.metric_of(index).over in ("scores", "calls"):
            found = self._by_halves(index, cases)
        else:
            found = self._by_leaving_out(index, cases)
        return {(row.get("slice"), row.get("label")): row["squares"] for row in found.iter_rows(named=True)}

    def _sides(self, index: int) -> list[tuple[Tally, int]]:
        """Each system's outcomes, with the sign that they have in a change."""
        assert self.measures.baseline
        return [(self.measures.candidate.for_line(index), 1), (self.measures.baseline.for_line(index), -1)]

    def _mask(self, cases: pl.DataFrame) -> pl.Series:
        return pl.repeat(False, self.measures.evidence.cases.height, eager=True).scatter(cases["case"], True)

    def _fingerprints(self, index: int) -> pl.Series:
        """A number for each case, which is the same for two cases if both systems did the same with them."""
        evidence = self.measures.evidence
        line = evidence.lines[index]
        key = (line.field, line.check)
        if key not in self._known_fingerprints:
            names = ["label", "predicted", "right", "ok"]
            if line.check:
                names.append(columns.holds(line.check))
            outcomes: dict[str, pl.Series] = {}
            for tally, sign in self._sides(index):
                outcomes |= {f"{name} {sign}": tally.attempts[name] for name in names}
            # The division leaves room to add the numbers up.
            of_attempts = pl.DataFrame(outcomes).hash_rows() // 2**12
            self._known_fingerprints[key] = of_attempts.reshape((-1, evidence.attempts)).arr.sum()
        return self._known_fingerprints[key]

    def _kinds_of_group(self, index: int, cases: pl.DataFrame) -> pl.DataFrame:
        """For groups with the same outcomes: the first such `group`, how many `times` they occur, and an odd `out`."""
        evidence = self.measures.evidence
        fingerprints = self._fingerprints(index)
        slices = evidence.scopes[index].slices
        if slices is not None:
            fingerprints = fingerprints ^ slices.hash()
        groups = cases.with_columns(fingerprint=fingerprints[cases["case"]])
        if evidence.groups is not None:
            groups = groups.group_by("group").agg((col("fingerprint").hash() // 2**24).sum())
        kinds = groups.group_by("fingerprint").agg(col("group").min(), times=pl.len().cast(pl.Int64))
        return kinds.sort("group").with_columns(out=pl.int_range(pl.len()) * 2 + 1)

    def _by_leaving_out(self, index: int, cases: pl.DataFrame) -> pl.DataFrame:
        """The jackknife: for each row, the `squares` of how far the change moves as each group is left out.

        Groups with the same outcomes move it alike, so only one of each kind is left out. That happens at an odd
        step, and the group is back at the next, so one pass of the metric's sums gives every value.
        """
        evidence = self.measures.evidence
        keys = evidence.scopes[index].keys
        kinds = self._kinds_of_group(index, cases)
        chosen = cases.filter(col("group").is_in(kinds["group"].implode())).join(kinds, on="group")

        def stepped(rows: pl.LazyFrame) -> pl.LazyFrame:
            rows = rows.join(chosen.lazy().select("case", "times", "out"), on="case")
            all_there = rows.with_columns(step=pl.lit(0, pl.Int64), w="times")
            left_out = rows.with_columns(step="out", w=pl.lit(-1, pl.Int64))
            back_again = rows.with_columns(step=col("out") + 1, w=pl.lit(1, pl.Int64))
            return pl.concat([all_there, left_out, back_again])

        with_all_groups = col("value").filter(col("step") == 0).first()
        if keys:
            with_all_groups = with_all_groups.over(keys)
        moves = []
        for tally, sign in self._sides(index):
            frame = tally.frame(index, self._mask(chosen)).changed(stepped)
            values = evidence.metric_of(index).measure(structs.replace(frame, stepped=True))
            moves.append(values.select(*keys, out="step", moved=sign * (col("value") - with_all_groups)))
        each_kind = pl.concat(moves).group_by(*keys, "out").agg(col("moved").sum()).join(kinds.lazy(), on="out")
        return _by_row(each_kind, keys, (col("times") * col("moved") ** 2).sum())

    def _by_halves(self, index: int, cases: pl.DataFrame) -> pl.DataFrame:
        """For a metric that is no sum, such as a median: the mean of the `squares` by which random halves move it."""
        evidence = self.measures.evidence
        keys = evidence.scopes[index].keys
        chosen, members = _random_halves(cases)
        changes = []
        for tally, sign in self._sides(index):
            frame = tally.frame(index, self._mask(chosen))
            rows = frame.rows.join(members.lazy(), on="case")
            halves = MetricInput(rows, [*keys, "half"], frame.classes, frame.attempts)
            values = evidence.metric_of(index).measure(halves)
            changes.append(values.select(*keys, "half", change=sign * col("value")).drop_nulls("change"))
        each_half = pl.concat(changes).group_by(*keys, "half").agg(col("change").sum(), sides=pl.len())
        in_halves = col("change").filter(col("half") > 0)
        in_whole = col("change").filter(col("half") == 0).first()
        # The variance shrinks in proportion to the cases.
        squares = ((in_halves - in_whole) ** 2).mean() * chosen.height / cases.height
        return _by_row(each_half.filter(col("sides") == 2), keys, squares)


def _random_halves(cases: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cases that are used, and a row for each `case` in each `half`. Half 0 has them all."""
    chance = Random(0)
    lot_of = pl.Series(chance.sample(range(_LOTS), _LOTS))
    # Of very many cases, only some lots are used.
    lots = max(100, min(_LOTS, _LOTS * _MOST_HALVED // cases.height))
    chosen = cases.with_columns(lot=lot_of[cases["group"] % _LOTS]).filter(col("lot") < lots)
    pairs = [(0, lot) for lot in range(lots)]
    for half in range(1, _HALVES + 1):
        pairs += [(half, lot) for lot in range(lots) if chance.random() < 0.5]
    halves = pl.DataFrame(pairs, ["half", "lot"], orient="row")
    return chosen, chosen.join(halves, on="lot").select("case", "half")


def _by_row(parts: pl.LazyFrame, keys: list[str], squares: pl.Expr) -> pl.DataFrame:
    total = squares.fill_null(0).alias("squares")
    rows = parts.group_by(keys).agg(total) if keys else parts.select(total)
    return rows.collect(engine="in-memory")
