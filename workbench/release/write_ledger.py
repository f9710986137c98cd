"""Writing changes and decisions to the ledger."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.words import column_key
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.ledger.file import append, of_kind, read_ledger
from workbench.ledger.gate_entries import Change, Decision, DecisionChoice, Edit, Figure, SealedRun
from workbench.result.result import Provenance, Result
from workbench.result.review import Review
from workbench.result.slices import Slice, in_slices, slice_words
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line
from workbench.suite.model import Suite

MOST_FIGURES, _MOST_PROBLEMS = 200, 20


def record_edits(suite: Suite, edits: Sequence[Edit], reason: str, role: str, before: Result | None) -> Change:
    """`before` is today's candidate under the gate without these edits."""
    known = {"candidate": before.provenance.candidate.fingerprint, **_verdict_fields(before)} if before else {}
    change = Change(edits=tuple(edits), **signed(reason, role), **known)
    if edits:
        append(suite, change)
    return change


def record_decision(
    result: Result, choice: DecisionChoice, reason: str, role: str, review: Review | None, without: Sequence[Slice] = ()
) -> Decision:
    """No decision changes a verdict: a release over anything but a clean pass is marked as an exception.

    `without` are the slices that a narrowed release leaves out.
    """
    unexplained = [found.edit.words for found in review.unexplained] if review else []
    marks = fingerprints(result.provenance)
    sealed = [
        run
        for run in of_kind(read_ledger(result.suite), SealedRun)
        if all(run.fingerprints.get(name) == marks.get(name) for name in ("candidate", "threshold"))
    ][-1:]
    objections = [f"the sealed run of {run.at[:10]} ended in {run.verdict}" for run in sealed if run.verdict != "pass"]
    if review and not review.commit:
        objections.append(f"the gate could not be compared with that of {review.ref}")
    narrowed = narrowed_verdict(result, without) if without else None
    if result.passed and narrowed not in (None, "pass"):
        objections.append(f"the cases that it keeps end in {narrowed}")
    decision = Decision(
        choice=choice,
        exception=choice != "stop" and (not result.passed or bool(objections or unexplained)),
        system=result.candidate,
        problems=(*objections, *result.problems[:_MOST_PROBLEMS]),
        notes=(*result.notes, *(review.warnings if review else ())),
        unexplained=tuple(unexplained[:_MOST_PROBLEMS]),
        fingerprints=marks | ({"sealed run": sealed[0].id} if sealed else {}),
        without=tuple(map(slice_words, without)),
        narrowed_verdict=narrowed,
        owner_not_signing=_owner_not_signing(result.suite, role),
        **signed(reason, role),
        **_verdict_fields(result),
    )
    append(result.suite, decision)
    return decision


def narrowed_verdict(result: Result, without: Sequence[Slice]) -> str:
    gate = Gate(result.gate.evidence.without(in_slices(result, without)))
    return structs.replace(result, gate=gate).verdict


def _owner_not_signing(suite: Suite, role: str) -> str | None:
    """The owner may sign by name, or as `release owner`."""
    owner = (suite.spec.release_owner or "").strip()
    is_owner = column_key(role) in (column_key(owner), column_key("release owner"))
    return None if is_owner or owner in ("", NEEDS_OWNER) else owner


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


def _verdict_fields(result: Result) -> dict[str, Any]:
    return {"verdict": result.verdict, "lines": figures(result.lines), "evidence": evidence_level(result)}
