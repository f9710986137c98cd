"""Which cases flipped between two systems, and whether that is more than noise."""

from math import exp, lgamma, log

import polars as pl

from workbench.base.words import count
from workbench.grading import columns

FLIP_KINDS = ("broken", "fixed", "changed")


def flips(new: pl.DataFrame, old: pl.DataFrame | None) -> pl.Series:
    """For each case, one of `FLIP_KINDS` or null. A case that the older system did not answer cannot have flipped."""
    if old is None:
        return pl.repeat(None, new.height, dtype=pl.String, eager=True).alias("flip")
    labelled = new["label"].is_not_null()
    # Only what is graded counts: the label, or the output where a case has none, and each `also` field.
    differs = labelled & new["predicted"].ne_missing(old["predicted"]) | new["unrun"]
    fields = [field for column, field in columns.named(new.columns, columns.right("")).items() if column in old]
    for field in fields:
        graded = new[columns.right(field)].is_not_null() & old[columns.right(field)].is_not_null()
        differs |= graded & new[columns.given(field)].ne_missing(old[columns.given(field)])
    differs |= ~labelled & new["said"].ne_missing(old["said"])
    return pl.select(
        flip=pl.when(old["unrun"] | ~new["asked"])
        .then(None)
        .when(old["ok"] & ~new["ok"])
        .then(pl.lit("broken"))
        .when(~old["ok"] & new["ok"])
        .then(pl.lit("fixed"))
        .when(differs)
        .then(pl.lit("changed"))
    ).to_series()


def paired_p(fixed: int, broken: int) -> float:
    """The exact two-sided McNemar test: the chance of so uneven a split if each flip were a coin toss."""
    n, fewer = fixed + broken, min(fixed, broken)
    term = total = exp(lgamma(n + 1) - lgamma(fewer + 1) - lgamma(n - fewer + 1) - n * log(2))
    for k in range(fewer, 0, -1):
        term *= k / (n - k + 1)
        total += term
        if term <= total * 1e-17:
            break
    return min(1.0, 2 * total)


def paired_words(fixed: int, broken: int) -> str:
    """Describes the flips. Only a gain gets a p-value, since chance is no excuse for a broken case."""
    if not fixed + broken:
        return "No case was fixed or broken."
    counts, p = f"{count(fixed, 'case')} fixed against {broken:,} broken", paired_p(fixed, broken)
    if fixed <= broken:
        return f"{counts}."
    chance = f"p = {p:.2g}" if p >= 0.001 else "p < 0.001"
    meaning = "too few to show a gain" if p >= 0.05 else "a gain that chance alone would rarely give"
    return f"{counts}: {meaning} ({chance})."
