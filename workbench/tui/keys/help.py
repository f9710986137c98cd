"""The help dialog and the palette's commands. Both are made from `ACTIONS`, `PANES` and the widgets' bindings."""

from collections.abc import Iterator
from functools import partial

from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from workbench.tui.actions import ACTIONS
from workbench.tui.dialogs import TextDialog
from workbench.tui.main_screen import MainScreen
from workbench.tui.panes.table import PANES
from workbench.tui.text import key_name, labelled, sections, toned

_KeyList = list[tuple[str, str]]
_SIGNS = "✓ holds, passes or was fixed   ✗ fails or broke   ~ changed   ? undecided   – skipped   · only reported"


def keys_of(*kinds: type[Widget]) -> _KeyList:
    """The keys that these widgets define or inherit, without Textual's own and those that have no description."""
    found: dict[str, list[str]] = {}
    for ours in (base for kind in kinds for base in kind.__mro__ if base.__module__.startswith("workbench.")):
        for binding in Binding.make_bindings(vars(ours).get("BINDINGS", ())):
            if binding.description:
                found.setdefault(binding.tooltip or binding.description, []).append(key_name(binding.key))
    return [(" ".join(dict.fromkeys(keys)), words) for words, keys in found.items()]


def everywhere() -> _KeyList:
    return [
        *((action.key, action.about) for action in ACTIONS),
        *keys_of(MainScreen),
        ("Ctrl+P", "Search every command"),
    ]


def show_help(app: App[None]) -> None:
    main = app.get_default_screen()
    assert isinstance(main, MainScreen)
    pane, tabs = main.pane, main.tabs
    inside = dict.fromkeys(type(widget) for widget in pane.query("*")) if pane else {}
    parts = {
        "In this pane": keys_of(type(pane)) if pane else [],
        "Everywhere": everywhere(),
        "Panes": [(str(PANES.index(tab) + 1), f"{tab.title}: {tab.about.lower()}") for tab in tabs],
        "Moving about": keys_of(*inside),
    }

    def lay_out(width: int) -> list[Content]:
        listed = {heading: labelled(keys, width, "accent") for heading, keys in parts.items()}
        return sections(listed | {"Signs": [toned(_SIGNS)]})

    app.push_screen(TextDialog("Keys", lay_out))


def commands(main: MainScreen) -> Iterator[SystemCommand]:
    app, shell = main.app, main.shell
    for tab in main.tabs:
        yield SystemCommand(
            f"Go to {tab.title}", f"{PANES.index(tab) + 1}  {tab.about}", partial(main.action_open, tab.name)
        )
    for action in ACTIONS:
        if not action.obstacle(shell):
            yield SystemCommand(
                action.name.capitalize(), f"{action.key}  {action.about}", partial(action.perform, shell)
            )
    own = {binding.action: binding for node, binding, *_ in main.active_bindings.values() if node is main.pane}
    for binding in own.values():
        if binding.description:
            run = partial(app.run_action, binding.action, main.pane)
            yield SystemCommand(binding.tooltip or binding.description, f"{key_name(binding.key)}  in this pane", run)
    yield SystemCommand("Change the theme", "TEXTUAL_THEME sets the one to start with", app.action_change_theme)
