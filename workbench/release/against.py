"""`gate --against`: finds changes that weaken the gate, by comparing it with the old gate.

The old gate is the suite, cases and checks at the merge-base. Today's candidate is judged by both gates, and a
difference between them may need a ledger entry that explains it.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.words import column_key, some
from workbench.ledger.file import ledger_at
from workbench.ledger.gate_entries import EASED, Edit
from workbench.release.case_details import case_differences
from workbench.release.comparison import GateComparison
from workbench.release.explanations import explanations_of
from workbench.release.merge_base import MergeBase
from workbench.release.new_suite import eased_lines
from workbench.release.old_gate import OldGate, for_both_gates
from workbench.result.result import Result
from workbench.result.review import Difference, Explanation, MovedLine, Review
from workbench.run.pipeline import Pipeline
from workbench.run.publish import same_system_warnings
from workbench.run.steps import CurrentRun
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.load import NO_OVERRIDES
from workbench.suite.model import Spec
from workbench.suite.overrides import Overrides
from workbench.systems.job import Job
from workbench.systems.system_pool import setups_of

_MOST_OLD_PROBLEMS = 20
_MOST_MOVED = 50


class ReviewedRun(Struct, frozen=True):
    review: Review
    old: Result | None = None
    """Today's candidate under the old gate."""

    @property
    def to_explain(self) -> list[Edit]:
        """The edits for `explain` to record: those that fail the run, or else all that have no entry."""
        differences = self.review.unexplained
        if not differences:
            differences = [difference for difference in self.review.differences if not difference.explained]
        return [difference.edit for difference in differences]


class Against:
    def __init__(self, base: MergeBase) -> None:
        self.base = base
        self.successors = base.successors()
        self._old: dict[Path, OldGate] = {}

    def removed(self) -> Iterator[tuple[Path, Review]]:
        """Reviews each deleted suite that has no successor. Its ledger must still exist, and explain the deletion."""
        base = self.base
        for path, successor in self.successors.items():
            if successor is not None:
                continue
            explanations = explanations_of(base, path, ledger_at(path, base.root))
            digest = digest_of(str(base.old_path(path)))
            deletion = Edit(f"suite {path.stem}", digest[:16], None)
            edits = [deletion, *explanations.edits]
            differences = [explanations.difference(edit, needs_entry=True) for edit in edits]
            warnings = _role_warnings(self._old_gate(path, NO_OVERRIDES), differences)
            yield path, Review(path.stem, base.ref, base.commit, differences=differences, warnings=warnings)

    def gate(self, pipeline: Pipeline, job: Job) -> CurrentRun:
        """Runs today's gate, with its systems set up so that the old gate can use their answers too."""
        suite = pipeline.read_suite()
        setups = setups_of(suite)
        with suppress(InputError):  # The review reports an old suite that is missing or does not load.
            old = self._old_gate(suite.path, pipeline.overrides).suite.spec
            setups = {role: setup and for_both_gates(setup, old, suite.spec) for role, setup in setups.items()}
        return pipeline.gate(suite, job, setups=setups)

    def _old_gate(self, path: Path, overrides: Overrides) -> OldGate:
        was = next((gone for gone, successor in self.successors.items() if successor == path), path)
        return self._old.setdefault(was, OldGate(self.base, was, overrides))

    def review(self, current: CurrentRun, pipeline: Pipeline, job: Job) -> ReviewedRun:
        """Compares the two gates. Pass the `pipeline` that ran today's gate, so that no system is asked twice."""
        base = self.base
        suite = current.result.suite
        blank = Review(suite.name, base.ref, base.commit)
        old = self._old_gate(suite.path, current.overrides)
        gate_files = {old.path}
        for part in ("cases", "baseline", "check"):
            gate_files.update(current.files[part])
        base.copy_untracked(gate_files)
        is_new_suite = not base.old_path(old.path).is_file()
        if is_new_suite:
            eased = eased_lines(current, pipeline, base.commit)
            return ReviewedRun(structs.replace(blank, is_new=True, differences=_veiled(eased, current)))

        comparison = GateComparison(old, current, pipeline, job)
        differences = _differences(comparison)
        warnings = []
        untracked = sorted(suite.shown(path) for path in base.untracked & gate_files)
        if untracked:
            warnings.append(f"Git does not track {some(untracked, 3)}, so changes there cannot be detected.")
        if repo.git(base.top, "diff", "--name-only", base.commit, base.ref, "--", f":(literal){suite.path}"):
            warnings.append(f"{base.ref} has changed {suite.file} since, and that gate was not run. Merge {base.ref}.")
        warnings += comparison.warnings
        warnings += _role_warnings(old, differences)
        old_problems = comparison.problems[:_MOST_OLD_PROBLEMS] if comparison.edits else []
        review = structs.replace(
            blank,
            old_verdict=comparison.verdict,
            old_problems=old_problems,
            turned=comparison.turned,
            differences=_veiled(differences, current),
            warnings=warnings,
            switched_to=comparison.switched_to,
            moved=_moved_lines(comparison.result, current.result),
            old_warnings=_old_warnings(comparison.result, current.result, base.commit),
        )
        return ReviewedRun(review, comparison.result)


def _differences(comparison: GateComparison) -> list[Difference]:
    """Each edit with its explanations. A change to the cases also has details for the reviewer."""
    old = comparison.old
    current = comparison.current
    explanations = old.explanations(current)
    differences = []
    for edit, needs_entry in comparison.edits.items():
        difference = explanations.difference(edit, needs_entry, comparison.reasons.get(edit, ()))
        ids = comparison.case_edits.get(edit)
        if ids is not None:
            old_cases = old.cases(old.suite.spec)
            details = case_differences(old_cases, current.cases, current.result.suite.spec, ids)
            difference = structs.replace(difference, details=details)
        differences.append(difference)
    return differences


def _veiled(differences: list[Difference], current: CurrentRun) -> list[Difference]:
    """Removes holdout text from the reasons, since a reason may quote the case that it is about."""
    holdout = current.holdout

    def shown(why: Explanation) -> Explanation:
        return structs.replace(why, reason=holdout.redacted_lines(why.reason))

    veiled = []
    for difference in differences:
        explained = tuple(shown(why) for why in difference.explained)
        veiled.append(structs.replace(difference, explained=explained))
    return veiled


def _moved_lines(old: Result | None, new: Result) -> tuple[MovedLine, ...]:
    if old is None or old is new:
        return ()
    by_line = {(row.line, row.title): row for row in old.lines}
    by_title = {row.title: row for row in old.lines}
    moved = []
    for row in new.lines:
        # Two lines may share a title, so match an unchanged line first.
        was = by_line.get((row.line, row.title)) or by_title.get(row.title)
        if was and (was.value, was.status) != (row.value, row.status):
            old_value = was.figure(was.value)
            new_value = row.figure(row.value)
            moved.append(MovedLine(row.title, old_value, new_value, was.status, row.status))
    # Lines whose value moved come first, and among them those whose status changed too.
    moved.sort(key=lambda line: (line.old_value == line.new_value, line.old_status == line.new_status))
    return tuple(moved[:_MOST_MOVED])


def _old_warnings(old: Result | None, new: Result, merge_base: str) -> tuple[str, ...]:
    """Today's warnings that the base branch has too."""
    provenance = new.provenance
    known = list(old.gate_warnings) if old else []
    if provenance.baseline and provenance.baseline.commit == merge_base:
        known += same_system_warnings(provenance.candidate, provenance.baseline)
    return tuple(warning for warning in new.warnings if warning in known)


def main_review(current: CurrentRun, pipeline: Pipeline, job: Job) -> Review | None:
    """The review against the main branch, for a release decision. None if there is no such branch."""
    suite = current.result.suite
    ref = repo.main_branch(suite.root)
    if ref is None:
        return None
    try:
        with MergeBase(suite.root, ref) as base:
            return Against(base).review(current, pipeline, job).review
    except InputError as error:
        return Review(suite.name, ref, "", warnings=[f"The gate was not compared with that of {ref}. {error}"])


def role_warning(spec: Spec, role: str) -> str | None:
    """An owner may sign by name, or as `release owner`, `label owner` or `custodian`."""
    custodian = spec.sealed.custodian if spec.sealed else None
    stated = {"release owner": spec.release_owner, "label owner": spec.label_owner, "custodian": custodian}
    owners = {}
    for title, name in stated.items():
        if name and name.strip() not in ("", NEEDS_OWNER):
            owners[title] = name
    signatures = {column_key(text) for text in (*owners.keys(), *owners.values())}
    if not owners or column_key(role) in signatures:
        return None
    return f"“{role}” explained a change, but is not one of the suite's owners ({', '.join(owners.values())})."


def _role_warnings(old: OldGate, differences: list[Difference]) -> list[str]:
    """Checks each role against the old gate's owners, since a branch could name any owner."""
    roles = dict.fromkeys(why.role for difference in differences for why in difference.explained)
    try:
        warnings = [role_warning(old.suite.spec, role) for role in roles]
    except InputError:
        return []
    return [warning for warning in warnings if warning]


def reviewed(result: Result, review: Review) -> Result:
    """Attaches the review, which can fail the result, and adds notes about changes to the gate or the candidate."""
    explained = [difference for difference in review.differences if difference.explained]
    marked = review.differences if review.is_new else explained
    notes = []
    if EASED not in result.notes and any(found.edit.eased_while_failing for found in marked):
        notes.append(EASED)
    if explained and not review.is_new:
        note = "gate changed"
        if review.old_verdict:
            note += f" (old gate: {review.old_verdict})"
        notes.append(note)
    if review.switched_to:
        notes.append(f"candidate switched to {review.switched_to}")
    return structs.replace(result, review=review, notes=notes + result.notes)
