"""Which cases flipped between two systems."""

import polars as pl

from workbench.grading import columns

FLIP_KINDS = ("broken", "fixed", "changed")


def broken(new: pl.DataFrame, old: pl.DataFrame) -> pl.Series:
    """The cases that `flips` calls broken. This is far quicker, since it compares no answers."""
    return old["ok"] & ~new["ok"] & new["asked"] & ~old["unrun"]


def flips(new: pl.DataFrame, old: pl.DataFrame | None) -> pl.Series:
    """For each case, one of `FLIP_KINDS` or null. A case that the older system did not answer cannot have flipped."""
    if old is None:
        return pl.repeat(None, new.height, dtype=pl.String, eager=True).alias("flip")
    # Each `then` makes a whole column, so it holds a small number, and the words are looked up once at the end.
    number = {kind: pl.lit(place, pl.UInt8) for place, kind in enumerate(FLIP_KINDS)}
    numbers = pl.select(
        pl.when(old["unrun"] | ~new["asked"])
        .then(None)
        .when(broken(new, old))
        .then(number["broken"])
        .when(~old["ok"] & new["ok"])
        .then(number["fixed"])
        .when(_answers_differ(new, old))
        .then(number["changed"])
    )
    return pl.Series("flip", FLIP_KINDS).gather(numbers.to_series())


def _answers_differ(new: pl.DataFrame, old: pl.DataFrame) -> pl.Series:
    """Only what is graded counts: the label, or the output where a case has none, and each `also` field."""
    labelled = new["label"].is_not_null()
    other_label = labelled & new["predicted"].ne_missing(old["predicted"])
    other_output = ~labelled & new["said"].ne_missing(old["said"])
    differs = other_label | other_output | new["unrun"]
    for column, field in columns.named(new.columns, columns.right("")).items():
        if column in old:
            graded = new[column].is_not_null() & old[column].is_not_null()
            differs |= graded & new[columns.given(field)].ne_missing(old[columns.given(field)])
    return differs
