"""Finds a label that was renamed since the baseline.

A baseline that gives the old name is wrong on all of that label's cases, so no regression could show there.
"""

from collections.abc import Callable

import polars as pl
from polars import col

from workbench.cases.spelling import fold_all, folded
from workbench.suite.model import Suite

_FALLBACKS = ("other", "others", "unknown", "none", "unsure", "fallback", "default", "misc", "n/a", "out_of_scope")
_MERGED_SHARE = 0.8
_LABEL_CHARACTERS = 40


def renamed_label(
    truth: pl.DataFrame,
    baseline: pl.DataFrame,
    candidate: pl.Series,
    labels: list[str],
    old_labels: Callable[[], pl.DataFrame | None],
) -> str | None:
    """Describes the renamed label and the remedy, if there is such a label.

    `truth` and `baseline` have a `row` and a `label` for each label that is expected or given, and `candidate` has the
    labels that it gives. `old_labels` gives each `label` of the baseline's own cases, where those are known, and
    whether its case is `kept` today.
    """
    unknown_answers = baseline.filter(~col("label").is_in(labels))
    unknown_answers = unknown_answers.select("row", baseline="label").unique()
    suspects = (
        unknown_answers.with_columns(given=pl.len().over("baseline"))
        .join(truth.select("row", "label").unique(), on="row")
        .group_by("baseline", "label")
        .agg(pl.len(), share=pl.len() / col("given").first())
        .with_columns(
            unknown=~col("label").is_in(baseline["label"].unique().implode()),
            dropped=~col("baseline").is_in(candidate.implode()),
        )
        .sort("len", "unknown", "baseline", "label", descending=True)
        .unique("baseline", keep="first", maintain_order=True)
        .filter(col("unknown") | col("dropped"))
    )
    if suspects.is_empty():
        return None
    old_cases = old_labels()
    is_renamed = _looks_renamed() if old_cases is None else _was_a_label(old_cases)
    found = suspects.filter(is_renamed)
    if found.is_empty():
        return None
    old, new = found.select("baseline", "label").row(0)
    key = new if new.isidentifier() else repr(new)
    return (
        f"a label was renamed, and the baseline still answers {old!r}, which the cases now call {new!r}. "
        f'Add `was = ["{old}"]` under `[labels.{key}]` in the suite, '
        "and record the rename with `workbench explain`"
    )


def untranslated_name(suite: Suite, labels: list[str], baseline: pl.Series) -> str | None:
    """Describes an old name that the baseline gives, and that is not translated because some case still has it."""
    names = suite.spec.former_names
    if not names:
        return None
    in_cases, given, olds, news = (
        fold_all(side, bool(suite.spec.match_case)).to_list()
        for side in (labels, baseline, list(names), list(names.values()))
    )
    for (old, new), old_key, new_key in zip(names.items(), olds, news, strict=True):
        if old_key in given and old_key in in_cases and new_key in in_cases:
            return (
                f"the baseline answers {old!r}, which is now {new!r}, yet some cases still have the old name. "
                f"Rename them with `workbench hygiene {suite.name} --fix similar_label`, or take it out of `was`"
            )
    return None


def _was_a_label(old_cases: pl.DataFrame) -> pl.Expr:
    """A label whose cases were all deleted was dropped, not renamed."""
    labels = old_cases.select(folded(col("label"), False)).to_series()
    relabelled = labels.filter(old_cases["kept"])
    old = folded(col("baseline"), False)
    new = folded(col("label"), False)
    known = labels.drop_nulls().unique().implode()
    has_kept_cases = old.is_in(relabelled.drop_nulls().unique().implode())
    was_replaced = old.is_in(known) & ~new.is_in(known)
    return has_kept_cases | was_replaced


def _looks_renamed() -> pl.Expr:
    """Guesses from the answers alone. A fallback such as `other` is no rename: it is given to cases of many labels."""
    renamed = col("unknown") & (col("share") > 0.5) & (col("len") >= 2)
    merged = col("dropped") & (col("share") >= _MERGED_SHARE) & (col("len") >= 3)
    short = col("baseline").str.len_chars() <= _LABEL_CHARACTERS  # Anything longer may quote a veiled case.
    return (renamed | merged) & short & ~folded(col("baseline"), False).is_in(_FALLBACKS)
