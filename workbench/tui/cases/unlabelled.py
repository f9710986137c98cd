"""The Unlabelled view of the Cases pane: the rows that wait in the queue. It needs no result, nor any case."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

import polars as pl
from polars import col

from workbench.base.errors import InputError
from workbench.base.stamps import stamp_of
from workbench.base.words import count
from workbench.editing.unlabelled import UnlabelledRows
from workbench.editing.waiting import WorkList
from workbench.result.query import Query
from workbench.result.result import Result
from workbench.systems.job import Job
from workbench.tui.cases import unlabelled_changes
from workbench.tui.dialogs import Option, SearchableChoice
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.home import LabellingWork
from workbench.tui.shell import Shell
from workbench.tui.text import labelled, toned
from workbench.tui.view import TableView
from workbench.tui.widgets.columns import Cell, Column, Row, selection_mark

MOST_SELECTED = 20_000
_LOOK_SECONDS = 1
_EMPTY = "No row waits for a label. a adds a case, and the . menu imports the rows of a file."
_ABOUT_VEILED = (
    "This row is for the holdout, so it is not searched, grouped or labelled in bulk. "
    "Enter labels such rows one at a time."
)
_FILTERS = {which.value: col("list") == which.name for which in WorkList}
_MINE = "Mine"


class UnlabelledView(TableView):
    title = "Unlabelled"
    about = "The queue of rows that wait for a label"
    needs_session = True
    search_hint = "words, or: where length(text) > 90"
    works_without_cases = True

    def __init__(self) -> None:
        super().__init__()
        self.work: LabellingWork | None = None
        self.all: UnlabelledRows | None = None
        self.listed = pl.DataFrame()
        self.selected: frozenset[str] = frozenset()
        self.filter: str | None = None
        self._read_at: object = None

    def tab_count(self) -> int:
        return len(self.work.waiting) if self.work else 0

    def is_loading(self) -> bool:
        return self.busy("read") or self.busy("list")

    def on_mount(self) -> None:
        self.page.display = False
        self.rows.clear(_EMPTY)
        # A change to the queue alone starts no run, so its files are looked at here.
        self.set_interval(_LOOK_SECONDS, self._look)
        self._look()

    def show(self, result: Result) -> None:
        self._look()

    def _look(self) -> None:
        """Reads the queue if it has changed. It does not while a dialog is open, which may be labelling it."""
        if self.shell.suite.session is None or not self.screen.is_current:
            return
        suite_file = self.shell.suite.path
        queue = stamp_of(str(suite_file.with_suffix(".queue.jsonl")))
        label_log = stamp_of(str(suite_file.with_suffix(".labels.jsonl")))
        result = self.shell.latest.result
        cases = result.provenance.cases if result else None
        state = queue, label_log, stamp_of(str(suite_file)), cases
        has_rows = bool(queue and queue[0])
        if state != self._read_at and (has_rows or self.work):
            self._read_at = state
            self.start("read", self._read, self._take)

    def _read(self, job: Job) -> tuple[LabellingWork, UnlabelledRows]:
        work = LabellingWork(self.shell, self.shell.suite.case_editor)
        return work, UnlabelledRows(work.waiting)

    def _take(self, found: tuple[LabellingWork, UnlabelledRows]) -> None:
        self.work, self.all = found
        if self.selected:
            ids = self.all.rows["id"]
            self.selected = frozenset(ids.filter(ids.is_in(list(self.selected))))
        self._relist()
        self.shell.navigation.refresh_bars()

    def search_changed(self) -> None:
        self._relist(cursor=0)

    def _relist(self, cursor: int | None = None) -> None:
        everything = self.all
        query = Query.typed(self.searched)
        name = self.filter
        if everything is None:
            return

        def find(job: Job) -> pl.DataFrame | InputError:
            rows = everything.rows
            try:
                if query.where is not None:
                    rows = rows.filter(everything.matching(query.where))
                elif query.words:
                    rows = rows.filter(everything.having(query.words))
            except InputError as error:
                return error
            return rows.filter(_FILTERS.get(name, col("mine"))) if name else rows

        def then(found: pl.DataFrame | InputError) -> None:
            if isinstance(found, InputError):
                self.show_search_error(found)
                self.listed = everything.rows.clear()
            else:
                self.show_search_error(None)
                self.listed = found
            self._draw(cursor)
            self.post_message(self.Computed())

        self.start("list", find, then)

    def _draw(self, cursor: int | None = None) -> None:
        assert self.work
        listed = self.listed
        total = len(self.work.waiting)
        self.rows.set_heading(self._heading(total))
        self.rows.set_note(self._advice(self.work))
        names = []
        if not listed["list"].is_in([WorkList.NEW.name, WorkList.HOLDOUT.name]).all():
            names.append("list")
        if self.work.waiting.people:
            names.append("for")
        columns = [Column("", 1, priority=2), Column("input", 20, flex=True, priority=3)]
        columns += [Column(name, 14, priority=1) for name in names]

        def fetch(start: int, stop: int) -> list[Row]:
            return [self._row_of(row, names) for row in listed[start:stop].iter_rows(named=True)]

        empty = "No row matches. Esc clears." if total else _EMPTY
        self.rows.show(columns, listed.height, fetch, cursor=cursor, empty=empty)
        self.on_rows_highlighted()

    def _heading(self, total: int) -> str:
        if not total:
            return ""
        heading = f"{count(total, 'row')} to label"
        if self.searched or self.filter:
            heading = f"{self.listed.height:,} of {count(total, 'row')}"
        if self.filter:
            heading += f" · {self.filter}"
        if self.selected:
            heading += f" · {len(self.selected):,} selected"
        return heading

    def _advice(self, work: LabellingWork) -> str:
        if work.progress.labels:
            return work.progress.summary if work.snapshot.splits else ""
        return f". then “{work.jobs[0].title}”" if work.jobs else ""

    def _row_of(self, row: dict[str, Any], names: list[str]) -> Row:
        """`names` are the columns to show after the input."""
        if row["holdout"]:
            text = Cell("(hidden: for the holdout)", "muted")
        elif row["mine"]:
            text = Cell(row["text"])
        else:
            text = Cell(row["text"], "muted")
        which = WorkList[row["list"]]
        list_name = "" if which in (WorkList.NEW, WorkList.HOLDOUT) else which.value
        further = {"list": list_name, "for": row["owner"]}
        mark = selection_mark(row["id"] in self.selected)
        return [mark, text, *(Cell(further[name], "muted") for name in names)]

    @property
    def _current(self) -> dict[str, Any] | None:
        if self.rows.cursor >= self.listed.height:
            return None
        return self.listed.row(self.rows.cursor, named=True)

    def on_rows_highlighted(self) -> None:
        row = self._current
        self.page.display = row is not None
        if row is None or self.work is None:
            return
        if row["holdout"]:
            self.page.show(toned(_ABOUT_VEILED, "muted"))
            return
        [item] = self.work.waiting.items([row["item"]])
        inputs = self.work.snapshot.checker.texts.columns
        pairs = [(key, cell[:500]) for key, cell in item.cells.items() if cell and key not in inputs]
        if row["note"]:
            pairs.append(("unsure", row["note"]))
        text = toned(row["text"][:5000], "strong")
        self.page.show(lambda width: [text, *labelled(pairs, width)])

    def actions(self) -> Iterator[Action]:
        yield from self.search_actions()
        row = self._current
        work = self.work
        if self.selected:
            yield Action("Clear the selection", partial(self._select, frozenset()), Key.BACK, "clear")
        if self.filter:
            yield Action("Clear the filter", partial(self._set_filter, None), Key.BACK, "clear")
        if work and row:
            yield from self._row_actions(work, row)
        if work and len(work.waiting):
            yield Action("Filter by list or person", self._choose_filter, Key.FILTER)
            for job in work.jobs:
                yield Action(job.title, partial(self._doing, job.run))
            yield Action("Export the listed rows to a spreadsheet", partial(self._export, work))
        import_rows = partial(unlabelled_changes.import_rows, self.shell)
        yield Action("Import rows from a file", partial(self._doing, import_rows))

    def _row_actions(self, work: LabellingWork, row: dict[str, Any]) -> Iterator[Action]:
        these = f"the {count(len(self.selected), 'selected row')}" if self.selected else "this row"
        veiled = _ABOUT_VEILED if row["holdout"] else ""
        obstacle = "" if self.selected else veiled
        yield Action("Label a row at a time, from here", partial(self._open, work, row), Key.OPEN, "row by row")
        yield Action(f"Label {these}", partial(self._change, unlabelled_changes.label), Key.LABEL, "label", obstacle)
        yield Action(f"Drop {these}", partial(self._change, unlabelled_changes.drop), Key.DELETE, "", obstacle)
        yield Action("Select it, or unselect it", self._toggle, Key.SELECT, obstacle=veiled)
        yield Action("Select every row of mine that is listed", self._select_all)

    async def _doing(self, task: Callable[[], Awaitable[object]]) -> None:
        try:
            await task()
        finally:
            self.call_after_refresh(self._look)

    async def _open(self, work: LabellingWork, row: dict[str, Any]) -> None:
        which = WorkList[row["list"]]
        if row["holdout"]:
            await self._doing(partial(work.cards, which))
            return
        cursor = self.rows.cursor
        from_here = pl.concat([self.listed[cursor:], self.listed[:cursor]])
        is_mine_or_this = col("mine") | (col("id") == row["id"])
        rows = from_here.filter(col("list") == which.name, ~col("holdout"), is_mine_or_this)
        await self._doing(partial(work.cards, which, rows))

    async def _change(self, change: Callable[[Shell, LabellingWork, pl.DataFrame], Awaitable[bool]]) -> None:
        assert self.work
        assert self.all
        if self.selected:
            rows = self.all.rows.filter(col("id").is_in(list(self.selected)), ~col("holdout"))
        else:
            rows = self.listed[self.rows.cursor]
        if await change(self.shell, self.work, rows):
            self.selected = frozenset()
        self._look()

    async def _export(self, work: LabellingWork) -> None:
        rows = self.listed.filter("mine", ~col("holdout"), ~col("is_case"))
        await unlabelled_changes.export_rows(self.shell, work, rows)

    def _select(self, ids: frozenset[str]) -> None:
        self.selected = ids
        self._draw()

    def _toggle(self) -> None:
        row = self._current
        assert row
        self.rows.move(self.rows.cursor + 1)
        self._select(self.selected ^ {row["id"]})

    def _select_all(self) -> None:
        ids = self.listed.filter("mine", ~col("holdout"))["id"]
        if len(ids) > MOST_SELECTED:
            raise InputError(f"At most {MOST_SELECTED:,} rows can be selected at once. Search or filter first.")
        self._select(self.selected | set(ids))

    async def _choose_filter(self) -> None:
        assert self.work
        filters = dict(_FILTERS)
        if self.work.waiting.people:
            filters[_MINE] = col("mine")
        sums = [mask.sum().alias(name) for name, mask in filters.items()]
        sizes = self.work.waiting.rows.select(sums).row(0, named=True)
        options = {name: Option(name, count(size, "row")) for name, size in sizes.items() if size}
        chosen = await self.shell.ask(SearchableChoice("Show only", options))
        if chosen is None:
            return
        if chosen == self.filter:
            self._set_filter(None)
        else:
            self._set_filter(chosen)

    def _set_filter(self, name: str | None) -> None:
        self.filter = name
        self._relist(cursor=0)
