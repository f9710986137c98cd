"""Which pane, view and part the user is in, and the moves between them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

from textual.screen import Screen
from textual.widget import Widget

from workbench.tui.panes import PANES, Pane
from workbench.tui.shell import Shell
from workbench.tui.view import View
from workbench.tui.view_set import ViewSet, is_alive

_LONGEST_HOLD_SECONDS = 0.03


class Navigator:
    def __init__(self, shell: Shell, screen: Screen[None], views: ViewSet, moved: Callable[[], None]) -> None:
        """`moved` is called when another view has become visible."""
        self._shell = shell
        self._screen = screen
        self._views = views
        self._moved = moved
        self._held_frame = ExitStack()
        self.forget()

    def forget(self) -> None:
        self.pane = PANES[0]
        self.view: View | None = None
        """The visible view: one of the pane's own, or one that is shown in its place."""
        self._chosen: dict[Pane, View] = {}
        self._focus_of: dict[View, Widget] = {}

    @property
    def chosen_view(self) -> View | None:
        """The view whose tab is chosen in this pane. Another may be shown in its place."""
        return self._chosen.get(self.pane)

    async def open_first_view(self) -> None:
        """Open the pane that the user has picked while waiting, if the suite may have it."""
        candidates = (self.pane, *PANES)
        await self.open_pane(next(pane for pane in candidates if self._views.may_have(pane)))

    async def open_pane(self, pane: Pane) -> None:
        """Open the view that the pane last showed."""
        offered = self._views.offered(pane)
        if not offered:
            return
        view = self._chosen.get(pane)
        if view is None or view not in offered:
            view = offered[0]
        await self.open_view(pane, view)

    async def open_view(self, pane: Pane, view: View) -> None:
        await self._views.mount(view)
        if is_alive(self._screen) and view.is_attached:
            self.pane = pane
            self._chosen[pane] = view
            self._bring_forward(view)

    async def show_in_place(self, view: View) -> None:
        await self._views.mount(view)
        if is_alive(self._screen):
            self._bring_forward(view)

    def leave_lost_view(self) -> None:
        """Go elsewhere, if the suite no longer has a use for the chosen view."""
        if self.chosen_view is None or self._shell.latest.result is None:
            return
        offered = self._views.offered(self.pane)
        if self.chosen_view not in offered:
            pane = self.pane if offered else self._views.first_offered_pane()
            self._screen.app.call_later(self.open_pane, pane)

    async def step_view(self, step: int) -> None:
        offered = self._views.offered(self.pane)
        if len(offered) > 1 and self.chosen_view in offered:
            index = (offered.index(self.chosen_view) + step) % len(offered)
            await self.open_view(self.pane, offered[index])
        elif offered:
            self._shell.notify(f"{self.pane.title} has one view. The digits go to the other panes.")

    def step_part(self, step: int) -> None:
        if self.view is None:
            return
        parts = [part for part in self.view.focusable_parts() if part.size]
        if len(parts) == 1:
            self._shell.notify("This view has one part to move in. [ and ] go to the other views.")
        elif parts:
            index = 0
            if self._screen.focused in parts:
                index = (parts.index(self._screen.focused) + step) % len(parts)
            self._screen.set_focus(parts[index], scroll_visible=False)

    def catch_up(self) -> None:
        """Have the visible view show the latest result."""
        if is_alive(self._screen) and self.view and self.view.shown is not self._shell.latest.result:
            self.view.redraw()

    def _bring_forward(self, view: View) -> None:
        old = self.view
        if old is view:
            return
        self.view = view
        if old:
            self._put_away(old)
        view.display = True
        self.catch_up()
        self._restore_focus(view)
        self._moved()
        self._hold_frame()

    def _put_away(self, view: View) -> None:
        self._screen.app.clear_notifications()
        focused = self._screen.focused
        if focused and view in focused.ancestors_with_self:
            self._focus_of[view] = focused
        view.display = False
        if view not in self._views.made():
            # It was shown in place, and has no tab to come back by.
            self._focus_of.pop(view, None)
            view.remove()

    def _restore_focus(self, view: View) -> None:
        parts = view.focusable_parts()
        part = self._focus_of.get(view)
        if part not in parts:
            part = parts[0] if parts else None
        self._screen.set_focus(part, scroll_visible=False)

    def _hold_frame(self) -> None:
        """Delay drawing briefly, so that a view is not first drawn without its focus or its rows."""
        screen = self._screen
        if screen.focused is None:
            return
        self._held_frame.enter_context(screen.app.batch_update())
        screen.app.set_timer(_LONGEST_HOLD_SECONDS, self._held_frame.close)
        screen.focused.call_later(screen.call_later, self.draw_if_ready)

    def draw_if_ready(self) -> None:
        if not (self.view and self.view.busy()):
            self._held_frame.close()
