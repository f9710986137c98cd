"""A baseline that gives a label's old name is wrong on all its cases, so that no regression there could show."""

from collections.abc import Callable

import polars as pl

from workbench.cases.spelling import folded

col = pl.col
_FALLBACKS = ("other", "others", "unknown", "none", "unsure", "fallback", "default", "misc", "n/a", "out_of_scope")
_MERGED_SHARE, _LABEL_CHARACTERS = 0.8, 40


def renamed_label(rows: pl.DataFrame, labels: list[str], labels_then: Callable[[], pl.DataFrame | None]) -> str | None:
    """Says which label has been renamed since the baseline, if any.

    `rows` has each case's `id` and `label`, and the `baseline`'s and the `candidate`'s answer. `labels_then` gives
    the `id` and `label` of the baseline's own cases, where those are known.
    """
    strange = rows.filter(~col("baseline").is_in(labels), col("label").is_not_null())
    if strange.is_empty():
        return None
    pairs = (
        strange.group_by("baseline", "label").len().with_columns(share=col("len") / col("len").sum().over("baseline"))
    )
    suspects = (
        pairs.sort("len", "baseline", "label", descending=True)
        .unique("baseline", keep="first", maintain_order=True)
        .with_columns(
            unknown=~col("label").is_in(rows["baseline"].drop_nulls().unique().implode()),
            dropped=~col("baseline").is_in(rows["candidate"].drop_nulls().unique().implode()),
        )
        .filter(col("unknown") | col("dropped"))
    )
    if suspects.is_empty():
        return None
    then = labels_then()
    found = suspects.filter(_looks_renamed() if then is None else _was_a_label(then, rows["id"]))
    for old, new in found.select("baseline", "label").head(1).rows():
        return (
            f"the baseline still answers {old!r}, which the cases now call {new!r}. "
            f'Add was = ["{old}"] under [labels.{new if new.isidentifier() else repr(new)}]'
        )
    return None


def _was_a_label(then: pl.DataFrame, ids: pl.Series) -> pl.Expr:
    """A label that went together with its cases was dropped, and not renamed."""
    labels = then.select(folded(col("label"), False)).to_series()
    relabelled = labels.filter(then["id"].is_in(ids.implode()))
    old, new = folded(col("baseline"), False), folded(col("label"), False)
    known = labels.drop_nulls().unique().implode()
    return old.is_in(relabelled.drop_nulls().unique().implode()) | (old.is_in(known) & ~new.is_in(known))


def _looks_renamed() -> pl.Expr:
    """Without the old cases, the answers must tell. A fallback goes to cases of any label, and is named like one."""
    renamed = col("unknown") & (col("share") > 0.5) & (col("len") >= 2)
    merged = col("dropped") & (col("share") >= _MERGED_SHARE) & (col("len") >= 3)
    short = col("baseline").str.len_chars() <= _LABEL_CHARACTERS  # Anything longer may quote a veiled case.
    return (renamed | merged) & short & ~folded(col("baseline"), False).is_in(_FALLBACKS)
