"""Grades the value of an entity that stands for something other than its words, as SF does for San Francisco."""

import polars as pl
from polars import col

from workbench.cases.kinds import EntitiesKind, Kind

_PLACE = ["row", "label", "start", "end"]


def without_wrong_synonyms(
    kind: Kind, given: pl.Series, truth: pl.Series, inputs: pl.Series, attempts: int
) -> pl.Series:
    """The answers, in which an entity with the wrong value for a synonym has lost its span.

    Such an entity is then compared by its value, and so is wrong. Where a case's value is just its words, the span
    is enough, since a system may spell those words in its own way. `inputs` has a row for each case, and the
    others a row for each attempt.
    """
    if not isinstance(kind, EntitiesKind):
        return given
    rows = (truth != given).fill_null(False).arg_true()
    truths = truth.gather(rows)
    answers = given.gather(rows)
    expected = kind.items(truths).drop_nulls(["value", "start"])
    own_inputs = inputs.gather(rows // attempts).gather(expected["row"])
    texts = pl.lit(own_inputs).str.to_lowercase()
    fills_its_span = col("value").str.len_chars() == col("end") - col("start")
    is_in_text = texts.str.contains(col("value").str.to_lowercase(), literal=True).fill_null(True)
    is_its_words = fills_its_span & is_in_text
    synonyms = expected.filter(~is_its_words)
    if synonyms.is_empty():
        return given
    wrong = kind.items(answers).drop_nulls("value").join(synonyms, on=_PLACE, how="semi")
    wrong = wrong.join(expected, on=[*_PLACE, "value"], how="anti")
    if wrong.is_empty():
        return given

    def without_spans(items: pl.DataFrame) -> pl.DataFrame:
        others = items.join(wrong, on=[*_PLACE, "value"], how="anti")
        return pl.concat([others, wrong.drop("start", "end")], how="diagonal")

    return given.clone().scatter(rows, kind.rewritten(answers, without_spans))
