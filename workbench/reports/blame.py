"""Which edit broke or fixed which cases, for `workbench blame` and for the gate's report."""

import re
from collections.abc import Mapping

from workbench.base.words import count, one_line, some
from workbench.reports.content.cases import count_by_split
from workbench.reports.layout import Block, Note, ReportTable, Section
from workbench.reports.tables.edits import edits_table
from workbench.reports.tables.table import TableColumn, report_table
from workbench.result.blame import Blame, BlamedEdit, Together
from workbench.result.result import Result

UNEXPLAINED = "a setting in the suite or the layout of a file may have changed, or the answer varies from run to run"
NO_HOLDOUT_GAINS = (
    "So that nobody tunes on the holdout, no edit's gains there are counted, and its breaks only while a line fails."
)
_DERIVED_ID = re.compile(r"[0-9a-f]{12}(?:-\d+)?")
_NAMED_CASES = 4
_LISTED_EDITS = 10


def edit_words(edit: BlamedEdit) -> str:
    return f"{one_line(edit.summary, 60)} ({edit.place})"


def cases_words(ids: list[str], holdout: int | None = None, examples: Mapping[str, str] | None = None) -> str:
    """Shows the first readable case, and counts the holdout cases. Ids that a person chose are named too."""
    parts = []
    if ids:
        example = (examples or {}).get(ids[0])
        parts.append(_readable_cases(ids, example))
    if holdout:
        parts.append(count(holdout, "holdout case"))
    return "; ".join(parts)


def _readable_cases(ids: list[str], example: str | None) -> str:
    words = some([one_line(id, 40) for id in ids[:_NAMED_CASES]], total=len(ids))
    if not example:
        return words
    if _DERIVED_ID.fullmatch(ids[0]):
        words = count(len(ids), "case")
    lead = ", such as" if len(ids) > 1 else ":"
    return f"{words}{lead} “{one_line(example, 100)}”"


def pass_words(blame: Blame) -> str:
    """Which edits must all be undone for a pass."""
    return f"The gate passes if these {len(blame.undo_for_pass):,} edits are all undone:"


def blame_text(result: Result, blame: Blame) -> str:
    """Every edit that flipped a case."""
    edits = [edit for edit in blame.edits if edit.flips.broke or edit.flips.fixed]
    blocks: list[Block] = [_edits_table(result, edits, blame.examples)]
    blocks += _notes(result, blame, blame.together)
    others = [edit for edit in blame.edits if not (edit.flips.broke or edit.flips.fixed)]
    if others:
        flipped = "no readable case" if result.veiled.any() else "no case"
        words = f"{count(len(others), 'edit')} flipped {flipped} alone"
        if len(others) > _LISTED_EDITS:
            blocks.append(Note(f"{words}. --json lists every edit.", "dim"))
        else:
            blocks.append(Note(f"{words}:", "dim", [edit_words(edit) for edit in others]))
    if result.veiled.any():
        blocks.append(Note(NO_HOLDOUT_GAINS, "dim"))
    title = f"{count(len(blame.edits), 'edit')} since {one_line(blame.since, 60)}"
    return "\n".join(Section(title, blocks).lines())


def blame_section(result: Result, most: int) -> Section | None:
    """The edits that broke cases or, if none did, a few that fixed cases."""
    blame = result.change and result.change.blame
    if not blame:
        return None
    edits = [edit for edit in blame.edits if edit.flips.broke][:most]
    groups = [group for group in blame.together if group.broke][:most]
    title = "Edits to blame"
    if not edits and not groups:
        edits = [edit for edit in blame.edits if edit.flips.fixed][: max(1, most // 2)]
        if edits:
            title = "Edits that fixed cases"
    blocks: list[Block] = []
    if edits:
        blocks.append(_edits_table(result, edits))
    blocks += _notes(result, blame, groups)
    others = len(blame.edits) - len(edits)
    if edits and others:
        blocks.append(Note(f"`workbench blame` also lists {count(others, 'more edit')}.", "dim"))
    return Section(f"{title}, since {one_line(blame.since, 60)}", blocks)


def _edits_table(result: Result, edits: list[BlamedEdit], examples: Mapping[str, str] | None = None) -> ReportTable:
    """With `examples`, an edit that broke cases has a line under it that shows one."""
    veiled_splits = result.cases.meta["split"].filter(result.veiled).unique()
    veiled_name = "veiled"
    if len(veiled_splits) == 1 and veiled_splits[0]:
        veiled_name = veiled_splits[0]

    def counts(ids: list[str], veiled: int | None = None) -> str:
        parts = []
        if ids:
            parts.append(count_by_split(result, result.cases.ids.is_in(ids)))
        if veiled:
            parts.append(f"{veiled:,} {veiled_name}")
        return ", ".join(filter(None, parts))

    table = list(edits_table(edits, counts))
    if not _edits_decide(result):
        table = [column for column in table if column.title != "if undone"]
    if examples is not None:
        table.append(TableColumn("broke", lambda edit: cases_words(edit.broke, None, examples), below=True))
    return report_table(table, edits, [_tone(edit) for edit in edits])


def _tone(edit: BlamedEdit) -> str | None:
    return "fail" if edit.flips.broke else None


def _edits_decide(result: Result) -> bool:
    """An unexplained change to the gate fails the run, whichever edit is undone."""
    return not (result.review and result.review.problems)


def _notes(result: Result, blame: Blame, groups: list[Together]) -> list[Note]:
    """What takes several edits, and the flips that no edit explains."""

    def cases(ids: list[str]) -> str:
        return cases_words(ids, None, blame.examples)

    notes = []
    if blame.undo_for_pass and _edits_decide(result):
        to_undo = [edit_words(blame.edits[at]) for at in blame.undo_for_pass]
        notes.append(Note(pass_words(blame), "bold", to_undo))
    for group in groups:
        edits = " and ".join(edit_words(blame.edits[at]) for at in group.edits)
        if group.broke:
            notes.append(Note(f"{edits} together broke {cases(group.cases)}.", "fail"))
        else:
            notes.append(Note(f"{edits} together fixed {cases(group.cases)}."))
    if blame.varying:
        words = f"The system varies: no edit is blamed for {cases(blame.varying)}, which flipped by themselves."
        notes.append(Note(f"{words} `workbench diff --noise` measures this.", "warn"))
    if blame.unexplained:
        cause = "The baseline's answer may have been chance" if blame.varying else UNEXPLAINED.capitalize()
        notes.append(Note(f"No edit explains {cases(blame.unexplained)}. {cause}.", "dim"))
    if blame.newer_files:
        files = some(blame.newer_files, 4)
        notes.append(Note(f"Not blamed, since {one_line(blame.since, 60)} did not have it yet: {files}.", "dim"))
    if not blame.complete:
        goal = blame.unfinished or "every edit was tried"
        notes.append(Note(f"The time ran out before {goal}. --analyse SECONDS gives it longer.", "dim"))
    return notes
