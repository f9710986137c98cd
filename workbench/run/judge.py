"""The third step: gather the outcomes and the lines into `Evidence`, from which `Gate` gives the verdict."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import polars as pl
from msgspec import structs

from workbench.base.errors import InputError
from workbench.cases.former_names import translated_name
from workbench.cases.model import Cases
from workbench.gate.evidence import Evidence, Side
from workbench.grading import columns, guards
from workbench.grading.outcomes import Fields, per_attempt
from workbench.grading.renames import renamed_label, untranslated_name
from workbench.ledger.case_history import lost_disputes
from workbench.run.plan import Plan
from workbench.systems.answers import Answers, Summary
from workbench.systems.worker.answer_rows import OUTAGE


def judge(
    plan: Plan, answers: Mapping[str, Answers], outcomes: Mapping[str, pl.DataFrame], doubted_checks: Mapping[str, str]
) -> Evidence:
    """`answers` and `outcomes` are by role. A baseline that is only a summary has no outcomes."""
    spec = plan.suite.spec
    cases = plan.cases
    facts = plan.facts
    sides = {role: Side(frame, answers[role].identity.threshold) for role, frame in outcomes.items()}
    doubts = _doubts(plan, answers)
    groups = {} if facts.groups is None else {"group": facts.groups}
    summary = answers["baseline"].summary if "baseline" in answers else None
    incomparable = None
    if "baseline" in outcomes:
        incomparable = answers["baseline"].doubt or _renamed(plan, answers["baseline"], outcomes)
    return Evidence(
        cases=cases.meta.select(
            "id",
            "label",
            "must_pass",
            gated=plan.gated,
            counted=True,
            leaked=facts.leaked,
            other_label=facts.other_label,
            outage=_met_outage(answers["candidate"].frame, spec.attempts),
            **groups,
        ),
        lines=spec.lines,
        scopes=plan.scopes,
        classes=plan.classes,
        candidate=sides["candidate"],
        baseline=sides.get("baseline"),
        summary=_with_current_names(summary, cases),
        split=plan.split,
        attempts=spec.attempts,
        passes_when=spec.passes_when,
        doubts=tuple(doubts),
        doubted_checks=dict(doubted_checks),
        incomparable=incomparable,
    )


def _doubts(plan: Plan, answers: Mapping[str, Answers]) -> list[str]:
    """The reasons why the verdict cannot be a pass, whatever the lines show."""
    suite = plan.suite
    spec = suite.spec
    doubts = list(spec.doubts)
    has_own_cases = not any(flag.startswith("cases ") for flag in suite.overridden)
    if has_own_cases:
        for case in lost_disputes(plan.cases, plan.facts.ledger):
            doubts.append(
                f"the disputed case {case} cannot be found, and may be here under another id. "
                f"Close its dispute with `workbench label --settle {case}=LABEL --reason TEXT`"
            )
    both_were_asked = len(answers) == 2 and all(system.live for system in answers.values())
    if spec.match_case is None and both_were_asked:
        fields = [Fields(system.frame, system.columns) for system in answers.values()]
        needed = per_attempt(plan.needed, spec.attempts)
        spelling = guards.spelling_change(suite, plan.cases, needed, *fields)
        if spelling:
            doubts.append(spelling)
    if answers["candidate"].doubt:
        doubts.append(answers["candidate"].doubt)
    return doubts


def _with_current_names(summary: Summary | None, cases: Cases) -> Summary | None:
    """Renames the summary's labels. A merged label is left out, since its recall does not follow from its parts'."""
    if summary is None or not cases.former_names:
        return summary
    names = [translated_name(cases, name) or name for name in summary.recall]
    recall = {}
    for name, value in zip(names, summary.recall.values(), strict=True):
        if names.count(name) == 1:
            recall[name] = value
    return structs.replace(summary, recall=recall)


def _met_outage(answers: pl.DataFrame, attempts: int) -> pl.Series | bool:
    if OUTAGE not in answers:
        return False
    return answers[OUTAGE].is_not_null().reshape((-1, attempts)).arr.any()


def _renamed(plan: Plan, baseline: Answers, outcomes: Mapping[str, pl.DataFrame]) -> str | None:
    """Describes a label that was renamed since the baseline. Only needed cases count, as in `gate`."""
    for field in (None, *(plan.suite.spec.also or ())):
        found = _renamed_in(field, plan, baseline, outcomes)
        if found:
            return found
    return None


def _renamed_in(field: str | None, plan: Plan, baseline: Answers, outcomes: Mapping[str, pl.DataFrame]) -> str | None:
    classes = plan.classes
    kind = classes.kind(field)
    if field:
        column = columns.given(field)
        labels = kind.labels(plan.cases.truth(field)).to_list()
    else:
        column = "answer"
        labels = [*classes.labels, classes.fallback or ""]
    given = kind.labels(outcomes["baseline"][column])
    untranslated = untranslated_name(plan.suite, labels, given)
    if untranslated:
        return untranslated
    if given.is_in(labels).all():
        return None
    attempts = plan.suite.spec.attempts
    needed = per_attempt(plan.needed, attempts)
    expected = kind.items(per_attempt(plan.cases.truth(field), attempts).filter(needed))
    old = kind.items(outcomes["baseline"][column].filter(needed))
    new = kind.labels(outcomes["candidate"][column].filter(needed))
    return renamed_label(expected, old, new, labels, partial(_earlier_labels, field, plan, baseline))


def _earlier_labels(field: str | None, plan: Plan, baseline: Answers) -> pl.DataFrame | None:
    """Each `label` in the cases of the baseline's commit, and whether its case is `kept` today."""
    if baseline.earlier_cases is None:
        return None
    with suppress(InputError):  # The field may be new.
        earlier = baseline.earlier_cases()
        if earlier:
            items = plan.classes.kind(field).items(earlier.truth(field))
            kept = earlier.ids.is_in(plan.cases.ids.implode())
            return items.select("label", kept=kept.gather(items["row"]))
    return None
