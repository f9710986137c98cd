"""Deals cases into dev and holdout: by label, with near-duplicates and groups kept together."""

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
    """For each row, whether it goes to the holdout, so that about `share` of each label does.

    `placed` is null for the rows to deal. The others stay where it says, and related rows follow them: to dev, if they
    are on both sides. `near` is False for inputs that are not prose, where nearly equal is no relation.
    `requested` is the side for a row that has no placed relative. Dev wins where a family's requests differ.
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
    free = rows.filter(pl.col("side").is_null()).group_by("family").agg("label", first=pl.col("text").min())
    # A hash of the text is a shuffle that no reordering of the file changes. Families go first: single cases even up.
    free = free.sort(pl.col("label").list.len() == 1, pl.lit(digests(free["first"])), "first")
    chosen = []
    left = Counter(dict(rows.filter(pl.col("side").is_null())["label"].value_counts().iter_rows()))
    total = Counter(dict(rows["label"].value_counts().iter_rows()))
    for family, members in free.select("family", "label").iter_rows():
        sizes = Counter(members)
        left.subtract(sizes)
        # Each label's due so far, so that large families fall on both sides and not all on the first.
        short = {label: wanted[label] * (1 - left[label] / total[label]) - in_holdout[label] for label in sizes}
        if sum(size * (2 * short[label] - size) for label, size in sorted(sizes.items())) > 0:
            chosen.append(family)
            in_holdout.update(sizes)
    return rows.select(holdout=pl.coalesce("side", pl.col("family").is_in(chosen))).to_series()


def _quota(size: int, share: float) -> int:
    """A label with two cases or more is on both sides."""
    return min(max(round(size * share), 1), size - 1) if 0 < share < 1 and size > 1 else round(size * share)


def _families(texts: pl.Series, groups: pl.Series, near: bool) -> pl.Series:
    """A number for each row, shared by those that a chain of near-duplicates and groups connects."""
    distinct, own = texts.unique().sort(), texts.rank("dense") - 1
    links = [pl.DataFrame({"a": own, "group": groups}).drop_nulls().select("a", b=pl.col("a").min().over("group"))]
    if near:
        links.append(near_pairs(distinct).select(pl.col("a", "b").cast(own.dtype)))
    parent: dict[int, int] = {}

    def head(member: int) -> int:
        while (above := parent.get(member, member)) != member:
            parent[member] = member = parent.get(above, above)
        return member

    for a, b in pl.concat(links).unique().iter_rows():
        low, high = sorted((head(a), head(b)))
        parent[high] = low
    return own.replace({member: head(member) for member in list(parent)})
