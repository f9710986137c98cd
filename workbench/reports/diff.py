"""The cases that flipped, and a judge's disagreements with its labels, for `workbench diff`."""

from typing import Any

import polars as pl

from workbench.analysis.themes.find import result_themes
from workbench.base.words import count
from workbench.reports import headline
from workbench.reports.data import REPORT_FORMAT
from workbench.reports.layout import SIGNS, paint
from workbench.reports.tables.cases import BASELINE, CANDIDATE, EXPECTED, ID, SPLIT, CaseColumn, input_column
from workbench.reports.tables.table import report_table
from workbench.reports.themes import theme_section, themes_data
from workbench.result.case_table import CaseTable, CaseView
from workbench.result.query import EVERYTHING, Query
from workbench.result.result import Result, evidence_level


def _disagreements(cases: CaseTable, among: pl.Series) -> pl.Series:
    return cases.failing & among & cases.result.suite.spec.candidate.is_judge


def _rows(cases: CaseTable, among: pl.Series, query: Query) -> pl.Series:
    """The row numbers to list, in order. `among` is a mask of the cases to consider."""
    veiled, among = cases.meta["veiled"], among & cases.finder.find(query).cases
    not_flipped = cases.readable_first(_disagreements(cases, among) & cases.flips.is_null())
    return pl.concat([cases.flipped(among & ~veiled), cases.flipped(among & veiled), not_flipped])


def _outcome(view: CaseView) -> str:
    return f"{SIGNS[view.flip]} {view.flip}" if view.flip else f"{SIGNS['fail']} disagrees"


def _reason_of_judge(view: CaseView) -> str:
    assert view.candidate
    return view.candidate.output or view.candidate.error or ""


def diff_text(result: Result, among: pl.Series, most: int, query: Query = EVERYTHING) -> str:
    cases, is_judge = CaseTable(result), result.suite.spec.candidate.is_judge
    rows, found = _rows(cases, among, query), cases.finder.find(query)
    skipped, among = found.note(among & cases.flips.is_not_null()), among & found.cases
    views = cases.views(rows.head(most))
    counts = [f"{number:,} {how}" for how, number in cases.flip_counts(among).items() if cases.old is not None]
    if is_judge:
        counts.append(count(int(_disagreements(cases, among).sum()), "disagreement"))
    lines = [headline.result_line(result), "  " + " · ".join(counts), ""]
    themes = result_themes(result, among) if cases.old is not None else []
    for section in (theme_section(themes, "broken"), theme_section(themes, "fixed")):
        if section.blocks:
            lines += [*section.lines(), ""]
    if views:
        table = [CaseColumn("", _outcome), ID, SPLIT, EXPECTED, BASELINE, CANDIDATE, input_column(result)]
        if is_judge:
            table.append(CaseColumn("reason", _reason_of_judge))
        lines += report_table(table, views, [view.flip or "fail" for view in views]).lines()
    elif query != EVERYTHING:
        lines.append("  None of the cases that flipped matches.")
    else:
        lines.append("  The judge agrees with every label." if is_judge else "  No case flipped.")
    notes = [f"{skipped}."] if skipped else []
    if len(rows) > most:
        notes.append(f"and {count(len(rows) - most, 'more case')}: raise --limit to see them")
    if any(view.veiled for view in views):
        notes.append("Holdout text is veiled. --reveal shows it, and notes the reading in the ledger.")
    if views and (comparison := headline.comparison(result)):
        notes.append(comparison)
    if result.answered:
        notes.append("Stored answers were used. --fresh asks again.")
    return "\n".join([*lines, "", *(paint(f"  {note}", "dim") for note in notes)]).rstrip()


def _case_data(view: CaseView) -> dict[str, Any]:
    new = view.candidate
    assert new
    return {
        **{name: getattr(view, name) for name in ("id", "flip", "split", "must_pass", "veiled", "expected")},
        "baseline": view.baseline and view.baseline.brief,
        "candidate": new.brief,
        "output": new.output,
        "missing": {it.name: it.missing for it in new.fields if it.missing},
        "extra": {it.name: it.extra for it in new.fields if it.extra},
        "other_keys": new.extras,
        "input": None if view.veiled else view.inputs,
    }


def diff_data(result: Result, among: pl.Series, most: int, query: Query = EVERYTHING) -> dict[str, Any]:
    case_table = CaseTable(result)
    found = case_table.finder.find(query)
    skipped, among = int((found.skipped & among & case_table.flips.is_not_null()).sum()), among & found.cases
    ids = {how: result.gate.ids(case_table.flips.eq_missing(how) & among) for how in case_table.flip_counts(among)}
    return {
        "format": REPORT_FORMAT,
        "suite": result.suite.name,
        "candidate": result.candidate,
        "baseline": result.baseline,
        "evidence": evidence_level(result),
        "diff": ids,
        **themes_data(result_themes(result, among)),
        "disagreements": result.gate.ids(_disagreements(case_table, among)),
        "not_searched": skipped,
        "cases": [_case_data(view) for view in case_table.views(_rows(case_table, among, query).head(most))],
        "provenance": result.provenance,
    }


def shown_ids(result: Result, among: pl.Series, most: int, query: Query = EVERYTHING) -> list[str]:
    return result.cases.ids.gather(_rows(CaseTable(result), among, query).head(most)).to_list()
