"""Two actions about how far a verdict can be trusted: giving a reason for a suspect pass, and measuring noise."""

import asyncio
from collections.abc import Iterator
from functools import partial

from textual.content import Content

from workbench.base.words import one_line
from workbench.reports.tables.table import Tone
from workbench.result.result import Result
from workbench.tui.dialogs import Form, TextDialog
from workbench.tui.keys import Action
from workbench.tui.shell import Shell
from workbench.tui.text import sections, toned

_MOST_FILES = 5


def trust_actions(shell: Shell, result: Result) -> Iterator[Action]:
    if result.gate.evidence.unseen:
        explain = partial(_explain, shell, result, "An untested change")
        yield Action("Explain why this change may ship untested", explain, obstacle=shell.suite.read_only)
    elif result.gate.evidence.in_files or result.gate.gain_needs_reason:
        explain = partial(_explain, shell, result, "Not fitted to the holdout")
        yield Action("Explain why this is not fitted to the holdout", explain, obstacle=shell.suite.read_only)
    measure = partial(_noise, shell)
    yield Action("Measure noise: run the baseline against itself", measure, obstacle=shell.suite.read_only)


async def _explain(shell: Shell, seen: Result, title: str) -> None:
    from workbench.release.write_ledger import record_edits
    from workbench.run.fitting import awaiting_reason
    from workbench.tui.history.actions import ledger_fields, result_to_record

    assert shell.suite.session
    result = result_to_record(shell, seen)
    edits = await asyncio.to_thread(awaiting_reason, result)
    lines = [toned(one_line(edit.words, 140), "warn") for edit in edits[:_MOST_FILES]]
    if len(edits) > _MOST_FILES:
        lines.append(toned(f"and {len(edits) - _MOST_FILES:,} more", "warn"))
    lines.append(toned("Your reason is shown beside the verdict, for the reviewer.", "muted"))
    typed = await shell.ask(Form(title, ledger_fields(result), Content("\n").join(lines)))
    if typed:
        now = result_to_record(shell, result)
        await asyncio.to_thread(record_edits, now.suite, edits, typed["reason"], typed["role"], now)
        shell.notify("Recorded the reason. Commit the ledger.")
        shell.suite.session.look()


async def _noise(shell: Shell) -> None:
    from workbench.analysis.noise import measure_noise
    from workbench.reports.noise import ADVICE, bound_words, bounds_title, noise_summary, noisy_bounds

    shell.notify("Running it twice…", timeout=2)
    noise = await shell.latest.study(lambda study: measure_noise(study.pipeline, study.job))
    if noise is None:
        return
    bounds = []
    for bound in noisy_bounds(noise):
        tone: Tone = "warn" if bound.tighter else "plain"
        bounds.append(toned(bound_words(bound), tone))
    if any(bound.tighter for bound in noise.bounds):
        bounds.append(toned(ADVICE, "muted"))
    cases = []
    for case in noise.varying:
        answers = f"{one_line(case.id, 20)}  {one_line(case.first, 30)} → {one_line(case.second, 30)}  "
        text = "(hidden)" if case.text is None else one_line(case.text, 80)
        cases.append(toned(answers, "strong") + toned(text, "muted"))
    parts = {"": [toned(noise_summary(noise))], bounds_title(noise): bounds, "Cases that vary by themselves": cases}
    await shell.ask(TextDialog("Noise", sections(parts)))
