"""What the user said beforehand, and the way to ask for the rest."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.cases.cells import number
from workbench.suite.reading import PLAIN, ReadOptions
from workbench.systems.source import Job

T = TypeVar("T")
DECLINED = "none"


class InitOptions(Struct, frozen=True, kw_only=True):
    """The flags. None is not said, and the text `none` declines."""

    cases: Sequence[str] = ()
    reading: ReadOptions = PLAIN
    name: str | None = None
    input: str | None = None
    label: str | None = None
    labels: str | None = None
    also: str | None = None
    split: str | None = None
    split_column: str | None = None
    make_splits: str | None = None
    candidate: str | None = None
    model: str | None = None
    prompt: str | None = None
    key_env: str | None = None
    command: str | None = None
    checks: Sequence[str] = ()
    prediction: str | None = None
    score: str | None = None
    positive: str | None = None
    fallback: str | None = None
    threshold: float | None = None
    interpreter: str | None = None
    baseline_interpreter: str | None = None
    paid: bool | None = None
    run: bool | None = None
    baseline: str | None = None
    adopt: str | None = None
    bounds: Sequence[str] = ()
    workflow: bool | None = None
    install_from: str | None = None


class Terminal(Protocol):
    asks: bool
    """Somebody is there to answer."""

    def say(self, text: str, tone: str | None = None) -> None: ...

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None: ...

    def prompt(self, question: str, proposal: str | None) -> str: ...

    def confirm(self, question: str, proposal: bool | None) -> bool: ...

    def busy(self, doing: str) -> AbstractContextManager[object]: ...

    def working(self) -> AbstractContextManager[Job]: ...


def answer_to(
    terminal: Terminal, question: str, flag: str, given: str | None, proposal: str | None, read: Callable[[str], T]
) -> T:
    """The flag's value, else the user's answer, else the proposal. `read` refuses one with an `InputError`."""
    while given is None and terminal.asks:
        try:
            return read(terminal.prompt(question, proposal).strip())
        except InputError as error:
            terminal.say(f"  {error}", "fail")
    if (text := proposal if given is None else given) is None:
        raise InputError(f"{question}? Say with {flag}.")
    return read(text.strip())


def required_number(text: str) -> float:
    """As people type one: 0.8, 0,8 or 80%."""
    if (found := number(text)) is None:
        raise InputError(f"{text!r} is not a number.")
    return found


def share_of(text: str) -> float:
    if not 0 < (share := required_number(text)) < 1:
        raise InputError("The holdout's share lies between 0 and 1, such as 0.3 or 30%.")
    return share


def optional(read: Callable[[str], T]) -> Callable[[str], T | None]:
    return lambda text: None if text.lower() in ("", DECLINED) else read(text)
