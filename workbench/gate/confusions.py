"""What a system gave in place of what was expected, for a field of any kind."""

import polars as pl
from polars import col

from workbench.cases.kinds import NONE
from workbench.gate.tally import Tally


def confusion_pairs(tally: Tally, field: str | None = None) -> pl.DataFrame:
    """`case`, `label` and `predicted` for each labelled case. `predicted` is null where there is no answer.

    Where a case has several labels, each right one is paired with itself, and each missing one with each extra one.
    A label with no partner is paired with `NONE`, and an entity of the right type but not the right value is `other`.
    `field` is an `also` field, or None for the label.
    """
    if field:
        tally = tally.on(field)
    cases = tally.cases().select("case", "label", "predicted").filter(col("label").is_not_null())
    if tally.kind.single:
        return cases
    pairs = _pairs_of(tally.kind.marks(cases["label"], cases["predicted"]))
    their_cases = cases[pairs["row"]]
    is_answered = their_cases["predicted"].is_not_null()
    return pairs.select(their_cases["case"], "label", predicted=pl.when(is_answered).then("predicted"))


def _pairs_of(marks: pl.DataFrame) -> pl.DataFrame:
    """`row`, `label` and `predicted`, from the marks of cases that have several labels."""
    keys = ["row", "label"]
    right = marks.filter("actual", "called").select(*keys, predicted="label").unique()
    missing = marks.filter(col("actual") & ~col("called")).select(keys).unique()
    extra = marks.filter(col("called") & ~col("actual")).select(keys).unique()
    wrong_value = missing.join(extra, on=keys, how="semi").with_columns(predicted="other " + col("label"))
    only_missing = missing.join(extra, on=keys, how="anti")
    only_extra = extra.join(missing, on=keys, how="anti").rename({"label": "predicted"})
    swapped = only_missing.join(only_extra, on="row", how="full", coalesce=True)
    return pl.concat([right, wrong_value, swapped.select(*keys, "predicted").fill_null(NONE)])
