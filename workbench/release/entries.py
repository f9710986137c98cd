"""Writing changes and decisions to the ledger."""

from collections.abc import Sequence
from typing import Any

from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.gate.rows import LineResult
from workbench.ledger.changes import Change, Choice, Decision, Edit, Figure, SealedRun
from workbench.ledger.file import append, of_kind, read_ledger
from workbench.result.result import Provenance, Result
from workbench.result.review import Review
from workbench.suite.line import Line
from workbench.suite.model import Suite

MOST_FIGURES, MOST_PROBLEMS = 200, 20


def record_edits(suite: Suite, edits: Sequence[Edit], reason: str, role: str, before: Result | None) -> Change:
    """`before` is today's candidate under the gate without these edits."""
    known = {"candidate": before.provenance.candidate.fingerprint, **_standing(before)} if before else {}
    change = Change(edits=tuple(edits), **signed(reason, role), **known)
    if edits:
        append(suite, change)
    return change


def record_decision(result: Result, choice: Choice, reason: str, role: str, review: Review | None) -> Decision:
    """No decision changes a verdict: a release over anything but a clean pass is marked as an exception."""
    unexplained = [found.edit.words for found in review.unexplained] if review else []
    marks = fingerprints(result.provenance)
    sealed = [
        run
        for run in of_kind(read_ledger(result.suite), SealedRun)
        if all(run.fingerprints.get(name) == marks.get(name) for name in ("candidate", "threshold"))
    ][-1:]
    objections = [f"the sealed run of {run.at[:10]} ended in {run.verdict}" for run in sealed if run.verdict != "pass"]
    decision = Decision(
        choice=choice,
        exception=choice != "stop" and (not result.passed or bool(objections or unexplained)),
        system=result.candidate,
        problems=(*objections, *result.problems[:MOST_PROBLEMS]),
        notes=(*result.notes, *(review.warnings if review else ())),
        unexplained=tuple(unexplained[:MOST_PROBLEMS]),
        fingerprints=marks | ({"sealed run": sealed[0].id} if sealed else {}),
        **signed(reason, role),
        **_standing(result),
    )
    append(result.suite, decision)
    return decision


def signed(reason: str, role: str) -> dict[str, Any]:
    said = {"reason": scrubbed(reason.strip()), "role": scrubbed(role.strip())}
    for name, text in said.items():
        if not text:
            raise InputError(f"The ledger needs a {name}, and it is empty.")
    return said


def not_passing(result: Result) -> list[Line]:
    return list({row.line for row in result.lines if row.blocks})


def figures(rows: Sequence[LineResult]) -> tuple[Figure, ...]:
    """Where there are too many, whole lines and groups that do not pass go first."""
    if len(rows) > MOST_FIGURES:
        rows = sorted(rows, key=lambda row: (row.group is not None, row.status != "fail"))[:MOST_FIGURES]
    return tuple(Figure(row.title, row.value, row.bounds_text, row.status, row.metric.count) for row in rows)


def fingerprints(made: Provenance) -> dict[str, str]:
    threshold = made.candidate.threshold
    marks = {
        "cases": made.cases,
        "suite": made.suite,
        "candidate": made.candidate.fingerprint,
        "threshold": None if threshold is None else str(threshold),
        "baseline": made.baseline and made.baseline.fingerprint,
        "commit": made.commit,
        "workbench": made.workbench,
    }
    return {name: mark for name, mark in marks.items() if isinstance(mark, str)}


def evidence_level(result: Result) -> str | None:
    """`sample data`, `holdout`, or None for cases that people may have tuned on."""
    spec = result.suite.spec
    if spec.sample:
        return "sample data"
    return "holdout" if result.split == spec.split.strip().lower() != "dev" else None


def _standing(result: Result) -> dict[str, Any]:
    return {"verdict": result.verdict, "lines": figures(result.lines), "evidence": evidence_level(result)}
