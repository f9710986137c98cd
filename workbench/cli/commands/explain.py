from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.base.repo import MAIN_REFS, main_branch
from workbench.base.words import count, one_line
from workbench.cli import options, signing
from workbench.cli.output import say
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.release.merge_base import MergeBase, main_or_error
from workbench.suite.overrides import Overrides

if TYPE_CHECKING:
    from workbench.ledger.gate_entries import Edit
    from workbench.result.result import Result
    from workbench.suite.model import Suite


@options.overridable()
def command(
    suite: options.SuiteName = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="REF",
            help=f"The branch that this one goes into. By default, the first that exists of {', '.join(MAIN_REFS)}.",
        ),
    ] = None,
    reason: signing.SignedReason = None,
    role: signing.Role = None,
    spend: Spend = False,
    *,
    overrides: Overrides,
) -> None:
    """Record why the suite or its cases were changed by hand, or why a doubtful pass can be trusted.

    A pass is doubtful if it may be fitted to the holdout, or if a package or a server changed for both systems.
    The gate then accepts exactly that change, or that candidate. One reason covers one of these.
    """
    from workbench.ledger.file import unread_suite
    from workbench.release.against import Against, ReviewedRun
    from workbench.reports.review import review_heading
    from workbench.run.fitting import awaiting_reason
    from workbench.suite.find import project_root

    start = Path(suite).absolute().parent if suite else Path.cwd()
    root = project_root(start)
    if against is None and main_branch(root) is None:
        # There is no older gate to compare with, but the candidate may still need a reason.
        with running(suite, overrides, reuse=True) as (pipeline, job):
            ask_before_paying(job, spend)
            result = pipeline.gate(pipeline.read_suite(), job).result
        if awaiting_reason(result):
            _record(result.suite, awaiting_reason(result), result, reason, role)
            return
    current = None
    with MergeBase(root, against or main_or_error(root)) as base:
        old = Against(base)
        name = suite and Path(suite).name.removesuffix(".toml")
        removed = {path: review for path, review in old.removed() if path.stem == name}
        if removed:
            path, review = removed.popitem()
            read = unread_suite(path, root)
            found = ReviewedRun(review)
        else:
            with running(suite, overrides, reuse=True) as (pipeline, job):
                ask_before_paying(job, spend)
                current = old.gate(pipeline, job)
                found = old.review(current, pipeline, job)
            read = current.result.suite
    fitted = awaiting_reason(current.result) if current else []
    if current and fitted:
        # One reason covers one thing, and a change to the gate comes first.
        gate_comes_first = found.review.unexplained or (current.result.passed and found.to_explain)
        if not gate_comes_first:
            _record(read, fitted, current.result, reason, role)
            return
    say(one_line(review_heading(found.review)))
    if not found.to_explain:
        say("There is nothing to explain.")
        return
    _record(read, found.to_explain, found.old, reason, role)
    if fitted:
        say(f"That reason does not cover this: {one_line(fitted[0].what)}. Run `workbench explain` again for it.")


def _record(suite: "Suite", edits: "list[Edit]", before: "Result | None", reason: str | None, role: str | None) -> None:
    from workbench.ledger.file import ledger_path
    from workbench.release.against import role_warning
    from workbench.release.write_ledger import record_edits

    for edit in edits:
        remark = " (eased while failing)" if edit.eased_while_failing else ""
        say(f"  {one_line(edit.words, 300)}{remark}")
    change = record_edits(suite, edits, *signing.prompt_if_missing(reason, role), before)
    suite_before = before.suite if before else suite
    warning = role_warning(suite_before.spec, change.role)
    if warning:
        say(f"  ! {one_line(warning)} Reports will say so.")
    say(f"Recorded {count(len(edits), 'change')} in {one_line(suite.shown(ledger_path(suite)))}. Commit it.")
