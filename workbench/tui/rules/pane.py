"""The Rules view: what each rule does on dev. It measures only while it is open, and lists rules as they are known."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from workbench.analysis.rules.edit import parts_of
from workbench.analysis.rules.effects import Effect, Measurement, Section
from workbench.analysis.rules.measure import Measurer
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.rule_set import RuleKey
from workbench.analysis.rules.trials import Trials
from workbench.base.words import count
from workbench.hygiene.draft_check import CaseDraft
from workbench.reports.rules import rules_summary
from workbench.reports.tables.rules import RULES, in_quotes
from workbench.reports.tables.table import ESSENTIAL, Cell, TableColumn
from workbench.result.result import Result
from workbench.tui.analysis import Analysis, Study
from workbench.tui.dialogs import Choice, Option
from workbench.tui.editor import open_file
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.actions import add_case
from workbench.tui.rules import edits, listing
from workbench.tui.trials import with_trials
from workbench.tui.view import TableView, note_progress
from workbench.tui.widgets.columns import Span, selection_mark

_NEWS_EVERY_SECONDS = 0.3
_REST_SECONDS = 0.3
_SAMPLE = 100


class Measured(Struct, frozen=True):
    measurement: Callable[[], Measurement]
    """It is veiled already. As a function, its many rules are not searched for holdout text again at each update."""
    key_of: Callable[[Rule], RuleKey]
    guard_for: Callable[[Effect], CaseDraft]


def _measure(study: Study) -> Measured:
    def work(trials: Trials) -> Measured:
        measurer = Measurer(trials)
        next_news = 0.0

        def measured(measurement: Measurement) -> Measured:
            rule_set = trials.rule_set
            return Measured(lambda: measurement, rule_set.keys.__getitem__, partial(edits.guard_draft, rule_set))

        def show_news() -> None:
            nonlocal next_news
            if time.monotonic() >= next_news:
                study.show(measured(measurer.so_far()))
                next_news = time.monotonic() + _NEWS_EVERY_SECONDS

        return measured(measurer.measure(show_news))

    return with_trials(work)(study)


def _measure_parts(rule: Rule, trials: Trials) -> Callable[[], list[Effect]]:
    rule_set = trials.rule_set
    effects = []
    if rule in rule_set.keys:
        parts = rule_set.veiled(parts_of(rule_set.sources, rule))
        if len(parts) > 1:
            effects = Measurer(trials, parts).measure().effects
    return lambda: effects


def _as_row(item: listing.Item) -> Effect | Span:
    return item if isinstance(item, Effect) else Span(item.text)


class RulesView(TableView):
    title = "Rules"
    about = "How often each rule matches, and the dev cases that it helps and hurts"
    search_hint = "a rule's text, label or file"

    def __init__(self) -> None:
        super().__init__()
        self.filter = "all"
        self.order = listing.FIRST_ORDER
        self.selected: set[RuleKey] = set()
        self.opened: set[Section | None] = set()
        self.items: list[listing.Item] = []
        self.has_rules: Analysis[bool] = self.analysis(lambda: None, asks_systems=False)
        self.measured: Analysis[Measured] = self.analysis(self._take_news)
        self.parts: Analysis[Callable[[], list[Effect]]] = self.analysis(self._describe, delay=_REST_SECONDS)
        self._drawn: tuple[Result, Measured] | None = None
        self._parts_of: Rule | None = None

    def applies(self, result: Result) -> bool | None:
        if self.has_rules.last:
            return self.has_rules.last[1]
        return False if self.has_rules.obstacle else None

    def follow(self, result: Result) -> None:
        self.has_rules.ask(with_trials(lambda trials: bool(trials.rule_set.found.rules)))

    def show(self, result: Result) -> None:
        self.measured.ask(_measure)
        self._take_news()

    def search_changed(self) -> None:
        self._draw(cursor=0)

    @property
    def item(self) -> listing.Item | None:
        return self.items[self.rows.cursor] if self.rows.count else None

    def _take_news(self) -> None:
        """After a save, the old rows stay until the new ones are complete, so that the list does not jump about."""
        note_progress(self.rows, self.measured, "measuring", "on dev and must-pass cases")
        latest = self.measured.last
        drawn = self._drawn
        if latest is None or self.measured.obstacle:
            self._drawn = None
            self.rows.clear(self.measured.obstacle or "Measuring…")
            self._describe()
            return
        keeps_old_rows = drawn and drawn[1].measurement().is_complete and not latest[1].measurement().is_complete
        if latest is not drawn and not keeps_old_rows:
            was = self.item if self.rows.cursor else None
            key = drawn[1].key_of(was.rule) if drawn and isinstance(was, Effect) else None
            self._drawn = latest
            self._draw(follow=key)
        is_old = self._drawn is not None and self._drawn[0] is not self.shell.latest.result
        self.rows.dim(is_old)
        if is_old:
            note_progress(self.rows, self.measured, "out of date, measuring", "out of date")

    def _draw(self, cursor: int | None = None, follow: RuleKey | None = None) -> None:
        """`follow` is the rule that the cursor should stay on."""
        if self._drawn is None:
            return
        _, found = self._drawn
        measurement = found.measurement()
        self.rows.set_heading(self._heading(measurement))
        self.items = listing.listed(measurement, self.filter, self.searched, self.order, self.opened)
        if follow is not None:
            cursor = self._row_of(follow, found)

        def mark(effect: Effect) -> Cell:
            return selection_mark(found.key_of(effect.rule) in self.selected)

        table = [TableColumn("", mark, priority=ESSENTIAL), *RULES] if self.selected else RULES
        rows = [_as_row(item) for item in self.items]
        effects = measurement.effects
        sample = effects[:: len(effects) // _SAMPLE + 1] + effects[:_SAMPLE]
        self.rows.show_table(table, rows, sample=sample, cursor=cursor, empty="No rule matches. Esc clears.")
        self._describe()

    def _heading(self, measurement: Measurement) -> str:
        # While the figures come in, a short heading leaves room for the progress bar.
        heading = rules_summary(measurement) if measurement.is_complete else count(len(measurement.effects), "rule")
        if measurement.varying:
            heading += f" · {count(len(measurement.varying), 'varying case')} left out"
        if self.filter != "all":
            heading += f" · {self.filter}"
        if self.selected:
            heading += f" · {len(self.selected):,} selected"
        return heading

    def _row_of(self, key: RuleKey, found: Measured) -> int | None:
        for row, item in enumerate(self.items):
            if isinstance(item, Effect) and found.key_of(item.rule) == key:
                return row
        return None

    def on_rows_highlighted(self) -> None:
        item = self.item
        is_free = self.shown is not None and not self.shown.suite.spec.candidate.is_paid
        if isinstance(item, Effect) and item.rule.tests and is_free and not self.measured.running:
            self._parts_of = item.rule
            self.parts.ask(with_trials(partial(_measure_parts, item.rule)), item.rule)
        self._describe()

    def _describe(self) -> None:
        item = self.item
        self.page.display = item is not None
        if isinstance(item, Effect) and self._drawn:
            parts = self.parts.value() if self.parts.value and self._parts_of is item.rule else []
            result, _ = self._drawn
            self.page.describe(listing.rule_title(item), partial(listing.rule_details, result, item, parts))
        elif isinstance(item, listing.Fold | listing.NotMeasured):
            self.page.describe("", item.details())

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        yield from self.search_actions()
        item = self.item
        if isinstance(item, Effect) and self._drawn:
            yield from self._rule_actions(item, *self._drawn)
        if isinstance(item, listing.Fold):
            title, word = ("Fold these rules", "fold") if item.is_open else ("List these rules", "unfold")
            yield Action(title, partial(self._toggle, item.section), Key.OPEN, word)
        if self.selected or self.filter != "all":
            yield Action("Clear the filter and the selection", self._clear, Key.BACK, "clear")
        yield Action("List only harmful, useful, redundant, unused or unguarded rules", self._filter, Key.FILTER)
        yield Action("Sort the rules", self._sort, Key.SORT)

    def _rule_actions(self, effect: Effect, result: Result, found: Measured) -> Iterator[Action]:
        shell = self.shell
        rule = effect.rule
        key = found.key_of(effect.rule)
        cases = effect.hurts, effect.helps, effect.decides, effect.matches or []
        list_cases = partial(edits.list_cases, shell, result, in_quotes(rule.text), cases)
        yield Action("List its cases", list_cases, Key.OPEN, "cases")
        title = "Delete the selected rules" if self.selected else "Delete this rule"
        keys = set(self.selected) or {key}
        yield Action(title, partial(self._delete, keys), Key.DELETE, "delete rule")
        if effect.unguarded:
            yield Action("Add a case that protects it", lambda: add_case(shell, found.guard_for(effect)), Key.ADD)
        yield Action("Open it in $EDITOR", partial(open_file, shell, rule.file, rule.line), Key.CODE)
        yield Action("Select it, or unselect it", partial(self._select, key), Key.SELECT)

    async def _delete(self, keys: set[RuleKey]) -> None:
        if await edits.remove(self.shell, keys):
            self.selected = set()

    def _toggle(self, section: Section | None) -> None:
        self.opened ^= {section}
        self._draw()

    def _select(self, key: RuleKey) -> None:
        self.selected ^= {key}
        self._draw(cursor=self.rows.cursor + 1)

    def _clear(self) -> None:
        self.filter = "all"
        self.selected = set()
        self._draw()

    async def _filter(self) -> None:
        options = {name: Option(name, about) for name, (about, _) in listing.FILTERS.items()}
        chosen = await self.shell.ask(Choice("Show only", options, current=self.filter))
        self.filter = chosen or self.filter
        self._draw(cursor=0)

    async def _sort(self) -> None:
        options = {name: name for name in listing.ORDERS}
        chosen = await self.shell.ask(Choice("Sort by", options, current=self.order))
        self.order = chosen or self.order
        self._draw(cursor=0)
