"""The form of a case: its fields, and moving between them. `form_warnings.py` adds the warnings."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.events import Resize
from textual.widgets import Input, Static

from workbench.base.words import one_line, some
from workbench.editing.form import FormField, fields_of, unknown_labels
from workbench.editing.label_list import MOST_WITH_DIGITS, LabelEntry, label_list
from workbench.editing.labeller import LABELLERS
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import ORIGIN, CaseDraft
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.dialogs import Confirm
from workbench.tui.labelling.fields import Control, Radio, TextBox, ValueInput, ValueListInput
from workbench.tui.labelling.form_dialog import FormDialog
from workbench.tui.labelling.picker import similar_labels
from workbench.tui.labelling.suggester import LabelSuggester
from workbench.tui.text import toned, widest
from workbench.tui.widgets.part import caught_up

_TALLEST = 28
"""The rows of a usual form with all its warnings."""
_ORIGINS = {None: "scratch or traffic", "failure": "failure in use", "answer": "answer of a system"}
"""Each starts with another letter, which chooses it."""


def yes_or_none(flag: bool) -> str | None:
    """A flag as the value of its control."""
    return "yes" if flag else None


class CaseForm(FormDialog):
    DEFAULT_CSS = """
    CaseForm {
        /* It grows downwards, so that a warning moves no field. */
        align: center top;
        & > #box { height: auto; max-height: 100%; overflow-y: auto; scrollbar-size: 1 1; }
        #fields { height: auto; max-height: 55vh; scrollbar-size: 1 1; }
        Horizontal { height: auto; }
        .name { color: $foreground 60%; text-wrap: nowrap; text-overflow: ellipsis; }
        .name.-current { color: $text-primary; text-style: bold; }
        /* Only the focused field has a background, or empty ones would run together. */
        TextBox, Input { background: transparent; &:focus { background: $surface; } }
        #hint { height: auto; max-height: 2; margin-top: 1; color: $foreground 60%; }
        #cautions { height: auto; max-height: 6; }
    }
    """
    # Priority bindings are handled in order with the typing, so that no letter lands in the wrong field.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "step(1, True)", priority=True),
        Binding("tab", "step(1)", priority=True),
        Binding("shift+tab", "step(-1)", priority=True),
        Binding("down", "arrow(1)", priority=True),
        Binding("up", "arrow(-1)", priority=True),
        Binding("backspace", "erase", priority=True),
        Binding("ctrl+j", "break_line", priority=True),
        Binding("ctrl+s", "save", priority=True),
        Binding("ctrl+n", "confirm_labels", priority=True),
        Binding("escape", "leave", priority=True),
    ]
    heading = ""
    keys = ""
    brief = False
    """Only the input and the expected answer are asked for."""

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot, start: CaseDraft) -> None:
        super().__init__(editor, snapshot)
        self.start = start
        self.fields = fields_of(snapshot)
        self.hint = Static(id="hint")
        self.cautions_view = Static(id="cautions")
        self.controls: dict[str, Control] = {}
        self.refused: CaseDraft | None = None
        """The form's contents when saving was refused. The refusal is shown until they change."""
        self.confirmed: set[str] = set()
        """The new labels that the user has agreed to make."""
        self._unconfirmed: list[str] = []
        self.suggester = LabelSuggester(self, self.show_hint)
        self._entries: dict[str, LabelEntry] = {}
        for field in self.fields:
            control = self._control_for(field, start.cells.get(field.key))
            if control is not None:
                self.controls[field.key] = control
        self.origin = Radio(_ORIGINS, start.cells.get(ORIGIN), "A case from a real failure is must-pass in dev.")
        self.must_pass = Radio({None: "no", "yes": "yes"}, yes_or_none(start.must_pass), "No change may fail it.")
        splits: dict[str | None, str] = {name: one_line(name, 20) for name in snapshot.splits}
        first_split = start.split or next(iter(splits), None)
        about = "People read and tune on dev. The verdict rests on the holdout."
        self.split = Radio(splits or {None: ""}, first_split, about)
        self.labeller = Radio({who: who for who in LABELLERS}, start.cells.get("labelled_by"), "Who chose the label?")
        if not self.brief:
            self.controls[ORIGIN] = self.origin
            if splits:
                self.controls["split"] = self.split
            self.controls["must_pass"] = self.must_pass
            self.controls["rationale"] = TextBox(start.cells.get("rationale"))
        self.last = len(self.controls)
        """The field on which Enter saves: the one that says who labels or, in a brief form, the one before that."""
        if self.brief:
            self.last -= 1
        self.first = 0
        """The field that has the cursor when the form opens."""
        self.controls["labelled_by"] = self.labeller

    def _control_for(self, field: FormField, value: str | None) -> Control | None:
        """None for a field that a brief form leaves out."""
        is_graded = field.role in ("label", "also")
        if self.brief and not is_graded and (field.role == "slice" or field.key == "group"):
            return None
        if field.role in ("input", "expected"):
            return TextBox(value)
        if field.kind.single:
            return ValueInput(value, field.choices)
        return ValueListInput(value, field)

    def compose(self) -> ComposeResult:
        self.box.border_subtitle = toned(self.keys)
        with self.box:
            with VerticalScroll(id="fields", can_focus=False):
                for key, control in self.controls.items():
                    title = key.replace("must_", "must-").replace("_", " ")
                    name = Static(toned(one_line(title)), classes="name")
                    name.styles.width = widest(self.controls, 20) + 2
                    yield Horizontal(name, control)
            yield from (self.hint, self.cautions_view, self.messages)

    def on_mount(self) -> None:
        self.retitle()
        self.go_to(self.first)
        if self.snapshot.cases.label_column:
            self.background.start("labels", lambda job: label_list(self.snapshot), self._take_labels, self.complain)

    def on_resize(self, event: Resize) -> None:
        self.box.styles.offset = (0, max(0, event.size.height - _TALLEST) // 2)

    def _take_labels(self, entries: list[LabelEntry]) -> None:
        self._entries = {entry.label: entry for entry in entries}
        if len(entries) > MOST_WITH_DIGITS:
            self.suggester.fit()
        self.show_hint()

    def retitle(self) -> None:
        """Who labels is in the title too, since its field may be out of sight."""
        who = f" · labelled by a {self.labeller.value}" if self.labeller.value in LABELLERS else ""
        self.box.border_title = toned(one_line(self.heading, 50) + who)

    def on_edited(self) -> None:
        self.retitle()
        self.show_hint()
        if self.refused is not None and self.refused != self.draft:
            self.refused = None
            self.say()

    @property
    def draft(self) -> CaseDraft:
        cells = dict(self.start.cells)
        for key, control in self.controls.items():
            if key not in ("split", "must_pass"):
                cells[key] = control.value
        return CaseDraft(cells, self.split.value, bool(self.must_pass.value))

    @property
    def typed(self) -> bool:
        """Whether closing would lose something."""
        for key, control in self.controls.items():
            if not isinstance(control, Radio) and control.value != self.start.cells.get(key):
                return True
        return False

    @property
    def at(self) -> int:
        """The place of the field that has the cursor."""
        within = self.focused.ancestors_with_self if self.focused else []
        for at, control in enumerate(self.controls.values()):
            if control in within:
                return at
        return 0

    @property
    def control(self) -> Control:
        return list(self.controls.values())[self.at]

    def go_to(self, at: int) -> None:
        control = list(self.controls.values())[at % len(self.controls)]
        if isinstance(control, ValueInput):
            self.set_focus(control.input)
        else:
            self.set_focus(control)

    def show_hint(self) -> None:
        self.hint.update(toned(self._hint_text()))

    def _hint_text(self) -> str:
        """Once a known label is typed, this is its meaning and its examples."""
        control = self.control
        key = list(self.controls)[self.at]
        if not (isinstance(control, ValueInput) and key == self.snapshot.cases.label_column):
            return control.hint
        control.likeliest = self.suggester.ranked(key, self.draft.cells)
        entry = self._entries.get(control.value or "")
        if entry is None or not (entry.means or entry.examples):
            return control.hint
        examples = [f"“{text}”" for text in entry.examples]
        about = " ".join(filter(None, [entry.means, *examples]))
        return one_line(f"{entry.label}: {about}")

    def on_descendant_focus(self) -> None:
        for at, name in enumerate(self.query(".name")):
            name.set_class(at == self.at, "-current")
        self.show_hint()

    def refuse(self, why: Content) -> None:
        self.refused = self.draft
        self.say(why)

    def _refuses(self, *controls: Control) -> bool:
        """Goes to the first field whose letters begin several values, and says so."""
        for control in controls:
            if isinstance(control, ValueInput) and control.ambiguous:
                choices = one_line(some(control.ambiguous, 4), 120)
                self.set_focus(control.input)
                self.refuse(toned(f"✗ Which one: {choices}? Type more of it.", "bad"))
                return True
        return False

    async def action_step(self, step: int, saves: bool = False) -> None:
        await caught_up(self.focused)
        if saves and self._refuses(self.control):
            return
        if saves and self.at >= self.last:
            await self.action_save()
        else:
            self.go_to(self.at + step)

    async def action_arrow(self, step: int) -> None:
        """In a text of several lines, the cursor moves until it reaches the edge. Then the next field gets it."""
        await caught_up(self.focused)
        box = self.control
        if isinstance(box, TextBox):
            if step > 0 and not box.navigator.is_last_wrapped_line(box.cursor_location):
                box.action_cursor_down()
                return
            if step < 0 and not box.navigator.is_first_wrapped_line(box.cursor_location):
                box.action_cursor_up()
                return
        self.go_to(self.at + step)

    async def action_erase(self) -> None:
        await caught_up(self.focused)
        if isinstance(self.focused, Input | TextBox):
            self.focused.action_delete_left()

    async def action_break_line(self) -> None:
        await caught_up(self.focused)
        box = self.control
        if isinstance(box, TextBox):
            box.insert("\n")

    async def action_save(self, force: bool = False) -> None:
        await caught_up(self.focused)
        if self._refuses(*self.controls.values()):
            return
        self.refused = None
        with self.complaining():
            if not self._has_new_labels():
                await self.submit(force)

    def _has_new_labels(self) -> bool:
        """Asks the user to confirm new labels, since a typing slip or half a name looks just like one."""
        unknown = unknown_labels(self.snapshot, [self.draft.cells])
        self._unconfirmed = [label for label in unknown if label not in self.confirmed]
        if not self._unconfirmed:
            return False
        quoted = [repr(one_line(label, 40)) for label in self._unconfirmed]
        words = f"! Not saved: {some(quoted)} would be a new label."
        known = []
        for field in self.fields:
            if field.role in ("label", "also"):
                known += field.choices
        similar = similar_labels(self._unconfirmed[0], known)
        if similar:
            words += f" Did you mean {one_line(some(similar, 3), 160)}?"
        self.refuse(toned(f"{words} ", "warn") + toned("Ctrl+N", "accent") + " makes it, and goes on.")
        return True

    async def action_confirm_labels(self) -> None:
        await caught_up(self.focused)
        if self.refused == self.draft:
            self.confirmed.update(self._unconfirmed)
            await self.action_save()

    async def submit(self, force: bool) -> None:
        raise NotImplementedError

    async def action_leave(self) -> None:
        await caught_up(self.focused)
        if not self.typed:
            self.dismiss(None)
            return

        def answered(yes: bool | None) -> None:
            if yes:
                self.dismiss(None)

        await self.app.push_screen(Confirm("Not saved", "Close, and lose what you have typed?", "closes"), answered)
