"""What the "by edit" view lists, and what it says of an edit."""

from msgspec import Struct
from textual.content import Content

from workbench.reports.blame import UNEXPLAINED, cases_words, commit_words, edit_words
from workbench.result.blame import Blame, BlamedEdit
from workbench.tui.text import toned, verdict_word

FOLDED_CASES, SHOWN_LINES = 3, 12


class EditRow(Struct, frozen=True):
    """A row. It is a heading if it has no case: one edit, several together, or none for unexplained flips."""

    edits: tuple[int, ...]
    case: str | None = None
    broke: int = 0
    fixed: int = 0


def entries_of(blame: Blame, opened: set[tuple[int, ...]]) -> list[EditRow]:
    """What broke cases comes first. A heading shows its first few broken cases, or all its cases once opened."""
    groups = [
        (EditRow((at,), None, edit.flips.broke, edit.flips.fixed), edit.broke, edit.fixed)
        for at, edit in enumerate(blame.edits)
    ]
    for group in blame.together:
        broke, fixed = (group.cases, []) if group.broke else ([], group.cases)
        groups.append((EditRow(tuple(group.edits), None, len(broke), len(fixed)), broke, fixed))
    groups.sort(key=lambda group: (not group[0].broke, not (group[0].broke or group[0].fixed)))
    if blame.unexplained:
        groups.insert(sum(bool(heading.broke) for heading, _, _ in groups), (EditRow(()), blame.unexplained, []))
    entries = []
    for heading, broke, fixed in groups:
        cases = broke + fixed if heading.edits in opened else broke[:FOLDED_CASES]
        entries += [heading, *(EditRow(heading.edits, case) for case in cases)]
    return entries


def edit_details(edit: BlamedEdit) -> list[Content]:
    lines = [toned(f"− {line}", "bad") for line in edit.before.strip("\n").splitlines()[:SHOWN_LINES]]
    lines += [toned(f"+ {line}", "good") for line in edit.after.strip("\n").splitlines()[:SHOWN_LINES]]
    if len(lines) < 2 or edit.before.strip(" ,|") == edit.after.strip(" ,|"):
        lines = [toned(edit.summary, "strong")]  # It says the same, without the separators.
    if edit.commit:
        lines.append(toned("commit  ", "muted") + toned(commit_words(edit)))
    for did, ids, holdout in (("broke ", edit.broke, edit.holdout.broke), ("fixed ", edit.fixed, edit.holdout.fixed)):
        if ids or holdout:
            lines.append(toned(f"{did}  ", "muted") + toned(cases_words(ids, holdout)))
    if verdict := edit.verdict_if_undone:
        lines.append(toned("With this edit alone undone: ") + verdict_word(verdict))
    elif not edit.undoable:
        lines.append(toned("The candidate does not run without this edit.", "muted"))
    elif not (edit.flips.broke or edit.flips.fixed):
        lines.append(toned("Undoing this edit alone flips no case back.", "muted"))
    return lines


def group_details(edits: list[BlamedEdit]) -> list[Content]:
    if not edits:
        return [toned(f"These cases flipped, but not because of an edit: {UNEXPLAINED}.")]
    heading = toned("These cases flip back only when all of these edits are undone:")
    return [heading, *(toned(f"  {edit_words(edit)}", "strong") for edit in edits)]
