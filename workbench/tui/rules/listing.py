"""Lists what each rule does on dev, or which phrase to add next. Both are measured only while the pane is open."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.app import ComposeResult
from textual.widgets import Input

from workbench.analysis.rules.effects import Effect, measure, preview_effects
from workbench.analysis.rules.rule_set import RuleKey, RuleSet
from workbench.analysis.rules.suggest import PhraseAdvice, PhraseSuggester
from workbench.analysis.rules.trials import Trials
from workbench.reports.rules import rules_summary
from workbench.result.result import Result
from workbench.tui.panes.base import AnalysisPane
from workbench.tui.rules import table
from workbench.tui.rules.trial_runner import with_trials
from workbench.tui.text import toned
from workbench.tui.widgets.rows import Row

T = TypeVar("T")

SUGGESTIONS = 15
RULES_VIEW, NEXT_VIEW = "rules", "next"


class RulesListing(AnalysisPane):
    DEFAULT_CSS = """
    RulesListing {
        & > Page { max-height: 6; }
        & > Input { padding: 0 1; background: transparent; display: none; }
    }
    """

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
