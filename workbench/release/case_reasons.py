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


def _replayed(
    changes: Sequence[CaseChange], old_hashes: Mapping[str, str], new_hashes: Mapping[str, str]
) -> dict[str, list[CaseChange]]:
    """The changes that apply to each case in turn. Empty unless they lead from the old hashes to the new ones."""
    hashes: dict[str, str | None] = dict(old_hashes)
    applied: dict[str, list[CaseChange]] = {}
    for change in changes:
        for id, (before, after) in change.marks.items():
            if hashes.get(id) == before:
                hashes[id] = after
                applied.setdefault(id, []).append(change)
    not_deleted = {id: hashed for id, hashed in hashes.items() if hashed}
    if not_deleted != new_hashes:
        return {}
    return applied


class CaseReasons:
    def __init__(
        self, suite: Suite, old: Cases, new: Cases, edits: Mapping[Edit, pl.Series], new_entries: Sequence[Entry]
    ) -> None:
        """`edits` maps each kind of difference between the old cases and the new to the ids of its cases."""
        self._edits = edits
        self._new = new
        self._changes: dict[str, list[CaseChange]] = {}
        """By id, the changes that turned each old case into today's. Empty if any case was also changed by hand."""
        changes = of_kind(not_undone(list(new_entries)), CaseChange)
        if not edits or not any(change.reason for change in changes):
            return
        differing = pl.concat(edits.values())
        relevant = pl.concat([ids_behind_verdict(suite, old), ids_behind_verdict(suite, new)])
        differs = old.ids.is_in(differing.implode())
        is_relevant = old.ids.is_in(relevant.implode())
        ids = old.ids.filter(differs & is_relevant).to_list()
        self._changes = _replayed(changes, case_hashes(old, ids), case_hashes(new, ids))

    @property
    def exist(self) -> bool:
        return any(change.reason for changes in self._changes.values() for change in changes)

    def _has_reason(self, id: str) -> bool:
        """Whether all that became of a case had a reason. For a deleted case, only the deletion counts."""
        changes = self._changes[id]
        last = changes[-1]
        _, final_hash = last.marks[id]
        is_deleted = final_hash is None
        if is_deleted:
            return _excuses(last)
        return all(_excuses(change) for change in changes)

    def given_for(self, edit: Edit) -> tuple[Explanation, ...]:
        """The reasons that were given for any of an edit's cases."""
        changes = {}
        for id in self._changed_ids(edit):
            for change in self._changes[id]:
                changes[change.id] = change
        explanations = []
        for change in sorted(changes.values(), key=lambda change: change.at):
            if change.reason:
                explanations.append(Explanation(change.reason, change.by or "label author", change.at))
        return tuple(explanations)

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
        taken_back = old.ids.is_in(unexplained)
        parts = [new.at(stays.arg_true()), old.at(taken_back.arg_true())]
        return structs.replace(
            new,
            values=pl.concat([part.values for part in parts], how="diagonal"),
            meta=pl.concat([part.meta for part in parts], how="diagonal"),
            inputs=pl.concat([part.inputs for part in parts]),
            tables=(),
        )
