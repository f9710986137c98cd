"""The History pane's views of the ledger's entries, and of the differences from the main branch's gate."""

from collections.abc import Sequence

from msgspec import structs
from textual.content import Content

from workbench.base.words import one_line, some
from workbench.ledger.entry import BaseEntry
from workbench.ledger.gate_entries import Change, Edit, EntryWithVerdict, Figure
from workbench.release.write_ledger import figures
from workbench.reports import ledger
from workbench.reports.headline import short
from workbench.reports.ledger import when
from workbench.reports.review import difference_state, review_heading
from workbench.reports.tables.history import recorded_values_table, value_text
from workbench.reports.tables.lines import PLAIN_TITLES
from workbench.result.result import Result
from workbench.result.review import Difference, Review
from workbench.tui.text import TONES, Tone, justified, labelled, sections, toned
from workbench.tui.widgets.rows import Rows

_MOST_ITEMS = 40
_MOST_COLUMNS = 100
_HIDDEN_FIELDS = ("format", "id", "at", "lines", "edits", "present", "exposure")


def tone(name: str | None) -> Tone:
    return "warn" if name == "warn" else TONES.get(name or "", "plain")


def _edit(edit: Edit) -> Content:
    words = toned(one_line(edit.words, 1000))
    return words + toned(" (eased while failing)", "warn") if edit.eased_while_failing else words


def about_review(review: Review, difference: Difference | None) -> list[Content]:
    lines = []
    if difference:
        _, colour, state = difference_state(difference)
        lines = [_edit(difference.edit), toned(one_line(state, 2000), tone(colour))]
        if difference.unexplained:
            lines.append(toned("`gate --against` fails until it is undone or explained.", "muted"))
        lines.append(Content())
    old = [toned(one_line(text, 300), "muted") for text in (*review.old_problems, *review.warnings)]
    if review.differences and review.old_verdict is None and not review.is_new:
        old.append(toned("The old gate was not run here: that takes paid or slow calls.", "muted"))
    return [*lines, toned(one_line(review_heading(review))), *old]


def about_entry(entry: BaseEntry, width: int) -> list[Content]:
    parts = {}
    if isinstance(entry, Change):
        parts[""] = [_edit(edit) for edit in entry.edits[:_MOST_ITEMS]]
    parts["Recorded"] = labelled(_fields(entry).items(), width)
    if isinstance(entry, EntryWithVerdict):
        title = "Values before the change" if isinstance(entry, Change) else "Values"
        parts[title] = [_figure(figure, width) for figure in entry.lines]
    return sections(parts)


def _fields(entry: BaseEntry) -> dict[str, str]:
    fields = {"when": f"{when(entry)} UTC"}
    for name, value in structs.asdict(entry).items():
        if name in _HIDDEN_FIELDS:
            continue
        title = name.replace("_", " ")
        if name == "verdict" and isinstance(entry, Change):
            title = "verdict before"
        text = _words(value)
        if text:
            fields[title] = text
    return fields


def _words(value: object) -> str:
    if value is None or value is False:
        return ""
    if value is True:
        return "yes"
    if isinstance(value, dict):
        return ", ".join(f"{name} {short(str(mark))}" for name, mark in value.items())
    if isinstance(value, tuple):
        names = [str(getattr(item, "id", item)) for item in value[:_MOST_ITEMS]]
        return some([one_line(name, 200) for name in names], _MOST_ITEMS, len(value))
    return one_line(str(value), 2000)


def _figure(figure: Figure, width: int) -> Content:
    title = PLAIN_TITLES.get(figure.line, figure.line)
    name = toned(one_line(title, 80)) + toned(f"  {figure.bounds}", "muted")
    return justified(name, toned(value_text(figure), tone(figure.status)), min(width, 70))


class LineHistory(Rows):
    """Each line's value now, and at each entry of the ledger."""

    def fill(self, result: Result, entries: Sequence[BaseEntry]) -> None:
        judged = ledger.latest_judged(entries, _MOST_COLUMNS)
        recorded = [entry.lines for _, entry in judged]
        moves = ledger.moves([*recorded, figures(result.lines)])
        titles = ["now", *(ledger.column_title(*numbered) for numbered in reversed(judged))]
        rows = [(line, cells[::-1]) for line, cells in moves.items()]
        self.set_heading("newest first")
        self.show_table(recorded_values_table(titles), rows)
