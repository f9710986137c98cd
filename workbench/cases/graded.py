"""Reads the cases' right answers according to each field's kind. A cell that would be misread is refused."""

import re

import msgspec
import polars as pl
from msgspec import structs

from workbench.base.json_text import json_text
from workbench.base.words import column_key, count
from workbench.cases.kinds import TagsKind, first_list
from workbench.cases.kinds.items import decoded
from workbench.cases.model import Cases, truth_column
from workbench.cases.table import Table
from workbench.suite.model import Suite


def graded_columns(suite: Suite, cases: Cases) -> dict[str, pl.Series]:
    """The columns of `meta` that hold right answers. `cases` still has its labels as the files spell them."""
    found = {}
    for name in suite.spec.graded:
        is_label = name == suite.spec.label
        if not is_label and column_key(name) in ("id", "split", "must_pass"):
            continue  # These are single values, and are read later.
        with suite.at("also"):
            cells = cases.column(name)
        if cases.kind(name).single:
            _refuse_lists(cases, name, cells)
            if is_label:
                found["label"] = cases.spelled(cells, name)
            continue
        values = cases.spelled(cells, name)
        _refuse_misread(cases, name, cells, values)
        column = "label" if is_label else truth_column(name)
        found[column] = values
    return found


def _refuse_lists(cases: Cases, name: str, cells: pl.Series) -> None:
    case = first_list(cells)
    if case is not None:
        raise cases.error(
            f"{name!r} holds one label, but this case has a list. Add a [fields] table to the suite, with "
            f'{name} = "set" if all of them are needed, "any" if one is enough, "votes", "entities" or "tags".',
            case,
        )


def _refuse_misread(cases: Cases, name: str, cells: pl.Series, values: pl.Series) -> None:
    kind = cases.kind(name)
    without_value = values.is_null().arg_true()
    unread = without_value.filter(cells.gather(without_value).str.strip_chars() != "")
    if len(unread):
        message = f"This case's {name!r} is not {kind.holds}."
        if isinstance(kind, TagsKind) and re.match(r"\[\s*[0-9]", cells[unread[0]]):
            message += f' List what its numbers stand for: {name} = {{kind = "tags", names = ["O", "B-PER", …]}}.'
        raise cases.error(message, unread[0])
    if isinstance(kind, TagsKind):
        _refuse_other_lengths(cases, name, kind.lengths(values))
    else:
        _refuse_joined_labels(cases, name, cells, values)


def _refuse_joined_labels(cases: Cases, name: str, cells: pl.Series, values: pl.Series) -> None:
    """Refuses a label such as `bill;late`, whose parts are all labels themselves."""
    kind = cases.kind(name)
    labels = set(kind.labels(values))
    # A cell that is written as a list has said where each label ends.
    is_list = cells.str.strip_chars_start().str.starts_with("[")
    for label in kind.labels(values.filter(~is_list)):
        for separator in ",;|":
            parts = {part.strip() for part in label.split(separator)}
            if separator in label and parts <= labels:
                raise cases.error(
                    f"This case's {name!r} looks like several labels in one. Name the separator under [fields], "
                    f'as in {name} = {{kind = "set", separator = "{separator}"}}.',
                    kind.having(values, [label]).arg_true()[0],
                )


def _refuse_other_lengths(cases: Cases, name: str, tags: pl.Series) -> None:
    if not (cases.structured and cases.inputs.str.starts_with("[").all()):
        return
    try:
        tokens = cases.inputs.str.json_decode(pl.List(pl.String)).list.len()
    except pl.exceptions.PolarsError:
        tokens = pl.Series([len(msgspec.json.decode(cell, type=list[msgspec.Raw])) for cell in cases.inputs])
    differing = (tokens != tags).arg_true()
    if len(differing):
        case = differing[0]
        message = f"This case has {count(tokens[case], 'token')}, and {count(tags[case], 'tag')} in {name!r}."
        raise cases.error(message, case)


def with_token_lists(table: Table, key: str) -> Table:
    """A CSV file or a workbook holds a list of tokens as text. A tagger must be given the list itself."""
    if key not in table.frame or key in table.typed or not table.frame[key].str.starts_with("[").all():
        return table
    lists = [decoded(cell or "") for cell in table.frame[key]]
    if not all(isinstance(tokens, list) for tokens in lists):
        return table
    cells = pl.Series(key, [json_text(tokens, str) for tokens in lists], pl.String)
    return structs.replace(table, frame=table.frame.with_columns(cells), typed=table.typed | {key})
