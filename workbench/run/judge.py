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
    suite, spec, cases, facts = plan.suite, plan.suite.spec, plan.cases, plan.facts
    sides = {role: Side(frame, answers[role].identity.threshold) for role, frame in outcomes.items()}
    doubts = list(spec.doubts)
    has_own_cases = not any(flag.startswith("cases ") for flag in suite.overridden)
    for id in lost_disputes(cases, facts.ledger) if has_own_cases else ():
        doubts.append(
            f"the disputed case {id} cannot be found, and may be here under another id. "
            f"Close its dispute with `workbench label --settle {id}=LABEL --reason TEXT`"
        )
    if spec.match_case is None and len(answers) == 2 and all(each.live for each in answers.values()):
        fields = [Fields(each.frame, each.columns) for each in answers.values()]
        doubts += filter(None, [guards.spelling_change(suite, cases, per_attempt(plan.needed, spec.attempts), *fields)])
    doubts += filter(None, [answers["candidate"].doubt])
    old = answers["baseline"] if "baseline" in outcomes else None
    groups = {} if facts.groups is None else {"group": facts.groups}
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
        summary=_with_current_names(answers["baseline"].summary, cases) if "baseline" in answers else None,
        split=(suite.split or spec.split).strip().lower() if cases.has_splits else None,
        attempts=spec.attempts,
        passes_when=spec.passes_when,
        doubts=tuple(doubts),
        doubted_checks=dict(doubted_checks),
        incomparable=(old.doubt or _renamed(plan, old, outcomes)) if old else None,
    )


def _with_current_names(summary: Summary | None, cases: Cases) -> Summary | None:
    """Renames the summary's labels. A merged label is left out, since its recall does not follow from its parts'."""
    if summary is None or not cases.former_names:
        return summary
    names = [translated_name(cases, name) or name for name in summary.recall]
    recall = {name: value for name, value in zip(names, summary.recall.values(), strict=True) if names.count(name) == 1}
    return structs.replace(summary, recall=recall)


def _met_outage(answers: pl.DataFrame, attempts: int) -> pl.Series | bool:
    if OUTAGE not in answers:
        return False
    return answers[OUTAGE].is_not_null().reshape((-1, attempts)).arr.any()


def _renamed(plan: Plan, baseline: Answers, outcomes: Mapping[str, pl.DataFrame]) -> str | None:
    """Describes a label that was renamed since the baseline. Only needed cases count, as in `gate`."""
    spec, classes = plan.suite.spec, plan.classes

    def old_labels(field: str | None) -> pl.DataFrame | None:
        with suppress(InputError):  # The field may be new.
            if baseline.earlier_cases and (old := baseline.earlier_cases()):
                items = classes.kind(field).items(old.truth(field))
                return items.select("label", kept=old.ids.is_in(plan.cases.ids.implode()).gather(items["row"]))
        return None

    for field in (None, *(spec.also or ())):
        kind, name = classes.kind(field), columns.given(field) if field else "answer"
        labels = kind.labels(plan.cases.truth(field)).to_list() if field else [*classes.labels, classes.fallback or ""]
        given = kind.labels(outcomes["baseline"][name])
        if found := untranslated_name(plan.suite, labels, given):
            return found
        if given.is_in(labels).all():
            continue
        needed = per_attempt(plan.needed, spec.attempts)
        expected = kind.items(per_attempt(plan.cases.truth(field), spec.attempts).filter(needed))
        old, new = (outcomes[role][name].filter(needed) for role in ("baseline", "candidate"))
        if found := renamed_label(expected, kind.items(old), kind.labels(new), labels, partial(old_labels, field)):
            return found
    return None
