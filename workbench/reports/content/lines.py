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
        blocks: list[Block] = []
        if can_unfold:
            blocks = _table([[row] for row in with_intervals(rows)], None, 4 * most)
        elif rows:
            blocks = [Note(summary)]
        return Section(title, blocks, folded=True, summary=summary)

    causes = by_cause(with_intervals([row for row in report.rows if row.blocks]))
    holding = [row for row in report.rows if not row.blocks]
    # Whole lines come before groups, and larger changes before smaller ones.
    holding.sort(key=lambda row: (row.group is not None, -abs(gain_of(row))))
    worse = []
    gains = []
    notable = []
    rest = []
    for row in holding:
        gain = gain_of(row)
        if gain < 0:
            worse.append(row)
        elif gain > 0 and causes and row.group is not None:
            # Beside a failure, the gains of single groups would only push the cause out of sight.
            gains.append(row)
        elif gain > 0 or _has_no_comparison(row):
            notable.append(row)
        else:
            rest.append(row)
    notable = with_intervals(notable)
    merged = []
    for group in causes:
        if len(group) > 1:
            merged += group

    title = "Lines"
    if compared and all(change_of(row) for row in notable):
        title = "Lines that do not hold, or moved" if causes else "Lines that moved"
    if report.split:
        title += f" (on {report.split} unless they say otherwise)"
    shown = [*causes, *([row] for row in notable)]
    noun = "other line" if shown or worse else "line"
    state = "where the candidate equals the baseline" if compared else "with no fault"
    return [
        Section(title, [*_table(shown, gate, 4 * most), *_meanings(causes, notable)]),
        folded(f"All {count(len(merged), 'line')} that share a row above", merged),
        folded(f"{count(len(worse), 'line')} got worse, within what is allowed", worse),
        folded(f"{count(len(gains), 'line')} got better", gains),
        folded(f"{count(len(rest), noun)} {state}", rest),
    ]


def _meanings(causes: list[list[LineResult]], notable: list[LineResult]) -> list[Note]:
    """The notes under the table: what each unmet metric is, and what the sign ± says."""
    worst = [group[0] for group in causes]
    unmet = {row.line.metric: row.metric.summary for row in worst if not row.metric.count}
    notes = [Note(f"{metric}: {summary}.", "dim") for metric, summary in unmet.items()]
    if any(row.change_interval for row in [*notable, *worst]):
        notes.append(Note("±: the 95% interval of the change. It excuses no line.", "dim"))
    return notes


def _has_no_comparison(row: LineResult) -> bool:
    """Without a baseline, every value is worth showing, except a count of zero faults."""
    return change_of(row) is None and not (row.metric.counts_faults and row.value == 0)


def _brief(row: LineResult) -> str:
    change = change_of(row)
    figure = row.figure(change, signed=True) if change else row.figure(row.value)
    return f"{row.title} {figure}"


def _table(groups: list[list[LineResult]], gate: Gate | None, most: int) -> list[Block]:
    """One row for each group of rows that have one cause."""
    if not groups:
        return []
    rows = [group[0] for group in groups[:most]]
    notes = {}
    for at, group in enumerate(groups[:most]):
        adviser = gate if at < _ROWS_WITH_ADVICE else None
        notes[id(group[0])] = _note(group, adviser)
    tones = [_tone(row) for row in rows]
    table = report_table(lines_table(note=lambda row: notes[id(row)]), rows, tones)
    return [table, *left_out(len(groups) - most, "row")]


def _tone(row: LineResult) -> str | None:
    if row.status != "pass":
        return row.status
    return "warn" if gain_of(row) < 0 else None


def _note(group: list[LineResult], gate: Gate | None) -> str:
    row = group[0]
    if len(group) > 1 and row.status == "fail":
        return f"the worst of {len(group):,} that fail"
    if len(group) > 1:
        return f"undecided, as are {len(group) - 1:,} more"
    notes = []
    needed = flips_needed(gate, row) if gate else None
    if needed:
        notes.append(f"{count(needed, 'case')} to fix")
    elif row.status not in ("pass", "fail"):
        notes.append(row.status)
    elif row.status == "pass" and gain_of(row) < 0:
        notes.append("worse, but allowed")
    if change_of(row) is not None and row.paired is not None:
        paired = row.figure(row.paired)
        if paired != row.figure(row.value):
            notes.append(f"{paired} on the baseline's cases")
    return "; ".join(notes)
