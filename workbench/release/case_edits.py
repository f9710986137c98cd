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
    filters = " ".join(filter(None, [*(line.where for line in spec.line), *(check.where for check in spec.check)]))
    read = [
        *RESERVED,
        *input_columns(spec.input),
        *(name for pair in re.findall(r'"([^"]+)"|(\w+)', filters) for name in pair),
        *(name for line in spec.line for name in line.slices),
        *(name for check in spec.check for name in check.columns),
        *(spec.baseline.columns.values() if spec.baseline and not spec.baseline.answers else ()),
    ]
    return _keys(spec.candidate.columns.values()) - _keys(read)


def _keys(names: Iterable[str]) -> set[str]:
    return {column_key(name.split(".")[0]) for name in names}


def with_answers_of(old: Cases, current: Cases, columns: Collection[str]) -> Cases:
    """The old cases, with today's answers in these columns."""
    if not columns:
        return old
    answers = current.values.select(*columns, current.ids.alias(":id"))
    aligned = old.ids.alias(":id").to_frame().join(answers, on=":id", how="left", maintain_order="left")
    return structs.replace(old, values=old.values.with_columns(aligned.drop(":id")))


def case_edits(old: Cases, new: Cases, spec: Spec) -> Iterator[tuple[Edit, pl.Series]]:
    """Each kind of difference, with the ids of all its cases."""
    skipped = {"id", "split", "must_pass", old.label_column, new.label_column} | answer_columns(spec)
    names = sorted({*old.values.columns, *new.values.columns} - skipped)
    graded = [":label", *(name for name in names if name in map(column_key, spec.also or ()))]
    before, after = _rows(old, names), _rows(new, names)
    places = after.select(":id").with_row_index("at")
    at = before.select(":id").join(places, on=":id", how="left", maintain_order="left")["at"]
    dropped, added = before.filter(at.is_null()), after.join(before, on=":id", how="anti", maintain_order="left")
    before, after = before.filter(at.is_not_null()), after[at.drop_nulls()]
    if dropped.height:
        yield _edit("dropped", dropped, None)
    kinds = {
        "moved": [":split"],
        "relabelled": graded,
        "unflagged": [":must_pass"],
        "flagged": [":must_pass"],
        "edited": [name for name in names if name not in graded],
    }
    for kind, columns in kinds.items():
        differs = pl.select(pl.any_horizontal(False, *(before[name].ne_missing(after[name]) for name in columns)))
        changed = differs.to_series()
        if columns == [":must_pass"]:
            changed &= after[":must_pass"] == (kind == "flagged")
        if changed.any():
            was, now = (
                pl.DataFrame([side[name] for name in (":id", *columns)]).filter(changed) for side in (before, after)
            )
            yield _edit(kind, was, now)
    if added.height:
        yield _edit("added", None, added)


def _rows(cases: Cases, names: list[str]) -> pl.DataFrame:
    """The columns to compare. A leading colon keeps ours apart from the file's own."""
    blank = pl.repeat(None, len(cases), dtype=pl.String, eager=True)
    return pl.DataFrame(
        {f":{name}": cases.meta[name] for name in ("id", *_META_COLUMNS)}
        | {name: cases.values.get_column(name, default=blank) for name in names}
    )


def _edit(kind: str, before: pl.DataFrame | None, after: pl.DataFrame | None) -> tuple[Edit, pl.Series]:
    ids = next(rows for rows in (before, after) if rows is not None)[":id"]
    return Edit(f"cases {kind}", _hash(before), _hash(after), cases=tuple(ids.head(MOST_IDS)), total=len(ids)), ids


def _hash(rows: pl.DataFrame | None) -> str | None:
    """A hash of these rows that does not depend on their order, or on columns that only other cases fill."""
    if rows is None:
        return None
    return fingerprint(
        rows.select([cells for cells in rows if cells.count()]).sort(":id").write_csv(quote_style="non_numeric")
    )
