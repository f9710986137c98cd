"""For `workbench log` and `seal`: the ledger's entries, each line's value over time, and who holds a sealed set."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from workbench.base.words import and_more, count, one_line
from workbench.ledger.case_entries import CaseChange
from workbench.ledger.entry import BaseEntry
from workbench.ledger.gate_entries import Change, Decision, EntryWithVerdict, Figure, SealedRun
from workbench.reports.layout import ReportTable, paint, paragraphs
from workbench.reports.tables.history import recorded_values_table
from workbench.reports.tables.table import report_table

if TYPE_CHECKING:
    from workbench.release.sealed_pinning import Custody

_MOST_COLUMNS = 6
_MOST_LINES = 40


def when(entry: BaseEntry) -> str:
    """The time of the entry, in UTC."""
    return entry.at[:16].replace("T", " ")


def tone_of(entry: BaseEntry) -> str | None:
    """`warn` for an entry that a reviewer should look at."""
    eased = isinstance(entry, Change) and any(edit.eased_while_failing for edit in entry.edits)
    made_a_pass = isinstance(entry, CaseChange) and entry.needed_reason
    irregular = isinstance(entry, Decision) and (entry.exception or entry.owner_not_signing)
    return "warn" if eased or made_a_pass or irregular else None


def latest_judged(entries: Sequence[BaseEntry], most: int) -> list[tuple[int, EntryWithVerdict]]:
    """The last entries that hold values, oldest first, each with its number in the ledger."""
    judged: list[tuple[int, EntryWithVerdict]] = []
    for at in reversed(range(len(entries))):
        if len(judged) == most:
            break
        entry = entries[at]
        if isinstance(entry, EntryWithVerdict) and entry.lines:
            judged.append((at + 1, entry))
    return judged[::-1]


def column_title(number: int, entry: EntryWithVerdict) -> str:
    if isinstance(entry, Change):
        return f"before #{number}"
    if isinstance(entry, SealedRun):
        return f"#{number} sealed"
    return f"#{number} {entry.title}"


def moves(columns: Sequence[Sequence[Figure]]) -> dict[str, list[Figure | None]]:
    """Turns each entry's figures into a row for each line. The lines of the latest entry come first."""
    found: dict[str, list[Figure | None]] = {}
    for at in reversed(range(len(columns))):
        for figure in columns[at]:
            cells = found.setdefault(figure.line, [None] * len(columns))
            cells[at] = cells[at] or figure
    return found


def log_text(suite: str, entries: Sequence[BaseEntry], most: int) -> str:
    if not entries:
        return f"The ledger of {one_line(suite)} is empty. Changes, readings, sealed runs and decisions go into it."
    first = max(0, len(entries) - most)
    shown = f", of which the last {most:,}" if first else ""
    title = paint(f"{one_line(suite)}: {count(len(entries), 'entry', 'entries')}{shown}", "bold")
    rows = []
    for number, entry in enumerate(entries[first:], first + 1):
        rows.append([f"#{number}", when(entry), entry.title, entry.summary])
    tones = [tone_of(entry) for entry in entries[first:]]
    table = ReportTable(["", "when (UTC)", "kind", "what"], rows, tones, numbers=(0,))
    return paragraphs([title], table.lines(longest_cell=400), _values_over_time(entries))


def _values_over_time(entries: Sequence[BaseEntry]) -> list[str]:
    judged = latest_judged(entries, _MOST_COLUMNS)
    by_entry = recorded_values_table([column_title(number, entry) for number, entry in judged])
    values = list(moves([entry.lines for _, entry in judged]).items())
    lines = report_table(by_entry, values[:_MOST_LINES]).lines()
    if len(values) > _MOST_LINES:
        lines.append(f"  {and_more(len(values) - _MOST_LINES, 'row')}: --json lists them")
    return lines


def custody_text(suite: str, custody: Custody) -> str:
    title = paint(f"The sealed set of {one_line(suite)}", "bold")
    facts = ReportTable((), _custody_facts(custody)).lines(longest_cell=400)
    uses = _uses_table(custody).lines(longest_cell=200)
    return paragraphs([title, *facts], uses)


def _custody_facts(custody: Custody) -> list[tuple[str, str]]:
    seals = custody.seals
    held_by = custody.custodian
    pinned = "by hand. It will not run until `workbench seal --cases` has pinned it"
    if seals:
        first = seals[0]
        held_by += f", since {when(seals[-1])}"
        pinned = f"{when(first)}: {count(first.size, 'case')}, labelled by {first.labelled_by}"
    last_exposed = "never"
    if custody.exposures:
        last = custody.exposures[-1]
        last_exposed = f"{when(last)}, to {', '.join(last.to)}"

    facts = [("held by", held_by), ("sha256", custody.sha256)]
    if custody.retest:
        facts.append(("retest", custody.retest_words))
    facts.append(("pinned", pinned))
    for seal in seals[:-1]:
        facts.append(("held before", f"{seal.custodian}, from {when(seal)}"))
    facts.append(("last exposed", last_exposed))
    facts.append(("uses", f"{len(custody.exposures):,}"))
    return facts


def _uses_table(custody: Custody) -> ReportTable:
    runs = {run.exposure: run for run in custody.runs}
    rows = []
    tones = []
    for use in custody.exposures:
        rows.append([when(use), *_run_cells(runs.get(use.id)), ", ".join(use.remote)])
        tone = "warn" if use.remote else None
        tones.append(tone)
    header = ["when (UTC)", "result", "system", "fingerprint", "commit", "sent with consent to"]
    return ReportTable(header, rows, tones)


def _run_cells(run: SealedRun | None) -> list[str]:
    """The result, the system, its fingerprint and its commit."""
    if run is None:
        return ["did not finish", "", "", ""]
    verdict = (run.verdict or "").upper()
    fingerprint = run.fingerprints.get("candidate", "")
    commit = run.fingerprints.get("commit", "")
    return [verdict, run.system, fingerprint[:7], commit[:7]]
