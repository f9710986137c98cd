"""Compares values with bounds. These are expressions, so they judge one threshold or a million alike."""

from collections.abc import Mapping
from functools import lru_cache

import polars as pl
from polars import col

from workbench.gate.metrics import metric_named
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line

TOLERANCE = 1e-12
"""Far below one case in any set, and far above rounding: so 0.7 - 0.6 is a drop of exactly 0.1."""
Z95 = 1.959963984540054


def wilson(share: pl.Expr, n: pl.Expr, z: pl.Expr | float) -> tuple[pl.Expr, pl.Expr]:
    middle, scale = share + z * z / (2 * n), 1 + z * z / n
    half = z * (share * (1 - share) / n + z * z / (4 * n * n)).sqrt()
    return ((middle - half) / scale).clip(0, 1), ((middle + half) / scale).clip(0, 1)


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


@lru_cache(16)
def rules_of(lines: tuple[Line, ...], doubts: tuple[str | None, ...], attempts: int) -> pl.DataFrame:
    """Two rows for each line: what its values are compared with, and then what the gap between its groups is."""
    rows = []
    for line, doubt in zip(lines, doubts, strict=True):
        own = line.bounds
        gap = {"max": own.pop("max_gap")} if "max_gap" in own else {}
        # Attempts at one case are not independent, so an interval counts cases.
        per_case = attempts if metric_named(line.metric).over == "labels" else 1
        both = {"per_case": per_case, "doubted": bool(doubt), "grouped": bool(line.per)}
        z = z_of(line.confidence) if line.confidence else None
        rows.append(
            both | _limits(own) | {"together": False, "shown_only": not own, "min_cases": line.min_cases, "z": z}
        )
        rows.append(both | _limits(gap) | {"together": True, "shown_only": line.report, "min_cases": 0})
    flags = dict.fromkeys(("unowned", "shown_only", "doubted", "grouped", "together"), pl.Boolean)
    numeric = dict.fromkeys((*REACH, "z", "per_case", "min_cases"), pl.Float64)
    return pl.DataFrame(rows, numeric | flags)


def _limits(bounds: Mapping[str, float | str]) -> dict[str, float | None]:
    """The bounds that are numbers, and whether any is `unowned`: still waiting for someone to choose it."""
    numbers = {key: bound for key, bound in bounds.items() if not isinstance(bound, str)}
    return {**numbers, "unowned": NEEDS_OWNER in bounds.values()}


_low, _high = wilson(col("value"), group_count(col("per_case")), col("z"))
REACH = {
    "min": pl.when(col("z").is_null()).then("value").otherwise(_low),
    "max": pl.when(col("z").is_null()).then("value").otherwise(_high),
    "max_drop": col("baseline") - col("paired"),
    "max_rise": col("paired") - col("baseline"),
    "max_rise_percent": ((col("paired") / col("baseline") - 1) * 100).fill_nan(0),
}
"""For each bound, the figure that is compared with it."""
_SLACK = {f"{key} slack": reach - col(key) if key == "min" else col(key) - reach for key, reach in REACH.items()}
# Every slack is in the metric's own unit, so that the smallest slack is the margin.
_SLACK["max_rise_percent slack"] = col("baseline") * (1 + col("max_rise_percent") / 100) - col("paired")
SLACKS = list(_SLACK)

SMALL = col("n") < col("min_cases")
_unknown = pl.any_horizontal(col(key).is_not_null() & col(f"{key} slack").is_null() for key in REACH)
_STATUS = (
    pl.when(SMALL & col("grouped"))
    .then(pl.lit("skipped"))
    .when("shown_only")
    .then(pl.lit("reported"))
    .when(SMALL | col("doubted"))
    .then(pl.lit("undecided"))
    .when(col("margin") < -TOLERANCE)
    .then(pl.lit("fail"))
    .when(_unknown | col("unowned") | (col("n") == 0))
    .then(pl.lit("undecided"))
    .otherwise(pl.lit("pass"))
)


def judged(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Takes rows from `with_rules`. Adds the distance to each bound (`SLACKS`), the least as `margin`, and `status`."""
    return rows.with_columns(**_SLACK).with_columns(margin=pl.min_horizontal(SLACKS)).with_columns(status=_STATUS)


def with_rules(table: pl.DataFrame, rules: pl.DataFrame, together: bool = False) -> pl.DataFrame:
    return table.hstack(rules[table["line"] * 2 + (1 if together else 0)])


def extremes(value: str = "value") -> dict[str, pl.Expr]:
    """What a group adds to its line's gap. `high` and `low` combine by max and min, and the others by sum."""
    counted = pl.when(~SMALL).then(value)
    return {
        f"{value}_high": counted.fill_null(float("-inf")),
        f"{value}_low": counted.fill_null(float("inf")),
        f"{value}_groups": (~SMALL).cast(pl.Float64),
        f"{value}_undefined": (~SMALL & col(value).is_null()).cast(pl.Float64),
    }


def gap(value: str = "value") -> pl.Expr:
    sound = (col(f"{value}_groups") >= 2) & (col(f"{value}_undefined") == 0)
    return pl.when(sound).then(col(f"{value}_high") - col(f"{value}_low"))


def combined(name: str) -> str:
    """How a column of `extremes` is combined."""
    return {"high": "max", "low": "min"}.get(name.rpartition("_")[2], "sum")
