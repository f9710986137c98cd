"""Outcomes at a threshold: what each attempt predicts, and which cases pass."""

import polars as pl
from polars import col

from workbench.gate.evidence import Evidence, Side
from workbench.grading import columns
from workbench.grading.classes import Classes
from workbench.grading.outcomes import per_attempt

UNCHOSEN_THRESHOLD = 0.5
"""Cases are shown at this threshold until somebody chooses one. No line is judged at it."""


def threshold_of(side: Side) -> float:
    return side.threshold if isinstance(side.threshold, int | float) else UNCHOSEN_THRESHOLD


def attempt_rows(evidence: Evidence, side: Side) -> pl.DataFrame:
    """A system's outcomes, each with its case's `label`, `must_pass` and `leaked`, and a weight `w`."""
    facts = [per_attempt(evidence.cases[name], evidence.attempts) for name in ("label", "must_pass", "leaked")]
    return side.outcomes.hstack(facts).with_columns(w=pl.lit(1, pl.Int32))


def decided(rows: pl.DataFrame, evidence: Evidence, above: pl.Expr) -> pl.DataFrame:
    """Applies a threshold: `above` says which scores reach it, and is null where there is no score.

    Adds `predicted`, `right` (the label is right), `ok` (everything is right), and `hit`, which a score should predict.
    """
    classes = evidence.classes
    rows = rows.with_columns(predicted=_predicted(classes, above), hit=_hit(classes, rows))
    if rows["unrun"].any():
        rows = rows.with_columns(predicted=pl.when("unrun").then(_wrong_answer(classes)).otherwise("predicted"))
    right = classes.kind().right(rows["label"], rows["predicted"])
    ok = (right | rows["label"].is_null()) & ~rows["unrun"]
    for name in columns.graded(rows.columns):
        ok &= rows[name].fill_null(True)
    return rows.with_columns(right=right, ok=ok)


def _predicted(classes: Classes, above: pl.Expr) -> pl.Expr:
    if classes.positive:
        positive = pl.lit(classes.positive)
        negative = pl.lit(classes.negative)
        return pl.when(above).then(positive).when(~above).then(negative).otherwise("answer")
    if classes.fallback:
        return pl.when(~above).then(pl.lit(classes.fallback_answer)).otherwise("answer")
    return col("answer")


def _hit(classes: Classes, rows: pl.DataFrame) -> pl.Expr:
    if classes.positive:
        return col("label").eq_missing(classes.positive)
    if classes.fallback:
        return pl.lit(classes.kind().right(rows["label"], rows["answer"]))
    return pl.lit(False)


def _wrong_answer(classes: Classes) -> pl.Expr:
    """What an unrun case counts as having answered: of two classes the wrong one, and otherwise nothing."""
    if not classes.pair:
        return pl.lit(None, pl.String)
    first, second = classes.pair
    return pl.when(col("label") == first).then(pl.lit(second)).otherwise(pl.lit(first))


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
        holds = attempts[columns.holds(check)].fill_null(False)
        attempts = attempts.with_columns(ok=holds & ~attempts["unrun"])
    size = evidence.attempts
    if size == 1:
        return attempts.with_columns(passes=col("ok").cast(pl.UInt32), all_ok="ok")
    # A case's attempts are neighbours, so they can be folded without grouping.
    ok_by_case = attempts["ok"].cast(pl.UInt32).reshape((attempts.height // size, size))
    passes = ok_by_case.arr.sum()
    first_attempt = pl.int_range(len(passes), eager=True) * size
    shown = attempts[first_attempt + ok_by_case.arr.arg_min()]
    return shown.with_columns(passes=passes, all_ok=passes == size, ok=passes >= _passes_needed(evidence))


def _passes_needed(evidence: Evidence) -> str | int:
    if evidence.passes_when == "all":
        return evidence.attempts
    if evidence.passes_when == "any":
        return 1
    return evidence.passes_when
