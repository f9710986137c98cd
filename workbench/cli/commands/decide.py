from typing import Annotated

import typer

from workbench.base.errors import InputError, suggest
from workbench.base.words import one_line
from workbench.cli import options, signing
from workbench.cli.output import say
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.find import project_root
from workbench.suite.overrides import Overrides


@options.overridable("candidate")
def command(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[SUITE] DECISION", help="release, staged, narrowed or stop.", autocompletion=options.suite_names
        ),
    ],
    reason: signing.SignedReason = None,
    role: signing.Role = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="REF", help="Decide on `gate --against REF`. Without it, changes since the main branch are noted."
        ),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=VALUE", help="A slice that a narrowed release leaves out. Repeat it for more."),
    ] = None,
    spend: Spend = False,
    *,
    overrides: Overrides,
) -> None:
    """Run the gate, and record a release decision.

    A release without a pass is recorded as an exception. It does not change the verdict.
    """
    from workbench.ledger.file import ledger_path
    from workbench.ledger.gate_entries import CHOICES
    from workbench.release.against import Against, main_review, reviewed
    from workbench.release.merge_base import MergeBase
    from workbench.release.write_ledger import record_decision
    from workbench.reports.text import gate_text
    from workbench.result.slices import slice_named

    *names, word = words
    typed_choice = word.strip().lower().replace("-", " ").replace("_", " ")
    choice = next((key for key, name in CHOICES.items() if typed_choice in (key, name)), None)
    if choice is None:
        raise InputError(f"{one_line(word, 40)!r} is not a decision.{suggest(typed_choice, CHOICES)}")
    if len(names) > 1:
        raise InputError(f"Give a suite, then one decision: {', '.join(CHOICES)}.")
    if without and choice != "narrowed":
        raise InputError("--without goes with the decision `narrowed`.")
    signing.require(reason, role)
    suite = names[0] if names else None
    with running(suite, overrides) as (pipeline, job):
        if against is None:
            ask_before_paying(job, spend)
            current = pipeline.gate(pipeline.read_suite(), job)
            result = current.result
            review = main_review(current, pipeline, job)
        else:
            with MergeBase(project_root(pipeline.path.parent), against) as base:
                old = Against(base)
                ask_before_paying(job, spend)
                current = old.gate(pipeline, job)
                review = old.review(current, pipeline, job).review
            result = reviewed(current.result, review)
    slices = list(dict.fromkeys(slice_named(result, typed) for typed in without or ()))
    say(gate_text(result, review) + "\n")
    decision = record_decision(result, choice, *signing.prompt_if_missing(reason, role), review, slices)
    name = result.suite.shown(ledger_path(result.suite))
    recorded = "as an exception" if decision.exception else "the decision"
    say(one_line(f"Recorded {recorded}: {decision.summary}"))
    if choice == "narrowed" and not slices:
        say("It names no slice, so no narrowed verdict is on record. --without COLUMN=VALUE names one.")
    reminder = f"The verdict stays {result.verdict.upper()}. " if decision.exception else ""
    say(one_line(f"{reminder}Commit {name}."))
