import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.base.errors import InputError
from workbench.base.words import printable
from workbench.cli import options
from workbench.cli.editing import Force, Settings, editor_named, exit_if_refused, print_change
from workbench.cli.output import say, say_json, watched_job

if TYPE_CHECKING:
    from workbench.editing.form import FormField
    from workbench.result.case_table import CaseView

_MOST_CHOICES_SHOWN = 12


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
    cells = form.parsed(snapshot, settings or [])
    fields = form.fields_of(snapshot)
    prompts = sys.stdin.isatty() and not as_json
    if text is not None:
        cells |= _input_cells(fields, cells, text)
    if expect is not None:
        cells[_expected_column(fields)] = expect
    for field in fields:
        if field.key in cells or field.role == "slice" or field.key == "group":
            continue
        if prompts:
            cells[field.key] = _prompt_for(field)
        elif field.role == "label":
            raise InputError("Say what you expect before you see the answers: --expect LABEL.")
    draft = form.checked(snapshot, form.completed(snapshot, cells | {ORIGIN: "answer"}))
    with Pipeline(editor.path) as pipeline, watched_job() as job:
        view, reasons = try_draft.answers_with_reasons(pipeline, draft, job)
    if not as_json:
        _print_answers(view)
        if reasons is not None:
            say(reasons_text(view.text, reasons))
    if keep is None and prompts:
        keep = typer.confirm(try_draft.keep_question(draft), err=True)
    kept = None
    if keep:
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


def _input_cells(fields: "Sequence[FormField]", given: dict[str, str | None], text: str) -> dict[str, str | None]:
    """The text goes into the last input column that --set has not filled. The others stay empty."""
    keys = [field.key for field in fields if field.role == "input" and field.key not in given]
    if not keys:
        raise InputError("The input is given twice, or the suite has no `input`.")
    return dict.fromkeys(keys) | {keys[-1]: text}


def _expected_column(fields: "Sequence[FormField]") -> str:
    for role in ("label", "expected"):
        for field in fields:
            if field.role == role:
                return field.key
    raise InputError("This suite has no `label`, so --expect has no column to go to. Use --set.")


def _prompt_for(field: "FormField") -> str:
    question = field.key if field.role == "input" else f"Expected {field.key}"
    if 0 < len(field.choices) <= _MOST_CHOICES_SHOWN:
        question += f" ({', '.join(field.choices)})"
    return str(typer.prompt(printable(question), "", show_default=False, err=True))


def _print_answers(view: "CaseView") -> None:
    from workbench.editing.try_draft import answer_lines
    from workbench.reports.layout import paint

    heading = f"  expected {view.expected}" if view.expected else ""
    say(printable(heading))
    for right, line in answer_lines(view):
        if right:
            say(paint(printable(f"✓ {line}"), "pass"))
        else:
            say(paint(printable(f"✗ {line}"), "fail"))
