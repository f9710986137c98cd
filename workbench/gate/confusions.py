"""What a system gave in place of what was expected, for a field of any kind."""

import polars as pl
from polars import col

from workbench.cases.kinds import NONE
from workbench.gate.tally import Tally


def confusion_pairs(tally: Tally) -> pl.DataFrame:
    """`case`, `label` and `predicted` for each labelled case. `predicted` is null where there is no answer.

    Where a case has several labels, each right one is paired with itself, and each missing one with each extra one.
    A label with no partner is paired with `NONE`, and an entity of the right type but not the right value is `other`.
    """
    cases = tally.cases().select("case", "label", "predicted").filter(col("label").is_not_null())
    if tally.kind.single:
        return cases
    marks = tally.kind.marks(cases["label"], cases["predicted"])
    missing, extra = (marks.filter(side & (col("actual") != col("called"))) for side in (col("actual"), col("called")))
    missing, extra = (side.select("row", "label").unique() for side in (missing, extra))
    keys = ["row", "label"]
    swapped = missing.join(extra, on=keys, how="anti").join(
        extra.join(missing, on=keys, how="anti").rename({"label": "predicted"}), on="row", how="full", coalesce=True
    )
    pairs = pl.concat(
        [
            marks.filter("actual", "called").select(*keys, predicted="label").unique(),
            missing.join(extra, on=keys, how="semi").with_columns(predicted="other " + col("label")),
            swapped.select(*keys, "predicted").fill_null(NONE),
        ]
    )
    behind = cases[pairs["row"]]
    return pairs.select(behind["case"], "label", predicted=pl.when(behind["predicted"].is_not_null()).then("predicted"))
