"""Writes gate changes and release decisions to the ledger."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from workbench.base.changeset import Write
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.words import column_key
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.ledger.file import append, of_kind, read_ledger, write_with_entries
from workbench.ledger.gate_entries import Change, Decision, DecisionChoice, Edit, Figure, SealedRun
from workbench.release.authors import is_own_change
from workbench.result.result import Result, evidence_level, fingerprints
from workbench.result.review import Review
from workbench.result.slices import Slice, in_slices, slice_words
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.edit import suite_write
from workbench.suite.line import Line
from workbench.suite.model import Suite
from workbench.suite.places import KeyPath

_MOST_FIGURES = 200
_MOST_PROBLEMS = 20


def record_edits(suite: Suite, edits: Sequence[Edit], reason: str, role: str, before: Result | None) -> Change:
    """`before` is the result of today's candidate under the gate without these edits."""
    change = _entry_for(edits, reason, role, before)
    if edits:
        append(suite, change)
    return change


def save_with_entry(
    result: Result,
    changes: Mapping[KeyPath, object],
    edits: Sequence[Edit],
    reason: str,
    role: str,
    also: Sequence[Write] = (),
) -> None:
    """Makes `changes` in the suite file, and records them in the ledger as `edits`. `also` are written with them."""
    suite = result.suite
    entry = _entry_for(edits, reason, role, result)
    writes = [*also, suite_write(suite, changes)]
    entries = [entry] if edits else []
    write_with_entries(suite, f"changed {suite.file}", writes, entries)


def _entry_for(edits: Sequence[Edit], reason: str, role: str, before: Result | None) -> Change:
    fields = signed(reason, role)
    if before:
        fields["candidate"] = before.provenance.candidate.fingerprint
        fields |= _verdict_fields(before)
    return Change(edits=tuple(edits), **fields)


def record_decision(
    result: Result, choice: DecisionChoice, reason: str, role: str, review: Review | None, without: Sequence[Slice] = ()
) -> Decision:
    """No decision changes a verdict: a release over anything but a clean pass is marked as an exception.

    `without` are the slices that a narrowed release leaves out.
    """
    unexplained = []
    notes = list(result.notes)
    if review:
        unexplained = [difference.edit.words for difference in review.unexplained]
        notes += review.warnings

    objections = []
    hashes = fingerprints(result.provenance)
    sealed = _last_sealed_run(result.suite, hashes)
    if sealed:
        hashes["sealed run"] = sealed.id
        if sealed.verdict != "pass":
            objections.append(f"the sealed run of {sealed.at[:10]} ended in {sealed.verdict}")
    if review and not review.commit:
        objections.append(f"the gate could not be compared with that of {review.ref}")
    narrowed = narrowed_verdict(result, without) if without else None
    if result.passed and narrowed not in (None, "pass"):
        objections.append(f"the cases that it keeps end in {narrowed}")

    is_release = choice != "stop"
    is_clean_pass = result.passed and not objections and not unexplained
    decision = Decision(
        choice=choice,
        exception=is_release and not is_clean_pass,
        system=result.candidate,
        problems=(*objections, *result.problems[:_MOST_PROBLEMS]),
        notes=tuple(notes),
        unexplained=tuple(unexplained[:_MOST_PROBLEMS]),
        fingerprints=hashes,
        without=tuple(map(slice_words, without)),
        narrowed_verdict=narrowed,
        owner_not_signing=_owner_not_signing(result.suite, role),
        by_its_author=is_release and is_own_change(result, review),
        **signed(reason, role),
        **_verdict_fields(result),
    )
    append(result.suite, decision)
    return decision


def _last_sealed_run(suite: Suite, hashes: Mapping[str, str]) -> SealedRun | None:
    """The latest sealed run of the same candidate at the same threshold."""
    for run in reversed(of_kind(read_ledger(suite), SealedRun)):
        if all(run.fingerprints.get(name) == hashes.get(name) for name in ("candidate", "threshold")):
            return run
    return None


def narrowed_verdict(result: Result, without: Sequence[Slice]) -> str:
    gate = Gate(result.gate.evidence.without(in_slices(result, without)))
    return structs.replace(result, gate=gate).verdict


def _owner_not_signing(suite: Suite, role: str) -> str | None:
    """The owner may sign by name, or as `release owner`."""
    owner = (suite.spec.release_owner or "").strip()
    is_owner = column_key(role) in (column_key(owner), column_key("release owner"))
    return None if is_owner or owner in ("", NEEDS_OWNER) else owner


def signed(reason: str, role: str) -> dict[str, Any]:
    fields = {"reason": scrubbed(reason.strip()), "role": scrubbed(role.strip())}
    for name, text in fields.items():
        if not text:
            raise InputError(f"The ledger needs a {name}, and it is empty.")
    return fields


def not_passing(result: Result) -> list[Line]:
    return list({row.line for row in result.lines if row.blocks})


def figures(rows: Sequence[LineResult]) -> tuple[Figure, ...]:
    """The rows in the ledger's form. If there are too many, ungrouped rows and failing rows are kept first."""
    if len(rows) > _MOST_FIGURES:
        rows = sorted(rows, key=lambda row: (row.group is not None, row.status != "fail"))
    found = []
    for row in rows[:_MOST_FIGURES]:
        found.append(Figure(row.title, row.value, row.bounds_text, row.status, row.metric.count))
    return tuple(found)


def _verdict_fields(result: Result) -> dict[str, Any]:
    return {"verdict": result.verdict, "lines": figures(result.lines), "evidence": evidence_level(result)}
