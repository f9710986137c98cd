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
    ids: list[str] = []
    for message in messages:
        ids += [found[0] for found in _DERIVED_ID.finditer(message)]
    rows = cases.ids.is_in(pl.Series(ids, dtype=pl.String).implode()).arg_true()
    names = {cases.ids[row]: name_of(cases, row) for row in rows}

    def named(found: re.Match[str]) -> str:
        return names.get(found[0], found[0])

    return [_DERIVED_ID.sub(named, message) for message in messages]


def id_named(cases: Cases, name: str) -> str:
    """The id of the case at `FILE:LINE`. Any other name is returned as it is."""
    file, _, line = name.rpartition(":")
    files = [table.name for table in cases.tables]
    if name in cases.ids or not line.isdecimal() or file not in files:
        return name
    number = files.index(file)
    rows = (cases.meta["file"] == number).arg_true()
    for place, row in enumerate(rows):
        if cases.tables[number].line_of(place) == int(line):
            return str(cases.ids[row])
    return name
