"""Commands that may ask a system many times over say what that costs, and wait."""

import sys
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.systems.source import Job, NeedsApproval

T = TypeVar("T")

Spend = Annotated[bool, typer.Option("--spend", help="Ask a paid or slow system without asking you first.")]


def cost_of(needed: NeedsApproval) -> str:
    further = f", plus any for {needed.further}" if needed.further else ""
    return f"The {needed.cause}, and this takes at least {count(needed.calls, 'call')}{further}."


def approved(job: Job, spend: bool, work: Callable[[], T]) -> T:
    """Does the work. If that needs a paid or slow system, it goes on only with `spend` or the user's yes."""
    job.spend = spend
    try:
        return work()
    except NeedsApproval as needed:
        cost = cost_of(needed)
    if not (sys.stdin.isatty() and typer.confirm(f"{cost} Go on?", err=True)):
        raise InputError(f"{cost} Give --spend to go on.")
    job.spend = True
    job.cancelled.clear()
    return work()
