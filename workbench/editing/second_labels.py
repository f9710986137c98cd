"""Proposals about second, blind labels, and the disputes that come of them."""

import random
from collections.abc import Sequence

import polars as pl

from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.words import count
from workbench.cases.entered_values import cell_of
from workbench.cases.read import is_editable
from workbench.editing.label_log import LabelLog, given_by
from workbench.editing.labeller import user_name
from workbench.editing.proposal import Proposal
from workbench.editing.queue import Queue, QueueItem, case_item
from workbench.editing.snapshot import CaseSnapshot
from workbench.editing.waiting import Waiting
from workbench.ledger.case_entries import Opinion, Resolution
from workbench.ledger.case_history import disputes, in_current_spelling, lost_disputes, not_undone
from workbench.ledger.entity_values import DIGEST, for_ledger
from workbench.ledger.file import of_kind, read_ledger


def ask_for(snapshot: CaseSnapshot, ids: Sequence[str] = (), draw: int = 0) -> Proposal:
    """Queues these cases for a second label, and `draw` more, chosen at random from the gated cases."""
    cases = snapshot.cases
    queue = Queue(snapshot.suite)
    if cases.label_column is None:
        raise InputError("This suite has no `label`, so there is none to give a second time.")
    queued = Waiting(snapshot).case_ids
    named = cases.ids.gather(snapshot.rows(ids)).to_list() if ids else []
    picked = [id for id in named if id not in queued]
    opinions = of_kind(not_undone(read_ledger(snapshot.suite)), Opinion)
    already_asked = [*queued, *picked, *(opinion.case for opinion in opinions)]
    can_be_drawn = cases.in_split(None) & cases.meta["label"].is_not_null() & ~cases.ids.is_in(already_asked)
    pool = cases.ids.filter(can_be_drawn)
    places = random.sample(range(len(pool)), min(draw, len(pool)))
    drawn = [pool[at] for at in places]
    items = [case_item(id, second=True) for id in picked]
    items += [case_item(id, second=True, drawn=True) for id in drawn]
    what = f"queued {count(len(items), 'case')} for a second label"
    return Proposal(snapshot.files(), what, also=queue.changed(add=items), notes=["Somebody else should give it."])


def give(snapshot: CaseSnapshot, id: str, label: str, labelled_by: str, waiting: QueueItem | None = None) -> Proposal:
    """Records a second label. It is blind if it answers the item `waiting` in the queue."""
    cases = snapshot.cases
    [row] = snapshot.rows([id])
    first = cases.meta["label"][row]
    [second] = in_current_spelling(cases, [label])
    if first is None or second is None:
        raise InputError(f"{id} needs a first label and a second.")
    by = user_name(snapshot.suite.root)
    opinion = Opinion(
        case=id,
        first=for_ledger(cases, row, first),
        label=for_ledger(cases, row, second),
        labelled_by=labelled_by,
        drawn=bool(waiting and waiting.drawn),
        blind=waiting is not None,
        by=by,
    )
    first_by = LabelLog(snapshot.suite).labellers.get(id)
    files = snapshot.files()
    # A blind label does this even if it agrees, or a note on a new column would give away that it differs.
    if (waiting or first != second) and _can_gain_id(snapshot, row):
        files.change(row, {})  # This writes the id down, so that a dispute follows the case through any edit.
    first_shown = cases.kind().shown(first)
    message = None
    notes = []
    if waiting:
        # The answer can still be corrected on the card, so nothing may say whether it agrees with the first.
        if by and by == first_by:
            notes.append("You gave its first label too, so this says little about agreement.")
    elif first == second:
        message = f"{id}: both labels are {first_shown}."
    else:
        message = f"{id} is now disputed."
        rival = given_by(cases.kind().shown(second), by)
        notes.append(f"It stays {given_by(first_shown, first_by)}, not {rival}, until the dispute is settled.")
    if (waiting or first == second) and row in disputes(cases, read_ledger(snapshot.suite)):
        notes.append("An earlier second label differs, so it stays disputed until that is settled.")
    queue_writes = Queue(snapshot.suite).changed(drop=[id]) if waiting else []
    logged = {"left_queue": (id,)} if waiting else {}
    what = f"gave {id} a second label"
    return Proposal(
        files, what, [id], entries=[opinion], also=queue_writes, notes=notes, message=message, logged=logged
    )


def _can_gain_id(snapshot: CaseSnapshot, row: int) -> bool:
    cases = snapshot.cases
    has_id = "id" in cases.values and bool(cases.values["id"][row])
    if has_id or snapshot.suite.spec.input is None:
        return False
    return is_editable(cases.tables[cases.meta["file"][row]])


def settle(snapshot: CaseSnapshot, id: str, label: str, reason: str) -> Proposal:
    if not reason.strip():
        raise InputError("Settling a dispute needs a reason.")
    reason = scrubbed(reason.strip())
    cases = snapshot.cases
    files = snapshot.files()
    ledger = read_ledger(snapshot.suite)
    lost = lost_disputes(cases, ledger).get(id)
    if lost:
        entry = Resolution(case=id, first=lost.first, label=lost.first, reason=reason)
        notes = ["No case has this id now, so no label was changed. If the case is still here, check its label."]
        return Proposal(files, f"closed the dispute over {id}", entries=[entry], notes=notes)

    [row] = snapshot.rows([id])
    opinion = disputes(cases, ledger).get(row)
    if opinion is None:
        raise InputError(f"{id} is not disputed.")
    kind = cases.kind()
    first = cases.meta["label"][row]
    second, chosen = in_current_spelling(cases, [opinion.label, label])
    if chosen is None or chosen not in (first, second):
        raise InputError(f"The dispute over {id} is between {kind.shown(first)!r} and {kind.shown(second)!r}.")
    if DIGEST.search(chosen):
        raise InputError(f"{id} no longer has the words of its second label. Edit the case to give it another label.")
    labelled = []
    if chosen != first:
        files.change(row, {cases.label_column or "label": cell_of(cases, chosen)})
        labelled.append(id)
    entry = Resolution(
        case=id, first=for_ledger(cases, row, first), label=for_ledger(cases, row, chosen), reason=reason
    )
    [name] = kind.named(pl.Series([chosen]))
    return Proposal(files, f"settled {id} as {name}", [id], entries=[entry], labelled=labelled)
