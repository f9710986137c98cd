"""Findings about cases that repeat one another: leaks, conflicts, their near forms, and duplicates."""

from collections.abc import Callable, Iterator

import polars as pl
from polars import col

from workbench.base.words import some
from workbench.hygiene.finding import Finding
from workbench.hygiene.labels import MOST_LABELS
from workbench.hygiene.near_duplicates import near_pairs, pairs_with_first
from workbench.hygiene.texts import REWORDS, Texts, groups_of, on_both_sides

_SIDES = {"in_holdout": col("id").filter("holdout"), "dev": col("id").filter(~col("holdout"))}
CONFLICTING = col("key").is_not_null() & (col("label").drop_nulls().n_unique().over("key") > 1)
"""The rows whose input has more than one label."""


def comparable(texts: Texts, meta: pl.DataFrame, values: pl.DataFrame, keys: pl.Series | None = None) -> pl.DataFrame:
    """The columns that the rules below compare, with one row for each case."""
    keys = texts.keys(values) if keys is None else keys
    label = col("label")
    if texts.label_kind.quotes_input and REWORDS in values:
        # A rewording moves its source's entities, so their new places are no conflict.
        label = pl.when(values[REWORDS].is_null()).then(label)
    is_copy = [values[name].is_not_null() for name in ("probe_of", REWORDS) if name in values]
    return meta.select("id", label, "split", "holdout", "must_pass").with_columns(
        named=texts.label_kind.named(meta["label"]),
        key=keys,
        wording=texts.wording(values, keys),
        group=groups_of(values),
        on_purpose=pl.any_horizontal(False, *is_copy),
    )


def related_to(rows: pl.DataFrame, one: pl.DataFrame) -> pl.Series:
    """Marks the rows that have the same input as the row `one`, nearly the same input, or the same group."""
    related = (rows["key"] == one["key"]) | (rows["group"] == one["group"])
    if one["wording"][0]:
        wordings = pl.concat([one["wording"], rows["wording"]])
        related |= rows["wording"].is_in(wordings.gather(pairs_with_first(wordings)["b"]).implode())
    return related.fill_null(False)


def exact_repeats(rows: pl.DataFrame) -> Iterator[Finding]:
    repeated = rows.filter(col("key").is_not_null() & col("key").is_duplicated())
    yield from _leaks(repeated, "key", "the same input as", likeness=1)
    yield from _leaks(rows, "group", "the same group as", likeness=None)
    yield from _conflicts(repeated)
    yield from _duplicates(repeated)


def _leaks(rows: pl.DataFrame, column: str, relation: str, likeness: float | None) -> Iterator[Finding]:
    leaking = rows.filter(on_both_sides(rows[column], rows["holdout"]))
    sides = leaking.group_by(column, maintain_order=True).agg(**_SIDES)
    for _, in_holdout, dev in sides.iter_rows():
        message = f"holdout {some(in_holdout, 4)}: {relation} dev {some(dev, 4)}"
        yield Finding("leak", [*dev, *in_holdout], message, in_holdout, likeness=likeness)


def _conflicts(repeated: pl.DataFrame) -> Iterator[Finding]:
    inputs = repeated.filter(CONFLICTING).group_by("key", maintain_order=True).agg("id", "named")
    for _, ids, labels in inputs.iter_rows():
        each = some([f"{id} is {label}" for id, label in zip(ids, labels, strict=True)], 4)
        yield Finding("conflict", ids, f"the same input, but {each}", likeness=1)


def _duplicates(repeated: pl.DataFrame) -> Iterator[Finding]:
    # Bias probes and rewordings are copies on purpose. Of other copies, the must-pass one or the first is kept.
    copies = repeated.filter(~col("on_purpose")).sort(~col("must_pass"), maintain_order=True)
    alike = copies.group_by("key", "split", "label", maintain_order=True).agg("id")
    for split, ids in alike.filter(col("id").list.len() > 1).select("split", "id").iter_rows():
        message = f"{some(ids, 4)}: the same input"
        if split:
            message += f" in {split}"
        yield Finding("duplicate", ids, message, ids[1:], likeness=1)


def near_repeats(
    rows: pl.DataFrame, all_prose: bool, search: Callable[[pl.Series, pl.Series], pl.DataFrame] = near_pairs
) -> Iterator[Finding]:
    """Near-leaks and near-conflicts. Texts with the same split and label can be neither, so they are not compared."""
    labels_can_conflict = all_prose and 1 < rows["label"].n_unique() <= MOST_LABELS
    if not labels_can_conflict:
        if rows["holdout"].n_unique() < 2:
            return
        rows = rows.with_columns(label=pl.lit(None, pl.String))
    kind = pl.struct("holdout", "label").hash()
    only_kind = pl.when(kind.n_unique() == 1).then(kind.first())
    texts = (
        rows.drop_nulls("wording")
        .group_by("wording", maintain_order=True)
        .agg("id", col("label", "named").first(), kind=only_kind, **_SIDES)
    )
    pairs = search(texts["wording"], texts["kind"])
    yield from _near_leaks(texts, pairs)
    yield from _near_conflicts(texts, pairs)


def _near_conflicts(texts: pl.DataFrame, pairs: pl.DataFrame) -> Iterator[Finding]:
    differ = texts["label"].gather(pairs["a"]) != texts["label"].gather(pairs["b"])
    pairs = pairs.filter(differ)
    cases = texts.select(col("id").list.first(), "named")
    ones = cases[pairs["a"]].rows()
    others = cases[pairs["b"]].rows()
    for (one, label), (other, other_label), alike in zip(ones, others, pairs["similarity"], strict=True):
        message = f"{one} is {label}, but {other} is {other_label} ({alike:.0%} alike)"
        yield Finding("near_conflict", [one, other], message, likeness=alike)


def _near_leaks(texts: pl.DataFrame, pairs: pl.DataFrame) -> Iterator[Finding]:
    in_holdout = texts["in_holdout"].list.len() > 0
    dev = texts["dev"].list.len() > 0
    pairs = pl.concat([pairs, pairs.select(a="b", b="a", similarity="similarity")])
    # An input that is on both sides is a leak already.
    pairs = pairs.filter((in_holdout & ~dev).gather(pairs["a"]) & dev.gather(pairs["b"]))
    found = (
        pairs.with_columns(dev=texts["dev"].list.head(4).gather(pairs["b"]))
        .sort("a", "similarity", "b", descending=[False, True, False])
        .explode("dev")
        .group_by("a", maintain_order=True)
        .agg(col("dev").head(4), col("similarity").first())
    )
    found = found.with_columns(ids=texts["in_holdout"].gather(found["a"]))
    for ids, others, alike in found.select("ids", "dev", "similarity").iter_rows():
        message = f"holdout {some(ids, 4)}: nearly the same input as dev {some(others)} ({alike:.0%} alike)"
        yield Finding("near_leak", [*others, *ids], message, ids, likeness=alike)
