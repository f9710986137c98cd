"""What the History pane says of the difference or the entry under the cursor."""

from collections.abc import Sequence

from msgspec import structs
from textual.content import Content

from workbench.base.words import one_line, some
from workbench.ledger.entry import BaseEntry
from workbench.ledger.gate_entries import Change, Edit, EntryWithVerdict, Figure, SealedRun
from workbench.reports.headline import short
from workbench.reports.ledger import value_text, when
from workbench.reports.review import difference_state, review_heading
from workbench.result.review import Difference, Review
from workbench.tui.text import TONES, Tone, hanging, justified, sections, toned

MOST = 40
_TOLD_APART = ("format", "id", "at", "lines", "edits", "present", "exposure")


def tone(name: str | None) -> Tone:
    return "warn" if name == "warn" else TONES.get(name or "", "plain")


def _edit(edit: Edit) -> Content:
    words = toned(one_line(edit.words, 1000))
    return words + toned(" (eased while failing)", "warn") if edit.eased_while_failing else words


def about_review(review: Review, difference: Difference | None) -> list[Content]:
    own = []
    if difference:
        _, colour, said = difference_state(difference)
        own = [_edit(difference.edit), toned(one_line(said, 2000), tone(colour))]
        if difference.unexplained:
            own.append(toned("`gate --against` fails until it is undone or explained.", "muted"))
        own.append(Content())
    old = [toned(one_line(text, 300), "muted") for text in (*review.old_problems, *review.warnings)]
    if review.differences and review.old_verdict is None and not review.is_new:
        old.append(toned("The old gate was not run here: that takes paid or slow calls.", "muted"))
    return [*own, toned(one_line(review_heading(review))), *old]


def about_entry(entries: Sequence[BaseEntry], at: int, width: int) -> list[Content]:
    entry = entries[at]
    fields = {"when": f"{when(entry)} UTC"} | {
        name.replace("_", " ") + (" before" if name == "verdict" and isinstance(entry, Change) else ""): text
        for name, value in structs.asdict(entry).items()
        if name not in _TOLD_APART and (text := _words(value))
    }
    room = max(map(len, fields)) + 2
    told = [
        line for name, text in fields.items() for line in hanging(toned(name.ljust(room), "muted"), toned(text), width)
    ]
    parts = {"": [_edit(edit) for edit in entry.edits[:MOST]] if isinstance(entry, Change) else [], "Recorded": told}
    if isinstance(entry, EntryWithVerdict):
        before = _judged_before(entries, at)
        was = {figure.line: figure for figure in before[1].lines} if before else {}
        title = "Lines before the change" if isinstance(entry, Change) else "Lines"
        if before:
            title += f", and their move since {'before ' if isinstance(before[1], Change) else ''}#{before[0] + 1}"
        parts[title] = [_figure(figure, was.get(figure.line), width) for figure in entry.lines]
    return sections(parts)


def _words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {short(str(mark))}" for name, mark in value.items())
    if isinstance(value, tuple):
        return some([one_line(str(getattr(item, "id", item)), 200) for item in value[:MOST]], MOST, len(value))
    return "yes" if value is True else "" if value is None or value is False else one_line(str(value), 2000)


def _judged_before(entries: Sequence[BaseEntry], at: int) -> tuple[int, EntryWithVerdict] | None:
    """Values on a sealed set are compared only with their like."""
    sealed = isinstance(entries[at], SealedRun)
    for index in reversed(range(at)):
        if (
            isinstance(entry := entries[index], EntryWithVerdict)
            and entry.lines
            and isinstance(entry, SealedRun) == sealed
        ):
            return index, entry
    return None


def _figure(figure: Figure, was: Figure | None, width: int) -> Content:
    move = figure.value - was.value if was and was.value is not None and figure.value is not None else 0
    moved = "" if abs(move) < 5e-4 else f"{move:+,.0f}" if figure.count else f"{move:+.3f}"
    name = toned(one_line(figure.line, 80)) + toned(f"  {figure.bounds}", "muted")
    return justified(
        name, toned(value_text(figure), tone(figure.status)) + toned(f" {moved:>7}", "muted"), min(width, 70)
    )
