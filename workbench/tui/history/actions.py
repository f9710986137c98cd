"""Writing a decision, or the reason for a change, from the screen."""

import asyncio
from collections.abc import Sequence

from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, some
from workbench.ledger.gate_entries import CHOICES, DecisionChoice
from workbench.release.write_ledger import narrowed_verdict, record_decision
from workbench.result.result import Result
from workbench.result.slices import Slice, slice_sizes, slice_words
from workbench.tui import dialogs
from workbench.tui.history.analyses import MainComparison, review_for_decision
from workbench.tui.shell import Shell
from workbench.tui.text import Tone, toned, verdict_word

_Decision = tuple[DecisionChoice, Sequence[Slice]]
"""What was decided, and the slices that a narrowed release leaves out."""
_MEANINGS: dict[DecisionChoice, str] = {
    "release": "to everyone",
    "staged": "to some users first",
    "narrowed": "for some uses only",
    "stop": "it does not ship",
}


def result_to_record(shell: Shell, result: Result | None = None) -> Result:
    """The result to record. It must be that of the current files, and the same as the `result` that the user saw."""
    now = shell.latest.result
    if now is None or shell.latest.snapshot.stale or shell.latest.snapshot.running:
        raise InputError("The files have changed since this result, so nothing was written.")
    if result and (_versions(result), result.verdict) != (_versions(now), now.verdict):
        raise InputError("The result changed meanwhile, so nothing was written. Look at it again.")
    return now


def _versions(result: Result) -> object:
    origin = result.provenance
    return origin.suite, origin.cases, origin.candidate, origin.baseline


def ledger_fields(result: Result) -> list[dialogs.TextField]:
    """The reason and the role, which every form that writes to the ledger asks for."""
    owner = result.suite.spec.release_owner
    roles = [owner] if owner else []
    return [
        dialogs.TextField("reason", required=True, hint="why, for the ledger"),
        dialogs.TextField("role", required=True, hint="such as release owner", suggestions=roles),
    ]


async def _slice_left_out(shell: Shell, result: Result) -> Sequence[Slice] | None:
    """Asks which slice a narrowed release leaves out. Returns None if the user cancels."""
    sizes = await asyncio.to_thread(slice_sizes, result)
    options: dict[tuple[Slice, ...], dialogs.Option] = {
        (cut,): dialogs.Option(slice_words(cut), count(size, "case")) for cut, size in sizes.items()
    }
    if not options:
        return ()
    options[()] = dialogs.Option("none of these", "the reason says what is left out")
    message = "To leave out several, narrow in What-if and save there."
    return await shell.ask(dialogs.Choice("What does the release leave out?", options, message))


async def decide(shell: Shell, without: Sequence[Slice] = ()) -> None:
    """With slices to leave out, the decision is a narrowed release."""
    result = result_to_record(shell)
    assert shell.suite.session
    await asyncio.to_thread(shell.suite.session.confirm, result)
    # The History pane's comparison with the main branch may be of an earlier save.
    compared = await shell.latest.study(review_for_decision)
    if compared is None:
        return
    problems, review = compared
    objections = [*problems, *result.problems]
    is_clean = result.passed and not objections
    lines = [verdict_word(result.verdict) + toned(f"  {one_line(result.candidate, 60)}")]
    lines += [toned(one_line(problem, 140), "muted") for problem in objections[:3]]

    chosen: _Decision | None = ("narrowed", without)
    if not without:
        chosen = await _ask_decision(shell, result, lines, is_clean)
    if chosen is None:
        return
    choice, slices = chosen
    if slices:
        verdict = await asyncio.to_thread(narrowed_verdict, result, slices)
        left_out = one_line(some([*map(slice_words, slices)], 3), 120)
        lines.append(verdict_word(verdict) + toned(f"  without {left_out}"))
    if choice != "stop" and not is_clean:
        lines.append(toned("This is recorded as an exception. The verdict stays as it is.", "warn"))
    title = f"{CHOICES[choice].capitalize()}: {result.suite.name}"
    typed = await shell.ask(dialogs.Form(title, ledger_fields(result), Content("\n").join(lines)))
    if not typed:
        return

    now = result_to_record(shell, result)
    decision = await asyncio.to_thread(record_decision, now, choice, typed["reason"], typed["role"], review(), slices)
    how = "as an exception" if decision.exception else "the decision"
    message = f"Recorded {how}. Commit the ledger."
    if decision.owner_not_signing:
        message += " It notes that this role is not the release owner."
    shell.notify(message)
    shell.suite.session.look()


async def _ask_decision(shell: Shell, result: Result, lines: list[Content], is_clean: bool) -> _Decision | None:
    options = {}
    for option, name in CHOICES.items():
        meaning = _MEANINGS[option]
        if option != "stop" and not is_clean:
            meaning += ", as an exception"
        options[option] = dialogs.Option(name, meaning)
    proposed: DecisionChoice | None = None if is_clean else "stop"
    title = f"Decide on {result.suite.name}"
    choice = await shell.ask(dialogs.Choice(title, options, Content("\n").join(lines), proposed))
    if choice is None:
        return None
    if choice != "narrowed":
        return choice, ()
    slices = await _slice_left_out(shell, result)
    return None if slices is None else (choice, slices)


async def explain(shell: Shell, seen: Result, compared: MainComparison) -> None:
    assert shell.suite.session and compared.record
    result = result_to_record(shell, seen)
    edits = compared.to_explain
    lines = []
    for edit in edits:
        tone: Tone = "warn" if edit.eased_while_failing else "plain"
        lines.append(toned(one_line(edit.words, 140), tone))
    title = f"Explain {count(len(edits), 'change')} to the gate"
    typed = await shell.ask(dialogs.Form(title, ledger_fields(result), Content("\n").join(lines)))
    if typed:
        suite = result_to_record(shell, result).suite
        await asyncio.to_thread(compared.record, suite, typed["reason"], typed["role"])
        shell.notify(f"Recorded {count(len(edits), 'change')}. Commit the ledger.")
        shell.suite.session.look()
