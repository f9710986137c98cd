"""Which ledger entries excuse a difference: only new ones, and only for that very change."""

from collections.abc import Sequence

import msgspec
from msgspec import structs

from workbench.ledger.changes import Change, Edit
from workbench.ledger.file import Entry
from workbench.run.release.model import Difference, Explanation
from workbench.seen import fingerprint


def lost_entries(then: Sequence[Entry], now: Sequence[Entry]) -> list[Edit]:
    kept = {entry.id: entry for entry in now}
    lost = [entry for entry in then if kept.get(entry.id) != entry]
    if not lost:
        return []
    before, after = (fingerprint(msgspec.json.encode(side)) for side in (lost, [kept.get(was.id) for was in lost]))
    named = tuple(f"{entry.title} of {entry.at[:10]}" for entry in lost[:8])
    return [Edit("ledger entries lost or altered", before, after, cases=named, total=len(lost))]


class Cover:
    def __init__(self, then: Sequence[Entry], now: Sequence[Entry]) -> None:
        old = {entry.id for entry in then}
        self._steps: dict[str, list[tuple[Edit, Change]]] = {}
        for entry in now:
            if isinstance(entry, Change) and entry.id not in old and entry.reason.strip() and entry.role.strip():
                for edit in entry.edits:
                    self._steps.setdefault(edit.what, []).append((edit, entry))

    def difference(self, edit: Edit, needs_entry: bool) -> Difference:
        """Follows the entries, oldest first, from the old value. One way must end at today's."""
        ways: dict[str | None, list[tuple[Edit, Change]]] = {}
        for step, change in self._steps.get(edit.what, ()):
            if step.before == edit.before:
                ways[step.after] = [(step, change)]
            elif step.before in ways:
                ways[step.after] = [*ways.pop(step.before), (step, change)]
        if (chain := ways.get(edit.after)) is None:
            return Difference(edit, needs_entry)
        eased = edit.eased_while_failing or any(step.eased_while_failing for step, _ in chain)
        whys = tuple(Explanation(change.reason, change.role, change.at) for _, change in chain)
        return Difference(structs.replace(edit, eased_while_failing=eased), needs_entry, whys)
