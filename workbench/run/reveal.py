"""Lifting the veil, which always leaves a trace."""

from collections.abc import Collection
from typing import Literal

from workbench.ledger.cases import Reading
from workbench.ledger.file import append
from workbench.run.result import Result


def note_reading(result: Result, ids: Collection[str], purpose: Literal["review", "tuning"] = "review") -> list[str]:
    """Writes to the ledger that these cases are about to be read. Gives those that were veiled, to unveil."""
    veiled = result.gate.ids(result.veiled & result.cases.ids.is_in(list(ids)))
    if veiled:
        append(result.suite, Reading(cases=tuple(veiled), purpose=purpose))
    return veiled
