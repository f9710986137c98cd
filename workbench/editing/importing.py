"""Brings in a file of rows: the labelled ones as cases, and the rest to the queue."""

from pathlib import Path
from typing import Any

import polars as pl
from msgspec import structs
from polars import col

from workbench.base.errors import InputError, suggest
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key, count, some
from workbench.cases.cells import flags
from workbench.cases.copied_files import noted_as_imported
from workbench.cases.entered_values import cell_of, example, values_of
from workbench.cases.ids import digests
from workbench.cases.model import column_of, sample_rows
from workbench.cases.read import read_path
from workbench.cases.spelling import trimmed
from workbench.cases.table import Table
from workbench.editing.changes import overridden
from workbench.editing.exporting import LABELLER, VERSION
from workbench.editing.form import unknown_labels
from workbench.editing.label_log import LabelLog
from workbench.editing.new_faults import new_labels
from workbench.editing.new_ids import new_ids
from workbench.editing.proposal import Proposal
from workbench.editing.queue import QUEUE_FORMAT, Queue, QueueItem, case_item, now
from workbench.editing.snapshot import CaseSnapshot
from workbench.editing.waiting import Waiting
from workbench.hygiene.draft_check import ORIGIN
from workbench.hygiene.labels import likely_meant
from workbench.hygiene.repeats import CONFLICTING
from workbench.hygiene.splitting import to_holdout
from workbench.hygiene.texts import groups_of
from workbench.suite.reading import PLAIN, ReadOptions
from workbench.suite.template import input_columns

_NAMED = 10  # How many dropped rows are listed.
_PLACED = ("key", "group", "holdout")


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
    own = snapshot.suite.spec.reading
    options = structs.replace(
        options, graded=own.graded, lists=own.lists, label_columns=own.label_columns, unlabelled=True
    )
    table = read_path(TrackedFiles(Path()), str(path), options)
    files = snapshot.files()
    cases, queue = snapshot.cases, Queue(snapshot.suite)
    values = _with_fields_read(snapshot, table, _renamed(snapshot, table, columns or {}))
    if VERSION in table.frame:
        files.notes.append("This file is an export. To apply its corrections, add --update.")
    rows = _facts(snapshot, values, table, split)
    if sample is not None:
        rows = rows[sample_rows(rows.height, sample)]
    queued_now = Waiting(snapshot)
    waiting = queued_now.rows.filter(~col("second") & ~col("again"))
    rows = _as_queued(snapshot, rows, waiting)
    there = col("key").is_in(snapshot.checker.rows["key"].implode())
    # Of the file's own repeats, one with a label is kept.
    kept = rows.filter(col("key").is_not_null() & ~there).sort("label", nulls_last=True, maintain_order=True)
    kept = kept.unique("key", keep="first", maintain_order=True).sort("at")
    contested = _contested(snapshot, rows)
    notes = _conflicts(contested, rows)
    contested = contested.filter(~col("id").is_in(list(queued_now.case_ids)))
    conflicting = rows.filter(CONFLICTING)["key"]
    kept = kept.with_columns(label=pl.when(~col("key").is_in(conflicting.implode())).then("label"))
    doubtful = {
        label: like
        for label in set(cases.kind().labels(kept["label"])) - set(snapshot.checker.labels)
        if (like := likely_meant(label, snapshot.checker.labels))
    }
    notes += [f"Queued, not added: rows labelled {new!r}, which resembles {old!r}." for new, old in doubtful.items()]
    slips = kept["label"].filter(cases.kind().having(kept["label"], list(doubtful))).implode()
    ready = col("label").is_not_null() & ~col("label").is_in(slips) if cases.label_column else pl.lit(True)
    # A row that comes again with a label is taken, and leaves the queue.
    kept = kept.filter(ready | ~col("key").is_in(waiting["key"].implode()))
    labelled = waiting["id"].filter(waiting["key"].is_in(kept["key"].implode())).to_list()
    kept = _with_ids(snapshot, kept, list({item.id for item in queue.items} - set(labelled)))
    new = _with_splits(snapshot, values, kept.filter(ready), share, notes)
    later = _drawn(snapshot, values, kept.filter(~ready), new, waiting, share)
    new = _with_patterned_ids(snapshot, new, kept["id"].to_list())
    cells, filled_rows = values.drop("id", "split", "must_pass", strict=False), []
    for row, its in zip(new.iter_rows(named=True), cells[new["at"]].iter_rows(named=True), strict=True):
        its = {"labelled_by": labelled_by} | {key: value for key, value in its.items() if value is not None}
        its |= {cases.label_column: cell_of(cases, row["label"])} if cases.label_column else {}
        filled = {key: value for key, value in its.items() if value is not None}
        files.add(filled, row["split"], row["must_pass"], row["id"], keep_id=row["id"] == row["given"])
        filled_rows.append(filled)
    entries = overridden(new["id"].head(_NAMED).to_list(), list(new_labels(snapshot, filled_rows)), force)
    items = [
        QueueItem(QUEUE_FORMAT, id, {key: value for key, value in its.items() if value is not None}, requested)
        for (id, requested), its in zip(
            later.select("id", "split").iter_rows(),
            values.drop("id", "split", cases.label_column or "id", strict=False)[later["at"]].iter_rows(named=True),
            strict=True,
        )
    ]
    left_before = LabelLog(snapshot.suite).left_queue
    items = [structs.replace(item, at=now()) if item.id in left_before else item for item in items]
    drawn = int((later["split"] == snapshot.splits[-1]).sum()) if snapshot.splits else 0
    if drawn:
        notes.append(f"Of the queued rows, {drawn:,} will go to the holdout, and are labelled one at a time.")
    items += [case_item(id) for id in contested["id"].unique(maintain_order=True)]
    if fresh := sorted(unknown_labels(snapshot, filled_rows)):
        notes.append(f"{count(len(fresh), 'new label')}: {some(fresh)}.")
    added = dict(new["split"].fill_null("").value_counts().sort("split").iter_rows())
    # A row whose label differs is not dropped: it shares a place in the queue with the other rows of its input.
    differing = rows.filter(CONFLICTING, col("label").is_not_null(), col("key").is_in(later["key"].implode()))
    taken = pl.concat([kept["at"], contested["at"], differing["at"]]).unique()
    dropped, queued = rows.filter(~col("at").is_in(taken.implode())), len(taken) - new.height
    named: list[dict[str, Any]] = [
        {"line": table.line_of(at), "why": _why_dropped(snapshot, table, kept, key)}
        for at, key in dropped.head(_NAMED).select("at", "key").rows()
    ]
    also = queue.changed(add=items, drop=labelled)
    if sample is None:
        also += noted_as_imported(snapshot.suite, path)
    counts = {"added": added, "queued": queued, "dropped": dropped.height, "first_dropped": named}
    lines = [f"Dropped line {each['line']:,}: {each['why']}." for each in named]
    if dropped.height > len(named):
        lines.append(f"Dropped {dropped.height - len(named):,} more.")
    what = f"imported {count(rows.height, 'row')}: {_tally(added, queued, dropped.height)}"
    logged: dict[str, object] = {"left_queue": tuple(labelled)} if labelled else {}
    rivals = differing.group_by("key").agg(col("label").unique().sort().str.join(" and "))
    rivals = later.select("id", "key").join(rivals, on="key").sort("id")
    if rivals.height and not cases.kind().quotes_input:
        logged["unsure"] = {id: f"the imported file gives it {labels}" for id, _, labels in rivals.rows()}
    return Proposal(files, what, entries=entries, also=also, notes=[*lines, *notes], figures=counts, logged=logged)


def _with_fields_read(snapshot: CaseSnapshot, table: Table, values: pl.DataFrame) -> pl.DataFrame:
    """A graded field that holds several labels or entities may be written as it is typed in the form."""
    cases = snapshot.cases
    for key in map(column_key, snapshot.suite.spec.graded):
        if key in values and not cases.kind(key).single:
            read = values_of(cases, values[key], key)
            if len(unread := (read.is_null() & values[key].str.contains(r"\S")).arg_true()):
                raise InputError(
                    f"The {key} cannot be read. {example(cases, key)}", table.name, table.line_of(unread[0])
                )
            values = values.with_columns(pl.Series(key, [cell_of(cases, value, key) for value in read], pl.String))
    return values


def _tally(added: dict[str, int], queued: int, dropped: int) -> str:
    where = ", ".join(f"{number:,} to {name}" for name, number in added.items() if name)
    parts = {
        f"added ({where})" if where else "added": sum(added.values()),
        "queued for a label": queued,
        "dropped": dropped,
    }
    return ", ".join(f"{number:,} {words}" for words, number in parts.items() if number)


def _why_dropped(snapshot: CaseSnapshot, table: Table, kept: pl.DataFrame, key: str | None) -> str:
    if key is None:
        return "it has no input"
    if (row := snapshot.checker.rows["key"].index_of(key)) is not None:
        return f"the same input as case {snapshot.cases.ids[row]}"
    if (row := kept["key"].index_of(key)) is not None:
        return f"the same input as line {table.line_of(kept['at'][row])}"
    return "it is in the queue already"


def _renamed(snapshot: CaseSnapshot, table: Table, columns: dict[str, str]) -> pl.DataFrame:
    frame, name = table.frame, table.name
    if VERSION in frame:
        frame = frame.drop(key for key in (VERSION, LABELLER) if key in frame and key not in snapshot.cases.values)
    wanted, label = input_columns(snapshot.suite.spec.input), snapshot.cases.label_column
    if not wanted:
        raise InputError(
            "Importing needs `input` in the suite, to tell which rows are there already.", snapshot.suite.file
        )
    if frame.is_empty():
        raise InputError("there are no rows to import", name)
    others = [key for key in table.answers or ["label"] if key in frame and key not in snapshot.cases.values]
    others = [key for key in others if key != "entities"] or others
    if label and label not in frame and label not in columns and len(others) == 1 and others[0] not in columns.values():
        columns = columns | {label: others[0]}
    mapped = [column_of(frame, theirs).alias(ours) for ours, theirs in columns.items()]
    frame = frame.drop([column_key(theirs) for theirs in columns.values()], strict=False).with_columns(mapped)
    if missing := [key for key in wanted if key not in frame and key.split(".")[0] not in frame]:
        hint = f"{suggest(missing[0], frame.columns)} Say which it is: --column {missing[0]}=NAME."
        hint += " For a file with no header, give --columns."
        raise InputError(f"there is no column {missing[0]!r}.{hint}", name)
    return frame


def _facts(snapshot: CaseSnapshot, values: pl.DataFrame, table: Table, split: str | None) -> pl.DataFrame:
    cases, blank = snapshot.cases, pl.repeat(None, values.height, dtype=pl.String, eager=True)
    label = cases.label_column or ""
    given = column_of(values, label) if label in values or label.split(".")[0] in values else blank
    labels = cases.spelled(given, known=pl.concat([cases.meta["label"].unique(), cases.spelled(given.unique().sort())]))
    if len(unread := (labels.is_null() & (given.str.strip_chars() != "")).arg_true()):
        raise InputError(f"this row's {label} is not {cases.kind().holds}", table.name, table.line_of(unread[0]))
    splits = blank.fill_null(split) if split else values.get_column("split", default=blank)
    splits = pl.select(trimmed(pl.lit(splits))).to_series()
    named = {each: snapshot.split_named(each) for each in splits.drop_nulls().unique()}
    must_pass = flags(values.get_column("must_pass", default=blank))
    if must_pass.has_nulls():
        raise InputError("a `must_pass` cell is neither yes nor no", table.name)
    return pl.select(
        key=snapshot.checker.texts.keys(values),
        label=labels,
        split=splits.replace_strict(named, default=None, return_dtype=pl.String) if named else blank,
        must_pass=must_pass,
        given=trimmed(pl.lit(values.get_column("id", default=blank))),
    ).with_row_index("at")


def _contested(snapshot: CaseSnapshot, rows: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each case to whose input the file gives another label, and the row `at` which it does."""
    cases = snapshot.cases.meta.select("id", "label", key=snapshot.checker.rows["key"])
    differing = rows.drop_nulls("label").join(cases, on=["key", "label"], how="anti")
    return differing.join(cases, on="key").select("at", "id").sort("at", "id")


def _conflicts(contested: pl.DataFrame, rows: pl.DataFrame) -> list[str]:
    notes = []
    if not contested.is_empty():
        ids = contested["id"].unique().sort().to_list()
        notes.append(
            f"The file has another label for {some(ids)}. Each keeps its own until it is labelled in the queue."
        )
    own = rows.filter(CONFLICTING)["key"].n_unique()
    if own:
        notes.append(f"Queued, not added: {count(own, 'input')} that the file gives two labels.")
    return notes


def _with_ids(snapshot: CaseSnapshot, rows: pl.DataFrame, queued: list[str]) -> pl.DataFrame:
    """A row keeps its id if that is free. Else it gets one from its input, so that two imports of a file agree."""
    taken = pl.concat([snapshot.cases.ids, pl.Series(queued, dtype=pl.String)]).implode()
    free = col("given").is_first_distinct() & ~col("given").is_in(taken)
    derived = "c" + digests(rows["key"])
    unique = pl.when(derived.is_in(taken)).then(derived + f"-{len(snapshot.cases)}").otherwise(derived)
    return rows.with_columns(id=pl.coalesce(pl.when(free).then("given"), unique))


def _with_patterned_ids(snapshot: CaseSnapshot, new: pl.DataFrame, taken: list[str]) -> pl.DataFrame:
    """The rows that brought no id get one like those of their split."""
    ids = new["id"].clone()
    for (split,), rows in (
        new.with_row_index("place").filter(col("id").ne_missing(col("given"))).group_by("split", maintain_order=True)
    ):
        made = pl.Series(new_ids(snapshot, split, rows["id"].str.slice(1).to_list(), taken))
        taken = [*taken, *made]
        ids = ids.scatter(rows["place"], rows["id"].zip_with(made.is_in(snapshot.cases.ids.implode()), made))
    return new.with_columns(id=ids)


def _as_queued(snapshot: CaseSnapshot, rows: pl.DataFrame, waiting: pl.DataFrame) -> pl.DataFrame:
    """A row that was in the queue keeps the split that was drawn for it, unless the import names one."""
    splits = snapshot.splits
    if not splits:
        return rows
    drawn = pl.when("holdout").then(pl.lit(splits[-1])).otherwise(pl.lit(splits[0]))
    found = rows.select("key").join(
        waiting.select("key", drawn=drawn).unique("key"), on="key", how="left", maintain_order="left"
    )
    return rows.with_columns(split=pl.coalesce("split", found["drawn"]))


def _with_splits(
    snapshot: CaseSnapshot, values: pl.DataFrame, new: pl.DataFrame, share: float | None, notes: list[str]
) -> pl.DataFrame:
    """Gives each labelled row a split. Near-duplicates and groups stay together, even where the file says otherwise."""
    if not snapshot.splits or new.is_empty():
        return new
    cases, placed = snapshot.cases, snapshot.checker.rows.select(_PLACED)
    labels = cases.kind().rarest(pl.concat([cases.meta["label"], new["label"]]))
    dealt = _dealt(snapshot, values, new, placed, labels, share)
    overruled = int(((dealt["split"] == snapshot.splits[-1]) != _requested(snapshot, values, new)).sum())
    if overruled:
        notes.append(f"Put in another split, to stay with a near-duplicate or a group: {count(overruled, 'row')}.")
    return dealt


def _drawn(
    snapshot: CaseSnapshot,
    values: pl.DataFrame,
    rows: pl.DataFrame,
    added: pl.DataFrame,
    waiting: pl.DataFrame,
    share: float | None,
) -> pl.DataFrame:
    """Draws the holdout's share of the unlabelled rows at random, before any person or model has looked at them."""
    if not snapshot.splits or rows.is_empty():
        return rows
    added = added.with_columns(group=groups_of(values[added["at"]]), holdout=col("split") == snapshot.splits[-1])
    placed = pl.concat([frame.select(_PLACED) for frame in (snapshot.checker.rows, added, waiting)])
    # The share is of these rows alone, so they count as a label of their own.
    strata = pl.concat([pl.repeat("placed", placed.height, eager=True), pl.repeat("new", rows.height, eager=True)])
    return _dealt(snapshot, values, rows, placed, strata, share)


def _requested(snapshot: CaseSnapshot, values: pl.DataFrame, rows: pl.DataFrame) -> pl.Series:
    """Whether each row is meant for the holdout, or null if nothing says."""
    answered = values[ORIGIN].gather(rows["at"]).is_in(["answer", "failure"]) if ORIGIN in values else False
    in_holdout = pl.when(col("must_pass") | answered).then(False).otherwise(col("split") == snapshot.splits[-1])
    return rows.select(in_holdout).to_series()


def _dealt(
    snapshot: CaseSnapshot,
    values: pl.DataFrame,
    rows: pl.DataFrame,
    placed: pl.DataFrame,
    strata: pl.Series,
    share: float | None,
) -> pl.DataFrame:
    """`placed` are the inputs that have a split already. `strata` has a value for each of those, and then of `rows`."""
    checker, splits = snapshot.checker, snapshot.splits
    requested = _requested(snapshot, values, rows)
    in_holdout = to_holdout(
        pl.concat([placed["key"], rows["key"]]),
        strata,
        pl.concat([placed["group"], groups_of(values[rows["at"]])]),
        checker.balance.share if share is None else share,
        pl.concat([placed["holdout"], requested.clear(rows.height)]),
        near=bool(checker.texts.prose),
        requested=pl.concat([requested.clear(placed.height), requested]),
    ).tail(rows.height)
    dev = pl.when(col("split") != splits[-1]).then("split").otherwise(pl.lit(splits[0]))
    return rows.with_columns(split=pl.when(in_holdout).then(pl.lit(splits[-1])).otherwise(dev))
