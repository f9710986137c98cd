from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from workbench.base.changeset import ChangeSet, overwriting
from workbench.base.errors import InputError
from workbench.base.storage import read_bytes
from workbench.base.words import count, one_line
from workbench.cli import options, signing
from workbench.cli.output import say
from workbench.cli.running import running
from workbench.cli.spending import Spend, ask_before_paying
from workbench.suite.model import Suite
from workbench.suite.overrides import Overrides


@options.overridable("candidate")
def command(
    suite: options.SuiteName = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The file to write. By default the one that the suite's baseline reads, or baselines/SUITE.jsonl.",
        ),
    ] = None,
    use: Annotated[
        bool, typer.Option("--use", help="Also make it the suite's baseline, and note why in the ledger.")
    ] = False,
    reason: signing.SignedReason = None,
    role: signing.Role = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the baseline although the gate fails.")] = False,
    spend: Spend = False,
    *,
    overrides: Overrides,
) -> None:
    """Record the candidate's answers as the next baseline."""
    if use:
        signing.require(reason, role)
    with running(suite, overrides, every_split=True) as (pipeline, job):
        loaded = pipeline.read_suite()
        old = loaded.spec.baseline
        in_use = loaded.root / old.answers if old and old.answers else None
        path = output.absolute() if output else _default_file(loaded, in_use)
        _check_file(loaded, path)
        if in_use and not in_use.exists():
            loaded = replace(loaded, spec=replace(loaded.spec, baseline=None))
        ask_before_paying(job, spend)
        run = pipeline.gate(loaded, job)
        result = run.result
        has_baseline = loaded.spec.baseline is not None
        replaces = path.exists() if path == in_use else use and has_baseline
        if replaces and result.verdict == "fail" and not force:
            raise InputError(
                f"The gate fails ({result.problems[0]}), and a new baseline would hide that. --force records it."
            )
        from workbench.release.recorded_baseline import recorded_answers, use_as_baseline

        data = recorded_answers(run)
    name = loaded.shown(path)
    switches = use and path != in_use
    signed = signing.prompt_if_missing(reason, role) if switches else None
    write = overwriting(loaded.root, name, data)
    if signed:
        use_as_baseline(result, write, *signed)
    else:
        ChangeSet(loaded.root, f"recorded answers in {name}", [write]).apply()
    answers = count(data.count(b"\n"), "answer")
    say(one_line(f"Recorded {answers} of {result.candidate} in {name}. Its verdict is {result.verdict.upper()}."))
    if signed:
        say(one_line(f"It is now the baseline in {loaded.file}. Commit both, and the ledger."))
    elif path == in_use:
        say("Commit it.")
    else:
        say(one_line(f'To compare with it, run this again with --use, or set answers = "{name}" under [baseline].'))


def _default_file(suite: Suite, in_use: Path | None) -> Path:
    if in_use and in_use.suffix == ".jsonl":
        return in_use
    return suite.root / "baselines" / f"{suite.name}.jsonl"


def _check_file(suite: Suite, path: Path) -> None:
    if path.suffix != ".jsonl":
        raise InputError("Answers are recorded as JSON lines, so give a name that ends in .jsonl.")
    name = suite.shown(path)
    if path.exists() and b'"workbench_answers"' not in read_bytes(path, name):
        raise InputError("`workbench baseline` did not write this file. Give another --output.", name)
