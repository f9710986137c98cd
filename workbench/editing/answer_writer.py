"""Writes an author's answers on another thread and in order, so that no key waits for the disk."""

import threading
from collections.abc import Callable

from workbench.base.errors import InputError, reportable
from workbench.base.owed_writes import start_write
from workbench.editing.editor import CaseEditor, Done, Propose


class Answer:
    def __init__(self, propose: Propose, reason: str = "") -> None:
        self.propose = propose
        self.reason = reason
        self.done: Done | None = None
        self.error: InputError | None = None
        """Why it could not be written. Both are None until that has been tried."""


class AnswerWriter:
    """The screen says which answers should stand, and the writer brings the files in step with that.

    To correct an earlier answer, it takes back that one and those after it, and writes them again.
    """

    def __init__(self, editor: CaseEditor, changed: Callable[[], object] = lambda: None) -> None:
        """`changed` is called on the writer's thread after each write."""
        self._editor = editor
        self._changed = changed
        self._wanted: list[Answer] = []
        self._tried: list[Answer] = []
        self._lock = threading.Lock()
        self._idle = threading.Event()
        self._idle.set()
        self.fault: InputError | None = None
        """Why the last answer could not be taken back. It and the answers before it still stand."""

    @property
    def answers(self) -> list[Answer]:
        return self._wanted

    @property
    def busy(self) -> bool:
        return not self._idle.is_set()

    @property
    def unwritten(self) -> int:
        return max(0, len(self._wanted) - len(self._tried))

    def add(self, answer: Answer) -> None:
        self._change(lambda answers: [*answers, answer])

    def remove(self, answer: Answer) -> None:
        self._change(lambda answers: [each for each in answers if each is not answer])

    def replace(self, old: Answer, new: Answer) -> None:
        self._change(lambda answers: [new if each is old else each for each in answers])

    def wait(self) -> None:
        self._idle.wait()

    def forget(self) -> None:
        """Puts the answers out of reach. Call it after any other change by the editor, once the writer is idle."""
        self._wanted = []
        self._tried = []

    def _change(self, edit: Callable[[list[Answer]], list[Answer]]) -> None:
        with self._lock:
            self._wanted = edit(self._wanted)
            self.fault = None
            if not self.busy:
                self._idle.clear()
                start_write(self._work)

    def _work(self) -> None:
        while self._step():
            self._changed()
        self._changed()

    def _step(self) -> bool:
        """Writes one answer or takes one back. Returns False once the files agree with the screen."""
        with self._lock:
            wanted = self._wanted
            # An answer that failed left no trace, so there is nothing to take back.
            tried = [answer for answer in self._tried if answer.done or answer in wanted]
            self._tried = tried
            if wanted == tried:
                self._idle.set()
                return False
        if wanted[: len(tried)] == tried:
            self._write(wanted[len(tried)])
        else:
            self._take_back(tried[-1])
        return True

    def _write(self, answer: Answer) -> None:
        try:
            answer.done = self._editor.apply(answer.propose, answer.reason)
        except BaseException as error:  # A Polars panic is not an Exception, and the later answers must still be saved.
            answer.error = reportable(error)
        self._tried.append(answer)

    def _take_back(self, answer: Answer) -> None:
        try:
            if answer.done and answer.done.written:
                self._editor.undo()
        except BaseException as error:
            with self._lock:
                self.fault = reportable(error)
                untried = [each for each in self._wanted if each not in self._tried]
                self._wanted = self._tried + untried
            return
        answer.done = None
        answer.error = None
        self._tried.pop()
