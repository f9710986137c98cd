"""Settings that are being tried, and saving them to the suite file and the ledger."""

from difflib import unified_diff

from msgspec import Struct, field, structs

from workbench.base.errors import InputError
from workbench.base.repo import git
from workbench.base.storage import check_writable
from workbench.gate.metrics import metric_named
from workbench.gate.scopes import line_fault
from workbench.gate.status import Verdict
from workbench.gate.verdict import Gate
from workbench.ledger.file import of_kind, read_ledger
from workbench.ledger.gate_entries import Change, Edit
from workbench.release.setting_edits import THRESHOLD_SETTING, bounds_before, setting_edits
from workbench.release.write_ledger import not_passing, record_edits
from workbench.result.result import Result
from workbench.suite.edit import Key, check_editable, edited, save_suite
from workbench.suite.line import BOUNDS, Line
from workbench.suite.load import load_suite, parse_suite

COSTS = ("miss_cost", "false_alarm_cost")


class WhatIfSettings(Struct, frozen=True):
    """What a what-if changes. All else is as in the result."""

    threshold: float | None = None
    bounds: dict[tuple[int, str], float] = field(default_factory=dict)
    """By the line's place in the file, and the bound's key."""
    costs: dict[str, float] = field(default_factory=dict)
    """By their keys in `[score]`."""

    def __bool__(self) -> bool:
        return self != WhatIfSettings()

    def lines(self, result: Result) -> list[Line]:
        lines = list(result.gate.evidence.lines)
        for (index, key), bound in self.bounds.items():
            lines[index] = structs.replace(lines[index], **{key: bound})
        return lines

    def prices(self, result: Result) -> tuple[float, float] | None:
        """What a miss and a false alarm cost, unless both are free."""
        miss, false_alarm = (self.costs.get(key, _cost(result, key)) for key in COSTS)
        return (miss, false_alarm) if miss or false_alarm else None

    def pruned(self, result: Result) -> "WhatIfSettings":
        """Without what is back at its saved value."""
        lines = result.gate.evidence.lines
        return WhatIfSettings(
            None if self.threshold == _threshold(result) else self.threshold,
            {(index, key): now for (index, key), now in self.bounds.items() if now != getattr(lines[index], key)},
            {key: cost for key, cost in self.costs.items() if cost != _cost(result, key)},
        )

    def carried(self, old: Result, new: Result) -> "WhatIfSettings":
        """The same what-if for a newer result. Where the file's own value has changed, the file wins."""
        was, now = _bound_places(old), _bound_places(new)
        moves = {was[mark]: now[mark] for mark in was.keys() & now.keys()}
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
    """Each bound's place, by what it bounds and its value: so it is known again when lines are added or moved."""
    places: dict[object, tuple[int, str]] = {}
    for index, line in enumerate(result.suite.spec.line):
        for key, bound in line.bounds.items():
            mark: object = (structs.replace(line, **dict.fromkeys(BOUNDS)), key, bound)
            while mark in places:
                mark = (mark,)
            places[mark] = index, key
    return places


class SavePlan(Struct, frozen=True):
    """A save that has been checked, and not yet made."""

    result: Result
    changes: dict[Key, object]
    edits: list[Edit]
    diff: list[str]
    """The file's changed lines and their neighbours, marked as in a unified diff."""
    verdict: Verdict
    """That of the whole gate afterwards."""

    @property
    def eased(self) -> bool:
        return any(edit.eased_while_failing for edit in self.edits)

    def save(self, reason: str, role: str) -> None:
        suite = self.result.suite
        if load_suite(suite.path, root=suite.root).text != suite.text:
            raise InputError("The file was changed meanwhile, so nothing was written. Try again.", suite.file)
        check_writable(suite.path)
        # The ledger goes first: a kill in between leaves an entry too many, and never an eased line without one.
        record_edits(suite, self.edits, reason, role, self.result)
        save_suite(suite, self.changes)


def plan_save(result: Result, draft: WhatIfSettings) -> SavePlan:
    suite, draft = result.suite, draft.pruned(result)
    check_editable(suite)
    if flags := ", ".join(suite.overridden):
        # A line that fails under the file's own settings could otherwise be eased without that being noted.
        raise InputError(f"This run overrides the file ({flags}). To save, open the suite without flags.")
    if not draft:
        raise InputError("There is nothing to save: every setting is as in the file.")
    numbers: dict[Key, float | str | None] = {("line", *place): bound for place, bound in draft.bounds.items()}
    numbers |= {("score", key): cost for key, cost in draft.costs.items()}
    if draft.threshold is not None:
        numbers |= _threshold_changes(result, draft.threshold)
    changes = {key: _plain(value) for key, value in numbers.items()}
    text = edited(suite.text, changes)
    spec = parse_suite(text, suite.path, suite.root).spec
    for line in spec.line:
        if fault := line_fault(line, metric_named(line.metric), spec, result.cases):
            raise InputError(f"{line.title}: {fault[1]}")
    gate = result.gate if draft.threshold is None else Gate(result.gate.evidence.at(draft.threshold))
    # A bound that is eased to make room for the new threshold is eased after the result too.
    failing = [*not_passing(result), *not_passing(structs.replace(result, gate=gate))]
    after = Gate(structs.replace(gate.evidence, lines=spec.lines)) if draft.bounds else gate
    diff = list(unified_diff(suite.text.splitlines(), text.splitlines(), n=2, lineterm=""))[2:]
    edits = setting_edits(suite.spec, spec, failing)
    if draft.threshold is not None and _rests_on_earlier_easing(result, gate):
        moves = (THRESHOLD_SETTING, "score.threshold")
        edits = [structs.replace(edit, eased_while_failing=True) if edit.what in moves else edit for edit in edits]
    return SavePlan(result, changes, edits, diff, after.verdict)


def _rests_on_earlier_easing(result: Result, gate: Gate) -> bool:
    """At the new threshold, a line holds only by a bound that an earlier entry eased for this same candidate."""
    changes = of_kind(read_ledger(result.suite), Change)
    mark = result.provenance.candidate.fingerprint
    edits = [edit for change in changes if change.candidate == mark for edit in change.edits]
    lines = tuple(bounds_before(line, edits) for line in gate.evidence.lines)
    if lines == tuple(gate.evidence.lines):
        return False
    then = Gate(structs.replace(gate.evidence, lines=lines))
    failed, fails = ({row.index for row in one.rows if row.status == "fail"} for one in (then, gate))
    return bool(failed - fails)


def _plain(value: float | str | None) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e15 else value


def _threshold_changes(result: Result, threshold: float) -> dict[Key, float | str | None]:
    """The candidate's threshold moves, and the baseline's stays."""
    suite, old = result.suite, result.provenance.baseline
    candidate, baseline = suite.spec.candidate, suite.spec.baseline
    assert suite.spec.score
    changes: dict[Key, float | str | None] = {}
    # A commit or a file of answers may bring a threshold along, which only the candidate's own key overrides.
    own_key = candidate.threshold is not None or bool(candidate.git or candidate.answers)
    if baseline and old and baseline.threshold is None and not baseline.summary:
        if not baseline.git:
            own_key |= old.threshold == suite.spec.score.threshold
        elif git(suite.path.parent, "cat-file", "-e", f"{old.commit}:./{suite.path.name}") is None:
            # A commit from before the suite borrows today's candidate's settings.
            changes["baseline", "threshold"] = old.threshold
    return changes | {("candidate" if own_key else "score", "threshold"): threshold}
