"""Which ledger entries excuse a difference: only new ones, and only for that very change."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import structs

from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.tracked_files import fingerprint
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import Entry, ledger_at, ledger_path, unread_suite
from workbench.ledger.gate_entries import Change, Edit, GateEntry
from workbench.release.merge_base import MergeBase
from workbench.result.review import Difference, Explanation


def _lost_entries(then: Sequence[Entry], now: Sequence[Entry]) -> list[Edit]:
    kept = {entry.id: entry for entry in now}
    lost = [entry for entry in then if kept.get(entry.id) != entry]
    if not lost:
        return []
    before, after = (fingerprint(msgspec.json.encode(side)) for side in (lost, [kept.get(was.id) for was in lost]))
    named = tuple(f"{entry.title} of {entry.at[:10]}" for entry in lost[:8])
    return [Edit("ledger entries lost or altered", before, after, cases=named, total=len(lost))]


class Explanations:
    """Today's ledger beside the old one."""

    def __init__(self, then: Sequence[Entry], now: Sequence[Entry]) -> None:
        self.then, self.now, self.edits = then, now, _lost_entries(then, now)
        old = {entry.id for entry in then}
        self.new_entries = fresh = [entry for entry in now if entry.id not in old]
        self.same_facts = all(isinstance(entry, GateEntry) for entry in fresh)
        """No new entry is about the cases, and so can move a verdict."""
        self._steps: dict[str, list[tuple[Edit, Change]]] = {}
        for entry in not_undone(fresh):
            if isinstance(entry, Change) and entry.reason.strip() and entry.role.strip():
                for edit in entry.edits:
                    self._steps.setdefault(edit.what, []).append((edit, entry))

    def difference(self, edit: Edit, needs_entry: bool, given: tuple[Explanation, ...] = ()) -> Difference:
        """Follows the entries, oldest first, from the old value. One way must end at today's.

        `given` are the reasons that were given for it as it was made.
        """
        ways: dict[str | None, list[tuple[Edit, Change]]] = {}
        for step, change in self._steps.get(edit.what, ()):
            if step.before == edit.before:
                ways[step.after] = [(step, change)]
            elif step.before in ways:
                ways[step.after] = [*ways.pop(step.before), (step, change)]
        if (chain := ways.get(edit.after)) is None:
            return Difference(edit, needs_entry, given)
        eased = edit.eased_while_failing or any(step.eased_while_failing for step, _ in chain)
        whys = tuple(Explanation(change.reason, change.role, change.at) for _, change in chain)
        return Difference(structs.replace(edit, eased_while_failing=eased), needs_entry, whys)


def explanations_of(base: MergeBase, suite: Path, now: Sequence[Entry]) -> Explanations:
    try:
        return Explanations(ledger_at(base.then(suite), base.tree), now)
    except InputError:
        # Then no entry can be shown to be new, but for one that names this very file.
        mark = digest_of(str(ledger_path(unread_suite(base.then(suite), base.tree))))[:16]
        fresh = {entry.id for entry in now if isinstance(entry, Change) for edit in entry.edits if edit.before == mark}
        explanations = Explanations([entry for entry in now if entry.id not in fresh], now)
        explanations.edits = [Edit("unreadable ledger", mark, None)]
        return explanations
