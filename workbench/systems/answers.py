"""What one system answered. Grading never needs the system itself."""

from collections.abc import Callable

import polars as pl
from msgspec import Struct

from workbench.cases.model import Cases
from workbench.systems.source import Identity, ShippedScoring, Summary


class Answers(Struct, frozen=True):
    role: str
    identity: Identity
    frame: pl.DataFrame
    """One row for each attempt at each case, as `Source.answers` describes. It is empty for a summary."""
    columns: dict[str, str]
    """The fields that the answers hold under other names."""
    live: bool
    """Whether the system was asked. Otherwise its answers were read from a file."""
    shipped: ShippedScoring | None
    summary: Summary | None
    """A baseline may be known only by its totals."""
    other_fields: frozenset[str]
    warnings: tuple[str, ...]
    printed: str
    calls: int
    """The paid calls that these answers would take, if asked afresh."""
    pace: float
    """Seconds per call, or 0 where that is not known."""
    doubt: str | None
    """Why these may not be the answers of the commit that was named."""
    earlier_cases: Callable[[], Cases | None]
    """For a system from git, this loads the cases as that commit has them."""
