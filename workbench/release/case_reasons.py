"""`--against` accepts the reasons that were given when cases were changed in the workbench."""

from collections.abc import Mapping, Sequence

import polars as pl

from workbench.cases.model import Cases
from workbench.gate.verdict import Gate
from workbench.ledger.case_entries import CaseChange
from workbench.ledger.case_hashes import case_hashes, ids_behind_verdict
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import Entry, of_kind
from workbench.ledger.gate_entries import Edit
from workbench.result.review import Explanation
from workbench.run.steps import CurrentRun


def case_reasons(
    old: Cases, current: CurrentRun, edits: Mapping[Edit, pl.Series], new_entries: Sequence[Entry]
) -> tuple[Explanation, ...]:
    """The reasons that cover all of `edits`, which maps each edit to its cases' ids.

    The result is empty unless the entries account for every difference that can affect the verdict. So a reason for one
    change never excuses another that was made by hand.
    """
    changes = of_kind(not_undone(list(new_entries)), CaseChange)
    reasons = tuple(Explanation(it.reason, it.by or "label author", it.at) for it in changes if it.reason)
    if not (reasons and edits):
        return ()
    suite, differing = current.result.suite, pl.concat(edits.values())
    relevant = pl.concat([ids_behind_verdict(suite, old), ids_behind_verdict(suite, current.cases)])
    ids = old.ids.filter(old.ids.is_in(differing.implode()) & old.ids.is_in(relevant.implode())).to_list()
    # Replay the entries on the old cases' hashes. That must give today's hashes.
    hashes: dict[str, str | None] = dict(case_hashes(old, ids))
    for change in changes:
        hashes |= {id: after for id, (before, after) in change.marks.items() if hashes.get(id) == before}
    if {id: hashed for id, hashed in hashes.items() if hashed} != case_hashes(current.cases, ids):
        return ()
    # New cases need no reason, as long as the pass does not depend on them.
    added = ~current.cases.ids.is_in(old.ids.implode())
    if added.any() and current.result.passed and Gate(current.evidence.without(added)).verdict != "pass":
        return ()
    return reasons
