from pathlib import Path
from typing import Annotated

import typer

from workbench.base.words import count, one_line
from workbench.cli import options, signing
from workbench.cli.output import say
from workbench.cli.running import running
from workbench.cli.spending import Spend, announced
from workbench.release.merge_base import MAIN_REFS, MergeBase, main_or_error
from workbench.suite.overrides import Overrides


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
    """Record why the suite or its cases were changed by hand.

    `gate --against` then accepts exactly that change.
    """
    from workbench.ledger.file import ledger_path, unread_suite
    from workbench.release.against import Against, ReviewedRun, role_warning
    from workbench.release.write_ledger import record_edits
    from workbench.reports.review import review_heading
    from workbench.suite.find import project_root

    root = project_root(Path(suite).absolute().parent if suite else Path.cwd())
    with MergeBase(root, against or main_or_error(root)) as base:
        old = Against(base)
        removed = {
            path: review
            for path, review in old.removed()
            if suite and path.stem == Path(suite).name.removesuffix(".toml")
        }
        if removed:
            path, review = removed.popitem()
            read, found = unread_suite(path, root), ReviewedRun(review)
        else:
            with running(suite, overrides, reuse=True) as (pipeline, job):
                current = announced(job, spend, lambda: old.gate(pipeline, job))
                found = old.review(current, pipeline, job)
            read = current.result.suite
    say(one_line(review_heading(found.review)))
    if not (edits := found.to_explain):
        say("There is nothing to explain.")
        return
    for edit in edits:
        say(f"  {one_line(edit.words, 300)}{' (eased while failing)' if edit.eased_while_failing else ''}")
    change = record_edits(read, edits, *signing.prompt_if_missing(reason, role), found.old)
    if warning := role_warning((found.old.suite if found.old else read).spec, change.role):
        say(f"  ! {one_line(warning)} Reports will say so.")
    say(f"Recorded {count(len(edits), 'change')} in {one_line(read.shown(ledger_path(read)))}. Commit it.")
