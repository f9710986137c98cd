"""Asks the user for whatever the flags left out."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from workbench.base.errors import InputError
from workbench.cases.cells import number
from workbench.systems.source import Job

Parsed = TypeVar("Parsed")
DECLINED = "none"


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
    if (text := proposal if given is None else given) is None:
        raise InputError(f"{question}? Say with {flag}.")
    return read(text.strip())


def required_number(text: str) -> float:
    """Accepts 0.8, 0,8 and 80%."""
    if (found := number(text)) is None:
        raise InputError(f"{text!r} is not a number.")
    return found


def share_of(text: str) -> float:
    if not 0 < (share := required_number(text)) < 1:
        raise InputError("The holdout's share lies between 0 and 1, such as 0.3 or 30%.")
    return share


def optional(read: Callable[[str], Parsed]) -> Callable[[str], Parsed | None]:
    """Like `read`, but an empty answer or `none` gives None."""
    return lambda text: None if text.lower() in ("", DECLINED) else read(text)
