"""Names a case by its file and line if the file gives it no id, since nobody can look up a derived id."""

import re
from collections.abc import Sequence

import polars as pl

from workbench.cases.model import Cases

_DERIVED_ID = re.compile(r"\b[0-9a-f]{12}(-\d+)?\b")


def name_of(cases: Cases, row: int) -> str:
    if "id" in cases.values and cases.values["id"][row]:
        return str(cases.ids[row])
    table = cases.tables[cases.meta["file"][row]]
    return f"{table.name}:{table.line_of(cases.meta['row'][row])}"


def with_names(cases: Cases, messages: Sequence[str]) -> list[str]:
    """The messages, with a file and line in place of each derived id."""
    if "id" in cases.values and not cases.values["id"].has_nulls():
        return list(messages)
    ids = pl.Series([found[0] for message in messages for found in _DERIVED_ID.finditer(message)], dtype=pl.String)
    names = {cases.ids[row]: name_of(cases, row) for row in cases.ids.is_in(ids.implode()).arg_true()}
    return [_DERIVED_ID.sub(lambda found: names.get(found[0], found[0]), message) for message in messages]


def id_named(cases: Cases, name: str) -> str:
    """The id of the case at `FILE:LINE`. Any other name is returned as it is."""
    file, _, line = name.rpartition(":")
    for at, table in enumerate(cases.tables if name not in cases.ids and line.isdecimal() else ()):
        if table.name == file:
            rows = (cases.meta["file"] == at).arg_true()
            return next(
                (str(cases.ids[row]) for place, row in enumerate(rows) if table.line_of(place) == int(line)), name
            )
    return name
