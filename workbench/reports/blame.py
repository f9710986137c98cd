"""Which edit broke or fixed which cases, for `workbench blame` and for the gate's report."""

from workbench.base.words import count, one_line, some
from workbench.reports.content.cases import count_by_split
from workbench.reports.layout import Block, Note, ReportTable, Section
from workbench.result.blame import Blame, BlamedEdit, Together
from workbench.result.result import Result

UNEXPLAINED = "a setting in the suite may have changed, or the answer varies from run to run"
NO_HOLDOUT_GAINS = (
    "So that nobody tunes on the holdout, no edit's gains there are counted, and its breaks only while a line fails."
)


def commit_words(edit: BlamedEdit) -> str:
    return f"{edit.commit.id[:7]} {edit.commit.subject}" if edit.commit else ""


def edit_words(edit: BlamedEdit) -> str:
    return f"{one_line(edit.summary, 60)} ({edit.place})"


def cases_words(ids: list[str], holdout: int | None = None) -> str:
    """Names the readable cases, and only counts the holdout cases."""
    parts = [some([one_line(id, 40) for id in ids[:8]], total=len(ids))]
    if holdout:
        parts.append(count(holdout, "holdout case"))
    return "; ".join(filter(None, parts))


def blame_text(result: Result, blame: Blame) -> str:
    """Every edit that flipped a case."""
    edits = [edit for edit in blame.edits if edit.flips.broke or edit.flips.fixed]
    blocks: list[Block] = [_edits_table(result, edits)]
    for edit in edits:
        if edit.flips.broke:
            blocks.append(Note(f"{edit_words(edit)} broke {cases_words(edit.broke, edit.holdout.broke)}.", "fail"))
    blocks += _notes(blame, blame.together)
    if others := len(blame.edits) - len(edits):
        flipped = "no readable case" if result.veiled.any() else "no case"
        blocks.append(Note(f"{count(others, 'edit')} flipped {flipped} alone. --json lists every edit.", "dim"))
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
    blocks += _notes(blame, groups)
    if edits and (others := len(blame.edits) - len(edits)):
        blocks.append(Note(f"`workbench blame` also lists the other {count(others, 'edit')}.", "dim"))
    return Section(f"{title}, since {one_line(blame.since, 60)}", blocks)


def _edits_table(result: Result, edits: list[BlamedEdit]) -> ReportTable:
    veiled_splits = result.cases.meta["split"].filter(result.veiled).unique()
    veiled_name = veiled_splits[0] if len(veiled_splits) == 1 and veiled_splits[0] else "veiled"

    def counts(ids: list[str], veiled: int | None = None) -> str:
        readable = count_by_split(result, result.cases.ids.is_in(ids)) if ids else ""
        return ", ".join(filter(None, [readable, f"{veiled:,} {veiled_name}" if veiled else ""]))

    def cells(edit: BlamedEdit) -> list[str]:
        broke, fixed = counts(edit.broke, edit.holdout.broke), counts(edit.fixed)
        # An unexplained change to the gate fails the run, whichever edit is undone.
        if_undone = "" if result.review and result.review.problems else (edit.verdict_if_undone or "").upper()
        return [edit.place, edit.summary, broke, fixed, if_undone, commit_words(edit)]

    header = ("where", "edit", "broke", "fixed", "if undone", "commit")
    tones = ["fail" if edit.flips.broke else None for edit in edits]
    return ReportTable(header, [cells(edit) for edit in edits], tones, quoted=(0, 1))


def _notes(blame: Blame, groups: list[Together]) -> list[Note]:
    """The flips that take several edits, and those that no edit explains."""
    notes = []
    for group in groups:
        edits = " and ".join(edit_words(blame.edits[at]) for at in group.edits)
        verb, tone = ("broke", "fail") if group.broke else ("fixed", None)
        notes.append(Note(f"{edits} together {verb} {cases_words(group.cases)}.", tone))
    if blame.varying:
        words = f"The system varies: {cases_words(blame.varying)} flipped with no edit undone, so no edit is blamed."
        notes.append(Note(f"{words} `workbench diff --noise` measures this.", "warn"))
    if blame.unexplained:
        notes.append(Note(f"No edit explains {cases_words(blame.unexplained)}: {UNEXPLAINED}.", "dim"))
    if not blame.complete:
        notes.append(Note("The time ran out before every edit was tried. --analyse SECONDS gives it longer.", "dim"))
    return notes
