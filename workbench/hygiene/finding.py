"""The kinds of hygiene finding. A finding names cases by id, and never quotes one."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from workbench.base.tracked_files import fingerprint
from workbench.base.words import count

Fix = Literal["to dev", "delete", "relabel"]


class FindingKind(Struct, frozen=True):
    title: str
    advice: str
    serious: bool = False
    """A finding of this kind makes `workbench hygiene` exit 1."""
    fix: Fix | None = None
    """The bulk fix, which changes a finding's `targets`."""
    by_hand: str = ""
    """The action that the screen offers if there is no bulk fix."""
    about_pairs: bool = False
    """The cases repeat one another, so the screen shows two of them side by side."""
    near: bool = False
    """The cases are only similar, and may really be different."""


FINDING_KINDS = {
    "leak": FindingKind(
        "Leaks",
        "The candidate may have been tuned on these. Move the holdout cases to dev.",
        serious=True,
        fix="to dev",
        about_pairs=True,
    ),
    "conflict": FindingKind(
        "Conflicts", "No system can get both right. Correct or delete one of each.", serious=True, about_pairs=True
    ),
    "vanished": FindingKind(
        "Added, but now missing", "Their file may have been overwritten. Restore them from git, or dismiss this."
    ),
    "returned": FindingKind(
        "Deleted, but back again", "A merge may have restored them. Delete them again, or dismiss this.", fix="delete"
    ),
    "disputed": FindingKind(
        "Disputed labels", "Two labellers disagree. Settle each, with a reason.", by_hand="settle it"
    ),
    "in_source": FindingKind(
        "Holdout text in the candidate",
        "Take their text out of the candidate. If it must stay, move them to dev, which may flatter the holdout.",
        fix="to dev",
    ),
    "near_leak": FindingKind(
        "Near-leaks",
        "Move the holdout cases to dev, or dismiss those that differ.",
        fix="to dev",
        about_pairs=True,
        near=True,
    ),
    "near_conflict": FindingKind(
        "Near-conflicts",
        "One label of each pair may be wrong. Correct it, or dismiss the pair.",
        about_pairs=True,
        near=True,
    ),
    "seen_answer": FindingKind(
        "Written after an answer", "Their author had seen a system's answer. Move them to dev.", fix="to dev"
    ),
    "duplicate": FindingKind(
        "Duplicates", "They count one case twice. Delete the later copies.", fix="delete", about_pairs=True
    ),
    "similar_label": FindingKind(
        "Similar labels", "The rarer label may be mistyped. Give its cases the other one.", fix="relabel"
    ),
    "must_pass_failing": FindingKind(
        "Failing must-pass cases", "No change can pass until these do. Commit each case together with its fix."
    ),
    "not_reproduced": FindingKind(
        "Failures not reproduced", "The baseline passes these. Check that they match the failure that was reported."
    ),
    "fresh_cases": FindingKind(
        "Fresh cases wanted",
        "Failing cases left the holdout, so it is easier now. Add new ones.",
        by_hand="add a holdout case",
    ),
    "thin_label": FindingKind(
        "Thin in the holdout",
        "So few holdout cases say little about a label. Add more.",
        by_hand="add a holdout case with this label",
    ),
    "label_mix": FindingKind(
        "Label mix", "The splits have different mixes of labels, so their scores are hard to compare."
    ),
    "overfit": FindingKind("Dev far above holdout", "The candidate may fit the dev cases and not the task."),
    "outside_labels": FindingKind("Model or vendor labels", "Have a person give some of these a second, blind label."),
    "moved_in": FindingKind(
        "Moved in from dev", "These were in dev. Move them back, unless nobody has read them.", fix="to dev"
    ),
}

FIX_WORDS: dict[Fix, str] = {"to dev": "move to dev", "delete": "delete", "relabel": "relabel"}


class Finding(Struct, frozen=True):
    kind: str
    cases: list[str]
    message: str
    targets: list[str] = []
    """The cases that the bulk fix changes."""
    label: str | None = None
    """The label that the finding is about. For `similar_label`, the commoner one."""
    likeness: float | None = None
    """For cases that repeat one another: the share of their text that they have in common."""
    since: str | None = None
    """The ledger entry behind the finding. It is part of the id, so that a later entry makes a new finding."""
    typo: str | None = None
    """For `similar_label`, the rarer label."""

    @property
    def id(self) -> str:
        """The id that a dismissal records. It changes when another case joins the finding."""
        return fingerprint(self.kind, self.label or self.since or "", *sorted(self.cases))[:10]


def targets_of(findings: Sequence[Finding]) -> list[str]:
    ids: list[str] = []
    for finding in findings:
        ids += finding.targets
    return list(dict.fromkeys(ids))


def size_of(findings: Sequence[Finding]) -> int:
    """How many cases are at fault: those that a fix would change, or else all that the findings name."""
    return len({id for finding in findings for id in finding.targets or finding.cases})


def findings_heading(findings: Sequence[Finding]) -> str:
    """The heading for findings of one kind. It counts their cases, or their labels if they name no case."""
    kind = FINDING_KINDS[findings[0].kind]
    sign = "✗" if kind.serious else "!"
    title = f"{sign} {kind.title}"
    cases = size_of(findings)
    if cases:
        return f"{title}: {count(cases, 'case')}"
    labels = sum(finding.label is not None for finding in findings)
    if labels:
        return f"{title}: {count(labels, 'label')}"
    return title
