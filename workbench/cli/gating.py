"""What `workbench gate` does with its options. However it ends, each report that was asked for tells of this run."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import typer
from msgspec import Struct

from workbench.base.errors import InputError, reportable
from workbench.base.storage import read_bytes, write_atomic
from workbench.base.words import one_line
from workbench.cli.output import exit_code, fail, json_bytes, say, say_json, watched_job
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite, project_root, suite_files
from workbench.suite.overrides import Overrides

if TYPE_CHECKING:
    from workbench.release.against import Against
    from workbench.reports.report import Report
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun

_OF_A_PROJECT = (".toml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet", ".py")
_WRITERS = {
    "report": "workbench.cli.gating:_json_report",
    "junit": "workbench.reports.junit:junit_xml",
    "markdown": "workbench.reports.markdown:markdown",
    "html": "workbench.reports.html.page:html_page",
    "csv": "workbench.reports.case_csv:case_csv",
}
"""Each turns the suites' reports into a file's bytes, and is imported only when it is asked for."""
_LIST_CASES = ("report", "markdown", "html", "csv", "save")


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
    """By option: `save`, and the keys of `_WRITERS`."""


class Gating:
    def __init__(self, wanted: GateOptions) -> None:
        self.wanted = wanted
        self.reports: list[Report] = []
        self._against: dict[Path, Against] = {}
        self._saved: list[Path] = []
        """The runs that were saved under another name than the one given."""
        self._stack = ExitStack()
        self._stopped = False
        """The user interrupted an analysis. Its suite keeps its verdict, and no further suite is run."""

    def run(self) -> int:
        _check_files(self.wanted.files)
        if save := self.wanted.files.get("save"):
            _forget_saved(save)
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
                typer.echo(f"\nSaved one run for each suite: {names}", err=self.wanted.as_json)
        verdicts = {report.verdict for report in self.reports}
        return exit_code(verdicts if written else verdicts | {"error"})

    def _run_suites(self) -> None:
        wanted = self.wanted
        _check_options(wanted)
        every = not wanted.names and not wanted.sealed
        paths = suite_files() if every else [*map(find_suite, wanted.names)] or [find_suite(None)]
        paths = list(dict.fromkeys(paths))
        if every and wanted.against is not None:
            self._old(project_root(Path.cwd()))
        for path in paths:
            if self._stopped:
                raise KeyboardInterrupt
            self._run_suite(path, len(paths) > 1)
        # A suite that is new may be an old one in disguise, so then those that are gone matter too.
        if every or any(report.review and report.review.is_new for report in self.reports):
            for against in self._against.values():
                from workbench.reports.report import of_removal

                for _, review in against.removed():
                    self._add(of_removal(review))
        if not paths:
            find_suite(None)

    def _old(self, root: Path) -> Against:
        from workbench.release.against import Against
        from workbench.release.merge_base import MergeBase

        if root not in self._against:
            self._against[root] = Against(self._stack.enter_context(MergeBase(root, self.wanted.against or "")))
        return self._against[root]

    def _run_suite(self, path: Path, several: bool) -> None:
        save = self.wanted.files.get("save")
        if save and several:
            _forget_saved(save := save.with_stem(f"{save.stem}-{path.stem}"))
        with Pipeline(path, self.wanted.overrides) as pipeline:
            try:
                report, current = self._judge(pipeline)
            except Exception as error:
                report, current = _failed(error, path.stem), None
            report = self._add(report, pipeline, current)
        if save and report.result:
            from workbench.result.saved import saved_bytes

            write_atomic(save, saved_bytes(report.result))
            if several:
                self._saved.append(save)

    def _judge(self, pipeline: Pipeline) -> tuple[Report, CurrentRun | None]:
        """A sealed run and a trial give no run to analyse."""
        wanted, current = self.wanted, None
        with watched_job() as job:
            job.reuse = wanted.reuse
            if wanted.sealed:
                from workbench.release.sealed_run import run_sealed
                from workbench.reports.report import of_totals

                return of_totals(run_sealed(pipeline, job, wanted.allow_remote)), None
            if wanted.trial:
                from workbench.run.try_inputs import run_trial

                result = run_trial(pipeline, wanted.trial, job)
            elif wanted.against is None:
                current = pipeline.gate(pipeline.read_suite(), job)
                result = current.result
            else:
                from workbench.release.against import reviewed

                against = self._old(project_root(pipeline.path.parent))
                current = against.gate(pipeline, job)
                result = reviewed(current.result, against.review(current, pipeline, job).review)
        from workbench.reports.report import of_result

        return of_result(result), current

    def _add(self, report: Report, pipeline: Pipeline | None = None, current: CurrentRun | None = None) -> Report:
        """Prints the verdict, and only then analyses the change and prints the rest."""
        from workbench.reports.report import of_result
        from workbench.reports.text import details_text, verdict_text

        result, gap = report.result, "\n" if self.reports else ""
        is_printed = not self.wanted.as_json and report.verdict != "error"
        if is_printed and result and result.trial_of:
            from workbench.reports.trial import trial_text

            _print(gap + trial_text(result))
            is_printed = False
        if is_printed:
            _print(gap + verdict_text(report))
        if pipeline and current and result and self._wants_analysis(result):
            report = of_result(self._analysed(pipeline, current, result))
        self.reports.append(report)
        if is_printed and (details := details_text(report)):
            _print(details)
        return report

    def _wants_analysis(self, result: Result) -> bool:
        """A plain pass ends at once. So does --json alone, since its verdict would have to wait."""
        wanted = self.wanted
        if any(kind in wanted.files for kind in _LIST_CASES):
            return True
        return not wanted.as_json and (wanted.against is not None or not result.passed)

    def _analysed(self, pipeline: Pipeline, current: CurrentRun, result: Result) -> Result:
        from workbench.analysis.change import ChangeAnalysis

        analysis = ChangeAnalysis(pipeline, current, result, self.wanted.analysis_seconds)
        try:
            analysis.run()
        except (KeyboardInterrupt, SystemExit):
            self._stopped = True
        return analysis.result

    def _write(self) -> bool:
        """Whether every file was written. One that cannot be does not stop the others."""
        written = True
        for kind, path in self.wanted.files.items():
            try:
                if kind != "save":
                    write_atomic(path, resolve_name(_WRITERS[kind])(self.reports))
            except InputError as error:
                fail(error)
                written = False
        if self.wanted.as_json:
            say_json(_document(self.reports))
        return written


def _print(text: str) -> None:
    with suppress(BrokenPipeError):  # `| head` changes neither the verdict nor the reports.
        say(text)


def _document(reports: Sequence[Report]) -> dict[str, Any] | list[dict[str, Any]]:
    return reports[0].as_data() if len(reports) == 1 else [report.as_data() for report in reports]


def _json_report(reports: Sequence[Report]) -> bytes:
    return json_bytes(_document(reports))


def _failed(caught: BaseException, suite: str | None) -> Report:
    from workbench.reports.report import of_error

    error = reportable(caught)
    if error.verdict == "error":
        fail(error)
    return of_error(error, suite)


def _check_options(wanted: GateOptions) -> None:
    if wanted.against is not None and not wanted.against.strip():
        raise InputError("--against is empty. Name a branch or a commit.")
    if wanted.allow_remote and not wanted.sealed:
        raise InputError("--allow-remote goes with --sealed.")
    if wanted.trial and (wanted.sealed or wanted.against):
        raise InputError("A trial gives no verdict, so --sealed and --against cannot go with it.")
    clashing = {
        "--save": "save" in wanted.files,
        "--csv": "csv" in wanted.files,
        "--against": wanted.against,
        "--reuse": wanted.reuse,
        **{f"--{name}": getattr(wanted.overrides, name) for name in ("cases", "split", "input", "label", "also")},
    }
    if wanted.sealed and (flag := next((flag for flag, given in clashing.items() if given), None)):
        raise InputError(f"A sealed set runs as it was pinned and gives totals only, so {flag} cannot go with it.")


def _check_files(files: dict[str, Path]) -> None:
    """`gate --junit thresholds/x.toml` is an easy slip, and must not cost the suite."""
    if len({path.resolve() for path in files.values()}) < len(files):
        raise InputError("Two reports would be written to the same file.")
    for kind, path in files.items():
        if path.is_dir() or any(folder.is_file() for folder in path.parents):
            raise InputError(f"--{kind} cannot be written here: it is a folder, or lies under a file.", str(path))
        if path.suffix.lower() in _OF_A_PROJECT and path.is_file():
            start = read_bytes(path, str(path))[:400]
            ours = start.startswith((b"PK", b"<")) if path.suffix.lower() == ".json" else False
            ours |= kind == "csv" and start.removeprefix(BOM_UTF8).startswith(b"suite,id,split,must_pass,veiled,")
            if start.strip() and not ours and not (b'"format": ' in start and b'"suite": ' in start):
                raise InputError(f"--{kind} would overwrite this file, which is not a report.", str(path))


def _forget_saved(path: Path) -> None:
    """An earlier run must not be taken for this one, should this one end in an error."""
    from workbench.result.saved import is_run_file

    if is_run_file(path):
        path.unlink()
