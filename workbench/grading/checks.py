"""Checks: what an output must do."""

from pathlib import Path

import polars as pl

from workbench.cases.inputs import filled
from workbench.cases.model import Cases
from workbench.cases.where import matching
from workbench.grading.outcomes import spread, with_fault
from workbench.suite.model import Suite
from workbench.systems.process import Spares
from workbench.systems.source import Job, Request


def applying(suite: Suite, cases: Cases) -> dict[str, pl.Series]:
    """For each check, the cases that it applies to."""
    found = {}
    for index, check in enumerate(suite.spec.check):
        with suite.at("check", index, "where"):
            found[check.name] = matching(check.where or "true", cases)
    return found


class Checker:
    """Applies a suite's checks. It lasts from run to run, and keeps what it asks other processes."""

    def __init__(self, spares: Spares) -> None:
        self.spares = spares

    def apply(self, outcomes: pl.DataFrame, suite: Suite, request: Request, job: Job) -> pl.DataFrame:
        """Adds `check:C` and `why:C` for each check."""
        cases, attempts = request.cases, request.attempts
        for check, applies in zip(suite.spec.check, applying(suite, cases).values(), strict=True):
            applies = spread(applies, attempts)
            silent = pl.col("output").is_null() & pl.col("trace").is_null() & applies
            outcomes = with_fault(outcomes, silent, "gave no output")
            wanted = spread(filled(check.contains or "", cases.column, len(cases)), attempts)
            holds = pl.col("output").fill_null("").str.contains(pl.lit(wanted), literal=True) != check.negate
            outcomes = outcomes.with_columns(
                pl.when(applies).then(holds).alias(f"check:{check.name}"),
                pl.lit(None, pl.String).alias(f"why:{check.name}"),
            )
        return outcomes

    def changed(self) -> Path | None:
        """A file that a check read, and that is no longer as it was."""
        return None

    def folders(self) -> set[Path]:
        return set()

    def close(self) -> None:
        """Ends its processes, and forgets their answers."""
