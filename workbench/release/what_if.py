"""The thresholds, bounds and costs that a what-if tries, and saving them to the suite file and the ledger."""

from difflib import unified_diff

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
        return (miss, false_alarm) if miss or false_alarm else None

    def pruned(self, result: Result) -> "WhatIfSettings":
        """Leaves out the settings that equal their saved values."""
        lines = result.gate.evidence.lines
        return WhatIfSettings(
            None if self.threshold == _threshold(result) else self.threshold,
            {(index, key): now for (index, key), now in self.bounds.items() if now != getattr(lines[index], key)},
            {key: cost for key, cost in self.costs.items() if cost != _cost(result, key)},
        )

    def carried(self, old: Result, new: Result) -> "WhatIfSettings":
        """Carries these settings over to a newer result. A setting whose value in the file has changed is dropped."""
        was, now = _bound_places(old), _bound_places(new)
        moves = {was[identity]: now[identity] for identity in was.keys() & now.keys()}
        return WhatIfSettings(
            self.threshold if _threshold(old) == _threshold(new) else None,
            {moves[place]: bound for place, bound in self.bounds.items() if place in moves},
            {k: cost for k, cost in self.costs.items() if new.suite.spec.score and _cost(old, k) == _cost(new, k)},
        )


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
    suite, draft = result.suite, draft.pruned(result)
    if flags := ", ".join(suite.overridden):
        # Otherwise a line that fails under the file's own settings could be eased without being marked.
        raise InputError(f"This run overrides the file ({flags}). To save, open the suite without flags.")
    if not draft:
        raise InputError("There is nothing to save: every setting is as in the file.")
    numbers: dict[KeyPath, float | str | None] = {("line", *place): bound for place, bound in draft.bounds.items()}
    numbers |= {("score", key): cost for key, cost in draft.costs.items()}
    if draft.threshold is not None:
        numbers |= _threshold_changes(result, draft.threshold)
    changes = {key: _whole_as_int(value) for key, value in numbers.items()}
    saved, _, _ = rewritten_suite(suite, changes)
    spec = saved.spec
    for line in spec.line:
        if fault := line_fault(line, metric_named(line.metric), spec, result.cases):
            raise InputError(f"{line.title}: {fault[1]}")
    gate = result.gate if draft.threshold is None else Gate(result.gate.evidence.at(draft.threshold))
    # A line that fails at the new threshold also counts as eased while failing.
    failing = [*not_passing(result), *not_passing(structs.replace(result, gate=gate))]
    after = Gate(structs.replace(gate.evidence, lines=spec.lines)) if draft.bounds else gate
    diff = list(unified_diff(suite.text.splitlines(), saved.text.splitlines(), n=2, lineterm=""))[2:]
    edits = setting_edits(suite.spec, spec, failing)
    if draft.threshold is not None and _rests_on_earlier_easing(result, gate):
        moves = ("candidate threshold", "suite threshold")
        edits = [structs.replace(edit, eased_while_failing=True) if edit.kind in moves else edit for edit in edits]
    return SavePlan(result, changes, edits, diff, after.verdict)


def _rests_on_earlier_easing(result: Result, gate: Gate) -> bool:
    """Whether a line holds at the new threshold only because an earlier entry eased it for this same candidate."""
    changes = of_kind(read_ledger(result.suite), Change)
    candidate = result.provenance.candidate.fingerprint
    edits = [edit for change in changes if change.candidate == candidate for edit in change.edits]
    lines = tuple(bounds_before(line, edits) for line in gate.evidence.lines)
    if lines == tuple(gate.evidence.lines):
        return False
    then = Gate(structs.replace(gate.evidence, lines=lines))
    failed, fails = ({row.index for row in one.rows if row.status == "fail"} for one in (then, gate))
    return bool(failed - fails)


def _whole_as_int(value: float | str | None) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def _threshold_changes(result: Result, threshold: float) -> dict[KeyPath, float | str | None]:
    """The keys to write so that the candidate's threshold changes and the baseline's does not."""
    suite, old = result.suite, result.provenance.baseline
    candidate, baseline = suite.spec.candidate, suite.spec.baseline
    assert suite.spec.score
    changes: dict[KeyPath, float | str | None] = {}
    # A commit or a file of answers may bring a threshold along, which only the candidate's own key overrides.
    own_key = candidate.threshold is not None or bool(candidate.git or candidate.answers)
    if baseline and old and baseline.threshold is None and not baseline.summary:
        if not baseline.git:
            own_key |= old.threshold == suite.spec.score.threshold
        elif git(suite.path.parent, "cat-file", "-e", f"{old.commit}:./{suite.path.name}") is None:
            # A commit from before the suite existed uses today's settings, so its threshold must be pinned.
            changes["baseline", "threshold"] = old.threshold
    return changes | {("candidate" if own_key else "score", "threshold"): threshold}
