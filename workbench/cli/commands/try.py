import sys
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import printable
from workbench.cli import options
from workbench.cli.editing import Force, Settings, editor_named, exit_if_refused, print_change
from workbench.cli.output import say, say_json, watched_job


def command(
    suite: options.SuiteName = None,
    text: Annotated[str | None, typer.Argument(metavar="[INPUT]", help="The input. Prompts in a terminal.")] = None,
    settings: Settings = None,
    expect: Annotated[str | None, typer.Option(metavar="LABEL", help="The answer that you expect.")] = None,
    keep: Annotated[
        bool | None,
        typer.Option("--keep/--no-keep", help="Keep it as a dev case. Prompts in a terminal.", show_default=False),
    ] = None,
    force: Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Ask both systems about one new input.

    You first say which answer you expect. No score changes unless you keep the case.
    """
    from workbench.editing import changes, form, try_draft
    from workbench.hygiene.draft_check import ORIGIN
    from workbench.reports.layout import paint
    from workbench.reports.rules import reasons_data, reasons_text
    from workbench.run.pipeline import Pipeline

    editor = editor_named(suite)
    snapshot = editor.snapshot()
    cells, fields = form.parsed(snapshot, settings or []), form.fields_of(snapshot)
    prompts = sys.stdin.isatty() and not as_json
    if text is not None:
        if not (inputs := [field.key for field in fields if field.role == "input" and field.key not in cells]):
            raise InputError("The input is given twice, or the suite has no `input`.")
        cells |= dict.fromkeys(inputs) | {inputs[-1]: text}
    if expect is not None:
        if not (keys := [field.key for role in ("label", "expected") for field in fields if field.role == role]):
            raise InputError("This suite has no `label`, so --expect has no column to go to. Use --set.")
        cells[keys[0]] = expect
    for field in fields:
        if field.key not in cells and field.role != "slice" and field.key != "group":
            choices = f" ({', '.join(field.choices)})" if 0 < len(field.choices) <= 12 else ""
            lead = "" if field.role == "input" else "Expected "
            if prompts:
                cells[field.key] = typer.prompt(printable(lead + field.key + choices), "", show_default=False, err=True)
            elif field.role == "label":
                raise InputError("Say what you expect before you see the answers: --expect LABEL.")
    draft = form.checked(snapshot, form.completed(snapshot, cells | {ORIGIN: "answer"}))
    with Pipeline(editor.path) as pipeline, watched_job() as job:
        view, reasons = try_draft.answers_with_reasons(pipeline, draft, job)
    if not as_json:
        say(printable(f"  expected {view.expected}") if view.expected else "")
        for right, line in try_draft.answer_lines(view):
            say(paint(printable(f"{'✓' if right else '✗'} {line}"), "pass" if right else "fail"))
        if reasons is not None:
            say(reasons_text(view.text, reasons))
    kept = None
    if keep or (keep is None and prompts and typer.confirm(try_draft.keep_question(draft), err=True)):
        with exit_if_refused(as_json):
            kept = editor.apply(lambda now: changes.add(now, draft, force=force, confirmed=False))
    if as_json:
        answers = {"expected": view.expected, "candidate": view.candidate, "baseline": view.baseline}
        decided_by = None if reasons is None else reasons_data(reasons)
        say_json({"format": 1, **answers, "decided_by": decided_by, "kept": kept and kept.ids[0]})
    elif kept:
        print_change(kept)
    elif not prompts:
        say(paint("  No score has changed. --keep adds it to dev.", "dim"))
