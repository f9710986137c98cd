"""Keeps the keys that come before the screen is ready for them, and gives them back in order."""

from collections import deque

from textual import events

from workbench.tui.keys import CURSOR_KEYS, PANE_KEYS, VIEW_KEYS, Key
from workbench.tui.readiness import Awaited, Readiness
from workbench.tui.text import key_name

Typed = events.Key | events.Paste


def _key_of(typed: Typed) -> str:
    return typed.key if isinstance(typed, events.Key) else "paste"


class TypedAhead:
    """Once one key waits, all later keys wait behind it, since they may be meant for a dialog that it opens."""

    def __init__(self, readiness: Readiness) -> None:
        self._readiness = readiness
        self._waiting: deque[Typed] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def _awaited(self) -> Awaited | None:
        if not self._waiting:
            return None
        return self._readiness.awaited_by(_key_of(self._waiting[0]))

    def add(self, typed: Typed) -> None:
        """Esc ends the wait for an action. If any keys wait, it drops them and does nothing else."""
        key = _key_of(typed)
        awaited = self._awaited()
        if key == Key.BACK.binding and not self._readiness.has_dialog:
            self._readiness.under_way.clear()
            if awaited:
                self._waiting.clear()
                return
        if awaited in (Awaited.PANE, Awaited.ROWS) and self._are_given_up_for(key):
            self._waiting.clear()
        self._waiting.append(typed)

    def _are_given_up_for(self, new_key: str) -> bool:
        """Whether the user has gone on to something else. Keys that only move about must not hold that up."""
        keys = {_key_of(typed) for typed in self._waiting}
        if not keys <= CURSOR_KEYS | VIEW_KEYS | PANE_KEYS:
            return False
        if new_key in PANE_KEYS or new_key == Key.QUIT.binding:
            return True
        return keys <= CURSOR_KEYS and not self._readiness.awaited_by(new_key)

    def can_go_on(self) -> bool:
        return bool(self._waiting) and not self._awaited()

    def take(self) -> Typed | None:
        """The next key, if it can be read now."""
        return self._waiting.popleft() if self.can_go_on() else None

    def notice(self) -> str:
        """What the footer says while keys wait."""
        awaited = self._awaited()
        if awaited is None:
            return ""
        if len(self._waiting) > 1:
            return f"{len(self._waiting):,} keys wait for {awaited.value}. Esc cancels them."
        return f"{key_name(_key_of(self._waiting[0]))} waits for {awaited.value}. Esc cancels it."
