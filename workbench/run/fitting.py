"""What a run needs for the tests against a fitted holdout: the search of files, dev's answers, and people's reasons."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl
from msgspec import structs

from workbench.base.tracked_files import fingerprint
from workbench.base.words import count, some
from workbench.cases.model import sample_rows
from workbench.gate.decide import decided_side
from workbench.gate.evidence import Evidence
from workbench.gate.fitting import compared_cases, holdout_gained
from workbench.gate.verdict import Gate
from workbench.grading import columns
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import Entry, of_kind
from workbench.ledger.gate_entries import Change, Edit
from workbench.result.result import Result
from workbench.run.plan import Plan
from workbench.run.unseen import edit_of
from workbench.systems.answers import Answers, Identity
from workbench.systems.job import Job

MOST_SAMPLED = 400
"""A paid or slow system is asked about twice as many dev cases as the holdout has, and at most this many."""
_IN_FILE = "holdout text in "
_GAIN = "gain on the holdout alone"

Reasons = Mapping[tuple[str, str | None], tuple[Change, Edit]]
"""The latest reason for each edit, by the edit's `what` and `after`."""


def judges_holdout(plan: Plan) -> bool:
    """Whether the plan is a gate whose verdict rests on cases that nobody may have tuned on."""
    secret = plan.cases.meta["holdout"] & ~plan.cases.meta["must_pass"]
    return plan.reproducible and bool(plan.suite.spec.line) and (plan.needed & secret).any()


def _file_edit(name: str, ids: Sequence[str], faults: Mapping[str, int]) -> Edit:
    """A reason for a file holds while the file has the text of just these cases. It keeps their `faults`."""
    own = tuple((id, faults[id]) for id in ids if id in faults)
    return Edit(_IN_FILE + name, None, fingerprint(*sorted(ids)), cases=tuple(ids[:8]), total=len(ids), faults=own)


def _faults(evidence: Evidence) -> dict[str, int]:
    """For each case that has any, how many fields and checks the candidate gets wrong, in all attempts together."""
    rows = decided_side(evidence, evidence.candidate)
    wrong = [~rows[name].fill_null(True) for name in ("right", *columns.graded(rows.columns))]
    by_attempt = rows.select("case", faults=pl.sum_horizontal(wrong))
    counts = by_attempt.group_by("case").sum().filter(pl.col("faults") > 0)
    return dict(zip(evidence.cases["id"][counts["case"]], counts["faults"], strict=True))


def _gain_edit(candidate: Identity) -> Edit:
    return Edit(_GAIN, "not explained", f"explained for candidate {candidate.fingerprint}")


def _reasons(ledger: list[Entry]) -> Reasons:
    reasons = {}
    for change in of_kind(not_undone(ledger), Change):
        if change.reason.strip() and change.role.strip():
            for edit in change.edits:
                reasons[edit.what, edit.after] = change, edit
    return reasons


def _cleared(name: str, ids: list[str], reasons: Reasons, faults: Mapping[str, int]) -> tuple[list[Change], list[str]]:
    """The reasons that apply to a file, and those of its cases that they leave uncovered.

    A reason vouches for the answers of its day. A case that has improved since may have had its answer written into
    the file, so it needs a further reason.
    """
    changes: list[Change] = []
    while ids:
        wanted = _file_edit(name, ids, {})
        change, edit = reasons.get((wanted.what, wanted.after), (None, wanted))
        if change is None or change in changes:
            break
        changes.append(change)
        ids = [id for id, then in edit.faults if faults.get(id, 0) < then]
    return changes, ids


def with_fitting(evidence: Evidence, plan: Plan, candidate: Answers, job: Job) -> Evidence:
    """Adds the files that hold holdout text, and what the ledger explains."""
    if not judges_holdout(plan):
        return evidence
    reasons = _reasons(plan.facts.ledger)
    in_files = {}
    explained = []
    found = plan.facts.search.cases_in(candidate.files_given, job.store) if candidate.live else {}
    faults = _faults(evidence) if found else {}
    for path, rows in sorted(found.items()):
        name = plan.suite.shown(path)
        changes, uncovered = _cleared(name, plan.cases.ids[rows].to_list(), reasons, faults)
        explained += changes
        if uncovered:
            in_files[name] = uncovered
    edit = _gain_edit(candidate.identity)
    gain, _ = reasons.get((edit.what, edit.after), (None, edit))
    gain_reason = f"{gain.role}: {gain.reason}" if gain else None
    return structs.replace(
        evidence.with_cases(holdout=plan.cases.meta["holdout"], dev=plan.cases.dev),
        in_files=in_files,
        files_reasons=tuple(dict.fromkeys(f"{change.role}: {change.reason}" for change in explained)),
        gain_reason=gain_reason,
    )


def dev_sample(plan: Plan, evidence: Evidence, answers: Mapping[str, Answers]) -> pl.Series | None:
    """The dev cases to ask a paid or slow system about. None unless a pass hangs on comparing dev with the holdout."""
    if "dev" not in evidence.cases or evidence.baseline is None or evidence.gain_reason:
        return None
    usable = plan.cases.dev & ~plan.cases.meta["must_pass"]
    outcomes = {"candidate": evidence.candidate.outcomes, "baseline": evidence.baseline.outcomes}
    for role, frame in outcomes.items():
        if not answers[role].live:
            usable &= frame["present"].gather_every(evidence.attempts)
    if not usable.any():
        return None
    gate = Gate(evidence)
    if gate.verdict != "pass" or not holdout_gained(gate.measures):
        return None
    rows = usable.arg_true()
    size = min(MOST_SAMPLED, 2 * int(compared_cases(gate.measures, "holdout").sum()))
    sample = rows[sample_rows(len(rows), size)]
    return pl.repeat(False, len(usable), eager=True).scatter(sample, True)


def fitting_warnings(gate: Gate) -> Iterator[str]:
    in_files = gate.evidence.in_files
    if in_files:
        ids = list(dict.fromkeys(id for cases in in_files.values() for id in cases))
        holds = "holds" if len(in_files) == 1 else "hold"
        yield (
            f"{some(list(in_files), 3)} {holds} the text of {count(len(ids), 'holdout case')} ({some(ids, 4)}), "
            f"and no pass may rest on those. Take the text out of the candidate's files. "
            f"If this is only its own cache or log, say so with `workbench explain`."
        )
    gain = gate.suspect_gain
    if gain and not gate.gain_needs_reason and not gate.evidence.gain_reason:
        yield f"The gain may be fitted: {gain.words}. {gain.warning}."
    compared = gate.baseline_cases is not None and "dev" in gate.evidence.cases
    if not compared or gate.verdict != "pass" or gate.evidence.gain_reason:
        return
    if not compared_cases(gate.measures, "dev").any() and holdout_gained(gate.measures):
        yield "No dev case has answers from both systems, so nothing shows that the gain holds beyond the holdout."


def fitting_notes(gate: Gate) -> Iterator[str]:
    """The reasons on which a verdict rests. They are said beside it."""
    for reason in gate.evidence.files_reasons:
        yield f"holdout text in the candidate's files ({reason})"
    if gate.evidence.gain_reason:
        yield f"{_GAIN} ({gate.evidence.gain_reason})"


def awaiting_reason(result: Result) -> list[Edit]:
    """What the next reason would clear. A reason covers one thing: unseen changes, the files, or the gain."""
    gate = result.gate
    if gate.evidence.unseen:
        return [edit_of(change) for change in gate.evidence.unseen]
    faults = _faults(gate.evidence)
    files = [_file_edit(name, ids, faults) for name, ids in gate.evidence.in_files.items()]
    if gate.gain_needs_reason and not gate.rests_on_known_cases:
        return [_gain_edit(result.provenance.candidate)]
    return files
