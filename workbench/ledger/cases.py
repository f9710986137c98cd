"""Entries about the cases."""

from typing import Literal

from workbench.ledger.entry import Base


class Reading(Base, frozen=True, kw_only=True):
    """Somebody read holdout cases."""

    cases: tuple[str, ...]
    purpose: Literal["review", "tuning"] = "review"
    how: str = "reveal"
    """What made them readable: `reveal`, `edit`, `must-pass`, `move` or `delete`."""


CaseEntry = Reading
