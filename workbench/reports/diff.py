"""The cases that flipped, for `workbench diff`."""

from typing import Any

import polars as pl

from workbench.base.words import count
from workbench.release.entries import evidence_level
from workbench.reports import headline
from workbench.reports.data import FORMAT
from workbench.reports.layout import SIGNS, paint, table
from workbench.reports.text import heading
from workbench.result.case_table import CaseTable
from workbench.result.result import Result


def _rows(sheet: CaseTable, among: pl.Series) -> pl.Series:
    veiled = sheet.meta["veiled"]
    return pl.concat([sheet.flipped(among & ~veiled), sheet.flipped(among & veiled)])


def diff_text(result: Result, among: pl.Series, most: int) -> str:
    sheet = CaseTable(result)
    rows = _rows(sheet, among)
    views = sheet.views(rows.head(most))
    cells = [
        (
            view.flip,
            [
                f"{SIGNS[view.flip]} {view.flip}",
                view.id,
                " ".join(filter(None, [view.split, "must-pass" * view.must_pass])),
                view.expected,
                view.baseline.brief,
                view.candidate.brief,
                "(veiled)" if view.veiled else view.text,
            ],
        )
        for view in views
        if view.flip and view.baseline and view.candidate
    ]
    lines = [
        heading(result),
        "  " + " · ".join(f"{number:,} {how}" for how, number in sheet.flip_counts(among).items()),
        "",
    ]
    lines += (
        table(["", "case", "split", "expected", "baseline", "candidate", "input"], cells)
        if cells
        else ["  No case flipped."]
    )
    notes = [f"and {count(len(rows) - most, 'more case')}: raise --limit to see them"] * (len(rows) > most)
    notes += ["Holdout text is veiled. --reveal shows it, and notes the reading in the ledger."] * any(
        view.veiled for view in views
    )
    notes += [headline.comparison(result) or ""] * bool(cells)
    return "\n".join([*lines, "", *(paint(f"  {note}", "dim") for note in notes)]).rstrip()


def diff_data(result: Result, among: pl.Series, most: int) -> dict[str, Any]:
    sheet = CaseTable(result)
    ids = {how: result.gate.ids(sheet.flips.eq_missing(how) & among) for how in sheet.flip_counts(among)}
    cases = [
        {
            **{name: getattr(view, name) for name in ("id", "flip", "split", "must_pass", "veiled", "expected")},
            "baseline": view.baseline and view.baseline.brief,
            "candidate": view.candidate and view.candidate.brief,
            "input": None if view.veiled else view.inputs,
        }
        for view in sheet.views(_rows(sheet, among).head(most))
    ]
    return {
        "format": FORMAT,
        "suite": result.suite.name,
        "candidate": result.candidate,
        "baseline": result.baseline,
        "evidence": evidence_level(result),
        "diff": ids,
        "cases": cases,
        "provenance": result.provenance,
    }


def shown_ids(result: Result, among: pl.Series, most: int) -> list[str]:
    return result.cases.ids.gather(_rows(CaseTable(result), among).head(most)).to_list()
