"""The rows of panes, of views and of keys."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from textual import events
from textual.content import Content
from textual.widget import Widget

from workbench.tui.text import key_name, toned
from workbench.tui.widgets.columns import Cell

_Click = Callable[[], object] | None
_Item = tuple[Content, _Click]


class Tab(Struct, frozen=True):
    title: str
    badge: Cell | None
    current: bool
    digit: str = ""


def _width(items: Sequence[_Item]) -> int:
    return sum(text.cell_length for text, _ in items)


def _badge(tab: Tab) -> Content:
    if tab.badge is None:
        return Content()
    return toned(f" {tab.badge.text}", tab.badge.tone)


def key_hint(key: str, word: str) -> Content:
    return toned(key, "accent").stylize("bold") + toned(f" {word}", "muted")


class Bar(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Bar { height: 1; text-wrap: nowrap; text-overflow: clip; }"

    def items(self) -> list[_Item]:
        raise NotImplementedError

    def spread(self, left: list[_Item], *rights: list[_Item]) -> list[_Item]:
        """The first of the `rights` that has room stands at the right edge."""
        for right in rights:
            gap = self.size.width - _width(left) - _width(right)
            if gap >= 0:
                return [*left, (Content(" " * gap), None), *right]
        return left

    def render(self) -> Content:
        return Content().join(text for text, _ in self.items())

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for text, click in self.items():
            if click and 0 <= x < text.cell_length:
                self.app.call_later(click)
            x -= text.cell_length


class TabBar(Bar):
    def __init__(self, choose: Callable[[str], object]) -> None:
        """`choose` takes the title of a tab that was clicked."""
        super().__init__()
        self._choose = choose
        self.tabs: Sequence[Tab] = ()
        self.remark = Content()

    def show(self, tabs: Sequence[Tab], remark: Content) -> None:
        if tabs != self.tabs or not remark.is_same(self.remark):
            self.tabs = tabs
            self.remark = remark
            self.refresh()

    def click_on(self, tab: Tab) -> _Click:
        return lambda: self._choose(tab.title)


class PaneBar(TabBar):
    DEFAULT_CSS = "PaneBar { background: $surface; }"

    def items(self) -> list[_Item]:
        # If the tabs do not fit, first the gaps shrink, and then the titles of the other tabs.
        for gap, letters in ((" ", None), ("", None), ("", 4), ("", 0)):
            items = [(self._text(tab, letters) + gap, self.click_on(tab)) for tab in self.tabs]
            if _width(items) <= self.size.width:
                break
        # A remark that does not fit loses its beginning, up to a comma.
        remark_end = self.remark.split(", ")[-1]
        return self.spread(items, [(self.remark + " ", None)], [(remark_end + " ", None)])

    def _text(self, tab: Tab, letters: int | None) -> Content:
        if tab.current:
            text = f" {tab.digit} {tab.title}{_badge(tab).plain} "
            return Content(text).stylize("bold reverse $text-primary")
        digit = toned(f" {tab.digit}", "accent").stylize("bold")
        return digit + f" {tab.title[:letters]}".rstrip() + _badge(tab)


class ViewBar(TabBar):
    """The brackets around the current view are also the keys that move them."""

    def items(self) -> list[_Item]:
        if len(self.tabs) < 2:
            return [(" " + self.remark, None)]
        items: list[_Item] = [(self._text(tab), self.click_on(tab)) for tab in self.tabs]
        hint = key_hint("]", "next view ")
        return self.spread(items, [("  " + self.remark + "   " + hint, None)], [(hint, None)])

    def _text(self, tab: Tab) -> Content:
        if tab.current:
            return toned(" [ ", "accent") + toned(tab.title, "strong") + _badge(tab) + toned(" ]", "accent")
        return toned(f"   {tab.title}") + _badge(tab) + "  "


class KeyBar(Bar):
    """As many of the keys that apply now as fit. The menu, help and quit are always shown."""

    DEFAULT_CSS = "KeyBar { dock: bottom; background: $surface; }"
    _ALWAYS = (("full_stop", "actions"), ("question_mark", "help"), ("q", "quit"))
    _keys: Sequence[tuple[str, str]] = ()
    _waiting = ""

    def show(self, keys: Sequence[tuple[str, str]], waiting: str) -> None:
        """`keys` are bindings with their words. `waiting` says that a key is kept, and is shown in their place."""
        if (keys, waiting) != (self._keys, self._waiting):
            self._keys = keys
            self._waiting = waiting
            self.refresh()

    def _item(self, binding: str, word: str) -> _Item:
        text = " " + key_hint(key_name(binding), word) + " "
        return text, lambda: self.app.simulate_key(binding)

    def items(self) -> list[_Item]:
        always = [self._item(*key) for key in self._ALWAYS]
        if self._waiting:
            return self.spread([(toned(f" {self._waiting}", "accent"), None)], always)
        items = [self._item(*key) for key in self._keys]
        while items and _width([*items, *always]) > self.size.width:
            items.pop()
        return self.spread(items, always)
