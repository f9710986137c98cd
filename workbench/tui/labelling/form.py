"""The form of a case: its fields, and moving between them. `form_warnings.py` adds the warnings."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.content import Content
from textual.events import Resize
from textual.widgets import Input, Static

from workbench.base.words import one_line, some
from workbench.editing.form import fields_of, unknown_labels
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
    heading, keys = "", ""
    brief = False
    """Only the input and the expected answer are asked for."""

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot, start: CaseDraft) -> None:
        super().__init__(editor, snapshot)
        self.start, self.fields = start, fields_of(snapshot)
        self.hint, self.cautions_view = Static(id="hint"), Static(id="cautions")
        self.controls: dict[str, Control] = {}
        self.refused: CaseDraft | None = None
        """The form's contents when saving was refused. The refusal is shown until they change."""
        self.confirmed: set[str] = set()
        """The new labels that the user has agreed to make."""
        self._unconfirmed: list[str] = []
        self.suggester = LabelSuggester(self, self.show_hint)
        self._entries: dict[str, LabelEntry] = {}
        for field in self.fields:
            value = start.cells.get(field.key)
            if field.role in ("input", "expected") and not (self.brief and field.key == "group"):
                self.controls[field.key] = TextBox(value)
            elif field.role in ("label", "also") or not self.brief:
                self.controls[field.key] = (
                    ValueInput(value, field.choices) if field.kind.single else ValueListInput(value, field)
                )
        self.origin = Radio(_ORIGINS, start.cells.get(ORIGIN), "A case from a real failure is must-pass in dev.")
        self.must_pass = Radio({None: "no", "yes": "yes"}, "yes" if start.must_pass else None, "No change may fail it.")
        splits: dict[str | None, str] = {name: one_line(name, 20) for name in snapshot.splits}
        about = "People read and tune on dev. The verdict rests on the holdout."
        self.split = Radio(splits or {None: ""}, start.split or next(iter(splits), None), about)
        self.labeller = Radio({who: who for who in LABELLERS}, start.cells.get("labelled_by"), "Who chose the label?")
        if not self.brief:
            self.controls |= {ORIGIN: self.origin, **({"split": self.split} if splits else {})}
            self.controls |= {"must_pass": self.must_pass, "rationale": TextBox(start.cells.get("rationale"))}
        self.last = len(self.controls) - self.brief
        """The field on which Enter saves."""
        self.first = 0
        """The field that has the cursor when the form opens."""
        self.controls["labelled_by"] = self.labeller

    def compose(self) -> ComposeResult:
        self.box.border_subtitle = toned(self.keys)
        with self.box:
            with VerticalScroll(id="fields", can_focus=False):
                for key, control in self.controls.items():
                    name = Static(toned(one_line(key.replace("must_", "must-").replace("_", " "))), classes="name")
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
        cells = {key: control.value for key, control in self.controls.items() if key not in ("split", "must_pass")}
        return CaseDraft({**self.start.cells, **cells}, self.split.value, bool(self.must_pass.value))

    @property
    def typed(self) -> bool:
        """Whether closing would lose something."""
        kept = {key: control.value for key, control in self.controls.items() if not isinstance(control, Radio)}
        return any(value != self.start.cells.get(key) for key, value in kept.items())

    @property
    def at(self) -> int:
        within = self.focused.ancestors_with_self if self.focused else []
        return next((at for at, control in enumerate(self.controls.values()) if control in within), 0)

    @property
    def control(self) -> Control:
        return list(self.controls.values())[self.at]

    def go_to(self, at: int) -> None:
        control = list(self.controls.values())[at % len(self.controls)]
        self.set_focus(control.input if isinstance(control, ValueInput) else control)

    def show_hint(self) -> None:
        control, key = self.control, list(self.controls)[self.at]
        if isinstance(control, ValueInput) and key == self.snapshot.cases.label_column:
            control.likeliest = self.suggester.ranked(key, self.draft.cells)
            if (entry := self._entries.get(control.value or "")) and (entry.means or entry.examples):
                about = [entry.means, *(f"“{text}”" for text in entry.examples)]
                self.hint.update(toned(one_line(f"{entry.label}: {' '.join(filter(None, about))}")))
                return
        self.hint.update(toned(control.hint))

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
            if isinstance(control, ValueInput) and (ambiguous := control.ambiguous):
                self.set_focus(control.input)
                self.refuse(toned(f"✗ Which one: {one_line(some(ambiguous, 4), 120)}? Type more of it.", "bad"))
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
        await caught_up(self.focused)
        if isinstance(prose := self.control, TextBox):
            at_edge = prose.navigator.is_last_wrapped_line if step > 0 else prose.navigator.is_first_wrapped_line
            if not at_edge(prose.cursor_location):
                (prose.action_cursor_down if step > 0 else prose.action_cursor_up)()
                return
        self.go_to(self.at + step)

    async def action_erase(self) -> None:
        await caught_up(self.focused)
        if isinstance(self.focused, Input | TextBox):
            self.focused.action_delete_left()

    async def action_break_line(self) -> None:
        await caught_up(self.focused)
        if isinstance(prose := self.control, TextBox):
            prose.insert("\n")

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
        self._unconfirmed = [it for it in unknown_labels(self.snapshot, [self.draft.cells]) if it not in self.confirmed]
        if self._unconfirmed:
            words = f"! Not saved: {some([repr(one_line(it, 40)) for it in self._unconfirmed])} would be a new label."
            known = [label for field in self.fields if field.role in ("label", "also") for label in field.choices]
            if like := similar_labels(self._unconfirmed[0], known):
                words += f" Did you mean {one_line(some(like, 3), 160)}?"
            self.refuse(toned(f"{words} ", "warn") + toned("Ctrl+N", "accent") + " makes it, and goes on.")
        return bool(self._unconfirmed)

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
