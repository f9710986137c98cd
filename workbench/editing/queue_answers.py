"""Proposals that answer rows of the queue: label them, drop them, or say that one is unsure."""

import re
from collections.abc import Collection, Sequence

import polars as pl
from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.words import count, one_line
from workbench.cases.cells import flags
from workbench.editing import form, label_changes, second_labels
from workbench.editing.new_ids import new_ids, random_seed
from workbench.editing.proposal import Proposal
from workbench.editing.queue import TEMPORARY_ID, Queue, QueueItem
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import CaseDraft, Cells

_LEAKS = ("leak", "near_leak")


class Labelled(Struct, frozen=True):
    item: QueueItem
    answer: Cells
    """The graded fields that the author gave."""
    split: str | None


def label_rows(snapshot: CaseSnapshot, rows: Sequence[Labelled], by: str, new_labels: Collection[str] = ()) -> Proposal:
    """Makes cases of waiting rows. A label must be on the label list, or be one of the `new_labels` that the user made.

    A row that repeats a case is still saved, with a note, since the author has moved on by the time that it is written.
    """
    _refuse_unknown_labels(snapshot, [row.answer for row in rows], new_labels)
    drafts = _drafts(snapshot, rows, by)
    notes: list[str] = []
    if len(drafts) == 1:
        drafts[0], notes = _without_leak(snapshot, drafts[0])
    files = snapshot.files()
    for draft, id, row in zip(drafts, _ids(snapshot, rows, drafts), rows, strict=True):
        files.add(draft.cells, draft.split, draft.must_pass, id, keep_id=id == row.item.id)
    ids, _ = files.added_and_removed
    which = ids[0] if len(ids) == 1 else count(len(ids), "case")
    splits = {draft.split for draft in drafts}
    where = f" to {drafts[0].split}" if len(splits) == 1 and drafts[0].split else ""
    answered = [row.item.id for row in rows]
    return Proposal(
        files,
        f"added {which}{where}",
        ids,
        labelled=ids,
        also=Queue(snapshot.suite).changed(drop=answered),
        notes=notes,
        logged={"left_queue": tuple(answered)},
    )


def _without_leak(snapshot: CaseSnapshot, draft: CaseDraft) -> tuple[CaseDraft, list[str]]:
    """The draft, moved to dev if it would be a leak in the holdout, and its warnings as notes."""
    cautions = snapshot.checker.cautions(draft)
    notes = [caution.message for caution in cautions]
    would_leak = any(caution.kind in _LEAKS for caution in cautions)
    if not (would_leak and snapshot.checker.is_holdout(draft.split)):
        return draft, notes
    dev = snapshot.splits[0]
    return CaseDraft(draft.cells, dev), [f"It went to {dev}, since it would be a leak in the holdout.", *notes]


def answer(snapshot: CaseSnapshot, row: Labelled, by: str, new_labels: Collection[str] = ()) -> Proposal:
    """Gives one item of any kind its answer."""
    item = row.item
    if not item.is_case:
        return label_rows(snapshot, [row], by, new_labels)
    _refuse_unknown_labels(snapshot, [row.answer], new_labels)
    label = row.answer[snapshot.cases.label_column or ""] or ""
    if item.second:
        return second_labels.give(snapshot, item.id, label, by, item)
    return label_changes.label_again(snapshot, item.id, label)


def _refuse_unknown_labels(snapshot: CaseSnapshot, answers: Sequence[Cells], new_labels: Collection[str]) -> None:
    """The list on the screen may be out of date, as after a rename in another terminal."""
    unknown = form.unknown_labels(snapshot, answers).keys() - set(new_labels)
    if unknown:
        raise InputError(f"{one_line(min(unknown), 40)!r} is not on the label list.")


def _drafts(snapshot: CaseSnapshot, rows: Sequence[Labelled], by: str) -> list[CaseDraft]:
    # Many rows have the same answer, which is checked and spelled once.
    spelled: dict[object, Cells] = {}
    drafts = []
    for row in rows:
        cells = {**row.item.cells, **row.answer, "labelled_by": by}
        key = tuple(row.answer.items())
        if key not in spelled:
            checked = form.checked(snapshot, CaseDraft(cells)).cells
            spelled[key] = {name: checked[name] for name in row.answer}
        cells |= spelled[key]
        flag = cells.pop("must_pass", None)
        must_pass = bool(flag) and bool(flags(pl.Series([flag]))[0])
        cells = {name: cell for name, cell in cells.items() if cell}
        drafts.append(CaseDraft(cells, row.split, must_pass))
    return drafts


def _ids(snapshot: CaseSnapshot, rows: Sequence[Labelled], drafts: Sequence[CaseDraft]) -> list[str]:
    """A row keeps the id that it was imported with, since recorded answers and the user's own tools refer to it."""
    ids = [row.item.id for row in rows]
    in_use = set(snapshot.cases.ids.filter(snapshot.cases.ids.is_in(ids)))
    lacking: dict[str | None, list[int]] = {}  # By split, the places of the rows that need an id.
    for at, id in enumerate(ids):
        if id in in_use or re.fullmatch(TEMPORARY_ID, id):
            lacking.setdefault(drafts[at].split, []).append(at)
    for split, places in lacking.items():
        seeds = [random_seed() for _ in places]
        for at, id in zip(places, new_ids(snapshot, split, seeds, taken=ids), strict=True):
            ids[at] = id
    return ids


def drop(snapshot: CaseSnapshot, ids: Sequence[str]) -> Proposal:
    queue_writes = Queue(snapshot.suite).changed(drop=ids)
    what = f"dropped {count(len(ids), 'row')} from the queue"
    return Proposal(snapshot.files(), what, also=queue_writes, logged={"left_queue": tuple(ids)})


def mark_unsure(snapshot: CaseSnapshot, id: str, note: str) -> Proposal:
    """The row stays in the queue, in the list of unsure rows. The label log keeps the note."""
    return Proposal(snapshot.files(), "set a row aside as unsure", logged={"unsure": {id: scrubbed(note.strip())}})
