"""Runs `workbench gate`: judges each suite, prints its report, and writes the report files.

The files are written also after an error or an interruption, so that none is left over from an earlier run.
The reports are imported late, so that the systems start while Polars loads.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from msgspec import Struct

from workbench.base.errors import InputError, reportable
from workbench.base.words import one_line
from workbench.cli.output import exit_code, fail, json_bytes, say, watched_job
from workbench.cli.report_files import check_report_files, delete_saved_run, write_report
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite, project_root, suite_files
from workbench.suite.overrides import Overrides
from workbench.systems.job import Reuse

if TYPE_CHECKING:
    from workbench.release.against import Against
    from workbench.reports.report import Report
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun

_FILES_WITH_CASES = ("report", "markdown", "html", "csv", "save")


class GateOptions(Struct, frozen=True, kw_only=True):
    names: list[str]
    overrides: Overrides
    against: str | None
    sealed: bool
    allow_remote: bool
    reuse: bool
    trial: int | None
    as_json: bool
    analysis_seconds: float
    files: dict[str, Path]
    """The files to write, by the name of their option: `save`, or one that `_report_bytes` knows."""


class Gating:
    def __init__(self, options: GateOptions) -> None:
        self.options = options
        self.reports: list[Report] = []
        self._against: dict[Path, Against] = {}
        self._saved: list[Path] = []
        """With several suites, each run is saved under a name of its own. These are the names."""
        self._stack = ExitStack()
        self._stopped = False
        """The user interrupted an analysis. Its suite keeps its verdict, and no further suite is run."""

    def run(self) -> int:
        check_report_files(self.options.files)
        save = self.options.files.get("save")
        if save:
            delete_saved_run(save)
        try:
            with self._stack:
                self._run_suites()
        except (KeyboardInterrupt, SystemExit):
            self.reports.append(_failed(InputError("The run was stopped before it had a verdict."), None))
        except BaseException as error:
            self.reports.append(_failed(error, None))
        written = self._write()
        if self._saved:
            with suppress(BrokenPipeError):
                names = one_line(", ".join(map(str, self._saved)))
                typer.echo(f"\nSaved one run for each suite: {names}", err=self.options.as_json)
        verdicts = {report.verdict for report in self.reports}
        if not written:
            verdicts.add("error")
        return exit_code(verdicts)

    def _run_suites(self) -> None:
        options = self.options
        _check_options(options)
        every = not options.names and not options.sealed
        if every:
            paths = suite_files()
        elif options.names:
            paths = list(dict.fromkeys(map(find_suite, options.names)))
        else:
            paths = [find_suite(None)]
        if every and options.against is not None:
            self._merge_base(project_root(Path.cwd()))
        for path in paths:
            if self._stopped:
                raise KeyboardInterrupt
            self._run_suite(path, len(paths) > 1)
        # A new suite may be a removed one under another name, so then the removed suites are reported too.
        if every or any(report.review and report.review.is_new for report in self.reports):
            self._add_removed_suites()
        if not paths:
            find_suite(None)  # Raises the error that there is no suite.

    def _add_removed_suites(self) -> None:
        from workbench.reports.report import removal_report

        for against in self._against.values():
            for _, review in against.removed():
                self._add(removal_report(review))

    def _merge_base(self, root: Path) -> Against:
        from workbench.release.against import Against
        from workbench.release.merge_base import MergeBase

        if root not in self._against:
            merge_base = self._stack.enter_context(MergeBase(root, self.options.against or ""))
            self._against[root] = Against(merge_base)
        return self._against[root]

    def _run_suite(self, path: Path, several: bool) -> None:
        save = self.options.files.get("save")
        if save and several:
            save = save.with_stem(f"{save.stem}-{path.stem}")
            delete_saved_run(save)
        with Pipeline(path, self.options.overrides) as pipeline:
            try:
                report, current = self._judge(pipeline)
            except Exception as error:
                report = _failed(error, path.stem)
                current = None
            report = self._add(report, pipeline, current)
        if save and report.result:
            from workbench.result.saved import saved_bytes

            write_report(save, saved_bytes(report.result))
            if several:
                self._saved.append(save)

    def _judge(self, pipeline: Pipeline) -> tuple[Report, CurrentRun | None]:
        """The suite's report, and the run to analyse. A sealed run and a trial are not analysed."""
        options = self.options
        current = None
        with watched_job() as job:
            job.reuse = Reuse.all_if(options.reuse)
            if options.sealed:
                from workbench.release.sealed_run import run_sealed
                from workbench.reports.report import sealed_report

                return sealed_report(run_sealed(pipeline, job, options.allow_remote)), None
            if options.trial:
                from workbench.run.try_inputs import run_trial

                result = run_trial(pipeline, options.trial, job)
            elif options.against is None:
                current = pipeline.gate(pipeline.read_suite(), job)
                result = current.result
            else:
                from workbench.release.against import reviewed

                against = self._merge_base(project_root(pipeline.path.parent))
                current = against.gate(pipeline, job)
                result = reviewed(current.result, against.review(current, pipeline, job).review)
        from workbench.reports.report import result_report

        return result_report(result), current

    def _add(self, report: Report, pipeline: Pipeline | None = None, current: CurrentRun | None = None) -> Report:
        """Prints the verdict, and only then analyses the change and prints the rest."""
        from workbench.reports.report import result_report
        from workbench.reports.text import details_text, verdict_text

        result = report.result
        gap = "\n" if self.reports else ""
        is_printed = not self.options.as_json and report.verdict != "error"
        if is_printed and result and result.trial_of:
            from workbench.reports.trial import trial_text

            _print(gap + trial_text(result))
            is_printed = False
        elif is_printed:
            _print(gap + verdict_text(report))
        if pipeline and current and result and self._wants_analysis(result):
            report = result_report(self._analysed(pipeline, current, result))
        self.reports.append(report)
        details = details_text(report) if is_printed else ""
        if details:
            _print(details)
        return report

    def _wants_analysis(self, result: Result) -> bool:
        """A plain pass is not analysed. Nor is a run with only --json, since that prints its verdict last."""
        options = self.options
        if any(kind in options.files for kind in _FILES_WITH_CASES):
            return True
        return not options.as_json and (options.against is not None or not result.passed)

    def _analysed(self, pipeline: Pipeline, current: CurrentRun, result: Result) -> Result:
        from workbench.analysis.change import ChangeAnalysis

        analysis = ChangeAnalysis(pipeline, current, result, self.options.analysis_seconds)
        try:
            analysis.run()
        except (KeyboardInterrupt, SystemExit):
            self._stopped = True
        return analysis.result

    def _write(self) -> bool:
        """Writes as many of the files as it can, and returns whether it wrote them all."""
        written = True
        for kind, path in self.options.files.items():
            try:
                if kind != "save":
                    write_report(path, _report_bytes(kind, self.reports))
            except InputError as error:
                fail(error)
                written = False
        if self.options.as_json:
            typer.echo(_json_report(self.reports), nl=False)
        return written


def _print(text: str) -> None:
    with suppress(BrokenPipeError):  # `| head` changes neither the verdict nor the reports.
        say(text)


def _report_bytes(kind: str, reports: Sequence[Report]) -> bytes:
    """The content of the file that an option asks for. Only that format's code is imported."""
    if kind == "junit":
        from workbench.reports.junit import junit_xml

        return junit_xml(reports)
    if kind == "markdown":
        from workbench.reports.markdown import markdown

        return markdown(reports)
    if kind == "html":
        from workbench.reports.html.page import html_page

        return html_page(reports)
    if kind == "csv":
        from workbench.reports.case_csv import case_csv

        return case_csv(reports)
    return _json_report(reports)


def _json_report(reports: Sequence[Report]) -> bytes:
    documents = [report.as_data() for report in reports]
    if len(documents) == 1:
        return json_bytes(documents[0])
    return json_bytes(documents)


def _failed(caught: BaseException, suite: str | None) -> Report:
    from workbench.reports.report import error_report

    error = reportable(caught)
    if error.verdict == "error":
        fail(error)
    return error_report(error, suite)


def _check_options(options: GateOptions) -> None:
    if options.against is not None and not options.against.strip():
        raise InputError("--against is empty. Name a branch or a commit.")
    if options.allow_remote and not options.sealed:
        raise InputError("--allow-remote goes with --sealed.")
    if options.trial and (options.sealed or options.against):
        raise InputError("A trial gives no verdict, so --sealed and --against cannot go with it.")
    if options.sealed:
        _check_sealed_options(options)


def _check_sealed_options(options: GateOptions) -> None:
    clashing = {
        "--save": "save" in options.files,
        "--csv": "csv" in options.files,
        "--against": options.against,
        "--reuse": options.reuse,
        "--cases": options.overrides.cases,
        "--split": options.overrides.split,
        "--input": options.overrides.input,
        "--label": options.overrides.label,
        "--also": options.overrides.also,
    }
    for flag, given in clashing.items():
        if given:
            raise InputError(f"A sealed set runs as it was pinned and gives totals only, so {flag} cannot go with it.")
