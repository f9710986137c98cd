"""The columns of every list of cases. A list takes those that answer its question."""

from msgspec import structs

from workbench.reports.layout import SIGNS
from workbench.reports.tables.table import ESSENTIAL, EXTRA, HIDDEN, TONES, Cell, Table, TableColumn, Tone
from workbench.result.case_table import Answer, CaseTable, CaseView, GradedField
from workbench.result.result import Result

CaseColumn = TableColumn[CaseView]
_MOST_ANSWER = 30


def _outcome(view: CaseView) -> Cell:
    if view.candidate is None:
        return Cell("–", "muted")
    return Cell("✓", "good") if view.candidate.ok else Cell("✗", "bad")


def _flip(view: CaseView) -> Cell:
    return Cell(SIGNS[view.flip], TONES[view.flip]) if view.flip else Cell("")


def _input(view: CaseView) -> Cell:
    return HIDDEN if view.veiled else Cell(view.text)


def _named_inputs(view: CaseView) -> Cell:
    if view.veiled:
        return HIDDEN
    return Cell(" · ".join(f"{name}={cell}" for name, cell in view.inputs.items()))


def _split(view: CaseView) -> Cell:
    tone: Tone = "accent" if view.must_pass else "muted"
    return Cell(view.place, tone)


def _brief(answer: Answer | None) -> str:
    return answer.brief if answer else ""


def _named(field: GradedField, answer: Answer, words: str) -> str:
    """The first field is the label, and needs no name."""
    return words if field is answer.fields[0] else f"{field.name} {words}"


def wrong_words(answer: Answer | None) -> str:
    """What is wrong with an answer, in a few words."""
    if answer is None or answer.ok:
        return ""
    if answer.error:
        return "no answer"
    faults = []
    for field in answer.fields:
        if field.right is not False or field.skipped:
            continue
        if field.is_check:
            faults.append(f"failed “{field.name}”")
        elif field.difference:
            faults.append(field.fault)
        else:
            faults.append(_named(field, answer, f"{field.brief}, not {field.expected}"))
    return "; ".join(faults) or "fails"


def _answer(view: CaseView) -> Cell:
    """A right answer is the label, so one column says both what was expected and what went wrong."""
    wrong = wrong_words(view.candidate)
    return Cell(wrong, "bad") if wrong else Cell(view.expected, "muted")


def _field_change(was: GradedField, now: GradedField, answer: Answer) -> str:
    if now.is_check:
        if was.right == now.right or now.skipped:
            return ""
        verb = "passes" if now.right else "failed"
        return f"{verb} “{now.name}”"
    if was.given == now.given:
        return ""
    if now.is_list and now.right:
        return f"{now.name} fixed"
    if now.difference:
        return f"{now.name}: {now.difference}"
    return _named(now, answer, f"{was.brief} → {now.brief}")


def _change(view: CaseView) -> Cell:
    """Only the fields whose answers differ, since the others would hide them."""
    old = view.baseline
    new = view.candidate
    if old is None or new is None:
        return Cell("")
    tone = TONES[view.flip] if view.flip else "plain"
    if new.error:
        return Cell("no answer", tone)
    if old.error:
        return Cell(f"no answer → {new.brief}", tone)
    before = {field.name: field for field in old.fields}
    changes = []
    for field in new.fields:
        if field.name in before:
            changes.append(_field_change(before[field.name], field, new))
    return Cell("; ".join(filter(None, changes)) or "another output", tone)


def attempts_right(attempts: int) -> CaseColumn:
    def cell(view: CaseView) -> Cell:
        passes = view.candidate.passes if view.candidate else 0
        tone: Tone = "warn" if 0 < passes < attempts else "muted"
        return Cell(f"{passes}/{attempts}", tone)

    return CaseColumn("right", cell, "number")


OUTCOME = CaseColumn("", _outcome, priority=ESSENTIAL)
FLIP = CaseColumn("", _flip, priority=ESSENTIAL)
INPUT = CaseColumn("input", _input, "text", ESSENTIAL, quoted=True)
ID = CaseColumn("case", lambda view: Cell(view.id, "muted"), priority=EXTRA + 1, most=14, quoted=True)
SPLIT = CaseColumn("split", _split, "bar", EXTRA)
EXPECTED = CaseColumn("expected", lambda view: view.expected, priority=4, quoted=True)
BASELINE = CaseColumn("baseline", lambda view: _brief(view.baseline), quoted=True)
CANDIDATE = CaseColumn("candidate", lambda view: _brief(view.candidate), quoted=True)
ANSWER = CaseColumn("label, or what is wrong", _answer, "name", 8, _MOST_ANSWER)
CHANGE = CaseColumn("baseline → candidate", _change, "name", 8, _MOST_ANSWER)

CASES: Table[CaseView] = (OUTCOME, INPUT, ANSWER, ID, SPLIT)
"""The screen puts the input first, and says only what is wrong."""


def input_column(result: Result) -> CaseColumn:
    """Bare numbers say nothing without their columns' names."""
    return structs.replace(INPUT, cell=_named_inputs) if result.cases.structured else INPUT


def sorted_by(table: CaseTable, name: str) -> CaseColumn:
    cell = table.finder.cell(name)
    return CaseColumn(name, lambda view: cell(view.case), priority=8)
