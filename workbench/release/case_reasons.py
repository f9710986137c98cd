"""`--against` accepts the reasons that were given when cases were changed in the workbench.

A reason covers only the change that it was given for. So the gate must also pass with every other change taken back.
"""

from collections.abc import Mapping, Sequence

import polars as pl
from msgspec import structs

from workbench.cases.model import Cases
from workbench.ledger.case_entries import CaseChange
from workbench.ledger.case_hashes import case_hashes, ids_behind_verdict
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import Entry, of_kind
from workbench.ledger.gate_entries import Edit
from workbench.result.review import Explanation
from workbench.suite.model import Suite


def _excuses(change: CaseChange) -> bool:
    """A reason that was given while the gate passed says nothing about a failure that came later."""
    return bool(change.reason) and change.before != "pass"


class CaseReasons:
    def __init__(
        self, suite: Suite, old: Cases, new: Cases, edits: Mapping[Edit, pl.Series], new_entries: Sequence[Entry]
    ) -> None:
        """`edits` maps each kind of difference between the old cases and the new to the ids of its cases."""
        self._edits, self._new = edits, new
        self._changes: dict[str, list[CaseChange]] = {}
        """By id, the changes that turned each old case into today's. Empty if any case was also changed by hand."""
        changes = of_kind(not_undone(list(new_entries)), CaseChange)
        if not edits or not any(change.reason for change in changes):
            return
        differing = pl.concat(edits.values())
        relevant = pl.concat([ids_behind_verdict(suite, old), ids_behind_verdict(suite, new)])
        ids = old.ids.filter(old.ids.is_in(differing.implode()) & old.ids.is_in(relevant.implode())).to_list()
        # Replay the entries on the old cases' hashes. That must give today's hashes.
        hashes: dict[str, str | None] = dict(case_hashes(old, ids))
        replayed: dict[str, list[CaseChange]] = {}
        for change in changes:
            for id, (before, after) in change.marks.items():
                if hashes.get(id) == before:
                    hashes[id] = after
                    replayed.setdefault(id, []).append(change)
        if {id: hashed for id, hashed in hashes.items() if hashed} == case_hashes(new, ids):
            self._changes = replayed

    @property
    def exist(self) -> bool:
        return any(change.reason for changes in self._changes.values() for change in changes)

    def _has_reason(self, id: str) -> bool:
        """Whether all that became of a case had a reason. For a deleted case, only the deletion counts."""
        changes = self._changes[id]
        is_deleted = changes[-1].marks[id][1] is None
        return all(_excuses(change) for change in (changes[-1:] if is_deleted else changes))

    def given_for(self, edit: Edit) -> tuple[Explanation, ...]:
        """The reasons that were given for any of an edit's cases."""
        changes = {change.id: change for id in self._changed_ids(edit) for change in self._changes[id]}
        in_order = sorted(changes.values(), key=lambda change: change.at)
        return tuple(Explanation(it.reason, it.by or "label author", it.at) for it in in_order if it.reason)

    def cover(self, edit: Edit) -> bool:
        """Whether there is a reason for each of the edit's cases that a verdict can rest on."""
        return all(map(self._has_reason, self._changed_ids(edit)))

    def _changed_ids(self, edit: Edit) -> list[str]:
        ids = self._edits[edit]
        return ids.filter(ids.is_in(list(self._changes))).to_list()

    def only_with_reasons(self, old: Cases) -> Cases | None:
        """Today's cases without the new ones, and with each change that had no reason taken back.

        It is None if those are simply today's cases.
        """
        new = self._new
        unexplained = [id for id in self._changes if not self._has_reason(id)]
        stays = new.ids.is_in(old.ids.implode()) & ~new.ids.is_in(unexplained)
        if stays.all() and not unexplained:
            return None
        parts = [new.at(stays.arg_true()), old.at(old.ids.is_in(unexplained).arg_true())]
        return structs.replace(
            new,
            values=pl.concat([part.values for part in parts], how="diagonal"),
            meta=pl.concat([part.meta for part in parts], how="diagonal"),
            inputs=pl.concat([part.inputs for part in parts]),
            tables=(),
        )
