"""Small dialogs. `await app.ask(dialog)` gives the answer, or None after Esc. No text in them is markup."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import ClassVar, TypeVar

from msgspec import Struct
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.reports.tables.table import ESSENTIAL, Cell, Table, TableColumn, Tone
from workbench.tui.text import content, toned, widest
from workbench.tui.widgets.page import Page, PageText
from workbench.tui.widgets.rows import Rows

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A titled box with a message, then whatever `body` yields, and its keys on the bottom edge."""

    DEFAULT_CSS = """
    Dialog {
        align: center middle;
        background: $background 60%;
        & > #box {
            width: 76; max-width: 100%; height: auto; max-height: 100%;
            padding: 1 1; background: $background; border: round $primary;
            border-title-color: $foreground; border-title-style: bold; border-subtitle-color: $foreground 60%;
        }
        #message { height: auto; max-height: 50vh; padding: 0 1; scrollbar-size: 1 1; }
        #message.-above { margin-bottom: 1; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "Cancel")]

    def __init__(self, title: str, message: str | Content = "", keys: str = "Esc cancels") -> None:
        super().__init__()
        self._heading = title
        self._message = message
        self._keys = keys

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        body = list(self.body())
        with Vertical(id="box") as box:
            box.border_title = toned(one_line(self._heading))
            box.border_subtitle = toned(self._keys)
            if self._message:
                message = VerticalScroll(Static(content(self._message)), id="message", can_focus=not body)
                if body:
                    message.add_class("-above")
                yield message
            yield from body


class Option(Struct, frozen=True):
    label: str
    note: str = ""
    key: str = ""
    """The name of a key that does the same."""
    tone: Tone = "plain"


def _as_option(option: str | Option) -> Option:
    return Option(option) if isinstance(option, str) else option


class Choice(Dialog[T]):
    """Gives the key of the chosen option."""

    AUTO_FOCUS = "Rows"

    def __init__(
        self, title: str, options: Mapping[T, str | Option], message: str | Content = "", current: T | None = None
    ) -> None:
        super().__init__(title, message, "Enter chooses · Esc cancels")
        self._options = {key: _as_option(option) for key, option in options.items()}
        self._current = current
        self._rows = Rows()

    def body(self) -> ComposeResult:
        yield self._rows

    def on_mount(self) -> None:
        self._fit(self.app.size)
        self._list(list(self._options), self._current)

    def on_resize(self, event: events.Resize) -> None:
        self._fit(event.size)

    def _fit(self, terminal: Size) -> None:
        room = terminal.height // 2 if self._message else terminal.height - 4
        self._rows.styles.height = max(1, min(len(self._options), room))

    def _list(self, keys: list[T], current: T | None) -> None:
        options = self._options
        has_notes = any(option.note for option in options.values())
        widest_label = 44 if has_notes else 100
        table: Table[T] = [
            TableColumn("", lambda key: Cell(options[key].key, "accent"), "number", ESSENTIAL),
            TableColumn(
                "", lambda key: Cell(options[key].label, options[key].tone), priority=ESSENTIAL, most=widest_label
            ),
            TableColumn("", lambda key: Cell(options[key].note, "muted"), "text"),
        ]
        cursor = keys.index(current) if current in keys else 0
        empty = "Nothing matches" if options else "Nothing to choose from"
        self._rows.show_table(table, keys, sample=list(islice(options, 1000)), cursor=cursor, empty=empty)

    def on_rows_selected(self) -> None:
        if self._rows.count and self.is_active:
            self.dismiss(self._rows.item)


class SearchableChoice(Choice[T]):
    """A choice among many options, which typing narrows."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"step({rows})") for key, rows in (("down", 1), ("up", -1), ("pagedown", 10), ("pageup", -10))
    ]
    _typed = ""

    def __init__(self, title: str, options: Mapping[T, str | Option], current: T | None = None) -> None:
        super().__init__(title, options, toned("█") + toned(" type to narrow the list", "muted"), current)
        self._rows.can_focus = False  # Otherwise j, k and g would move the cursor.

    def _narrow(self, typed: str) -> None:
        """Labels that start with the typed text come first, then those that hold it, and then any with its words."""
        self._typed = typed
        self.query_one("#message > Static", Static).update(toned(f"{typed}█"))
        wanted = typed.strip().casefold()
        ranks = {}
        for key, option in self._options.items():
            label = option.label.casefold()
            text = f"{label} {option.note.casefold()}"
            if all(word in text for word in wanted.split()):
                ranks[key] = not label.startswith(wanted), wanted not in label
        current = None if typed else self._current
        self._list(sorted(ranks, key=lambda key: ranks[key]), current)

    def on_key(self, event: events.Key) -> None:
        # A key that is not stopped here could reach the pane as a command once the dialog has closed.
        if event.key == "enter":
            event.stop()
            self.on_rows_selected()
        elif event.key == "backspace":
            self._narrow(self._typed[:-1])
        elif event.is_printable:
            event.stop()
            self._narrow(f"{self._typed}{event.character}")

    def action_step(self, rows: int) -> None:
        self._rows.action_step(rows, 0)


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "dismiss(True)"), Binding("n", "dismiss(False)")]

    def __init__(self, title: str, message: str | Content, yes: str = "confirms") -> None:
        """`yes` says what agreeing does, such as "saves"."""
        super().__init__(title, message, f"y or Enter {yes} · Esc cancels")


class TextField(Struct, frozen=True):
    name: str
    value: str = ""
    hint: str = ""
    required: bool = False
    suggestions: Sequence[str] = ()
    is_list: bool = False
    """Typing adds to the value. In any other field, typing replaces it."""


class Form(Dialog[dict[str, str]]):
    """Gives each entry's text by its name. If `check` raises InputError, the form shows that and stays open."""

    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    Form {
        #entries { height: auto; max-height: 50vh; scrollbar-size: 1 1; }
        Horizontal { height: 1; padding: 0 1; }
        .name { color: $foreground 60%; text-wrap: nowrap; text-overflow: ellipsis; }
        Horizontal:focus-within .name { color: $foreground; text-style: bold; }
        Input { width: 1fr; }
        #fault { height: auto; margin: 1 1 0 1; display: none; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority the focus moves at once, so keys that are typed ahead reach the right field.
        Binding("enter", "next", priority=True),
        Binding("down,tab", "app.focus_next", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
        Binding("ctrl+s", "submit"),
        Binding("pagedown", "scroll_message(5)", priority=True),
        Binding("pageup", "scroll_message(-5)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        entries: Sequence[TextField],
        message: str | Content = "",
        check: Callable[[dict[str, str]], object] = lambda values: None,
    ) -> None:
        keys = "Enter next · Ctrl+S done" if len(entries) > 1 else "Enter done"
        super().__init__(title, message, f"{keys} · Esc cancels")
        self._entries = entries
        self._check = check

    def body(self) -> ComposeResult:
        rows = []
        for entry in self._entries:
            name = Static(toned(one_line(entry.name)), classes="name")
            name.styles.width = widest((entry.name for entry in self._entries), 24) + 2
            suggester = SuggestFromList(entry.suggestions, case_sensitive=False) if entry.suggestions else None
            field = Input(
                entry.value, one_line(entry.hint), suggester=suggester, compact=True, select_on_focus=not entry.is_list
            )
            rows.append(Horizontal(name, field))
        yield VerticalScroll(*rows, id="entries", can_focus=False)
        yield Static(id="fault")

    def action_scroll_message(self, lines: int) -> None:
        for message in self.query("#message"):
            message.scroll_relative(y=lines, animate=False)

    def action_next(self) -> None:
        if self.focused is self.query(Input).last():
            self.action_submit()
        else:
            self.focus_next(Input)

    def action_submit(self, at: int = 0) -> None:
        """Visits each field's message queue first, so that keys which were typed ahead are included."""
        fields = self.query(Input)
        if at < len(fields):
            fields[at].call_later(self.action_submit, at + 1)
        elif self.is_active:
            self._finish()

    def _finish(self) -> None:
        fields = list(zip(self._entries, self.query(Input), strict=True))
        values = {entry.name: field.value.strip() for entry, field in fields}
        try:
            for entry, field in fields:
                if entry.required and not values[entry.name]:
                    field.focus()
                    raise InputError(f"Fill in {entry.name}.")
            self._check(values)
        except InputError as error:
            fault = self.query_one("#fault", Static)
            fault.update(toned(f"✗ {error}", "bad"))
            fault.display = True
        else:
            self.dismiss(values)


class TextDialog(Dialog[None]):
    """A long text to scroll through."""

    AUTO_FOCUS = "Page"
    DEFAULT_CSS = "TextDialog.-reader > #box { padding: 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter,question_mark", "dismiss(None)")]

    def __init__(self, title: str, text: PageText, width: int = 110) -> None:
        super().__init__(title, keys="Esc closes")
        self._page = Page(text)
        self._most_width = width
        self.add_class("-reader")

    def body(self) -> ComposeResult:
        yield self._page

    def on_mount(self) -> None:
        self._fit(self.app.size)

    def on_resize(self, event: events.Resize) -> None:
        self._fit(event.size)

    def _fit(self, terminal: Size) -> None:
        width = min(self._most_width, terminal.width)
        height = self._page.needed_height(width - 2) + 2
        keys = "↑↓ scroll · Esc closes" if height > terminal.height else "Esc closes"
        box = self.query_one("#box")
        box.styles.width = width
        box.styles.height = height
        box.border_subtitle = toned(keys)
