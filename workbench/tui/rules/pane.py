"""The Rules pane: what each rule does on dev, and which phrase to add next. It measures only while it is open."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, TypeVar

import polars as pl
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from workbench.analysis.rules.effects import Effect, measure, preview_effects
from workbench.analysis.rules.rule_set import RuleKey, RuleSet
from workbench.analysis.rules.suggest import PhraseAdvice, PhraseSuggester, Suggestion
from workbench.analysis.rules.trials import Trials
from workbench.reports.rules import rules_summary
from workbench.result.result import Result
from workbench.tui.dialogs import Choice, Option
from workbench.tui.keys.editor import open_file
from workbench.tui.panes.base import AnalysisPane
from workbench.tui.rules import edits, table
from workbench.tui.rules.trial_runner import with_trials
from workbench.tui.text import toned
from workbench.tui.widgets.rows import Row

T = TypeVar("T")

SUGGESTIONS = 15
RULES_VIEW, NEXT_VIEW = "rules", "next"


class RulesPane(AnalysisPane):
    DEFAULT_CSS = """
    RulesPane {
        & > Page { max-height: 6; }
        & > Input { padding: 0 1; background: transparent; display: none; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "switch('next')", "fix next", tooltip="What to fix next: phrases to add, largest gain first"),
        Binding("n,escape", "switch('rules')", "rules", tooltip="Back to the rules"),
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
        super().__init__(enter="cases")
        self.field = Input(placeholder="a rule's text, label or file", compact=True, select_on_focus=False)
        self.view, self.filter, self.order = RULES_VIEW, "all", "most hurts"
        self.has_rules = False
        self.rule_sets: dict[str, RuleSet] = {}
        self.results: dict[str, Result] = {}
        """The result that each view was measured on. After a save, the old rows stay until the new ones arrive."""
        self.effects: list[Effect] = []
        self.complete = False
        """False while the effects are only a preview."""
        self.advice: list[table.Advice] = []
        self.marked: set[RuleKey] = set()

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page, self.field)

    def applies(self, result: Result) -> bool:
        return self.has_rules

    def follow(self, result: Result) -> None:
        def take(has_rules: bool) -> None:
            self.has_rules = has_rules
            self.shell.refresh_tabs()

        if self.shell.session:
            find = with_trials(self.shell, lambda trials: bool(trials.rule_set.rules_in(trials.rule_set.sources)))
            self.analyse("find", find, take, failed=lambda error: None, until_save=False)

    @property
    def up_to_date(self) -> bool:
        current = self.results.get(self.view) is self.shell.result and not self.shell.snapshot.stale
        return current and (self.complete or self.view == NEXT_VIEW)

    def start_analysis(self, spend: bool) -> None:
        if self.up_to_date:
            self.cancel("ask")
        elif self.view == NEXT_VIEW:
            self._measure(lambda trials: PhraseSuggester(trials).alternatives(SUGGESTIONS), self._take_advice, spend)
        elif self.effects or spend:
            self._measure(measure, self._take_effects, spend)
        else:
            self._measure(preview_effects, self._take_preview, spend)

    def _measure(self, work: Callable[[Trials], T], take: Callable[[T], object], spend: bool) -> None:
        view, result = self.view, self.shell.result
        assert result

        def then(found: tuple[RuleSet, T]) -> None:
            self.rule_sets[view], self.results[view] = found[0], result
            take(found[1])

        self.ask_systems(with_trials(self.shell, lambda trials: (trials.rule_set, work(trials))), then, spend)

    def _take_preview(self, effects: list[Effect]) -> None:
        self.effects, self.complete = effects, False
        self._measure(measure, self._take_effects, spend=False)
        self.draw_rows()

    def _take_effects(self, effects: list[Effect]) -> None:
        was = self.rows.item if self.rows.cursor else None
        self.effects, self.complete = effects, True
        self.marked &= set(self.rule_sets[RULES_VIEW].keys.values())
        listed = [(effect.rule.text, effect.label) for effect in self._listed_effects()]
        same = (was.rule.text, was.label) if isinstance(was, Effect) else None
        self.draw_rows(cursor=listed.index(same) if same in listed else None)

    def _take_advice(self, advice: PhraseAdvice) -> None:
        self.advice = [*advice.suggestions, *advice.unplaced, *advice.others]
        self.draw_rows(cursor=0)

    def _listed_effects(self) -> list[Effect]:
        return table.matching_effects(self.effects, self.filter, self.field.value, self.order)

    def _rule_row(self, effect: Effect) -> Row:
        return table.rule_row(effect, self.rule_sets[RULES_VIEW].keys[effect.rule] in self.marked, self.up_to_date)

    def draw_rows(self, cursor: int | None = None) -> None:
        state = "" if self.up_to_date else "not measured" if self.obstacle else "measuring…"
        self.rows.border_subtitle = toned(state, "accent") if state else toned("on dev and must-pass cases")
        if self.view == NEXT_VIEW:
            self.rows.border_title = toned("what to fix next · each phrase counted alone, on dev")
            empty = state.capitalize() or "No dev case has a wrong label"
            self.rows.show_items(
                table.advice_columns(self.advice), self.advice, table.advice_row, cursor=cursor, empty=empty
            )
        else:
            narrowed = "" if self.filter == "all" else f" · {self.filter}"
            narrowed += f" · {len(self.marked):,} marked" if self.marked else ""
            title = rules_summary(self.effects) if self.complete else "rules"
            self.rows.border_title = toned(title) + toned(narrowed, "accent")
            effects, empty = self._listed_effects(), state.capitalize() or "No rule matches. Esc clears."
            self.rows.show_items(table.rule_columns(effects), effects, self._rule_row, cursor=cursor, empty=empty)
        self.on_rows_highlighted()

    def on_rows_highlighted(self) -> None:
        if (item := self.rows.item) and not self.error:
            self.page.describe(table.item_title(item), partial(table.item_details, self.results[self.view], item))
        else:
            self.page.describe("", toned(self.obstacle, "warn"))
        self.refresh_bindings()

    def on_rows_selected(self) -> None:
        if item := self.rows.item:
            title, rows = table.item_cases(item)
            ids = self.results[self.view].cases.ids.gather(rows)

            def select(result: Result) -> pl.Series:
                places = result.cases.ids.to_frame("id").with_row_index("row").filter(~result.veiled)
                return ids.to_frame("id").join(places, on="id", maintain_order="left")["row"]

            self.shell.show_cases(title, select)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        item, on_rules = self.rows.item, self.view == RULES_VIEW
        narrowed = bool(self.field.display or self.filter != "all" or self.marked)
        return {
            "switch": parameters != (self.view,),
            "clear": on_rules and narrowed,
            # With no phrase under the cursor, the key must not fall through to the form that adds a case.
            "apply": not on_rules,
            "open": isinstance(item, Effect | Suggestion),
            "guard": isinstance(item, Effect) and item.unguarded,
            **dict.fromkeys(("remove", "mark"), isinstance(item, Effect)),
            **dict.fromkeys(("filter", "sort", "search"), on_rules and not self.field.has_focus),
        }.get(action, super().check_action(action, parameters))

    def action_switch(self, view: str) -> None:
        self.view = view
        self.field.display = view == RULES_VIEW and bool(self.field.value)
        self.restart(spend=False)
        self.rows.move(0)

    def action_search(self) -> None:
        self.field.display = True
        self.screen.set_focus(self.field, scroll_visible=False)

    def on_input_changed(self) -> None:
        self.draw_rows(cursor=0)

    def on_input_submitted(self) -> None:
        self.field.display = bool(self.field.value)
        self.rows.focus()

    def action_clear(self) -> None:
        self.field.value, self.filter, self.marked = "", "all", set()
        self.on_input_submitted()
        self.draw_rows()

    def action_filter(self) -> None:
        def apply(name: str | None) -> None:
            self.filter = name or self.filter
            self.draw_rows(cursor=0)

        options = {name: Option(name, about) for name, (about, _) in table.FILTERS.items()}
        self.app.push_screen(Choice("List", options, current=self.filter), apply)

    def action_sort(self) -> None:
        def apply(name: str | None) -> None:
            self.order = name or self.order
            self.draw_rows(cursor=0)

        self.app.push_screen(Choice("Sort by", {name: name for name in table.ORDERS}, current=self.order), apply)

    def action_mark(self) -> None:
        if isinstance(item := self.rows.item, Effect):
            self.marked ^= {self.rule_sets[RULES_VIEW].keys[item.rule]}
            self.draw_rows(cursor=self.rows.cursor + 1)

    def action_open(self) -> None:
        if isinstance(item := self.rows.item, Effect | Suggestion):
            rule = item.rule if isinstance(item, Effect) else item.beside
            self.shell.attempt(lambda: open_file(self.shell, rule.file, rule.line))

    def action_remove(self) -> None:
        if isinstance(item := self.rows.item, Effect):
            keys = set(self.marked) or {self.rule_sets[RULES_VIEW].keys[item.rule]}
            self.shell.attempt(lambda: edits.remove(self.shell, keys))

    def action_apply(self) -> None:
        if not isinstance(item := self.rows.item, Suggestion):
            self.shell.notify("There is no phrase to add on this row." if item else "There is no phrase to add yet.")
        elif not self.up_to_date:
            self.shell.notify("The files have changed since this phrase was counted. Wait for the new list.")
        else:
            self.shell.attempt(lambda: edits.add_phrase(self.shell, self.rule_sets[NEXT_VIEW], item))

    def action_guard(self) -> None:
        if isinstance(item := self.rows.item, Effect):
            self.shell.attempt(lambda: edits.add_guard(self.shell, self.rule_sets[RULES_VIEW], item))
