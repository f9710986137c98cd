"""How the ledger tells that a case is as some entry left it, without keeping its text."""

from collections.abc import Iterable

import polars as pl

from workbench.base.tracked_files import fingerprint
from workbench.cases.model import Cases
from workbench.hygiene.texts import in_leaks
from workbench.ledger.case_history import rows_of
from workbench.suite.model import Suite

_REMARKS = ("rationale", "labelled_by", "written_from")
"""Columns that no verdict depends on."""


def case_hashes(cases: Cases, ids: Iterable[str]) -> dict[str, str]:
    """A hash of each of these cases that is in the set. Ledgers store it, so its recipe may never change."""
    rows = rows_of(cases, ids)
    at = pl.Series(list(rows.values()), dtype=pl.UInt32)
    values = cases.values.drop("id", "split", "must_pass", *_REMARKS, strict=False)[at].iter_rows(named=True)
    places = cases.meta.select("split", "must_pass")[at].iter_rows()
    return {
        id: fingerprint(repr((place, sorted(cell for cell in cells.items() if cell[1] is not None))))[:12]
        for id, place, cells in zip(rows, places, values, strict=True)
    }


def ids_behind_verdict(suite: Suite, cases: Cases) -> pl.Series:
    """The ids of the cases that a verdict can rest on. A dev case does where it makes a holdout case a leak."""
    if not cases.has_splits or suite.split or any(line.split for line in suite.spec.lines):
        return cases.ids
    return cases.ids.filter(cases.meta["holdout"] | cases.meta["must_pass"] | in_leaks(suite, cases))
