"""Second, blind labels, and the disputes that come of them."""

import random
from collections.abc import Sequence

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.editing.changes import spent_by_edit, spent_notes
from workbench.editing.editor import CaseEditor, Done
from workbench.editing.queue import FORMAT, Queue, Waiting
from workbench.ledger.case_history import as_spelled, disputes, standing
from workbench.ledger.cases import Opinion, Resolution
from workbench.ledger.file import Entry, of_kind
from workbench.result.result import Result


def ask(desk: CaseEditor, ids: Sequence[str] = (), draw: int = 0) -> Done:
    """Queues these cases for a second label, and `draw` more of the gated ones by lot."""
    with desk.writing() as (shelf, ledger, files):
        cases, queue = shelf.cases, Queue(shelf.suite)
        if cases.label_column is None:
            raise InputError("This suite has no `label`, so there is none to give a second time.")
        queued = {item.id for item in queue.items if item.second}
        picked = [id for id in cases.ids.gather(shelf.rows(ids)) if id not in queued] if ids else []
        had = [*queued, *picked, *(entry.case for entry in of_kind(standing(ledger), Opinion))]
        pool = cases.ids.filter(cases.in_split(None) & cases.meta["label"].is_not_null() & ~cases.ids.is_in(had))
        drawn = [pool[at] for at in random.sample(range(len(pool)), min(draw, len(pool)))]
        items = [Waiting(FORMAT, id, second=True) for id in picked]
        items += [Waiting(FORMAT, id, second=True, drawn=True) for id in drawn]
        desk.commit(files, f"asked for {count(len(items), 'second label')}", also=queue.changed(add=items))
    return Done(f"Queued {count(len(items), 'case')} for a second label.", notes=["Somebody else should give it."])


def give(desk: CaseEditor, id: str, label: str, labelled_by: str, waiting: Waiting | None = None) -> Done:
    with desk.writing() as (shelf, _, files):
        [row] = shelf.rows([id])
        first, second = shelf.cases.meta["label"][row], as_spelled(shelf.cases, [label])[0]
        if first is None or second is None:
            raise InputError(f"{id} needs a first label and a second.")
        drawn = bool(waiting and waiting.drawn)
        opinion = Opinion(case=id, first=first, label=second, labelled_by=labelled_by, drawn=drawn)
        taken = Queue(shelf.suite).changed(drop=[id]) if waiting else []
        desk.commit(files, f"gave {id} a second label", [opinion], also=taken)
    if first == second:
        return Done(f"{id}: both labels are {first}.")
    return Done(f"{id} is now disputed.", notes=[f"It stays {first}, not {second}, until that is settled."])


def settle(desk: CaseEditor, id: str, label: str, reason: str, result: Result | None) -> Done:
    """A wrong label is no failure of the system, so a correction that a blind check by lot found spends nothing.

    A case that somebody picked may have been picked for failing, so correcting that one is an edit like any other.
    """
    if not reason.strip():
        raise InputError("Settling a dispute needs a reason.")
    with desk.writing() as (shelf, ledger, files):
        cases, [row] = shelf.cases, shelf.rows([id])
        if (opinion := disputes(cases, ledger).get(row)) is None:
            raise InputError(f"{id} is not disputed.")
        first, (second, chosen) = cases.meta["label"][row], as_spelled(cases, [opinion.label, label])
        if chosen is None or chosen not in (first, second):
            raise InputError(f"The dispute over {id} is between {first!r} and {second!r}.")
        entries: list[Entry] = [Resolution(case=id, first=first, label=chosen, reason=reason.strip())]
        if chosen != first:
            files.change(row, {cases.label_column or "label": chosen})
            if cases.meta["holdout"][row] and not opinion.drawn:
                entries += spent_by_edit(shelf, [*ledger, *entries], [row], result)
        desk.commit(files, f"settled {id}", entries)
    return Done(f"{id} is settled as {chosen}.", [id], [*spent_notes(entries), *files.notes])
