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
        return self._given if self.text == printable(self._given or "") else self.text.strip() or None

    def put(self, value: str | None) -> None:
        self._given = value
        self.load_text(printable(value or ""))
        self.move_cursor(self.document.end)

    def on_text_area_changed(self) -> None:
        self.post_message(Edited())


def completions(typed: str, choices: Sequence[str]) -> list[str]:
    """The choice that is typed in full, or else all the choices that begin with the typed text."""
    starting = [choice for choice in choices if typed and choice.casefold().startswith(typed.casefold())]
    return [typed] if typed in starting else [choice for choice in starting if len(choice) == len(typed)] or starting


class _Completer(Suggester):
    def __init__(self, word: "ValueInput") -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._word = word

    async def get_suggestion(self, value: str) -> str | None:
        found = self._word.completion(value)
        return found and value + printable(found[len(value) :])


class ValueInput(Widget):
    """A label or a slice's value, completed from those in use."""

    DEFAULT_CSS = "ValueInput { width: 1fr; height: 1; & > Input { width: 1fr; } }"

    def __init__(self, value: str | None, choices: Sequence[str]) -> None:
        self.choices, self._given = choices, value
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
        return (
            found
            if typed != printable(self._given or "") and len(found := completions(typed, self.choices)) > 1
            else []
        )

    @property
    def value(self) -> str | None:
        typed = self.input.value
        if typed == printable(self._given or ""):
            return self._given
        return None if self.ambiguous else self.completion(typed) or typed.strip() or None

    def put(self, value: str | None) -> None:
        self._given, self.input.value = value, printable(value or "")

    def focus(self, scroll_visible: bool = True) -> "ValueInput":
        self.input.focus(scroll_visible)
        return self

    @property
    def hint(self) -> str:
        typed, choices = self.input.value.strip(), list(dict.fromkeys([*self.likeliest, *self.choices]))
        found = similar_labels(typed, choices) if typed else choices
        if not found:
            return "No case has this value yet." if typed else ""
        return f"{'' if typed else 'Type the first letters: '}{' · '.join(one_line(each, 40) for each in found[:40])}"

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

    @property
    def _last(self) -> str:
        return self.input.value.rpartition(self._separator)[2].lstrip()

    def _shown(self, value: str | None) -> str:
        """A cell in JSON is easier to change in the form in which it is typed."""
        kind = self._field.kind
        if value and value.startswith(("[", "{")) and (read := kind.spelled(pl.Series([value]), True)[0]):
            value = kind.shown(read)
        return printable(value or "")

    def completion(self, typed: str) -> str | None:
        last = typed.rpartition(self._separator)[2].lstrip()
        found = super().completion(last)
        return found and typed[: len(typed) - len(last)] + found

    @property
    def ambiguous(self) -> list[str]:
        if self.input.value == self._shown(self._given) or self._field.kind.quotes_input:
            return []
        parts = (completions(part.lstrip(), self.choices) for part in self.input.value.split(","))
        return next((found for found in parts if len(found) > 1), [])

    @property
    def value(self) -> str | None:
        typed = self.input.value
        if typed == self._shown(self._given):
            return self._given
        if self._field.kind.quotes_input or typed.startswith("["):
            return typed.strip() or None
        parts = [self.completion(part.lstrip()) or part.strip() for part in typed.split(",")]
        return None if self.ambiguous else ", ".join(filter(None, parts)) or None

    def put(self, value: str | None) -> None:
        self._given, self.input.value = value, self._shown(value)

    @property
    def hint(self) -> str:
        found = completions(self._last, self.choices) or self.choices
        return f"{self._field.how} {' · '.join(one_line(each, 40) for each in found[:40])}"


class Radio(Widget, can_focus=True):
    """One of a few options."""

    DEFAULT_CSS = "Radio { width: 1fr; height: 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, options: dict[str | None, str], value: str | None, about: str) -> None:
        super().__init__()
        self.options = options if value in options else options | {value: one_line(value or "not said", 20)}
        self.value, self.hint, self.note = value, f"← → or a first letter chooses. {about}", ""
        self.chosen = False
        """Whether the user has chosen an option. The form then stops suggesting one."""
        self.outdated = False
        """The form is working out another suggestion, so no option is shown as chosen."""

    def put(self, value: str | None, note: str = "") -> None:
        self.value, self.note, self.outdated = value, note, False
        self.refresh()

    def choose(self, value: str | None) -> None:
        self.chosen = True
        self.put(value)
        self.post_message(Edited())

    def _parts(self) -> list[Content]:
        style = "bold reverse $text-primary" if self.has_focus else "bold"
        return [
            toned(f"● {words}").stylize(style) + "  "
            if value == self.value and not self.outdated
            else toned(f"○ {words}  ", "muted")
            for value, words in self.options.items()
        ]

    def render(self) -> Content:
        return Content().join([*self._parts(), toned("" if self.outdated else self.note, "muted")])

    def on_key(self, event: events.Key) -> None:
        values = list(self.options)
        at, step = values.index(self.value), {"left": -1, "right": 1, "space": 1}.get(event.key)
        after = values[at + 1 :] + values[: at + 1]
        named = [value for value in after if self.options[value][:1].lower() == (event.character or "").lower()]
        if step or named:
            event.stop()
            self.choose(values[(at + step) % len(values)] if step else named[0])

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for value, part in zip(self.options, self._parts(), strict=True):
            if 0 <= x < part.cell_length:
                self.choose(value)
            x -= part.cell_length


Control = TextBox | ValueInput | Radio
