"""Compares values with bounds. These are expressions, so they judge one threshold or a million alike."""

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


def z_of(confidence: float) -> float:
    from statistics import NormalDist

    return NormalDist().inv_cdf((1 + confidence) / 2)


@lru_cache(16)
def rules_of(lines: tuple[Line, ...], doubts: tuple[str | None, ...], attempts: int) -> pl.DataFrame:
    """Two rows per line: the rule for its values, and at the next place the rule for its groups taken together."""
    rows = []
    for line, doubt in zip(lines, doubts, strict=True):
        metric, own = metric_named(line.metric), line.bounds
        gap = {"max": own.pop("max_gap")} if "max_gap" in own else {}
        # Attempts at one case are not independent, so an interval counts cases.
        per_case = attempts if metric.over == "labels" else 1
        z = z_of(line.confidence) if line.confidence else None
        for bounds, together in ((own, False), (gap, True)):
            numbers = [None if isinstance(bound, str) else bound for bound in map(bounds.get, REACH)]
            shown_only = line.report if together else not bounds
            least = 0 if together else line.min_cases
            unowned = NEEDS_OWNER in bounds.values()
            rows.append(
                (
                    *numbers,
                    None if together else z,
                    per_case,
                    least,
                    unowned,
                    shown_only,
                    bool(doubt),
                    bool(line.per),
                    together,
                )
            )
    flags = dict.fromkeys(("unowned", "shown_only", "doubted", "grouped", "together"), pl.Boolean)
    numeric = dict.fromkeys((*REACH, "z", "per_case", "min_cases"), pl.Float64)
    return pl.DataFrame(rows, numeric | flags, orient="row")


_low, _high = wilson(col("value"), col("n") / col("per_case"), col("z"))
REACH = {
    "min": pl.when(col("z").is_null()).then("value").otherwise(_low),
    "max": pl.when(col("z").is_null()).then("value").otherwise(_high),
    "max_drop": col("baseline") - col("paired"),
    "max_rise": col("paired") - col("baseline"),
    "max_rise_percent": ((col("paired") / col("baseline") - 1) * 100).fill_nan(0),
}
"""For each bound, the figure that is compared with it."""
_SLACK = {f"{key} slack": reach - col(key) if key == "min" else col(key) - reach for key, reach in REACH.items()}
# In the metric's own unit, as the others are, so that the least of them is a margin.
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
    """Rows that have their rule beside them, with `SLACKS`, the least of which is the `margin`, and `status`."""
    return rows.with_columns(**_SLACK).with_columns(margin=pl.min_horizontal(SLACKS)).with_columns(status=_STATUS)


def with_rules(table: pl.DataFrame, rules: pl.DataFrame, together: bool = False) -> pl.DataFrame:
    return table.hstack(rules[table["line"] * 2 + together])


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
