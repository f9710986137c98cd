"""What each rule does on dev, and which phrase to add next. Both are worked out only while the pane is open."""

from collections.abc import Callable, Sequence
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
from workbench.tui.panes.base import ListPane
from workbench.tui.rules import rows as listed
from workbench.tui.rules.trial_runner import is_current, with_trials
from workbench.tui.text import progress_bar, toned
from workbench.tui.widgets.rows import Row

T = TypeVar("T")

SUGGESTIONS = 15
RULES_VIEW, NEXT_VIEW = "rules", "next"


class RulesListing(ListPane):
    DEFAULT_CSS = """
    RulesListing {
        & > Rows { height: 1fr; }
        & > Page { height: 6; }
        & > Input { padding: 0 1; background: transparent; display: none; }
    }
    """

    def __init__(self) -> None:
        super().__init__(enter="cases")
        self.field = Input(placeholder="a rule's text, label or file", compact=True, select_on_focus=False)
        self.view, self.filter, self.order = RULES_VIEW, "all", "most hurts"
        self.has_rules = False
        self.rule_sets: dict[str, RuleSet] = {}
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
            find = with_trials(self.shell, lambda trials: bool(trials.rule_set.rules_in(trials.rule_set.sources)))
            self.start("find", find, take, failed=lambda error: None)

    def show(self, result: Result) -> None:
        self.obstacle = None
        self.work_out()

    @property
    def settled(self) -> bool:
        rule_set = self.rule_sets.get(self.view)
        return bool(rule_set and is_current(self.shell, rule_set) and (self.complete or self.view == NEXT_VIEW))

    def work_out(self, spend: bool = False) -> None:
        if self.settled or not self.shell.snapshot.run:
            self.cancel("measure")
        elif self.view == NEXT_VIEW:
            self._work(lambda trials: PhraseSuggester(trials).alternatives(SUGGESTIONS), self._take_advice, spend)
        elif self.effects or spend:
            self._work(measure, self._take_effects, spend)
        else:
            self._work(preview_effects, self._take_preview, spend)
        self.draw_rows()

    def _work(self, work: Callable[[Trials], T], take: Callable[[T], object], spend: bool) -> None:
        def then(found: tuple[RuleSet, T]) -> None:
            self.rule_sets[self.view] = found[0]
            take(found[1])

        def failed(error: BaseException) -> None:
            self.obstacle = error
            self.draw_rows()

        def progress(what: str, done: int, total: int) -> None:
            self.rows.border_subtitle = progress_bar("measuring", done, total)

        job = with_trials(self.shell, lambda trials: (trials.rule_set, work(trials)))
        self.analyse("measure", job, then, failed=failed, progress=progress, spend=spend)

    def _take_preview(self, effects: list[Effect]) -> None:
        self.effects, self.complete = effects, False
        self._work(measure, self._take_effects, spend=False)
        self.draw_rows()

    def _take_effects(self, effects: list[Effect]) -> None:
        was = self.item if self.rows.cursor and isinstance(self.item, Effect) else None
        self.effects, self.complete = effects, True
        self.marked &= set(self.rule_sets[RULES_VIEW].keys.values())
        self.draw_rows()
        for row, item in enumerate(self.items) if was else ():
            if was and isinstance(item, Effect) and (item.rule.text, item.label) == (was.rule.text, was.label):
                self.rows.move(row)
                break

    def _take_advice(self, advice: PhraseAdvice) -> None:
        self.next = [*advice.suggestions, *advice.unplaced, *advice.others]
        self.draw_rows(cursor=0)

    def draw_rows(self, cursor: int | None = None) -> None:
        if self.view == NEXT_VIEW:
            self.items, columns = self.next, listed.next_columns(self.next)
            title = toned("what to fix next · each phrase counted alone, on dev")
            empty = "No dev case has a wrong label"
        else:
            shown = listed.chosen(self.effects, self.filter, self.field.value, self.order)
            self.items, columns = shown, listed.rule_columns(shown)
            narrowed = [] if self.filter == "all" else [self.filter]
            narrowed += [f"{len(self.marked):,} marked"] if self.marked else []
            title = toned(rules_summary(self.effects) if self.complete else "rules")
            title += toned("".join(f" · {words}" for words in narrowed), "accent")
            empty = "No rule matches. Esc clears."
        self.rows.border_title = title
        state = "" if self.settled else "not measured" if self.obstacle or self.shell.snapshot.stale else "measuring…"
        self.rows.border_subtitle = toned(state, "accent") if state else toned("on dev and must-pass cases")
        self.rows.show_items(columns, self.items, self._row, cursor=cursor, empty=state.capitalize() or empty)
        self.on_rows_highlighted()

    def _row(self, item: Effect | listed.Next) -> Row:
        if isinstance(item, Effect):
            return listed.rule_row(item, self.rule_sets[self.view].keys[item.rule] in self.marked, self.settled)
        return listed.next_row(item)

    @property
    def item(self) -> Effect | listed.Next | None:
        return self.items[self.rows.cursor] if self.rows.cursor < len(self.items) else None

    def on_rows_highlighted(self) -> None:
        item = self.item
        self.page.border_title = listed.item_title(item) if item else None
        if self.obstacle:
            self.page.show(listed.about_obstacle(self.obstacle))
        else:
            self.page.show(partial(listed.about, self.rule_sets[self.view], item) if item else "")
        self.refresh_bindings()
