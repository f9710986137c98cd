"""What a change to the cases would do to the verdict, found by judging the cases before and after it."""

from msgspec import Struct, field

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cases.model import Cases
from workbench.gate.rows import LineResult
from workbench.ledger.file import Entry
from workbench.result.result import Result
from workbench.run.facts import Facts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_gate
from workbench.suite.model import Suite
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job, Reuse

_LINES_LISTED = 6


class LineImpact(Struct, frozen=True):
    line: str
    before: str
    after: str
    """Each is a value and a status, or `absent`."""


class Impact(Struct, frozen=True):
    before: str | None
    after: str | None
    """Each is a verdict, or None where no run could tell."""
    lines: list[LineImpact] = field(default_factory=list)
    """The lines that move. Lines whose status changes come first."""
    obstacle: str | None = None
    """Why no run could tell."""
    candidate: str | None = None
    """The candidate's fingerprint."""
    failing: list[str] = field(default_factory=list)
    """The ids of the changed cases that the candidate failed. No view shows them, since they may be veiled."""

    @property
    def needs_reason(self) -> bool:
        return self.before != "pass" and self.after in ("pass", None)

    @property
    def data(self) -> dict[str, object]:
        """For JSON."""
        return {
            "before": self.before,
            "after": self.after,
            "lines": self.lines,
            "obstacle": self.obstacle,
            "needs_reason": self.needs_reason,
        }

    @property
    def summary(self) -> str:
        if self.after is None:
            return f"No run can tell what this does to the verdict: {self.obstacle}."
        if self.before == self.after:
            return f"The verdict stays {self.after.upper()}."
        before = self.before or "unknown"
        return f"The verdict goes from {before.upper()} to {self.after.upper()}."

    @property
    def summary_lines(self) -> list[str]:
        """The summary, and a line of text for each of the first lines that move."""
        lines = [f"{moved.line}: {moved.before} → {moved.after}" for moved in self.lines[:_LINES_LISTED]]
        more = len(self.lines) - len(lines)
        if more:
            lines.append(f"and {count(more, 'more line')}")
        return [self.summary, *lines]


def impact_of(
    pipeline: Pipeline,
    ids: list[str],
    before: tuple[Suite, Cases, list[Entry]],
    after: tuple[Suite, Cases, list[Entry]],
) -> Impact:
    """`ids` are the cases that change. This makes no paid call, and writes nothing."""
    old = _judged(pipeline, *before)
    new = _judged(pipeline, *after)
    if isinstance(old, str):
        if isinstance(new, str):
            return Impact(None, None, obstacle=new)
        return Impact(None, new.verdict, obstacle=old, candidate=new.provenance.candidate.fingerprint)
    candidate = old.provenance.candidate.fingerprint
    outcomes = old.gate.cases
    failing = old.gate.ids(old.cases.ids.is_in(ids) & outcomes["asked"] & ~outcomes["all_ok"])
    if isinstance(new, str):
        return Impact(old.verdict, None, obstacle=new, candidate=candidate, failing=failing)
    return Impact(old.verdict, new.verdict, _moved(old, new), candidate=candidate, failing=failing)


def why_no_run(error: InputError | NeedsApproval) -> str:
    if isinstance(error, NeedsApproval):
        return f"the {error.role} is paid for or slow, and has not answered every case. `workbench gate` asks it"
    return str(error).rstrip(".")


def _judged(pipeline: Pipeline, suite: Suite, cases: Cases, ledger: list[Entry]) -> Result | str:
    """The result for these cases, or why there is none."""
    try:
        plan = plan_gate(suite, cases, Facts(suite, cases, ledger))
        return pipeline.evaluate(plan, Job(spend=False, reuse=Reuse.ALL)).result
    except (InputError, NeedsApproval) as error:
        return why_no_run(error)


def _moved(before: Result, after: Result) -> list[LineImpact]:
    """The lines whose value or status changes. Those whose status changes come first."""
    old = {(row.index, row.group, row.together): row for row in before.lines}
    new = {(row.index, row.group, row.together): row for row in after.lines}
    with_new_status = []
    with_new_value = []
    for key, row in (old | new).items():
        was = old.get(key)
        now = new.get(key)
        line = LineImpact((was or row).title, _shown(was), _shown(now))
        if line.before == line.after:
            continue
        if was and now and was.status == now.status:
            with_new_value.append(line)
        else:
            with_new_status.append(line)
    return with_new_status + with_new_value


def _shown(row: LineResult | None) -> str:
    if row is None:
        return "absent"
    return f"{row.figure(row.value)} ({row.status})"
