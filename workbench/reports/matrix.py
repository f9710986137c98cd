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
    lines = [f"{SIGNS.get(line.status or '', '·')} {line.line}: {line.bounds}" for line in row.lines]
    verdict = [row.verdict.upper(), *row.notes, *filter(None, [row.evidence])]
    facts = [[fact] for fact in (row.type, row.costly_error, row.label_owner, row.release_owner)]
    sealed = [row.sealed]
    if row.sealed_run:
        sealed.append(f"last run {row.sealed_run}")
    if row.retest:
        sealed.append(f"retest {row.retest}")
    facts.append(sealed)
    lines = [*lines, *filter(None, [row.problem])] or [NEEDS_OWNER]
    return [[row.system], verdict, *facts, lines, [f"· a line for {need}" for need in row.lacks]]


def _wrapped(texts: Sequence[str], width: int) -> list[str]:
    def lines(text: str) -> list[str]:
        indent = "  " if text.startswith(tuple(SIGNS.values())) else ""
        return textwrap.wrap(one_line(text, 600), width, subsequent_indent=indent, break_on_hyphens=False)

    return [line for text in texts for line in lines(text)]


def _next_steps(rows: Sequence[SystemRow]) -> list[str]:
    steps = []
    if keys := [f"`{key}`" for key in FACTS if any(getattr(row, key) == NEEDS_OWNER for row in rows)]:
        steps.append(f"State {', '.join(keys)} at the top of the suite file.")
    if any(row.sealed == NEEDS_OWNER for row in rows):
        steps.append("Pin a sealed set with `workbench seal SUITE --cases FILE --custodian WHO --labelled-by WHO`.")
    if any(row.verdict == "no suite" for row in rows):
        steps.append("`workbench init` writes a suite.")
    undecided = [" ".join([f"{NEEDS_OWNER}: nobody has decided this yet.", *steps])] if steps else []
    lacks = "Lacks: lines that this type of system usually has. Add a `[[line]]` for each that matters here."
    return [*undecided, lacks] if any(row.lacks for row in rows) else undecided


def matrix_text(rows: Sequence[SystemRow], width: int) -> str:
    text = "\n\n".join(_card(row, width) for row in rows) if width < _NARROWEST else _table(rows, width)
    text += "".join(f"\n\n{textwrap.fill(step, min(width, 120))}" for step in _next_steps(rows))
    return text.replace(NEEDS_OWNER, paint(NEEDS_OWNER, "warn"))


def _table(rows: Sequence[SystemRow], width: int) -> str:
    lines: list[Sequence[str]] = []
    for row in rows:
        columns = [
            _wrapped(texts, least * width // _NARROWEST) for texts, least in zip(_cells(row), _WIDTHS, strict=True)
        ]
        lines += [*zip_longest(*columns, fillvalue=""), [""] * len(_HEADER)]
    return "\n".join(ReportTable(_HEADER, lines[:-1]).lines(longest_cell=width))


def _card(row: SystemRow, width: int) -> str:
    (system,), (verdict, *evidence), *cells = _cells(row)
    lines = [f"{paint(paint(verdict, row.verdict), 'bold')}  {one_line(' · '.join([system, *evidence]))}"]
    for title, texts in zip(_HEADER[2:], cells, strict=True):
        for at, text in enumerate(_wrapped(texts, max(20, width - 18))):
            name = "" if at else title
            lines.append(f"  {paint(name.ljust(13), 'dim')}  {text}")
    return "\n".join(lines)


def matrix_markdown(rows: Sequence[SystemRow]) -> str:
    cells = [["<br>".join(prose(text.removeprefix("· ")) for text in texts) for texts in _cells(row)] for row in rows]
    return "\n\n".join([grid(ReportTable(_HEADER, cells)), *_next_steps(rows)])
