"""Lifting the veil, which always leaves a trace."""

from collections.abc import Collection
from typing import Literal

from workbench.cases.load import load_cases
from workbench.editing.spending import spending
from workbench.editing.stand_ins import SUFFIX
from workbench.ledger.case_history import rows_of
from workbench.ledger.cases import Reading
from workbench.ledger.file import Entry, append, read_ledger
from workbench.result.result import Result
from workbench.result.veil import veiled_cases


def note_reading(result: Result, ids: Collection[str], purpose: Literal["review", "tuning"] = "review") -> list[str]:
    """Writes to the ledger that these cases are about to be read. Gives those that were veiled, to unveil.

    Tuning spends them, also where they were already unveiled for review.
    """
    suite, among = result.suite, result.cases.ids.is_in(list(ids))
    # A stand-in has no text to read.
    among &= ~result.cases.ids.str.ends_with(SUFFIX)
    read = result.gate.ids(among & (result.veiled | (purpose == "tuning" and veiled_cases(result.cases))))
    if not read:
        return []
    entries: list[Entry] = [Reading(cases=tuple(read), purpose=purpose)]
    if purpose == "tuning":
        cases = load_cases(suite)
        if rows := [row for row in rows_of(cases, read).values() if cases.meta["holdout"][row]]:
            entries.append(spending(suite, cases, read_ledger(suite), rows, result, "tuning"))
    append(suite, *entries)
    return read
