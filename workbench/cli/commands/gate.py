from pathlib import Path
from typing import Annotated, Any

import typer

from workbench.cli import options
from workbench.cli.output import fail, json_bytes, say, say_json, watched_job
from workbench.errors import InputError


def command(
    suites: options.SuiteNames = None,
    as_json: options.AsJson = False,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the JSON report here.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the whole run, to open on the screen.")
    ] = None,
    candidate: options.Candidate = None,
    baseline: options.Baseline = None,
    split: options.Split = None,
    threshold: options.Threshold = None,
    cases: options.CasesFile = None,
    input: options.Input = None,
    label: options.Label = None,
    also: options.Also = None,
) -> None:
    """Give the verdict, for CI. Exits 0 on pass, 1 on fail, and 2 if undecided or on bad input."""
    from workbench.run.pipeline import Pipeline
    from workbench.storage import write_atomic
    from workbench.suite.find import find_suite, suite_files
    from workbench.suite.overrides import Overrides

    overrides = Overrides(
        cases, input, label, None if also is None else tuple(also), candidate, baseline, split, threshold
    )
    paths = [find_suite(name) for name in suites] if suites else suite_files() or [find_suite(None)]
    documents: list[dict[str, Any]] = []
    verdicts = []
    for path in paths:
        try:
            with Pipeline(path, overrides, every_split=save is not None) as pipeline, watched_job() as job:
                result = pipeline.run(job)
        except InputError as error:
            from workbench.reports.data import error_data

            fail(error)
            documents.append(error_data(error, path.stem))
            verdicts.append("error")
            continue
        from workbench.reports.data import gate_data
        from workbench.reports.text import gate_text

        verdicts.append(result.verdict)
        if as_json or report:
            documents.append(gate_data(result))
        if not as_json:
            say(gate_text(result) + "\n" * (path != paths[-1]))
        if save:
            from workbench.run.saved import saved_bytes

            write_atomic(save if len(paths) == 1 else save.with_stem(f"{save.stem}-{path.stem}"), saved_bytes(result))
    document = documents[0] if len(paths) == 1 and documents else documents
    if report:
        write_atomic(report, json_bytes(document))
    if as_json:
        say_json(document)
    raise typer.Exit(1 if "fail" in verdicts else 0 if set(verdicts) == {"pass"} else 2)
