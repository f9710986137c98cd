"""Asks the user for whatever the flags left out."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, TypeVar

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.storage import decode, read_bytes
from workbench.cases.cells import number
from workbench.systems.job import Job

Parsed = TypeVar("Parsed")
DECLINED = "none"
MOST_QUESTIONS = 5


class Terminal(Protocol):
    """The command line implements this, since this package may not import its tables, colours and progress bars."""

    interactive: bool
    """Whether a person is there to answer questions."""

    def say(self, text: str, tone: str | None = None) -> None: ...

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None: ...

    def prompt(self, question: str, proposal: str | None) -> str: ...

    def confirm(self, question: str, proposal: bool | None) -> bool: ...

    def busy(self, doing: str) -> AbstractContextManager[object]: ...

    def job(self) -> AbstractContextManager[Job]: ...


def answer_to(
    terminal: Terminal, question: str, flag: str, given: str | None, proposal: str | None, read: Callable[[str], Parsed]
) -> Parsed:
    """The flag's value, else the user's answer, else the proposal. `read` parses it, or raises an `InputError`."""
    while given is None and terminal.interactive:
        try:
            return read(terminal.prompt(question, proposal).strip())
        except InputError as error:
            terminal.say(f"  {error}", "fail")
    text = proposal if given is None else given
    if text is None:
        raise InputError(f"{question}? Say with {flag}.")
    return read(text.strip())


def required_number(text: str) -> float:
    """Accepts 0.8, 0,8 and 80%."""
    found = number(text)
    if found is None:
        raise InputError(f"{text!r} is not a number.")
    return found


def share_of(text: str) -> float:
    share = required_number(text)
    if not 0 < share < 1:
        raise InputError("The holdout's share lies between 0 and 1, such as 0.3 or 30%.")
    return share


def optional(read: Callable[[str], Parsed]) -> Callable[[str], Parsed | None]:
    """Like `read`, but an empty answer or `none` gives None."""

    def read_or_decline(text: str) -> Parsed | None:
        if text.lower() in ("", DECLINED):
            return None
        return read(text)

    return read_or_decline


class LimitedQuestions:
    """A terminal at which somebody who only presses Enter is asked five questions at most.

    A later question takes its proposal, and says so. Typing an answer does not count, since it may lead to more.
    One of the five is kept for the input, so that no column is left out of it unasked.
    """

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self.interactive = terminal.interactive
        self._proposals_taken = 0
        self._kept_for_input = 1
        self._asked: set[str] = set()

    @property
    def left(self) -> int:
        return MOST_QUESTIONS - self._proposals_taken - self._kept_for_input

    def release_input_question(self) -> None:
        """The input is the next question, or needs none."""
        self._kept_for_input = 0

    def say(self, text: str, tone: str | None = None) -> None:
        self._terminal.say(text, tone)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self._terminal.table(header, rows)

    def busy(self, doing: str) -> AbstractContextManager[object]:
        return self._terminal.busy(doing)

    def job(self) -> AbstractContextManager[Job]:
        return self._terminal.job()

    def prompt(self, question: str, proposal: str | None) -> str:
        # A question comes again if its answer was refused, and only a person can give another.
        is_new = question not in self._asked
        self._asked.add(question)
        if is_new and proposal is not None and self.left <= 0:
            self.say(f"{question}: {proposal}", "warn")
            return proposal
        answer = self._terminal.prompt(question, proposal)
        if answer == proposal:
            self._proposals_taken += 1
        return answer

    def confirm(self, question: str, proposal: bool | None) -> bool:
        if proposal is not None and self.left <= 0:
            word = "Yes" if proposal else "No"
            self.say(f"{question} {word}", "warn")
            return proposal
        answer = self._terminal.confirm(question, proposal)
        if answer == proposal:
            self._proposals_taken += 1
        return answer


def label_list(text: str) -> dict[str, str]:
    """Each label with its meaning. In a file, a meaning may follow after a colon, an equals sign or a tab."""
    if os.path.isfile(text):
        lines = decode(read_bytes(Path(text), text, limits.SUITE_BYTES), text).splitlines()
    elif text.endswith((".txt", ".csv", ".tsv")):
        raise InputError("no such file", text)
    else:
        lines = text.split(",")
    labels = {}
    seen = set()
    for line in filter(str.strip, lines):
        name, *meaning = re.split(r": |=|\t", line, maxsplit=1)
        name = name.strip()
        if not name or name.casefold() in seen:
            raise InputError("Each label needs a name, and may be listed only once.")
        seen.add(name.casefold())
        labels[name] = "".join(meaning).strip()
    return labels
