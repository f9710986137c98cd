"""Checks and writes the files that `gate` is asked for, so that a slip in a file's name loses nothing."""

import re
from codecs import BOM_UTF8
from pathlib import Path

import typer

from workbench.base.changeset import JOURNAL, ChangeSet, overwriting
from workbench.base.errors import InputError
from workbench.base.json_log import LOGS
from workbench.base.storage import write_atomic
from workbench.base.words import one_line
from workbench.suite.find import FOLDER, project_root

_PROJECT_SUFFIXES = re.compile(r"\.(toml|jsonl?|ndjson|csv|tsv|xlsx|parquet|ya?ml|txt|py)", re.IGNORECASE)
_REPORT_MARKS = (
    b'<testsuites name="workbench"',
    b"<!-- workbench gate -->",
    b'<meta name="generator" content="workbench">',
    b"suite,id,split,must_pass,veiled,",
)
_START_BYTES = 400


def check_report_files(files: dict[str, Path]) -> None:
    """`gate --junit thresholds/x.toml` is an easy slip, and must not overwrite the suite or its cases."""
    if len({path.resolve() for path in files.values()}) < len(files):
        raise InputError("Two reports would be written to the same file.")
    for kind, path in files.items():
        if path.is_dir() or any(folder.is_file() for folder in path.parents):
            raise InputError(f"--{kind} cannot be written here: it is a folder, or lies under a file.", str(path))
        if any(map(path.match, (*LOGS, f"{FOLDER}/*.toml"))):
            raise InputError(f"--{kind} would write a file that belongs to a suite, and is not a report.", str(path))
        if _PROJECT_SUFFIXES.fullmatch(path.suffix) and _holds_something_else(path):
            raise InputError(f"--{kind} would overwrite this file, which is not a report.", str(path))


def write_report(path: Path, data: bytes) -> None:
    """An earlier report is simply replaced. Any other file is kept in the journal."""
    if not _holds_something_else(path):
        write_atomic(path, data)
        return
    root = project_root(Path.cwd())
    ChangeSet(root, f"wrote a report to {path}", [overwriting(root, str(path.absolute()), data)]).apply()
    typer.echo(one_line(f"{path} was not a report. What it held is kept in {JOURNAL}/."), err=True)


def delete_saved_run(path: Path) -> None:
    """Deletes an earlier saved run, which would be taken for this one if this one ended in an error."""
    from workbench.result.saved import is_run_file

    if is_run_file(path):
        path.unlink()


def _holds_something_else(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_START_BYTES).removeprefix(BOM_UTF8).strip()
    if start.startswith(b"PK\x03\x04"):
        from workbench.result.saved import is_run_file

        return not is_run_file(path)
    is_json_report = b'"format": ' in start and b'"suite": ' in start
    is_report = is_json_report or any(mark in start for mark in _REPORT_MARKS)
    return bool(start) and not is_report
