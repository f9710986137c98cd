"""Works out the tabs of the panes, and of one pane's views."""

from workbench.tui.bars import Tab
from workbench.tui.navigator import Navigator
from workbench.tui.panes import PANES
from workbench.tui.view import View
from workbench.tui.view_set import ViewSet
from workbench.tui.widgets.columns import Cell


def pane_tabs(views: ViewSet, navigator: Navigator) -> list[Tab]:
    tabs = []
    for digit, pane in enumerate(PANES, 1):
        is_current = pane is navigator.pane
        # Asking for a pane's views imports them, so that waits until the verdict is drawn.
        offered = views.offered(pane) if views.ready or is_current else []
        if offered or (pane.always and views.may_have(pane)):
            tabs.append(Tab(pane.title, _first_badge(offered), is_current, str(digit)))
    return tabs


def view_tabs(views: ViewSet, navigator: Navigator) -> list[Tab]:
    return [
        Tab(view.title, _badge(view) or _count(view), view is navigator.chosen_view)
        for view in views.offered(navigator.pane)
    ]


def _first_badge(views: list[View]) -> Cell | None:
    for view in views:
        badge = _badge(view)
        if badge:
            return badge
    return None


def _badge(view: View) -> Cell | None:
    if not view.is_mounted:
        return None
    result = view.shell.latest.result
    return view.badge(result) if result else None


def _count(view: View) -> Cell | None:
    count = view.tab_count()
    return Cell(f"{count:,}", "accent") if count else None
