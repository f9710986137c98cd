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

UNEXPLAINED = "a setting in the suite may have changed, or the answer varies from run to run"
NO_HOLDOUT_GAINS = (
    "So that nobody tunes on the holdout, no edit's gains there are counted, and its breaks only while a line fails."
)
_DERIVED_ID = re.compile(r"[0-9a-f]{12}(?:-\d+)?")
_NAMED_CASES, _LISTED_EDITS = 4, 10


def edit_words(edit: BlamedEdit) -> str:
    return f"{one_line(edit.summary, 60)} ({edit.place})"


def cases_words(ids: list[str], holdout: int | None = None, examples: Mapping[str, str] | None = None) -> str:
    """Shows the first readable case, and counts the holdout cases. Ids that a person chose are named too."""
    parts = []
    if ids:
        words = some([one_line(id, 40) for id in ids[:_NAMED_CASES]], total=len(ids))
        example = (examples or {}).get(ids[0])
        if example and _DERIVED_ID.fullmatch(ids[0]):
            words = count(len(ids), "case")
        if example:
            words += f"{', such as' if len(ids) > 1 else ':'} “{one_line(example, 100)}”"
        parts.append(words)
    if holdout:
        parts.append(count(holdout, "holdout case"))
    return "; ".join(parts)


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
    return "\n".join(Section(f"{count(len(blame.edits), 'edit')} since {one_line(blame.since, 60)}", blocks).lines())


def blame_section(result: Result, most: int) -> Section | None:
    """The edits that broke cases or, if none did, a few that fixed cases."""
    if not (blame := result.change and result.change.blame):
        return None
    edits = [edit for edit in blame.edits if edit.flips.broke][:most]
    groups = [group for group in blame.together if group.broke][:most]
    title = "Edits to blame"
    if not (edits or groups) and (edits := [edit for edit in blame.edits if edit.flips.fixed][: max(1, most // 2)]):
        title = "Edits that fixed cases"
    blocks: list[Block] = [_edits_table(result, edits)] if edits else []
    blocks += _notes(result, blame, groups)
    others = len(blame.edits) - len(edits)
    if edits and others:
        blocks.append(Note(f"`workbench blame` also lists {count(others, 'more edit')}.", "dim"))
    return Section(f"{title}, since {one_line(blame.since, 60)}", blocks)


def _edits_table(result: Result, edits: list[BlamedEdit], examples: Mapping[str, str] | None = None) -> ReportTable:
    """With `examples`, an edit that broke cases has a line under it that shows one."""
    veiled_splits = result.cases.meta["split"].filter(result.veiled).unique()
    veiled_name = veiled_splits[0] if len(veiled_splits) == 1 and veiled_splits[0] else "veiled"

    def counts(ids: list[str], veiled: int | None = None) -> str:
        readable = count_by_split(result, result.cases.ids.is_in(ids)) if ids else ""
        return ", ".join(filter(None, [readable, f"{veiled:,} {veiled_name}" if veiled else ""]))

    table = [it for it in edits_table(edits, counts) if it.title != "if undone" or _edits_decide(result)]
    if examples is not None:
        table.append(TableColumn("broke", lambda edit: cases_words(edit.broke, None, examples), below=True))
    return report_table(table, edits, ["fail" if edit.flips.broke else None for edit in edits])


def _edits_decide(result: Result) -> bool:
    """An unexplained change to the gate fails the run, whichever edit is undone."""
    return not (result.review and result.review.problems)


def _notes(result: Result, blame: Blame, groups: list[Together]) -> list[Note]:
    """What takes several edits, and the flips that no edit explains."""

    def cases(ids: list[str]) -> str:
        return cases_words(ids, None, blame.examples)

    notes = []
    if blame.undo_for_pass and _edits_decide(result):
        notes.append(Note(pass_words(blame), "bold", [edit_words(blame.edits[at]) for at in blame.undo_for_pass]))
    for group in groups:
        edits = " and ".join(edit_words(blame.edits[at]) for at in group.edits)
        verb, tone = ("broke", "fail") if group.broke else ("fixed", None)
        notes.append(Note(f"{edits} together {verb} {cases(group.cases)}.", tone))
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
