"""Proposals to fix and dismiss the audit's findings in bulk."""

from collections.abc import Sequence

from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.words import count
from workbench.editing import changes
from workbench.editing.proposal import Proposal
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.finding import FINDING_KINDS, Finding, targets_of
from workbench.ledger.case_entries import Dismissal


def fix(snapshot: CaseSnapshot, findings: Sequence[Finding]) -> Proposal:
    """Fixes findings of one kind. It ignores which cases pass, since choosing by that would bias the holdout."""
    kind = FINDING_KINDS[findings[0].kind]
    ids = targets_of(findings)
    if not (kind.fix and ids):
        raise InputError(f"These cannot be fixed in bulk. {kind.advice}")
    if kind.fix == "delete":
        return changes.delete(snapshot, ids)
    if kind.fix == "relabel":
        return changes.relabel(snapshot, _without_slips(snapshot, findings))
    return changes.move(snapshot, ids, "dev", check=False)


def _without_slips(snapshot: CaseSnapshot, findings: Sequence[Finding]) -> dict[str, str]:
    """By id, each case's label with its misspellings corrected. A case's other labels stay."""
    cases = snapshot.cases
    rows = snapshot.rows(targets_of(findings))
    meant = {finding.typo: finding.label for finding in findings if finding.typo and finding.label}
    labels = cases.kind().renamed(cases.meta["label"].gather(rows), meant)
    return dict(zip(cases.ids.gather(rows), labels, strict=True))


def dismiss(snapshot: CaseSnapshot, findings: Sequence[Finding], reason: str) -> Proposal:
    if not reason.strip():
        raise InputError("Dismissing a finding needs a reason.")
    entry = Dismissal(findings=tuple(finding.id for finding in findings), reason=scrubbed(reason.strip()))
    what = f"dismissed {count(len(findings), 'finding')}"
    return Proposal(snapshot.files(), what, entries=[entry], notes=["No verdict changes for that."])
