"""Hashes of cases, by which the ledger records a change to a case without storing its text."""

from collections.abc import Iterable

import polars as pl

from workbench.base.tracked_files import fingerprint
from workbench.cases.model import Cases
from workbench.hygiene.texts import in_leaks
from workbench.ledger.case_history import rows_of
from workbench.suite.model import Suite

_COMMENT_COLUMNS = ("rationale", "labelled_by", "written_from")
"""These affect no verdict, so they are not hashed."""


def case_hashes(cases: Cases, ids: Iterable[str]) -> dict[str, str]:
    """Each case's hash by id."""
    rows = rows_of(cases, ids)
    return dict(zip(rows, row_hashes(cases, list(rows.values())), strict=True))


def row_hashes(cases: Cases, rows: list[int]) -> list[str]:
    """Ledgers and label logs store these hashes, so the way they are computed must never change."""
    at = pl.Series(rows, dtype=pl.UInt32)
    values = cases.values.drop("id", "split", "must_pass", *_COMMENT_COLUMNS, strict=False)[at]
    places = cases.meta.select("split", "must_pass")[at]
    hashes = []
    for place, cells in zip(places.iter_rows(), values.iter_rows(named=True), strict=True):
        filled = [(name, value) for name, value in cells.items() if value is not None]
        hashes.append(fingerprint(repr((place, sorted(filled))))[:12])
    return hashes


def ids_behind_verdict(suite: Suite, cases: Cases) -> pl.Series:
    """The ids of the cases that can affect a verdict. A dev case can if it makes a holdout case a leak."""
    if not cases.has_splits or suite.split or any(line.split for line in suite.spec.lines):
        return cases.ids
    return cases.ids.filter(cases.meta["holdout"] | cases.meta["must_pass"] | in_leaks(suite, cases))
