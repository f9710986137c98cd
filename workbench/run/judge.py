"""The third step: put the outcomes beside the lines. `Gate(evidence)` then gives the verdict."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import polars as pl

from workbench.base.errors import InputError
from workbench.cases.model import Cases
from workbench.gate.evidence import Evidence, Side
from workbench.grading import columns, guards
from workbench.grading.outcomes import Fields, spread
from workbench.grading.renames import renamed_label
from workbench.run.plan import Plan
from workbench.systems.answers import Answers


def judge(
    plan: Plan, answers: Mapping[str, Answers], outcomes: Mapping[str, pl.DataFrame], doubted_checks: Mapping[str, str]
) -> Evidence:
    """`answers` and `outcomes` are by role. A baseline that is only a summary has no outcomes."""
    suite, spec, cases, facts = plan.suite, plan.suite.spec, plan.cases, plan.facts
    sides = {role: Side(frame, answers[role].identity.threshold) for role, frame in outcomes.items()}
    doubts = list(spec.doubts)
    if spec.match_case is None and len(answers) == 2 and all(each.live for each in answers.values()):
        fields = [Fields(each.frame, each.columns) for each in answers.values()]
        doubts += filter(None, [guards.respelt(suite, cases, spread(plan.needed, spec.attempts), *fields)])
    doubts += filter(None, [answers["candidate"].doubt])
    old = answers["baseline"] if "baseline" in outcomes else None
    return Evidence(
        cases=cases.meta.select(
            "id",
            "label",
            "must_pass",
            gated=plan.gated,
            counted=True,
            leaked=facts.leaked,
            other_label=facts.other_label,
        ),
        lines=spec.lines,
        scopes=plan.scopes,
        classes=plan.classes,
        candidate=sides["candidate"],
        baseline=sides.get("baseline"),
        summary=answers["baseline"].summary if "baseline" in answers else None,
        split=(suite.split or spec.split).strip().lower() if cases.has_splits else None,
        attempts=spec.attempts,
        passes_when=spec.passes_when,
        doubts=tuple(doubts),
        doubted_checks=dict(doubted_checks),
        incomparable=(old.doubt or _renamed(plan, old, outcomes)) if old else None,
    )


def _renamed(plan: Plan, baseline: Answers, outcomes: Mapping[str, pl.DataFrame]) -> str | None:
    """Only the needed cases count, so that the screen, which asks about more, agrees with `gate`."""
    spec, classes = plan.suite.spec, plan.classes

    def truth(cases: Cases, field: str | None) -> pl.DataFrame:
        return pl.DataFrame({"id": cases.ids, "label": cases.truth(field) if field else cases.meta["label"]})

    def truth_then(field: str | None) -> pl.DataFrame | None:
        with suppress(InputError):  # The field may be new.
            return truth(cases, field) if (cases := baseline.earlier_cases()) else None
        return None

    for field in (field for field in (None, *(spec.also or ())) if classes.kind(field).single):
        rows, name = truth(plan.cases, field), columns.given(field) if field else "answer"
        labels = rows["label"].drop_nulls().unique().to_list() if field else [*classes.labels, classes.fallback or ""]
        if outcomes["baseline"][name].is_in(labels).all():
            continue
        rows = spread(rows, spec.attempts).with_columns(frame[name].alias(role) for role, frame in outcomes.items())
        if found := renamed_label(rows.filter(spread(plan.needed, spec.attempts)), labels, partial(truth_then, field)):
            return found
    return None
