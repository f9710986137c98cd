"""The actions on the run as a whole."""

from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, printable
from workbench.reports import headline
from workbench.result.case_table import CaseTable
from workbench.result.change import ChangeSummary
from workbench.result.result import Result
from workbench.suite.find import suite_files
from workbench.tui.dialogs import Choice, Confirm, Option, TextDialog
from workbench.tui.shell import Shell
from workbench.tui.text import TONES, plain_words, sections, toned

_MOST_PROBLEMS = 200
MOST_UNRUN = 20
MOST_PRINTED = 20_000


def copy_verdict(shell: Shell) -> None:
    snapshot = shell.latest.snapshot
    result = snapshot.result
    if snapshot.error:
        what = "error"
        text = str(snapshot.error)
    elif result and not snapshot.stale:
        what = "verdict"
        heading = f"{_verdict_with_notes(result)}  {' · '.join(headline.facts(result))}"
        text = "\n".join([heading, *result.problems, headline.counts(result)])
    else:
        raise InputError("There is no verdict to copy yet.")
    shell.terminal.copy_to_clipboard(printable(text))
    shell.notify(f"Copied the {what}, if your terminal allows that.", timeout=2)


def _verdict_with_notes(result: Result) -> str:
    return ", ".join([result.verdict.upper(), *result.notes])


async def rerun(shell: Shell) -> None:
    assert shell.suite.session
    snapshot = shell.latest.snapshot
    # The header shows what a waiting system would cost. A system that has answered would cost money unannounced.
    if snapshot.waiting is None and snapshot.calls:
        calls = count(snapshot.calls, "paid call")
        question = f"Nothing has changed since these answers.\nAsking afresh makes {calls}."
        if not await shell.ask(Confirm("Ask again?", question, "asks")):
            return
    shell.suite.session.rerun()


async def switch_suite(shell: Shell) -> None:
    here = shell.suite.path
    paths = shell.suite.saved_paths or [*suite_files(shell.suite.root), here]
    options = {path: Option(path.stem) for path in paths}
    if len(options) == 1:
        shell.notify("This project has no other suite. `workbench init` writes one.")
        return
    options[here] = Option(here.stem, "open now")
    chosen = await shell.ask(Choice("Suites", options, current=here))
    if chosen and chosen != here:
        await shell.open_suite(chosen)


async def read_output(shell: Shell) -> None:
    snapshot = shell.latest.snapshot
    parts = {}
    if snapshot.error:
        parts["Error"] = [toned(str(snapshot.error), "bad")]
    if shell.cut_message:
        parts["The latest message"] = [toned(shell.cut_message)]
    printed = snapshot.printed
    if snapshot.result:
        printed = printed or snapshot.result.printed
        if shell.latest.case_table.unrun.any():
            parts["Cases with no answer"] = _unanswered(shell.latest.case_table)
    for role, text in printed.items():
        end = f"…{text[-MOST_PRINTED:]}" if len(text) > MOST_PRINTED else text
        parts[f"What the {role} printed"] = [toned(end.rstrip())]
    if not parts:
        note = toned("What a system prints while it answers a holdout case is discarded.", "muted")
        parts["Nothing was printed or raised."] = [note]
    await shell.ask(TextDialog("Output", sections(parts)))


def _unanswered(table: CaseTable) -> list[Content]:
    lines = []
    for view in table.views(table.readable_first(table.unrun).head(MOST_UNRUN)):
        assert view.candidate
        hidden = " (hidden)" if view.veiled else ""
        lines.append(toned(f"✗ {one_line(view.id, 40)}  {view.candidate.error}{hidden}", "bad"))
        if view.candidate.detail:
            lines.append(toned(view.candidate.detail.rstrip(), "muted"))
    return lines + _and_more(int(table.unrun.sum()) - MOST_UNRUN)


def _and_more(more: int) -> list[Content]:
    return [toned(f"and {more:,} more", "muted")] if more > 0 else []


async def read_about(shell: Shell) -> None:
    result = shell.latest.result
    assert result
    verdict = _verdict_with_notes(result)
    if shell.latest.snapshot.stale:
        verdict = f"Stale: {verdict}"
    change = result.change or ChangeSummary()
    diff_lines = change.source_diff.splitlines()
    parts = {
        verdict: _summary(result),
        "Problems": _problems(result),
        "Warnings": [toned(f"! {warning}", "warn") for warning in result.warnings],
        "Origin": [toned(f"{name:11}", "muted") + toned(value) for name, value in _origin(result).items()],
        "Edits to the candidate": [toned(line, TONES.get(line[:1], "muted")) for line in diff_lines],
    }
    await shell.ask(TextDialog("This run", sections(parts)))


def _summary(result: Result) -> list[Content]:
    needed = count(result.counts["planned"], "case")
    lines = [
        " · ".join(headline.facts(result)),
        f"The verdict needs {needed}, and {result.counts['run']:,} got an answer.",
        headline.comparison(result),
        headline.evidence(result),
    ]
    return [toned(line) for line in lines if line]


def _problems(result: Result) -> list[Content]:
    tone = TONES[result.verdict]
    lines = [toned(f"• {plain_words(problem)}", tone) for problem in result.problems[:_MOST_PROBLEMS]]
    return lines + _and_more(len(result.problems) - _MOST_PROBLEMS)


def _origin(result: Result) -> dict[str, str]:
    provenance = result.provenance
    origin = {
        "run at": provenance.at,
        "suite": f"{result.suite.file} {provenance.suite[:7]}",
        "cases": provenance.cases[:7],
    }
    for role, system in (("candidate", provenance.candidate), ("baseline", provenance.baseline)):
        if system:
            facts = [headline.system_name(system), system.fingerprint[:7], system.model]
            if system.answered:
                facts.append(f"(answered {system.answered})")
            origin[role] = " ".join(filter(None, facts))
    origin["commit"] = (provenance.commit or "none")[:12]
    origin["workbench"] = provenance.workbench
    if result.change and result.change.branch:
        origin["branch"] = result.change.branch
    if result.change and result.change.subject:
        origin["subject"] = result.change.subject
    return origin
