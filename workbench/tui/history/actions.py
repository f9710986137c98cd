"""Writing a decision, or the reason for a change, from the screen."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.ledger.changes import CHOICES, Choice
from workbench.release.against import main_review
from workbench.release.current_run import today_of
from workbench.release.entries import record_decision, record_edits
from workbench.result.result import Result
from workbench.result.review import Review
from workbench.systems.source import Job
from workbench.tui import dialogs
from workbench.tui.text import TONES, toned

if TYPE_CHECKING:
    from workbench.tui.app import Workbench
    from workbench.tui.history.reviewer import Compared

_MEANINGS: dict[Choice, str] = {
    "release": "to everyone",
    "staged": "to some users first",
    "narrowed": "for some uses only",
    "stop": "it does not ship",
}


def _current(app: Workbench, result: Result | None = None) -> Result:
    """An entry must tell of the files as they are, and of the result that was looked at."""
    now = app.result
    if now is None or app.snapshot.stale or app.snapshot.running:
        raise InputError("This result is not that of the files as they are now, so nothing was recorded.")
    if result and (_marks(result), result.verdict) != (_marks(now), now.verdict):
        raise InputError("The result changed meanwhile, so nothing was recorded. Look again.")
    return now


def _marks(result: Result) -> object:
    made = result.provenance
    return made.suite, made.cases, made.candidate, made.baseline


def signature(result: Result) -> list[dialogs.Entry]:
    """The fields of a form that writes to the ledger."""
    owner = result.suite.spec.release_owner
    return [
        dialogs.Entry("reason", required=True, hint="why, for the ledger"),
        dialogs.Entry("role", required=True, hint="such as release owner", suggestions=[owner] if owner else []),
    ]


async def _review(app: Workbench, result: Result) -> Review | None:
    """Worked out afresh, since the Ledger pane's may be that of an earlier save."""
    session = app.session
    assert session
    today = await asyncio.wrap_future(session.submit(lambda pipeline: today_of(pipeline, result)))

    def compare() -> Review | None:
        with session.pipeline.twin() as twin:
            return main_review(today, twin, Job(spend=False, reuse=True))

    return await asyncio.to_thread(compare)


async def decide(app: Workbench) -> None:
    result = _current(app)
    review = await _review(app, result)
    objections = [*(review.problems if review else ()), *result.problems]
    clean = result.passed and not objections
    lines = [toned(result.verdict.upper(), TONES[result.verdict]) + toned(f"  {one_line(result.candidate, 60)}")]
    lines += [toned(one_line(problem, 140), "muted") for problem in objections[:3]]
    options = {
        choice: dialogs.Option(name, _MEANINGS[choice] + ", as an exception" * (choice != "stop" and not clean))
        for choice, name in CHOICES.items()
    }
    title = f"Decide on {result.suite.name}"
    choice = await app.ask(dialogs.Choice(title, options, Content("\n").join(lines), None if clean else "stop"))
    if choice is None:
        return
    if choice != "stop" and not clean:
        lines.append(toned("This is recorded as an exception. The verdict stays as it is.", "warn"))
    title = f"{CHOICES[choice].capitalize()}: {result.suite.name}"
    if said := await app.ask(dialogs.Form(title, signature(result), Content("\n").join(lines))):
        decision = await asyncio.to_thread(record_decision, _current(app, result), choice, review=review, **said)
        app.notify(f"Recorded {'as an exception' if decision.exception else 'the decision'}. Commit the ledger.")
        _look(app)


async def explain(app: Workbench, compared: Compared) -> None:
    assert compared.found
    result, edits = _current(app, compared.result), compared.found.to_explain
    lines = [toned(one_line(edit.words, 140), "warn" if edit.eased_while_failing else "plain") for edit in edits]
    title = f"Explain {count(len(edits), 'change')} to the gate"
    if said := await app.ask(dialogs.Form(title, signature(result), Content("\n").join(lines))):
        suite = _current(app, result).suite
        await asyncio.to_thread(record_edits, suite, edits, said["reason"], said["role"], compared.found.old)
        app.notify(f"Recorded {count(len(edits), 'change')}. Commit the ledger.")
        _look(app)


def _look(app: Workbench) -> None:
    if app.session:
        app.session.look()
