"""The main screen: the verdict, the tabs of the panes and of one pane's views, one view, and the keys."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from msgspec import Struct, structs
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Region
from textual.reactive import Reactive
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import AwaitMount, Widget
from textual.widgets import Static

from workbench.base.errors import NoCandidate, NoCases
from workbench.tui.actions.general import general_actions, urgent_actions
from workbench.tui.bars import KeyBar, PaneBar, Tab, ViewBar, key_hint
from workbench.tui.header import VerdictHeader, activity
from workbench.tui.help import help_dialog
from workbench.tui.keys import Action, Key
from workbench.tui.menus import Menu, choose_theme, palette
from workbench.tui.panes import PANES, Pane
from workbench.tui.shell import Shell
from workbench.tui.text import key_name, toned
from workbench.tui.view import View
from workbench.tui.widgets.columns import Cell
from workbench.tui.widgets.part import backdrop
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.result.result import Result

_LONGEST_HOLD, _LONGEST_OPENING = 0.03, 0.5
_ON_THE_LIST = (Key.SEARCH, Key.FILTER, Key.SORT)
_FIRST_IN_FOOTER = (Key.BACK, Key.SAVE, Key.UNDO_EDIT, Key.REVEAL)
_NOT_IN_FOOTER = (Key.MENU, Key.PALETTE, Key.HELP, Key.QUIT)


class KeptKey(Struct, frozen=True):
    """A key that waits for an analysis. Any other key drops it."""

    name: str
    press_again: Callable[[], Awaitable[object]]


def _count(view: View) -> Cell | None:
    return Cell(f"{view.tab_count():,}", "accent") if view.tab_count() else None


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
        *(Binding(key.binding, f"press({at})", priority=True) for at, key in enumerate(Key)),
        *(Binding(str(at + 1), f"open_pane({at})", priority=True) for at in range(len(PANES))),
        Binding("left_square_bracket", "step_view(-1)", priority=True),
        Binding("right_square_bracket", "step_view(1)", priority=True),
        Binding("tab", "step_part(1)", priority=True),
        Binding("shift+tab", "step_part(-1)", priority=True),
    ]

    # By default, each move of the focus would draw the whole screen again.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell = shell
        self.header, self.key_bar = VerdictHeader(shell), KeyBar()
        self.pane_bar, self.view_bar = PaneBar(self._pane_clicked), ViewBar(self._view_clicked)
        self.waiting = Static(id="waiting")
        self.views: dict[Pane, list[View]] = {}
        """Each view is mounted ahead of its first use, so that switching is quick."""
        self.pane = PANES[0]
        self.view: View | None = None
        """The visible view: one of the pane's own, or one that is shown in its place."""
        self.kept: KeptKey | None = None
        self.ready = False
        """Whether every view has been mounted."""
        self._chosen: dict[Pane, View] = {}
        self._mounting: AwaitMount | None = None
        self._hold = ExitStack()
        self._followed: Result | None = None
        self._focus_of: dict[View, Widget] = {}
        self._covered = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield from (self.header, self.pane_bar, self.view_bar, self.waiting, self.key_bar)

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def on_mount(self) -> None:
        self.refresh_bars()

    @property
    def alive(self) -> bool:
        """False from the moment of quitting, after which queued work must not touch any widget."""
        return self.app.is_running and self.is_attached

    # Following the session

    def follow(self) -> None:
        """Bring what is visible up to date with the app's snapshot."""
        snapshot = self.shell.snapshot
        self.header.follow()
        if snapshot.result is None:
            words = "Nothing is asked until you press r." if snapshot.waiting else "Running the suite…"
            if self._has_no_cases:
                self.call_later(self.open_pane, next(filter(self.offered, PANES)))
            elif snapshot.error:
                words = "Fix the file and save it. c opens it in your editor."
            self.waiting.update(words, layout=False)
        if snapshot.result is not self._followed:
            self._followed = snapshot.result
            # The verdict is drawn first, and the view a frame later.
            self.call_after_refresh(self.app.call_later, self._follow_result)
        elif not snapshot.progress:
            self.analysis_changed()

    async def start_over(self) -> None:
        old = self.remove_children(View)
        self.views, self._chosen, self._focus_of = {}, {}, {}
        self.pane, self.view, self.ready = PANES[0], None, False
        self.waiting.display = True
        await old
        self.follow()

    async def _follow_result(self) -> None:
        if not (self.alive and self.shell.result):
            return
        if self.view is None:
            await self.open_pane(self.pane if self._may_have(self.pane) else next(filter(self._may_have, PANES)))
        self.shell.blame.follow()
        self._catch_up()
        self.call_after_refresh(self.app.call_later, self._update_views)

    async def _update_views(self) -> None:
        """Give every view the result. Views are mounted one at a time, so that keys are read in between."""
        if not (self.alive and (result := self.shell.result)):
            return
        for pane in PANES:
            for view in self._views_of(pane):
                if not view.is_mounted:
                    await self._mount(view)
                    self.app.call_later(self._update_views)
                    return
                if self._may_have(pane) and view.followed is not result:
                    view.followed = result
                    view.follow(result)
        self.ready = True
        self.analysis_changed()

    def _mounted_views(self) -> list[View]:
        views = [view for views in self.views.values() for view in views]
        return [view for view in dict.fromkeys([*views, self.view]) if view and view.is_mounted]

    def history_changed(self) -> None:
        self.header.follow()
        self.shell.blame.follow()
        if result := self.shell.result:
            for view in self._mounted_views():
                view.history_changed(result)
        self.refresh_keys()

    def blame_changed(self) -> None:
        for view in self._mounted_views():
            if view.shown is self.shell.result:
                view.blame_changed()

    def analysis_changed(self) -> None:
        self.refresh_bars()
        if self.kept:
            self.app.call_later(self._press_kept_key)

    async def _press_kept_key(self) -> None:
        kept, self.kept = self.kept, None
        if kept and self.alive and self.is_current:
            await kept.press_again()
            self.refresh_keys()

    # The bars

    @property
    def _has_no_cases(self) -> bool:
        snapshot = self.shell.snapshot
        return snapshot.result is None and isinstance(snapshot.error, NoCandidate | NoCases)

    def _may_have(self, pane: Pane) -> bool:
        return self.shell.snapshot.has_answers or not pane.needs_answers

    def _views_of(self, pane: Pane) -> list[View]:
        if pane not in self.views:
            self.views[pane] = pane.make_views()
        return self.views[pane]

    def offered(self, pane: Pane) -> list[View]:
        """The pane's views that this suite has a use for."""
        result = self.shell.result
        if self._has_no_cases and pane.always and not pane.needs_answers:
            return [view for view in self._views_of(pane) if view.works_without_cases]
        if result is None or not self._may_have(pane):
            return []
        return [view for view in self._views_of(pane) if view.applies(result)]

    def _badge(self, view: View) -> Cell | None:
        return view.badge(self.shell.result) if view.is_mounted and self.shell.result else None

    def refresh_bars(self) -> None:
        if not self.alive:
            return
        tabs = []
        for digit, pane in enumerate(PANES, 1):
            views = self.offered(pane) if self.ready or pane is self.pane else []
            if views or (pane.always and self._may_have(pane)):
                badge = next(filter(None, map(self._badge, views)), None)
                tabs.append(Tab(pane.title, badge, pane is self.pane, str(digit)))
        self.pane_bar.show(tabs, activity(self.shell.snapshot))

        views, chosen = self.offered(self.pane), self._chosen.get(self.pane)
        view_tabs = [Tab(view.title, self._badge(view) or _count(view), view is chosen) for view in views]
        if self.view and self.view is not chosen:
            self.view_bar.show([], key_hint("Esc", f"goes back to {chosen.title if chosen else self.pane.title}"))
        else:
            self.view_bar.show(view_tabs, toned(chosen.about if chosen else "", "muted"))
        if chosen and chosen not in views and self.shell.result:
            self.app.call_later(self.open_pane, self.pane if views else next(filter(self.offered, PANES)))
        self.refresh_keys()

    @on(Rows.Highlighted)
    def refresh_keys(self) -> None:
        if not self.alive:
            return
        keyed = self._keyed_actions()
        usable = [key for key in Key if key in keyed and key not in _NOT_IN_FOOTER]
        usable = [key for key in usable if keyed[key].in_footer and not keyed[key].obstacle]
        # An action with a word of its own is particular to this view or this moment, so it comes first.
        urgent = [action.key for action in urgent_actions(self.shell)]
        usable.sort(key=lambda key: (key not in urgent, not (key in _FIRST_IN_FOOTER or keyed[key].word)))
        waiting = f"{self.kept.name} waits for the analysis. Any key cancels it." if self.kept else ""
        # Where two keys do the same, the footer has the later one, which is not Enter.
        words = {keyed[key].word or key.word: key.binding for key in usable}
        self.key_bar.show([(binding, word) for word, binding in words.items()], waiting)

    def on_descendant_focus(self) -> None:
        self.refresh_keys()

    # Actions

    def actions(self) -> list[Action]:
        """All that can be done now: with the row, with the view, and anywhere."""
        return [*urgent_actions(self.shell), *self._view_actions(), *self._general_actions()]

    def _view_actions(self) -> list[Action]:
        shell, view, found = self.shell, self.view, []
        # For a moment after a new result, the view's rows are still those of the old one.
        if view and view.shown is shell.result:
            found = list(view.actions())
            if view.current_case or view.current_edits:
                from workbench.tui.actions.on_case import case_actions

                # The view's keys win over those on the case, and its actions without a key follow them.
                keyed = [action for action in found if action.key]
                found = [*keyed, *case_actions(shell, view), *(action for action in found if not action.key)]
            found.sort(key=lambda action: action.key in _ON_THE_LIST)
        return found

    def _general_actions(self) -> list[Action]:
        shell = self.shell
        return [
            *general_actions(shell),
            Action("Change the theme", partial(choose_theme, self.app, shell)),
            Action("Search every command", self._open_palette, Key.PALETTE),
            Action("List all that can be done here", self._open_menu, Key.MENU),
            Action("Help", lambda: shell.ask(help_dialog(self._offered_views())), Key.HELP),
            Action("Quit", shell.exit, Key.QUIT),
        ]

    def _keyed_actions(self) -> dict[Key, Action]:
        return {action.key: action for action in reversed(self.actions()) if action.key}

    def _listed_actions(self) -> list[Action]:
        """The actions that a menu lists. Only the first one with a key shows that key."""
        listed, keys = [], set()
        for action in self.actions():
            if not action.obstacle and action.key not in (Key.MENU, Key.BACK):
                listed.append(structs.replace(action, key=None) if action.key in keys else action)
            keys.add(action.key)
        return list({action.title: action for action in reversed(listed)}.values())[::-1]

    def _offered_views(self) -> dict[Pane, list[View]]:
        return {pane: self.offered(pane) for pane in PANES}

    async def _open_menu(self) -> None:
        general = {action.title for action in self._general_actions() if action.key is not Key.FIX}
        general -= {action.title for action in self._view_actions()}
        if action := await self.shell.ask(Menu(self._listed_actions(), general)):
            await self._perform(action)

    async def _open_palette(self) -> None:
        places = [
            Action(f"Go to {pane.title}: {view.title}", partial(self.open_view, pane, view), word=view.about)
            for pane, views in self._offered_views().items()
            for view in views
        ]
        actions = [action for action in self._listed_actions() if action.key is not Key.PALETTE]
        if action := await self.shell.ask(palette(actions, places)):
            await self._perform(action)

    async def action_press(self, at: int) -> None:
        await self.press(list(Key)[at])

    async def press(self, key: Key) -> None:
        self._catch_up()
        action = self._keyed_actions().get(key)
        if action is None or action.obstacle:
            if why := action.obstacle if action else key.otherwise:
                self.shell.notify(why)
        else:
            await self._perform(action)

    async def _perform(self, action: Action) -> None:
        if action.waits and action.key:
            self.kept = KeptKey(key_name(action.key.binding), partial(self.press, action.key))
        # The next key is read once the action has ended or opened its dialog, since it may be meant for that.
        self._covered.clear()
        self.shell.attempt(partial(self._run, action))
        with suppress(TimeoutError):
            await asyncio.wait_for(self._covered.wait(), _LONGEST_OPENING)

    async def _run(self, action: Action) -> None:
        try:
            outcome = action.run()
            if inspect.isawaitable(outcome):
                await outcome
        finally:
            self._covered.set()
            self.refresh_keys()

    def on_screen_suspend(self) -> None:
        self._covered.set()

    # Moving between panes, views and parts

    async def action_open_pane(self, at: int) -> None:
        pane, result = PANES[at], self.shell.result
        if self._has_no_cases:
            self.shell.notify("There are no cases yet, so there is only the queue to show.")
        elif result is None:
            self.pane = pane if pane.always else self.pane
            self.refresh_bars()
        elif self.offered(pane):
            await self.open_pane(pane)
        elif not self._may_have(pane):
            self.shell.notify(f"The {pane.title} pane needs a candidate, and this suite has none yet.")
        elif any(view.applies(result) is None for view in self._views_of(pane)):
            self.kept = KeptKey(str(at + 1), partial(self.action_open_pane, at))
            self.refresh_keys()
        else:
            self.shell.notify(f"This suite has no use for the {pane.title} pane.")

    async def action_step_view(self, step: int) -> None:
        views, chosen = self.offered(self.pane), self._chosen.get(self.pane)
        if len(views) > 1 and chosen in views:
            await self.open_view(self.pane, views[(views.index(chosen) + step) % len(views)])
        elif views:
            self.shell.notify(f"{self.pane.title} has one view. The digits go to the other panes.")

    def action_step_part(self, step: int) -> None:
        parts = [part for part in self.view.focusable_parts() if part.size] if self.view else []
        if len(parts) > 1:
            at = parts.index(self.focused) if self.focused in parts else -step
            self.set_focus(parts[(at + step) % len(parts)], scroll_visible=False)
        elif parts:
            self.shell.notify("This view has one part to move in. [ and ] go to the other views.")

    async def _pane_clicked(self, title: str) -> None:
        await self.action_open_pane([pane.title for pane in PANES].index(title))

    async def _view_clicked(self, title: str) -> None:
        await self.open_view(self.pane, next(view for view in self._views_of(self.pane) if view.title == title))

    async def open_pane(self, pane: Pane) -> None:
        """Opens the view that the pane last showed."""
        if views := self.offered(pane):
            await self.open_view(pane, self._chosen[pane] if self._chosen.get(pane) in views else views[0])

    async def open_view(self, pane: Pane, view: View) -> None:
        await self._mount(view)
        if self.alive and view.is_attached:
            self.pane, self._chosen[pane] = pane, view
            self._bring_forward(view)

    async def show_in_place(self, view: View) -> None:
        await self._mount(view)
        if self.alive:
            self._bring_forward(view)

    async def _mount(self, view: View) -> None:
        if self.alive and view.parent is None:
            view.display = False
            self._mounting = self.mount(view, before=self.key_bar)
        if mounting := self._mounting:
            await mounting
            if self._mounting is mounting:
                self._mounting = None  # Each wait for it would cost another layout.

    def _bring_forward(self, view: View) -> None:
        old, self.view = self.view, view
        if old is view:
            return
        self.waiting.display = False
        if old:
            self.app.clear_notifications()
            if self.focused and old in self.focused.ancestors_with_self:
                self._focus_of[old] = self.focused
            old.display = False
            if not any(old in views for views in self.views.values()):
                self._focus_of.pop(old, None)
                old.remove()

        view.display = True
        self._catch_up()
        parts = view.focusable_parts()
        self.set_focus(self._focus_of[view] if self._focus_of.get(view) in parts else next(iter(parts), None), False)
        self.refresh_bars()
        if self.focused:
            self._hold_frame(self.focused)

    def _hold_frame(self, focused: Widget) -> None:
        """Delay drawing briefly, so that a view is not first drawn without its focus or its rows."""
        self._hold.enter_context(self.app.batch_update())
        self.app.set_timer(_LONGEST_HOLD, self._hold.close)
        focused.call_later(self.call_later, self._draw_if_ready)

    @on(View.Computed)
    def _draw_if_ready(self) -> None:
        self.refresh_keys()
        if not (self.view and self.view.busy()):
            self._hold.close()

    def _catch_up(self) -> None:
        if self.alive and self.view and self.view.shown is not self.shell.result:
            self.view.redraw()
