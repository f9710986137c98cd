"""What each rule does on dev, and which phrase to add next. Both are worked out only while the pane is open."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, TypeVar

import polars as pl
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from workbench.analysis.rules.book import RuleBook, RuleKey
from workbench.analysis.rules.effects import Effect, first_look, measure
from workbench.analysis.rules.suggest import Advice, Adviser, Suggestion
from workbench.analysis.rules.trials import Trials
from workbench.live.snapshot import Snapshot
from workbench.reports.rules import summary
from workbench.result.result import Result
from workbench.systems.source import NeedsApproval
from workbench.tui.dialogs import Choice, Option
from workbench.tui.keys.editor import open_file
from workbench.tui.panes.base import Pane
from workbench.tui.rules import rows as listed
from workbench.tui.rules.work import is_current, with_trials
from workbench.tui.text import progress_bar, toned
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Row, Rows

T = TypeVar("T")

SUGGESTIONS = 15
_RULES, _NEXT = "rules", "next"


class RulesPane(Pane):
    DEFAULT_CSS = """
    RulesPane {
        & > Rows { height: 1fr; }
        & > Page { height: 6; }
        & > Input { padding: 0 1; background: transparent; display: none; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("R", "spend", "measure", tooltip="Let a paid or slow system be asked"),
        Binding("n", "turn('next')", "fix next", tooltip="What to fix next: phrases to add, largest gain first"),
        Binding("n,escape", "turn('rules')", "rules", tooltip="Back to the rules"),
        Binding("escape", "clear", "clear", tooltip="Clear the search, the filter and the marks"),
        Binding("a", "apply", "add phrase", tooltip="Write the suggested phrase into its file"),
        Binding("x", "remove", "remove", tooltip="Remove the rule, or the marked rules, from the file"),
        Binding("a", "guard", "add case", tooltip="Add a case that protects the rule"),
        Binding("c", "open", "code", tooltip="Open the rule in $EDITOR"),
        Binding("f", "filter", "filter", tooltip="List only harmful, redundant, unused or unguarded rules"),
        Binding("slash", "search", "search", tooltip="Search the rules' text, labels and files", priority=True),
        Binding("S", "sort", "sort", tooltip="Choose the order of the rules"),
        Binding("space", "mark", "mark", tooltip="Mark rules to remove together"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows, self.page = Rows(enter="cases", classes="box"), Page(classes="box")
        self.page.can_focus = False
        self.field = Input(placeholder="a rule's text, label or file", compact=True, select_on_focus=False)
        self.view, self.filter, self.order = _RULES, "all", "most hurts"
        self.has_rules = False
        self.books: dict[str, RuleBook] = {}
        """What each view was worked out from. After a save its rows stay, marked as old, until the new ones arrive."""
        self.effects: list[Effect] = []
        self.complete = False
        """False while the effects are only a first look."""
        self.next: list[listed.Next] = []
        self.items: Sequence[Effect | listed.Next] = []
        self.marked: set[RuleKey] = set()
        self.obstacle: BaseException | None = None

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page, self.field)

    def applies(self, result: Result) -> bool:
        return self.has_rules

    def follow(self, result: Result) -> None:
        def take(has_rules: bool) -> None:
            self.has_rules = has_rules
            self.shell.refresh_tabs()

        if self.shell.session and self.shell.snapshot.run:
            find = with_trials(self.shell, lambda trials: bool(trials.book.rules_in(trials.book.sources)))
            self.start("find", find, take, failed=lambda error: None)

    def show(self, result: Result, snapshot: Snapshot) -> None:
        self.obstacle = None
        self._measure()

    @property
    def settled(self) -> bool:
        book = self.books.get(self.view)
        return bool(book and is_current(self.shell, book) and (self.complete or self.view == _NEXT))

    def _measure(self, spend: bool = False) -> None:
        if self.settled or not self.shell.snapshot.run:
            self.cancel("measure")
        elif self.view == _NEXT:
            self._work(lambda trials: Adviser(trials).alternatives(SUGGESTIONS), self._take_advice, spend)
        elif self.effects or spend:
            self._work(measure, self._take_effects, spend)
        else:
            self._work(first_look, self._take_first_look, spend)
        self._draw()

    def _work(self, work: Callable[[Trials], T], take: Callable[[T], object], spend: bool) -> None:
        def then(found: tuple[RuleBook, T]) -> None:
            self.books[self.view] = found[0]
            take(found[1])

        def failed(error: BaseException) -> None:
            self.obstacle = error
            self._draw()

        def progress(what: str, done: int, total: int) -> None:
            self.rows.border_subtitle = progress_bar("measuring", done, total)

        job = with_trials(self.shell, lambda trials: (trials.book, work(trials)))
        self.analyse("measure", job, then, failed=failed, progress=progress, spend=spend)

    def _take_first_look(self, effects: list[Effect]) -> None:
        self.effects, self.complete = effects, False
        self._work(measure, self._take_effects, spend=False)
        self._draw()

    def _take_effects(self, effects: list[Effect]) -> None:
        was = self.item if self.rows.cursor and isinstance(self.item, Effect) else None
        self.effects, self.complete = effects, True
        self.marked &= set(self.books[_RULES].keys.values())
        self._draw()
        for row, item in enumerate(self.items) if was else ():
            if was and isinstance(item, Effect) and (item.rule.text, item.label) == (was.rule.text, was.label):
                self.rows.move(row)
                break

    def _take_advice(self, advice: Advice) -> None:
        self.next = [*advice.suggestions, *advice.unplaced, *advice.others]
        self._draw(cursor=0)

    def _draw(self, cursor: int | None = None) -> None:
        if self.view == _NEXT:
            self.items, columns = self.next, listed.next_columns(self.next)
            title, empty = (
                toned("what to fix next · each phrase counted alone, on dev"),
                "No dev case has a wrong label",
            )
        else:
            shown = listed.chosen(self.effects, self.filter, self.field.value, self.order)
            self.items, columns = shown, listed.rule_columns(shown)
            narrowed = [] if self.filter == "all" else [self.filter]
            narrowed += [f"{len(self.marked):,} marked"] if self.marked else []
            title = toned(summary(self.effects) if self.complete else "rules")
            title += toned("".join(f" · {words}" for words in narrowed), "accent")
            empty = "No rule matches. Esc clears."
        self.rows.border_title = title
        state = "" if self.settled else "not measured" if self.obstacle or self.shell.snapshot.stale else "measuring…"
        self.rows.border_subtitle = toned(state, "accent") if state else toned("on dev and must-pass cases")
        self.rows.show(columns, len(self.items), self._fetch, cursor=cursor, empty=state.capitalize() or empty)
        self.on_rows_highlighted()

    def _fetch(self, start: int, stop: int) -> list[Row]:
        keys, settled = self.books[self.view].keys, self.settled
        return [
            listed.rule_row(it, keys[it.rule] in self.marked, settled)
            if isinstance(it, Effect)
            else listed.next_row(it)
            for it in self.items[start:stop]
        ]

    @property
    def item(self) -> Effect | listed.Next | None:
        return self.items[self.rows.cursor] if self.rows.cursor < len(self.items) else None

    def on_rows_highlighted(self) -> None:
        item = self.item
        self.page.border_title = listed.title(item) if item else None
        if self.obstacle:
            self.page.show(listed.about_obstacle(self.obstacle))
        else:
            self.page.show(partial(listed.about, self.books[self.view], item) if item else "")
        self.refresh_bindings()

    def on_rows_selected(self) -> None:
        if item := self.item:
            title, rows = listed.cases_of(item)
            ids = self.books[self.view].run.plan.cases.ids.gather(rows)

            def pick(result: Result) -> pl.Series:
                places = result.cases.ids.to_frame("id").with_row_index("row").filter(~result.veiled)
                return ids.to_frame("id").join(places, on="id", maintain_order="left")["row"]

            self.shell.show_cases(title, pick)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        item, on_rules = self.item, self.view == _RULES
        narrowed = bool(self.field.display or self.filter != "all" or self.marked)
        return {
            "spend": isinstance(self.obstacle, NeedsApproval),
            "turn": parameters != (self.view,),
            "clear": on_rules and narrowed,
            "apply": isinstance(item, Suggestion),
            "open": isinstance(item, Effect | Suggestion),
            "guard": isinstance(item, Effect) and item.unguarded,
            **dict.fromkeys(("remove", "mark"), isinstance(item, Effect)),
            **dict.fromkeys(("filter", "sort", "search"), on_rules and not self.field.has_focus),
        }.get(action, True)

    def action_spend(self) -> None:
        self.obstacle = None
        self._measure(spend=True)

    def action_turn(self, view: str) -> None:
        self.view, self.obstacle = view, None
        self.field.display = view == _RULES and bool(self.field.value)
        self._measure()
        self.rows.move(0)

    def action_search(self) -> None:
        self.field.display = True
        self.screen.set_focus(self.field, scroll_visible=False)

    def on_input_changed(self) -> None:
        self._draw(cursor=0)

    def on_input_submitted(self) -> None:
        self.field.display = bool(self.field.value)
        self.rows.focus()

    def action_clear(self) -> None:
        self.field.value, self.filter, self.marked = "", "all", set()
        self.on_input_submitted()
        self._draw()

    def action_filter(self) -> None:
        async def choose() -> None:
            options = {name: Option(name, about) for name, (about, _) in listed.FILTERS.items()}
            if chosen := await self.shell.ask(Choice("List", options, current=self.filter)):
                self.filter = chosen
            self._draw(cursor=0)

        self.shell.attempt(choose)

    def action_sort(self) -> None:
        async def choose() -> None:
            options = {name: name for name in listed.ORDERS}
            if chosen := await self.shell.ask(Choice("Sort by", options, current=self.order)):
                self.order = chosen
            self._draw(cursor=0)

        self.shell.attempt(choose)

    def action_mark(self) -> None:
        if isinstance(item := self.item, Effect):
            self.marked ^= {self.books[_RULES].keys[item.rule]}
            self._draw(cursor=self.rows.cursor + 1)

    def action_open(self) -> None:
        if isinstance(item := self.item, Effect | Suggestion):
            rule = item.rule if isinstance(item, Effect) else item.beside
            self.shell.attempt(lambda: open_file(self.shell, rule.file, rule.line))

    def action_remove(self) -> None:
        # Imported at the first key, since every start of the screen loads this pane.
        from workbench.tui.rules import edits

        if isinstance(item := self.item, Effect):
            keys = set(self.marked) or {self.books[_RULES].keys[item.rule]}
            self.shell.attempt(lambda: edits.remove(self.shell, keys))

    def action_apply(self) -> None:
        from workbench.tui.rules import edits

        if isinstance(item := self.item, Suggestion):
            self.shell.attempt(lambda: edits.add_phrase(self.shell, self.books[_NEXT], item))

    def action_guard(self) -> None:
        from workbench.tui.rules import edits

        if isinstance(item := self.item, Effect):
            self.shell.attempt(lambda: edits.add_guard(self.shell, self.books[_RULES], item))
