"""Two actions about how far a verdict can be trusted: giving a reason for a suspect pass, and measuring noise."""

import asyncio
from collections.abc import Iterator
from functools import partial

from textual.content import Content

from workbench.base.words import one_line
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
    yield Action(
        "Measure noise: run the baseline against itself", partial(_noise, shell), obstacle=shell.suite.read_only
    )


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
    bounds = [toned(bound_words(it), "warn" if it.tighter else "plain") for it in noisy_bounds(noise)]
    if any(bound.tighter for bound in noise.bounds):
        bounds.append(toned(ADVICE, "muted"))
    cases = [
        toned(f"{one_line(it.id, 20)}  {one_line(it.first, 30)} → {one_line(it.second, 30)}  ", "strong")
        + toned("(hidden)" if it.text is None else one_line(it.text, 80), "muted")
        for it in noise.varying
    ]
    parts = {"": [toned(noise_summary(noise))], bounds_title(noise): bounds, "Cases that vary by themselves": cases}
    await shell.ask(TextDialog("Noise", sections(parts)))
