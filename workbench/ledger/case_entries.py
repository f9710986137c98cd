"""Ledger entries about the cases. No entry holds a case's input."""

import re
from typing import Any, Literal

from msgspec import field

from workbench.base.words import count, some
from workbench.ledger.entry import BaseEntry


def _without_entity_values(label: str) -> str:
    """An entity's value is a piece of the case's text, which may be in the holdout."""
    return re.sub(r',"value":"(?:[^"\\]|\\.)*"', "", label)


class Reading(BaseEntry, frozen=True, kw_only=True):
    """Somebody read holdout cases."""

    cases: tuple[str, ...]
    purpose: Literal["review", "tuning"] = "review"
    how: str = "reveal"
    """The command or action that showed them, such as `reveal`."""
    inputs: tuple[str, ...] = ()
    """For tuning, a hash of each case's input, so that the case stays leaked under another id."""

    @property
    def summary(self) -> str:
        return f"read for {self.purpose} ({self.how}): {some(self.cases)}"


class LabellingSession(BaseEntry, frozen=True, kw_only=True, tag="labelling"):
    """Somebody began labelling work, which shows holdout text and no system's answers."""

    how: str
    by: str | None = None

    @property
    def summary(self) -> str:
        to_whom = f" to {self.by}" if self.by else ""
        return f"holdout text shown for labelling ({self.how}){to_whom}"


class CaseChange(BaseEntry, frozen=True, kw_only=True, tag="case_change"):
    """Cases that can affect a verdict were corrected, moved or deleted."""

    what: str
    marks: dict[str, tuple[str, str | None]]
    """Each case's hash before and after, by id: see `case_hashes`. The second is None for a deleted case."""
    before: str | None
    after: str | None
    """The verdicts before and after the change. None where the gate could not be run."""
    reason: str | None = None
    needed_reason: bool = False
    """The change turned the verdict into a pass, or no run could tell whether it did."""
    by: str | None = None
    candidate: str | None = None
    """The fingerprint of the candidate that was judged."""
    moved_in: tuple[str, ...] = ()
    """The cases that the change moved into the holdout."""
    refill: dict[str, int] = field(default_factory=dict)
    """For each label that lost failing holdout cases, how many holdout cases it should have again."""

    @property
    def summary(self) -> str:
        before = (self.before or "unknown").upper()
        after = (self.after or "unknown").upper()
        verdicts = before if before == after else f"{before} → {after}"
        parts = [f"{self.what} ({verdicts})", self.by, self.reason]
        return " · ".join(filter(None, parts))


class Spending(BaseEntry, frozen=True, kw_only=True):
    """Only 0.1.0 wrote this, when holdout cases were tuned on, moved, deleted or changed. It affects no verdict."""

    cases: tuple[dict[str, Any], ...]
    how: str
    present: str = ""

    @property
    def summary(self) -> str:
        return f"spent ({self.how}): {some([str(case.get('id')) for case in self.cases])}"


class Transfer(BaseEntry, frozen=True, kw_only=True):
    """Only 0.1.0 wrote this, when cases were moved into the holdout or relabelled there."""

    cases: tuple[str, ...]
    how: Literal["moved in", "relabelled"]

    @property
    def summary(self) -> str:
        return f"holdout cases {self.how}: {some(self.cases)}"


class Taint(BaseEntry, frozen=True, kw_only=True):
    """These holdout cases count as leaked, although the files no longer show why."""

    cases: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"still counted as leaked: {some(self.cases)}"


class Forced(BaseEntry, frozen=True, kw_only=True):
    """Somebody wrote cases in spite of a warning."""

    cases: tuple[str, ...]
    warnings: tuple[str, ...]
    others: tuple[str, ...] = field(name="twins")
    """The existing cases that the written ones repeat."""

    @property
    def summary(self) -> str:
        others = f" with {some(self.others)}" if self.others else ""
        return f"{some(self.cases)} written despite a warning: {', '.join(self.warnings)}{others}"


class Opinion(BaseEntry, frozen=True, kw_only=True):
    """A second label for a case. If it differs from the `first`, the case is disputed."""

    case: str
    first: str
    label: str
    labelled_by: str
    drawn: bool = False
    """The case was chosen at random, not by somebody who may have known its outcome."""
    blind: bool = True
    """False if the second labeller could see the first label."""
    by: str | None = None

    @property
    def summary(self) -> str:
        outcome = "agrees"
        if self.label != self.first:
            outcome = f"is {_without_entity_values(self.label)}, not {_without_entity_values(self.first)}"
        by_whom = f" · {self.by}" if self.by else ""
        return f"a second label for {self.case} {outcome}{by_whom}"


class Resolution(BaseEntry, frozen=True, kw_only=True):
    """A dispute was settled in favour of `label`."""

    case: str
    first: str
    label: str
    reason: str

    @property
    def summary(self) -> str:
        now = _without_entity_values(self.label)
        was = _without_entity_values(self.first)
        outcome = f"stays {now}" if self.label == self.first else f"is now {now}, not {was}"
        return f"dispute settled: {self.case} {outcome}: {self.reason}"


class Dismissal(BaseEntry, frozen=True, kw_only=True):
    """Somebody said that these hygiene findings need no fix. That changes no verdict."""

    findings: tuple[str, ...]
    reason: str

    @property
    def summary(self) -> str:
        return f"{count(len(self.findings), 'hygiene finding')} dismissed: {self.reason}"


class Undo(BaseEntry, frozen=True, kw_only=True):
    """The change that these entries describe was undone, or could not be written."""

    entries: tuple[str, ...]

    @property
    def summary(self) -> str:
        return f"undone: {count(len(self.entries), 'earlier entry', 'earlier entries')}"


CaseEntry = (
    Reading
    | LabellingSession
    | CaseChange
    | Spending
    | Transfer
    | Taint
    | Forced
    | Opinion
    | Resolution
    | Dismissal
    | Undo
)
