"""Small dialogs. `await app.ask(dialog)` gives the answer, or None after Esc. No text in them is markup."""

from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, TypeVar

from msgspec import Struct
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import SuggestFromList
from textual.widgets import Input, Static

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.tui.text import content, toned, widest
from workbench.tui.widgets.page import Page, PageText
from workbench.tui.widgets.rows import Cell, Column, Rows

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
        self._heading, self._message, self._keys = title, message, keys

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        body = list(self.body())
        with Vertical(id="box") as box:
            box.border_title, box.border_subtitle = toned(one_line(self._heading)), toned(self._keys)
            if self._message:
                text = Static(content(self._message))
                yield VerticalScroll(text, id="message", classes="-above" if body else "", can_focus=not body)
            yield from body


class Option(Struct, frozen=True):
    label: str
    note: str = ""


class Choice(Dialog[T]):
    """Gives the key of the chosen option."""

    AUTO_FOCUS = "Rows"

    def __init__(
        self, title: str, options: Mapping[T, str | Option], message: str | Content = "", current: T | None = None
    ) -> None:
        super().__init__(title, message, "Enter chooses · Esc cancels")
        self._values = list(options)
        self._options = [Option(option) if isinstance(option, str) else option for option in options.values()]
        self._start = self._values.index(current) if current in self._values else 0

    def body(self) -> ComposeResult:
        yield Rows()

    def on_mount(self) -> None:
        rows, options = self.query_one(Rows), self._options
        rows.styles.height = max(1, min(len(options), self.app.size.height // 2))
        noted = any(option.note for option in options)
        rows.show_items(
            [Column("", widest((option.label for option in options), 40 if noted else 70)), Column("", 1, flex=1)],
            options,
            lambda option: [option.label, Cell(option.note, "muted")],
            cursor=self._start,
            empty="Nothing to choose from",
        )

    def on_rows_selected(self, chosen: Rows.Selected) -> None:
        self.dismiss(self._values[chosen.row])


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "dismiss(True)"), Binding("n", "dismiss(False)")]

    def __init__(self, title: str, message: str | Content, yes: str = "confirms") -> None:
        """`yes` says what agreeing does, such as "saves"."""
        super().__init__(title, message, f"y or Enter {yes} · Esc cancels")


class TextField(Struct, frozen=True):
    """One text field of a form."""

    name: str
    value: str = ""
    hint: str = ""
    required: bool = False
    suggestions: Sequence[str] = ()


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
        self._entries, self._check = entries, check

    def body(self) -> ComposeResult:
        rows = []
        for entry in self._entries:
            name = Static(toned(one_line(entry.name)), classes="name")
            name.styles.width = widest((entry.name for entry in self._entries), 24) + 2
            suggester = SuggestFromList(entry.suggestions, case_sensitive=False) if entry.suggestions else None
            field = Input(entry.value, one_line(entry.hint), suggester=suggester, compact=True)
            rows.append(Horizontal(name, field))
        yield VerticalScroll(*rows, id="entries", can_focus=False)
        yield Static(id="fault")

    def action_next(self) -> None:
        if self.focused is self.query(Input).last():
            self.action_submit()
        else:
            self.focus_next(Input)

    def action_submit(self, at: int = 0) -> None:
        """Each field first takes in the keys that still wait for it."""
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
    DEFAULT_CSS = "TextDialog.-reader > #box { width: 110; height: 100%; max-height: 44; padding: 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,enter,question_mark", "dismiss(None)")]

    def __init__(self, title: str, text: PageText) -> None:
        super().__init__(title, keys="↑↓ scroll · Esc closes")
        self._text = text
        self.add_class("-reader")

    def body(self) -> ComposeResult:
        yield Page(self._text)
