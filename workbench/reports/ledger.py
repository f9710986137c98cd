"""For `workbench log` and `seal`: the ledger's entries, each line's value over time, and who holds a sealed set."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from workbench.base.words import count, one_line
from workbench.ledger.case_entries import CaseChange
from workbench.ledger.entry import BaseEntry
from workbench.ledger.gate_entries import Change, Decision, EntryWithVerdict, Figure, SealedRun
from workbench.reports.layout import ReportTable, paint, paragraphs
from workbench.reports.tables.history import recorded_values_table
from workbench.reports.tables.table import report_table

if TYPE_CHECKING:
    from workbench.release.sealed_pinning import Custody

_MOST_COLUMNS, _MOST_LINES = 6, 40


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
    numbered = ((at + 1, entries[at]) for at in reversed(range(len(entries))))
    judged = ((at, entry) for at, entry in numbered if isinstance(entry, EntryWithVerdict) and entry.lines)
    return list(islice(judged, most))[::-1]


def column_title(number: int, entry: EntryWithVerdict) -> str:
    if isinstance(entry, Change):
        return f"before #{number}"
    return f"#{number} {'sealed' if isinstance(entry, SealedRun) else entry.title}"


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
    rows = [[f"#{number}", when(it), it.title, it.summary] for number, it in enumerate(entries[first:], first + 1)]
    table = ReportTable(["", "when (UTC)", "kind", "what"], rows, [tone_of(it) for it in entries[first:]], numbers=(0,))
    judged = latest_judged(entries, _MOST_COLUMNS)
    by_entry = recorded_values_table([column_title(number, entry) for number, entry in judged])
    values = list(moves([entry.lines for _, entry in judged]).items())
    history = report_table(by_entry, values[:_MOST_LINES]).lines()
    if len(values) > _MOST_LINES:
        history.append(f"  and {count(len(values) - _MOST_LINES, 'more row')}: --json lists them")
    return paragraphs([title], table.lines(longest_cell=400), history)


def custody_text(suite: str, custody: Custody) -> str:
    seals, exposures = custody.seals, custody.exposures
    pinned = "by hand. It will not run until `workbench seal --cases` has pinned it"
    if seals:
        pinned = f"{when(seals[0])}: {count(seals[0].size, 'case')}, labelled by {seals[0].labelled_by}"
    facts = [
        ("held by", custody.custodian + (f", since {when(seals[-1])}" if seals else "")),
        ("sha256", custody.sha256),
        *([("retest", custody.retest_words)] if custody.retest else []),
        ("pinned", pinned),
        *(("held before", f"{seal.custodian}, from {when(seal)}") for seal in seals[:-1]),
        ("last exposed", f"{when(exposures[-1])}, to {', '.join(exposures[-1].to)}" if exposures else "never"),
        ("uses", f"{len(exposures):,}"),
    ]
    runs, rows = {run.exposure: run for run in custody.runs}, []
    for use in exposures:
        run = runs.get(use.id)
        hashes = [run.fingerprints.get(name, "")[:7] if run else "" for name in ("candidate", "commit")]
        verdict = (run.verdict or "").upper() if run else "did not finish"
        rows.append([when(use), verdict, run.system if run else "", *hashes, ", ".join(use.remote)])
    header = ["when (UTC)", "result", "system", "fingerprint", "commit", "sent with consent to"]
    uses = ReportTable(header, rows, ["warn" if use.remote else None for use in exposures])
    title = paint(f"The sealed set of {one_line(suite)}", "bold")
    return paragraphs([title, *ReportTable((), facts).lines(longest_cell=400)], uses.lines(longest_cell=200))
