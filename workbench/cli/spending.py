"""Tells the user what a command will cost before it calls a paid system. In a terminal, it then waits for a yes.

Without a terminal, a command that only runs the gate goes on, as `gate` itself does. An analysis may take many times
as many calls, so it stops unless it is given --spend.
"""

import sys
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cli.output import confirm
from workbench.systems.source import Job, NeedsApproval

T = TypeVar("T")

Spend = Annotated[bool, typer.Option("--spend", help="Call a paid or slow system without asking you first.")]


def cost_of(needed: NeedsApproval) -> str:
    further = f", plus any for {needed.further}" if needed.further else ""
    return f"The {needed.cause}, and this takes at least {count(needed.calls, 'call')}{further}."


def require_consent(cost: str) -> None:
    if not sys.stdin.isatty():
        raise InputError(f"{cost} Give --spend to go on.")
    if not confirm(f"{cost} Go on?"):
        raise typer.Exit(2)


def approved(job: Job, spend: bool, analysis: Callable[[], T]) -> T:
    """Runs an analysis, which needs consent for a paid or a slow system."""
    return _try_for_free(job, spend, analysis, lambda needed: require_consent(cost_of(needed)))


def announced(job: Job, spend: bool, gate: Callable[[], T], remark: str = "") -> T:
    """Runs a gate, after stating the cost of any paid calls. Whatever the job does next may spend too."""

    def announce(needed: NeedsApproval) -> None:
        if needed.paid and sys.stdin.isatty():
            require_consent(cost_of(needed) + remark)
        elif needed.paid:
            typer.echo(cost_of(needed) + remark, err=True)

    result = _try_for_free(job, spend, gate, announce)
    job.spend = True
    return result


def _try_for_free(job: Job, spend: bool, work: Callable[[], T], before_spending: Callable[[NeedsApproval], None]) -> T:
    """A job that may not spend stops before its first costly call, and says how many calls it needs."""
    job.spend = spend
    try:
        return work()
    except NeedsApproval as needed:
        before_spending(needed)
    job.spend = True
    job.cancelled.clear()
    return work()
