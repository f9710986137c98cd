"""Says whether the screen is ready for a key, or what the key must wait for."""

from __future__ import annotations

from enum import Enum
from typing import Any

from textual.app import App
from textual.screen import Screen
from textual.widgets import Input

from workbench.tui.keys import CURSOR_KEYS, PANE_KEYS, VIEW_KEYS, Action, Key
from workbench.tui.navigator import Navigator
from workbench.tui.panes import PANES, Pane
from workbench.tui.shell import Shell
from workbench.tui.view_set import ViewSet

_ON_A_ROW = (Key.OPEN, Key.EDIT, Key.LABEL, Key.MOVE, Key.DELETE, Key.SELECT, Key.REVEAL, Key.FILTER, Key.SORT)
_NEED_ROWS = CURSOR_KEYS | {key.binding for key in _ON_A_ROW}
_MAY_USE_A_ROW = {key.binding for key in (Key.UNDO_EDIT, Key.CODE, Key.COPY, Key.MENU, Key.PALETTE)}
"""These have a use without a row too, so they wait for a moment's work and not for an analysis."""
_NEED_A_VIEW = _NEED_ROWS | VIEW_KEYS | {Key.SEARCH.binding}


class Awaited(Enum):
    """The values are the footer's words."""

    DIALOG = "the dialog"
    ACTION = "the last action"
    PANE = "the pane"
    ROWS = "the rows"


class Readiness:
    def __init__(self, shell: Shell, app: App[None], views: ViewSet, navigator: Navigator) -> None:
        self._shell = shell
        self._app = app
        self._views = views
        self._navigator = navigator
        self.under_way: list[Action] = []
        """The actions with a key that have not ended. The next keys may be meant for their dialogs."""
        self.unready_dialogs: set[Screen[Any]] = set()
        """A dialog could lose a key until it has its widgets and its focus, and has handled the key before."""

    @property
    def has_dialog(self) -> bool:
        return len(self._app.screen_stack) > 1

    def awaited_by(self, binding: str) -> Awaited | None:
        """None if the key can be read now."""
        if self.has_dialog:
            return Awaited.DIALOG if self._app.screen in self.unready_dialogs else None
        if self.under_way:
            return Awaited.ACTION
        if isinstance(self._app.focused, Input):
            return None
        if binding in PANE_KEYS:
            return Awaited.PANE if self._may_yet_appear(PANES[int(binding) - 1]) else None
        return Awaited.ROWS if self._rows_are_to_come(binding) else None

    def _may_yet_appear(self, pane: Pane) -> bool:
        """Whether it is still unknown if the suite has a use for the pane."""
        snapshot = self._shell.latest.snapshot
        if snapshot.result is None:
            return snapshot.running and not pane.always
        if not self._views.may_have(pane) or self._views.offered(pane):
            return False
        return any(view.has_tab(snapshot.result) is None for view in self._views.of(pane))

    def _rows_are_to_come(self, binding: str) -> bool:
        view = self._navigator.view
        if view is None:
            snapshot = self._shell.latest.snapshot
            return binding in _NEED_A_VIEW and (snapshot.running or snapshot.result is not None)
        if binding in _NEED_ROWS:
            self._navigator.catch_up()
            if binding in CURSOR_KEYS and view.is_only_refreshing():
                return False
            return view.busy() or view.is_loading()
        if binding in _MAY_USE_A_ROW:
            self._navigator.catch_up()
            return view.busy()
        return False
