"""The Rules pane: what each rule does on dev, and which phrase to add next. It measures only while it is open."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.rules.effects import Effect, measure, preview_effects
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleKey
from workbench.analysis.rules.suggest import PhraseSuggester, Suggestion
from workbench.analysis.rules.trials import Trials
from workbench.base.changeset import ChangeSet
from workbench.hygiene.draft_check import CaseDraft
from workbench.reports.rules import in_quotes, rules_summary
from workbench.result.result import Result
from workbench.tui.analysis import Analysis, Study
from workbench.tui.cases.selection import show_cases
from workbench.tui.dialogs import Choice, Option
from workbench.tui.editor import open_file
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.actions import add_case
from workbench.tui.rewrites import change_source
from workbench.tui.rules import edits, table
from workbench.tui.trials import with_trials
from workbench.tui.view import TableView, note_progress

SUGGESTIONS = 15


class Measured(Struct, frozen=True):
    effects: list[Effect]
    is_preview: bool
    key_of: Callable[[Rule], RuleKey]
    guard_for: Callable[[Effect], CaseDraft]


class Advised(Struct, frozen=True):
    advice: list[table.Advice]
    """Without the files' new texts, which `change_for` has."""
    change_for: Callable[[int], ChangeSet]


def _measure(study: Study) -> Measured:
    def work(trials: Trials) -> Measured:
        key_of, guard_for = trials.rule_set.keys.__getitem__, partial(edits.guard_draft, trials.rule_set)
        study.show(Measured(preview_effects(trials), True, key_of, guard_for))
        return Measured(measure(trials), False, key_of, guard_for)

    return with_trials(work)(study)


def _advise(trials: Trials) -> Advised:
    found, rule_set = PhraseSuggester(trials).alternatives(SUGGESTIONS), trials.rule_set
    shown = [structs.replace(suggestion, texts={}) for suggestion in found.suggestions]
    return Advised([*shown, *found.unplaced, *found.others], lambda at: edits.adding(rule_set, found.suggestions[at]))


def _cases_action(view: TableView, result: Result, item: Effect | table.Advice) -> Action:
    async def list_cases() -> None:
        title, rows = table.item_cases(item)
        ids = result.cases.ids.gather(rows)

        def select(now: Result) -> pl.Series:
            places = now.cases.ids.to_frame("id").with_row_index("row").filter(~now.veiled)
            return ids.to_frame("id").join(places, on="id", maintain_order="left")["row"]

        await show_cases(view.shell, title, select)

    return Action("List its cases", list_cases, Key.OPEN, "cases")


class RulesView(TableView):
    title = "Rules"
    about = "The dev cases that each rule helps and hurts"
    search_hint = "a rule's text, label or file"

    def __init__(self) -> None:
        super().__init__()
        self.filter, self.order = "all", "most hurts"
        self.marked: set[RuleKey] = set()
        self.has_rules: Analysis[bool] = self.analysis(lambda: None, asks_systems=False)
        self.measured: Analysis[Measured] = self.analysis(self._draw)

    def applies(self, result: Result) -> bool | None:
        if self.has_rules.last:
            return self.has_rules.last[1]
        return False if self.has_rules.obstacle else None

    def follow(self, result: Result) -> None:
        self.has_rules.ask(with_trials(lambda trials: bool(trials.rule_set.rules_in(trials.rule_set.sources))))

    def show(self, result: Result) -> None:
        self.measured.ask(_measure)
        self._draw()

    def search_changed(self) -> None:
        self._draw(cursor=0)

    def _draw(self, cursor: int | None = None) -> None:
        """After a save, the old rows stay until the new ones arrive."""
        note_progress(self.rows, self.measured, "measuring", "on dev and must-pass cases")
        if self.measured.last is None or self.measured.obstacle:
            self.rows.clear(self.measured.obstacle or "Measuring…")
        else:
            found = self.measured.last[1]
            is_final = found is self.measured.value and not found.is_preview
            narrowed = "" if self.filter == "all" else f" · {self.filter}"
            narrowed += f" · {len(self.marked):,} selected" if self.marked else ""
            self.rows.set_heading(("rules" if found.is_preview else rules_summary(found.effects)) + narrowed)
            effects = table.matching_effects(found.effects, self.filter, self.searched, self.order)
            self.rows.show_items(
                table.rule_columns(effects),
                effects,
                lambda effect: table.rule_row(
                    effect, bool(self.marked) and found.key_of(effect.rule) in self.marked, is_final
                ),
                cursor=cursor,
                empty="No rule matches. Esc clears.",
            )
        self.on_rows_highlighted()

    def on_rows_highlighted(self) -> None:
        effect = self.rows.item
        self.page.display = effect is not None
        if effect and self.measured.last:
            self.page.describe(table.item_title(effect), partial(table.item_details, self.measured.last[0], effect))

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        yield from self.search_actions()
        shell, effect = self.shell, self.rows.item
        if effect and self.measured.last:
            result, found = self.measured.last
            key = found.key_of(effect.rule)
            yield _cases_action(self, result, effect)
            title = "Delete the selected rules" if self.marked else "Delete this rule"
            yield Action(title, partial(self._delete, set(self.marked) or {key}), Key.DELETE, "delete rule")
            if effect.unguarded:
                yield Action("Add a case that protects it", lambda: add_case(shell, found.guard_for(effect)), Key.ADD)
            yield Action("Open it in $EDITOR", partial(open_file, shell, effect.rule.file, effect.rule.line), Key.CODE)
            yield Action("Select it, or unselect it", partial(self._select, key), Key.SELECT)
        if self.marked or self.filter != "all":
            yield Action("Clear the filter and the selection", self._clear, Key.BACK, "clear")
        yield Action("List only harmful, redundant, unused or unguarded rules", self._filter, Key.FILTER)
        yield Action("Sort the rules", self._sort, Key.SORT)

    async def _delete(self, keys: set[RuleKey]) -> None:
        if await edits.remove(self.shell, keys):
            self.marked = set()

    def _select(self, key: RuleKey) -> None:
        self.marked ^= {key}
        self._draw(cursor=self.rows.cursor + 1)

    def _clear(self) -> None:
        self.filter, self.marked = "all", set()
        self._draw()

    async def _filter(self) -> None:
        options = {name: Option(name, about) for name, (about, _) in table.FILTERS.items()}
        chosen = await self.shell.ask(Choice("Show only", options, current=self.filter))
        self.filter = chosen or self.filter
        self._draw(cursor=0)

    async def _sort(self) -> None:
        options = {name: name for name in table.ORDERS}
        chosen = await self.shell.ask(Choice("Sort by", options, current=self.order))
        self.order = chosen or self.order
        self._draw(cursor=0)


class SuggestionsView(TableView):
    title = "Suggestions"
    about = "Phrases to add, largest gain first"

    def __init__(self, rules: RulesView) -> None:
        super().__init__()
        self._rules = rules
        self.advised: Analysis[Advised] = self.analysis(self._draw)

    def applies(self, result: Result) -> bool | None:
        return self._rules.applies(result)

    def show(self, result: Result) -> None:
        self.advised.ask(with_trials(_advise))
        self._draw()

    def _draw(self) -> None:
        note_progress(self.rows, self.advised, "measuring", "each phrase counted alone, on dev")
        if found := self.advised.value:
            columns = table.advice_columns(found.advice)
            self.rows.show_items(columns, found.advice, table.advice_row, empty="No dev case has a wrong label.")
        else:
            self.rows.clear(self.advised.obstacle or "Measuring…")
        self.on_rows_highlighted()

    def on_rows_highlighted(self) -> None:
        item = self.rows.item
        self.page.display = item is not None
        if item and self.advised.last:
            self.page.describe(table.item_title(item), partial(table.item_details, self.advised.last[0], item))

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        shell, item, found, at = self.shell, self.rows.item, self.advised.value, self.rows.cursor
        if not (item and found and self.shown):
            return
        if isinstance(item, Suggestion):
            title = f"Add {in_quotes(item.phrase)}"
            yield Action(title, lambda: change_source(shell, found.change_for(at), title), Key.OPEN, "add the phrase")
            yield Action(
                "Open its place in $EDITOR", partial(open_file, shell, item.beside.file, item.beside.line), Key.CODE
            )
        yield _cases_action(self, self.shown, item)
