"""The findings of `workbench hygiene`, as text and as JSON."""

from typing import Any

from workbench.base.words import count, one_line, printable
from workbench.editing.audit import Audit
from workbench.hygiene.finding import FINDING_KINDS, FIX_WORDS, Finding, findings_heading, size_of
from workbench.reports.data import REPORT_FORMAT
from workbench.reports.holdout_size import lacks_cases, size_footnote, size_matters, size_sentence, size_title
from workbench.reports.layout import paint
from workbench.run.holdout_size import HoldoutSize

_REPEATS = {
    "leak": "leaked",
    "conflict": "in conflict",
    "near_leak": "nearly leaked",
    "near_conflict": "nearly in conflict",
}


def hygiene_summary(audit: Audit) -> str:
    groups = audit.by_kind()
    repeats = [kind for kind in _REPEATS if kind in groups]
    parts: list[str] = []
    for kind in repeats:
        size = size_of(groups[kind])
        # Only the first figure needs its noun.
        figure = f"{size:,}" if parts else count(size, "case")
        parts.append(f"{figure} {_REPEATS[kind]}")
    if not repeats:
        parts.append("no leak or conflict")
    others = len(groups) - len(repeats)
    if others:
        parts.append(count(others, "other warning"))
    if audit.dismissed:
        parts.append(f"{len(audit.dismissed):,} dismissed")
    return " · ".join(parts)


def holdout_use(audit: Audit) -> str:
    scored = f"{count(audit.candidates, 'candidate')} scored"
    return f"{count(audit.holdout_size, 'holdout case')} · {scored}" if audit.holdout_size else scored


def hygiene_text(suite: str, audit: Audit, size: HoldoutSize | None, notes: list[str], most: int) -> str:
    word = paint("FAIL", "fail") if audit.serious else paint("OK", "pass")
    lines = [
        f"{word}  {printable(suite)} · {hygiene_summary(audit)}",
        paint(f"  {holdout_use(audit)}", "dim"),
        *(f"  {printable(note)}" for note in notes),
    ]
    for name, found in audit.by_kind().items():
        lines += ["", *_findings_lines(name, found, most)]
    if size and size_matters(size):
        lines += ["", *_size_lines(size)]
    agreement = audit.agreement
    if agreement:
        lines += ["", f"  {agreement.summary}"]
        if agreement.confused:
            lines.append(f"    Labels that people confuse: {one_line(agreement.confusions, 400)}")
    return "\n".join(lines)


def _findings_lines(name: str, found: list[Finding], most: int) -> list[str]:
    """The findings of one kind, under their heading and advice."""
    kind = FINDING_KINDS[name]
    tone = "fail" if kind.serious else "warn"
    lines = [f"  {paint(findings_heading(found), tone)}", paint(f"    {kind.advice}", "dim")]
    for finding in found[:most]:
        lines.append(f"    {paint(finding.id, 'dim')}  {one_line(finding.message, 200)}")
    hints = []
    if len(found) > most:
        hints.append(f"{len(found) - most:,} more: raise --limit")
    if kind.fix and any(finding.targets for finding in found):
        hints.append(f"to {FIX_WORDS[kind.fix]}: --fix {name}")
    if hints:
        lines.append(paint(f"    {' · '.join(hints)}", "dim"))
    return lines


def _size_lines(size: HoldoutSize) -> list[str]:
    is_too_small = any(lacks_cases(line) for line in size.lines)
    tone = "warn" if is_too_small else "bold"
    lines = [f"  {paint(size_title(size), tone)}"]
    lines += [f"    {size_sentence(line)}" for line in size.lines]
    lines.append(paint(f"    {size_footnote(size)}", "dim"))
    return lines


def hygiene_data(suite: str, audit: Audit, size: HoldoutSize | None, notes: list[str]) -> dict[str, Any]:
    def data(finding: Finding) -> dict[str, Any]:
        return {name: getattr(finding, name) for name in ("kind", "cases", "message", "id", "label", "likeness")}

    return {
        "format": REPORT_FORMAT,
        "suite": suite,
        "findings": [data(finding) for finding in audit.findings],
        "dismissed": [data(finding) | {"reason": reason} for finding, reason in audit.dismissed],
        "candidates_scored": audit.candidates,
        "agreement": audit.agreement,
        "size": size,
        "notes": notes,
    }
