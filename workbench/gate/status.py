"""The statuses of a line and of a gate, and their order."""

from collections.abc import Iterable
from typing import Literal, TypeVar

Status = Literal["pass", "fail", "undecided", "skipped", "reported"]
Verdict = Literal["pass", "fail", "undecided"]
_S = TypeVar("_S", bound=str)

RANK = {status: rank for rank, status in enumerate(("fail", "error", "undecided", "pass", "reported", "skipped"))}
"""Worst first. `error` is the verdict of a suite that could not be run."""
BLOCKING = ("fail", "undecided")
"""A line with one of these keeps the gate from passing."""


def worst(statuses: Iterable[_S]) -> _S:
    return min(statuses, key=RANK.__getitem__)
