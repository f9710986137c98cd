"""A change that the run cannot show, such as an upgraded package, leaves a pass undecided until it has a reason."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from workbench.gate.evidence import Evidence
from workbench.gate.metrics import metric_named
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import of_kind
from workbench.ledger.gate_entries import Change, Edit
from workbench.run.plan import Plan
from workbench.suite.line import Line
from workbench.systems.answers import Answers, UnseenChange
from workbench.systems.source import Source

_MOST_NAMED = 3


def with_uninstalled_pins(answers: dict[str, Answers], sources: Mapping[str, Source]) -> dict[str, Answers]:
    """A git baseline checks the candidate's pins beside its own, so this is for the suites that have none."""
    candidate = sources["candidate"]
    has_commit = any(source.setup.system.git for source in sources.values())
    if has_commit or candidate.setup.tree or not candidate.live or not candidate.uses_packages():
        return answers
    from workbench.systems.dependencies import uninstalled_pins

    return answers | {"candidate": structs.replace(answers["candidate"], unseen=tuple(uninstalled_pins(candidate)))}


def with_unseen(evidence: Evidence, plan: Plan, answers: Mapping[str, Answers]) -> Evidence:
    """Adds a doubt for the unseen changes that have no reason."""
    unexplained = [change for change, reason in _with_reasons(plan, answers) if reason is None]
    if not unexplained:
        return evidence
    doubts = [f"{change.words}. To accept it untested, run `workbench explain`" for change in unexplained[:_MOST_NAMED]]
    return structs.replace(evidence, doubts=(*evidence.doubts, *doubts), unseen=tuple(unexplained))


def unseen_notes(plan: Plan, answers: Mapping[str, Answers]) -> list[str]:
    """The reasons on which a verdict rests. They are said beside it."""
    reasons = [reason for _, reason in _with_reasons(plan, answers) if reason]
    notes = [f"a change was not tested ({reason.role}: {reason.reason})" for reason in reasons]
    return list(dict.fromkeys(notes))


def edit_of(change: UnseenChange) -> Edit:
    """What the ledger records with a reason."""
    return Edit(change.what, change.before, change.after)


def _with_reasons(plan: Plan, answers: Mapping[str, Answers]) -> Iterator[tuple[UnseenChange, Change | None]]:
    """Each unseen change that matters to the suite's lines, with its latest reason."""
    unseen = [change for system in answers.values() for change in system.unseen]
    if not unseen:
        return
    reasons = {}
    for entry in of_kind(not_undone(plan.facts.ledger), Change):
        if entry.reason.strip() and entry.role.strip():
            reasons.update(dict.fromkeys(entry.edits, entry))
    needs_baseline = any(_compares(line) for line in plan.suite.spec.lines)
    # A package may be in doubt for both systems, and is then named once.
    changes: dict[Edit, UnseenChange] = {}
    for change in unseen:
        if change.role == "candidate" or needs_baseline:
            changes.setdefault(edit_of(change), change)
    for edit, change in changes.items():
        yield change, reasons.get(edit)


def _compares(line: Line) -> bool:
    if line.report:
        return False
    bounds = (line.max_drop, line.max_rise, line.max_rise_percent)
    return metric_named(line.metric).compares or any(bound is not None for bound in bounds)
