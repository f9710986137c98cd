from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from workbench.base.errors import InputError, suggest
from workbench.cli import options
from workbench.cli.editing import DryRun, ReasonOption, exit_if_refused, print_change
from workbench.cli.output import say, say_json
from workbench.cli.running import running
from workbench.suite.overrides import Overrides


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
    from msgspec import structs

    from workbench.cases.load import load_cases
    from workbench.editing import audit, fixing
    from workbench.editing.editor import CaseEditor, Done
    from workbench.editing.impact import why_no_run
    from workbench.editing.merging import repair_ids
    from workbench.hygiene.finding import FINDING_KINDS
    from workbench.hygiene.finding_filter import FindingFilter
    from workbench.ledger.file import read_ledger
    from workbench.reports.hygiene import hygiene_data, hygiene_text
    from workbench.run.holdout_size import HoldoutSize, holdout_size
    from workbench.run.plan import plan_gate
    from workbench.suite.find import find_suite
    from workbench.suite.load import load_suite
    from workbench.systems.cost import NeedsApproval

    path = find_suite(suite)

    def find() -> tuple[audit.Audit, HoldoutSize | None, str | None]:
        """Audits and counts the cases. If the systems could not be run, it also returns the reason."""
        result, no_run = None, None if run else "--no-run was given"
        if run:
            try:
                with running(path, overrides, every_split="unless paid") as (pipeline, job):
                    job.spend = False
                    current = pipeline.gate(pipeline.read_suite(), job)
                loaded, cases, ledger, result = current.result.suite, current.cases, current.ledger, current.result
            except (InputError, NeedsApproval) as error:
                no_run = why_no_run(error)
        if result is None:
            loaded = load_suite(path, overrides)
            cases, ledger = load_cases(loaded), read_ledger(loaded)
        found = audit.audit(loaded, cases, ledger, result)
        kept = FindingFilter(with_label, alike).kept(cases, found.findings)
        size = None
        with suppress(InputError):  # The lines may not fit the cases, which the gate reports.
            size = holdout_size(plan_gate(loaded, cases), result.gate if result else None)
        return structs.replace(found, findings=kept), size, no_run

    if fix and dismiss:
        raise InputError("Give --fix or --dismiss, not both.")
    if dry_run and not (fix or dismiss):
        raise InputError("--dry-run goes with --fix or --dismiss.")
    notes = [f"Only findings for: {FindingFilter(with_label, alike).words}."] if with_label or alike else []
    if fix == "ids":
        said = repair_ids(load_suite(path, overrides), dry_run=dry_run)
        if dry_run:
            print_change(Done(f"Nothing was written. {said}", written=False), as_json)
            return
        fix, notes = None, [*notes, said]
    found, size, no_run = find()
    if name := fix or dismiss:
        wanted = name.replace("-", "_")
        if not (chosen := [finding for finding in found.findings if wanted in (finding.kind, finding.id)]):
            raise InputError(
                f"There is no finding {name!r}.{'' if wanted in FINDING_KINDS else suggest(wanted, FINDING_KINDS)}"
            )
        propose = (
            partial(fixing.fix, findings=chosen) if fix else partial(fixing.dismiss, findings=chosen, reason=reason)
        )
        with exit_if_refused(as_json):
            done = CaseEditor(path, overrides).apply(propose, reason, dry_run=dry_run)
        if dry_run:
            print_change(done, as_json)
            return
        notes += [done.message, *done.details]
        found, size, no_run = find()
    notes += [f"Findings that need answers were not looked for: {no_run}."] if no_run else []
    if as_json:
        say_json(hygiene_data(path.stem, found, size, notes))
    else:
        say(hygiene_text(path.stem, found, size, notes, limit))
    raise typer.Exit(1 if found.serious else 0)
