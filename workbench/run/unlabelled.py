"""Asks systems about inputs that have no label, and compares two sets of answers. Nothing here is veiled."""

from collections.abc import Mapping
from math import inf

import polars as pl
from msgspec import Struct, structs

from workbench.cases.model import Cases
from workbench.gate.churn import Churn, churn_of
from workbench.gate.decide import attempt_rows, decided, threshold_of
from workbench.gate.evidence import Evidence, Side
from workbench.grading import columns
from workbench.grading.checks import Checker
from workbench.run.ask import ask
from workbench.run.grade import grade
from workbench.run.judge import judge
from workbench.run.plan import Plan, plan_trial
from workbench.suite.model import Spec
from workbench.systems.job import Job
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request
from workbench.systems.source import Source

NO_ANSWER = "(no answer)"
OUTPUT = "output"
"""The field that is compared in a suite that has no label."""


def _decided(evidence: Evidence, side: Side, threshold: float) -> pl.DataFrame:
    return decided(attempt_rows(evidence, side), evidence, pl.col("score") >= threshold)


def _graded_fields(spec: Spec, rows: pl.DataFrame) -> pl.DataFrame:
    """From decided rows, the answer in each graded field, with the label first."""
    names = {spec.label: "predicted"} if spec.label else {OUTPUT: "output"}
    names |= {name: columns.given(name) for name in spec.also or ()}
    if_unrun = pl.when("unrun").then(pl.lit(NO_ANSWER))
    return rows.select(if_unrun.otherwise(column).alias(name) for name, column in names.items())


class ComparableAnswers(Struct, frozen=True):
    """One system's answers, in the form in which they are compared."""

    fields: pl.DataFrame
    """The answer in each graded field."""
    facts: pl.DataFrame
    """`unrun`; `right`, where an input has a label; and `score`, `over` and `under`, as `churn_of` takes them."""
    doubt: str | None = None

    def at(self, rows: pl.Series) -> "ComparableAnswers":
        return ComparableAnswers(self.fields[rows], self.facts[rows])

    def with_field(self, values: pl.Series) -> "ComparableAnswers":
        """Replaces the field that `values` is named after. No threshold may decide that field."""
        is_label = values.name == self.fields.columns[0]
        facts = self.facts.with_columns(over=values, under=values) if is_label else self.facts
        return ComparableAnswers(self.fields.with_columns(values), facts)


def ask_unlabelled(
    own: Plan, cases: Cases, veiled: pl.Series, sources: Mapping[str, Source], job: Job
) -> dict[str, ComparableAnswers]:
    """`own` is the suite's plan. Each input is asked once, and no check is run, since a judge would cost calls."""
    spec = structs.replace(own.suite.spec, check=(), attempts=1, match_case=own.cases.match_case)
    plan = plan_trial(structs.replace(own.suite, spec=spec), cases, own.classes)
    request = Request(cases, plan.needed, veiled, own_cases=own.cases)
    # An odd answer to one of these inputs must not stop the run, and only needed cases can do that.
    plan = structs.replace(plan, needed=~plan.needed)
    answers = ask(sources, request, job)
    checker = Checker(WorkerPool())
    outcomes = {role: grade(plan, request, each, checker, job) for role, each in answers.items()}
    evidence = judge(plan, answers, outcomes, {})
    comparable = {"candidate": _comparable(spec, evidence, evidence.candidate, answers["candidate"].doubt)}
    if evidence.baseline:
        comparable["baseline"] = _comparable(spec, evidence, evidence.baseline, answers["baseline"].doubt)
    return comparable


def _comparable(spec: Spec, evidence: Evidence, side: Side, doubt: str | None) -> ComparableAnswers:
    rows = _decided(evidence, side, threshold_of(side))
    fields = _graded_fields(spec, rows)
    over = under = fields.to_series()
    score = rows["score"].clear(rows.height)
    # A what-if moves only the candidate's threshold.
    if side is evidence.candidate and spec.score:
        over = _graded_fields(spec, _decided(evidence, side, -inf)).to_series()
        under = _graded_fields(spec, _decided(evidence, side, inf)).to_series()
        score = rows["score"]
    facts = rows.select("unrun", "right", score=score, over=over, under=under)
    return ComparableAnswers(fields, facts, doubt)


class AnswerComparison(Struct, frozen=True):
    rows: pl.DataFrame
    """For each input: whether its answer `changed`, the first `field` that did, and that field's `old` and `new`."""
    churn: Churn


def compared(old: ComparableAnswers, new: ComparableAnswers, doubt: str | None = None) -> AnswerComparison:
    """An input that either side left unanswered counts as changed, so that an outage cannot pass for agreement."""
    names = new.fields.columns
    differ = {name: old.fields[name].ne_missing(new.fields[name]) for name in names}
    unrun = old.facts["unrun"] | new.facts["unrun"]
    names_if_changed = [pl.when(differ[name]).then(pl.lit(name)) for name in names]
    field = pl.coalesce(*names_if_changed, pl.lit(names[0]))

    def value(answers: ComparableAnswers) -> pl.Expr:
        choices = [pl.when(pl.col("field") == name).then(answers.fields[name]) for name in names]
        return pl.coalesce(choices).fill_null("–")

    rows = pl.select(changed=pl.any_horizontal(unrun, *differ.values()), field=field)
    rows = rows.with_columns(old=value(old), new=value(new))
    other_fields_differ = [differ[name] for name in names[1:]]
    otherwise = pl.select(pl.any_horizontal(unrun, *other_fields_differ)).to_series()
    return AnswerComparison(rows, churn_of(old.facts, new.facts, otherwise, doubt))
