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
    cases, queue = snapshot.cases, Queue(snapshot.suite)
    if cases.label_column is None:
        raise InputError("This suite has no `label`, so there is none to give a second time.")
    queued = Waiting(snapshot).case_ids
    picked = [id for id in cases.ids.gather(snapshot.rows(ids)) if id not in queued] if ids else []
    had = [*queued, *picked, *(entry.case for entry in of_kind(not_undone(read_ledger(snapshot.suite)), Opinion))]
    pool = cases.ids.filter(cases.in_split(None) & cases.meta["label"].is_not_null() & ~cases.ids.is_in(had))
    drawn = [pool[at] for at in random.sample(range(len(pool)), min(draw, len(pool)))]
    items = [case_item(id, second=True) for id in picked]
    items += [case_item(id, second=True, drawn=True) for id in drawn]
    what = f"queued {count(len(items), 'case')} for a second label"
    return Proposal(snapshot.files(), what, also=queue.changed(add=items), notes=["Somebody else should give it."])


def give(snapshot: CaseSnapshot, id: str, label: str, labelled_by: str, waiting: QueueItem | None = None) -> Proposal:
    [row] = snapshot.rows([id])
    first, second = snapshot.cases.meta["label"][row], in_current_spelling(snapshot.cases, [label])[0]
    if first is None or second is None:
        raise InputError(f"{id} needs a first label and a second.")
    by = user_name(snapshot.suite.root)
    opinion = Opinion(
        case=id,
        first=for_ledger(snapshot.cases, row, first),
        label=for_ledger(snapshot.cases, row, second),
        labelled_by=labelled_by,
        drawn=bool(waiting and waiting.drawn),
        blind=waiting is not None,
        by=by,
    )
    was, now = (snapshot.cases.kind().shown(value) for value in (first, second))
    first_by = LabelLog(snapshot.suite).labellers.get(id)
    notes = []
    if first != second:
        notes.append(f"It stays {given_by(was, first_by)}, not {given_by(now, by)}, until the dispute is settled.")
    if first == second and row in disputes(snapshot.cases, read_ledger(snapshot.suite)):
        notes.append("An earlier second label differs, so it stays disputed until that is settled.")
    if by and waiting and by == first_by:
        notes.append("You gave its first label too, so this says little about agreement.")
    files = snapshot.files()
    if first != second and _can_gain_id(snapshot, row):
        files.change(row, {})  # This writes the id down, so that the dispute follows the case through any edit.
    return Proposal(
        files,
        f"gave {id} a second label",
        [id],
        entries=[opinion],
        also=Queue(snapshot.suite).changed(drop=[id]) if waiting else [],
        notes=notes,
        message=f"{id}: both labels are {was}." if first == second else f"{id} is now disputed.",
        logged={"left_queue": (id,)} if waiting else {},
    )


def _can_gain_id(snapshot: CaseSnapshot, row: int) -> bool:
    cases = snapshot.cases
    has_id = "id" in cases.values and bool(cases.values["id"][row])
    return not has_id and snapshot.suite.spec.input is not None and is_editable(cases.tables[cases.meta["file"][row]])


def settle(snapshot: CaseSnapshot, id: str, label: str, reason: str) -> Proposal:
    if not reason.strip():
        raise InputError("Settling a dispute needs a reason.")
    cases, files = snapshot.cases, snapshot.files()
    lost = lost_disputes(cases, read_ledger(snapshot.suite)).get(id)
    if lost:
        entry = Resolution(case=id, first=lost.first, label=lost.first, reason=scrubbed(reason.strip()))
        notes = ["No case has this id now, so no label was changed. If the case is still here, check its label."]
        return Proposal(files, f"closed the dispute over {id}", entries=[entry], notes=notes)
    [row] = snapshot.rows([id])
    if (opinion := disputes(cases, read_ledger(snapshot.suite)).get(row)) is None:
        raise InputError(f"{id} is not disputed.")
    first, (second, chosen) = cases.meta["label"][row], in_current_spelling(cases, [opinion.label, label])
    if chosen is None or chosen not in (first, second):
        raise InputError(
            f"The dispute over {id} is between {cases.kind().shown(first)!r} and {cases.kind().shown(second)!r}."
        )
    if DIGEST.search(chosen):
        raise InputError(f"{id} no longer has the words of its second label. Edit the case to give it another label.")
    if chosen != first:
        files.change(row, {cases.label_column or "label": cell_of(cases, chosen)})
    was, now = (for_ledger(cases, row, value) for value in (first, chosen))
    entry = Resolution(case=id, first=was, label=now, reason=scrubbed(reason.strip()))
    what = f"settled {id} as {cases.kind().named(pl.Series([chosen]))[0]}"
    return Proposal(files, what, [id], entries=[entry], labelled=[] if chosen == first else [id])
