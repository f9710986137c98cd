"""Lists the differences between two sets of cases. They give ids, and never a case's text."""

import re
from collections.abc import Collection, Iterable, Iterator

import polars as pl
from msgspec import structs

from workbench.base.tracked_files import fingerprint
from workbench.base.words import column_key
from workbench.cases.model import RESERVED, Cases
from workbench.ledger.gate_entries import Edit
from workbench.suite.model import Spec
from workbench.suite.template import input_columns

MOST_IDS = 8
_META_COLUMNS = ("split", "must_pass", "label")


def answer_columns(spec: Spec) -> set[str]:
    """The columns of the cases file that hold the candidate's answers, and so are no part of the gate."""
    if not spec.candidate.is_recorded or spec.candidate.answers is not None:
        return set()
    # Naming a column as an answer must not hide it from the review, if the gate reads it too.
    return _keys(spec.candidate.columns.values()) - _keys(_names_read_by_gate(spec))


def _names_read_by_gate(spec: Spec) -> list[str]:
    """Every name that the gate may read as a column. Each word of a filter counts as one."""
    names = [*RESERVED, *input_columns(spec.input)]
    filters = [line.where for line in spec.line]
    filters += [check.where for check in spec.check]
    filter_text = " ".join(filter(None, filters))
    for quoted, bare in re.findall(r'"([^"]+)"|(\w+)', filter_text):
        names += [quoted, bare]
    for line in spec.line:
        names += line.slices
    for check in spec.check:
        names += check.columns
    if spec.baseline and not spec.baseline.answers:
        names += spec.baseline.columns.values()
    return names


def _keys(names: Iterable[str]) -> set[str]:
    return {column_key(name.split(".")[0]) for name in names}


def with_answers_of(old: Cases, current: Cases, columns: Collection[str]) -> Cases:
    """The old cases, with today's answers in these columns."""
    if not columns:
        return old
    answers = current.values.select(*columns, current.ids.alias(":id"))
    old_ids = old.ids.to_frame(":id")
    aligned = old_ids.join(answers, on=":id", how="left", maintain_order="left")
    return structs.replace(old, values=old.values.with_columns(aligned.drop(":id")))


def case_edits(old: Cases, new: Cases, spec: Spec) -> Iterator[tuple[Edit, pl.Series]]:
    """Each kind of difference, with the ids of all its cases."""
    skipped = {"id", "split", "must_pass", old.label_column, new.label_column} | answer_columns(spec)
    names = sorted({*old.values.columns, *new.values.columns} - skipped)
    also_graded = {column_key(name) for name in spec.also or ()}
    graded = [":label", *(name for name in names if name in also_graded)]
    ungraded = [name for name in names if name not in graded]

    old_rows = _rows(old, names)
    new_rows = _rows(new, names)
    places = new_rows.select(":id").with_row_index("at")
    new_place = old_rows.select(":id").join(places, on=":id", how="left", maintain_order="left")["at"]
    dropped = old_rows.filter(new_place.is_null())
    if dropped.height:
        yield _edit("dropped", dropped[":id"], dropped, None)

    # These two frames hold the cases that both sets have, in the same order.
    before = old_rows.filter(new_place.is_not_null())
    after = new_rows[new_place.drop_nulls()]
    must_pass_now = after[":must_pass"]
    kinds = [
        ("moved", [":split"], None),
        ("relabelled", graded, None),
        ("unflagged", [":must_pass"], ~must_pass_now),
        ("flagged", [":must_pass"], must_pass_now),
        ("edited", ungraded, None),
    ]
    for kind, columns, only_among in kinds:
        changed = _differs(before, after, columns)
        if only_among is not None:
            changed &= only_among
        if changed.any():
            was = _cells(before, columns).filter(changed)
            now = _cells(after, columns).filter(changed)
            yield _edit(kind, was[":id"], was, now)

    added = new_rows.join(old_rows, on=":id", how="anti", maintain_order="left")
    if added.height:
        yield _edit("added", added[":id"], None, added)


def _differs(before: pl.DataFrame, after: pl.DataFrame, columns: list[str]) -> pl.Series:
    """Marks the rows that differ in any of these columns."""
    by_column = [before[name].ne_missing(after[name]) for name in columns]
    return pl.select(pl.any_horizontal(False, *by_column)).to_series()


def _cells(rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """The ids and these columns. `select` would read a column's name such as `^a$` as a pattern."""
    return pl.DataFrame([rows[name] for name in (":id", *columns)])


def _rows(cases: Cases, names: list[str]) -> pl.DataFrame:
    """The columns to compare. A leading colon keeps ours apart from the file's own."""
    blank = pl.repeat(None, len(cases), dtype=pl.String, eager=True)
    ours = {f":{name}": cases.meta[name] for name in ("id", *_META_COLUMNS)}
    from_file = {name: cases.values.get_column(name, default=blank) for name in names}
    return pl.DataFrame(ours | from_file)


def _edit(kind: str, ids: pl.Series, before: pl.DataFrame | None, after: pl.DataFrame | None) -> tuple[Edit, pl.Series]:
    first_ids = tuple(ids.head(MOST_IDS))
    edit = Edit(f"cases {kind}", _hash(before), _hash(after), cases=first_ids, total=len(ids))
    return edit, ids


def _hash(rows: pl.DataFrame | None) -> str | None:
    """A hash of these rows that does not depend on their order, or on columns that only other cases fill."""
    if rows is None:
        return None
    filled = rows.select([cells for cells in rows if cells.count()])
    return fingerprint(filled.sort(":id").write_csv(quote_style="non_numeric"))
