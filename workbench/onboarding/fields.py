"""Finds out what a column of right answers holds. Where a list may mean several things, the user says which."""

import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from workbench.base.errors import InputError
from workbench.cases.class_names import by_name
from workbench.cases.kinds.items import decoded
from workbench.cases.kinds.tags import TAG, tags_in
from workbench.cases.model import column_of
from workbench.onboarding.columns import ColumnProfile
from workbench.onboarding.draft import Keys
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import label_list
from workbench.suite.field import are_class_names

_MEANINGS = {"set": "all are needed", "any": "one is enough", "votes": "the majority is right"}
_SAMPLE = 2000


def set_graded(interview: Interview, label: ColumnProfile, also: Sequence[ColumnProfile] = ()) -> None:
    """Adds the graded columns to the draft, with what each of them holds. Nothing is asked twice."""
    draft = interview.draft
    draft.top["label"] = label.header
    for column in (label, *also):
        if column.header not in draft.fields:
            draft.fields[column.header] = _field_of(interview, column, column is label)
        if interview.copied and stored_names(interview, column):
            # The copy is not Parquet, so the suite must keep the names.
            draft.fields[column.header].setdefault("names", list(stored_names(interview, column)))


def _field_of(interview: Interview, column: ColumnProfile, is_label: bool) -> Keys:
    """The column's entry in `[fields]`. It is empty for one plain label."""
    given = _ask_names(interview, column) if is_label else ()
    names = given or stored_names(interview, column)
    cells = by_name(_sampled_cells(interview, column), names).drop_nulls()
    field: Keys = {"names": list(given)} if given else {}
    if column.form in ("entities", "tables"):
        return {"kind": "entities"}
    separator = _separator(column)
    if is_label and interview.options.kind:
        kind = _checked_kind(interview.options.kind, [*_MEANINGS, "tags"])
        return {"kind": kind, **separator, **field}
    if _are_tags(cells):
        return {"kind": "tags", **field}
    if column.form != "single":
        return {"kind": _kind_of_lists(interview, column, _lists(cells)), **field}
    if separator:
        return {"kind": "set", **separator, **field}
    return field


def _sampled_cells(interview: Interview, column: ColumnProfile) -> pl.Series:
    return column_of(interview.columns.sample.head(_SAMPLE), column.header)


def stored_names(interview: Interview, column: ColumnProfile) -> tuple[str, ...]:
    """The names of the column's classes, if a case file stores them."""
    for table in interview.tables:
        if column.key in table.class_names:
            return table.class_names[column.key]
    return ()


def _ask_names(interview: Interview, column: ColumnProfile) -> tuple[str, ...]:
    """The names for a column that holds only numbers. --labels may give them, and numbered tags need them."""
    if not all(re.fullmatch(r"[\[\]\d,\s]+", value) for value in column.values):
        return ()
    is_unnamed = column.form == "lists" and not stored_names(interview, column) and not interview.options.kind
    if not interview.options.labels and not (is_unnamed and tokens_for(interview, column)):
        return ()
    question = f"Which tags do the numbers in {column.header!r} stand for, in order (such as O,B-PER,I-PER)"
    names = tuple(interview.ask("--labels", question, None, label_list))
    return names if are_class_names(names) else ()


def _separator(column: ColumnProfile) -> Keys:
    """A cell such as `a,b` holds two labels if `a` and `b` also occur alone."""
    if column.form != "single":
        return {}
    parts: set[str] = set()
    for value in column.values:
        if "," in value:
            parts.update(part.strip() for part in value.split(","))
    if parts and parts <= column.values:
        return {"separator": ","}
    return {}


def _lists(cells: pl.Series) -> list[list[Any]]:
    return [value for value in map(decoded, cells) if isinstance(value, list)]


def _are_tags(cells: pl.Series) -> bool:
    tags: set[str] = set()
    longest = 0
    for cell in cells:
        found = tags_in(cell, None)
        if found is None:
            return False
        tags.update(found)
        longest = max(longest, len(found))
    if not all(re.fullmatch(TAG, tag) for tag in tags):
        return False
    return "O" in tags and len(tags) > 1 and longest > 1


def tokens_for(interview: Interview, column: ColumnProfile) -> ColumnProfile | None:
    """The column that lists words, as many in each row as this column has items."""
    sample = interview.columns.sample.head(_SAMPLE)
    lengths = [len(items) for items in _lists(column_of(sample, column.header).fill_null(""))]
    others = [other for other in interview.columns.free if other.form == "lists" and other.key != column.key]
    for other in sorted(others, key=lambda other: other.key not in ("tokens", "words")):
        cells = sample[other.key]
        lists = _lists(cells.fill_null(""))
        are_words = all(isinstance(word, str) for words in lists for word in words)
        has_same_lengths = [len(words) for words in lists] == lengths
        if are_words and has_same_lengths and not _are_tags(cells.drop_nulls()):
            return other
    return None


def _kind_of_lists(interview: Interview, column: ColumnProfile, lists: list[list[Any]]) -> str:
    name = column.header
    if len(set(map(len, lists))) > 1 and tokens_for(interview, column):
        raise InputError(f"{name!r} has an item for each token, but not tags such as B-PER and O. See --kind.")
    if column.key in interview.columns.annotated:
        return "set"  # A labelling tool lists the labels that all apply.
    if any(len(set(map(str, items))) < len(items) for items in lists):
        return _noted(interview, name, "votes", "A list repeats a label, so")
    if column.form == "some lists":
        return _noted(interview, name, "any", "Other rows have a bare label, so")
    if [] in lists:
        interview.remarks.append("`[]` counts as a case to which no label applies. Remove rows that nobody annotated.")
        return _noted(interview, name, "set", "Some lists are empty, so")
    proposal = "any" if re.search(r"ideal|answer|accept|alias|reference", column.key) else "set"
    if all(len(items) == 1 for items in lists):
        return _noted(interview, name, proposal, "Each list has one item so far, and")
    return _ask_kind(interview, name, list(_MEANINGS), proposal)


def check_field(interview: Interview, column: ColumnProfile, check: Keys, was_proposed: bool) -> Keys:
    """The entry in `[fields]` for a column of lists that a check reads."""
    if "negate" in check or not check.keys() & {"equals", "contains", "number", "regex"}:
        return {}
    lists = _lists(_sampled_cells(interview, column).drop_nulls())
    if interview.options.kind:
        kind = _checked_kind(interview.options.kind, ["set", "any"])
    elif all(len(items) == 1 for items in lists) or "number" in check:
        kind = "any"
    elif was_proposed or "equals" in check:
        proposal = "set" if "fact" in column.key else "any"
        kind = _ask_kind(interview, column.header, ["set", "any"], proposal)
    else:
        interview.remarks.append(f"Each item of a list in {column.header!r} is needed. If one is enough, see --kind.")
        kind = "set"
    return {"kind": "any"} if kind == "any" else {}


def _noted(interview: Interview, name: str, kind: str, reason: str) -> str:
    others = " or ".join(f'"{other}" ({meaning})' for other, meaning in _MEANINGS.items() if other != kind)
    remark = f'{reason} the lists in {name!r} are read as "{kind}": {_MEANINGS[kind]}. [fields] can also say {others}.'
    interview.remarks.append(remark)
    return kind


def _ask_kind(interview: Interview, name: str, kinds: list[str], proposal: str) -> str:
    choices = ", ".join(f"{kind} ({_MEANINGS[kind]})" for kind in kinds)
    question = f"What is a list in {name!r}: {choices}"
    # Without a terminal nobody would see a proposal, so there is none.
    shown = proposal if interview.terminal.interactive else None
    return interview.ask("--kind", question, shown, lambda text: _checked_kind(text, kinds))


def _checked_kind(text: str, kinds: list[str]) -> str:
    if text.lower() not in kinds:
        raise InputError(f"The kind of list is one of: {', '.join(kinds)}.")
    return text.lower()
