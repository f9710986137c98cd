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
    for name, cases in (("old", old), ("new", new)):
        rows = rows.join(cases.ids.to_frame("id").with_row_index(name), on="id", how="left", maintain_order="left")
    kept, details = rows.drop_nulls(), _dropped(old, new, rows.filter(col("new").is_null())["old"])
    sides = {"split": (old.meta["split"], new.meta["split"])}
    for field in spec.graded:
        with suppress(InputError):  # The field may be new.
            sides[field] = old.kind(field).named(old.truth(field)), new.kind(field).named(new.truth(field))
    for field, (before, after) in sides.items():
        moves = pl.DataFrame({"id": kept["id"], "old": before[kept["old"]], "new": after[kept["new"]]})
        moves = moves.filter(col("old").ne_missing(col("new"))).fill_null("(none)")
        groups = moves.group_by("old", "new", maintain_order=True).agg(col("id").head(MOST_IDS), total=pl.len())
        largest = groups.sort("total", descending=True, maintain_order=True).head(MOST_DETAILS)
        for was, now, first, total in largest.iter_rows():
            move = f"{one_line(was, 60)} → {one_line(now, 60)}"
            details.append(f"{field}: {move} for {count(total, 'case')} ({some(first, 3, total)})")
            if field != "split":
                details += _texts(
                    old, new, kept.filter(col("id").is_in(moves.filter(old=was, new=now)["id"].implode()))
                )
        if groups.height > MOST_DETAILS:
            details.append(f"{field}: {count(groups.height - MOST_DETAILS, 'other change')}")
    return tuple(details)


def _texts(old: Cases, new: Cases, rows: pl.DataFrame) -> list[str]:
    """The first few inputs. A case is quoted only if it is readable both at the merge-base and today."""
    veiled = veiled_cases(old)[rows["old"]] | veiled_cases(new)[rows["new"]]
    first = rows["new"].filter(~veiled).head(3)
    texts = zip(new.ids[first], without_secrets(new.inputs[first]), strict=True)
    return [f"{one_line(id, 40)}: “{one_line(text, 160)}”" for id, text in texts if text]


def _dropped(old: Cases, new: Cases, rows: pl.Series) -> list[str]:
    first = rows.head(MOST_DETAILS)
    inputs = old.inputs[first]
    same = new.inputs.is_in(inputs.drop_nulls().implode()).fill_null(False)
    copies = dict(zip(new.inputs.filter(same), new.meta.filter(same).select("id", "split").rows(), strict=True))
    details = []
    for case, text in zip(old.meta[first].select("id", "split").rows(), inputs, strict=True):
        if text in copies:
            details.append(f"{_case_words(*case)} had the same input as {_case_words(*copies[text])}, which stays")
        elif text is not None:
            details.append(f"{_case_words(*case)} is gone, and no other case has exactly its input")
    return details


def _case_words(id: str, split: str | None) -> str:
    return f"{one_line(id, 40)} ({split})" if split else one_line(id, 40)
