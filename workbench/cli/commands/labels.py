from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.cli import options
from workbench.cli.editing import DryRun, ReasonOption, editor_named, exit_if_refused, print_change
from workbench.cli.output import say, say_json, watched_job

if TYPE_CHECKING:
    from workbench.editing.editor import Propose
    from workbench.editing.snapshot import CaseSnapshot


def command(
    suite: options.SuiteName = None,
    rename: Annotated[str | None, typer.Option(metavar="OLD=NEW", help="Rename a label everywhere.")] = None,
    merge: Annotated[str | None, typer.Option(metavar="A,B=NEW", help="Make labels one. Needs --reason.")] = None,
    field: Annotated[str | None, typer.Option(metavar="NAME", help="Rename or merge in this `also` field.")] = None,
    means: Annotated[
        list[str] | None, typer.Option(metavar="LABEL=TEXT", help="Describe a label, or add one. Repeat it for more.")
    ] = None,
    requeue: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Queue its cases to be labelled again, to split it.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="ID=LABEL", help="Relabel a case. Repeat it for more.")
    ] = None,
    suspects: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="List the N cases whose label is likeliest to be wrong.")
    ] = None,
    reason: ReasonOption = "",
    dry_run: DryRun = False,
    force: Annotated[bool, typer.Option("--force", help="Let --set give a label that is not on the list.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """List, rename, merge or split labels, and find wrong ones."""
    from workbench.editing import label_changes

    if sum(given is not None for given in (rename, merge, means, requeue, settings, suspects)) > 1:
        raise InputError("Give only one of --rename, --merge, --means, --requeue, --set and --suspects.")
    if field and not (rename or merge):
        raise InputError("--field goes with --rename or --merge.")
    editor = editor_named(suite)
    propose: Propose
    if rename is not None:
        old, new = _pair(rename, "--rename takes OLD=NEW")
        propose = partial(label_changes.rename, old=old, new=new, reason=reason, field=field)
    elif merge is not None:
        old, new = _pair(merge, "--merge takes A,B=NEW")
        why = "a dry run needs no reason" if dry_run else reason
        propose = partial(label_changes.merge, labels=old.split(","), new=new, reason=why, field=field)
    elif means is not None:
        parts = [meaning.partition("=") for meaning in means]
        propose = partial(label_changes.describe, meanings={label: text for label, _, text in parts})
    elif requeue is not None:
        propose = partial(label_changes.requeue, label=requeue)
    elif settings:
        labels = dict(_pair(setting, "--set takes ID=LABEL") for setting in settings)
        if len(labels) < len(settings):
            raise InputError("--set names a case twice.")
        propose = partial(label_changes.set_labels, labels=labels, force=force)
    elif suspects:
        return _show_suspects(editor.snapshot(), suspects, as_json)
    else:
        return _show_labels(editor.snapshot(), as_json)
    with exit_if_refused(as_json):
        return print_change(editor.apply(propose, reason, dry_run=dry_run), as_json)


def _pair(text: str, usage: str) -> tuple[str, str]:
    left, _, right = (part.strip() for part in text.partition("="))
    if not (left and right):
        raise InputError(f"{usage}, not {one_line(text, 60)!r}.")
    return left, right


def _show_labels(snapshot: CaseSnapshot, as_json: bool) -> None:
    from workbench.editing.label_list import label_list
    from workbench.reports.labels import label_list_text

    entries = sorted(label_list(snapshot), key=lambda entry: entry.label.casefold())
    if as_json:
        say_json({"format": 1, "labels": entries})
    else:
        say(label_list_text(entries))


def _show_suspects(snapshot: CaseSnapshot, most: int, as_json: bool) -> None:
    from workbench.editing.suspects import find_suspects, still_suspect
    from workbench.reports.labels import suspects_text

    with watched_job() as job:
        found = still_suspect(snapshot, find_suspects(snapshot, job)).head(most)
    if as_json:
        say_json({"format": 1, "suspects": found.select("id", "label", "suggested").to_dicts()})
    else:
        say(suspects_text(snapshot, found))
