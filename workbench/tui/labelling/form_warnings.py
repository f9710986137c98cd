"""A form that warns while it is filled in. Each warning has a key that applies its remedy."""

from contextlib import suppress
from typing import ClassVar

from msgspec import structs
from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.base.errors import InputError
from workbench.editing import form, second_labels, try_draft
from workbench.editing.proposal import Refused
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import ORIGIN, CaseDraft, DraftWarning
from workbench.result.case_table import CaseView
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.labelling.fields import Radio
from workbench.tui.labelling.form import CaseForm, yes_or_none
from workbench.tui.text import key_name, toned
from workbench.tui.widgets.part import caught_up

_REDRAW_SECONDS = 0.1
_REMEDY_KEYS = ("ctrl+r", "f2", "f3", "f4")
_REMEDIES = {
    "dev": "puts it in dev",
    "holdout": "puts it in the holdout",
    "label": "takes that label",
    "dispute": "disputes that label instead",
    "optional": "makes it an ordinary case",
    "ordinary": "makes it an ordinary case",
    "discard": "drops what you typed",
    "correct": "goes to the entities",
}


def _warning_line(caution: DraftWarning, key: str) -> Content:
    if caution.blocks:
        warning = toned(f"✗ {caution.message} ", "bad")
    else:
        warning = toned(f"! {caution.message} ", "warn")
    return warning + toned(key_name(key), "accent").stylize("bold") + f" {_REMEDIES[caution.remedy]}."


class FormWithWarnings(CaseForm):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+o", "save(True)", priority=True),
        *(Binding(key, f"remedy({at})", priority=True) for at, key in enumerate(_REMEDY_KEYS)),
    ]

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot, start: CaseDraft) -> None:
        super().__init__(editor, snapshot, start)
        self.cautions: list[DraftWarning] = []
        self._answered: tuple[CaseDraft, list[DraftWarning]] | None = None
        self.shown_for: CaseDraft | None = None
        """The form as it was when the split that it shows was suggested."""
        self.answer_seen = False
        """Whether a warning has revealed a system's answer to this input."""

    def settled(self, snapshot: CaseSnapshot, draft: CaseDraft) -> tuple[CaseDraft, str]:
        """The draft with its split and must-pass flag filled in, and the reason for that split. Runs in a worker."""
        must_pass = draft.must_pass if self.must_pass.chosen else draft.cells.get(ORIGIN) == "failure"
        if self.answer_seen and not draft.cells.get(ORIGIN):
            draft = structs.replace(draft, cells={**draft.cells, ORIGIN: "answer"})
        if self.split.chosen:
            return CaseDraft(draft.cells, draft.split, must_pass), ""
        split, why = form.suggested_split(snapshot, draft.cells, must_pass)
        return CaseDraft(draft.cells, split, must_pass), why

    def cautions_of(self, snapshot: CaseSnapshot, draft: CaseDraft) -> list[DraftWarning]:
        return snapshot.checker.cautions(draft)

    def on_mount(self) -> None:
        self.look()

    def on_edited(self) -> None:
        self.look()

    def on_descendant_focus(self) -> None:
        self.look()

    def look(self) -> None:
        """Looks for warnings and a split, off the screen's thread. The search for the latest text wins."""
        typed = self.draft

        def search(job: Job) -> tuple[CaseSnapshot, CaseDraft, str, list[DraftWarning]]:
            snapshot = self.editor.blocking.snapshot()
            draft, why = self.settled(snapshot, typed)
            job.check()
            return snapshot, draft, why, self.cautions_of(snapshot, draft)

        def show(found: tuple[CaseSnapshot, CaseDraft, str, list[DraftWarning]]) -> None:
            if typed != self.draft:
                self.look()
                return
            self.snapshot, draft, why, cautions = found
            note = f"suggested: {why}" if why else ""
            self.split.put(draft.split, note)
            self.must_pass.put(yes_or_none(draft.must_pass))
            self.shown_for = self.draft
            self.warn([*cautions, *self._from_answers(draft)])

        if typed != self.shown_for and not self.split.chosen:
            # A quick search ends before this is drawn, so the split does not flicker.
            self.split.outdated = True
            self.set_timer(_REDRAW_SECONDS, self.split.refresh)
        self.background.start("warnings", search, show, self.complain)

    def _from_answers(self, draft: CaseDraft) -> list[DraftWarning]:
        """The systems are asked only once the label has been given and left, so that they cannot sway it."""
        graded = [field.key for field in self.fields if field.role != "slice"]
        asked = CaseDraft({key: draft.cells.get(key) for key in (*graded, ORIGIN)}, None, draft.must_pass)
        if self._answered and self._answered[0] == asked:
            return self._answered[1]
        label = self.snapshot.cases.label_column
        has_label = label is None or draft.cells.get(label)
        has_moved_on = list(self.controls)[self.at] not in graded
        if not (has_label and has_moved_on and self.editor.has_systems):
            return []
        if try_draft.worth_trying(draft, self.snapshot.checker.is_holdout(draft.split)):
            self._answered = asked, []
            self.run_worker(self._ask(asked, draft))
        return []

    async def answers(self, draft: CaseDraft) -> CaseView | None:
        """The systems' answers, unless they would cost money."""
        with self.complaining(), suppress(InputError, NeedsApproval):
            return await self.editor.ask(try_draft.answers_to, draft, spend=False)
        return None

    async def _ask(self, asked: CaseDraft, draft: CaseDraft) -> None:
        view = await self.answers(draft)
        if view and self._answered and self._answered[0] is asked:
            self._answered = asked, try_draft.answer_cautions(draft, view)
            self.answer_seen = True
            self.look()

    def warn(self, cautions: list[DraftWarning]) -> None:
        if cautions == self.cautions:
            return
        self.cautions = cautions
        lines = [_warning_line(caution, key) for caution, key in zip(cautions, _REMEDY_KEYS, strict=False)]
        self.cautions_view.update(Content("\n").join(lines))

    def complain(self, error: BaseException) -> None:
        if not isinstance(error, Refused):
            super().complain(error)
            return
        self.warn([*error.cautions, *(caution for caution in self.cautions if not caution.blocks)])
        self.refuse(toned("Not saved. Ctrl+O saves it anyway, and the ledger notes that.", "strong"))

    async def action_remedy(self, at: int) -> None:
        await caught_up(self.focused)
        if at >= len(self.cautions):
            return
        caution = self.cautions[at]
        label = self.snapshot.cases.label_column or ""
        self.say()
        match caution.remedy:
            case "dev" | "holdout":
                self.split.choose(self.snapshot.split_named(caution.remedy))
            case "label":
                self.controls[label].put(caution.label)
            case "optional":
                self.must_pass.choose(None)
            case "ordinary":
                self.origin.choose("answer")
            case "correct":
                key = next(field.key for field in self.fields if field.kind.quotes_input)
                self.go_to(list(self.controls).index(key))
            case "discard":
                self.refill(self.start)
            case "dispute":
                with self.complaining():
                    await self._dispute(caution.others[0], self.controls[label].value or "")
        self.look()

    async def _dispute(self, id: str, label: str) -> None:
        who = self.labeller.value
        if who is None:
            raise InputError("Say first who gives this label, under `labelled by`.")
        done = await self.editor.apply(lambda now: second_labels.give(now, id, label, who))
        self.refill(self.start)
        self.say(*self.done_lines(done))

    def refill(self, draft: CaseDraft) -> None:
        values = {
            **draft.cells,
            "split": draft.split or self.split.value,
            "must_pass": yes_or_none(draft.must_pass),
        }
        for key, control in self.controls.items():
            if not isinstance(control, Radio) or values.get(key) in control.options:
                control.put(values.get(key))
        self.split.chosen = draft.split is not None
        self.must_pass.chosen = draft.split is not None
        self._answered = None
        self.answer_seen = False
        self.warn([])
        self.go_to(0)
        self.look()
