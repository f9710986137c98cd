"""Records in the ledger that veiled cases are shown to someone."""

from collections.abc import Collection
from typing import Literal

from workbench.cases.load import load_cases
from workbench.hygiene.texts import Texts
from workbench.ledger.case_entries import Reading
from workbench.ledger.case_history import input_hashes
from workbench.ledger.file import append
from workbench.result.result import Result
from workbench.result.veil import veiled_cases
from workbench.suite.model import Suite


def note_reading(result: Result, ids: Collection[str], purpose: Literal["review", "tuning"] = "review") -> list[str]:
    """Writes to the ledger that these cases are about to be read. Returns those that the caller must unveil.

    A case that is read for tuning counts as leaked, even if it was already unveiled for review.
    """
    hidden = veiled_cases(result.cases) if purpose == "tuning" else result.veiled
    read = result.gate.ids(result.cases.ids.is_in(list(ids)) & hidden)
    if read:
        inputs = _hashed_inputs(result.suite, read) if purpose == "tuning" else ()
        append(result.suite, Reading(cases=tuple(read), purpose=purpose, inputs=inputs))
    return read


def _hashed_inputs(suite: Suite, ids: list[str]) -> tuple[str, ...]:
    cases = load_cases(suite)  # The result has no text for these cases.
    keys = Texts(suite, cases).keys(cases.values.filter(cases.ids.is_in(ids)))
    return tuple(input_hashes(keys.drop_nulls()))
