"""Finds the ledger entries that explain a difference between two gates.

An entry counts only if it is new on this branch, and only for exactly the change that it records.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.tracked_files import fingerprint
from workbench.ledger.case_entries import Resolution
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import Entry, ledger_at, ledger_path, of_kind, unread_suite
from workbench.ledger.gate_entries import Change, Edit, GateEntry
from workbench.release.merge_base import MergeBase
from workbench.result.review import Difference, Explanation


def _lost_entries(then: Sequence[Entry], now: Sequence[Entry]) -> list[Edit]:
    by_id = {entry.id: entry for entry in now}
    lost = [entry for entry in then if by_id.get(entry.id) != entry]
    if not lost:
        return []
    in_their_place = [by_id.get(entry.id) for entry in lost]
    before = fingerprint(msgspec.json.encode(lost))
    after = fingerprint(msgspec.json.encode(in_their_place))
    named = tuple(f"{entry.title} of {entry.at[:10]}" for entry in lost[:8])
    return [Edit("ledger entries lost or altered", before, after, cases=named, total=len(lost))]


def _ids_in_force(entries: Sequence[Entry]) -> set[str]:
    return {entry.id for entry in not_undone(list(entries))}


class Explanations:
    """Compares today's ledger with the ledger at the merge-base."""

    def __init__(self, old_entries: Sequence[Entry], entries: Sequence[Entry]) -> None:
        self.old_entries = old_entries
        self.entries = entries
        self.edits = _lost_entries(old_entries, entries)
        old_ids = {entry.id for entry in old_entries}
        self.new_entries = [entry for entry in entries if entry.id not in old_ids]
        self.same_facts = all(isinstance(entry, GateEntry) for entry in self.new_entries)
        """No new entry is about the cases. Only such entries can affect a verdict."""
        self._steps: dict[str, list[tuple[Edit, Change]]] = {}
        for change in of_kind(not_undone(self.new_entries), Change):
            is_signed = change.reason.strip() and change.role.strip()
            if not is_signed:
                continue
            for edit in change.edits:
                self._steps.setdefault(edit.what, []).append((edit, change))

    def settled_disputes(self) -> tuple[Explanation, ...]:
        """The reasons of the disputes that this branch settles. There are none if it also undoes an older entry."""
        no_longer_in_force = _ids_in_force(self.old_entries) - _ids_in_force(self.entries)
        if no_longer_in_force:
            return ()
        settled = of_kind(not_undone(self.new_entries), Resolution)
        return tuple(Explanation(entry.reason, "label author", entry.at) for entry in settled)

    def difference(self, edit: Edit, needs_entry: bool, given: tuple[Explanation, ...] = ()) -> Difference:
        """The edit with its explanations: a chain of entries that leads from the old value to today's.

        `given` are the reasons that were given when the cases were changed. They are used if there is no such chain.
        """
        # Each chain starts at the old value, and is kept under the value that it has reached.
        chains: dict[str | None, list[tuple[Edit, Change]]] = {}
        for step, change in self._steps.get(edit.what, ()):
            if step.before == edit.before:
                chains[step.after] = [(step, change)]
            elif step.before in chains:
                chains[step.after] = [*chains.pop(step.before), (step, change)]
        chain = chains.get(edit.after)
        if chain is None:
            return Difference(edit, needs_entry, given)
        eased = edit.eased_while_failing or any(step.eased_while_failing for step, _ in chain)
        reasons = tuple(Explanation(change.reason, change.role, change.at) for _, change in chain)
        return Difference(structs.replace(edit, eased_while_failing=eased), needs_entry, reasons)


def explanations_of(base: MergeBase, suite: Path, now: Sequence[Entry]) -> Explanations:
    old_suite = base.old_path(suite)
    try:
        return Explanations(ledger_at(old_suite, base.tree.home), now)
    except InputError:
        old_ledger = ledger_path(unread_suite(old_suite, base.tree.home))
        return _with_unreadable_ledger(digest_of(str(old_ledger))[:16], now)


def _with_unreadable_ledger(digest: str, now: Sequence[Entry]) -> Explanations:
    """Without the old ledger, only an entry that names its hash is certainly new."""
    new_ids = set()
    for entry in now:
        if isinstance(entry, Change) and any(edit.before == digest for edit in entry.edits):
            new_ids.add(entry.id)
    old_entries = [entry for entry in now if entry.id not in new_ids]
    explanations = Explanations(old_entries, now)
    explanations.edits = [Edit("unreadable ledger", digest, None)]
    return explanations
