"""A point's outcome on each case: stored as Parquet, and read back in the order of today's cases."""

import io

import polars as pl
from polars import col

from workbench.analysis.history.store import History, Point
from workbench.base.errors import InputError
from workbench.cases.former_names import translated
from workbench.grading import columns
from workbench.result.case_table import CaseTable
from workbench.result.result import Result


def as_parquet(result: Result) -> tuple[bytes, bytes]:
    """The ids and the outcomes, as Parquet. Timings are left out, so that equal answers give equal bytes."""
    outcomes = result.gate.cases.with_columns(latency=pl.lit(None, pl.Float64), baseline_ok=False)
    return _parquet(result.cases.ids.to_frame("id")), _parquet(outcomes)


def _parquet(frame: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    frame.rechunk().write_parquet(file)
    return file.getvalue()


def _aligned(history: History, point: Point, result: Result, wanted: list[str] | None = None) -> pl.DataFrame:
    """The point's outcomes in today's order. `asked` is false for a case that is new, or that has a new label."""
    kept = history.contents([point.ids, point.outcomes])
    if len(kept) < 2:
        raise InputError(f"The history has no outcomes for {point.title}.")
    ids = pl.read_parquet(kept[point.ids])["id"]
    if result.cases.former_names:
        then = _with_current_names(pl.read_parquet(kept[point.outcomes]), result)
    else:
        then = pl.read_parquet(kept[point.outcomes], columns=wanted)
    if not ids.equals(result.cases.ids):
        todays_ids = result.cases.ids.to_frame("id")
        then = todays_ids.join(then.with_columns(ids), on="id", how="left", maintain_order="left")
    was_asked = col("asked").fill_null(False)
    has_same_label = col("label").eq_missing(result.gate.cases["label"])
    return then.with_columns(asked=was_asked & has_same_label)


def _with_current_names(then: pl.DataFrame, result: Result) -> pl.DataFrame:
    """Translates outcomes from before a label was renamed or merged into today's names."""
    cases = result.cases
    spec = result.suite.spec
    # Each graded field, with the names of its columns for the expected answer, the given one, and whether it is right.
    fields: list[tuple[str | None, str, str, str]] = []
    regraded: dict[str, pl.Series] = {}
    if spec.label:
        fields.append((None, "label", "predicted", "label"))
        regraded["label"] = cases.kind().right(then["label"], then["predicted"])
    for name in spec.also or ():
        field_columns = columns.expected(name), columns.given(name), columns.right(name)
        fields.append((name, *field_columns))

    for field, expected, given, right in fields:
        if expected not in then:
            continue
        truth = translated(cases, then[expected], field)
        if truth.equals(then[expected]):
            continue
        then = then.with_columns(truth, translated(cases, then[given], field))
        regraded[right] = cases.kind(field).right(truth, then[given])

    # After a merge, an answer that confused the two labels is right.
    grades = {name: then[name] for name in columns.graded(then.columns)} | regraded
    if spec.attempts > 1 or not grades:
        return then
    all_right = pl.all_horizontal(pl.lit(grade).fill_null(True) for grade in grades.values())
    passes = all_right & ~col("unrun") & col("asked")
    return then.with_columns(ok=col("ok") | passes, all_ok=col("all_ok") | passes)


def passed_at(history: History, point: Point, result: Result) -> pl.Series:
    """Whether each of today's cases passed then. Null where that is not known."""
    then = _aligned(history, point, result, ["asked", "label", "ok"])
    return then.select(pl.when("asked").then("ok")).to_series()


def _outcomes_at(history: History, point: Point, result: Result) -> pl.DataFrame:
    """The point's outcomes, veiled. A veiled case keeps only the labels and texts that today's result shows too."""
    now = result.gate.cases
    # The suite may have gained fields or checks since then.
    then = pl.concat([now.clear(), _aligned(history, point, result)], how="diagonal_relaxed")
    labels = pl.Series(result.gate.evidence.classes.labels, dtype=pl.String)

    def shown(name: str) -> pl.Expr:
        is_readable = ~result.veiled
        is_text_in_both = then.schema[name] == pl.String and now.schema.get(name) == pl.String
        if not is_text_in_both:
            column = pl.nth(then.columns.index(name))
            return pl.when(is_readable).then(column)
        shown_today = pl.concat([labels, now[name].drop_nulls().unique()])
        is_shown_today = then[name].is_in(shown_today.implode())
        return pl.when(is_readable | is_shown_today).then(then[name])

    veiled = []
    for name, kind in then.schema.items():
        may_hold_text = not kind.is_numeric() and kind != pl.Boolean
        if may_hold_text and name != "id":
            veiled.append(shown(name).alias(name))
    return then.with_columns(veiled)


class PastTable(CaseTable):
    """A result case by case, with a point in the baseline's place, and perhaps another in the candidate's."""

    def __init__(self, result: Result, old: Point, new: Point | None = None) -> None:
        super().__init__(result)
        history = History(result.suite)
        self.points = (old, new)
        new_name = new.title if new else "candidate"
        self.side_names = (old.title, new_name)
        # A crash then is a failure that can be fixed, so only a case that was not asked is left out of the flips.
        self.old = _outcomes_at(history, old, result).with_columns(present="asked", unrun=~col("asked"))
        if new:
            self.new = _outcomes_at(history, new, result)
