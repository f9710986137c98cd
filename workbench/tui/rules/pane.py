"""The keys of the Rules pane."""

from typing import ClassVar

import polars as pl
from textual.binding import Binding, BindingType

from workbench.analysis.rules.effects import Effect
from workbench.analysis.rules.suggest import Suggestion
from workbench.result.result import Result
from workbench.tui.dialogs import Choice, Option
from workbench.tui.keys.editor import open_file
from workbench.tui.rules import edits, table
from workbench.tui.rules.listing import NEXT_VIEW, RULES_VIEW, RulesListing


class RulesPane(RulesListing):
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
