"""The cases that flipped, and a judge's disagreements with its labels, for `workbench diff`."""

from typing import Any

import polars as pl

from workbench.analysis.themes.find import result_themes
from workbench.base.words import and_more, count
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
    veiled = cases.meta["veiled"]
    among = among & cases.finder.find(query).cases
    not_flipped = cases.readable_first(_disagreements(cases, among) & cases.flips.is_null())
    return pl.concat([cases.flipped(among & ~veiled), cases.flipped(among & veiled), not_flipped])


def _outcome(view: CaseView) -> str:
    return f"{SIGNS[view.flip]} {view.flip}" if view.flip else f"{SIGNS['fail']} disagrees"


def _reason_of_judge(view: CaseView) -> str:
    assert view.candidate
    return view.candidate.output or view.candidate.error or ""


def diff_text(result: Result, among: pl.Series, most: int, query: Query = EVERYTHING) -> str:
    cases = CaseTable(result)
    rows = _rows(cases, among, query)
    found = cases.finder.find(query)
    skipped = found.note(among & cases.flips.is_not_null())
    among = among & found.cases
    views = cases.views(rows.head(most))

    lines = [headline.result_line(result), "  " + _counts(cases, among), ""]
    themes = result_themes(result, among) if cases.old is not None else []
    for section in (theme_section(themes, "broken"), theme_section(themes, "fixed")):
        if section.blocks:
            lines += [*section.lines(), ""]
    lines += _listing(result, views, query)

    notes = []
    if skipped:
        notes.append(f"{skipped}.")
    if len(rows) > most:
        notes.append(f"{and_more(len(rows) - most, 'case')}: raise --limit to see them")
    if any(view.veiled for view in views):
        notes.append("Holdout text is veiled. --reveal shows it, and notes the reading in the ledger.")
    comparison = headline.comparison(result) if views else None
    if comparison:
        notes.append(comparison)
    if result.answered:
        notes.append("Stored answers were used. --fresh asks again.")
    lines.append("")
    lines += [paint(f"  {note}", "dim") for note in notes]
    return "\n".join(lines).rstrip()


def _counts(cases: CaseTable, among: pl.Series) -> str:
    counts = []
    if cases.old is not None:
        counts += [f"{number:,} {how}" for how, number in cases.flip_counts(among).items()]
    if cases.result.suite.spec.candidate.is_judge:
        counts.append(count(int(_disagreements(cases, among).sum()), "disagreement"))
    return " · ".join(counts)


def _listing(result: Result, views: list[CaseView], query: Query) -> list[str]:
    """The table of cases, or a sentence that says why there are none."""
    is_judge = result.suite.spec.candidate.is_judge
    if views:
        table = [CaseColumn("", _outcome), ID, SPLIT, EXPECTED, BASELINE, CANDIDATE, input_column(result)]
        if is_judge:
            table.append(CaseColumn("reason", _reason_of_judge))
        tones = [view.flip or "fail" for view in views]
        return report_table(table, views, tones).lines()
    if query != EVERYTHING:
        return ["  None of the cases that flipped matches."]
    if is_judge:
        return ["  The judge agrees with every label."]
    return ["  No case flipped."]


def _case_data(view: CaseView) -> dict[str, Any]:
    new = view.candidate
    assert new
    inputs = None if view.veiled else view.inputs
    return {
        "id": view.id,
        "flip": view.flip,
        "split": view.split,
        "must_pass": view.must_pass,
        "veiled": view.veiled,
        "expected": view.expected,
        "baseline": view.baseline and view.baseline.brief,
        "candidate": new.brief,
        "output": new.output,
        "missing": {field.name: field.missing for field in new.fields if field.missing},
        "extra": {field.name: field.extra for field in new.fields if field.extra},
        "other_keys": new.extras,
        "input": inputs,
    }


def diff_data(result: Result, among: pl.Series, most: int, query: Query = EVERYTHING) -> dict[str, Any]:
    cases = CaseTable(result)
    found = cases.finder.find(query)
    skipped = found.skipped & among & cases.flips.is_not_null()
    among = among & found.cases
    ids = {how: result.gate.ids(cases.flips.eq_missing(how) & among) for how in cases.flip_counts(among)}
    views = cases.views(_rows(cases, among, query).head(most))
    return {
        "format": REPORT_FORMAT,
        "suite": result.suite.name,
        "candidate": result.candidate,
        "baseline": result.baseline,
        "evidence": evidence_level(result),
        "diff": ids,
        **themes_data(result_themes(result, among)),
        "disagreements": result.gate.ids(_disagreements(cases, among)),
        "not_searched": int(skipped.sum()),
        "cases": [_case_data(view) for view in views],
        "provenance": result.provenance,
    }


def shown_ids(result: Result, among: pl.Series, most: int, query: Query = EVERYTHING) -> list[str]:
    rows = _rows(CaseTable(result), among, query).head(most)
    return result.cases.ids.gather(rows).to_list()
