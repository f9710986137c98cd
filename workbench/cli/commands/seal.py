import os
from typing import Annotated

import typer

from workbench.base.errors import InputError
from workbench.cli import options
from workbench.cli.output import say, say_json


def command(
    suite: options.SuiteName = None,
    cases: Annotated[
        str | None,
        typer.Option("--cases", metavar="FILE", help="Pin this file. It may start with ~ or, in quotes, $VARIABLE."),
    ] = None,
    custodian: Annotated[str | None, typer.Option(metavar="WHO", help="Who holds it.")] = None,
    labelled_by: Annotated[
        str | None, typer.Option(metavar="WHO", help="Who wrote its labels. A vendor's cannot be sealed.")
    ] = None,
    retest: Annotated[
        str | None, typer.Option(metavar="WHEN", help="When to run it again: a date, or the days between its runs.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Register a sealed set, which is kept outside the repository.

    It can also hand the set to another custodian. With no option, it prints the custody record.
    """
    from workbench.ledger.file import read_ledger
    from workbench.release.sealed_pinning import custody_of, hand_over, pin, retest_from, set_retest
    from workbench.reports.ledger import custody_text
    from workbench.suite.find import find_suite
    from workbench.suite.load import load_suite

    when = retest_from(retest) if retest else None
    path = find_suite(suite)
    read = load_suite(path)
    if cases:
        typed_from_here = not os.path.isabs(cases) and os.path.exists(cases)
        file = os.path.relpath(cases, read.root) if typed_from_here else cases
        pin(read, file, custodian or "", labelled_by or "")
    elif labelled_by is not None:
        raise InputError("--labelled-by goes with --cases.")
    elif custodian is not None:
        hand_over(read, custodian)
    if when:
        set_retest(load_suite(path), when)
    read = load_suite(path)
    custody = custody_of(read, read_ledger(read))
    if custody is None:
        raise read.error("This suite names no sealed set. Pin one with --cases, --custodian and --labelled-by.")
    if as_json:
        say_json({"format": 1, "suite": read.name, "custody": custody})
    else:
        say(custody_text(read.name, custody))
        if cases or custodian or retest:
            say("\nCommit the suite file and its ledger. `workbench gate --sealed` runs the set.")
