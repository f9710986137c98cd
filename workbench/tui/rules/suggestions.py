"""The Suggestions view: the phrases that would fix most dev cases, each counted alone."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct
from textual.content import Content

from workbench.analysis.fix.adding import FailureGroup
from workbench.analysis.fix.suggest import Suggestion, alternatives
from workbench.analysis.rules.trials import Trials
from workbench.base.changeset import ChangeSet
from workbench.base.words import one_line
from workbench.reports.tables.rules import in_quotes
from workbench.reports.tables.suggestions import SUGGESTIONS
from workbench.result.result import Result
from workbench.tui.analysis import Analysis
from workbench.tui.editor import open_file
from workbench.tui.keys import Action, Key
from workbench.tui.rewrites import change_source
from workbench.tui.rules.edits import list_cases
from workbench.tui.rules.listing import case_line
from workbench.tui.text import toned
from workbench.tui.trials import with_trials
from workbench.tui.view import TableView, View, note_progress

MOST_SUGGESTIONS = 15


class Advised(Struct, frozen=True):
    items: list[Suggestion | FailureGroup]
    change_for: Callable[[int], ChangeSet]


def _advise(trials: Trials) -> Advised:
    advice, changes = alternatives(trials, MOST_SUGGESTIONS)
    return Advised([*advice.suggestions, *advice.unplaced, *advice.others], changes.__getitem__)


def _details(result: Result, item: Suggestion | FailureGroup, width: int) -> list[Content]:
    if isinstance(item, Suggestion):
        lines = case_line(result, "✓ fixes", item.fixes, "good", width)
        lines += case_line(result, "✗ breaks", item.breaks, "bad", width)
        return [*lines, toned(f"Enter shows the patch that writes it at {one_line(item.file)}:{item.line}.")]
    advice = f"No rule that gives {one_line(item.label)} was found, so write this one by hand."
    if not item.phrase:
        advice = "No one phrase was found that fixes these. Enter shows why each fails."
    return [*case_line(result, "✗ failing", item.cases, "bad", width), toned(advice)]


class SuggestionsView(TableView):
    title = "Suggestions"
    about = "Phrases to add, largest gain first"

    def __init__(self, rules: View) -> None:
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
        self.rows.set_heading("Phrases that would fix cases")
        found = self.advised.value
        if found:
            self.rows.show_table(SUGGESTIONS, found.items, empty="No dev case has a wrong label.")
        else:
            self.rows.clear(self.advised.obstacle or "Measuring…")
        self.on_rows_highlighted()

    def on_rows_highlighted(self) -> None:
        item = self.rows.item
        self.page.display = item is not None
        if item and self.advised.last:
            phrase = in_quotes(item.phrase) if item.phrase else "other failures"
            title = f"{phrase} → {one_line(item.label)}"
            self.page.describe(toned(title), partial(_details, self.advised.last[0], item))

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        shell = self.shell
        item = self.rows.item
        found = self.advised.value
        at = self.rows.cursor
        if not (item and found and self.shown):
            return
        name = in_quotes(item.phrase or item.label)
        if isinstance(item, Suggestion):
            title = f"Add {name}"
            cases = [item.breaks, item.fixes]
            yield Action(title, lambda: change_source(shell, found.change_for(at), title), Key.OPEN, "add the phrase")
            yield Action("Open its place in $EDITOR", partial(open_file, shell, item.file, item.line), Key.CODE)
        else:
            cases = [item.cases]
        yield Action("List its cases", partial(list_cases, shell, self.shown, name, cases), Key.OPEN, "cases")
