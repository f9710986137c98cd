"""The themes of a result, or of traffic. A theme's figures come from its own filter, so the two cannot disagree."""

from collections.abc import Callable, Iterator, Sequence

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.themes.conditions import (
    FEWEST_CASES,
    Condition,
    Family,
    number_family,
    text_families,
    value_family,
)
from workbench.analysis.themes.search import search
from workbench.base.words import column_key
from workbench.cases.cells import numbers
from workbench.cases.load import input_roots
from workbench.cases.model import RESERVED, Cases, sample_rows
from workbench.cases.where import matching
from workbench.result.redact import without_secrets
from workbench.result.result import Result
from workbench.result.themes import Outcome, Theme
from workbench.suite.model import Suite

_MOST_ROWS = 40_000
_MOST_BYTES = 10_000_000
"""The search reads a sample of at most this many rows, and this much text. The figures count every row."""
_MOST_COLUMNS = 200
_MOST_VALUES = 100


class Question(Struct, frozen=True, kw_only=True):
    """Which cases had an outcome, and what may be said about them. Each Series has one flag for each case."""

    outcome: Outcome
    cases: Cases
    could: pl.Series
    had: pl.Series
    opposite: pl.Series
    veiled: pl.Series
    private: list[str]
    """The columns that only readable cases show: the input, and numbers."""
    inputs: list[str]
    public: list[str]
    """The columns that a veiled case shows too: its right answers and slices."""


def result_themes(
    result: Result, among: pl.Series | None = None, check: Callable[[], object] = lambda: None
) -> list[Theme]:
    """The themes of the broken cases and then of the fixed ones. With no baseline, those of the failing cases."""
    new = result.gate.cases
    old = result.gate.baseline_cases
    asked = new["asked"] if among is None else new["asked"] & among
    if result.gate.evidence.incomparable:
        return []
    if old is None:
        failing = asked & ~new["ok"]
        return themes_of(_question(result, "failing", asked, failing, opposite=asked & False), check)
    compared = asked & ~old["unrun"]
    passed_before = compared & old["ok"]
    failed_before = compared & ~old["ok"]
    broken = passed_before & ~new["ok"]
    fixed = failed_before & new["ok"]
    losses = themes_of(_question(result, "broken", passed_before, broken, fixed), check)
    gains = themes_of(_question(result, "fixed", failed_before, fixed, broken), check)
    return losses + gains


def traffic_themes(suite: Suite, inputs: Cases, changed: pl.Series, veiled: pl.Series) -> list[Theme]:
    """Traffic is read as it is, so its secrets are masked here. Those of a result are masked already."""
    columns = input_roots(suite, inputs.values)
    masked = inputs.values.with_columns(without_secrets(inputs.values[name]) for name in columns)
    question = Question(
        outcome="changed",
        cases=structs.replace(inputs, values=masked),
        could=~veiled,
        had=changed & ~veiled,
        opposite=changed & False,
        veiled=veiled,
        private=columns,
        inputs=columns,
        public=[],
    )
    return themes_of(question)


def _question(result: Result, outcome: Outcome, could: pl.Series, had: pl.Series, opposite: pl.Series) -> Question:
    spec = result.suite.spec
    cases = result.cases
    public = list(dict.fromkeys([*map(column_key, spec.graded), *result.slices]))
    # A recorded score goes with breaking, and says nothing about the cause.
    answers: list[str] = []
    for system in (spec.candidate, spec.baseline):
        if system:
            answers += [column_key(name) for name in system.columns.values()]
    private = [name for name in cases.values.columns if name not in (*RESERVED, *public, *answers)]
    return Question(
        outcome=outcome,
        cases=cases,
        could=could,
        had=had,
        opposite=opposite,
        veiled=result.veiled,
        private=private,
        inputs=input_roots(result.suite, cases.values),
        public=public,
    )


def themes_of(question: Question, check: Callable[[], object] = lambda: None) -> list[Theme]:
    """The theme that accounts for most cases, beyond those that would have had the outcome anyway, comes first."""
    found = _searched(question, question.could & ~question.veiled, question.private, check)
    if not found and (question.had & question.veiled).any():
        found = _searched(question, question.could, [], check)
    themes = [_measured(question, conditions) for conditions in found]
    # Where as many cases were fixed as broke, the answers only became less steady, and nothing was lost.
    themes = [theme for theme in themes if theme.inside > theme.opposite]
    return sorted(themes, key=lambda theme: theme.cases * theme.share_outside - theme.inside)


def _searched(
    question: Question, among: pl.Series, private: list[str], check: Callable[[], object]
) -> list[tuple[Condition, ...]]:
    hits = (among & question.had).arg_true()
    misses = (among & ~question.had).arg_true()
    if len(hits) < FEWEST_CASES or misses.is_empty():
        return []
    sizes = question.cases.inputs.filter(among).str.len_bytes().cast(pl.Int64)
    bytes_per_row = int(sizes.sum()) / (len(hits) + len(misses))
    most = max(1000, min(_MOST_ROWS, int(_MOST_BYTES / (bytes_per_row + 1))))
    # The test stays exact if hits and misses are sampled at different rates, so a rare outcome keeps all its rows.
    most_hits = max(most // 2, most - len(misses))
    hits = hits[sample_rows(len(hits), most_hits)]
    misses = misses[sample_rows(len(misses), most - len(hits))]
    rows = pl.concat([hits, misses])
    families = list(_families(question, question.cases.at(rows), private))
    return search(families, question.had[rows].to_numpy(), check)


def _families(question: Question, sample: Cases, private: list[str]) -> Iterator[Family]:
    texts = []
    for name in [*question.public, *private][:_MOST_COLUMNS]:
        cells = sample.column(name).drop_nulls()
        values = cells.n_unique()
        is_graded = sample.is_label(name) or not sample.kind(name).single
        is_one_of_several_inputs = name in question.inputs and len(question.inputs) > 1
        if values > 2 and not is_graded and _holds_numbers(cells) and _holds_numbers(question.cases.column(name)):
            yield number_family(sample, name)
        elif name in question.public or (is_one_of_several_inputs and _holds_categories(cells, values)):
            yield value_family(sample, name)
        elif name in question.inputs:
            texts.append(name)
    if texts:
        yield from text_families(sample, texts)


def _holds_numbers(cells: pl.Series) -> bool:
    # The first few cells rule out most columns, and reading every cell is slow.
    first = cells.head(20)
    if numbers(first).count() != first.count():
        return False
    return numbers(cells).count() == cells.count()


def _holds_categories(cells: pl.Series, values: int) -> bool:
    if values > min(_MOST_VALUES, len(cells) / 2):
        return False
    is_long = cells.str.len_chars() > 40
    return not is_long.any()


def _measured(question: Question, conditions: Sequence[Condition]) -> Theme:
    # “Is labelled fee and has a digit” reads better than the other order.
    conditions = sorted(conditions, key=lambda condition: condition.verb != "is")
    where = " and ".join(condition.where for condition in conditions)
    is_public = all(name in question.public for condition in conditions for name in condition.columns)
    known = question.veiled | True if is_public else ~question.veiled
    inside = matching(where, question.cases) & known
    could = question.could & known
    had = question.had & known
    is_partial = (question.had & ~known).any()
    had_inside = int((had & inside).sum())
    ids = []
    if question.outcome != "changed":
        ids = question.cases.ids.filter(had & inside).to_list()
    return Theme(
        outcome=question.outcome,
        title=" and ".join(_in_title(condition) for condition in conditions),
        sentence=_sentence(question.outcome, conditions, had_inside, int(had.sum()), is_partial),
        where=where,
        cases=int((could & inside).sum()),
        ids=ids,
        inside=had_inside,
        others=int((could & ~inside).sum()),
        outside=int((had & ~inside).sum()),
        opposite=int((question.opposite & inside).sum()),
        leaves_out_holdout=is_partial,
    )


def _in_title(condition: Condition) -> str:
    return condition.words if condition.verb == "is" else f"with {condition.words}"


def _sentence(outcome: Outcome, conditions: Sequence[Condition], inside: int, total: int, is_partial: bool) -> str:
    """`is_partial` says that veiled cases had the outcome too, and that nothing is known about their text."""
    noun = "changed input" if outcome == "changed" else f"{outcome} case"
    where = " outside the holdout" if is_partial else ""
    if inside == total:
        clauses = [f"{condition.verb} {condition.words}" for condition in conditions]
        return f"Every {noun}{where} " + " and ".join(clauses)
    plural = {"is": "are", "has": "have"}
    clauses = [f"{plural[condition.verb]} {condition.words}" for condition in conditions]
    return f"{inside:,} of the {total:,} {noun}s{where} " + " and ".join(clauses)
