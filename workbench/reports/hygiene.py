"""The audit, for `workbench hygiene`."""

from typing import Any

from workbench.hygiene.finding import FIX_WORDS, KINDS, Finding
from workbench.reports.data import FORMAT
from workbench.reports.layout import paint
from workbench.run.labelling.audit import Audit
from workbench.words import count, one_line, printable


def summary(audit: Audit) -> str:
    grave = [count(len(found), kind) for kind, found in audit.by_kind().items() if KINDS[kind].grave]
    others = len(audit.findings) - audit.grave
    parts = [*(grave or ["no leak or conflict"]), *[count(others, "other finding")] * bool(others)]
    parts += [f"{len(audit.dismissed):,} dismissed"] * bool(audit.dismissed)
    return " · ".join(parts)


def wear(audit: Audit) -> str:
    return f"{count(audit.candidates, 'candidate')} scored on this holdout"


def hygiene_text(suite: str, audit: Audit, notes: list[str], most: int) -> str:
    word = paint("FAIL", "fail") if audit.grave else paint("OK", "pass")
    lines = [
        f"{word}  {printable(suite)} · {summary(audit)} · {wear(audit)}",
        *(f"  {printable(note)}" for note in notes),
    ]
    for name, found in audit.by_kind().items():
        kind = KINDS[name]
        title = paint(f"{'✗' if kind.grave else '!'} {kind.title}: {len(found):,}", "fail" if kind.grave else "warn")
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
