"""Which edit broke which cases, in words and as a table."""

from workbench.base.words import count, one_line, some
from workbench.reports.layout import paint, table
from workbench.result.blame import Blame, BlamedEdit, Together

UNEXPLAINED = "a setting in the suite may have changed, or the answer varies from run to run"


def commit_words(edit: BlamedEdit) -> str:
    return f"{edit.commit.id[:7]} {edit.commit.subject}" if edit.commit else ""


def edit_words(edit: BlamedEdit) -> str:
    return f"{one_line(edit.summary, 60)} ({edit.place})"


def cases_words(ids: list[str], holdout: int) -> str:
    """Readable cases by id, and veiled ones by number."""
    parts = [some([one_line(id, 40) for id in ids[:8]], total=len(ids))]
    if holdout:
        parts.append(count(holdout, "holdout case"))
    return "; ".join(filter(None, parts))


def together_words(blame: Blame, group: Together) -> str:
    return " and ".join(edit_words(blame.edits[at]) for at in group.edits)


def blame_text(blame: Blame) -> str:
    active = [edit for edit in blame.edits if edit.flips.broke or edit.flips.fixed]
    lines = [paint(f"{count(len(blame.edits), 'edit')} since {one_line(blame.since, 60)}", "bold")]
    rows = [
        (
            "broken" if edit.flips.broke else None,
            [
                edit.place,
                edit.summary,
                f"{edit.flips.broke:,}",
                f"{edit.flips.fixed:,}",
                (edit.verdict_if_undone or "").upper(),
                commit_words(edit),
            ],
        )
        for edit in active
    ]
    if rows:
        lines += ["", *table(["where", "edit", "broke", "fixed", "if undone", "commit"], rows, right=(2, 3))]
    broken = [
        f"  {edit_words(edit)} broke {cases_words(edit.broke, edit.holdout.broke)}"
        for edit in active
        if edit.flips.broke
    ]
    for group in blame.together:
        did = "broke" if group.broke else "fixed"
        broken.append(f"  {together_words(blame, group)} together {did} {cases_words(group.cases, 0)}")
    notes = []
    if quiet := len(blame.edits) - len(active):
        notes.append(f"{count(quiet, 'edit')} flipped no case alone. --json lists every edit.")
    if blame.unexplained:
        notes.append(f"No edit explains {cases_words(blame.unexplained, 0)}: {UNEXPLAINED}.")
    if not blame.complete:
        notes.append("The time ran out, so some edits may be missing.")
    for block in (broken, [paint(f"  {note}", "dim") for note in notes]):
        lines += ["", *block] if block else []
    return "\n".join(lines)
