"""Findings about cases that repeat one another: leaks, conflicts, their near forms, and duplicates."""

from collections.abc import Iterator

import polars as pl

from workbench.base.words import some
from workbench.cases.model import Cases
from workbench.hygiene.finding import Finding
from workbench.hygiene.labels import MOST_LABELS
from workbench.hygiene.near_duplicates import near_pairs
from workbench.hygiene.texts import Texts, groups_of, on_both_sides

col = pl.col
_SIDES = {"held": col("id").filter("holdout"), "dev": col("id").filter(~col("holdout"))}


def repeats(cases: Cases, texts: Texts, keys: pl.Series) -> Iterator[Finding]:
    rows = cases.meta.select("id", "label", "split", "holdout", "must_pass", key=keys, group=groups_of(cases.values))
    again = rows.filter(col("key").is_not_null() & col("key").is_duplicated())
    for name, among, what in (("key", again, "the same input as"), ("group", rows, "the same group as")):
        both = among.filter(on_both_sides(among[name], among["holdout"]))
        for _, held, dev in both.group_by(name, maintain_order=True).agg(**_SIDES).iter_rows():
            yield Finding("leak", [*dev, *held], f"holdout {some(held, 4)}: {what} dev {some(dev, 4)}", held)
    differing = again.filter(col("label").drop_nulls().n_unique().over("key") > 1)
    for _, ids, labels in differing.group_by("key", maintain_order=True).agg("id", "label").iter_rows():
        each = some([f"{id} is {label}" for id, label in zip(ids, labels, strict=True)], 4)
        yield Finding("conflict", ids, f"the same input, but {each}")
    yield from _duplicates(cases, rows)
    labelled = texts.all_prose and 1 < rows["label"].n_unique() <= MOST_LABELS
    if labelled or 0 < rows["holdout"].sum() < rows.height:
        rows = rows.with_columns(wording=texts.wording(cases.values, keys), label=pl.when(labelled).then("label"))
        yield from _near(rows)


def _duplicates(cases: Cases, rows: pl.DataFrame) -> Iterator[Finding]:
    # A bias probe is a copy on purpose.
    rows = rows.filter(cases.values["probe_of"].is_null()) if "probe_of" in cases.values else rows
    same = ["key", "split", "label"]
    # Of several copies, the first is kept, or else the one that is a requirement.
    copies = rows.filter(col("key").is_not_null() & col("key").is_duplicated()).sort(
        ~col("must_pass"), maintain_order=True
    )
    found = copies.group_by(same, maintain_order=True).agg("id").filter(col("id").list.len() > 1)
    for split, ids in found.select("split", "id").iter_rows():
        yield Finding("duplicate", ids, f"{some(ids, 4)}: the same input{f' in {split}' if split else ''}", ids[1:])


def _near(rows: pl.DataFrame) -> Iterator[Finding]:
    """Twins in one split and with one label are no fault, so they are not even compared."""
    kind = pl.struct("holdout", "label").hash()
    texts = (
        rows.drop_nulls("wording")
        .group_by("wording", maintain_order=True)
        .agg("id", col("label").first(), kind=pl.when(kind.n_unique() == 1).then(kind.first()), **_SIDES)
    )
    pairs = near_pairs(texts["wording"], texts["kind"])
    yield from _near_leaks(texts, pairs)
    ones, others = (texts.select(col("id").list.first(), "label")[pairs[side]] for side in "ab")
    differ = (ones["label"] != others["label"]).fill_null(False)
    found = zip(ones.filter(differ).rows(), others.filter(differ).rows(), strict=True)
    for (one, label), (other, its) in found:
        yield Finding("near_conflict", [one, other], f"nearly the same input, but {one} is {label}, {other} is {its}")


def _near_leaks(texts: pl.DataFrame, pairs: pl.DataFrame) -> Iterator[Finding]:
    held, dev = texts["held"].list.len() > 0, texts["dev"].list.len() > 0
    pairs = pl.concat([pairs, pairs.select(a="b", b="a", similarity="similarity")])
    # An input that is on both sides is a leak already.
    pairs = pairs.filter((held & ~dev).gather(pairs["a"]) & dev.gather(pairs["b"]))
    found = (
        pairs.with_columns(dev=texts["dev"].list.head(4).gather(pairs["b"]))
        .sort("a", "similarity", "b", descending=[False, True, False])
        .explode("dev")
        .group_by("a", maintain_order=True)
        .agg(col("dev").head(4), col("similarity").first())
    )
    for ids, twins, alike in zip(
        texts["held"].gather(found["a"]).to_list(), found["dev"].to_list(), found["similarity"], strict=True
    ):
        message = f"holdout {some(ids, 4)}: nearly the same input as dev {some(twins)} ({alike:.0%} alike)"
        yield Finding("near_leak", [*twins, *ids], message, ids)
