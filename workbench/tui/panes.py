"""The panes, in the order of their digits, and the views of each. A pane's modules are imported at its first use."""

from collections.abc import Callable

from msgspec import Struct

from workbench.tui.view import View


class Pane(Struct, frozen=True):
    title: str
    about: str
    make_views: Callable[[], list[View]]
    always: bool = False
    """Every suite has this pane, so its tab is drawn before the first result."""
    needs_answers: bool = True


def _gate() -> list[View]:
    from workbench.tui.gate.pane import ConfusionsView, RequirementsView

    return [RequirementsView(), ConfusionsView()]


def _diff() -> list[View]:
    from workbench.tui.diff.by_case import ByCaseView
    from workbench.tui.diff.by_edit import ByEditView
    from workbench.tui.diff.rewordings import RewordingsView
    from workbench.tui.diff.themes import ThemesView
    from workbench.tui.diff.traffic import TrafficView

    return [ByCaseView(), ByEditView(), ThemesView(), TrafficView(), RewordingsView()]


def _must_pass() -> list[View]:
    from workbench.tui.must_pass.pane import MustPassView

    return [MustPassView()]


def _what_if() -> list[View]:
    from workbench.tui.whatif.pane import what_if_views

    return what_if_views()


def _cases() -> list[View]:
    from workbench.tui.cases.labels import LabelsView
    from workbench.tui.cases.pane import AllCasesView
    from workbench.tui.cases.suspects import SuspectsView
    from workbench.tui.cases.unlabelled import UnlabelledView

    return [AllCasesView(), UnlabelledView(), LabelsView(), SuspectsView()]


def _hygiene() -> list[View]:
    from workbench.tui.hygiene.pane import FindingsView
    from workbench.tui.hygiene.size import SizeView

    return [FindingsView(), SizeView()]


def _history() -> list[View]:
    from workbench.tui.history.pane import history_views

    return history_views()


def _rules() -> list[View]:
    from workbench.tui.rules.pane import RulesView
    from workbench.tui.rules.suggestions import SuggestionsView

    rules = RulesView()
    return [rules, SuggestionsView(rules)]


PANES = (
    Pane("Gate", "Whether the change may ship, and why", _gate, always=True),
    Pane("Diff", "What the change does to cases and to traffic", _diff, always=True),
    Pane("Must-pass", "The cases that may never fail", _must_pass),
    Pane("What-if", "Another threshold or bound, and what it would cost", _what_if),
    Pane("Cases", "The cases, their labels, and the queue to label", _cases, always=True, needs_answers=False),
    Pane("Hygiene", "Leaks, conflicts and gaps in the cases", _hygiene, needs_answers=False),
    Pane("History", "Saves, commits and the ledger", _history),
    Pane("Rules", "What each rule does, and which to write next", _rules),
)
