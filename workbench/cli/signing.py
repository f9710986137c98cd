"""Gets the reason and the role that an entry in the ledger needs, from options or from a prompt."""

import sys
from typing import Annotated

import typer

from workbench.base.errors import InputError

SignedReason = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Why. Prompts in a terminal.")]
Role = Annotated[str | None, typer.Option("--role", metavar="ROLE", help="In what role, such as release owner.")]


def require(reason: str | None, role: str | None) -> None:
    """Without a terminal to prompt in, refuses at once if either is missing."""
    given = {"--reason": reason or "", "--role": role or ""}
    missing = [flag for flag, text in given.items() if not text.strip()]
    if missing and not sys.stdin.isatty():
        raise InputError(f"Give {' and '.join(missing)}: the ledger records why, and in what role.")


def prompt_if_missing(reason: str | None, role: str | None) -> tuple[str, str]:
    require(reason, role)
    try:
        return reason or typer.prompt("Reason"), role or typer.prompt("Your role")
    except typer.Abort:
        raise InputError("Stopped. Nothing was written.") from None
