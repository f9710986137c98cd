"""The reason and the role that an entry of the ledger needs."""

import sys
from typing import Annotated

import typer

from workbench.base.errors import InputError

SignedReason = Annotated[str | None, typer.Option("--reason", metavar="TEXT", help="Why. Asked for in a terminal.")]
Role = Annotated[str | None, typer.Option("--role", metavar="ROLE", help="In what role, such as release owner.")]


def require(reason: str | None, role: str | None) -> None:
    """Where nobody can be asked, says what is missing before any time is spent."""
    missing = [flag for flag, text in (("--reason", reason), ("--role", role)) if not (text or "").strip()]
    if missing and not sys.stdin.isatty():
        raise InputError(f"Give {' and '.join(missing)}: the ledger records why, and in what role.")


def asked(reason: str | None, role: str | None) -> tuple[str, str]:
    require(reason, role)
    try:
        return reason or typer.prompt("Reason"), role or typer.prompt("Your role")
    except typer.Abort:
        raise InputError("Stopped. Nothing was written.") from None
