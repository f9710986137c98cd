"""Gathers the actions that apply now, and does the one that a key, the `.` menu or the palette asks for."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import structs
from textual.app import App
from textual.message import Message
from textual.screen import Screen

from workbench.tui.actions.general import general_actions, urgent_actions
from workbench.tui.help import help_dialog
from workbench.tui.keys import Action, Key
from workbench.tui.menus import Menu, choose_theme, palette
from workbench.tui.navigator import Navigator
from workbench.tui.readiness import Readiness
from workbench.tui.shell import Shell
from workbench.tui.text import key_name
from workbench.tui.typed_ahead import Typed, TypedAhead
from workbench.tui.view_set import ViewSet

_LONGEST_OPENING_SECONDS = 0.5
_LONGEST_KEY_SECONDS = 2
_ON_THE_LIST = (Key.SEARCH, Key.FILTER, Key.SORT)
_FIRST_IN_FOOTER = (Key.BACK, Key.SAVE, Key.UNDO_EDIT, Key.REVEAL)
_NOT_IN_FOOTER = (Key.MENU, Key.PALETTE, Key.HELP, Key.QUIT)


class MayBeReady(Message):
    """The keys that were typed ahead may now be read."""


class FollowsKey(Message):
    """It takes the way of a key, from a dialog's focused widget up to the app, and so arrives after that key."""

    def __init__(self, then: Callable[[], None]) -> None:
        super().__init__()
        self.then = then


class Dispatcher:
    def __init__(
        self, shell: Shell, app: App[None], views: ViewSet, navigator: Navigator, changed: Callable[[], None]
    ) -> None:
        """`changed` is called when the footer may need other keys."""
        self._shell = shell
        self._app = app
        self._views = views
        self._navigator = navigator
        self._changed = changed
        self._next_key_may_come = asyncio.Event()
        self._readiness = Readiness(shell, app, views, navigator)
        self.typed_ahead = TypedAhead(self._readiness)
        self.kept: Key | None = None
        """A key whose action waits for an analysis. That may take long, so any other key drops it."""

    # What can be done

    def actions(self) -> list[Action]:
        """All that can be done now: with the row, with the view, and anywhere."""
        return [*urgent_actions(self._shell), *self._view_actions(), *self._general_actions()]

    def _view_actions(self) -> list[Action]:
        view = self._navigator.view
        # For a moment after a new result, the view's rows are still those of the old one.
        if view is None or view.shown is not self._shell.latest.result:
            return []
        actions = list(view.actions())
        if view.current_case or view.current_edits:
            from workbench.tui.actions.on_case import case_actions

            # The view's keys win over those on the case, and its actions without a key follow them.
            with_key = [action for action in actions if action.key]
            without_key = [action for action in actions if not action.key]
            actions = [*with_key, *case_actions(self._shell, view), *without_key]
        return sorted(actions, key=lambda action: action.key in _ON_THE_LIST)

    def _general_actions(self) -> list[Action]:
        return [
            *general_actions(self._shell),
            Action("Change the theme", partial(choose_theme, self._app)),
            Action("Search every command", self._open_palette, Key.PALETTE),
            Action("List all that can be done here", self._open_menu, Key.MENU),
            Action("Help", self._open_help, Key.HELP),
            Action("Quit", self._app.exit, Key.QUIT),
        ]

    def _actions_by_key(self) -> dict[Key, Action]:
        """The first action with a key gets it."""
        return {action.key: action for action in reversed(self.actions()) if action.key}

    def _listed_actions(self) -> list[Action]:
        """The actions that a menu lists. Only the first one with a key shows that key."""
        by_title: dict[str, Action] = {}
        taken: set[Key | None] = set()
        for action in self.actions():
            if not action.obstacle and action.key not in (Key.MENU, Key.BACK):
                listed = structs.replace(action, key=None) if action.key in taken else action
                by_title.setdefault(action.title, listed)
            taken.add(action.key)
        return list(by_title.values())

    def footer_keys(self) -> list[tuple[str, str]]:
        """The bindings that do something now, with their words. The most useful come first."""
        by_key = self._actions_by_key()
        urgent = [action.key for action in urgent_actions(self._shell)]

        def is_shown(key: Key) -> bool:
            if key not in by_key or key in _NOT_IN_FOOTER:
                return False
            return by_key[key].in_footer and not by_key[key].obstacle

        def rank(key: Key) -> tuple[bool, bool]:
            # An action with a word of its own is particular to this view or this moment.
            is_particular = key in _FIRST_IN_FOOTER or by_key[key].word
            return key not in urgent, not is_particular

        # Where two keys do the same, the footer has the later one, which is not Enter.
        binding_of_word = {}
        for key in sorted(filter(is_shown, Key), key=rank):
            binding_of_word[by_key[key].word or key.word] = key.binding
        return [(binding, word) for word, binding in binding_of_word.items()]

    # The dialogs that list them

    async def _open_help(self) -> None:
        await self._shell.ask(help_dialog(self._views.all_offered()))

    async def _open_menu(self) -> None:
        general = {action.title for action in self._general_actions() if action.key is not Key.FIX}
        general -= {action.title for action in self._view_actions()}
        chosen = await self._shell.ask(Menu(self._listed_actions(), general))
        if chosen:
            await self._perform(chosen)

    async def _open_palette(self) -> None:
        places = []
        for pane, views in self._views.all_offered().items():
            for view in views:
                go_there = partial(self._navigator.open_view, pane, view)
                places.append(Action(f"Go to {pane.title}: {view.title}", go_there, word=view.about))
        actions = [action for action in self._listed_actions() if action.key is not Key.PALETTE]
        chosen = await self._shell.ask(palette(actions, places))
        if chosen:
            await self._perform(chosen)

    # Doing one

    async def press(self, key: Key) -> None:
        self._navigator.catch_up()
        action = self._actions_by_key().get(key)
        if action is None:
            if key.otherwise:
                self._shell.notify(key.otherwise)
        elif action.obstacle:
            self._shell.notify(action.obstacle)
        else:
            await self._perform(action)

    async def _perform(self, action: Action) -> None:
        if action.waits and action.key:
            self.kept = action.key
        if action.key:
            self._readiness.under_way.append(action)
        # Nothing else is handled until the action has ended or opened its dialog, unless that takes long.
        self._next_key_may_come.clear()
        self._shell.attempt(partial(self._run, action))
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_key_may_come.wait(), _LONGEST_OPENING_SECONDS)

    async def _run(self, action: Action) -> None:
        try:
            outcome = action.run()
            if inspect.isawaitable(outcome):
                await outcome
        finally:
            if action in self._readiness.under_way:
                self._readiness.under_way.remove(action)
            self._next_key_may_come.set()
            self._changed()

    # Keys that must wait

    def receive(self, typed: Typed) -> None:
        """Put a key or a paste in `typed_ahead`, from which the app takes it once it can be read."""
        had_notice = bool(self.kept or self.typed_ahead)
        self.kept = None
        self.typed_ahead.add(typed)
        if had_notice:
            self._changed()

    def offer_keys(self) -> None:
        """Have the app look again at the keys that wait, since the screen may now be ready for them."""
        if self.typed_ahead:
            self._app.post_message(MayBeReady())

    def dialog_opened(self, dialog: Screen[Any]) -> None:
        self._readiness.unready_dialogs.add(dialog)
        dialog.call_later(self._note_ready, dialog)
        self._next_key_may_come.set()

    def key_went_to(self, dialog: Screen[Any]) -> None:
        """The key may close the dialog, which would then swallow the next ones. So those wait until it is handled."""
        if dialog is not self._app.screen:
            return

        def follow(then: Callable[[], None]) -> None:
            (dialog.focused or dialog).post_message(FollowsKey(then))

        def note_handled() -> None:
            timer.stop()
            self._note_ready(dialog)

        self._readiness.unready_dialogs.add(dialog)
        # The message is lost if the key removes the widget that has the focus.
        timer = self._app.set_timer(_LONGEST_KEY_SECONDS, note_handled)
        # A binding runs once the key reaches the app, and what it sends then takes the same way again.
        follow(partial(follow, note_handled))

    def _note_ready(self, dialog: Screen[Any]) -> None:
        self._readiness.unready_dialogs.discard(dialog)
        self.offer_keys()

    async def press_kept_key(self) -> None:
        kept = self.kept
        self.kept = None
        if kept and self._app.is_running and not self._readiness.has_dialog:
            await self.press(kept)
            self._changed()

    def notice(self) -> str:
        """What the footer says while a key waits."""
        if self.kept:
            return f"{key_name(self.kept.binding)} waits for the analysis. Any key cancels it."
        return self.typed_ahead.notice()
