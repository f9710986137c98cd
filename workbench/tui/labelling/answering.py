"""What the card and the page share: answers are written in the background, and none is lost on leaving."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from textual import events
from textual.content import Content
from textual.message import Message

from workbench.base.words import count
from workbench.editing.answer_writer import Answer, AnswerWriter
from workbench.editing.editor import NeedsReason
from workbench.editing.labeller import LABELLERS
from workbench.editing.snapshot import CaseSnapshot
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.base_app import BaseApp
from workbench.tui.dialogs import Form, TextField
from workbench.tui.labelling.form_dialog import FormDialog
from workbench.tui.labelling.picker import letter_of
from workbench.tui.text import toned


class Written(Message):
    """The writer has written or taken back an answer."""


class AnsweringDialog(FormDialog):
    """Each key is handled whole before the next, and no dialog opens unasked. So a quick typist's keys never stray."""

    DEFAULT_CSS = "AnsweringDialog > #box { width: 130; max-height: 34; }"
    AUTO_FOCUS = ""

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot) -> None:
        super().__init__(editor, snapshot)
        self.writer = AnswerWriter(editor.blocking, self._tell_written)
        self.labeller = editor.labeller(snapshot)
        self._is_away = False
        """Another dialog is about to open or is open, so keys that were typed ahead mean nothing here."""
        self._typed_while_away: list[events.Key] = []
        self._warned_of: list[Answer] = []

    def _tell_written(self) -> None:
        with suppress(RuntimeError):  # The app may have ended while the last answers were written.
            self.post_message(Written())

    async def take(self, key: str, letter: str | None) -> None:
        raise NotImplementedError

    def draw(self) -> None:
        raise NotImplementedError

    def answer_replaced(self, old: Answer, new: Answer) -> None:
        """Called when an answer is tried again with a reason."""

    async def on_key(self, event: events.Key) -> None:
        event.stop()
        event.prevent_default()
        if self._is_away or not self.is_active:
            self._typed_while_away.append(event)
            return
        self._tell_app(lambda: [str(answer.error) for answer in self.failed])
        if self.has_said:
            self.say()
        with self.complaining():
            if event.key == "ctrl+l":
                self._next_labeller()
            else:
                await self.take(event.key, letter_of(event))
            self.draw()

    def _tell_app(self, unsaved: Callable[[], list[str]]) -> None:
        """Ctrl+C ends the app without leaving this dialog, and the user must still learn what was not saved."""
        assert isinstance(self.app, BaseApp)
        self.app.unsaved_answers = unsaved

    def _next_labeller(self) -> None:
        at = LABELLERS.index(self.labeller)
        self.labeller = LABELLERS[(at + 1) % len(LABELLERS)]
        self.editor.choose_labeller(self.snapshot, self.labeller)

    @property
    def box_width(self) -> int:
        """Until the first layout, this is the width that the box would have if it filled the screen."""
        return self.box.size.width or self.app.size.width - 4

    def away(self, task: Coroutine[Any, Any, object]) -> None:
        """Runs a task that may open another dialog."""

        async def run() -> None:
            with self.complaining():
                await task
            self._is_away = False
            if self.is_attached:
                self.draw()

        self._is_away = True
        self._typed_while_away = []
        self.run_worker(run())

    async def keys_typed_ahead(self) -> list[events.Key]:
        """The keys that came here since `away`. They were meant for the dialog that the caller must now open."""
        while self.message_queue_size:
            await asyncio.sleep(0)
        return self._typed_while_away

    async def all_written(self) -> None:
        await asyncio.to_thread(self.writer.wait)

    @property
    def failed(self) -> list[Answer]:
        return [answer for answer in self.writer.answers if answer.error]

    def fault_lines(self) -> list[Content]:
        lines = [toned(f"✗ {self.writer.fault}", "bad")] if self.writer.fault else []
        failed = self.failed
        if failed:
            is_waiting = isinstance(failed[-1].error, NeedsReason)
            why = "The change needs a reason, which you give on leaving." if is_waiting else failed[-1].error
            lines.append(toned(f"✗ {count(len(failed), 'answer')} not saved. {why}", "bad"))
        return lines

    async def leave(self) -> None:
        await self.all_written()
        await self._ask_for_reason()
        if self.failed and self.failed != self._warned_of:
            self._warned_of = self.failed
            self.say(toned("Esc again leaves without them.", "warn"))
            return
        self._tell_app(list)
        self.editor.look()
        self.dismiss(None)

    async def _ask_for_reason(self) -> None:
        waiting = []
        impacts = []
        for answer in self.failed:
            if isinstance(answer.error, NeedsReason):
                waiting.append(answer)
                impacts.append(answer.error.impact)
        if not waiting:
            return
        title = f"Give a reason for {count(len(waiting), 'new label')}"
        message = "\n".join([*impacts[0].summary_lines, "", "The ledger keeps it beside the verdict."])
        given = await self.shell.ask(Form(title, [TextField("reason", required=True)], message))
        if given:
            for old in waiting:
                new = Answer(old.propose, given["reason"])
                self.writer.replace(old, new)
                self.answer_replaced(old, new)
        await self.all_written()

    def by_whom(self) -> Content:
        unwritten = self.writer.unwritten
        saving = toned(f"saving {unwritten:,}… ", "warn") if unwritten > 1 else Content()
        return saving + toned("labelled by a ", "muted") + toned(self.labeller, "strong") + toned(" (Ctrl+L)", "muted")
