"""One case in full: its input, and what was expected beside what each system answered."""

from collections.abc import Sequence
from itertools import chain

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
    facts = []
    if has_ids(cases) or view.veiled:
        facts.append(one_line(view.id, 40))
    if view.split:
        facts.append(one_line(view.split, 20))
    if view.must_pass:
        facts.append("must-pass")
    return toned(" · ".join(filter(None, facts)))


def _fault(field: GradedField) -> str:
    if field.is_check:
        why = f": {field.why}" if field.why else ""
        return f"It failed the check “{field.name}”{why}"
    if field.difference:
        return f"{field.name}: {field.difference}"
    return f"{field.name} is {field.given or 'empty'}, and should be {field.expected}"


def _what_went_wrong(view: CaseView, names: tuple[str, str], most: int | None, width: int) -> list[Content]:
    new = view.candidate
    old = view.baseline
    if new is None:
        return []
    if new.error:
        return _error_lines(names[1], new, most)
    if new.ok and old and not old.ok:
        before = one_line(wrong_words(old), 200)
        return [toned("✓ It passes now. ", "good") + toned(f"Before: {before}", "muted")]
    lines = []
    for field in new.fields:
        if field.right is False and not field.skipped:
            fault = toned(one_line(_fault(field), 600), "bad")
            lines += hanging(toned("✗ ", "bad"), fault, width)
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
    names = table.side_names
    answers = (view.baseline, view.candidate)
    sides = {name: answer for name, answer in zip(names, answers, strict=True) if answer}
    if view.veiled:
        why_hidden = _NOT_SAVED if saved else _VEILED
        inputs = [toned(why_hidden, "muted")]
    else:
        inputs = _named(view.inputs, most, width, bare=len(view.inputs) == 1, reasons=reasons)
    baseline_error = _error_lines(names[0], view.baseline, most) if view.baseline else []
    blocks = [
        [*_what_went_wrong(view, names, most, width), *above],
        [*inputs, *reason_contents(reasons)],
        _comparison(view, sides, table.result.suite.spec.attempts, width, most),
        baseline_error,
        answer_details(view, width),
        _other_columns(view.others, most, width),
    ]
    lines = []
    for block in filter(None, blocks):
        lines += [*block, BLANK]
    return lines[:-1]


def _other_columns(texts: dict[str, str], most: int | None, width: int) -> list[Content]:
    """Short values, such as slices, share a line."""
    short = []
    long = {}
    for name, text in texts.items():
        if len(text) <= _SHORT and "\n" not in text:
            short.append(toned(f"{one_line(name, 30)} ", "muted") + toned(text))
        else:
            long[name] = text
    lines = _named(long, most, width)
    if short:
        lines.append(toned(" · ", "muted").join(short))
    return lines


def _cut(text: str, most: int | None) -> Content:
    if most is None or len(text) <= most:
        return toned(text)
    return toned(text[:most]) + toned(f"… {len(text) - most:,} more characters: Enter shows them", "muted")


def _named(
    texts: dict[str, str], most: int | None, width: int, bare: bool = False, reasons: Sequence[Reason] | None = None
) -> list[Content]:
    """Each text beside its name. `bare` leaves the names out."""
    room = widest(texts, 16)
    lines = []
    for name, text in texts.items():
        head = BLANK if bare else toned(fit(name, room) + "  ", "muted")
        lines += hanging(head, highlighted(_cut(text, most), reasons), width)
    return lines


def _error_lines(name: str, answer: Answer, most: int | None) -> list[Content]:
    lines = []
    if answer.error:
        lines.append(toned(f"✗ The {name} gave no usable answer: {answer.error}", "bad"))
    if answer.detail:
        lines.append(_cut(answer.detail.rstrip(), most).stylize("$foreground 60%"))
    return lines


def _comparison(view: CaseView, sides: dict[str, Answer], attempts: int, width: int, most: int | None) -> list[Content]:
    """A table with a column for what was expected, and one for each system's answer."""
    if not sides:
        return [toned(f"Expected {view.expected}. No system was asked about this case.", "muted")]
    answers = list(sides.values())
    rows = [*_field_rows(answers), *_further_rows(answers, attempts, most)]
    if not rows:
        return []
    headings = [Cell(name, "muted") for name in ("", "expected", *sides)]
    table = [headings, *rows]
    widths = [widest((cell.text for cell in column), 200) for column in zip(*table, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= width:
        return [_aligned(row, widths) for row in table]
    # Long labels often differ only at their ends, so they get a line each rather than being cut.
    lines = []
    for row in rows:
        lines += _stacked(headings, row, len(rows) > 1, width)
    return lines


def _answers_row(name: str, cells: list[Cell]) -> list[Cell]:
    """A row with nothing in the column of what was expected."""
    return [Cell(name, "muted"), Cell(""), *cells]


def _graded_fields(answer: Answer) -> list[GradedField]:
    return [field for field in answer.fields if not field.is_check]


def _field_rows(answers: list[Answer]) -> list[list[Cell]]:
    rows = []
    for fields in zip(*map(_graded_fields, answers), strict=True):
        given = [_marked(field.given or "–", field.right) for field in fields]
        rows.append([Cell(fields[0].name, "muted"), Cell(fields[0].expected or "–"), *given])
        if any(field.missing for field in fields):
            rows.append(_answers_row("  missing", [_wrong_items(field.missing) for field in fields]))
        if any(field.extra for field in fields):
            rows.append(_answers_row("  extra", [_wrong_items(field.extra) for field in fields]))
    return rows


def _wrong_items(items: Sequence[str]) -> Cell:
    text = f"  {', '.join(items)}" if items else ""
    return Cell(text, "bad")


def _further_rows(answers: list[Answer], attempts: int, most: int | None) -> list[list[Cell]]:
    """The score, whatever else the systems returned, and how many attempts were right."""
    rows = []
    if any(answer.score is not None for answer in answers):
        rows.append(_answers_row("score", [_score(answer) for answer in answers]))
    for key in dict.fromkeys(chain.from_iterable(answer.extras for answer in answers)):
        values = [Cell(f"  {answer.extras.get(key, '')[:most]}") for answer in answers]
        rows.append(_answers_row(one_line(key, 30), values))
    if attempts > 1:
        passes = [_marked(f"{answer.passes} of {attempts}", answer.ok) for answer in answers]
        rows.append(_answers_row("attempts right", passes))
    return rows


def _score(answer: Answer) -> Cell:
    return Cell("") if answer.score is None else Cell(f"  {answer.score:.4g}")


def _aligned(row: list[Cell], widths: list[int]) -> Content:
    cells = [toned(fit(cell.text, width), cell.tone) for cell, width in zip(row, widths, strict=True)]
    return Content("  ").join(cells)


def _stacked(headings: list[Cell], row: list[Cell], named: bool, width: int) -> list[Content]:
    """One row of the table, with a line for each cell. An answer's cell starts with two characters for its sign."""
    name, expected, *given = row
    lines = [toned(name.text, "strong")] if named else []
    for heading, cell in zip(headings[1:], [Cell(f"  {expected.text}"), *given], strict=True):
        sign = cell.text[:2]
        text = cell.text[2:]
        if text:
            head = toned(fit(heading.text, 11), "muted") + toned(sign, cell.tone)
            lines += hanging(head, toned(text, cell.tone), width)
    return lines


def _marked(text: str, right: bool | None) -> Cell:
    if right is None:
        return Cell(f"  {text}")
    return Cell(f"✓ {text}", "good") if right else Cell(f"✗ {text}", "bad")
