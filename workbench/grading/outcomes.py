"""A system's answers, graded as far as they can be before a threshold is chosen.

Outcomes have one row for each attempt at each case, in the cases' order:

    case                 the case's row
    present, unrun       whether the case was asked or recorded; whether it lacks a usable answer
    error, detail        why it is unrun: in words that quote nothing, and in full
    answer, score        the label that was given, in the cases' spelling, and its score
    output, trace
    latency, cost, …     the seconds, tokens and money that the answer took

`grading.columns` names the further columns that `also` fields, checks and an answer's other keys add.
"""

from typing import TypeVar

import polars as pl

from workbench.base.words import column_key
from workbench.cases.cells import numbers
from workbench.cases.former_names import translated, translated_name
from workbench.cases.kinds import Kind, TagsKind
from workbench.cases.model import Cases
from workbench.cases.spelling import fold, folded
from workbench.grading import columns
from workbench.grading.classes import Classes
from workbench.grading.judge_usage import price_of
from workbench.grading.synonyms import without_wrong_synonyms
from workbench.suite.model import Spec, Suite
from workbench.systems.answers import Answers, ShippedScoring
from workbench.systems.request import PRESENT
from workbench.systems.worker.answer_rows import BARE, DETAIL, ERROR, EXTRA, LATENCY, REQUESTED

_Rows = TypeVar("_Rows", pl.Series, pl.DataFrame)


def per_attempt(per_case: _Rows, attempts: int) -> _Rows:
    """A value for each case, repeated for each of its attempts."""
    if attempts == 1:
        return per_case
    return per_case[pl.int_range(len(per_case) * attempts, eager=True) // attempts]


class Fields:
    """Finds a field of the answers under whichever name the system gave it."""

    def __init__(self, answers: pl.DataFrame, columns: dict[str, str]) -> None:
        self.answers = answers
        self.columns = columns

    def get(self, *names: str, bare: bool = False) -> pl.Series:
        keys = [column_key(name) for name in names]
        mapped = [column_key(self.columns[key]) for key in keys if key in self.columns]
        wanted = mapped or keys
        if bare:
            wanted.append(BARE)
        found = [key for key in wanted if key in self.answers]
        if not found:
            return pl.Series([None], dtype=pl.String).new_from_index(0, self.answers.height)
        if len(found) == 1:
            return self.answers[found[0]]
        return self.answers.select(pl.coalesce(map(self.answers.get_column, found))).to_series()

    def label(self, suite: Suite) -> pl.Series:
        spec = suite.spec
        if spec.label is None:
            return self.get()
        # A suite may grade a further field that happens to be called `label`.
        if "label" in map(column_key, spec.also or ()):
            return self.get(spec.label, bare=True)
        return self.get(spec.label, "label", bare=True)


def read_answers(source: Answers, suite: Suite, cases: Cases, classes: Classes, earlier: bool) -> pl.DataFrame:
    """The outcomes before any check is applied. An `earlier` system may give labels by their former names."""

    def current(cells: pl.Series, field: str | None = None) -> pl.Series:
        return translated(cases, cells, field) if earlier else cells

    spec = suite.spec
    answers = source.frame
    fields = Fields(answers, source.columns)
    kind = classes.kind()
    written = current(cases.by_name(fields.label(suite)))
    label, score, scored = _label_and_score(source, fields, written, spec, cases, classes)

    known = pl.Series(classes.labels, dtype=pl.String) if kind.single else cases.meta["label"].unique()
    truth = per_attempt(cases.meta["label"], spec.attempts)
    answer = kind.usable(cases.spelled(label, known=known))
    answer = without_wrong_synonyms(kind, answer, truth, cases.inputs, spec.attempts)
    faults = {"has no answer": ~pl.col("present")}
    faults |= _unreadable(spec.label, kind, label, answer, truth)

    output = fields.get("output", bare=spec.label is None or bool(spec.check))
    if kind.single:
        output = current(output)
    frame = pl.DataFrame(
        {
            "case": pl.int_range(answers.height, dtype=pl.UInt32, eager=True) // spec.attempts,
            "present": answers[PRESENT],
            "error": fields.get(ERROR),
            "detail": fields.get(DETAIL),
            "answer": answer,
            "score": score,
            "output": output,
            "trace": fields.get("trace"),
            **_usage(source, fields, spec),
            **_extras(answers),
        }
    )
    for name in spec.also or ():
        cells = current(fields.get(name), name)
        graded, unreadable = _graded_field(source, name, cells, cases, classes.kind(name), spec.attempts)
        frame = frame.with_columns(graded)
        faults |= unreadable

    score_gives_label = bool(scored and classes.positive)
    needs_label = truth.is_not_null() & (not score_gives_label)
    faults["gave no score that is a finite number"] = pl.col("score").is_null() & scored
    faults["gave no label"] = pl.col("answer").is_null() & needs_label
    for words, fault in faults.items():
        frame = with_fault(frame, fault, words)
    return frame


def _label_and_score(
    source: Answers, fields: Fields, label: pl.Series, spec: Spec, cases: Cases, classes: Classes
) -> tuple[pl.Series, pl.Series, bool]:
    """Each answer's label and score, and whether today's threshold is to be applied to them."""
    score = numbers(fields.get("score", bare=classes.positive is not None))
    if source.shipped:
        shipped = ShippedScoring(
            positive=translated_name(cases, source.shipped.positive),
            fallback=translated_name(cases, source.shipped.fallback),
        )
        if not _same_scoring(shipped, classes):
            label = _as_shipped(fields, label, shipped, source.identity.threshold, classes)
            if spec.score:
                # Today's threshold must not change this baseline's answers.
                score = score.clear(len(score))
            return label, score, False
    # A baseline with no scores at all is a plain classifier, which a scored one may well be replacing.
    is_plain_baseline = source.role == "baseline" and not score.count() and label.count()
    if spec.score is None or is_plain_baseline:
        return label, score, False
    if classes.positive:
        if BARE in fields.answers:
            # A bare answer is the score, and so no label.
            is_labelled = fields.answers[BARE].is_null()
            label = pl.select(pl.when(is_labelled).then(label)).to_series()
        score = _positive_score(label, score, classes.positive)
    return label, score, True


def _graded_field(
    source: Answers, name: str, cells: pl.Series, cases: Cases, kind: Kind, attempts: int
) -> tuple[list[pl.Series | pl.Expr], dict[str, pl.Expr]]:
    """The outcome columns of one `also` field, and its answers that cannot be read."""
    truth = cases.truth(name)
    given = kind.usable(cases.spelled(cells, name, truth.unique()))
    truth = per_attempt(truth, attempts)
    given = without_wrong_synonyms(kind, given, truth, cases.inputs, attempts)
    # If a field that was never recorded counted as wrong, every baseline case would fail and none could regress.
    unrecorded = source.role == "baseline" and not source.live and not given.count()
    is_graded = truth.is_not_null() & (not unrecorded)
    right = pl.when(is_graded).then(kind.right(truth, given))
    graded: list[pl.Series | pl.Expr] = [
        truth.alias(columns.expected(name)),
        given.alias(columns.given(name)),
        right.alias(columns.right(name)),
    ]
    return graded, _unreadable(name, kind, cells, given, truth)


def _extras(answers: pl.DataFrame) -> dict[str, pl.Series]:
    keys = [key for key in sorted(answers.columns) if key.startswith(EXTRA)]
    return {columns.extra(key.removeprefix(EXTRA)): answers[key] for key in keys}


def _usage(answers: Answers, fields: Fields, spec: Spec) -> dict[str, pl.Series]:
    """The outcome columns `latency`, `tokens`, `tokens_in`, `tokens_out` and `cost`. Null is unknown, never free."""
    tokens, tokens_in, tokens_out = (numbers(fields.get(name)) for name in ("tokens", "tokens_in", "tokens_out"))
    cost = tokens.clear(len(tokens))
    if tokens_in.count():
        tokens = tokens.fill_null(tokens_in + tokens_out)
        requested = str(fields.get(REQUESTED).first())
        price = price_of(spec.price, [requested, answers.identity.model, answers.identity.name])
        if price:
            cost = (tokens_in * price.input + tokens_out * price.output) / 1e6
    latency = numbers(fields.get(LATENCY))
    return {"latency": latency, "tokens": tokens, "tokens_in": tokens_in, "tokens_out": tokens_out, "cost": cost}


def _unreadable(
    name: str | None, kind: Kind, cells: pl.Series, values: pl.Series, truth: pl.Series
) -> dict[str, pl.Expr]:
    """Finds the answers that do not have the form of their field, under the error message for them."""
    if kind.single:
        return {}
    faults = {f"gave a {name!r} that is not {kind.answer}": pl.lit(values.is_null() & (cells != ""))}
    if isinstance(kind, TagsKind):
        faults["did not give one tag for each token"] = pl.lit(kind.lengths(values) != kind.lengths(truth))
    return faults


def _positive_score(label: pl.Series, score: pl.Series, positive: str) -> pl.Series:
    """The score of the positive class. Hugging Face gives the score of whichever label it answers.

    The winner of two labels never scores under 0.5. If an answer does, the scores are already the positive class's.
    """
    if not label.count():
        return score
    names = label.drop_nulls().unique()
    is_other_name = pl.select(folded(pl.lit(names), False) != fold(positive)).to_series()
    is_other = label.is_in(names.filter(is_other_name).implode())
    others = score.filter(is_other)
    if others.is_empty() or not others.is_between(0.5, 1).all():
        return score
    # Without the rounding, 1 - 0.9 would fall just short of a threshold of 0.1.
    of_positive = (1 - score).round(12)
    return pl.select(pl.when(is_other).then(of_positive).otherwise(score)).to_series()


def _same_scoring(shipped: ShippedScoring, classes: Classes) -> bool:
    def is_same(was: str | None, now: str | None) -> bool:
        if was and now:
            return fold(was, classes.match_case) == fold(now, classes.match_case)
        return was == now

    return is_same(shipped.positive, classes.positive) and is_same(shipped.fallback, classes.fallback)


def _as_shipped(
    fields: Fields, label: pl.Series, shipped: ShippedScoring, threshold: object, classes: Classes
) -> pl.Series:
    """The labels that a baseline gives under the `[score]` that it shipped with. Null where they are unknown."""
    if shipped == ShippedScoring():
        return label
    score = numbers(fields.get("score", bare=shipped.positive is not None))
    if shipped.positive and BARE not in fields.answers:
        score = _positive_score(label, score, shipped.positive)
    number = threshold if isinstance(threshold, float) else None
    above = pl.lit(score) >= pl.lit(number, pl.Float64)
    over = pl.lit(label)
    under = shipped.fallback
    if shipped.positive:
        others = [name for name in classes.labels if name != classes.find(shipped.positive)]
        over = pl.lit(shipped.positive)
        under = others[0] if len(others) == 1 else None
    labels = pl.when(above).then(over).when(~above).then(pl.lit(under, pl.String))
    return pl.select(labels).to_series()


def with_fault(outcomes: pl.DataFrame, fault: pl.Expr, words: str) -> pl.DataFrame:
    """Sets the error `words` on the rows where `fault` is true, unless a row has an error already."""
    if not outcomes.select(fault.any()).item():
        return outcomes
    new_error = pl.when(fault).then(pl.lit(words))
    return outcomes.with_columns(error=pl.coalesce("error", new_error))


def with_unrun(outcomes: pl.DataFrame, attempts: int) -> pl.DataFrame:
    """Adds the column `unrun`. One attempt without an answer makes the whole case unrun."""
    unrun = pl.col("error").is_not_null()
    present = pl.col("present")
    if attempts > 1:
        unrun = unrun.any().over("case")
        present = present.any().over("case")
    return outcomes.with_columns(unrun=unrun, present=present)
