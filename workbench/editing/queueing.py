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
    queue, keys, split = Queue(snapshot.suite), snapshot.keys, dev_split(snapshot)
    known = pl.concat([snapshot.checker.rows["key"], keys([item.cells for item in queue.items if not item.is_case])])
    offered = keys(rows)
    new = (offered.is_first_distinct() & ~offered.is_in(known.drop_nulls().implode())).arg_true()[:most]
    items = [
        QueueItem(QUEUE_FORMAT, f"c{digest}", {**rows[at], ORIGIN: "answer"}, split, at=now())
        for at, digest in zip(new, digests(offered[new]), strict=True)
    ]
    notes = []
    if len(items) < (most or len(rows)):
        notes.append("The others are already cases, or already in the queue.")
    if items:
        notes.append(f"To label them: `workbench label {snapshot.suite.name} --queue`. They will go to {split}.")
    what, figures = f"queued {count(len(items), noun)}", {"queued": len(items)}
    return Proposal(snapshot.files(), what, also=queue.changed(add=items), notes=notes, figures=figures)


def _moved_spans(snapshot: CaseSnapshot, row: int, cells: Cells) -> Cells:
    """The case's fields of entities that give places in the text, with their places in its reworded `cells`."""
    cases, spec, moved = snapshot.cases, snapshot.suite.spec, {}
    for name in (name for name in spec.graded if cases.kind(name).quotes_input):
        entities = entities_in(cases.truth(name)[row] or "[]", None) or []
        if any(start is not None for _, _, start, _ in entities):
            values = cases.values[row].with_columns(pl.lit(text, pl.String).alias(key) for key, text in cells.items())
            entities = with_spans_moved(entities, cases.inputs[row], inputs_for(cases, values, spec.input)[0][0])
            text = json_text([dict(zip(("type", "value", "start", "end"), it, strict=True)) for it in entities])
            moved[column_key(name)] = typed_cell(cases, text, name)
    return moved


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
