"""Describes a change to the cases for a reviewer, without quoting any veiled case."""

from contextlib import suppress

import polars as pl
from polars import col

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.cases.model import Cases
from workbench.release.case_edits import MOST_IDS
from workbench.result.redact import without_secrets
from workbench.result.veil import veiled_cases
from workbench.suite.model import Spec

MOST_DETAILS = 8


def case_differences(old: Cases, new: Cases, spec: Spec, ids: pl.Series) -> tuple[str, ...]:
    """Lists these cases' changes of label or split, and which of the deleted ones were duplicates."""
    rows = ids.to_frame("id")
    for side, cases in (("old", old), ("new", new)):
        row_numbers = cases.ids.to_frame("id").with_row_index(side)
        rows = rows.join(row_numbers, on="id", how="left", maintain_order="left")
    kept = rows.drop_nulls()
    deleted = rows.filter(col("new").is_null())
    details = _dropped(old, new, deleted["old"])

    for field, (before, after) in _compared_fields(old, new, spec).items():
        moves = (
            pl.DataFrame({"id": kept["id"], "old": before[kept["old"]], "new": after[kept["new"]]})
            .filter(col("old").ne_missing(col("new")))
            .fill_null("(none)")
        )
        by_move = moves.group_by("old", "new", maintain_order=True)
        groups = by_move.agg(col("id").head(MOST_IDS), total=pl.len())
        largest = groups.sort("total", descending=True, maintain_order=True).head(MOST_DETAILS)
        for was, now, first_ids, total in largest.iter_rows():
            move = f"{one_line(was, 60)} → {one_line(now, 60)}"
            details.append(f"{field}: {move} for {count(total, 'case')} ({some(first_ids, 3, total)})")
            if field != "split":
                moved_ids = moves.filter(old=was, new=now)["id"]
                moved = kept.filter(col("id").is_in(moved_ids.implode()))
                details += _texts(old, new, moved)
        not_listed = groups.height - MOST_DETAILS
        if not_listed > 0:
            details.append(f"{field}: {count(not_listed, 'other change')}")
    return tuple(details)


def _compared_fields(old: Cases, new: Cases, spec: Spec) -> dict[str, tuple[pl.Series, pl.Series]]:
    """The old and the new values of the split, and of each graded field."""
    fields = {"split": (old.meta["split"], new.meta["split"])}
    for field in spec.graded:
        with suppress(InputError):  # The field may be new.
            before = old.kind(field).named(old.truth(field))
            after = new.kind(field).named(new.truth(field))
            fields[field] = before, after
    return fields


def _texts(old: Cases, new: Cases, rows: pl.DataFrame) -> list[str]:
    """The first few inputs. A case is quoted only if it is readable both at the merge-base and today."""
    veiled = veiled_cases(old)[rows["old"]] | veiled_cases(new)[rows["new"]]
    first = rows["new"].filter(~veiled).head(3)
    texts = zip(new.ids[first], without_secrets(new.inputs[first]), strict=True)
    return [f"{one_line(id, 40)}: “{one_line(text, 160)}”" for id, text in texts if text]


def _dropped(old: Cases, new: Cases, rows: pl.Series) -> list[str]:
    """Says of the first few deleted cases whether a case with the same input stays."""
    first = rows.head(MOST_DETAILS)
    inputs = old.inputs[first]
    is_copy = new.inputs.is_in(inputs.drop_nulls().implode()).fill_null(False)
    copies = new.meta.filter(is_copy).select("id", "split").rows()
    copy_by_input = dict(zip(new.inputs.filter(is_copy), copies, strict=True))
    deleted = old.meta[first].select("id", "split").rows()

    details = []
    for case, text in zip(deleted, inputs, strict=True):
        name = _case_words(*case)
        if text in copy_by_input:
            copy = _case_words(*copy_by_input[text])
            details.append(f"{name} had the same input as {copy}, which stays")
        elif text is not None:
            details.append(f"{name} is gone, and no other case has exactly its input")
    return details


def _case_words(id: str, split: str | None) -> str:
    return f"{one_line(id, 40)} ({split})" if split else one_line(id, 40)
