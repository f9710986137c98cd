from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs

from workbench.base.errors import InputError, suggest
from workbench.cli import options
from workbench.cli.editing import DryRun, ReasonOption, exit_if_refused, print_change
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.suite.find import find_suite
from workbench.suite.load import load_suite
from workbench.suite.overrides import Overrides
from workbench.systems.cost import NeedsApproval

if TYPE_CHECKING:
    from workbench.editing.audit import Audit
    from workbench.hygiene.finding import Finding
    from workbench.hygiene.finding_filter import FindingFilter
    from workbench.run.holdout_size import HoldoutSize
    from workbench.run.steps import CurrentRun


@options.overridable("cases", "input", "label", "also", "candidate")
def command(
    suite: options.SuiteName = None,
    fix: Annotated[
        str | None,
        typer.Option(metavar="KIND|ID", help="Fix a kind of finding, or one. `ids` repairs ids that are used twice."),
    ] = None,
    dismiss: Annotated[str | None, typer.Option(metavar="KIND|ID", help="Dismiss them. Needs --reason.")] = None,
    with_label: Annotated[
        str, typer.Option(metavar="LABEL", show_default=False, help="Only findings about this label.")
    ] = "",
    alike: Annotated[
        str,
        typer.Option(metavar="PERCENT", show_default=False, help="Only pairs at least this alike, or a range: 80-90."),
    ] = "",
    reason: ReasonOption = "",
    dry_run: DryRun = False,
    run: Annotated[bool, typer.Option(help="Run the systems, for the findings that need their answers.")] = True,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="List at most this many findings of a kind.")] = 5,
    as_json: options.AsJson = False,
    *,
    overrides: Overrides,
) -> None:
    """Find leaks, conflicts, duplicates and gaps in the cases, and say whether there are enough.

    It exits 1 on a leak or a conflict.
    """
    from workbench.editing import fixing
    from workbench.editing.editor import CaseEditor, Done
    from workbench.editing.merging import repair_ids
    from workbench.hygiene.finding_filter import FindingFilter
    from workbench.reports.hygiene import hygiene_data, hygiene_text

    path = find_suite(suite)
    if fix and dismiss:
        raise InputError("Give --fix or --dismiss, not both.")
    if dry_run and not (fix or dismiss):
        raise InputError("--dry-run goes with --fix or --dismiss.")
    wanted = FindingFilter(with_label, alike)
    notes = []
    if with_label or alike:
        notes.append(f"Only findings for: {wanted.words}.")
    if fix == "ids":
        said = repair_ids(load_suite(path, overrides), dry_run=dry_run)
        if dry_run:
            print_change(Done(f"Nothing was written. {said}", written=False), as_json)
            return
        notes.append(said)
        fix = None
    found, size, no_run = _examine(path, overrides, wanted, run)
    name = fix or dismiss
    if name:
        chosen = _findings_named(name, found)
        if fix:
            propose = partial(fixing.fix, findings=chosen)
        else:
            propose = partial(fixing.dismiss, findings=chosen, reason=reason)
        with exit_if_refused(as_json):
            done = CaseEditor(path, overrides).apply(propose, reason, dry_run=dry_run)
        if dry_run:
            print_change(done, as_json)
            return
        notes += [done.message, *done.details]
        found, size, no_run = _examine(path, overrides, wanted, run)
    if no_run:
        notes.append(f"Findings that need answers were not looked for: {no_run}.")
    if as_json:
        say_json(hygiene_data(path.stem, found, size, notes))
    else:
        say(hygiene_text(path.stem, found, size, notes, limit))
    if found.serious:
        raise typer.Exit(1)


def _examine(
    path: Path, overrides: Overrides, wanted: "FindingFilter", run: bool
) -> "tuple[Audit, HoldoutSize | None, str | None]":
    """Audits and counts the cases. If the systems were not run, it also returns the reason."""
    from workbench.cases.load import load_cases
    from workbench.editing.audit import audit
    from workbench.editing.impact import why_no_run
    from workbench.ledger.file import read_ledger
    from workbench.run.holdout_size import holdout_size
    from workbench.run.plan import plan_gate

    current = None
    no_run = None
    if run:
        try:
            current = _run_without_spending(path, overrides)
        except (InputError, NeedsApproval) as error:
            no_run = why_no_run(error)
    else:
        no_run = "--no-run was given"
    if current:
        suite = current.result.suite
        cases = current.cases
        found = audit(suite, cases, current.ledger, current.result)
    else:
        suite = load_suite(path, overrides)
        cases = load_cases(suite)
        found = audit(suite, cases, read_ledger(suite), None)
    kept = wanted.kept(cases, found.findings)
    gate = current.result.gate if current else None
    size = None
    with suppress(InputError):  # The lines may not fit the cases, which the gate reports.
        size = holdout_size(plan_gate(suite, cases), gate)
    return structs.replace(found, findings=kept), size, no_run


def _run_without_spending(path: Path, overrides: Overrides) -> "CurrentRun":
    with running(path, overrides, every_split="unless paid") as (pipeline, job):
        job.spend = False
        return pipeline.gate(pipeline.read_suite(), job)


def _findings_named(name: str, found: "Audit") -> "list[Finding]":
    """`name` is a kind of finding, or the id of one."""
    from workbench.hygiene.finding import FINDING_KINDS

    wanted = name.replace("-", "_")
    chosen = [finding for finding in found.findings if wanted in (finding.kind, finding.id)]
    if not chosen:
        hint = "" if wanted in FINDING_KINDS else suggest(wanted, FINDING_KINDS)
        raise InputError(f"There is no finding {name!r}.{hint}")
    return chosen
