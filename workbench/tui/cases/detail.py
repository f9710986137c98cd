"""One case in full: its input, and what was expected beside what each system answered."""

from collections.abc import Sequence

from textual.content import Content

from workbench.analysis.rules.why import Reason
from workbench.base.words import one_line
from workbench.cases.model import Cases
from workbench.reports.tables.cases import wrong_words
from workbench.result.case_table import Answer, CaseTable, CaseView, GradedField
from workbench.tui.answers import answer_details
from workbench.tui.reasons import highlighted, reason_contents
from workbench.tui.text import fit, hanging, toned, widest
from workbench.tui.widgets.columns import Cell

BLANK = Content()
PREVIEW_CHARACTERS = 1500
"""How much of a text is shown under the list. Enter shows all of it."""
_SHORT = 24
_VEILED = "Hidden, so that nobody tunes on the holdout. v reveals it."
_NOT_SAVED = "A saved run holds no holdout text: open the suite in a checkout to read it."


def has_ids(cases: Cases) -> bool:
    """Whether the case files give ids. One that the workbench derived means nothing to a reader."""
    return "id" in cases.values


def case_title(view: CaseView, cases: Cases) -> Content:
    facts = [one_line(view.id, 40) if has_ids(cases) or view.veiled else "", one_line(view.split or "", 20)]
    return toned(" · ".join(filter(None, [*facts, "must-pass" if view.must_pass else ""])))


def _fault(field: GradedField) -> str:
    if field.is_check:
        return f"It failed the check “{field.name}”" + (f": {field.why}" if field.why else "")
    if field.difference:
        return f"{field.name}: {field.difference}"
    return f"{field.name} is {field.given or 'empty'}, and should be {field.expected}"


def _what_went_wrong(view: CaseView, names: tuple[str, str], most: int | None, width: int) -> list[Content]:
    new, old = view.candidate, view.baseline
    if new is None:
        return []
    if new.error:
        return _error_lines(names[1], new, most)
    faults, sign = [field for field in new.fields if field.right is False and not field.skipped], toned("✗ ", "bad")
    lines = [line for field in faults for line in hanging(sign, toned(one_line(_fault(field), 600), "bad"), width)]
    if new.ok and old and not old.ok:
        return [toned("✓ It passes now. ", "good") + toned(f"Before: {one_line(wrong_words(old), 200)}", "muted")]
    return lines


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
    """`above` are lines to put after what went wrong. `saved` says that the case is from a saved run."""
    names, attempts = table.side_names, table.result.suite.spec.attempts
    sides = {name: answer for name, answer in zip(names, (view.baseline, view.candidate), strict=True) if answer}
    if view.veiled:
        inputs = [toned(_NOT_SAVED if saved else _VEILED, "muted")]
    else:
        inputs = _named(view.inputs, most, width, bare=len(view.inputs) == 1, reasons=reasons)
    blocks = [
        [*_what_went_wrong(view, names, most, width), *above],
        [*inputs, *reason_contents(reasons)],
        _comparison(view, sides, attempts, width, most),
        _error_lines(names[0], view.baseline, most) if view.baseline else [],
        answer_details(view, width),
        _other_columns(view.others, most, width),
    ]
    return [line for block in blocks if block for line in (*block, BLANK)][:-1]


def _other_columns(texts: dict[str, str], most: int | None, width: int) -> list[Content]:
    """Short values, such as slices, share a line."""
    short = {name: text for name, text in texts.items() if len(text) <= _SHORT and "\n" not in text}
    pairs = [toned(f"{one_line(name, 30)} ", "muted") + toned(text) for name, text in short.items()]
    long = _named({name: text for name, text in texts.items() if name not in short}, most, width)
    return [*long, toned(" · ", "muted").join(pairs)] if pairs else long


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
