"""The options and the output that the commands which change cases share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from workbench.base.words import printable
from workbench.cli.output import say, say_json
from workbench.suite.find import find_suite

if TYPE_CHECKING:
    from workbench.editing.editor import CaseEditor, Done

Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="COLUMN=VALUE", help="A value of the case. Repeat it for more.")
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Write despite a leak, a duplicate or an unknown label. The ledger notes it."),
]
ReasonOption = Annotated[
    str,
    typer.Option(metavar="TEXT", show_default=False, help="Why. Needed if the change turns the verdict to PASS."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and write nothing.")]
LabelledBy = Annotated[Literal["person", "model", "vendor"] | None, typer.Option(help="Who gives the labels.")]


def editor_named(suite: str | None) -> CaseEditor:
    from workbench.editing.editor import CaseEditor

    return CaseEditor(find_suite(suite))


def print_change(done: Done, as_json: bool = False) -> None:
    if as_json:
        data = {
            "format": 1,
            "written": done.written,
            "cases": done.ids,
            "message": done.message,
            "notes": done.notes,
            **done.figures,
            "impact": done.impact and done.impact.data,
        }
        say_json(data)
    else:
        say(printable("\n  ".join([done.message, *done.details])))


@contextmanager
def exit_if_refused(as_json: bool = False) -> Iterator[None]:
    """If the change needs --force or --reason, says so and exits with code 1."""
    from workbench.editing.editor import NeedsReason
    from workbench.editing.proposal import Refused

    try:
        yield
        return
    except Refused as refused:
        cautions = refused.cautions
        found = [{"kind": each.kind, "cases": each.others, "message": each.message} for each in cautions]
        data: dict[str, object] = {"findings": found}
        lines = [caution.message for caution in cautions[:20]]
        lines.append("--force writes it anyway, and the ledger notes that.")
    except NeedsReason as needs:
        data = {"impact": needs.impact.data, "needs": "--reason"}
        lines = [
            *needs.impact.summary_lines,
            "Say why with --reason. The ledger keeps it, and reports show it beside the verdict.",
        ]
    if as_json:
        say_json({"format": 1, "written": False, **data})
    else:
        say(printable("\n  ".join(["Nothing was written.", *lines])))
    raise typer.Exit(1)
