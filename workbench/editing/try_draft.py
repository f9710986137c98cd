"""Asks the systems about a draft. Callers do so only after its label is given, and never for a veiled case."""

from workbench.analysis.rules.why import Reason, reasons_for_input
from workbench.cases.entered_values import values_of
from workbench.cases.model import Cases
from workbench.cases.nesting import nested
from workbench.hygiene.draft_check import ORIGIN, CaseDraft, DraftWarning
from workbench.result.case_table import CaseTable, CaseView
from workbench.run.pipeline import Pipeline
from workbench.run.try_inputs import run_inputs, try_inputs
from workbench.systems.job import Job


def _row(cases: Cases, draft: CaseDraft) -> dict[str, str | None]:
    """A draft that is still in the form has its lists and entities as they were typed."""
    cells = dict(draft.cells)
    for key in cases.fields:
        if cells.get(key):
            cells[key] = values_of(cases, [cells[key]], key)[0]
    return nested(cells, cases.values.columns)


def answers_to(pipeline: Pipeline, draft: CaseDraft, job: Job | None = None) -> CaseView:
    return try_inputs(pipeline, [_row(pipeline.cases(), draft)], job)[0]


def answers_with_reasons(pipeline: Pipeline, draft: CaseDraft, job: Job) -> tuple[CaseView, list[Reason] | None]:
    """The answers, and the rules that decided the candidate's, if it has rules."""
    run = run_inputs(pipeline, [_row(pipeline.cases(), draft)], job)
    return CaseTable(run.result).views([0])[0], reasons_for_input(run, pipeline.forks, job)


def worth_trying(draft: CaseDraft, holdout: bool) -> bool:
    """Whether the systems' answers could lead to a warning about this draft."""
    return draft.must_pass or (not holdout and draft.cells.get(ORIGIN) == "failure")


def answer_cautions(draft: CaseDraft, view: CaseView) -> list[DraftWarning]:
    found = []
    if draft.must_pass and view.candidate and not view.candidate.ok:
        message = "The candidate fails this must-pass case. It would block every change, so commit it with its fix."
        found.append(DraftWarning("must_pass_failing", message, "optional"))
    if draft.cells.get(ORIGIN) == "failure" and view.baseline and view.baseline.ok:
        message = "The baseline passes this case, so it does not reproduce the failure."
        found.append(DraftWarning("not_reproduced", message, "ordinary"))
    return found


def keep_question(draft: CaseDraft) -> str:
    """In a set without splits a new case is gated, and one written with the answers in view should not be."""
    return "Keep it in dev?" if draft.split else "Keep it? This set has no dev, so it would be gated."


def answer_lines(view: CaseView) -> list[tuple[bool, str]]:
    """For each system that was asked: whether it is right, and its answer in a line."""
    lines = []
    for role, answer in (("candidate", view.candidate), ("baseline", view.baseline)):
        if not answer:
            continue
        line = f"{role} {answer.error or answer.brief}"
        if answer.score is not None:
            line += f" (score {answer.score:.3g})"
        if answer.output and answer.output != answer.brief:
            line += f": {answer.output}"
        lines.append((answer.ok, line))
    return lines
