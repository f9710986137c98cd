"""A result for a terminal or a CI log."""

from workbench.base.words import count, one_line, some
from workbench.release.entries import fingerprints
from workbench.reports import headline
from workbench.reports.culprits import baseline_words, faults
from workbench.reports.layout import paint, table
from workbench.reports.review import review_lines
from workbench.reports.usage import usage_text
from workbench.result.case_table import CaseTable
from workbench.result.result import Result

MOST_ROWS, MOST_PROBLEMS, MOST_CASES = 30, 10, 10


def heading(result: Result) -> str:
    return headline.verdict_line(result.verdict, result.notes, headline.facts(result))


def gate_text(result: Result) -> str:
    problems = [f"  {one_line(problem)}" for problem in result.problems[:MOST_PROBLEMS]]
    problems = problems or [f"  {headline.meaning(result.provenance)}"]
    if (more := len(result.problems) - MOST_PROBLEMS) > 0:
        problems.append(f"  and {more:,} more")
    warnings = [paint(f"  ! {one_line(warning)}", "warn") for warning in result.warnings]
    sometimes = f"Pass only sometimes: {some(result.sometimes)}." if result.sometimes else None
    said = (headline.counts(result), headline.comparison(result), sometimes, headline.evidence(result))
    summary = [f"  {one_line(line)}" for line in said if line]
    blocks = [
        [heading(result), *problems],
        review_lines(result.review),
        _lines(result),
        usage_text(result),
        _blocking_cases(result),
        summary + warnings,
        [_provenance(result)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _lines(result: Result) -> list[str]:
    rows = result.gate.worst_first
    shown = rows if len(rows) <= MOST_ROWS else [row for row in rows if row.group is None or row.blocks]
    shown = shown[: MOST_ROWS * 3]
    cells = [
        (
            None if row.status == "pass" else row.status,
            [*headline.row_cells(row), headline.row_note(row, result.gate if at < MOST_ROWS else None)],
        )
        for at, row in enumerate(shown)
    ]
    lines = table([*headline.ROW_HEADER, ""], cells, right=(1, 4, 5))
    more = len(rows) - len(shown)
    return lines + ([paint(f"  and {count(more, 'more row')}: --json lists them", "dim")] if more else [])


def _blocking_cases(result: Result) -> list[str]:
    gate, case_table = result.gate, CaseTable(result)
    blocking = gate.must_pass_failures | gate.unrun
    if not blocking.any():
        return []
    rows = case_table.readable_first(blocking)
    lines = []
    for view in case_table.views(rows.head(MOST_CASES)):
        assert view.candidate
        name = one_line(view.id, 60) + (" must-pass" if view.must_pass else "")
        was = f" ({baseline_words(view)})" if view.baseline else ""
        lines.append(f"  ✗ {name}  {one_line(faults(view.candidate), 160)}{was}")
        lines += [
            paint(f"      {one_line(text, 160)}", "dim") for text in (view.text, view.candidate.last_words) if text
        ]
    return lines + ([f"  and {count(len(rows) - MOST_CASES, 'more case')}"] if len(rows) > MOST_CASES else [])


def _provenance(result: Result) -> str:
    marks = fingerprints(result.provenance).items()
    return paint("  " + " · ".join(f"{name} {headline.short(mark)}" for name, mark in marks), "dim")
