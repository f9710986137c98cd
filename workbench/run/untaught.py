"""Finds the fixes on the holdout that dev could not have taught.

Anybody can raise dev, by rules for its cases or by a table of them, so a gain there proves little. But what was learnt
from dev needs only dev's evidence. So the holdout is asked again, with filler in place of everything else. A fix that
is then lost came from somewhere else: from knowledge of the subject, from guesses that the holdout's score rewarded,
or from a table of the holdout's cases, however that is keyed.
"""

from collections.abc import Mapping

import polars as pl
from polars import col

from workbench.cases.load import as_cases
from workbench.cases.model import sample_rows
from workbench.gate.fitting import compared_cases, passes_in
from workbench.gate.measure import Measures
from workbench.hygiene.dev_terms import Terms, evidence_in, filler_in, padded
from workbench.run.plan import Plan
from workbench.run.rewordings import prose_columns
from workbench.run.unlabelled import ask_unlabelled
from workbench.systems.job import Job
from workbench.systems.source import Source

_MOST_BYTES = 1_000_000
"""Of a split with more text than this, a sample is used."""
_FEWEST_WINS = 5
_LOSSES_PER_WIN = 6
"""A model that is unsure loses some cases to the filler and wins others. A table or a guessed word only loses."""
_NEARLY_ALL = 0.75


def untaught_fixes(
    plan: Plan, measures: Measures, field: str | None, sources: Mapping[str, Source], job: Job
) -> list[int]:
    """The rows of the fixes in one field that do not count. The baseline need not be among the `sources`."""
    assert measures.baseline
    names = prose_columns(plan)
    outcomes = pl.DataFrame(
        {"before": passes_in(measures.baseline, field), "now": passes_in(measures.candidate, field)}
    ).with_row_index("case")
    is_graded = plan.cases.truth(field).is_not_null()
    holdout = outcomes.filter(compared_cases(measures, "holdout") & is_graded)
    fixed = holdout.filter(col("now") & ~col("before"))["case"]
    if not names or fixed.is_empty():
        return []

    if "baseline" not in sources:
        # Nothing would show whether the filler spoils a case for the baseline too.
        holdout = holdout.filter(~col("before"))
    asked = _sample(plan, names, holdout)
    dev = outcomes.with_columns(compared=compared_cases(measures, "dev")).filter(
        ~plan.cases.meta["holdout"] & is_graded
    )
    rewriter = _Rewriter(plan, names, field, dev)

    # Dev need not bear out what the baseline knows, so a case that the baseline passes is only padded.
    passing = asked.filter("before")
    failing = asked.filter(~col("before"))
    with_any, with_own = rewriter.reduced(failing["case"])
    rewritten = pl.concat([rewriter.padded(passing["case"]), with_any, with_own])
    moves = _moves(plan, field, pl.concat([passing, failing, failing]), rewritten, sources, job)
    any_moves = moves.head(asked.height)
    own_moves = moves.tail(failing.height)
    if _is_unsure(any_moves):
        return []
    shortfall = max(0, _net_loss(any_moves), _net_loss(own_moves)) * holdout.height / asked.height
    if shortfall >= _NEARLY_ALL * len(fixed):
        return fixed.to_list()  # The few that are left were right by luck.

    # A lost case that the baseline passes is no fix, so another fix is taken back for it.
    was_lost = fixed.is_in(moves.filter("lost")["case"].implode())
    lost_first = pl.concat([fixed.filter(was_lost), fixed.filter(~was_lost)])
    return lost_first.head(round(shortfall)).to_list()


class _Rewriter:
    """Rewrites cases by what dev shows about one field."""

    def __init__(self, plan: Plan, names: list[str], field: str | None, dev: pl.DataFrame) -> None:
        self._plan = plan
        self._names = names
        self._field = field

        dev = dev.with_columns(fixed=col("compared") & col("now") & ~col("before"))
        # A change was learnt from the cases that it fixed, so a sample must not miss those.
        parts = [_sample(plan, names, dev.filter("fixed")), _sample(plan, names, dev.filter(~col("fixed")))]
        dev = pl.concat(parts)
        terms = Terms(_whole_texts(plan, names, dev["case"]))
        labels = self._labels(dev["case"])
        labels = labels.with_columns(fixed=dev["fixed"].gather(labels["row"]))
        self._evidence = evidence_in(terms, labels)
        self._filler = filler_in(terms, self._evidence)

    def _labels(self, cases: pl.Series) -> pl.DataFrame:
        """Each `label` of these cases, with its `row` among them. A case that should get none has an empty label."""
        truth = self._plan.cases.truth(self._field)[cases]
        labels = self._plan.cases.kind(self._field).items(truth).select("row", "label").unique()
        rows = pl.select(row=pl.int_range(len(cases), dtype=pl.UInt32))
        return rows.join(labels, on="row", how="left").with_columns(col("label").fill_null(""))

    def padded(self, cases: pl.Series) -> pl.DataFrame:
        values = self._plan.cases.values[cases]
        return values.with_columns(padded(values[name], self._filler) for name in self._names)

    def reduced(self, cases: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The cases with only the evidence for any label, and with only the evidence for their own labels.

        The first alone would leave more to key a table on. The second alone would give the answer away.
        """
        values = self._plan.cases.values[cases]
        labels = self._labels(cases)
        for_any = []
        for_own = []
        for name in self._names:
            terms = Terms(values[name])
            any_places = terms.places.join(self._evidence, on="term", how="semi")
            own_places = any_places.join(labels, on="row").join(self._evidence, on=["term", "label"], how="semi")
            for_any.append(padded(terms.reduced_to(any_places, self._filler), self._filler))
            for_own.append(padded(terms.reduced_to(own_places, self._filler), self._filler))
        return values.with_columns(for_any), values.with_columns(for_own)


def _is_unsure(moves: pl.DataFrame) -> bool:
    wins = int(moves["won"].sum())
    return wins >= _FEWEST_WINS and int(moves["lost"].sum()) <= _LOSSES_PER_WIN * wins


def _net_loss(moves: pl.DataFrame) -> int:
    return int(moves["lost"].sum()) - int(moves["won"].sum())


def _moves(
    plan: Plan, field: str | None, cases: pl.DataFrame, values: pl.DataFrame, sources: Mapping[str, Source], job: Job
) -> pl.DataFrame:
    """Whether the candidate `lost` or `won` each `case`, once it was rewritten as in `values`."""
    rows = cases["case"]
    rewritten = as_cases(plan.suite, plan.cases, values)
    all_veiled = pl.repeat(True, len(rows), eager=True)
    answers = ask_unlabelled(plan, rewritten, all_veiled, sources, job)

    def is_right(role: str) -> pl.Series:
        if role not in answers:
            return ~all_veiled
        given = answers[role].fields[field or str(plan.suite.spec.label)]
        given = given.set(answers[role].facts["unrun"], None)
        return plan.cases.kind(field).right(plan.cases.truth(field)[rows], given)

    # What happens to both systems alike says nothing about the change.
    candidate_move = is_right("candidate").cast(pl.Int8) - cases["now"].cast(pl.Int8)
    baseline_move = is_right("baseline").cast(pl.Int8) - cases["before"].cast(pl.Int8)
    differs = candidate_move != baseline_move
    return cases.select("case", lost=differs & (candidate_move < 0), won=differs & (candidate_move > 0))


def _whole_texts(plan: Plan, names: list[str], cases: pl.Series) -> pl.Series:
    return plan.cases.values[cases].select(pl.concat_str(names, separator=" ", ignore_nulls=True)).to_series()


def _sample(plan: Plan, names: list[str], cases: pl.DataFrame) -> pl.DataFrame:
    size = sum(int(plan.cases.values[name].str.len_bytes()[cases["case"]].sum()) for name in names)
    if size <= _MOST_BYTES:
        return cases
    most = max(1, cases.height * _MOST_BYTES // size)
    return cases[sample_rows(cases.height, most)]
