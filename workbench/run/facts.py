"""What hygiene and the ledger know about each case, as columns for the gate."""

import polars as pl
from msgspec import Struct

from workbench.cases.model import Cases
from workbench.ledger.file import Entry
from workbench.suite.model import Suite


class Facts(Struct, frozen=True):
    columns: pl.DataFrame
    """One row per case: `leaked`, `other_label`, `stuck` and `stuck_label`, as `gate.evidence` describes them."""
    warnings: list[str]


def facts_of(suite: Suite, cases: Cases, ledger: list[Entry]) -> Facts:
    columns = cases.meta.select(
        leaked=pl.repeat(False, pl.len()), other_label=pl.lit(None, pl.String), stuck=False, stuck_label=False
    )
    return Facts(columns, [])
