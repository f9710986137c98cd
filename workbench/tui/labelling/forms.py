"""The three uses of the form: to add cases, to change one, and to try an input."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.analysis.rules.why import Reason
from workbench.base.words import one_line
from workbench.editing import changes, form, try_draft
from workbench.editing.editor import Done, NeedsReason
from workbench.editing.labeller import LABELLERS
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import ORIGIN, CaseDraft, DraftWarning
from workbench.result.case_table import CaseView
from workbench.systems.cost import NeedsApproval
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.dialogs import Confirm
from workbench.tui.labelling.confirm import apply_with_reason, preview_and_apply
from workbench.tui.labelling.fields import TextBox, ValueInput
from workbench.tui.labelling.form import CaseForm
from workbench.tui.labelling.form_warnings import FormWithWarnings
from workbench.tui.reasons import highlighted, reason_contents
from workbench.tui.text import toned
from workbench.tui.widgets.part import caught_up

_LISTED = 4  # lines


def _answer_contents(view: CaseView, most: int = 150) -> list[Content]:
    lines = []
    for is_right, line in try_draft.answer_lines(view):
        if is_right:
            lines.append(toned(f"✓ {one_line(line, most)}", "good"))
        else:
            lines.append(toned(f"✗ {one_line(line, most)}", "bad"))
    return lines


class AddForm(FormWithWarnings):
    """Saves a case and clears itself for the next one. If it was opened with a draft, it closes after saving."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+z", "undo", priority=True)]
    keys = "Enter next field · Ctrl+S save, next case · Ctrl+Z undo · Esc close"

    def __init__(
        self,
        editor: AsyncCaseEditor,
        snapshot: CaseSnapshot,
        start: CaseDraft | None = None,
        waiting: str | None = None,
    ) -> None:
        super().__init__(editor, snapshot, start or CaseDraft({"labelled_by": editor.labeller(snapshot)}))
        self._once = start is not None
        self._waiting = waiting
        self.split.chosen = self.start.split is not None
        self.must_pass.chosen = self.start.must_pass
        self._saved: list[CaseDraft] = []
        self._receipts: list[list[Content]] = []
        self._count()
        if waiting:  # Its input is there already, so typing must not land in it.
            other_fields = [at for at, field in enumerate(self.fields) if field.role != "input"]
            self.first = min(other_fields, default=0)
        if self._once:
            self.keys = "Enter next field · Ctrl+S save · Esc close"

    async def submit(self, force: bool) -> None:
        typed = self.draft
        self.say(toned("Saving…", "muted"))
        draft, _ = await asyncio.to_thread(lambda: self.settled(self.editor.blocking.snapshot(), typed))
        if typed == self.shown_for:
            draft = CaseDraft(draft.cells, typed.split, typed.must_pass)  # Save the split that the user saw.
        done = await self.editor.apply(lambda now: changes.add(now, draft, force=force, waiting=self._waiting))
        if self.labeller.value in LABELLERS:
            self.editor.choose_labeller(self.snapshot, self.labeller.value)
        if self._once:
            self.dismiss(done)
            return
        self._learn_choices(draft)
        self._saved.append(draft)
        if self.suggester.ready:
            self.suggester.learn()
        self.start = CaseDraft({"labelled_by": self.labeller.value})
        self.refill(self.start)
        self._receipts.append(self.receipt(draft.cells, done))
        self._count()
        self._tell()
        if self.editor.has_systems and (draft.must_pass or not self.snapshot.checker.is_holdout(draft.split)):
            self.run_worker(self._show_answers(draft))

    def _learn_choices(self, draft: CaseDraft) -> None:
        """A saved case's new values are completed from now on."""
        for field in self.fields:
            control = self.controls[field.key]
            value = draft.cells.get(field.key)
            if isinstance(control, ValueInput) and value and value not in control.choices:
                control.choices = sorted([*control.choices, value])

    def _count(self) -> None:
        added = f" · {len(self._saved):,} added" if self._saved else ""
        self.heading = f"Add a case to {self.snapshot.suite.name}{added}"
        self.retitle()

    def _tell(self, *more: Content) -> None:
        """The last case, below as many of those before it as there is room for."""
        last = [*self._receipts[-1], *more]
        room = max(0, _LISTED - len(last))
        start = max(0, len(self._receipts) - 1 - room)
        earlier = [toned(lines[0].plain, "muted") for lines in self._receipts[start:-1]]
        self.say(*earlier, *last)

    async def _show_answers(self, draft: CaseDraft) -> None:
        view = await self.answers(draft)
        if view and self._saved and self._saved[-1] is draft:
            # If the case is undone and saved again, it must say that the user has seen its answers.
            cells = {**draft.cells, ORIGIN: draft.cells.get(ORIGIN) or "answer"}
            self._saved[-1] = CaseDraft(cells, draft.split, draft.must_pass)
            warnings = [toned(f"! {caution.message}", "warn") for caution in try_draft.answer_cautions(draft, view)]
            self._tell("  " + Content("   ").join(_answer_contents(view, 70)), *warnings)

    async def action_undo(self) -> None:
        """Takes back typing if there is some, and else the last case, which returns to the form."""
        await caught_up(self.focused)
        if self.typed:
            box = self.control
            if isinstance(box, TextBox):
                box.undo()
            return
        with self.complaining():
            before = self.editor.blocking.added
            done = await self.editor.undo()
            if self.editor.blocking.added < before and self._saved:
                self.refill(self._saved.pop())
                self._receipts.pop()
                self._count()
            self.say(*self.done_lines(done))


class EditForm(FormWithWarnings):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f8", "delete", priority=True)]
    keys = "Enter next field · Ctrl+S save · F8 delete · Esc close"

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot, id: str, start: CaseDraft) -> None:
        super().__init__(editor, snapshot, start)
        self._case = id
        self.heading = f"Change {id}"
        self.split.chosen = True
        self.must_pass.chosen = True

    def settled(self, snapshot: CaseSnapshot, draft: CaseDraft) -> tuple[CaseDraft, str]:
        return draft, ""

    def cautions_of(self, snapshot: CaseSnapshot, draft: CaseDraft) -> list[DraftWarning]:
        return changes.new_cautions(snapshot, self._case, self.start, draft)

    async def submit(self, force: bool) -> None:
        self.say(toned("Saving…", "muted"))
        edit = partial(changes.edit, id=self._case, before=self.start, after=self.draft, force=force)
        try:
            self.dismiss(await self.editor.apply(edit))
        except NeedsReason as needs:
            self.run_worker(self._close_after(apply_with_reason(self.shell, self.editor, edit, needs.impact)))

    def action_delete(self) -> None:
        delete = partial(changes.delete, ids=[self._case])
        self.run_worker(self._close_after(preview_and_apply(self.shell, self.editor, delete, f"Delete {self._case}")))

    async def _close_after(self, asking: Awaitable[Done | None]) -> None:
        self.say()
        with self.complaining():
            done = await asking
            if done:
                self.dismiss(done)


class TryForm(CaseForm):
    brief = True
    heading = "Try an input: say what you expect first"
    keys = "Enter next field · Ctrl+S ask the systems · Esc close"

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot) -> None:
        super().__init__(editor, snapshot, CaseDraft({ORIGIN: "answer", "labelled_by": editor.labeller(snapshot)}))

    @property
    def typed(self) -> bool:
        return False

    async def submit(self, force: bool) -> None:
        draft = form.checked(self.snapshot, form.completed(self.snapshot, self.draft.cells))
        self.say(toned("Asking…", "muted"))
        self.run_worker(self._ask(draft), exclusive=True)

    async def _ask(self, draft: CaseDraft) -> None:
        with self.complaining():
            try:
                view, reasons = await self.editor.ask(try_draft.answers_with_reasons, draft, spend=False)
            except NeedsApproval as needed:
                self.say()
                asks = Confirm("Try this input", needed.cost.statement, "asks them")
                if needed.paid and not await self.app.push_screen_wait(asks):
                    return
                self.say(toned("Asking…", "muted"))
                view, reasons = await self.editor.ask(try_draft.answers_with_reasons, draft, spend=True)
            lines = _tried_lines(view, reasons)
            self.say(*lines)
            question = toned(f"No score has changed. {try_draft.keep_question(draft)}")
            message = Content("\n").join([*lines, Content(), question])
            if await self.app.push_screen_wait(Confirm("The systems' answers", message, "keeps it")):
                await self._keep(draft)

    async def _keep(self, draft: CaseDraft) -> None:
        """A draft with warnings goes to the full form, which has their remedies."""
        snapshot = await self.editor.snapshot()
        if await asyncio.to_thread(snapshot.checker.cautions, draft):
            done = await self.app.push_screen_wait(AddForm(self.editor, snapshot, draft))
        else:
            done = await self.editor.apply(lambda now: changes.add(now, draft))
        if done:
            self.dismiss(done)


def _tried_lines(view: CaseView, reasons: list[Reason] | None) -> list[Content]:
    lines = _answer_contents(view, 2000)
    if view.expected:
        lines.insert(0, toned(f"  expected {view.expected}"))
    if reasons is None:
        return lines
    text = highlighted(toned(one_line(view.text, 500)), reasons)
    return [text, *lines, *reason_contents(reasons)]
