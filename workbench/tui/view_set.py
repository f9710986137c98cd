"""The views of all the panes. It makes and mounts them, says which have a tab, and passes news on to them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.widget import AwaitMount, Widget

from workbench.base.errors import NoCandidate, NoCases
from workbench.tui.panes import PANES, Pane
from workbench.tui.shell import Shell
from workbench.tui.view import View

if TYPE_CHECKING:
    from workbench.result.result import Result


def is_alive(widget: Widget) -> bool:
    """False from the moment of quitting, after which queued work must not touch any widget."""
    return widget.app.is_running and widget.is_attached


class ViewSet:
    """Each view is mounted ahead of its first use, so that switching is quick."""

    def __init__(self, shell: Shell, screen: Widget, footer: Widget) -> None:
        """Views are mounted on `screen`, before its `footer`."""
        self._shell = shell
        self._screen = screen
        self._footer = footer
        self._by_pane: dict[Pane, list[View]] = {}
        self._mounting: AwaitMount | None = None
        self.ready = False
        """Whether every view has been mounted."""

    def forget(self) -> None:
        self._by_pane = {}
        self.ready = False

    def of(self, pane: Pane) -> list[View]:
        if pane not in self._by_pane:
            self._by_pane[pane] = pane.make_views()
        return self._by_pane[pane]

    def made(self) -> list[View]:
        """The views that have been made so far. One that is shown in place of a pane's own is not among them."""
        return [view for views in self._by_pane.values() for view in views]

    @property
    def has_no_cases(self) -> bool:
        snapshot = self._shell.latest.snapshot
        return snapshot.result is None and isinstance(snapshot.error, NoCandidate | NoCases)

    def may_have(self, pane: Pane) -> bool:
        """False for a pane about answers, in a suite that has no candidate."""
        return self._shell.latest.snapshot.has_answers or not pane.needs_answers

    def offered(self, pane: Pane) -> list[View]:
        """The pane's views that this suite has a use for."""
        if self.has_no_cases and pane.always and not pane.needs_answers:
            return [view for view in self.of(pane) if view.works_without_cases]
        result = self._shell.latest.result
        if result is None or not self.may_have(pane):
            return []
        return [view for view in self.of(pane) if view.has_tab(result)]

    def all_offered(self) -> dict[Pane, list[View]]:
        return {pane: self.offered(pane) for pane in PANES}

    def first_offered_pane(self) -> Pane:
        return next(pane for pane in PANES if self.offered(pane))

    async def mount(self, view: View) -> None:
        """Mount the view, hidden, unless it is mounted already."""
        if is_alive(self._screen) and view.parent is None:
            view.display = False
            self._mounting = self._screen.mount(view, before=self._footer)
        mounting = self._mounting
        if mounting:
            await mounting
            if self._mounting is mounting:
                self._mounting = None  # Each wait for it would cost another layout.

    async def follow(self, result: Result) -> bool:
        """Give the views the result, and say whether all have it.

        This stops after it mounts one view, so that keys can be read before the next call.
        """
        for pane in PANES:
            for view in self.of(pane):
                if not view.is_mounted:
                    await self.mount(view)
                    return False
                if self.may_have(pane) and view.followed is not result:
                    view.followed = result
                    view.follow(result)
        self.ready = True
        return True
