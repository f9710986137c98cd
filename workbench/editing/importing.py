"""Brings in a file of rows: the labelled ones as cases, and the rest to the queue."""

from pathlib import Path
from typing import TypedDict

import polars as pl
from msgspec import structs
from polars import col

from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import count, some
from workbench.cases.copied_files import noted_as_imported
from workbench.cases.entered_values import cell_of
from workbench.cases.ids import digests
from workbench.cases.model import sample_rows
from workbench.cases.read import read_path
from workbench.cases.table import Table
from workbench.editing.changes import overridden
from workbench.editing.exporting import VERSION
from workbench.editing.files import CaseFiles
from workbench.editing.form import filled, unknown_labels
from workbench.editing.import_rows import cells_to_import, rows_to_import
from workbench.editing.import_splits import split_labelled, split_unlabelled, with_queued_splits
from workbench.editing.label_log import LabelLog
from workbench.editing.new_faults import new_label_cautions
from workbench.editing.new_ids import new_ids
from workbench.editing.proposal import Proposal
from workbench.editing.queue import QUEUE_FORMAT, Queue, QueueItem, case_item, now
from workbench.editing.snapshot import CaseSnapshot
from workbench.editing.waiting import Waiting
from workbench.hygiene.draft_check import Cells
from workbench.hygiene.labels import likely_meant
from workbench.hygiene.repeats import CONFLICTING
from workbench.suite.reading import PLAIN, ReadOptions

_NAMED = 10  # How many dropped rows are listed.


class _Dropped(TypedDict):
    line: int
    why: str


def import_file(
    snapshot: CaseSnapshot,
    path: Path,
    *,
    split: str | None = None,
    share: float | None = None,
    columns: dict[str, str] | None = None,
    labelled_by: str | None = None,
    options: ReadOptions = PLAIN,
    sample: int | None = None,
    force: bool = False,
) -> Proposal:
    """`columns` gives, for a column of the cases, the file's name for it. A new label needs `force`."""
    table = _read(snapshot, path, options)
    files = snapshot.files()
    queue = Queue(snapshot.suite)
    values = cells_to_import(snapshot, table, columns or {})
    if VERSION in table.frame:
        files.notes.append("This file is an export. To apply its corrections, add --update.")
    rows = rows_to_import(snapshot, table, values, split)
    if sample is not None:
        rows = rows[sample_rows(rows.height, sample)]
    in_queue = Waiting(snapshot)
    waiting = in_queue.rows.filter(~col("second") & ~col("again"))
    rows = with_queued_splits(snapshot, rows, waiting)

    # Choose the rows to keep, and which of them are ready to be cases.
    contested = _contested(snapshot, rows)
    notes = _conflict_notes(contested, rows)
    contested = contested.filter(~col("id").is_in(list(in_queue.case_ids)))
    kept = _one_row_for_each_new_input(snapshot, rows)
    slips = _likely_slips(snapshot, kept["label"])
    for slip, meant in slips.items():
        notes.append(f"Queued, not added: rows labelled {slip!r}, which resembles {meant!r}.")
    is_ready = _is_ready(snapshot, kept["label"], list(slips))
    # A row that comes again with a label is taken, and leaves the queue.
    kept = kept.filter(is_ready | ~col("key").is_in(waiting["key"].implode()))
    leaving_queue = waiting["id"].filter(waiting["key"].is_in(kept["key"].implode())).to_list()

    # Give each an id and a split.
    staying_in_queue = {item.id for item in queue.items} - set(leaving_queue)
    kept = _with_ids(snapshot, kept, list(staying_in_queue))
    to_add, split_notes = split_labelled(snapshot, values, kept.filter(is_ready), share)
    to_queue = split_unlabelled(snapshot, values, kept.filter(~is_ready), to_add, waiting, share)
    to_add = _with_patterned_ids(snapshot, to_add, kept["id"].to_list())
    notes += split_notes + _holdout_notes(snapshot, to_queue)

    # Add the cases, and queue the rest.
    unknown = unknown_labels(snapshot, _add_cases(files, values, to_add, labelled_by))
    entries = overridden(to_add["id"].head(_NAMED).to_list(), new_label_cautions(snapshot, unknown), force)
    if unknown:
        notes.append(f"{count(len(unknown), 'new label')}: {some(sorted(unknown))}.")
    items = _queue_items(snapshot, values, to_queue)
    items += [case_item(id) for id in contested["id"].unique(maintain_order=True)]
    also = queue.changed(add=items, drop=leaving_queue)
    if sample is None:
        also += noted_as_imported(snapshot.suite, path)
    # A row whose label differs is not dropped: it shares a place in the queue with the other rows of its input.
    differing = rows.filter(CONFLICTING, col("label").is_not_null(), col("key").is_in(to_queue["key"].implode()))
    logged: dict[str, object] = {}
    if leaving_queue:
        logged["left_queue"] = tuple(leaving_queue)
    unsure = _notes_on_rival_labels(snapshot, differing, to_queue)
    if unsure:
        logged["unsure"] = unsure

    # Account for every row of the file.
    used = pl.concat([kept["at"], contested["at"], differing["at"]]).unique()
    added = dict(to_add["split"].fill_null("").value_counts().sort("split").iter_rows())
    queued = len(used) - to_add.height
    dropped = rows.filter(~col("at").is_in(used.implode()))
    first_dropped = _first_dropped(snapshot, table, kept, dropped)
    return Proposal(
        files,
        f"imported {count(rows.height, 'row')}: {_tally(added, queued, dropped.height)}",
        entries=entries,
        also=also,
        notes=[*_dropped_notes(first_dropped, dropped.height), *notes],
        figures={"added": added, "queued": queued, "dropped": dropped.height, "first_dropped": first_dropped},
        logged=logged,
    )


def _read(snapshot: CaseSnapshot, path: Path, options: ReadOptions) -> Table:
    own = snapshot.suite.spec.reading
    options = structs.replace(
        options, graded=own.graded, lists=own.lists, label_columns=own.label_columns, unlabelled=True
    )
    return read_path(TrackedFiles(Path()), str(path), options)


def _one_row_for_each_new_input(snapshot: CaseSnapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """Of the file's own repeats, one with a label is kept. It loses that label if another repeat's differs."""
    is_case = col("key").is_in(snapshot.checker.rows["key"].implode())
    kept = (
        rows.filter(col("key").is_not_null() & ~is_case)
        .sort("label", nulls_last=True, maintain_order=True)
        .unique("key", keep="first", maintain_order=True)
        .sort("at")
    )
    has_two_labels = col("key").is_in(rows.filter(CONFLICTING)["key"].implode())
    return kept.with_columns(label=pl.when(~has_two_labels).then("label"))


def _likely_slips(snapshot: CaseSnapshot, labels: pl.Series) -> dict[str, str]:
    """The new labels that resemble a known one, each with that one."""
    known = snapshot.checker.labels
    slips = {}
    for label in set(snapshot.cases.kind().labels(labels)) - set(known):
        meant = likely_meant(label, known)
        if meant:
            slips[label] = meant
    return slips


def _is_ready(snapshot: CaseSnapshot, labels: pl.Series, slips: list[str]) -> pl.Expr:
    """A row can be a case if it has a label with no likely slip in it, or if the suite needs no label."""
    cases = snapshot.cases
    if not cases.label_column:
        return pl.lit(True)
    doubtful = labels.filter(cases.kind().having(labels, slips))
    return col("label").is_not_null() & ~col("label").is_in(doubtful.implode())


def _add_cases(files: CaseFiles, values: pl.DataFrame, rows: pl.DataFrame, labelled_by: str | None) -> list[Cells]:
    """Adds the rows to `files`, and returns the cells of each."""
    cases = files.cases
    in_file = values.drop("id", "split", "must_pass", strict=False)[rows["at"]]
    added: list[Cells] = []
    for row, given in zip(rows.iter_rows(named=True), in_file.iter_rows(named=True), strict=True):
        cells = {"labelled_by": labelled_by, **filled(given)}
        if cases.label_column:
            cells[cases.label_column] = cell_of(cases, row["label"])
        case = filled(cells)
        files.add(case, row["split"], row["must_pass"], row["id"], keep_id=row["id"] == row["given"])
        added.append(case)
    return added


def _queue_items(snapshot: CaseSnapshot, values: pl.DataFrame, rows: pl.DataFrame) -> list[QueueItem]:
    left_out = ["id", "split"]
    if snapshot.cases.label_column:
        left_out.append(snapshot.cases.label_column)
    in_file = values.drop(left_out, strict=False)[rows["at"]]
    left_before = LabelLog(snapshot.suite).left_queue
    items = []
    for id, split, cells in zip(rows["id"], rows["split"], in_file.iter_rows(named=True), strict=True):
        # Without a time, a row that has left the queue before would look like one that a merge has brought back.
        queued_at = now() if id in left_before else None
        items.append(QueueItem(QUEUE_FORMAT, id, filled(cells), split, at=queued_at))
    return items


def _holdout_notes(snapshot: CaseSnapshot, queued: pl.DataFrame) -> list[str]:
    if not snapshot.splits:
        return []
    drawn = int((queued["split"] == snapshot.splits[-1]).sum())
    if not drawn:
        return []
    return [f"Of the queued rows, {drawn:,} will go to the holdout, and are labelled one at a time."]


def _notes_on_rival_labels(snapshot: CaseSnapshot, differing: pl.DataFrame, queued: pl.DataFrame) -> dict[str, str]:
    """By id, a note for each queued row to which the file gives several labels."""
    if snapshot.cases.kind().quotes_input:
        return {}
    rivals = differing.group_by("key").agg(col("label").unique().sort().str.join(" and "))
    rivals = queued.select("id", "key").join(rivals, on="key").sort("id")
    return {id: f"the imported file gives it {labels}" for id, _, labels in rivals.rows()}


def _tally(added: dict[str, int], queued: int, dropped: int) -> str:
    parts = []
    added_in_all = sum(added.values())
    where = ", ".join(f"{number:,} to {split}" for split, number in added.items() if split)
    if where:
        parts.append(f"{added_in_all:,} added ({where})")
    elif added_in_all:
        parts.append(f"{added_in_all:,} added")
    if queued:
        parts.append(f"{queued:,} queued for a label")
    if dropped:
        parts.append(f"{dropped:,} dropped")
    return ", ".join(parts)


def _first_dropped(snapshot: CaseSnapshot, table: Table, kept: pl.DataFrame, dropped: pl.DataFrame) -> list[_Dropped]:
    first = dropped.head(_NAMED)
    return [
        _Dropped(line=table.line_of(at), why=_why_dropped(snapshot, table, kept, key))
        for at, key in first.select("at", "key").rows()
    ]


def _why_dropped(snapshot: CaseSnapshot, table: Table, kept: pl.DataFrame, key: str | None) -> str:
    if key is None:
        return "it has no input"
    row = snapshot.checker.rows["key"].index_of(key)
    if row is not None:
        return f"the same input as case {snapshot.cases.ids[row]}"
    row = kept["key"].index_of(key)
    if row is not None:
        return f"the same input as line {table.line_of(kept['at'][row])}"
    return "it is in the queue already"


def _dropped_notes(first: list[_Dropped], total: int) -> list[str]:
    notes = [f"Dropped line {row['line']:,}: {row['why']}." for row in first]
    if total > len(first):
        notes.append(f"Dropped {total - len(first):,} more.")
    return notes


def _contested(snapshot: CaseSnapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each case to whose input the file gives another label, and the row `at` which it does."""
    cases = snapshot.cases.meta.select("id", "label", key=snapshot.checker.rows["key"])
    differing = rows.drop_nulls("label").join(cases, on=["key", "label"], how="anti")
    return differing.join(cases, on="key").select("at", "id").sort("at", "id")


def _conflict_notes(contested: pl.DataFrame, rows: pl.DataFrame) -> list[str]:
    notes = []
    if not contested.is_empty():
        ids = contested["id"].unique().sort().to_list()
        notes.append(
            f"The file has another label for {some(ids)}. Each keeps its own until it is labelled in the queue."
        )
    with_two_labels = rows.filter(CONFLICTING)["key"].n_unique()
    if with_two_labels:
        notes.append(f"Queued, not added: {count(with_two_labels, 'input')} that the file gives two labels.")
    return notes


def _with_ids(snapshot: CaseSnapshot, rows: pl.DataFrame, queued: list[str]) -> pl.DataFrame:
    """A row keeps its id if that is free. Else it gets one from its input, so that two imports of a file agree."""
    taken = pl.concat([snapshot.cases.ids, pl.Series(queued, dtype=pl.String)]).implode()
    free = col("given").is_first_distinct() & ~col("given").is_in(taken)
    derived = "c" + digests(rows["key"])
    unique = pl.when(derived.is_in(taken)).then(derived + f"-{len(snapshot.cases)}").otherwise(derived)
    return rows.with_columns(id=pl.coalesce(pl.when(free).then("given"), unique))


def _with_patterned_ids(snapshot: CaseSnapshot, rows: pl.DataFrame, taken: list[str]) -> pl.DataFrame:
    """The rows that brought no id get one like those of their split."""
    ids = rows["id"].clone()
    with_derived_id = rows.with_row_index("place").filter(col("id").ne_missing(col("given")))
    for (split,), group in with_derived_id.group_by("split", maintain_order=True):
        seeds = group["id"].str.slice(1).to_list()
        made = pl.Series(new_ids(snapshot, split, seeds, taken))
        taken = [*taken, *made]
        is_free = ~made.is_in(snapshot.cases.ids.implode())
        ids = ids.scatter(group["place"], made.zip_with(is_free, group["id"]))
    return rows.with_columns(id=ids)
