"""Finding the labels: groups of similar rows to name, and the labels that overlap."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.editing import label_changes
from workbench.editing.progress import Overlap, overlaps
from workbench.editing.waiting import Waiting
from workbench.systems.job import Job
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.labelling.browser import Browser
from workbench.tui.labelling.page import PageDialog
from workbench.tui.labelling.pick_dialog import PickDialog
from workbench.tui.labelling.please_wait import while_waiting
from workbench.tui.shell import Prompter
from workbench.tui.text import fit, labelled, toned, widest
from workbench.tui.widgets.rows import Cell, Column, Row

if TYPE_CHECKING:
    from workbench.editing.pages import Pile
    from workbench.hygiene.text_space import Group

_EXAMPLES = 8


def pile_of(waiting: Waiting) -> Pile:
    from workbench.editing.pages import Pile

    return Pile(waiting)


async def name_groups(app: Prompter, editor: AsyncCaseEditor, waiting: Waiting, *, unlike: bool) -> None:
    """Lists the groups. Naming one adds its label to the list, and opens a page of its most typical rows."""

    def find() -> tuple[Pile, list[Group]]:
        pile = pile_of(waiting)
        if not unlike:
            return pile, pile.groups()
        pile.learn(waiting.snapshot)
        return pile, pile.unlike_groups()

    found = await while_waiting(app, "Grouping the rows", find)
    if found is None:
        return
    pile, groups = found
    named: dict[int, Cell] = {}
    at: int | None = 0

    def row_of(at: int) -> Row:
        group = groups[at]
        name = named.get(at) or Cell(pile.texts[group.rows[0]], "muted")
        return [f"{len(group.rows):,}", Cell(", ".join(group.words), "strong"), name]

    def about(at: int, width: int) -> list[Content]:
        rows = groups[at].rows
        step = max(1, len(rows) // (2 * _EXAMPLES))  # The examples are spread over the more typical half.
        return [toned(fit(pile.texts[row], width)) for row in rows[::step][:_EXAMPLES]]

    columns = [
        Column("rows", 5, align="right"),
        Column("common words", 34, most=48),
        Column("a typical row", 10, flex=True),
    ]
    title = "Rows that resemble no label" if unlike else "Groups of similar rows"
    keys = "Enter names this group · Esc goes back"
    while True:
        at = await app.ask(Browser(title, "", keys, columns, range(len(groups)), row_of, about, at or 0))
        if at is None:
            return
        before = editor.blocking.added
        label = await _name(app, editor, waiting, pile, groups[at])
        added = editor.blocking.added - before
        if label and added:
            named[at] = Cell(f"✓ {label}: {count(added, 'row')} labelled", "good")
            at = min(at + 1, len(groups) - 1)
        elif label:
            named[at] = Cell(f"{label}: no row labelled", "warn")


async def _name(app: Prompter, editor: AsyncCaseEditor, waiting: Waiting, pile: Pile, group: Group) -> str | None:
    from workbench.editing.pages import Page

    snapshot = await editor.snapshot()
    column = snapshot.cases.label_column or ""
    entries = await asyncio.to_thread(editor.labels, snapshot)
    examples = "\n".join(one_line(pile.texts[row], 72) for row in group.rows[:3])
    title = f"Name the group “{', '.join(group.words)}”"
    label = await app.ask(PickDialog(title, column, entries, examples, pile.likeliest_labels(group.rows)))
    if label is None:
        return None
    if label not in snapshot.checker.labels:
        await editor.apply(partial(label_changes.describe, meanings={label: ""}))
    rows = pile.still_open(group.rows)
    if rows and not waiting.why_no_pages:
        await app.ask(PageDialog(editor, await editor.snapshot(), pile, Page(label, rows)))
    return label


async def show_overlaps(app: Prompter, editor: AsyncCaseEditor) -> None:
    snapshot = await editor.snapshot()
    found = await while_waiting(app, "Comparing the labels", lambda: overlaps(snapshot, Job()))
    if found is None:
        return
    if not found:
        raise InputError("No two labels overlap: their cases' words tell them apart.")

    def row_of(overlap: Overlap) -> Row:
        return [" and ".join(overlap.labels), f"{overlap.confused:,} of {overlap.cases:,}"]

    def about(overlap: Overlap, width: int) -> list[Content]:
        examples = [(label, one_line(text, 300)) for label, text in overlap.examples]
        return labelled(examples, width, "accent")

    message = "These cases read like the other label's. Say what each label means, or merge the two, in Cases › Labels."
    pairs = [" and ".join(overlap.labels) for overlap in found]
    columns = [
        Column("labels", 20, most=widest(pairs, 80)),
        Column("cases alike", 14, align="right"),
    ]
    await app.ask(Browser("Labels that overlap", message, "Esc goes back", columns, found, row_of, about))
