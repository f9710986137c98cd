"""The thresholds, bounds and costs that a what-if tries, and saving them to the suite file and the ledger."""

from difflib import unified_diff
from pathlib import Path

from msgspec import Struct, field, structs

from workbench.base.errors import InputError
from workbench.base.repo import git
from workbench.gate.metrics import metric_named
from workbench.gate.scopes import line_fault
from workbench.gate.status import Verdict
from workbench.gate.verdict import Gate
from workbench.ledger.file import of_kind, read_ledger
from workbench.ledger.gate_entries import Change, Edit
from workbench.release.setting_edits import bounds_before, setting_edits
from workbench.release.write_ledger import not_passing, save_with_entry
from workbench.result.result import Result
from workbench.suite.edit import rewritten_suite
from workbench.suite.line import BOUNDS, Line
from workbench.suite.places import KeyPath

COSTS = ("miss_cost", "false_alarm_cost")


class WhatIfSettings(Struct, frozen=True):
    """The settings that a what-if changes. All others keep their values from the result."""

    threshold: float | None = None
    bounds: dict[tuple[int, str], float] = field(default_factory=dict)
    """Keyed by the line's index in the file and the bound's name."""
    costs: dict[str, float] = field(default_factory=dict)
    """Keyed by their names in `[score]`."""

    def __bool__(self) -> bool:
        return self != WhatIfSettings()

    def lines(self, result: Result) -> list[Line]:
        lines = list(result.gate.evidence.lines)
        for (index, key), bound in self.bounds.items():
            lines[index] = structs.replace(lines[index], **{key: bound})
        return lines

    def prices(self, result: Result) -> tuple[float, float] | None:
        """The costs of a miss and of a false alarm, or None if both are zero."""
        miss, false_alarm = (self.costs.get(key, _cost(result, key)) for key in COSTS)
        if not miss and not false_alarm:
            return None
        return miss, false_alarm

    def pruned(self, result: Result) -> "WhatIfSettings":
        """Leaves out the settings that equal their saved values."""
        threshold = None if self.threshold == _threshold(result) else self.threshold
        lines = result.gate.evidence.lines
        bounds = {}
        for (index, key), bound in self.bounds.items():
            if bound != getattr(lines[index], key):
                bounds[index, key] = bound
        costs = {key: cost for key, cost in self.costs.items() if cost != _cost(result, key)}
        return WhatIfSettings(threshold, bounds, costs)

    def carried(self, old: Result, new: Result) -> "WhatIfSettings":
        """Carries these settings over to a newer result. A setting whose value in the file has changed is dropped."""
        threshold = self.threshold if _threshold(old) == _threshold(new) else None
        was = _bound_places(old)
        now = _bound_places(new)
        new_place = {was[identity]: now[identity] for identity in was.keys() & now.keys()}
        bounds = {new_place[place]: bound for place, bound in self.bounds.items() if place in new_place}
        costs = {}
        if new.suite.spec.score:
            for key, cost in self.costs.items():
                if _cost(old, key) == _cost(new, key):
                    costs[key] = cost
        return WhatIfSettings(threshold, bounds, costs)


def _threshold(result: Result) -> float | str | None:
    return result.provenance.candidate.threshold


def _cost(result: Result, key: str) -> float:
    return getattr(result.suite.spec.score, key, None) or 0.0


def _bound_places(result: Result) -> dict[object, tuple[int, str]]:
    """Each bound's place, keyed by what it bounds and its value, so that it is found again when lines move."""
    places: dict[object, tuple[int, str]] = {}
    for index, line in enumerate(result.suite.spec.line):
        for key, bound in line.bounds.items():
            identity: object = (structs.replace(line, **dict.fromkeys(BOUNDS)), key, bound)
            while identity in places:  # The file repeats this line.
                identity = (identity,)
            places[identity] = index, key
    return places


class SavePlan(Struct, frozen=True):
    """A save that has been checked, but not yet written."""

    result: Result
    changes: dict[KeyPath, object]
    edits: list[Edit]
    diff: list[str]
    """The file's changed lines and their neighbours, marked as in a unified diff."""
    verdict: Verdict
    """The gate's verdict after the save."""

    @property
    def eased(self) -> bool:
        return any(edit.eased_while_failing for edit in self.edits)

    def save(self, reason: str, role: str) -> None:
        save_with_entry(self.result, self.changes, self.edits, reason, role)


def plan_save(result: Result, draft: WhatIfSettings) -> SavePlan:
    suite = result.suite
    draft = draft.pruned(result)
    if suite.overridden:
        # Otherwise a line that fails under the file's own settings could be eased without being marked.
        flags = ", ".join(suite.overridden)
        raise InputError(f"This run overrides the file ({flags}). To save, open the suite without flags.")
    if not draft:
        raise InputError("There is nothing to save: every setting is as in the file.")
    changes = _keys_to_write(result, draft)
    saved, _, _ = rewritten_suite(suite, changes)
    for line in saved.spec.line:
        fault = line_fault(line, metric_named(line.metric), saved.spec, result.cases)
        if fault:
            _, message = fault
            raise InputError(f"{line.title}: {message}")

    # This gate has the new threshold, but still the old bounds.
    gate = result.gate
    if draft.threshold is not None:
        gate = Gate(gate.evidence.at(draft.threshold))
    # A line that fails at the new threshold also counts as eased while failing.
    failing = not_passing(result) + not_passing(structs.replace(result, gate=gate))
    edits = setting_edits(suite.spec, saved.spec, failing)
    if draft.threshold is not None and _rests_on_earlier_easing(result, gate):
        edits = [_marked_if_threshold(edit) for edit in edits]

    verdict = gate.verdict
    if draft.bounds:
        verdict = Gate(structs.replace(gate.evidence, lines=saved.spec.lines)).verdict
    return SavePlan(result, changes, edits, _diff(suite.text, saved.text), verdict)


def _keys_to_write(result: Result, draft: WhatIfSettings) -> dict[KeyPath, object]:
    numbers: dict[KeyPath, float | str | None] = {}
    for (index, key), bound in draft.bounds.items():
        numbers["line", index, key] = bound
    for key, cost in draft.costs.items():
        numbers["score", key] = cost
    if draft.threshold is not None:
        numbers |= _threshold_changes(result, draft.threshold)
    return {path: _whole_as_int(value) for path, value in numbers.items()}


def _marked_if_threshold(edit: Edit) -> Edit:
    if edit.kind in ("candidate threshold", "suite threshold"):
        return structs.replace(edit, eased_while_failing=True)
    return edit


def _diff(old: str, new: str) -> list[str]:
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=2, lineterm=""))
    # The first two lines would name the files.
    return lines[2:]


def _rests_on_earlier_easing(result: Result, gate: Gate) -> bool:
    """Whether a line holds at the new threshold only because an earlier entry eased it for this same candidate."""
    candidate = result.provenance.candidate.fingerprint
    edits: list[Edit] = []
    for change in of_kind(read_ledger(result.suite), Change):
        if change.candidate == candidate:
            edits += change.edits
    earlier_lines = tuple(bounds_before(line, edits) for line in gate.evidence.lines)
    if earlier_lines == tuple(gate.evidence.lines):
        return False
    earlier_gate = Gate(structs.replace(gate.evidence, lines=earlier_lines))
    return bool(_failing_lines(earlier_gate) - _failing_lines(gate))


def _failing_lines(gate: Gate) -> set[int]:
    return {row.index for row in gate.rows if row.status == "fail"}


def _whole_as_int(value: float | str | None) -> object:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value


def _threshold_changes(result: Result, threshold: float) -> dict[KeyPath, float | str | None]:
    """The keys to write so that the candidate's threshold changes and the baseline's does not."""
    suite = result.suite
    candidate = suite.spec.candidate
    baseline = suite.spec.baseline
    baseline_as_run = result.provenance.baseline
    assert suite.spec.score
    changes: dict[KeyPath, float | str | None] = {}
    # A commit or a file of answers may bring a threshold along, which only the candidate's own key overrides.
    needs_own_key = candidate.threshold is not None or bool(candidate.git or candidate.answers)
    if baseline and baseline_as_run and baseline.threshold is None and not baseline.summary:
        if not baseline.git:
            shares_threshold = baseline_as_run.threshold == suite.spec.score.threshold
            needs_own_key = needs_own_key or shares_threshold
        elif not _commit_has(baseline_as_run.commit, suite.path):
            # A commit from before the suite existed uses today's settings, so its threshold must be pinned.
            changes["baseline", "threshold"] = baseline_as_run.threshold
    table = "candidate" if needs_own_key else "score"
    changes[table, "threshold"] = threshold
    return changes


def _commit_has(commit: str | None, path: Path) -> bool:
    return git(path.parent, "cat-file", "-e", f"{commit}:./{path.name}") is not None
