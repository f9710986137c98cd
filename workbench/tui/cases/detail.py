"""One case in full: its input, and what was expected beside what each system answered."""

from collections.abc import Sequence

from textual.content import Content
from textual.style import Style

from workbench.analysis.rules.why import Reason
from workbench.base.words import one_line
from workbench.reports.rules import deciding_words, reason_lines
from workbench.result.case_table import Answer, CaseTable, CaseView
from workbench.tui.answers import answer_details
from workbench.tui.text import TONES, fit, hanging, toned, widest
from workbench.tui.widgets.columns import Cell

BLANK = Content()
PREVIEW_CHARACTERS = 1500
"""How much of a text is shown beside the list. Enter shows all of it."""
_VEILED = "Veiled, so that nobody tunes on the holdout. v reveals it."
_NOT_SAVED = "A saved run holds no veiled text: open the suite in a checkout to read it."


def case_title(view: CaseView) -> Content:
    facts = filter(
        None, [one_line(view.id, 40), view.split and one_line(view.split, 20), "must-pass" if view.must_pass else ""]
    )
    return toned(" · ".join(facts)) + (Content(" · ") + toned(view.flip, TONES[view.flip]) if view.flip else "")


def case_details(
    table: CaseTable,
    view: CaseView,
    width: int,
    above: Sequence[Content] = (),
    most: int | None = PREVIEW_CHARACTERS,
    *,
    saved: bool = False,
    reasons: Sequence[Reason] | None = None,
) -> list[Content]:
    """`above` are lines to put first. `saved` says that the case is from a saved run."""
    names, attempts = table.side_names, table.result.suite.spec.attempts
    sides = {name: answer for name, answer in zip(names, (view.baseline, view.candidate), strict=True) if answer}
    blocks = [
        above,
        [toned(_NOT_SAVED if saved else _VEILED, "muted")]
        if view.veiled
        else _named(view.inputs, most, width, bare=len(view.inputs) == 1, reasons=reasons),
        [*_comparison(view, sides, attempts, width, most), *reason_contents(reasons)],
        [line for name, answer in sides.items() for line in _error_lines(name, answer, most)],
        answer_details(view, width),
        _named(view.others, most, width),
    ]
    return [line for block in blocks if block for line in (*block, BLANK)][:-1]


def _cut(text: str, most: int | None) -> Content:
    if most is None or len(text) <= most:
        return toned(text)
    return toned(text[:most]) + toned(f"… {len(text) - most:,} more characters: Enter shows them", "muted")


def _named(
    texts: dict[str, str], most: int | None, width: int, bare: bool = False, reasons: Sequence[Reason] | None = None
) -> list[Content]:
    room = widest(texts, 16)
    heads = {name: BLANK if bare else toned(fit(name, room) + "  ", "muted") for name in texts}
    shown = {name: highlighted(_cut(text, most), reasons) for name, text in texts.items()}
    return [line for name, text in shown.items() for line in hanging(heads[name], text, width)]


def _error_lines(name: str, answer: Answer, most: int | None) -> list[Content]:
    lines = [toned(f"✗ The {name} gave no usable answer: {answer.error}", "bad")] if answer.error else []
    lines += [_cut(answer.detail.rstrip(), most).stylize("$foreground 60%")] if answer.detail else []
    return lines


def _comparison(view: CaseView, sides: dict[str, Answer], attempts: int, width: int, most: int | None) -> list[Content]:
    if not sides:
        return [toned(f"Expected {view.expected}. No system was asked about this case.", "muted")]
    answers, rows = list(sides.values()), []
    for fields in zip(*([field for field in answer.fields if not field.is_check] for answer in answers), strict=True):
        given = [_marked(field.given or "–", field.right) for field in fields]
        rows.append([Cell(fields[0].name, "muted"), Cell(fields[0].expected or "–"), *given])
        for word, items in (
            ("missing", [field.missing for field in fields]),
            ("extra", [field.extra for field in fields]),
        ):
            if any(items):
                cells = (Cell(f"  {', '.join(each)}" if each else "", "bad") for each in items)
                rows.append([Cell(f"  {word}", "muted"), Cell(""), *cells])
    if any(answer.score is not None for answer in answers):
        scores = (Cell("" if answer.score is None else f"  {answer.score:.4g}") for answer in answers)
        rows.append([Cell("score", "muted"), Cell(""), *scores])
    for key in dict.fromkeys(key for answer in answers for key in answer.extras):
        values = (Cell(f"  {answer.extras.get(key, '')[:most]}") for answer in answers)
        rows.append([Cell(one_line(key, 30), "muted"), Cell(""), *values])
    if attempts > 1:
        passes = (_marked(f"{answer.passes} of {attempts}", answer.ok) for answer in answers)
        rows.append([Cell("attempts right", "muted"), Cell(""), *passes])
    if not rows:
        return []
    table = [[Cell(name, "muted") for name in ("", "expected", *sides)], *rows]
    widths = [widest((cell.text for cell in column), 200) for column in zip(*table, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) > width:
        # Long labels often differ only at their ends, so they get a line each rather than being cut.
        return [line for row in rows for line in _stacked(table[0], row, len(rows) > 1, width)]
    return [
        Content("  ").join(toned(fit(cell.text, widths[at]), cell.tone) for at, cell in enumerate(row)) for row in table
    ]


def _stacked(headings: list[Cell], row: list[Cell], named: bool, width: int) -> list[Content]:
    lines = [toned(row[0].text, "strong")] if named else []
    for heading, cell in zip(headings[1:], [Cell(f"  {row[1].text}"), *row[2:]], strict=True):
        sign, text = cell.text[:2], cell.text[2:]
        head = toned(fit(heading.text, 11), "muted") + toned(sign, cell.tone)
        lines += hanging(head, toned(text, cell.tone), width) if text else []
    return lines


def _marked(text: str, right: bool | None) -> Cell:
    return Cell(f"  {text}") if right is None else Cell(f"✓ {text}", "good") if right else Cell(f"✗ {text}", "bad")


def reason_contents(found: Sequence[Reason] | None) -> list[Content]:
    return [] if found is None else [toned(line, "accent" if found else "muted") for line in reason_lines(found)]


def highlighted(text: Content, found: Sequence[Reason] | None) -> Content:
    """Underlines the words that the deciding rules match."""
    words = deciding_words(found or ())
    return text.highlight_regex(words, style=Style.parse("bold underline")) if words else text
