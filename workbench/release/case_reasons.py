"""The reasons that were given for changes to the cases as they were made, which `--against` accepts."""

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
    """The reasons for all of `edits`, which are given with their cases' ids.

    There are none unless the entries account for every difference that the verdict can rest on. So a reason for one
    change never excuses another that was made by hand.
    """
    changes = of_kind(not_undone(list(new_entries)), CaseChange)
    reasons = tuple(Explanation(it.reason, it.by or "label author", it.at) for it in changes if it.reason)
    if not (reasons and edits):
        return ()
    suite, differing = current.result.suite, pl.concat(edits.values())
    stake = pl.concat([ids_behind_verdict(suite, old), ids_behind_verdict(suite, current.cases)])
    ids = old.ids.filter(old.ids.is_in(differing.implode()) & old.ids.is_in(stake.implode())).to_list()
    marks: dict[str, str | None] = dict(case_hashes(old, ids))
    for change in changes:
        marks |= {id: after for id, (before, after) in change.marks.items() if marks.get(id) == before}
    if {id: mark for id, mark in marks.items() if mark} != case_hashes(current.cases, ids):
        return ()
    # New cases need no reason, as long as the pass does not depend on them.
    added = ~current.cases.ids.is_in(old.ids.implode())
    if added.any() and current.result.passed and Gate(current.evidence.without(added)).verdict != "pass":
        return ()
    return reasons
