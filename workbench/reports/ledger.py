"""The ledger in words: its entries, how each line's value moved across them, and a sealed set's custody."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from workbench.base.words import count, one_line
from workbench.ledger.case_entries import CaseChange
from workbench.ledger.entry import BaseEntry
from workbench.ledger.gate_entries import Change, Decision, EntryWithVerdict, Figure, SealedRun
from workbench.reports.layout import SIGNS, paint, table

if TYPE_CHECKING:
    from workbench.release.sealed_pinning import Custody

_MOST_COLUMNS, _MOST_LINES = 6, 40


def when(entry: BaseEntry) -> str:
    """In UTC."""
    return entry.at[:16].replace("T", " ")


def tone_of(entry: BaseEntry) -> str | None:
    eased = isinstance(entry, Change) and any(edit.eased_while_failing for edit in entry.edits)
    made_a_pass = isinstance(entry, CaseChange) and entry.needed_reason
    irregular = isinstance(entry, Decision) and (entry.exception or entry.owner_not_signing)
    return "warn" if eased or made_a_pass or irregular else None


def value_text(figure: Figure | None) -> str:
    if figure is None:
        return ""
    value = figure.value
    number = "–" if value is None else f"{value:,.0f}" if figure.count else f"{value:,.3f}"
    return f"{number} {SIGNS.get(figure.status, ' ')}"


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
    """Each line's figure in each column. Today's lines come first."""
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
    rows = [
        (tone_of(entry), [f"#{number}", when(entry), entry.title, entry.summary])
        for number, entry in enumerate(entries[first:], first + 1)
    ]
    lines = [paint(f"{one_line(suite)}: {count(len(entries), 'entry', 'entries')}{shown}", "bold"), ""]
    lines += table(["", "when (UTC)", "kind", "what"], rows, right=(0,), most=400)
    if judged := latest_judged(entries, _MOST_COLUMNS):
        moved = moves([entry.lines for _, entry in judged])
        values = [(None, [line, *map(value_text, cells)]) for line, cells in islice(moved.items(), _MOST_LINES)]
        header = ["line", *(column_title(*numbered) for numbered in judged)]
        lines += ["", *table(header, values, right=range(1, len(header)))]
        if len(moved) > _MOST_LINES:
            lines.append(f"  and {count(len(moved) - _MOST_LINES, 'more row')}: --json lists them")
    return "\n".join(lines)


def custody_text(suite: str, custody: Custody) -> str:
    seal, exposures = custody.seals[0] if custody.seals else None, custody.exposures
    facts = [
        ("held by", custody.custodian + (f", since {when(custody.seals[-1])}" if seal else "")),
        ("sha256", custody.sha256),
        *([("retest", custody.retest_words)] if custody.retest else []),
        (
            "pinned",
            f"{when(seal)}: {count(seal.size, 'case')}, labelled by {seal.labelled_by}"
            if seal
            else "by hand. It will not run until `workbench seal --cases` has pinned it",
        ),
        *(("held before", f"{was.custodian}, from {when(was)}") for was in custody.seals[:-1]),
        ("last exposed", f"{when(exposures[-1])}, to {', '.join(exposures[-1].to)}" if exposures else "never"),
        ("uses", f"{len(exposures):,}"),
    ]
    lines = [paint(f"The sealed set of {one_line(suite)}", "bold")]
    lines += [f"  {paint(f'{name:<12}', 'dim')}  {one_line(text, 400)}" for name, text in facts]
    runs = {run.exposure: run for run in custody.runs}
    rows = []
    for use in exposures:
        run = runs.get(use.id)
        marks = run.fingerprints if run else {}
        system = [run.system if run else "", marks.get("candidate", "")[:7], marks.get("commit", "")[:7]]
        verdict = (run.verdict or "").upper() if run else "did not finish"
        rows.append(("warn" if use.remote else None, [when(use), verdict, *system, ", ".join(use.remote)]))
    header = ["when (UTC)", "result", "system", "fingerprint", "commit", "sent with consent to"]
    return "\n".join(lines + (["", *table(header, rows)] if rows else []))
