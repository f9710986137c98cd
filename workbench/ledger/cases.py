"""Entries about the cases. None holds a case's text."""

from typing import Literal

from msgspec import Struct, field

from workbench.base.words import count, some
from workbench.ledger.entry import BaseEntry


class Reading(BaseEntry, frozen=True, kw_only=True):
    """Somebody read holdout cases."""

    cases: tuple[str, ...]
    purpose: Literal["review", "tuning"] = "review"
    how: str = "reveal"
    """What made them readable: `reveal`, `edit`, `must-pass`, `move`, `second label` or `dispute`."""

    @property
    def summary(self) -> str:
        return f"read for {self.purpose} ({self.how}): {some(self.cases)}"


class Given(Struct, frozen=True, omit_defaults=True):
    """What a system made of a case when it was spent."""

    answer: str | None = None
    score: float | None = None
    unrun: bool = False
    faults: tuple[str, ...] = ()
    """The further fields (`also_ok:NAME`) and checks (`check:NAME`) that it had wrong."""


class SpentCase(Struct, frozen=True, omit_defaults=True):
    id: str
    label: str | None
    failing: bool
    on_label: bool = False
    assumed: bool = False
    """Its outcome was not known, so the worst is assumed."""
    must_pass: bool = False
    baseline_passed: bool = True
    candidate: Given = Given()
    baseline: Given = Given()
    slices: dict[str, str | None] = field(default_factory=dict)
    filters: tuple[str, ...] = ()
    """The `where` and `check` of the lines that it counted towards."""
    mark: int | None = None
    """A checksum of its input, by which it is known under another id."""


class Spending(BaseEntry, frozen=True, kw_only=True):
    """Holdout cases were tuned on, moved, deleted or changed."""

    cases: tuple[SpentCase, ...]
    how: str
    present: str = ""
    """Checksums of the ids and inputs that the failing cases' labels had, and which so are not fresh. Base64."""

    @property
    def summary(self) -> str:
        failing = sum(case.failing for case in self.cases)
        owed = f"; {count(failing, 'failure')} to replace" if failing else ""
        return f"spent ({self.how}): {some([case.id for case in self.cases])}{owed}"


class Transfer(BaseEntry, frozen=True, kw_only=True):
    """Known cases took a new place in the holdout, so they replace no spent case."""

    cases: tuple[str, ...]
    how: Literal["moved in", "relabelled"]

    @property
    def summary(self) -> str:
        return f"holdout cases {self.how}: {some(self.cases)}"


class Taint(BaseEntry, frozen=True, kw_only=True):
    """Leaked holdout cases lost their twin in dev. They may have been tuned on all the same, so they stay leaked."""

    cases: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"still leaked, though their dev twins are gone: {some(self.cases)}"


class Forced(BaseEntry, frozen=True, kw_only=True):
    """Somebody wrote cases in spite of a warning."""

    cases: tuple[str, ...]
    warnings: tuple[str, ...]
    twins: tuple[str, ...]

    @property
    def summary(self) -> str:
        twins = f" with {some(self.twins)}" if self.twins else ""
        return f"{some(self.cases)} written despite a warning: {', '.join(self.warnings)}{twins}"


class Opinion(BaseEntry, frozen=True, kw_only=True):
    """A second, blind label."""

    case: str
    first: str
    label: str
    labelled_by: str
    drawn: bool = False
    """The case was drawn by lot, not picked by somebody who may have known its outcome."""

    @property
    def summary(self) -> str:
        said = "agrees" if self.label == self.first else f"is {self.label}, not {self.first}"
        return f"a second label for {self.case} {said}"


class Resolution(BaseEntry, frozen=True, kw_only=True):
    """A dispute was settled."""

    case: str
    first: str
    label: str
    reason: str

    @property
    def summary(self) -> str:
        outcome = f"stays {self.label}" if self.label == self.first else f"is now {self.label}, not {self.first}"
        return f"dispute settled: {self.case} {outcome}: {self.reason}"


class Dismissal(BaseEntry, frozen=True, kw_only=True):
    """Hygiene findings that need no fix. It changes no verdict."""

    findings: tuple[str, ...]
    reason: str

    @property
    def summary(self) -> str:
        return f"{count(len(self.findings), 'hygiene finding')} dismissed: {self.reason}"


class Undo(BaseEntry, frozen=True, kw_only=True):
    """The change that these entries tell of was taken back, or could not be written."""

    entries: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"undone: {count(len(self.entries), 'entry', 'entries')} about the cases"


CaseEntry = Reading | Spending | Transfer | Taint | Forced | Opinion | Resolution | Dismissal | Undo
