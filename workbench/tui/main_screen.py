"""The main screen: the verdict, the tabs of the panes and of one pane's views, one view, and the keys.

It joins three parts, and passes news between them. A `ViewSet` holds the views, a `Navigator` says which is visible,
and a `Dispatcher` does what a key asks for.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.reactive import Reactive
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from workbench.tui.bars import KeyBar, PaneBar, ViewBar, key_hint
from workbench.tui.dispatcher import Dispatcher
from workbench.tui.header import LONG_RUN_SECONDS, VerdictHeader, activity
from workbench.tui.keys import Key
from workbench.tui.navigator import Navigator
from workbench.tui.panes import PANES
from workbench.tui.shell import Shell
from workbench.tui.tabs import pane_tabs, view_tabs
from workbench.tui.text import toned
from workbench.tui.view import View
from workbench.tui.view_set import ViewSet, is_alive
from workbench.tui.widgets.part import backdrop
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.result.result import Result


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    MainScreen {
        overflow: hidden;
        #waiting { height: 1fr; content-align: center middle; text-align: center; color: $foreground 60%; }
    }
    """
    # With priority, each key has had its effect before the next is read.
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.binding, f"press({key.name!r})", priority=True) for key in Key),
        *(Binding(str(index + 1), f"open_pane({index})", priority=True) for index in range(len(PANES))),
        Binding("left_square_bracket", "step_view(-1)", priority=True),
        Binding("right_square_bracket", "step_view(1)", priority=True),
        Binding("tab", "step_part(1)", priority=True),
        Binding("shift+tab", "step_part(-1)", priority=True),
    ]

    # By default, each move of the focus would draw the whole screen again.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    def __init__(self, shell: Shell, app: App[None]) -> None:
        super().__init__()
        self.shell = shell
        self.header = VerdictHeader(shell)
        self.pane_bar = PaneBar(self._pane_clicked)
        self.view_bar = ViewBar(self._view_clicked)
        self.waiting = Static(id="waiting")
        self.key_bar = KeyBar()

        self.views = ViewSet(shell, self, self.key_bar)
        self.navigator = Navigator(shell, self, self.views, self._view_opened)
        self.dispatcher = Dispatcher(shell, app, self.views, self.navigator, self.refresh_keys)
        self._followed: Result | None = None

    def compose(self) -> ComposeResult:
        yield from (self.header, self.pane_bar, self.view_bar, self.waiting, self.key_bar)

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def on_mount(self) -> None:
        self.refresh_bars()

    # Following the session

    def follow(self) -> None:
        """Bring what is visible up to date with the latest snapshot."""
        snapshot = self.shell.latest.snapshot
        self.header.follow()
        if snapshot.result is None:
            self._show_why_there_is_no_result()
        if snapshot.result is not self._followed:
            self._followed = snapshot.result
            # The verdict is drawn first, and the view a frame later.
            self.call_after_refresh(self.app.call_later, self._update_visible_view)
        elif not snapshot.running:
            self.analysis_changed()
        elif not snapshot.progress:
            # Drawing the bars now would hold up the run, and a quick run's result soon changes them again.
            self.set_timer(LONG_RUN_SECONDS, self.analysis_changed)

    def _show_why_there_is_no_result(self) -> None:
        snapshot = self.shell.latest.snapshot
        words = "Nothing is asked until you press r." if snapshot.waiting else "Running the suite…"
        if self.views.has_no_cases:
            self.call_later(self.navigator.open_pane, self.views.first_offered_pane())
        elif snapshot.error:
            words = "Fix the file and save it. c opens it in your editor."
        self.waiting.update(words, layout=False)

    async def start_over(self) -> None:
        removal = self.remove_children(View)
        self.views.forget()
        self.navigator.forget()
        self.waiting.display = True
        await removal
        self.follow()

    async def _update_visible_view(self) -> None:
        if not (is_alive(self) and self.shell.latest.result):
            return
        if self.navigator.view is None:
            await self.navigator.open_first_view()
        self.shell.blame.follow()
        self.navigator.catch_up()
        self.call_after_refresh(self.app.call_later, self._update_hidden_views)

    async def _update_hidden_views(self) -> None:
        result = self.shell.latest.result
        if not (is_alive(self) and result):
            return
        if await self.views.follow(result):
            self.analysis_changed()
        else:
            self.app.call_later(self._update_hidden_views)

    def _mounted_views(self) -> list[View]:
        views = self.views.made()
        visible = self.navigator.view
        if visible and visible not in views:
            views.append(visible)
        return [view for view in views if view.is_mounted]

    def history_changed(self) -> None:
        self.header.follow()
        self.shell.blame.follow()
        result = self.shell.latest.result
        if result:
            for view in self._mounted_views():
                view.history_changed(result)
        self.refresh_keys()

    def blame_changed(self) -> None:
        for view in self._mounted_views():
            if view.shown is self.shell.latest.result:
                view.blame_changed()

    def analysis_changed(self) -> None:
        self.refresh_bars()
        if self.dispatcher.kept:
            self.app.call_later(self.dispatcher.press_kept_key)

    @on(View.Computed)
    def _view_computed(self) -> None:
        self.refresh_keys()
        self.navigator.draw_if_ready()

    def _view_opened(self) -> None:
        self.waiting.display = False
        self.refresh_bars()

    # The bars

    def refresh_bars(self) -> None:
        if not is_alive(self):
            return
        self.pane_bar.show(pane_tabs(self.views, self.navigator), activity(self.shell.latest.snapshot))
        self._refresh_view_bar()
        self.navigator.leave_lost_view()
        self.refresh_keys()

    def _refresh_view_bar(self) -> None:
        chosen = self.navigator.chosen_view
        visible = self.navigator.view
        if visible and visible is not chosen:
            place = chosen or self.navigator.pane
            self.view_bar.show([], key_hint("Esc", f"goes back to {place.title}"))
        else:
            about = chosen.about if chosen else ""
            self.view_bar.show(view_tabs(self.views, self.navigator), toned(about, "muted"))

    @on(Rows.Highlighted)
    def refresh_keys(self) -> None:
        if not is_alive(self):
            return
        self.key_bar.show(self.dispatcher.footer_keys(), self.dispatcher.notice())
        self.dispatcher.offer_keys()

    def on_descendant_focus(self) -> None:
        self.refresh_keys()

    # Keys and clicks, and what views ask for as `Shell.navigation`

    async def action_press(self, key_name: str) -> None:
        await self.press(Key[key_name])

    async def press(self, key: Key) -> None:
        await self.dispatcher.press(key)

    async def action_open_pane(self, index: int) -> None:
        pane = PANES[index]
        result = self.shell.latest.result
        if self.views.has_no_cases:
            self.shell.notify("There are no cases yet, so there is only the queue to show.")
        elif result is None:
            if pane.always:
                self.navigator.pane = pane
            self.refresh_bars()
        elif self.views.offered(pane):
            await self.navigator.open_pane(pane)
        elif not self.views.may_have(pane):
            self.shell.notify(f"The {pane.title} pane needs a candidate, and this suite has none yet.")
        else:
            self.shell.notify(f"This suite has no use for the {pane.title} pane.")

    async def action_step_view(self, step: int) -> None:
        await self.navigator.step_view(step)

    def action_step_part(self, step: int) -> None:
        self.navigator.step_part(step)

    async def _pane_clicked(self, title: str) -> None:
        titles = [pane.title for pane in PANES]
        await self.action_open_pane(titles.index(title))

    async def _view_clicked(self, title: str) -> None:
        pane = self.navigator.pane
        view = next(view for view in self.views.of(pane) if view.title == title)
        await self.navigator.open_view(pane, view)

    async def show_in_place(self, view: Widget) -> None:
        assert isinstance(view, View)
        await self.navigator.show_in_place(view)

    async def close_in_place(self) -> None:
        await self.navigator.open_pane(self.navigator.pane)
