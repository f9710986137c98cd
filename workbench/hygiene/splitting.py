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
    rows = pl.DataFrame({"text": normalised(texts.cast(pl.String)), "label": labels.cast(pl.String)})
    rows = rows.with_columns(
        text=pl.col("text").fill_null(""),
        label=folded(pl.col("label"), False).fill_null(""),
        group=folded(pl.lit(groups, pl.String), False),
        placed=pl.lit(placed, pl.Boolean),
        requested=pl.lit(requested, pl.Boolean),
    )
    rows = rows.with_columns(family=_families(rows["text"], rows["group"], near))
    side_of_family = pl.col("placed", "requested").min().over("family")
    rows = rows.with_columns(side=pl.coalesce("placed", side_of_family))
    is_chosen = pl.col("family").is_in(_families_for_holdout(rows, share))
    return rows.select(holdout=pl.coalesce("side", is_chosen)).to_series()


def _families_for_holdout(rows: pl.DataFrame, share: float) -> list[int]:
    """Chooses among the families that have no `side` yet."""
    unplaced = rows.filter(pl.col("side").is_null())
    total = _label_counts(rows)
    in_holdout = _label_counts(rows.filter("side"))
    left = _label_counts(unplaced)
    wanted = {label: _quota(size, share) for label, size in total.items()}

    families = unplaced.group_by("family").agg("label", first=pl.col("text").min())
    # Sorting by hash shuffles the same way in any row order. Single cases come last, to even out the shares.
    is_single = pl.col("label").list.len() == 1
    families = families.sort(is_single, pl.lit(digests(families["first"])), "first")

    chosen = []
    for family, labels in families.select("family", "label").iter_rows():
        sizes = Counter(labels)
        left.subtract(sizes)
        # Take the family if that brings its labels closer to their aims, by squared error.
        improvement = 0.0
        for label, size in sorted(sizes.items()):
            # Aim at the label's share of the cases seen so far, so that large families do not all fall in one split.
            aim = wanted[label] * (1 - left[label] / total[label])
            shortfall = aim - in_holdout[label]
            improvement += size * (2 * shortfall - size)
        if improvement > 0:
            chosen.append(family)
            in_holdout.update(sizes)
    return chosen


def _label_counts(rows: pl.DataFrame) -> Counter[str]:
    return Counter(dict(rows["label"].value_counts().iter_rows()))


def _quota(size: int, share: float) -> int:
    """A label's number of holdout cases. A label with two cases or more has some in both splits."""
    quota = round(size * share)
    if 0 < share < 1 and size > 1:
        return min(max(quota, 1), size - 1)
    return quota


def _families(texts: pl.Series, groups: pl.Series, near: bool) -> pl.Series:
    """Each row's family number, found by union-find."""
    distinct = texts.unique().sort()
    own = texts.rank("dense") - 1
    grouped = pl.DataFrame({"a": own, "group": groups}).drop_nulls()
    links = [grouped.select("a", b=pl.col("a").min().over("group"))]
    if near:
        links.append(near_pairs(distinct).select(pl.col("a", "b").cast(own.dtype)))
    parent: dict[int, int] = {}

    def root(member: int) -> int:
        while parent.get(member, member) != member:
            # Skipping a generation keeps later searches short.
            above = parent[member]
            parent[member] = parent.get(above, above)
            member = parent[member]
        return member

    for a, b in pl.concat(links).unique().iter_rows():
        low, high = sorted((root(a), root(b)))
        parent[high] = low
    return own.replace({member: root(member) for member in list(parent)})
