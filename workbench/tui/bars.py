"""The row of tabs and the row of keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from textual import events
from textual.content import Content
from textual.widget import Widget

from workbench.tui.actions import ACTIONS
from workbench.tui.panes.table import PANES, Tab
from workbench.tui.text import key_name, toned
from workbench.tui.widgets.columns import Cell

if TYPE_CHECKING:
    from workbench.tui.app import Workbench

Item = tuple[str, Content]
"""A key, and the text on which a click presses it."""


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; text-wrap: nowrap; text-overflow: clip; }"

    def items(self) -> list[Item]:
        raise NotImplementedError

    def render(self) -> Content:
        return Content().join(text for _, text in self.items())

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for key, text in self.items():
            if key and 0 <= x < text.cell_length:
                self.app.simulate_key(key)
            x -= text.cell_length


def _width(items: Sequence[Item]) -> int:
    return sum(text.cell_length for _, text in items)


class TabBar(Bar):
    _state: tuple[Sequence[Tab], str, Mapping[str, Cell | None]] = ((), "", {})

    def show(self, tabs: Sequence[Tab], current: str, badges: Mapping[str, Cell | None]) -> None:
        if self._state != (tabs, current, badges):
            self._state = tabs, current, badges
            self.refresh()

    def items(self) -> list[Item]:
        tabs, current, badges = self._state
        for gap, letters in ((" ", None), ("", None), ("", 4), ("", 0)):
            items = []
            for tab in tabs:
                digit, badge = str(PANES.index(tab) + 1), badges.get(tab.name)
                if tab.name == current:
                    text = Content(f" {digit} {tab.title} {badge.text + ' ' if badge else ''}")
                    text = text.stylize("bold reverse $text-primary")
                else:
                    text = toned(f" {digit} ", "muted") + f"{tab.title[:letters]} "
                    text += toned(badge.text + " ", badge.tone) if badge else ""
                items.append((digit, text + gap))
            if _width(items) <= self.size.width:
                break
        return items


class KeyBar(Bar):
    """The pane's keys, then as many app-wide ones as fit. Help and quit always do."""

    def __init__(self, shell: Workbench) -> None:
        super().__init__()
        self.shell = shell
        self._keys: list[tuple[str, str, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.follow())

    def follow(self) -> None:
        shell, main = self.shell, self.shell.main
        if not main.alive:
            return
        active = main.active_bindings
        own: dict[str, tuple[str, str, str]] = {}
        for node, binding, enabled, _ in active.values():
            if binding.show and binding.description and enabled and node not in (shell, main):
                own.setdefault(binding.action, (binding.key, key_name(binding.key), binding.description))
        free = {binding.action for node, binding, *_ in active.values() if node is main}
        enter = getattr(main.focused, "enter", "")
        raised = bool(shell.result and shell.sheet.unrun.any()) and "o" in active and active["o"].node is main
        keys = [*[("enter", "Enter", enter)] * bool(enter), *own.values(), *[("o", "o", "errors")] * raised] + [
            (action.key, action.key, action.name)
            for index, action in enumerate(ACTIONS)
            if action.footer and f"perform({index})" in free and not shell.obstacle(action)
        ]
        if keys != self._keys:
            self._keys = keys
            self.refresh()

    def items(self) -> list[Item]:
        *items, help, quit = [
            (key, toned(f" {shown}", "accent").stylize("bold") + toned(f" {name} ", "muted"))
            for key, shown, name in (*self._keys, ("question_mark", "?", "help"), ("q", "q", "quit"))
        ]
        while items and _width([*items, help, quit]) > self.size.width:
            items.pop()
        return [*items, ("", Content(" " * (self.size.width - _width([*items, help, quit])))), help, quit]
