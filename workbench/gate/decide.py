"""Outcomes at a threshold: what each attempt predicts, and which cases pass."""

import polars as pl
from polars import col

from workbench.gate.evidence import Evidence, Side
from workbench.grading import columns
from workbench.grading.outcomes import per_attempt

UNCHOSEN_THRESHOLD = 0.5
"""Cases are shown at this threshold until somebody chooses one. No line is judged at it."""


def threshold_of(side: Side) -> float:
    return side.threshold if isinstance(side.threshold, int | float) else UNCHOSEN_THRESHOLD


def attempt_rows(evidence: Evidence, side: Side) -> pl.DataFrame:
    """A system's outcomes, each with its case's `label`, `must_pass` and `leaked`, and a weight `w`."""
    facts = per_attempt(evidence.cases.select("label", "must_pass", "leaked"), evidence.attempts)
    return side.outcomes.hstack(facts).with_columns(w=pl.lit(1, pl.Int32))


def decided(rows: pl.DataFrame, evidence: Evidence, above: pl.Expr) -> pl.DataFrame:
    """Applies a threshold: `above` says which scores reach it.

    Adds `predicted`, `right` (the label is right), `ok` (everything is right), and `hit`, which a score should predict.
    """
    classes, label, predicted = evidence.classes, col("label"), col("answer")
    kind = classes.kind()
    hit = pl.lit(False)
    if classes.positive:
        hit = label.eq_missing(classes.positive)
        predicted = (
            pl.when(above)
            .then(pl.lit(classes.positive))
            .when(~above)
            .then(pl.lit(classes.negative))
            .otherwise(predicted)
        )
    elif classes.fallback:
        hit = pl.lit(kind.right(rows["label"], rows["answer"]))
        predicted = pl.when(~above).then(pl.lit(classes.fallback_answer)).otherwise(predicted)
    wrong = pl.lit(None, pl.String)
    if classes.pair:
        first, second = classes.pair
        wrong = pl.when(label == first).then(pl.lit(second)).otherwise(pl.lit(first))
    rows = rows.with_columns(predicted=predicted, hit=hit)
    if rows["unrun"].any():
        rows = rows.with_columns(predicted=pl.when("unrun").then(wrong).otherwise("predicted"))
    others = [rows[name].fill_null(True) for name in columns.graded(rows.columns)]
    right = pl.lit(kind.right(rows["label"], rows["predicted"]))
    return rows.with_columns(right=right, ok=pl.all_horizontal(right | label.is_null(), ~col("unrun"), *others))


def decided_side(evidence: Evidence, side: Side) -> pl.DataFrame:
    return decided(attempt_rows(evidence, side), evidence, col("score") >= threshold_of(side))


def on_field(attempts: pl.DataFrame, field: str | None) -> pl.DataFrame:
    """Decided attempts as if one field were the label, and nothing else were graded. None is the label itself."""
    if field is not None:
        graded = attempts[columns.right(field)]
        attempts = attempts.with_columns(
            label=pl.when(graded.is_not_null()).then(attempts[columns.expected(field)]),
            predicted=pl.when(~col("unrun")).then(attempts[columns.given(field)]),
            right=graded.fill_null(False) & ~col("unrun"),
        )
    return attempts.with_columns(ok=col("right") & ~col("unrun"))


def per_case(attempts: pl.DataFrame, evidence: Evidence, check: str | None = None) -> pl.DataFrame:
    """One row per case, with `passes`, `all_ok` and `ok`. Its other columns are those of its first failing attempt."""
    if check is not None:
        attempts = attempts.with_columns(ok=attempts[columns.holds(check)].fill_null(False) & ~attempts["unrun"])
    size = evidence.attempts
    if size == 1:
        return attempts.with_columns(passes=col("ok").cast(pl.UInt32), all_ok="ok")
    # A case's attempts are neighbours, so they can be folded without grouping.
    folded = attempts["ok"].cast(pl.UInt32).reshape((attempts.height // size, size))
    passes = folded.arr.sum()
    shown = attempts[pl.int_range(len(passes), eager=True) * size + folded.arr.arg_min()]
    needed = {"all": size, "any": 1}.get(str(evidence.passes_when), evidence.passes_when)
    return shown.with_columns(passes=passes, all_ok=passes == size, ok=passes >= needed)
