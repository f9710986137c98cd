"""The `.` menu and the palette, which list actions."""

from collections.abc import Collection, Sequence

from textual import events
from textual.app import App

from workbench.tui.dialogs import Choice, Option, SearchableChoice
from workbench.tui.keys import Action
from workbench.tui.text import Tone, key_name

_DIGITS = "123456789"


class Menu(Choice[Action]):
    """Each action shows its key, which works here too. The first nine that have no key get a digit."""

    DEFAULT_CSS = "Menu > #box { width: 66; }"

    def __init__(self, actions: Sequence[Action], general: Collection[str]) -> None:
        """`general` has the titles of the actions that are not about the row or the view. They are dimmed."""
        digits = iter(_DIGITS)
        options = {}
        self._by_key: dict[str, Action] = {}
        for action in actions:
            binding = action.key.binding if action.key else next(digits, "")
            self._by_key[binding] = action
            shown_key = key_name(binding) if binding else ""
            tone: Tone = "muted" if action.title in general else "plain"
            options[action] = Option(action.title, key=shown_key, tone=tone)
        super().__init__("Actions", options)

    def on_key(self, event: events.Key) -> None:
        # Enter belongs to the row under the cursor.
        if event.key != "enter" and event.key in self._by_key and self.is_active:
            event.stop()
            self.dismiss(self._by_key[event.key])


def palette(actions: Sequence[Action], places: Sequence[Action]) -> SearchableChoice[Action]:
    """`places` go to a view, and their `word` says what it is for."""
    options = {}
    for action in actions:
        shown_key = key_name(action.key.binding) if action.key else ""
        options[action] = Option(action.title, key=shown_key)
    for place in places:
        options[place] = Option(place.title, place.word)
    return SearchableChoice("Commands", options)


async def choose_theme(app: App[None]) -> None:
    options = {}
    for name, theme in app.available_themes.items():
        brightness = "dark" if theme.dark else "light"
        options[name] = Option(name, brightness)
    dialog = SearchableChoice("Theme · TEXTUAL_THEME sets the first", options, app.theme)
    chosen = await app.push_screen_wait(dialog)
    if chosen:
        app.theme = chosen
