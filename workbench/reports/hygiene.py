"""The audit, for `workbench hygiene`."""

from typing import Any

from workbench.base.words import count, one_line, printable
from workbench.editing.audit import Audit
from workbench.hygiene.finding import FIX_WORDS, KINDS, Finding, heading, size_of
from workbench.reports.data import FORMAT
from workbench.reports.layout import paint

_TWINS = {
    "leak": "leaked",
    "conflict": "in conflict",
    "near_leak": "nearly leaked",
    "near_conflict": "nearly in conflict",
}


def summary(audit: Audit) -> str:
    groups = audit.by_kind()
    twins = [(size_of(groups[kind]), words) for kind, words in _TWINS.items() if kind in groups]
    parts = [f"{f'{size:,}' if at else count(size, 'case')} {words}" for at, (size, words) in enumerate(twins)]
    others = len(groups) - len(twins)
    parts = [*(parts or ["no leak or conflict"]), *[count(others, "other warning")] * bool(others)]
    return " · ".join(parts + [f"{len(audit.dismissed):,} dismissed"] * bool(audit.dismissed))


def wear(audit: Audit) -> str:
    """The gate counts stand-ins among the holdout's cases, and the findings do not."""
    stand_ins = f" and {count(audit.stand_ins, 'stand-in')} for spent ones" * bool(audit.stand_ins)
    held = f"{count(audit.held, 'holdout case')}{stand_ins} · " * bool(audit.held)
    return f"{held}{count(audit.candidates, 'candidate')} scored"


def hygiene_text(suite: str, audit: Audit, notes: list[str], most: int) -> str:
    word = paint("FAIL", "fail") if audit.grave else paint("OK", "pass")
    lines = [
        f"{word}  {printable(suite)} · {summary(audit)}",
        paint(f"  {wear(audit)}", "dim"),
        *(f"  {printable(note)}" for note in notes),
    ]
    for name, found in audit.by_kind().items():
        kind = KINDS[name]
        title = paint(heading(found), "fail" if kind.grave else "warn")
        lines += ["", f"  {title}", paint(f"    {kind.advice}", "dim")]
        lines += [f"    {paint(finding.id, 'dim')}  {one_line(finding.message, 200)}" for finding in found[:most]]
        more = [f"{len(found) - most:,} more: raise --limit"] * (len(found) > most)
        more += [f"to {FIX_WORDS[kind.fix]}: --fix {name}"] if kind.fix and any(f.targets for f in found) else []
        lines += [paint(f"    {' · '.join(more)}", "dim")] * bool(more)
    return "\n".join(lines)


def hygiene_data(suite: str, audit: Audit, notes: list[str]) -> dict[str, Any]:
    def data(finding: Finding) -> dict[str, Any]:
        return {name: getattr(finding, name) for name in ("kind", "cases", "message", "id", "label")}

    return {
        "format": FORMAT,
        "suite": suite,
        "findings": [data(finding) for finding in audit.findings],
        "dismissed": [data(finding) | {"reason": reason} for finding, reason in audit.dismissed],
        "candidates_scored": audit.candidates,
        "notes": notes,
    }
