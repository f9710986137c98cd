"""The text of `workbench matrix`: a table in a wide terminal, and a card for each system in a narrow one."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from workbench.base.words import one_line
from workbench.release.matrix import FACTS, SystemRow
from workbench.reports.layout import SIGNS, ReportTable, paint
from workbench.reports.markup import grid, prose
from workbench.suite.base import NEEDS_OWNER

_HEADER = (
    "system",
    "verdict",
    "type",
    "costly error",
    "label owner",
    "release owner",
    "sealed set",
    "lines",
    "lacks",
)
_WIDTHS = (14, 12, 12, 20, 13, 13, 13, 44, 22)
"""Each column's width in the narrowest table."""
_NARROWEST = sum(_WIDTHS) + 2 * len(_WIDTHS)


def _cells(row: SystemRow) -> list[list[str]]:
    """The lines of text for each column."""
    verdict = [row.verdict.upper(), *row.notes]
    if row.evidence:
        verdict.append(row.evidence)
    facts = [[fact] for fact in (row.type, row.costly_error, row.label_owner, row.release_owner)]
    sealed = [row.sealed]
    if row.sealed_run:
        sealed.append(f"last run {row.sealed_run}")
    if row.retest:
        sealed.append(f"retest {row.retest}")
    lines = [f"{SIGNS.get(line.status or '', '·')} {line.line}: {line.bounds}" for line in row.lines]
    if row.problem:
        lines.append(row.problem)
    lacks = [f"· a line for {need}" for need in row.lacks]
    return [[row.system], verdict, *facts, sealed, lines or [NEEDS_OWNER], lacks]


def _wrapped(texts: Sequence[str], width: int) -> list[str]:
    lines = []
    for text in texts:
        indent = "  " if text.startswith(tuple(SIGNS.values())) else ""
        lines += textwrap.wrap(one_line(text, 600), width, subsequent_indent=indent, break_on_hyphens=False)
    return lines


def _next_steps(rows: Sequence[SystemRow]) -> list[str]:
    steps = []
    keys = []
    for key in FACTS:
        if any(getattr(row, key) == NEEDS_OWNER for row in rows):
            keys.append(f"`{key}`")
    if keys:
        steps.append(f"State {', '.join(keys)} at the top of the suite file.")
    if any(row.sealed == NEEDS_OWNER for row in rows):
        steps.append("Pin a sealed set with `workbench seal SUITE --cases FILE --custodian WHO --labelled-by WHO`.")
    if any(row.verdict == "no suite" for row in rows):
        steps.append("`workbench init` writes a suite.")
    advice = []
    if steps:
        advice.append(" ".join([f"{NEEDS_OWNER}: nobody has decided this yet.", *steps]))
    if any(row.lacks for row in rows):
        advice.append("Lacks: lines that this type of system usually has. Add a `[[line]]` for each that matters here.")
    return advice


def matrix_text(rows: Sequence[SystemRow], width: int) -> str:
    text = _cards(rows, width) if width < _NARROWEST else _table(rows, width)
    for step in _next_steps(rows):
        text += "\n\n" + textwrap.fill(step, min(width, 120))
    return text.replace(NEEDS_OWNER, paint(NEEDS_OWNER, "warn"))


def _table(rows: Sequence[SystemRow], width: int) -> str:
    widths = [least * width // _NARROWEST for least in _WIDTHS]
    lines: list[Sequence[str]] = []
    for row in rows:
        columns = [_wrapped(texts, room) for texts, room in zip(_cells(row), widths, strict=True)]
        lines += zip_longest(*columns, fillvalue="")
        lines.append([""] * len(_HEADER))
    return "\n".join(ReportTable(_HEADER, lines[:-1]).lines(longest_cell=width))


def _cards(rows: Sequence[SystemRow], width: int) -> str:
    return "\n\n".join(_card(row, width) for row in rows)


def _card(row: SystemRow, width: int) -> str:
    (system,), (verdict, *evidence), *cells = _cells(row)
    lines = [f"{paint(paint(verdict, row.verdict), 'bold')}  {one_line(' · '.join([system, *evidence]))}"]
    for title, texts in zip(_HEADER[2:], cells, strict=True):
        for at, text in enumerate(_wrapped(texts, max(20, width - 18))):
            name = "" if at else title
            lines.append(f"  {paint(name.ljust(13), 'dim')}  {text}")
    return "\n".join(lines)


def _markdown_cell(texts: Sequence[str]) -> str:
    return "<br>".join(prose(text.removeprefix("· ")) for text in texts)


def matrix_markdown(rows: Sequence[SystemRow]) -> str:
    cells = [[_markdown_cell(texts) for texts in _cells(row)] for row in rows]
    return "\n\n".join([grid(ReportTable(_HEADER, cells)), *_next_steps(rows)])
