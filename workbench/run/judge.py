"""The third step: put the outcomes beside the lines. `Gate(evidence)` then gives the verdict."""

from collections.abc import Mapping

import polars as pl

from workbench.gate.evidence import Evidence, Side
from workbench.grading import guards
from workbench.grading.outcomes import Fields, spread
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
    )
