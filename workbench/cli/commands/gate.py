from pathlib import Path
from typing import Annotated

import typer

from workbench.cli import options
from workbench.suite.overrides import Overrides


def _file(text: str) -> object:
    return typer.Option(metavar="FILE", help=text, rich_help_panel="Reports")


@options.overridable()
def command(
    suites: options.SuiteNames = None,
    as_json: options.AsJson = False,
    against: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Also judge by the gate at the merge-base, and fail on unexplained changes."),
    ] = None,
    reuse: Annotated[bool, typer.Option("--reuse", help="Use stored answers, and ask only for the rest.")] = False,
    trial: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Ask about only N cases, and show the answers. Never a pass.")
    ] = None,
    sealed: Annotated[bool, typer.Option("--sealed", help="Run the sealed set: totals only, and recorded.")] = False,
    allow_remote: Annotated[
        bool, typer.Option("--allow-remote", help="Consent to send the sealed set to a remote system or judge.")
    ] = False,
    report: Annotated[Path | None, _file("Write the JSON report here.")] = None,
    junit: Annotated[Path | None, _file("Write JUnit XML here.")] = None,
    markdown: Annotated[Path | None, _file("Write Markdown, for a pull request comment or a step summary.")] = None,
    html: Annotated[Path | None, _file("Write one page with plots and every case, for any reader.")] = None,
    csv: Annotated[Path | None, _file("Write a row for each case, for a spreadsheet.")] = None,
    save: Annotated[Path | None, _file("Write the whole run, to open on the screen: one for each suite.")] = None,
    analyse: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="After each verdict, how long to spend on other splits, blame, traffic and a fix. 0 skips them.",
            rich_help_panel="Reports",
        ),
    ] = 10,
    *,
    overrides: Overrides,
) -> None:
    """Print the verdict, for CI and scripts.

    It exits 0 on a pass, 1 on a failure, and 2 if undecided or on bad input.
    """
    from workbench.cli.gating import GateOptions, Gating

    files = {"report": report, "junit": junit, "markdown": markdown, "html": html, "csv": csv, "save": save}
    chosen = GateOptions(
        names=suites or [],
        overrides=overrides,
        against=against,
        sealed=sealed,
        allow_remote=allow_remote,
        reuse=reuse,
        trial=trial,
        as_json=as_json,
        analysis_seconds=analyse,
        files={kind: path for kind, path in files.items() if path},
    )
    raise typer.Exit(Gating(chosen).run())
