"""The rows of `workbench matrix`: each system's owners, lines and verdict."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field, structs

from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.gate.status import worst
from workbench.ledger.file import read_ledger
from workbench.release.recommended_lines import missing_lines
from workbench.release.sealed_pinning import custody_of
from workbench.release.setting_edits import line_name
from workbench.result.result import Result, evidence_level
from workbench.run.pipeline import Pipeline
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line
from workbench.suite.model import Suite
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job

FACTS = ("type", "costly_error", "label_owner", "release_owner")
_PLACEHOLDERS = {"", "needs_owner", "tbd", "todo", "unknown", "none", "?"}


class LineRow(Struct, frozen=True):
    line: str
    bounds: str
    status: str | None


class SystemRow(Struct, frozen=True):
    system: str
    verdict: str
    """A gate's verdict, or `error`, `not run` (its calls cost money) or `no suite`."""
    type: str = NEEDS_OWNER
    costly_error: str = NEEDS_OWNER
    label_owner: str = NEEDS_OWNER
    release_owner: str = NEEDS_OWNER
    sealed: str = NEEDS_OWNER
    evidence: str | None = None
    lines: list[LineRow] = field(default_factory=list)
    lacks: list[str] = field(default_factory=list)
    problem: str | None = None
    retest: str | None = None
    """The sealed set's retest date, and whether it has been met."""
    sealed_run: str | None = None
    """The verdict of the last run on the sealed set, with its system and its day."""
    notes: list[str] = field(default_factory=list)
    """What must be said beside the verdict."""


def suite_row(path: Path, job: Job) -> SystemRow:
    result: Result | None = None
    with Pipeline(path) as pipeline:
        try:
            result = pipeline.run(job)
            row = SystemRow(path.stem, result.verdict, evidence=evidence_level(result), notes=result.notes)
        except NeedsApproval:
            row = SystemRow(path.stem, "not run", problem="Its calls cost money. Add --spend to run it.")
        except InputError as error:
            row = SystemRow(path.stem, "error", problem=str(error))
        if result and result.passed and result.answered:
            problem = f"Its stored answers of {result.answered[:10]} pass, and may be out of date: --spend asks it."
            row = SystemRow(path.stem, "not run", problem=problem)
            result = None
        if pipeline.suite is None:
            return row
        return _with_suite(row, pipeline.suite, result)


def _with_suite(row: SystemRow, suite: Suite, result: Result | None) -> SystemRow:
    spec = suite.spec
    pin = spec.sealed
    with suppress(InputError):  # The row already reports a ledger that cannot be read.
        custody = custody_of(suite, read_ledger(suite))
        if custody and custody.retest:
            row = structs.replace(row, retest=custody.retest_words)
        if custody and custody.runs:
            last = max(custody.runs, key=lambda run: run.at)
            verdict = (last.verdict or "").upper()
            row = structs.replace(row, sealed_run=f"{verdict} for {last.system} on {last.at[:10]}")
    sealed: str = NEEDS_OWNER
    if pin:
        sealed = f"{pin.sha256[:7]}, held by {stated(pin.custodian)}"
    return structs.replace(
        row,
        sealed=sealed,
        lines=[_line(line, index, result) for index, line in enumerate(spec.lines)],
        lacks=missing_lines(spec),
        **{name: stated(getattr(spec, name)) for name in FACTS},
    )


def _line(line: Line, index: int, result: Result | None) -> LineRow:
    status = None
    if result:
        statuses = {row.status for row in result.lines if row.index == index}
        if statuses:
            status = worst(statuses)
    bounds = ", ".join(_bound_words(key, bound) for key, bound in line.bounds.items())
    return LineRow(line_name(line), bounds or "reported", status)


def _bound_words(key: str, bound: float | str) -> str:
    if isinstance(bound, str):
        return f"{key} {bound}"
    return f"{key} {bound:g}"


def stated(value: object) -> str:
    """The value as text, or NEEDS-OWNER if it is missing or a placeholder such as `TBD`."""
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    return NEEDS_OWNER if column_key(text) in _PLACEHOLDERS else text
