"""The main screen: the verdict on top, the tabs, one pane, and the keys."""

from __future__ import annotations

from contextlib import ExitStack
from pkgutil import resolve_name
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import AwaitMount, Widget
from textual.widgets import Static

from workbench.base.errors import NoCandidate
from workbench.tui.actions import ACTIONS
from workbench.tui.bars import KeyBar, TabBar
from workbench.tui.header import VerdictHeader
from workbench.tui.panes.base import Pane
from workbench.tui.panes.table import PANES, Tab
from workbench.tui.shell import Shell

if TYPE_CHECKING:
    from workbench.result.result import Result

_LONGEST_HOLD = 0.03


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    MainScreen {
        overflow: hidden;
        KeyBar { dock: bottom; }
        #waiting { height: 1fr; content-align: center middle; text-align: center; color: $foreground 60%; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(digit), f"open('{tab.name}')", show=False, priority=True) for digit, tab in enumerate(PANES, 1)),
        *(Binding(action.key, f"perform({index})", show=False) for index, action in enumerate(ACTIONS)),
        Binding("tab", "cycle(1)", "The pane's next part, then the next pane", show=False),
        Binding("shift+tab", "cycle(-1)", "The part or pane before", show=False),
    ]

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell = shell
        self.header, self.tab_bar, self.key_bar = VerdictHeader(shell), TabBar(), KeyBar()
        self.waiting = Static(id="waiting")
        self.panes: dict[str, Pane] = {}
        """Each pane is mounted ahead of its first use, so that switching is quick."""
        self.tabs: list[Tab] = []
        self.tab = PANES[0].name
        self.pane: Pane | None = None
        """The visible pane: the tab's own, or one that is shown in its place."""
        self._mounting: AwaitMount | None = None
        self._hold = ExitStack()
        self._followed: Result | None = None
        self._focus_of: dict[Pane, Widget] = {}

    def compose(self) -> ComposeResult:
        yield from (self.header, self.tab_bar, self.waiting, self.key_bar)

    def on_mount(self) -> None:
        self.refresh_tabs()

    @property
    def alive(self) -> bool:
        """False from the moment of quitting, after which queued work must not touch any widget."""
        return self.app.is_running and self.is_attached

    def follow(self) -> None:
        """Bring what is visible up to date with the app's snapshot."""
        snapshot = self.shell.snapshot
        self.header.follow()
        if snapshot.result is None:
            words = "Nothing is asked until you press r." if snapshot.waiting else "Running the suite…"
            if isinstance(snapshot.error, NoCandidate):
                words = "There are no cases yet. w opens the queue, and a adds a case."
            elif snapshot.error:
                words = "Fix the file and save it. e opens it, and o shows all of the error."
            self.waiting.update(words, layout=False)
            self.refresh_tabs()
        elif snapshot.result is not self._followed:
            self._followed = snapshot.result
            # The verdict is drawn first, and the pane a frame later.
            self.call_after_refresh(self.app.call_later, self._follow_result)
        if not snapshot.progress:
            self.key_bar.follow()

    async def start_over(self) -> None:
        old = self.remove_children(Pane)
        self.panes, self.tabs, self.tab, self.pane, self._focus_of = {}, [], PANES[0].name, None, {}
        self.waiting.display = True
        self.refresh_tabs()
        await old
        self.follow()

    async def _follow_result(self) -> None:
        if self.pane is None:
            await self.action_open(
                self.tab if self.tab in (tab.name for tab in self._offered) else self._offered[0].name
            )
        self.shell.blame.follow()
        self._catch_up()
        self.call_after_refresh(self.app.call_later, self._update_panes)

    async def _update_panes(self) -> None:
        """Give every pane the result. Panes are mounted one at a time, so that keys are read in between."""
        if not (self.alive and (result := self.shell.result)):
            return
        for tab in self._offered:
            if (pane := self._pane(tab)).is_mounted and pane.followed is not result:
                pane.followed = result
                pane.follow(result)
        self.refresh_tabs()
        waiting = [tab for tab in PANES if not self._pane(tab).is_mounted]
        if waiting and await self._mounted(waiting[0]):
            self.app.call_later(self._update_panes)

    @property
    def _offered(self) -> list[Tab]:
        return [tab for tab in PANES if self.shell.snapshot.has_answers or not tab.needs_answers]

    def history_changed(self) -> None:
        self.header.follow()
        self.shell.blame.follow()
        if result := self.shell.result:
            for pane in dict.fromkeys([*self.panes.values(), self.pane]):
                if pane and pane.is_mounted:
                    pane.history_changed(result)

    def blame_changed(self) -> None:
        for pane in dict.fromkeys([*self.panes.values(), self.pane]):
            if pane and pane.is_mounted and pane.shown is self.shell.result:
                pane.blame_changed()
        self.key_bar.follow()

    def refresh_tabs(self) -> None:
        badges = {}
        if (result := self.shell.result) and len(self.panes) == len(PANES):
            self.tabs = [tab for tab in self._offered if self._pane(tab).applies(result)]
            badges = {tab.name: pane.badge(result) for tab in self.tabs if (pane := self._pane(tab)).is_mounted}
            if all(tab.name != self.tab for tab in self.tabs):
                self.app.call_later(self.action_open, self.tabs[0].name)
        self.tab_bar.show(self.tabs or [tab for tab in self._offered if tab.always], self.tab, badges)

    def _pane(self, tab: Tab) -> Pane:
        if tab.name not in self.panes:
            self.panes[tab.name] = resolve_name(tab.target)()
        return self.panes[tab.name]

    async def _mounted(self, tab: Tab) -> Pane | None:
        if self.alive and (pane := self._pane(tab)).parent is None:
            pane.display = False
            self._mounting = self.mount(pane, before=self.key_bar)
        if mounting := self._mounting:
            await mounting
            if self._mounting is mounting:
                self._mounting = None  # Each wait for it would cost another layout.
        return self.panes.get(tab.name) if self.alive else None

    async def action_open(self, name: str) -> None:
        tab, result = next(tab for tab in PANES if tab.name == name), self.shell.result
        if result is None:
            self.tab = name if tab.always else self.tab
            self.refresh_tabs()
        elif tab not in self._offered or not self._pane(tab).applies(result):
            why = "has no use for" if tab in self._offered else "needs a candidate for"
            self.shell.notify(f"This suite {why} the {tab.title} pane.")
        elif pane := await self._mounted(tab):
            self.tab = name
            self._bring_forward(pane)
            self.refresh_tabs()

    async def show_in_place(self, pane: Pane) -> None:
        if not self.alive:
            return
        pane.display = False
        await self.mount(pane, before=self.key_bar)
        self._bring_forward(pane)

    def _bring_forward(self, pane: Pane) -> None:
        old, self.pane = self.pane, pane
        if old is pane or not self.alive:
            return
        if old:
            self.app.clear_notifications()
        if old is None:
            self.waiting.display = False
        elif old not in self.panes.values():
            old.display = False
            old.remove()
        else:
            if self.focused and old in self.focused.ancestors_with_self:
                self._focus_of[old] = self.focused
            old.display = False
        pane.display = True
        self._catch_up()
        parts = self._focusable()
        self.set_focus(self._focus_of[pane] if self._focus_of.get(pane) in parts else next(iter(parts), None), False)
        self.key_bar.follow()
        if self.focused:
            self._hold_frame(self.focused)

    def _hold_frame(self, focused: Widget) -> None:
        """Delay drawing briefly, so that a pane is not first drawn without its focus or its rows."""
        self._hold.enter_context(self.app.batch_update())
        self.app.set_timer(_LONGEST_HOLD, self._hold.close)
        focused.call_later(self.call_later, self._draw_if_ready)

    @on(Pane.Computed)
    def _draw_if_ready(self) -> None:
        if not (self.pane and self.pane.busy()):
            self._hold.close()

    def _catch_up(self) -> None:
        if self.alive and self.pane and self.pane.shown is not self.shell.result:
            self.pane.redraw()

    def _focusable(self) -> list[Widget]:
        return [widget for widget in self.focus_chain if self.pane in widget.ancestors_with_self]

    async def action_cycle(self, step: int) -> None:
        """Focus the pane's next part. After its last part, open the next pane."""
        parts, names = self._focusable(), [tab.name for tab in self.tabs]
        at = (parts.index(self.focused) if self.focused in parts else -1) + step
        if not 0 <= at < len(parts) and self.tab in names:
            await self.action_open(names[(names.index(self.tab) + step) % len(names)])
            parts = self._focusable()
            at = 0 if step > 0 else -1
        if parts:
            self.set_focus(parts[at % len(parts)])

    def action_perform(self, index: int) -> None:
        ACTIONS[index].perform(self.shell)
