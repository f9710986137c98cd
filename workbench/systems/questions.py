"""Turns a request into questions. A question is one attempt at one input, which several cases may share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.systems.request import PRESENT, Request
from workbench.systems.store import question_key

if TYPE_CHECKING:
    import polars as pl

KEY = ":key"
"""The column that identifies a question within this process."""
NEEDED = ":needed"
"""The column that says whether the verdict needs the answer."""


def stored_keys(questions: pl.DataFrame, structured: bool) -> pl.Series:
    """The names under which the answers are stored. Unlike `KEY`, they never change."""
    import polars as pl

    attempts = "attempt" if "attempt" in questions else pl.lit(0)
    asked = questions.select("input", attempts).iter_rows()
    keys = [question_key(text, structured, attempt) for text, attempt in asked]
    return pl.Series(keys, dtype=pl.String)


def rows_of(request: Request) -> pl.DataFrame:
    """One row for each attempt at each case. A wanted one has the key of its question."""
    import polars as pl

    veiled = request.veiled
    needed = pl.lit(False)
    if request.needed is not None:
        # A revealed case keeps its place among the veiled ones, so that revealing it changes no answer.
        meta = request.cases.meta
        veiled = veiled | (meta["holdout"] & ~meta["must_pass"])
        needed = pl.lit(request.needed)
    rows = pl.DataFrame({"input": request.cases.inputs, PRESENT: request.wanted, "veiled": veiled})
    rows = rows.with_columns(needed.alias(NEEDED))
    # The hash never leaves this process, so its changing between Polars versions does no harm.
    key = pl.col("input").hash(seed=int(request.cases.structured))
    if request.attempts > 1:
        attempts = pl.select(attempt=pl.int_range(request.attempts, dtype=pl.UInt64))
        rows = rows.join(attempts, how="cross", maintain_order="left_right")
        key = key.xor(pl.col("attempt"))
    return rows.with_columns(pl.when(PRESENT).then(key).alias(KEY))


def distinct_questions(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each question that is wanted. Of equal questions, a needed one stays, or else a readable one."""
    questions = rows.filter(PRESENT)
    if questions[KEY].n_unique() == questions.height:
        return questions
    questions = questions.sort(NEEDED, "veiled", descending=[True, False], maintain_order=True)
    return questions.unique(KEY, keep="first", maintain_order=True)
