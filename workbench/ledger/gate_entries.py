"""Ledger entries about the gate itself: changes to it, release decisions, and its sealed set."""

import re
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, field

from workbench.base.words import count, some
from workbench.ledger.entry import BaseEntry

_HASH = re.compile(r"\A([0-9a-f]{7})[0-9a-f]{9}\Z")
DecisionChoice = Literal["release", "staged", "narrowed", "stop"]
CHOICES: dict[DecisionChoice, str] = {
    "release": "release",
    "staged": "staged release",
    "narrowed": "narrowed release",
    "stop": "stop",
}

EASED = "line eased after the result"
"""The note beside the verdict of a candidate for which a failing line was eased."""
_FORMER_NAME = "older label name"
EditKind = Literal["line", "candidate", "candidate threshold", "suite threshold", "case files", "former name", "other"]


class Edit(Struct, frozen=True, omit_defaults=True):
    """One difference between two gates."""

    what: str
    """Names what changed, such as `line recall`. An entry explains only a difference with the same name."""
    before: str | None
    after: str | None
    """A table is one `key = value` to a line, a file is its hash, and a set of cases is a hash of their rows."""
    eased_while_failing: bool = False
    cases: tuple[str, ...] = ()
    """The first few ids, for an edit to cases or ledger entries. `total` counts them all."""
    total: int = 0
    kind: EditKind = "other"
    """For the edits that have rules of their own. 0.1.0 did not store it."""
    faults: tuple[tuple[str, int], ...] = ()
    """For holdout text in a file: how many fields and checks the candidate got wrong, by the id of the case."""

    @property
    def how(self) -> str:
        if self.total:
            return some(self.cases, total=self.total)
        old = _parts_of(self.before)
        new = _parts_of(self.after)
        if self.before is None:
            return f"added: {', '.join(new)}"
        if self.after is None:
            return f"removed (was {', '.join(old)})"

        removed = [part for part in old if part not in new]
        added = [part for part in new if part not in old]
        if not added:
            return f"no longer with {', '.join(removed)}"
        if not removed:
            return f"now with {', '.join(added)}"

        was = _settings_in(removed)
        now = _settings_in(added)
        only_values_changed = was.keys() == now.keys() and len(was) == len(removed) == len(added)
        if only_values_changed:
            return ", ".join(f"{key} = {was[key]} → {now[key]}" for key in was)
        return f"{', '.join(removed)} → {', '.join(added)}"

    @property
    def words(self) -> str:
        if self.kind == "former name" and self.before is None:
            return f"label renamed: {self.what.removeprefix(_FORMER_NAME).strip()} → {self.after}"
        is_added_or_removed = not self.total and None in (self.before, self.after)
        if is_added_or_removed:
            return f"{self.what} {self.how}"
        return f"{self.what}: {self.how}"


def _parts_of(text: str | None) -> list[str]:
    """The lines of one side of an edit. A hash is shortened."""
    return _HASH.sub(r"\1", text or "").split("\n")


def _settings_in(parts: list[str]) -> dict[str, str]:
    return dict(part.split(" = ", 1) for part in parts if " = " in part)


def former_name_edits(old: Mapping[str, str], new: Mapping[str, str]) -> list[Edit]:
    """The differences between two suites' `former_names`."""
    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return [Edit(f"{_FORMER_NAME} {name}", old.get(name), new.get(name), kind="former name") for name in names]


class Figure(Struct, frozen=True, gc=False, omit_defaults=True):
    """One row of a gate's result, at the time of the entry."""

    line: str
    value: float | None
    bounds: str
    status: str
    count: bool = False


class EntryWithVerdict(BaseEntry, frozen=True, kw_only=True):
    """An entry that also records the gate's result."""

    verdict: str | None = None
    lines: tuple[Figure, ...] = ()
    evidence: str | None = None


class Change(EntryWithVerdict, frozen=True, kw_only=True):
    """Somebody changed the gate, and said why. The verdict and lines are those under the gate before the change."""

    edits: tuple[Edit, ...]
    reason: str
    role: str
    candidate: str | None = None
    """The fingerprint of the candidate whose result was known at the time."""

    @property
    def summary(self) -> str:
        eased = " (eased while failing)" if any(edit.eased_while_failing for edit in self.edits) else ""
        return f"{some([edit.words for edit in self.edits], 3)}{eased} · {self.role}: {self.reason}"


class Decision(EntryWithVerdict, frozen=True, kw_only=True):
    choice: DecisionChoice
    role: str
    reason: str
    exception: bool
    """The decision releases although the gate, its review or the last sealed run does not pass."""
    system: str
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    unexplained: tuple[str, ...] = ()
    """The changes to the gate that needed an entry and had none."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    without: tuple[str, ...] = ()
    """The slices that a narrowed release leaves out."""
    narrowed_verdict: str | None = None
    """The verdict on the cases that a narrowed release keeps."""
    owner_not_signing: str | None = None
    """The suite's release owner, if somebody else signed the decision."""
    by_its_author: bool = False
    """Git shows that whoever recorded this release also wrote the change."""

    @property
    def title(self) -> str:
        return "exception" if self.exception else "decision"

    @property
    def summary(self) -> str:
        preposition = "over" if self.exception else "on"
        over = f"{preposition} {(self.verdict or '').upper()}"
        if self.unexplained:
            over += f" with {count(len(self.unexplained), 'unexplained change')} to the gate"
        elif self.exception and self.verdict == "pass" == (self.narrowed_verdict or "pass"):
            over = "over a sealed run that did not pass"
        if self.narrowed_verdict:
            over += f", {self.narrowed_verdict.upper()} without {some(self.without, 3)}"
        role = self.role
        if self.owner_not_signing:
            role += f" (not the release owner, {self.owner_not_signing})"
        if self.by_its_author:
            role += ", who also wrote the change"
        return f"{CHOICES[self.choice]} of {self.system} {over} · {role}: {self.reason}"


class Seal(BaseEntry, frozen=True, kw_only=True):
    """A set was pinned, or handed to another custodian."""

    sha256: str
    custodian: str
    labelled_by: str
    size: int

    @property
    def summary(self) -> str:
        return f"{count(self.size, 'case')} pinned as {self.sha256[:7]}, held by {self.custodian}"


class Exposure(BaseEntry, frozen=True, kw_only=True):
    """Systems are about to see a sealed set. This is written first, so that a run that crashes is recorded too."""

    sha256: str
    to: tuple[str, ...]
    remote: tuple[str, ...] = ()
    """The systems and checks that are not on this machine. The custodian consented to these."""

    @property
    def summary(self) -> str:
        sent = f"; sent with consent to {', '.join(self.remote)}" if self.remote else ""
        return f"sealed set {self.sha256[:7]} shown to {', '.join(self.to)}{sent}"


class SealedRun(EntryWithVerdict, frozen=True, kw_only=True, tag="sealed_run"):
    sha256: str
    exposure: str
    system: str
    fingerprints: dict[str, str] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        return f"{(self.verdict or '').upper()} for {self.system} on sealed set {self.sha256[:7]}"


class Picking(BaseEntry, frozen=True, kw_only=True):
    """A pass needed a gain that was picked by the holdout's score. Only the clone with the tries can see that."""

    fixes: dict[str, tuple[str, ...]]
    """For each graded field, the ids of all the holdout cases that the candidate fixed."""
    tried: int
    """How many candidates had been scored."""

    @property
    def summary(self) -> str:
        ids = sorted(set().union(*self.fixes.values()))
        tried = count(self.tried, "candidate")
        return f"the holdout's score picked among {tried}, so these fixes do not count: {some(ids)}"


GateEntry = Change | Decision | Seal | Exposure | SealedRun | Picking
