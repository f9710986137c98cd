"""The row of tabs and the row of keys."""

from collections.abc import Mapping, Sequence

from textual import events
from textual.content import Content
from textual.widget import Widget

from workbench.tui.actions import ACTIONS
from workbench.tui.panes.table import PANES, Tab
from workbench.tui.shell import shell_of
from workbench.tui.text import key_name, toned
from workbench.tui.widgets.columns import Cell

_Item = tuple[str, Content]
"""A key and its text. A click on the text presses the key."""


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; text-wrap: nowrap; text-overflow: clip; }"

    def items(self) -> list[_Item]:
        raise NotImplementedError

    def render(self) -> Content:
        return Content().join(text for _, text in self.items())

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for key, text in self.items():
            if key and 0 <= x < text.cell_length:
                self.app.simulate_key(key)
            x -= text.cell_length


def _width(items: Sequence[_Item]) -> int:
    return sum(text.cell_length for _, text in items)


class TabBar(Bar):
    _state: tuple[Sequence[Tab], str, Mapping[str, Cell | None]] = ((), "", {})

    def show(self, tabs: Sequence[Tab], current: str, badges: Mapping[str, Cell | None]) -> None:
        if self._state != (tabs, current, badges):
            self._state = tabs, current, badges
            self.refresh()

    def items(self) -> list[_Item]:
        tabs, current, badges = self._state
        # If the tabs do not fit, first the gaps shrink, and then the titles of the other tabs.
        for gap, letters in (("   ", None), ("  ", None), (" ", None), (" ", 4), (" ", 0)):
            items = []
            for tab in tabs:
                digit, badge = str(PANES.index(tab) + 1), badges.get(tab.name)
                if tab.name == current:
                    text = Content(f" {digit} {tab.title}{' ' + badge.text if badge else ''} ")
                    text = text.stylize("bold reverse $text-primary") + gap[2:]
                else:
                    text = toned(f" {digit}", "muted") + f" {tab.title[:letters]}".rstrip()
                    text += (toned(f" {badge.text}", badge.tone) if badge else Content()) + gap[1:]
                items.append((digit, text))
            if _width(items) <= self.size.width:
                break
        return items


class KeyBar(Bar):
    """The pane's keys, then as many app-wide ones as fit. Help and quit are always shown."""

    _keys: Sequence[tuple[str, str, str]] = ()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.follow())

    def follow(self) -> None:
        if not (self.app.is_running and self.is_attached):
            return
        shell, screen = shell_of(self), self.screen
        active = screen.active_bindings
        own: dict[str, tuple[str, str, str]] = {}
        for node, binding, enabled, _ in active.values():
            if binding.show and binding.description and enabled and node not in (self.app, screen):
                own.setdefault(binding.action, (binding.key, key_name(binding.key), binding.description))
        keys = list(own.values())
        if enter := getattr(screen.focused, "enter", ""):
            keys.insert(0, ("enter", "Enter", enter))
        if shell.result and shell.case_table.unrun.any() and "o" in active and active["o"].node is screen:
            keys.append(("o", "o", "errors"))
        free = {binding.action for node, binding, *_ in active.values() if node is screen}
        for index, action in enumerate(ACTIONS):
            if action.footer and f"perform({index})" in free and not action.obstacle(shell):
                keys.append((action.key, action.key, action.name))
        if keys != self._keys:
            self._keys = keys
            self.refresh()

    def items(self) -> list[_Item]:
        *items, help, quit = [
            (key, toned(f" {shown}", "accent").stylize("bold") + toned(f" {name} ", "muted"))
            for key, shown, name in (*self._keys, ("question_mark", "?", "help"), ("q", "q", "quit"))
        ]
        while items and _width([*items, help, quit]) > self.size.width:
            items.pop()
        return [*items, ("", Content(" " * (self.size.width - _width([*items, help, quit])))), help, quit]
