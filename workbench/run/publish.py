"""The last step: veil the evidence, and make the `Result` that every view reads."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from functools import cached_property

from msgspec import structs

from workbench.base.tracked_files import fingerprint
from workbench.base.version import __version__
from workbench.base.words import count, some
from workbench.cases.model import Cases
from workbench.gate.cautions import candidate_cautions, gate_cautions
from workbench.gate.evidence import Evidence
from workbench.gate.verdict import Gate
from workbench.grading.checks import Checker
from workbench.ledger.case_history import case_change_reasons, not_undone
from workbench.ledger.file import of_kind
from workbench.ledger.gate_entries import EASED, Change
from workbench.result import veil
from workbench.result.redact import HoldoutTexts
from workbench.result.result import Provenance, Result
from workbench.result.veil_fields import veil_entities
from workbench.run.fitting import fitting_notes, fitting_warnings
from workbench.run.plan import Plan
from workbench.run.unseen import unseen_notes
from workbench.suite.system import System
from workbench.systems.answers import Answers, Identity


class Veil:
    """Hides the holdout's text in a plan's cases, and in the evidence about them."""

    def __init__(self, plan: Plan, revealed: Collection[str] = ()) -> None:
        self.plan = plan
        self.revealed = revealed
        self.veiled = veil.veiled_cases(plan.cases, revealed)
        if self.veiled.any():
            veil.refuse_inputs_as_groups(plan.suite, plan.cases)

    def for_plan(self, plan: Plan) -> "Veil":
        """The veil of a later plan. If the cases are the very same, as when a bound is saved, less is done again."""
        later = Veil(plan, self.revealed)
        if plan.cases is self.plan.cases and plan.own_cases is self.plan.own_cases:
            later.holdout = self.holdout
        return later

    @cached_property
    def slices(self) -> list[str]:
        return veil.slice_columns(self.plan.suite, self.plan.cases)

    @cached_property
    def cases(self) -> Cases:
        plan = self.plan
        return veil.veil_cases(plan.suite, plan.cases, self.veiled, self.slices, plan.facts.kept)

    @cached_property
    def holdout(self) -> HoldoutTexts:
        own = self.plan.own_cases
        if own is None:
            return veil.holdout_texts(self.plan.suite, self.plan.cases, self.veiled)
        return veil.holdout_texts(self.plan.suite, own)

    def hide_in(self, evidence: Evidence) -> Evidence:
        plan = self.plan
        sides = {"candidate": evidence.candidate, "baseline": evidence.baseline}
        graded = {role: side for role, side in sides.items() if side}
        frames = [side.outcomes for side in graded.values()]
        frames = veil.veil_outcomes(frames, plan.suite, plan.cases, plan.classes, self.veiled, self.holdout)
        shown = {}
        for role, frame in zip(graded, frames, strict=True):
            shown[role] = structs.replace(graded[role], outcomes=frame)
        other = veil_entities(evidence.cases["other_label"], plan.classes.kind(), plan.cases, self.veiled)
        # A reason may quote the case that it is about.
        files_reasons = tuple(map(self.holdout.redacted_lines, evidence.files_reasons))
        gain_reason = evidence.gain_reason and self.holdout.redacted_lines(evidence.gain_reason)
        hidden = structs.replace(evidence, files_reasons=files_reasons, gain_reason=gain_reason, **shown)
        return hidden.with_cases(label=self.cases.meta["label"], other_label=other)


def publish(
    shown: Veil, answers: Mapping[str, Answers], evidence: Evidence, checker: Checker, commit: str | None
) -> Result:
    plan = shown.plan
    suite = plan.suite
    gate = Gate(shown.hide_in(evidence))
    candidate = answers["candidate"].identity
    baseline = answers["baseline"].identity if "baseline" in answers else None
    provenance = Provenance(
        workbench=__version__,
        at=datetime.now(UTC).isoformat(timespec="seconds"),
        commit=commit,
        suite=fingerprint(suite.text, *suite.overridden),
        cases=plan.cases.fingerprint,
        candidate=candidate,
        baseline=baseline,
    )
    warnings = [
        *fitting_warnings(gate),
        *_sameness_warnings(candidate, baseline, gate),
        *candidate_cautions(gate),
        *_batch_hint(suite.spec.candidate, gate),
        *checker.warnings,
    ]
    printed = {}
    for role, system in answers.items():
        warnings += system.warnings
        if system.printed:
            printed[role] = shown.holdout.redacted_lines(system.printed)
    gate_warnings = [*plan.facts.warnings, *gate_cautions(gate), *_case_warnings(plan.cases)]
    ages = [checker.answered, *(each.identity.answered for each in answers.values())]
    return Result(
        suite=suite,
        cases=shown.cases,
        slices=shown.slices,
        gate=gate,
        provenance=provenance,
        warnings=warnings + gate_warnings,
        gate_warnings=tuple(gate_warnings),
        notes=[
            *_notes(plan, candidate, shown.holdout),
            *fitting_notes(gate),
            *map(shown.holdout.redacted_lines, unseen_notes(plan, answers)),
        ],
        printed=printed,
        calls=checker.calls + sum(each.calls for each in answers.values()),
        answered=min(filter(None, ages), default=None),
        judges=checker.usage,
    )


def _sameness_warnings(candidate: Identity, baseline: Identity | None, gate: Gate) -> list[str]:
    if gate.evidence.unseen:
        return []  # The verdict says what differs.
    warnings = same_system_warnings(candidate, baseline)
    if warnings and gate.flips.is_in(["broken", "fixed"]).any():
        warnings.append("Cases flipped all the same, so the system may vary. `workbench diff --noise` measures that.")
    return warnings


def _case_warnings(cases: Cases) -> list[str]:
    warnings = []
    for table in cases.tables:
        if table.left_out:
            records = count(table.left_out, "record")
            warnings.append(f"Not counted: {records} of {table.name} with no settled label.")
    if cases.misplaced_spans:
        warnings.append(
            "A span's `start` and `end` do not cover the `text` that is stored with it, so a right answer may "
            f"count as wrong. Correct it in: {some(cases.misplaced_spans, 5)}."
        )
    return warnings


def _batch_hint(candidate: System, gate: Gate) -> list[str]:
    """A function that takes a list or a data frame fails on every case when it is given them one at a time."""
    if candidate.python is None or candidate.batch:
        return []
    all_unrun = gate.unrun.any() and gate.unrun.equals(gate.planned)
    if not all_unrun:
        return []
    errors = gate.evidence.candidate.outcomes["error"]
    if not errors.str.contains("^(raised|answered with a) ").any():
        return []
    return [
        "No case got an answer. If the function takes a list of inputs, add `batch = true` under [candidate]. "
        "If it takes a data frame, make one from that list first."
    ]


def _notes(plan: Plan, candidate: Identity, holdout: HoldoutTexts) -> list[str]:
    notes = []
    ledger = plan.facts.ledger
    changes = [change for change in of_kind(not_undone(ledger), Change) if change.candidate == candidate.fingerprint]
    if any(edit.eased_while_failing for change in changes for edit in change.edits):
        notes.append(EASED)
    if plan.suite.overridden:
        notes.append(f"overridden: {', '.join(plan.suite.overridden)}")
    reasons = case_change_reasons(ledger, candidate.fingerprint)
    if reasons:
        notes.append(f"cases changed: {'; '.join(map(holdout.redacted_lines, reasons))}")
    return notes


def same_system_warnings(candidate: Identity, baseline: Identity | None) -> list[str]:
    if baseline and (candidate.fingerprint, candidate.threshold) == (baseline.fingerprint, baseline.threshold):
        return ["The candidate is the baseline: the same code and files. Edit it to see a difference."]
    return []
