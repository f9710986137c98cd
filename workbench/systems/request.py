"""What a system is asked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases

PRESENT = ":present"
"""Whether the system was asked about the case, or has a recorded row for it."""


class Request(Struct, frozen=True):
    cases: Cases
    wanted: pl.Series
    """The cases to ask about."""
    veiled: pl.Series
    """The cases whose text must stay hidden, also in what the system prints."""
    attempts: int = 1
    needed: pl.Series | None = None
    """The wanted cases that `gate` would ask about. None if no verdict depends on the answers."""
    own_cases: Cases | None = None
    """The suite's own cases, if `cases` are other inputs. A candidate must not read their holdout."""
