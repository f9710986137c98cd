"""Gives each imported row a split. `values` are the file's cells, and `rows` are some of `rows_to_import`."""

import polars as pl
from polars import col

from workbench.base.words import count
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import ORIGIN
from workbench.hygiene.splitting import to_holdout
from workbench.hygiene.texts import groups_of

_PLACED = ("key", "group", "holdout")
"""What matters about an input that has a split already."""


def with_queued_splits(snapshot: CaseSnapshot, rows: pl.DataFrame, waiting: pl.DataFrame) -> pl.DataFrame:
    """A row that was in the queue keeps the split that was drawn for it, unless the import names one."""
    splits = snapshot.splits
    if not splits:
        return rows
    drawn = pl.when("holdout").then(pl.lit(splits[-1])).otherwise(pl.lit(splits[0]))
    by_key = waiting.select("key", drawn=drawn).unique("key")
    found = rows.select("key").join(by_key, on="key", how="left", maintain_order="left")
    return rows.with_columns(split=pl.coalesce("split", found["drawn"]))


def split_labelled(
    snapshot: CaseSnapshot, values: pl.DataFrame, rows: pl.DataFrame, share: float | None
) -> tuple[pl.DataFrame, list[str]]:
    """The rows with their splits, and notes. Near-duplicates and groups stay together, whatever the file says."""
    if not snapshot.splits or rows.is_empty():
        return rows, []
    cases = snapshot.cases
    placed = snapshot.checker.rows.select(_PLACED)
    labels = cases.kind().rarest(pl.concat([cases.meta["label"], rows["label"]]))
    dealt = _dealt(snapshot, values, rows, placed, labels, share)
    in_holdout = dealt["split"] == snapshot.splits[-1]
    overruled = int((in_holdout != _requested(snapshot, values, rows)).sum())
    if not overruled:
        return dealt, []
    return dealt, [f"Put in another split, to stay with a near-duplicate or a group: {count(overruled, 'row')}."]


def split_unlabelled(
    snapshot: CaseSnapshot,
    values: pl.DataFrame,
    rows: pl.DataFrame,
    added: pl.DataFrame,
    waiting: pl.DataFrame,
    share: float | None,
) -> pl.DataFrame:
    """Draws the holdout's share of the unlabelled rows at random, before any person or model has looked at them."""
    if not snapshot.splits or rows.is_empty():
        return rows
    added = added.with_columns(
        group=groups_of(values[added["at"]]),
        holdout=col("split") == snapshot.splits[-1],
    )
    placed = pl.concat([frame.select(_PLACED) for frame in (snapshot.checker.rows, added, waiting)])
    # The share is of these rows alone, so they count as a label of their own.
    strata = pl.concat([pl.repeat("placed", placed.height, eager=True), pl.repeat("new", rows.height, eager=True)])
    return _dealt(snapshot, values, rows, placed, strata, share)


def _requested(snapshot: CaseSnapshot, values: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """Whether each row is meant for the holdout, or null if nothing says."""
    belongs_in_dev = col("must_pass")
    if ORIGIN in values:
        belongs_in_dev |= values[ORIGIN].gather(rows["at"]).is_in(["answer", "failure"])
    in_holdout = pl.when(belongs_in_dev).then(False).otherwise(col("split") == snapshot.splits[-1])
    return rows.select(in_holdout).to_series()


def _dealt(
    snapshot: CaseSnapshot,
    values: pl.DataFrame,
    rows: pl.DataFrame,
    placed: pl.DataFrame,
    strata: pl.Series,
    share: float | None,
) -> pl.DataFrame:
    """`placed` are the inputs that have a split already. `strata` has a value for each of those, and then of `rows`."""
    checker = snapshot.checker
    splits = snapshot.splits
    if share is None:
        share = checker.balance.share
    requested = _requested(snapshot, values, rows)
    in_holdout = to_holdout(
        pl.concat([placed["key"], rows["key"]]),
        strata,
        pl.concat([placed["group"], groups_of(values[rows["at"]])]),
        share,
        pl.concat([placed["holdout"], requested.clear(rows.height)]),
        near=bool(checker.texts.prose),
        requested=pl.concat([requested.clear(placed.height), requested]),
    ).tail(rows.height)
    # A row outside the holdout keeps the split that the file names, if there is one.
    split = (
        pl.when(in_holdout)
        .then(pl.lit(splits[-1]))
        .when(col("split") != splits[-1])
        .then("split")
        .otherwise(pl.lit(splits[0]))
    )
    return rows.with_columns(split=split)
