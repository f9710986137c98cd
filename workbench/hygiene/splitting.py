"""Splits cases into dev and holdout, stratified by label.

A *family* is a set of cases connected by near-duplicate inputs or a shared group. It always stays in one split.
"""

from collections import Counter

import polars as pl

from workbench.cases.ids import digests
from workbench.cases.spelling import folded
from workbench.hygiene.near_duplicates import near_pairs
from workbench.hygiene.texts import normalised

SHARE = 0.3


def to_holdout(
    texts: pl.Series,
    labels: pl.Series,
    groups: pl.Series | None = None,
    share: float = SHARE,
    placed: pl.Series | None = None,
    *,
    near: bool = True,
    requested: pl.Series | None = None,
) -> pl.Series:
    """For each row, whether it goes to the holdout. About `share` of each label does.

    `placed` is True for rows already in the holdout, False for rows in dev, and null for new rows. A new row follows
    its placed family, and goes to dev if the family is in both splits.

    `requested` is the split wanted for a new row with no placed family. Dev wins if a family's requests differ.

    Pass `near=False` for inputs that are not prose, where nearly equal inputs are unrelated.
    """
    rows = pl.DataFrame({"text": normalised(texts.cast(pl.String)), "label": labels.cast(pl.String)}).with_columns(
        text=pl.col("text").fill_null(""),
        label=folded(pl.col("label"), False).fill_null(""),
        group=folded(pl.lit(groups, pl.String), False),
        placed=pl.lit(placed, pl.Boolean),
        requested=pl.lit(requested, pl.Boolean),
    )
    rows = rows.with_columns(family=_families(rows["text"], rows["group"], near))
    rows = rows.with_columns(side=pl.coalesce("placed", pl.col("placed", "requested").min().over("family")))
    wanted = {label: _quota(size, share) for label, size in rows["label"].value_counts().iter_rows()}
    in_holdout = Counter(dict(rows.filter("side")["label"].value_counts().iter_rows()))
    unplaced = rows.filter(pl.col("side").is_null()).group_by("family").agg("label", first=pl.col("text").min())
    # Sorting by hash shuffles the same way in any row order. Single cases come last, to even out the shares.
    unplaced = unplaced.sort(pl.col("label").list.len() == 1, pl.lit(digests(unplaced["first"])), "first")
    chosen = []
    left = Counter(dict(rows.filter(pl.col("side").is_null())["label"].value_counts().iter_rows()))
    total = Counter(dict(rows["label"].value_counts().iter_rows()))
    for family, members in unplaced.select("family", "label").iter_rows():
        sizes = Counter(members)
        left.subtract(sizes)
        # Aim at each label's share of the cases seen so far, so that large families do not all fall in one split.
        shortfall = {label: wanted[label] * (1 - left[label] / total[label]) - in_holdout[label] for label in sizes}
        # Take the family if that brings its labels closer to their aims, by squared error.
        if sum(size * (2 * shortfall[label] - size) for label, size in sorted(sizes.items())) > 0:
            chosen.append(family)
            in_holdout.update(sizes)
    return rows.select(holdout=pl.coalesce("side", pl.col("family").is_in(chosen))).to_series()


def _quota(size: int, share: float) -> int:
    """A label's number of holdout cases. A label with two cases or more has some in both splits."""
    return min(max(round(size * share), 1), size - 1) if 0 < share < 1 and size > 1 else round(size * share)


def _families(texts: pl.Series, groups: pl.Series, near: bool) -> pl.Series:
    """Each row's family number, found by union-find."""
    distinct, own = texts.unique().sort(), texts.rank("dense") - 1
    links = [pl.DataFrame({"a": own, "group": groups}).drop_nulls().select("a", b=pl.col("a").min().over("group"))]
    if near:
        links.append(near_pairs(distinct).select(pl.col("a", "b").cast(own.dtype)))
    parent: dict[int, int] = {}

    def root(member: int) -> int:
        while (above := parent.get(member, member)) != member:
            parent[member] = member = parent.get(above, above)
        return member

    for a, b in pl.concat(links).unique().iter_rows():
        low, high = sorted((root(a), root(b)))
        parent[high] = low
    return own.replace({member: root(member) for member in list(parent)})
