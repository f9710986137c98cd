"""The sections about the gate's lines. Those that block the gate or gained are shown, and the others folded."""

from workbench.base.words import count, some
from workbench.gate.advice import flips_needed
from workbench.gate.rows import LineResult
from workbench.gate.verdict import Gate
from workbench.reports.causes import by_cause
from workbench.reports.layout import Block, Note, Section, left_out
from workbench.reports.report import Report
from workbench.reports.tables.lines import change_of, gain_of, lines_table
from workbench.reports.tables.table import report_table

_ROWS_WITH_ADVICE = 5
"""Only the first rows say how many cases to fix, since counting those is slow."""


def line_sections(report: Report, most: int, can_unfold: bool) -> list[Section]:
    """The section that is shown, and then the folded ones. These get tables only if the reader `can_unfold` them."""
    gate = report.result.gate if report.result else None
    compared = any(row.baseline is not None for row in report.rows)

    def with_intervals(rows: list[LineResult]) -> list[LineResult]:
        return gate.changes.with_intervals(rows) if gate else rows

    def folded(title: str, rows: list[LineResult]) -> Section:
        summary = some([_brief(row) for row in rows[:3]], 3, len(rows))
        if can_unfold:
            blocks = _table([[row] for row in with_intervals(rows)], None, 4 * most)
        else:
            blocks = [Note(summary)] if rows else []
        return Section(title, blocks, folded=True, summary=summary)

    causes = by_cause(with_intervals([row for row in report.rows if row.blocks]))
    holding = [row for row in report.rows if not row.blocks]
    # Whole lines come before groups, and larger changes before smaller ones.
    holding.sort(key=lambda row: (row.group is not None, -abs(gain_of(row))))
    worse = [row for row in holding if gain_of(row) < 0]
    notable = [row for row in holding if gain_of(row) > 0 or _has_no_comparison(row)]
    rest = [row for row in holding if gain_of(row) == 0 and not _has_no_comparison(row)]
    merged = [row for group in causes if len(group) > 1 for row in group]

    # Beside a failure, the gains of single groups would only push the cause out of sight.
    gains = [row for row in notable if causes and row.group is not None and gain_of(row) > 0]
    notable = with_intervals([row for row in notable if not (causes and row.group is not None and gain_of(row) > 0)])

    unmet = {group[0].line.metric: group[0].metric.summary for group in causes if not group[0].metric.count}
    meanings = [Note(f"{metric}: {summary}.", "dim") for metric, summary in unmet.items()]
    if any(row.change_interval for row in [*notable, *(group[0] for group in causes)]):
        meanings.append(Note("±: the 95% interval of the change. It excuses no line.", "dim"))
    title = "Lines"
    if compared and all(change_of(row) for row in notable):
        title = "Lines that do not hold, or moved" if causes else "Lines that moved"
    where = f" (on {report.split} unless they say otherwise)" if report.split else ""
    shown = [*causes, *([row] for row in notable)]
    others = count(len(rest), "other line" if shown or worse else "line")
    return [
        Section(title + where, [*_table(shown, gate, 4 * most), *meanings]),
        folded(f"All {count(len(merged), 'line')} that share a row above", merged),
        folded(f"{count(len(worse), 'line')} got worse, within what is allowed", worse),
        folded(f"{count(len(gains), 'line')} got better", gains),
        folded(f"{others} {'where the candidate equals the baseline' if compared else 'with no fault'}", rest),
    ]


def _has_no_comparison(row: LineResult) -> bool:
    """Without a baseline, every value is worth showing, except a count of zero faults."""
    return change_of(row) is None and not (row.metric.counts_faults and row.value == 0)


def _brief(row: LineResult) -> str:
    change = change_of(row)
    return f"{row.title} {row.figure(change, signed=True) if change else row.figure(row.value)}"


def _table(groups: list[list[LineResult]], gate: Gate | None, most: int) -> list[Block]:
    """One row for each group of rows that have one cause."""
    if not groups:
        return []
    rows = [group[0] for group in groups[:most]]
    notes = {
        id(group[0]): _note(group, gate if at < _ROWS_WITH_ADVICE else None) for at, group in enumerate(groups[:most])
    }
    table = report_table(lines_table(note=lambda row: notes[id(row)]), rows, [*map(_tone, rows)])
    return [table, *left_out(len(groups) - most, "row")]


def _tone(row: LineResult) -> str | None:
    if row.status != "pass":
        return row.status
    return "warn" if gain_of(row) < 0 else None


def _note(group: list[LineResult], gate: Gate | None) -> str:
    row, notes = group[0], []
    if len(group) > 1 and row.status == "fail":
        return f"the worst of {len(group):,} that fail"
    if len(group) > 1:
        return f"undecided, as are {len(group) - 1:,} more"
    if gate and (needed := flips_needed(gate, row)):
        notes.append(f"{count(needed, 'case')} to fix")
    elif row.status not in ("pass", "fail"):
        notes.append(row.status)
    elif row.status == "pass" and gain_of(row) < 0:
        notes.append("worse, but allowed")
    if change_of(row) is not None and row.paired is not None and row.figure(row.paired) != row.figure(row.value):
        notes.append(f"{row.figure(row.paired)} on the baseline's cases")
    return "; ".join(notes)
