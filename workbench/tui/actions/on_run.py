"""The actions on the run as a whole."""

from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import count, one_line, printable
from workbench.reports import headline
from workbench.result.change import ChangeSummary
from workbench.suite.find import project_root, suite_files
from workbench.tui.dialogs import Choice, Confirm, Option, TextDialog
from workbench.tui.shell import Shell
from workbench.tui.text import TONES, plain_words, sections, toned

_MOST_PROBLEMS, MOST_UNRUN, MOST_PRINTED = 200, 20, 20_000


def copy_verdict(shell: Shell) -> None:
    snapshot, result = shell.latest.snapshot, shell.latest.result
    if snapshot.error:
        what, text = "error", str(snapshot.error)
    elif result and not snapshot.stale:
        heading = f"{', '.join([result.verdict.upper(), *result.notes])}  {' · '.join(headline.facts(result))}"
        what, text = "verdict", "\n".join([heading, *result.problems, headline.counts(result)])
    else:
        raise InputError("There is no verdict to copy yet.")
    shell.terminal.copy_to_clipboard(printable(text))
    shell.notify(f"Copied the {what}, if your terminal allows that.", timeout=2)


async def rerun(shell: Shell) -> None:
    assert shell.suite.session
    # The header shows what a waiting system would cost. A system that has answered would cost money unannounced.
    if shell.latest.snapshot.waiting is None and (calls := shell.latest.snapshot.calls):
        question = f"Nothing has changed since these answers.\nAsking afresh makes {count(calls, 'paid call')}."
        if not await shell.ask(Confirm("Ask again?", question, "asks")):
            return
    shell.suite.session.rerun()


async def switch_suite(shell: Shell) -> None:
    here = shell.suite.path
    paths = shell.suite.saved_paths or list(dict.fromkeys([*suite_files(project_root(here.parent)), here]))
    if len(paths) == 1:
        shell.notify("This project has no other suite. `workbench init` writes one.")
        return
    options = {path: Option(path.stem, "open now" if path == here else "") for path in paths}
    if (chosen := await shell.ask(Choice("Suites", options, current=here))) not in (None, here):
        assert chosen
        await shell.open_suite(chosen)


async def read_output(shell: Shell) -> None:
    snapshot, parts = shell.latest.snapshot, {}
    if snapshot.error:
        parts["Error"] = [toned(str(snapshot.error), "bad")]
    if shell.cut_message:
        parts["The latest message"] = [toned(shell.cut_message)]
    if shell.latest.result and (unrun := shell.latest.case_table.unrun).any():
        lines: list[Content] = []
        for view in shell.latest.case_table.views(shell.latest.case_table.readable_first(unrun).head(MOST_UNRUN)):
            assert view.candidate
            veiled = " (hidden)" if view.veiled else ""
            lines.append(toned(f"✗ {one_line(view.id, 40)}  {view.candidate.error}{veiled}", "bad"))
            lines += [toned(view.candidate.detail.rstrip(), "muted")] if view.candidate.detail else []
        more = int(unrun.sum()) - MOST_UNRUN
        parts["Cases with no answer"] = lines + ([toned(f"and {more:,} more", "muted")] if more > 0 else [])
    for role, text in (snapshot.printed or (shell.latest.result.printed if shell.latest.result else {})).items():
        end = f"…{text[-MOST_PRINTED:]}" if len(text) > MOST_PRINTED else text
        parts[f"What the {role} printed"] = [toned(end.rstrip())]
    veil = [toned("What a system prints while it answers a holdout case is discarded.", "muted")]
    await shell.ask(TextDialog("Output", sections(parts or {"Nothing was printed or raised.": veil})))


async def read_about(shell: Shell) -> None:
    result = shell.latest.result
    assert result
    provenance, more = result.provenance, len(result.problems) - _MOST_PROBLEMS
    problems = [
        toned(f"• {plain_words(problem)}", TONES[result.verdict]) for problem in result.problems[:_MOST_PROBLEMS]
    ]
    needed = count(result.counts["planned"], "case")
    run = f"The verdict needs {needed}, and {result.counts['run']:,} got an answer."
    summary = (run, headline.comparison(result), headline.evidence(result))
    origin = {
        "run at": provenance.at,
        "suite": f"{result.suite.file} {provenance.suite[:7]}",
        "cases": provenance.cases[:7],
    }
    for role, system in (("candidate", provenance.candidate), ("baseline", provenance.baseline)):
        if system:
            answered = system.answered and f"(answered {system.answered})"
            facts = (headline.system_name(system), system.fingerprint[:7], system.model, answered)
            origin[role] = " ".join(filter(None, facts))
    origin |= {"commit": (provenance.commit or "none")[:12], "workbench": provenance.workbench}
    change = result.change or ChangeSummary()
    origin |= {name: text for name, text in (("branch", change.branch), ("subject", change.subject)) if text}
    verdict = ", ".join([("Stale: " if shell.latest.snapshot.stale else "") + result.verdict.upper(), *result.notes])
    parts = {
        verdict: [toned(" · ".join(headline.facts(result))), *(toned(line) for line in summary if line)],
        "Problems": problems + ([toned(f"and {more:,} more", "muted")] if more > 0 else []),
        "Warnings": [toned(f"! {warning}", "warn") for warning in result.warnings],
        "Origin": [toned(f"{name:11}", "muted") + toned(value) for name, value in origin.items()],
        "Edits to the candidate": [
            toned(line, TONES.get(line[:1], "muted")) for line in change.source_diff.splitlines()
        ],
    }
    await shell.ask(TextDialog("This run", sections(parts)))
