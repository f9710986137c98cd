"""The three uses of the form: to add cases, to change one, and to try an input."""

import asyncio
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.base.words import one_line
from workbench.editing import changes, form, try_draft
from workbench.editing.editor import CaseEditor, CaseSnapshot, Done
from workbench.editing.labeller import LABELLERS
from workbench.hygiene.guard import ORIGIN, CaseDraft, Caution
from workbench.result.case_table import CaseView
from workbench.tui.dialogs import Confirm
from workbench.tui.labelling.async_editor import AsyncCaseEditor, caught_up
from workbench.tui.labelling.fields import Prose, Word
from workbench.tui.labelling.form import CaseForm
from workbench.tui.labelling.warned import WarnedForm
from workbench.tui.text import toned

_LISTED = 4  # lines
_UNKNOWN = "No system runs here, so it then counts as a failure"


def answer_lines(view: CaseView, most: int = 150) -> list[Content]:
    return [
        toned(f"{'✓' if right else '✗'} {one_line(line, most)}", "good" if right else "bad")
        for right, line in try_draft.answer_lines(view)
    ]


class AddForm(WarnedForm):
    """Saves and starts the next. Given a draft, it closes once that is saved."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+z", "undo", priority=True)]
    keys = "Enter next field · Ctrl+S save, next case · Ctrl+Z undo · Esc close"

    def __init__(
        self, clerk: AsyncCaseEditor, shelf: CaseSnapshot, start: CaseDraft | None = None, waiting: str | None = None
    ) -> None:
        super().__init__(clerk, shelf, start or CaseDraft({"labelled_by": clerk.labeller(shelf)}))
        self._once, self._waiting = start is not None, waiting
        self.split.chosen, self.must_pass.chosen = self.start.split is not None, self.start.must_pass
        self._saved: list[CaseDraft] = []
        self._receipts: list[list[Content]] = []
        self._count()
        if self._once:
            self.keys = "Enter next field · Ctrl+S save · Esc close"

    async def submit(self, force: bool) -> None:
        typed = self.draft

        def add(desk: CaseEditor) -> tuple[CaseDraft, Done]:
            draft, _ = self.settled(desk.shelf(), typed)
            return draft, changes.add(desk, draft, force=force, waiting=self._waiting)

        self.say(toned("Saving…", "muted"))
        draft, done = await self.clerk.write(add)
        self.clerk.added += 1
        if self.labeller.value in LABELLERS:
            self.clerk.choose_labeller(self.shelf, self.labeller.value)
        if self._once:
            self.dismiss(done)
            return
        for field in self.fields:
            control, value = self.controls[field.key], draft.cells.get(field.key)
            if isinstance(control, Word) and value and value not in control.choices:
                control.choices = sorted([*control.choices, value])
        self._saved.append(draft)
        self.start = CaseDraft({"labelled_by": self.labeller.value})
        self.refill(self.start)
        self._receipts.append(self.receipt(draft.cells, done))
        self._count()
        self._tell()
        if self.clerk.session and (draft.must_pass or not self.shelf.guard.is_holdout(draft.split)):
            self.run_worker(self._show_answers(draft))

    def _count(self) -> None:
        self.heading = f"Add a case to {self.shelf.suite.name}" + (
            f" · {len(self._saved):,} added" if self._saved else ""
        )
        self.retitle()

    def _tell(self, *more: Content) -> None:
        """The last case, below as many of those before it as there is room for."""
        last = [*self._receipts[-1], *more]
        earlier = [toned(lines[0].plain, "muted") for lines in self._receipts[:-1][-_LISTED:]]
        self.say(*earlier[max(0, len(earlier) + len(last) - _LISTED) :], *last)

    async def _show_answers(self, draft: CaseDraft) -> None:
        try:
            view = await self.clerk.answers(draft)
        except Exception as error:
            self.complain(error)
            return
        if view and self._saved and self._saved[-1] is draft:
            # Should it be undone and saved again, its answers have been seen.
            cells = {**draft.cells, ORIGIN: draft.cells.get(ORIGIN) or "answer"}
            self._saved[-1] = CaseDraft(cells, draft.split, draft.must_pass)
            warnings = [toned(f"! {caution.message}", "warn") for caution in try_draft.answer_cautions(draft, view)]
            self._tell("  " + Content("   ").join(answer_lines(view, 70)), *warnings)

    async def action_undo(self) -> None:
        """Takes back typing if there is some, and else the last case, which returns to the form."""
        await caught_up(self.focused)
        if self.typed:
            if isinstance(prose := self.control, Prose):
                prose.undo()
            return
        try:
            adding = self.clerk.desk.last.startswith("added")
            done = await self.clerk.write(CaseEditor.undo)
        except Exception as error:
            self.complain(error)
            return
        if adding and self._saved:
            self.clerk.added -= 1
            self.refill(self._saved.pop())
            self._receipts.pop()
            self._count()
        self.say(*self.told(done))


class EditForm(WarnedForm):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f8", "delete", priority=True)]
    keys = "Enter next field · Ctrl+S save · F8 delete · Esc close"

    def __init__(self, clerk: AsyncCaseEditor, shelf: CaseSnapshot, id: str, start: CaseDraft) -> None:
        super().__init__(clerk, shelf, start)
        self._case, self.heading = id, f"Change {id}"
        self.split.chosen = self.must_pass.chosen = True

    def on_mount(self) -> None:
        if self.shelf.guard.is_holdout(self.start.split):
            known = "If it is failing, it counts on as a failure" if self.clerk.session else _UNKNOWN
            self.say(toned(f"Changing more than its rationale spends a holdout case. {known} until replaced.", "muted"))

    def settled(self, shelf: CaseSnapshot, draft: CaseDraft) -> tuple[CaseDraft, str]:
        return draft, ""

    def cautions_of(self, shelf: CaseSnapshot, draft: CaseDraft) -> list[Caution]:
        return changes.new_cautions(shelf, self._case, self.start, draft)

    async def submit(self, force: bool) -> None:
        self.say(toned("Saving…", "muted"))
        draft, result = self.draft, await self.clerk.result()
        self.dismiss(
            await self.clerk.write(lambda desk: changes.edit(desk, self._case, self.start, draft, result, force=force))
        )

    def action_delete(self) -> None:
        async def answered(yes: bool | None) -> None:
            try:
                if yes:
                    result = await self.clerk.result()
                    self.dismiss(await self.clerk.write(lambda desk: changes.delete(desk, [self._case], result)))
            except Exception as error:
                self.complain(error)

        self.app.push_screen(Confirm(f"Delete {self._case}", "Take this case out of its file?", "deletes"), answered)


class TryForm(CaseForm):
    brief = True
    heading = "Try an input: say what you expect first"
    keys = "Enter next field · Ctrl+S ask the systems · Esc close"

    def __init__(self, clerk: AsyncCaseEditor, shelf: CaseSnapshot) -> None:
        super().__init__(clerk, shelf, CaseDraft({ORIGIN: "answer", "labelled_by": clerk.labeller(shelf)}))

    @property
    def typed(self) -> bool:
        return False

    async def submit(self, force: bool) -> None:
        draft = form.checked(self.shelf, form.completed(self.shelf, self.draft.cells))
        self.say(toned("Asking…", "muted"))
        self.run_worker(self._ask(draft), exclusive=True)

    async def _ask(self, draft: CaseDraft) -> None:
        try:
            view = await self.clerk.ask(draft, spend=True)
            lines = [*([toned(f"  expected {view.expected}")] if view.expected else []), *answer_lines(view, 2000)]
            self.say(*lines)
            question = toned(f"No score has changed. {try_draft.keep_question(draft)}")
            message = Content("\n").join([*lines, Content(), question])
            if not await self.app.push_screen_wait(Confirm("The systems' answers", message, "keeps it")):
                return
            shelf = await self.clerk.shelf()
            if await asyncio.to_thread(shelf.guard.cautions, draft):
                done = await self.app.push_screen_wait(AddForm(self.clerk, shelf, draft))
            else:
                done = await self.clerk.write(lambda desk: changes.add(desk, draft))
            if done:
                self.dismiss(done)
        except Exception as error:
            self.complain(error)
