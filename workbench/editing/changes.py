"""Proposals to add, edit, move, relabel and delete cases. `CaseEditor.apply` judges and writes them."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.cases.entered_values import cell_of, example, values_of
from workbench.editing.files import CaseRow
from workbench.editing.form import checked, draft_of, unknown_labels
from workbench.editing.new_faults import new_labels, new_leaks
from workbench.editing.new_ids import new_id
from workbench.editing.proposal import Proposal, Refused
from workbench.editing.queue import TEMPORARY_ID, Queue
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import CaseDraft, DraftWarning
from workbench.ledger.case_entries import Forced
from workbench.ledger.file import Entry


def add(
    snapshot: CaseSnapshot, draft: CaseDraft, *, force: bool = False, waiting: str | None = None, confirmed: bool = True
) -> Proposal:
    """`waiting` is the id of this case's row in the queue. A new label needs `force`, unless it is `confirmed`."""
    files = snapshot.files()
    draft = checked(snapshot, draft)
    cells = {key: value for key, value in draft.cells.items() if value is not None}
    given_id = cells.pop("id", "").strip()
    if given_id and given_id in snapshot.cases.ids:
        raise InputError(f"The id {given_id!r} is taken.")
    id = given_id or _id_for(snapshot, draft, waiting)

    cautions = snapshot.checker.cautions(draft)
    warns_of_label = any(caution.kind == "similar_label" for caution in cautions)
    if not confirmed and not warns_of_label:
        cautions += new_labels(snapshot, [cells])
    entries = overridden([id], cautions, force)

    files.add(cells, draft.split, draft.must_pass, id, keep_id=bool(given_id or entries))
    added, _ = files.added_and_removed
    id = added[0]  # A file with no `id` column derives the id from the row.
    if cautions:
        notes = [caution.message for caution in cautions]
    else:
        notes = [f"{one_line(label, 40)!r} is a new label." for label in unknown_labels(snapshot, [cells])]
    what = f"added {id}"
    if draft.split:
        what += f" to {draft.split}"
    if draft.must_pass:
        what += ", must-pass"
    queue_writes = Queue(snapshot.suite).changed(drop=[waiting]) if waiting else []
    logged = {"left_queue": (waiting,)} if waiting else {}
    return Proposal(files, what, [id], entries=entries, labelled=[id], also=queue_writes, notes=notes, logged=logged)


def _id_for(snapshot: CaseSnapshot, draft: CaseDraft, waiting: str | None) -> str:
    """A row keeps the id that it was imported with, since recorded answers and the user's own tools refer to it."""
    if waiting and waiting not in snapshot.cases.ids and not re.fullmatch(TEMPORARY_ID, waiting):
        return waiting
    return new_id(snapshot, draft.split)


def edit(snapshot: CaseSnapshot, id: str, before: CaseDraft, after: CaseDraft, *, force: bool = False) -> Proposal:
    """Writes only what differs from `before`, the case as it was opened."""
    [row] = snapshot.rows([id])
    files = snapshot.files()
    current = draft_of(snapshot, row)
    on_disk = _as_row(checked(snapshot, current))
    opened = _as_row(checked(snapshot, before))
    wanted = _as_row(checked(snapshot, after))
    changes = {key: value for key, value in wanted.items() if value != opened.get(key)}
    if not changes:
        return Proposal(files, f"left {id} unchanged", [id])
    for key in changes:
        if on_disk.get(key) != opened.get(key):
            raise InputError(f"Somebody has changed the {key} of {id} meanwhile, so nothing was written.")
    entries = overridden([id], new_cautions(snapshot, id, current, after), force)
    files.change(row, changes)
    labelled = [id] if snapshot.cases.label_column in changes else []
    return Proposal(files, f"edited {id}", [id], entries=entries, labelled=labelled, message=f"Saved {id}.")


def new_cautions(snapshot: CaseSnapshot, id: str, before: CaseDraft, after: CaseDraft) -> list[DraftWarning]:
    """The warnings that a change causes. A warning that the case already had is no reason to refuse the change."""
    cautions_before = snapshot.checker.cautions(before, id)
    cautions_after = snapshot.checker.cautions(after, id)
    old = {(caution.kind, caution.others) for caution in cautions_before}
    return [caution for caution in cautions_after if (caution.kind, caution.others) not in old]


def move(
    snapshot: CaseSnapshot, ids: Sequence[str], split: str, *, force: bool = False, check: bool = True
) -> Proposal:
    """`check` is False for hygiene's own fixes, since the audit runs again after them."""
    cases = snapshot.cases
    files = snapshot.files()
    target = snapshot.split_named(split)
    if target is None:
        raise InputError("These cases have no `split` column, so there is nowhere to move one.")
    rows = [row for row in snapshot.rows(ids) if cases.meta["split"][row] != target]
    if not rows:
        return Proposal(files, "moved nothing", message=f"Already in {target}: {some(ids)}.")
    moved = cases.ids.gather(rows).to_list()
    for row in rows:
        files.change(row, {"split": target})
    leaks: list[DraftWarning] = []
    if check:
        to_holdout = snapshot.checker.is_holdout(target)
        crossing = [cases.ids[row] for row in rows if cases.meta["holdout"][row] != to_holdout]
        leaks.extend(new_leaks(snapshot, files.result, crossing))
    entries = overridden(moved, leaks, force)
    return Proposal(files, f"moved {_named(moved)} to {target}", moved, entries=entries)


def delete(snapshot: CaseSnapshot, ids: Sequence[str]) -> Proposal:
    files = snapshot.files()
    for row in snapshot.rows(ids):
        files.remove(row)
    return Proposal(files, f"deleted {_named(ids)}", ids)


def relabel(snapshot: CaseSnapshot, labels: Mapping[str, str]) -> Proposal:
    """Gives cases, by id, other labels."""
    cases = snapshot.cases
    files = snapshot.files()
    if cases.label_column is None:
        raise InputError("This suite has no `label`, so there is none to change.")
    if not cases.kind().single:
        labels = dict(zip(labels, values_of(cases, labels.values()), strict=True))
        for id, value in labels.items():
            if value is None:
                raise InputError(f"The new {cases.label_column} of {id} cannot be read. {example(cases)}")
    ids = []
    for row in snapshot.rows(list(labels)):
        id = cases.ids[row]
        if cases.meta["label"][row] != labels[id]:
            files.change(row, {cases.label_column: cell_of(cases, labels[id])})
            ids.append(id)
    what = f"relabelled {_named(ids)}"
    given = pl.Series([labels[id] for id in ids], dtype=pl.String)
    names = set(cases.kind().named(given))
    if len(names) == 1:
        what += f" as {names.pop()}"
    return Proposal(files, what, ids, labelled=ids)


def _named(ids: Sequence[str]) -> str:
    if 0 < len(ids) <= 2:
        return some(ids)
    return count(len(ids), "case")


def _as_row(draft: CaseDraft) -> CaseRow:
    return {**draft.cells, "split": draft.split, "must_pass": draft.must_pass}


def overridden(ids: list[str], cautions: list[DraftWarning], force: bool) -> list[Entry]:
    """Raises `Refused` if a warning blocks the change. With `force`, returns the ledger entry for the override."""
    blocking = [caution for caution in cautions if caution.blocks]
    if blocking and not force:
        raise Refused(blocking)
    noted = [caution for caution in cautions if caution.blocks or caution.kind == "seen_answer"]
    if not noted:
        return []
    kinds = dict.fromkeys(caution.kind for caution in noted)
    others = dict.fromkeys(other for caution in noted for other in caution.others)
    return [Forced(cases=tuple(ids), warnings=tuple(kinds), others=tuple(others))]
