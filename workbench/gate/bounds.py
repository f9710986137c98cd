"""Compares values with bounds. These are expressions, so they judge one threshold or a million alike."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache

import polars as pl
from msgspec import Struct
from polars import col

from workbench.gate.metrics import metric_named
from workbench.gate.status import BLOCKING, Status
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line

TOLERANCE = 1e-12
"""Far below one case in any set, and far above rounding: so 0.7 - 0.6 is a drop of exactly 0.1."""
Z95 = 1.959963984540054
LIMITS = ("min", "max", "max_drop", "max_rise", "max_rise_percent")
"""The bounds that a row's value is compared with. `max_gap` is the `max` of the row about all of a line's groups."""
SLACKS = [f"{key} slack" for key in LIMITS]
SMALL = col("n") < col("min_cases")

_NUMBER_COLUMNS = dict.fromkeys((*LIMITS, *SLACKS, "z", "per_case", "min_cases"), pl.Float64)
_FLAG_COLUMNS = dict.fromkeys(("unowned", "shown_only", "doubted", "grouped", "together"), pl.Boolean)
_RULE_COLUMNS = _NUMBER_COLUMNS | _FLAG_COLUMNS
"""The columns that say what a row is compared with. The slacks are empty until `Comparison.judged` fills them."""


def wilson(share: pl.Expr, n: pl.Expr, z: pl.Expr | float) -> tuple[pl.Expr, pl.Expr]:
    middle = share + z * z / (2 * n)
    half = z * (share * (1 - share) / n + z * z / (4 * n * n)).sqrt()
    scale = 1 + z * z / n
    low = (middle - half) / scale
    high = (middle + half) / scale
    return low.clip(0, 1), high.clip(0, 1)


def wilson_of(share: float, n: float) -> tuple[float, float]:
    """The 95% interval of one share."""
    low, high = wilson(pl.lit(share), pl.lit(n), Z95)
    ends: tuple[float, float] = pl.select(low=low, high=high).row(0)
    return ends


def group_count(per_case: pl.Expr) -> pl.Expr:
    """How many independent groups a row's `n` stands for. Without groups, each case counts `per_case` times in it."""
    return col("n") / pl.coalesce("group_size", per_case)


def z_of(confidence: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf((1 + confidence) / 2)


class Rules(Struct, frozen=True):
    """Each table has the `_RULE_COLUMNS`, and a row for each line."""

    own: pl.DataFrame
    """What the line's values are compared with."""
    gap: pl.DataFrame
    """What the gap between its groups is compared with."""


@lru_cache(16)
def rules_of(lines: tuple[Line, ...], doubts: tuple[str | None, ...], attempts: int) -> Rules:
    own_rows = []
    gap_rows = []
    for line, doubt in zip(lines, doubts, strict=True):
        own_bounds = line.bounds
        gap_bounds = {}
        if "max_gap" in own_bounds:
            gap_bounds["max"] = own_bounds.pop("max_gap")
        # Attempts at one case are not independent, so an interval counts cases.
        per_case = attempts if metric_named(line.metric).over == "labels" else 1
        z = z_of(line.confidence) if line.confidence else None
        common = {"per_case": per_case, "doubted": bool(doubt), "grouped": bool(line.per)}
        own = {"together": False, "shown_only": not own_bounds, "min_cases": line.min_cases, "z": z}
        gap = {"together": True, "shown_only": line.report, "min_cases": 0}
        own_rows.append(common | own | _limits(own_bounds))
        gap_rows.append(common | gap | _limits(gap_bounds))
    return Rules(pl.DataFrame(own_rows, _RULE_COLUMNS), pl.DataFrame(gap_rows, _RULE_COLUMNS))


def _limits(bounds: Mapping[str, float | str]) -> dict[str, float | None]:
    """The bounds that are numbers, and whether any is `unowned`: still waiting for someone to choose it."""
    numbers = {key: bound for key, bound in bounds.items() if not isinstance(bound, str)}
    return {**numbers, "unowned": NEEDS_OWNER in bounds.values()}


def with_rules(table: pl.DataFrame, rules: pl.DataFrame) -> pl.DataFrame:
    """Each row with the rule for its line."""
    return table.hstack(rules[table["line"].cast(pl.UInt32)])


def _figure(key: str, with_confidence: bool) -> pl.Expr:
    """The figure that is compared with a bound."""
    if key == "max_drop":
        return col("baseline") - col("paired")
    if key == "max_rise":
        return col("paired") - col("baseline")
    if key == "max_rise_percent":
        return ((col("paired") / col("baseline") - 1) * 100).fill_nan(0)
    if not with_confidence:
        return col("value")
    low, high = wilson(col("value"), group_count(col("per_case")), col("z"))
    worse_end = low if key == "min" else high
    return pl.when(col("z").is_null()).then("value").otherwise(worse_end)


def _slack(key: str, figure: pl.Expr) -> pl.Expr:
    """How far a figure is from its bound. It is in the metric's own unit, so that the smallest slack is the margin."""
    if key == "min":
        return figure - col(key)
    if key == "max_rise_percent":
        return col("baseline") * (1 + col(key) / 100) - col("paired")
    return col(key) - figure


def _by_status(has_unknown_slack: pl.Expr, outcome: Callable[[Status], str | bool]) -> pl.Expr:
    """The whole rule for a row's status. It gives the `outcome` of that status."""
    return (
        pl.when(SMALL & col("grouped"))
        .then(pl.lit(outcome("skipped")))
        .when("shown_only")
        .then(pl.lit(outcome("reported")))
        .when(SMALL | col("doubted"))
        .then(pl.lit(outcome("undecided")))
        .when(col("margin") < -TOLERANCE)
        .then(pl.lit(outcome("fail")))
        .when(has_unknown_slack | col("unowned") | (col("n") == 0))
        .then(pl.lit(outcome("undecided")))
        .otherwise(pl.lit(outcome("pass")))
    )


class Comparison(Struct, frozen=True):
    """The expressions that judge rows. They cover only the bounds that some lines use, since each takes time."""

    figures: dict[str, pl.Expr]
    """For each bound, the figure that is compared with it."""
    slacks: dict[str, pl.Expr]
    status: pl.Expr
    blocks: pl.Expr
    """Whether the status keeps the gate from passing."""

    def with_margin(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Takes rows from `with_rules`. Fills in the distance to each bound, and adds the least as `margin`."""
        return rows.with_columns(**self.slacks).with_columns(margin=pl.min_horizontal(*self.slacks))

    def judged(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """The same, with each row's `status`."""
        return self.with_margin(rows).with_columns(status=self.status)


def comparison_for(lines: Sequence[Line]) -> Comparison:
    used = {"max"}  # It stands for `max_gap` too.
    for line in lines:
        used.update(line.bounds)
    keys = tuple(key for key in LIMITS if key in used)
    return _comparison(keys, any(line.confidence for line in lines))


@cache
def _comparison(keys: tuple[str, ...], with_confidence: bool) -> Comparison:
    figures = {key: _figure(key, with_confidence) for key in keys}
    slacks = {f"{key} slack": _slack(key, figure) for key, figure in figures.items()}
    has_unknown_slack = pl.any_horizontal(col(key).is_not_null() & col(f"{key} slack").is_null() for key in keys)
    status = _by_status(has_unknown_slack, lambda status: status)
    blocks = _by_status(has_unknown_slack, lambda status: status in BLOCKING)
    return Comparison(figures, slacks, status, blocks)
