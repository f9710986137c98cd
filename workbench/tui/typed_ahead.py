"""Keeps the keys that come before the screen is ready for them, and gives them back in order."""

from collections import deque
from collections.abc import Callable

from textual import events

from workbench.tui.keys import CURSOR_KEYS, PANE_KEYS, VIEW_KEYS, Key
from workbench.tui.text import key_name

Typed = events.Key | events.Paste


def _key_of(typed: Typed) -> str:
    return typed.key if isinstance(typed, events.Key) else "paste"


class TypedAhead:
    """Once one key waits, all later keys wait behind it, since they may be meant for a dialog that it opens."""

    def __init__(self, awaited_by: Callable[[str], str]) -> None:
        """`awaited_by` says what a key must wait for, or gives an empty text if the key can be read now."""
        self._awaited_by = awaited_by
        self._waiting: deque[Typed] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, typed: Typed) -> None:
        if self._awaited_by_first() and self._is_given_up(_key_of(typed)):
            self._waiting.clear()
        self._waiting.append(typed)

    def _is_given_up(self, new_key: str) -> bool:
        """Whether the user has gone on to something else. Keys that only move about must not hold that up."""
        keys = {_key_of(typed) for typed in self._waiting}
        if keys <= CURSOR_KEYS:
            return not self._awaited_by(new_key)
        if keys <= CURSOR_KEYS | VIEW_KEYS | PANE_KEYS:
            return new_key in PANE_KEYS or new_key == Key.QUIT.binding
        return False

    def can_go_on(self) -> bool:
        return bool(self._waiting) and not self._awaited_by_first()

    def take(self) -> Typed | None:
        """The next key, if it can be read now."""
        return self._waiting.popleft() if self.can_go_on() else None

    def clear(self) -> None:
        self._waiting.clear()

    def _awaited_by_first(self) -> str:
        return self._awaited_by(_key_of(self._waiting[0])) if self._waiting else ""

    def notice(self) -> str:
        """What the footer says while keys wait."""
        awaited = self._awaited_by_first()
        if not awaited:
            return ""
        if len(self._waiting) > 1:
            return f"{len(self._waiting):,} keys wait for {awaited}. Esc cancels them."
        return f"{key_name(_key_of(self._waiting[0]))} waits for {awaited}. Esc cancels it."
