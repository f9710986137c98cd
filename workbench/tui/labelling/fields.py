"""The form's controls. Each has a `value`, and posts `Edited` when that changes."""

from collections.abc import Sequence

import polars as pl
from textual import events
from textual.content import Content
from textual.message import Message
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input, TextArea

from workbench.base.words import one_line, printable
from workbench.cases.kinds import TagsKind
from workbench.editing.form import FormField
from workbench.tui.labelling.picker import similar_labels
from workbench.tui.text import toned

_EMPTY = "…"


class Edited(Message):
    pass


class TextBox(TextArea):
    """Text of any length. Control characters are shown as marks, and are kept unless the text is edited."""

    DEFAULT_CSS = "TextBox { width: 1fr; height: auto; max-height: 4; padding: 0; scrollbar-size: 0 1; }"
    hint = "Ctrl+J starts a new line."

    def __init__(self, value: str | None) -> None:
        self._given = value
        super().__init__(printable(value or ""), compact=True, highlight_cursor_line=False, placeholder=_EMPTY)

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    @property
    def value(self) -> str | None:
        if self.text == printable(self._given or ""):
            return self._given
        return self.text.strip() or None

    def put(self, value: str | None) -> None:
        self._given = value
        self.load_text(printable(value or ""))
        self.move_cursor(self.document.end)

    def on_text_area_changed(self) -> None:
        self.post_message(Edited())


def completions(typed: str, choices: Sequence[str]) -> list[str]:
    """The choice that is typed in full, or else all the choices that begin with the typed text."""
    if not typed:
        return []
    starting = [choice for choice in choices if choice.casefold().startswith(typed.casefold())]
    if typed in starting:
        return [typed]
    in_another_case = [choice for choice in starting if len(choice) == len(typed)]
    return in_another_case or starting


def _listed(choices: Sequence[str]) -> str:
    return " · ".join(one_line(choice, 40) for choice in choices[:40])


class _Completer(Suggester):
    def __init__(self, control: "ValueInput") -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._control = control

    async def get_suggestion(self, value: str) -> str | None:
        found = self._control.completion(value)
        if not found:
            return None
        return value + printable(found[len(value) :])


class ValueInput(Widget):
    """A label or a slice's value, completed from those in use."""

    DEFAULT_CSS = "ValueInput { width: 1fr; height: 1; & > Input { width: 1fr; } }"

    def __init__(self, value: str | None, choices: Sequence[str]) -> None:
        self.choices = choices
        self._given = value
        self.likeliest: Sequence[str] = ()
        self.input = Input(printable(value or ""), _EMPTY, suggester=_Completer(self), compact=True)
        super().__init__(self.input)

    def completion(self, typed: str) -> str | None:
        """A space after a new value keeps it from being completed."""
        found = completions(typed, self.choices)
        return found[0] if len(found) == 1 else None

    @property
    def ambiguous(self) -> list[str]:
        """The values that the letters typed so far could each stand for, if there are several."""
        typed = self.input.value
        if typed == printable(self._given or ""):
            return []
        found = completions(typed, self.choices)
        return found if len(found) > 1 else []

    @property
    def value(self) -> str | None:
        typed = self.input.value
        if typed == printable(self._given or ""):
            return self._given
        if self.ambiguous:
            return None
        return self.completion(typed) or typed.strip() or None

    def put(self, value: str | None) -> None:
        self._given = value
        self.input.value = printable(value or "")

    def focus(self, scroll_visible: bool = True) -> "ValueInput":
        self.input.focus(scroll_visible)
        return self

    @property
    def hint(self) -> str:
        choices = list(dict.fromkeys([*self.likeliest, *self.choices]))
        typed = self.input.value.strip()
        if typed:
            return _listed(similar_labels(typed, choices)) or "No case has this value yet."
        if choices:
            return f"Type the first letters: {_listed(choices)}"
        return ""

    def on_input_changed(self) -> None:
        # A user who is sent back to type more of a value must not overwrite its beginning.
        self.input.select_on_focus = not self.ambiguous
        self.post_message(Edited())

    def on_descendant_blur(self) -> None:
        if not self.ambiguous:
            self.put(self.value)


class ValueListInput(ValueInput):
    """Labels or entities with commas between them, or tags with spaces. The last one is completed as it is typed."""

    def __init__(self, value: str | None, field: FormField) -> None:
        self._field = field
        choices = field.choices
        if isinstance(field.kind, TagsKind):
            choices = [f"{place}-{name}" for name in choices for place in "BI"]
        elif field.kind.quotes_input:
            choices = [f"{name}=" for name in choices]
        self._separator = " " if isinstance(field.kind, TagsKind) else ","
        super().__init__(self._shown(value), choices)
        self._given = value

    def _last_part(self, typed: str) -> str:
        return typed.rpartition(self._separator)[2].lstrip()

    def _shown(self, value: str | None) -> str:
        """A cell in JSON is easier to change in the form in which it is typed."""
        kind = self._field.kind
        if value and value.startswith(("[", "{")):
            read = kind.spelled(pl.Series([value]), True)[0]
            if read:
                value = kind.shown(read)
        return printable(value or "")

    def completion(self, typed: str) -> str | None:
        last = self._last_part(typed)
        found = super().completion(last)
        if not found:
            return None
        return typed.removesuffix(last) + found

    @property
    def ambiguous(self) -> list[str]:
        if self.input.value == self._shown(self._given) or self._field.kind.quotes_input:
            return []
        for part in self.input.value.split(","):
            found = completions(part.lstrip(), self.choices)
            if len(found) > 1:
                return found
        return []

    @property
    def value(self) -> str | None:
        typed = self.input.value
        if typed == self._shown(self._given):
            return self._given
        if self._field.kind.quotes_input or typed.startswith("["):
            return typed.strip() or None
        if self.ambiguous:
            return None
        parts = [self.completion(part.lstrip()) or part.strip() for part in typed.split(",")]
        return ", ".join(filter(None, parts)) or None

    def put(self, value: str | None) -> None:
        self._given = value
        self.input.value = self._shown(value)

    @property
    def hint(self) -> str:
        found = completions(self._last_part(self.input.value), self.choices)
        return f"{self._field.how} {_listed(found or self.choices)}"


class Radio(Widget, can_focus=True):
    """One of a few options."""

    DEFAULT_CSS = "Radio { width: 1fr; height: 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, options: dict[str | None, str], value: str | None, about: str) -> None:
        super().__init__()
        self.options = options
        if value not in options:
            self.options = options | {value: one_line(value or "not said", 20)}
        self.value = value
        self.hint = f"← → or a first letter chooses. {about}"
        self.note = ""
        self.chosen = False
        """Whether the user has chosen an option. The form then stops suggesting one."""
        self.outdated = False
        """The form is working out another suggestion, so no option is shown as chosen."""

    def put(self, value: str | None, note: str = "") -> None:
        self.value = value
        self.note = note
        self.outdated = False
        self.refresh()

    def choose(self, value: str | None) -> None:
        self.chosen = True
        self.put(value)
        self.post_message(Edited())

    def _parts(self) -> list[Content]:
        style = "bold reverse $text-primary" if self.has_focus else "bold"
        parts = []
        for value, words in self.options.items():
            if value == self.value and not self.outdated:
                parts.append(toned(f"● {words}").stylize(style) + "  ")
            else:
                parts.append(toned(f"○ {words}  ", "muted"))
        return parts

    def render(self) -> Content:
        note = "" if self.outdated else self.note
        return Content().join([*self._parts(), toned(note, "muted")])

    def on_key(self, event: events.Key) -> None:
        values = list(self.options)
        at = values.index(self.value)
        step = {"left": -1, "right": 1, "space": 1}.get(event.key)
        if step:
            event.stop()
            self.choose(values[(at + step) % len(values)])
            return
        # A letter chooses the next option that starts with it.
        letter = (event.character or "").lower()
        for value in values[at + 1 :] + values[: at + 1]:
            if self.options[value][:1].lower() == letter:
                event.stop()
                self.choose(value)
                return

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for value, part in zip(self.options, self._parts(), strict=True):
            if 0 <= x < part.cell_length:
                self.choose(value)
            x -= part.cell_length


Control = TextBox | ValueInput | Radio
