"""Proposals that put inputs in the queue or keep a rewording. A system's answer led to each, so each goes to dev."""

from collections.abc import Sequence

import polars as pl

from workbench.base.errors import InputError
from workbench.base.json_text import json_text
from workbench.base.words import column_key, count
from workbench.cases.entered_values import typed_cell
from workbench.cases.ids import digests
from workbench.cases.kinds.items import entities_in
from workbench.cases.load import inputs_for
from workbench.cases.rewordings import with_spans_moved
from workbench.editing import changes
from workbench.editing.form import draft_of
from workbench.editing.proposal import Proposal, Refused
from workbench.editing.queue import QUEUE_FORMAT, Queue, QueueItem, now
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import ORIGIN, CaseDraft, Cells
from workbench.hygiene.texts import REWORDS

DRAFTED_BY = "drafted_by"
"""The column that names the model which wrote a case's input."""


def dev_split(snapshot: CaseSnapshot) -> str:
    if not snapshot.splits:
        raise InputError("This needs a dev split: cases chosen by a system's answers must stay out of the holdout.")
    return snapshot.splits[0]


def queue_inputs(snapshot: CaseSnapshot, rows: Sequence[Cells], noun: str, most: int | None = None) -> Proposal:
    """Queues the first `most` rows whose input is neither a case nor in the queue. `noun` says what one row is."""
    queue = Queue(snapshot.suite)
    split = dev_split(snapshot)
    queued = snapshot.keys([item.cells for item in queue.items if not item.is_case])
    known = pl.concat([snapshot.checker.rows["key"], queued]).drop_nulls()
    offered = snapshot.keys(rows)
    is_new = offered.is_first_distinct() & ~offered.is_in(known.implode())
    chosen = is_new.arg_true()[:most]
    items = []
    for at, digest in zip(chosen, digests(offered[chosen]), strict=True):
        cells = {**rows[at], ORIGIN: "answer"}
        items.append(QueueItem(QUEUE_FORMAT, f"c{digest}", cells, split, at=now()))
    notes = []
    if len(items) < (most or len(rows)):
        notes.append("The others are already cases, or already in the queue.")
    if items:
        notes.append(f"To label them: `workbench label {snapshot.suite.name} --queue`. They will go to {split}.")
    what = f"queued {count(len(items), noun)}"
    return Proposal(snapshot.files(), what, also=queue.changed(add=items), notes=notes, figures={"queued": len(items)})


def _moved_spans(snapshot: CaseSnapshot, row: int, cells: Cells) -> Cells:
    """The case's fields of entities that give places in the text, with their places in its reworded `cells`."""
    cases = snapshot.cases
    moved = {}
    for name in snapshot.suite.spec.graded:
        if not cases.kind(name).quotes_input:
            continue
        entities = entities_in(cases.truth(name)[row] or "[]", None) or []
        if all(start is None for _, _, start, _ in entities):
            continue
        entities = with_spans_moved(entities, cases.inputs[row], _reworded_input(snapshot, row, cells))
        records = [dict(zip(("type", "value", "start", "end"), entity, strict=True)) for entity in entities]
        moved[column_key(name)] = typed_cell(cases, json_text(records), name)
    return moved


def _reworded_input(snapshot: CaseSnapshot, row: int, cells: Cells) -> str:
    """What a system would be given for this case, if it had these cells."""
    new_cells = [pl.lit(text, pl.String).alias(key) for key, text in cells.items()]
    values = snapshot.cases.values[row].with_columns(new_cells)
    inputs, _ = inputs_for(snapshot.cases, values, snapshot.suite.spec.input)
    text: str = inputs[0]
    return text


def keep_rewording(snapshot: CaseSnapshot, source: str, cells: Cells) -> Proposal:
    """Adds a dev case with these input cells and its source's labels. It is in its source's group."""
    [row] = snapshot.rows([source])
    if snapshot.cases.meta["holdout"][row]:
        raise InputError(f"{source} is in the holdout, so a rewording of it in dev would be a leak.")
    original = {key: value for key, value in draft_of(snapshot, row).cells.items() if key != "id"}
    reworded = {**original, **cells, **_moved_spans(snapshot, row, cells)}
    draft = CaseDraft({**reworded, REWORDS: source, ORIGIN: "answer"}, dev_split(snapshot))
    values = snapshot.cases.values
    if REWORDS in values and not values.filter(**{REWORDS: source}, **cells).is_empty():
        raise InputError("This rewording is a case already.")
    try:
        return changes.add(snapshot, draft)
    except Refused as refused:
        raise InputError(f"Nothing was written. {refused.cautions[0].message}") from None
