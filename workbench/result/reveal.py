"""Records in the ledger that veiled cases are shown to someone."""

from collections.abc import Collection
from typing import Literal

from workbench.ledger.case_entries import Reading
from workbench.ledger.file import append
from workbench.result.result import Result
from workbench.result.veil import veiled_cases


def note_reading(result: Result, ids: Collection[str], purpose: Literal["review", "tuning"] = "review") -> list[str]:
    """Writes to the ledger that these cases are about to be read. Returns those that the caller must unveil.

    A case that is read for tuning counts as leaked, even if it was already unveiled for review.
    """
    hidden = veiled_cases(result.cases) if purpose == "tuning" else result.veiled
    if read := result.gate.ids(result.cases.ids.is_in(list(ids)) & hidden):
        append(result.suite, Reading(cases=tuple(read), purpose=purpose))
    return read
