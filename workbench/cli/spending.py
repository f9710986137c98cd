"""States a command's paid calls before the first one, and asks where it can. `run/spending.py` counts them.

In a terminal, a command waits for a yes unless it is given --spend. Without a terminal, a command that only runs the
gate goes on, as `gate` itself does. An analysis may take many times as many calls, so it stops.
"""

import sys
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.cli.output import confirm, state_cost
from workbench.systems.cost import Cost
from workbench.systems.job import Job

Spend = Annotated[bool, typer.Option("--spend", help="Make paid calls without asking you first.")]


def ask_before_paying(job: Job, spend: bool, *, needs_yes: bool = False, remark: str = "") -> None:
    """With `needs_yes`, the job stops if there is no terminal to ask in. `remark` is said after the cost."""

    def consent(cost: Cost) -> None:
        statement = f"{cost.statement} {remark}".rstrip()
        if spend or not (needs_yes or sys.stdin.isatty()):
            state_cost(statement)
        elif not sys.stdin.isatty():
            raise InputError(f"{statement} Give --spend to go on.")
        elif not confirm(f"{statement} Go on?"):
            raise typer.Exit(2)

    job.spend = True
    job.consent = consent
