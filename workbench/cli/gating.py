"""What `workbench gate` does with its options. However it ends, each report that was asked for tells of this run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from msgspec import Struct

from workbench.base.errors import InputError, reportable
from workbench.base.storage import read_bytes, write_atomic
from workbench.base.words import one_line
from workbench.cli.output import fail, json_bytes, say, say_json, watched_job
from workbench.run.pipeline import Pipeline
from workbench.suite.find import find_suite, project_root, suite_files
from workbench.suite.overrides import Overrides

if TYPE_CHECKING:
    from workbench.release.against import Against
    from workbench.reports.brief import Brief

_OF_A_PROJECT = (".toml", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".parquet", ".py")


class GateOptions(Struct, frozen=True, kw_only=True):
    names: list[str]
    overrides: Overrides
    against: str | None
    sealed: bool
    allow_remote: bool
    reuse: bool
    trial: int | None
    as_json: bool
    files: dict[str, Path]
    """By option: `report`, `junit`, `markdown` and `save`."""


class Gating:
    def __init__(self, wanted: GateOptions) -> None:
        self.wanted = wanted
        self.briefs: list[Brief] = []
        self._against: dict[Path, Against] = {}
        self._saved: list[Path] = []
        """The runs that were saved under another name than the one given."""
        self._stack = ExitStack()

    def run(self) -> int:
        _check_files(self.wanted.files)
        if save := self.wanted.files.get("save"):
            _forget_saved(save)
        try:
            with self._stack:
                for brief in self._briefs():
                    if not self.wanted.as_json and brief.verdict != "error":
                        with suppress(BrokenPipeError):  # `| head` changes neither the verdict nor the reports.
                            say(("\n" if self.briefs else "") + brief.as_text())
                    self.briefs.append(brief)
        except (KeyboardInterrupt, SystemExit):
            self.briefs.append(_failed(InputError("The run was stopped before it had a verdict."), None))
        except BaseException as error:
            self.briefs.append(_failed(error, None))
        written = self._write()
        if self._saved:
            with suppress(BrokenPipeError):
                names = one_line(", ".join(map(str, self._saved)))
                typer.echo(f"\nSaved one run for each suite: {names}", err=self.wanted.as_json)
        verdicts = {brief.verdict for brief in self.briefs}
        return 1 if "fail" in verdicts else 0 if verdicts == {"pass"} and written else 2

    def _briefs(self) -> Iterator[Brief]:
        wanted = self.wanted
        _check_options(wanted)
        every = not wanted.names and not wanted.sealed
        paths = suite_files() if every else [*map(find_suite, wanted.names)] or [find_suite(None)]
        paths = list(dict.fromkeys(paths))
        if every and wanted.against is not None:
            self._old(project_root(Path.cwd()))
        for path in paths:
            yield self._brief(path, len(paths) > 1)
        # A suite that is new may be an old one in disguise, so then those that are gone matter too.
        if every or any(brief.review and brief.review.is_new for brief in self.briefs):
            for against in self._against.values():
                from workbench.reports.brief import of_removal

                yield from (of_removal(review) for _, review in against.removed())
        if not paths:
            find_suite(None)

    def _old(self, root: Path) -> Against:
        from workbench.release.against import Against
        from workbench.release.merge_base import MergeBase

        if root not in self._against:
            self._against[root] = Against(self._stack.enter_context(MergeBase(root, self.wanted.against or "")))
        return self._against[root]

    def _brief(self, path: Path, several: bool) -> Brief:
        wanted, save = self.wanted, self.wanted.files.get("save")
        if save and several:
            _forget_saved(save := save.with_stem(f"{save.stem}-{path.stem}"))
        try:
            with (
                Pipeline(path, wanted.overrides, every_split="unless paid" if save else False) as pipeline,
                watched_job() as job,
            ):
                job.reuse = wanted.reuse
                if wanted.sealed:
                    from workbench.release.sealed import run_sealed
                    from workbench.reports.brief import of_totals

                    return of_totals(run_sealed(pipeline, job, wanted.allow_remote))
                if wanted.trial:
                    from workbench.run.trial import run_trial

                    result = run_trial(pipeline, wanted.trial, job)
                elif wanted.against is None:
                    result = pipeline.run(job)
                else:
                    result, _ = self._old(project_root(path.parent)).run(pipeline, job)
        except Exception as error:
            return _failed(error, path.stem)
        from workbench.reports.brief import of_result

        if save:
            from workbench.result.saved import saved_bytes

            write_atomic(save, saved_bytes(result))
            if several:
                self._saved.append(save)
        return of_result(result)

    def _write(self) -> bool:
        """Whether every file was written. One that cannot be does not stop the others."""
        files, written = self.wanted.files, True
        documents = [brief.as_data() for brief in self.briefs] if self.wanted.as_json or "report" in files else []
        document = documents[0] if len(documents) == 1 else documents
        for kind in [kind for kind in files if kind != "save"]:
            try:
                write_atomic(files[kind], json_bytes(document) if kind == "report" else self._rendered(kind))
            except InputError as error:
                fail(error)
                written = False
        if self.wanted.as_json:
            say_json(document)
        return written

    def _rendered(self, kind: str) -> bytes:
        from workbench.reports.junit import junit_xml
        from workbench.reports.markdown import markdown

        return junit_xml(self.briefs) if kind == "junit" else markdown(self.briefs)


def _failed(caught: BaseException, suite: str | None) -> Brief:
    from workbench.reports.brief import of_error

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
        if path.suffix.lower() in _OF_A_PROJECT and path.is_file():
            start = read_bytes(path, str(path))[:400]
            ours = start.startswith((b"PK", b"<")) if path.suffix.lower() == ".json" else False
            if start.strip() and not ours and not (b'"format": ' in start and b'"suite": ' in start):
                raise InputError(f"--{kind} would overwrite this file, which is no report.", str(path))


def _forget_saved(path: Path) -> None:
    """An earlier run must not be taken for this one, should this one end in an error."""
    import zipfile

    if path.is_file() and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if "run.json" in archive.namelist():
                path.unlink()
