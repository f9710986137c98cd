"""Finds the case files and reads them, asking for a code page, a sheet or column names if a file needs them."""

import re
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from workbench.base.errors import InputError, NeedsOption
from workbench.base.tracked_files import TrackedFiles
from workbench.base.words import column_key, some
from workbench.cases.read import format_of, read_path
from workbench.cases.table import Table
from workbench.onboarding.columns import Columns
from workbench.onboarding.options import InitOptions
from workbench.onboarding.project import Project, is_table
from workbench.onboarding.prompts import Terminal, answer_to
from workbench.suite import template
from workbench.suite.reading import ReadOptions, column_names

_HEADER = "header"
_QUESTIONS = {
    "encoding": "Its code page",
    "sheet": "Sheet with the cases",
    "columns": f"Names for its columns (or `{_HEADER}`, if the first row names them)",
}


def case_file_names(project: Project, options: InitOptions, terminal: Terminal) -> list[str]:
    if options.cases:
        return _expanded(project, list(options.cases))
    found = project.tables()
    likely = _likely_files(found)
    if not terminal.interactive and (not found or likely != found):
        hint = f" Here are {some(found, 5)}." if found else ""
        raise InputError(f"Name the file of cases: `workbench init FILE`.{hint}")
    if len(found) > len(likely):
        terminal.say(f"Tables here: {some(found, 6)}", "dim")

    def read(text: str) -> list[str]:
        try:
            names = [text] if Path(text).exists() else shlex.split(text)
            return _expanded(project, names)
        except ValueError:
            raise InputError("no such file", text) from None

    proposal = " ".join(shlex.quote(project.from_here(name)) for name in likely) or None
    given = proposal if likely == found else None  # With no other table here, there is nothing to ask.
    return answer_to(terminal, "File of cases", "FILE", given, proposal, read)


def _likely_files(tables: list[str]) -> list[str]:
    """The likeliest table. If that is named after a split, the other splits beside it come too."""
    if not tables:
        return []
    first = Path(tables[0])
    if not re.search(r"train|test|dev|holdout", first.stem):
        return tables[:1]
    beside = [name for name in tables if Path(name).parent == first.parent]
    return [name for name in beside if re.search(r"train|test|dev|holdout|val", Path(name).stem)]


def _expanded(project: Project, given: list[str]) -> list[str]:
    """A folder means the tables in it. A folder with no tables is kept, since it may hold a folder for each label."""
    paths: list[Path] = []
    for name in given:
        path = Path(name).expanduser()
        if not path.exists():
            raise InputError("no such file", str(path))
        inside = sorted(filter(is_table, path.glob("[!.~]*"))) if path.is_dir() else []
        paths += inside or [path]
    if not paths:
        raise InputError("Name a file.")
    return list(dict.fromkeys(map(project.from_root, paths)))


def read_files(project: Project, names: list[str], reading: ReadOptions) -> list[Table]:
    tables = [read_path(TrackedFiles(project.root), name, reading) for name in names]
    for table in tables:
        if table.frame.is_empty() and not table.left_out:
            raise InputError("There are no cases in this file.", table.name)
    return tables


def read_with_questions(
    project: Project, names: list[str], reading: ReadOptions, options: InitOptions, terminal: Terminal
) -> tuple[list[Table], ReadOptions]:
    """The tables, and the reading options that finally worked."""
    has_header = False
    while True:
        try:
            tables = read_files(project, names, reading)
            if not (reading.columns or has_header):
                for table in tables:
                    _refuse_doubtful_header(table, options)
            return tables, reading
        except NeedsOption as error:
            if not terminal.interactive:
                raise
            terminal.say(f"{error.file}: {error.message.partition('. ')[0]}.", "warn")
            read = partial(_with_answer, reading, error.option)
            changed = answer_to(terminal, _QUESTIONS[error.option], f"--{error.option}", None, error.proposal, read)
            if changed is None:
                has_header = True
            else:
                reading = changed


def _with_answer(reading: ReadOptions, option: str, text: str) -> ReadOptions | None:
    """None if the user says that the first row is a header."""
    if option == "columns" and text == _HEADER:
        return None
    value = column_names(text) if option == "columns" else text
    options: dict[str, Any] = structs.asdict(reading) | {option: value}
    return ReadOptions(**options)


def _refuse_doubtful_header(table: Table, options: InitOptions) -> None:
    """The message does not show the row, since it may be holdout text."""
    if table.export or not format_of(table.name).has_header:
        return
    named = {column_key(options.label or ""), *template.input_columns(options.input)}
    columns = Columns([table])
    if not named & set(table.headers) and columns.header_may_be_a_case():
        proposal = ",".join(columns.likely_names())
        message = (
            f"the first row may be a case, and not a header. If so, name the columns: --columns {proposal}. "
            "If it is a header, say which column is the label with --label."
        )
        raise NeedsOption(message, table.name, option="columns", proposal=proposal)
