"""The gap between a line's best and worst groups, at one threshold or at all of them.

A set of groups is summed up by four figures: its `highest` and `lowest` value, how many groups are `counted` because
they have enough cases, and how many of those are `undefined`.
"""

from math import inf

import polars as pl
from polars import col

from workbench.gate.bounds import SMALL
from workbench.gate.sums import last_in_run


def _of_one_group(value: str) -> dict[str, pl.Expr]:
    counted_value = pl.when(~SMALL).then(value)
    return {
        "highest": counted_value.fill_null(-inf),
        "lowest": counted_value.fill_null(inf),
        "counted": (~SMALL).cast(pl.Float64),
        "undefined": (~SMALL & col(value).is_null()).cast(pl.Float64),
    }


def _gap(highest: pl.Expr, lowest: pl.Expr, counted: pl.Expr, undefined: pl.Expr) -> pl.Expr:
    return pl.when(counted >= 2, undefined == 0).then(highest - lowest)


def gaps_of_lines(groups: pl.DataFrame) -> pl.LazyFrame:
    """For each `line`, the gap in `value` and in `baseline`, and as `n` the number of groups that are counted."""

    def gap_in(value: str) -> pl.Expr:
        group = _of_one_group(value)
        highest = group["highest"].max()
        lowest = group["lowest"].min()
        return _gap(highest, lowest, group["counted"].sum(), group["undefined"].sum())

    counted = (~SMALL).cast(pl.Float64).sum()
    by_line = groups.lazy().group_by("line")
    return by_line.agg(value=gap_in("value"), baseline=gap_in("baseline"), n=counted)


def gap_at_each_step(groups: pl.LazyFrame) -> pl.DataFrame:
    """One line's gap as `value`, and its `n`, from each `step` at which one of its groups changes.

    The groups are numbered from 0 by `group`, and each has a row for step 0. They are merged two by two, since a table
    of all groups at all steps could be vast.
    """
    rows = groups.select("group", "step", **_of_one_group("value")).collect(engine="in-memory")
    while rows["group"].max():
        rows = _merged_in_pairs(rows)
    gap = _gap(col("highest"), col("lowest"), col("counted"), col("undefined"))
    return rows.select("step", value=gap, n="counted")


def _merged_in_pairs(rows: pl.DataFrame) -> pl.DataFrame:
    """Groups 0 and 1 become group 0, groups 2 and 3 become group 1, and so on."""
    is_second = col("group") % 2 == 1
    # With an odd number of groups, the last has no partner.
    has_partner = col("group") * 2 < rows["group"].max()
    place = col("group").cast(pl.Int64) * 2**32 + col("step")

    def latest_of_both(name: str) -> tuple[pl.Expr, pl.Expr]:
        first = pl.when(~col("is_second")).then(name).forward_fill()
        second = pl.when("is_second").then(name).forward_fill()
        return first, pl.when(has_partner).then(second)

    paired = rows.lazy().with_columns(group=col("group") // 2, is_second=is_second)
    in_order = paired.with_columns(place=place).sort("place")
    merged = in_order.with_columns(
        highest=pl.max_horizontal(latest_of_both("highest")),
        lowest=pl.min_horizontal(latest_of_both("lowest")),
        counted=pl.sum_horizontal(latest_of_both("counted")),
        undefined=pl.sum_horizontal(latest_of_both("undefined")),
    )
    return merged.filter(last_in_run("place")).select(rows.columns).collect(engine="in-memory")
