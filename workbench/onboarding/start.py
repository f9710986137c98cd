"""The steps of `workbench init`, in order. Nothing is written until every question is answered."""

import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.base import repo
from workbench.base.changeset import ChangeSet, Write
from workbench.base.errors import InputError
from workbench.base.storage import write_atomic
from workbench.base.words import count, some
from workbench.cases.copied_files import record_of, record_path
from workbench.cases.formats.values import table_of
from workbench.onboarding import schema, workflow
from workbench.onboarding.assistants import ask_checks, check_system_flags, checked_columns, defining_file, is_address
from workbench.onboarding.baseline import ask_baseline
from workbench.onboarding.columns import ColumnProfile
from workbench.onboarding.fields import set_graded
from workbench.onboarding.first_run import FirstRun
from workbench.onboarding.inputs import ask_input, is_input_clear
from workbench.onboarding.interview import Interview
from workbench.onboarding.lines import adopt_flat, ask_floor, proposed_lines
from workbench.onboarding.options import InitOptions
from workbench.onboarding.other_tools.adopt import adopt
from workbench.onboarding.other_tools.imported import ImportedWork
from workbench.onboarding.other_tools.inspect_log import read_inspect_log
from workbench.onboarding.other_tools.promptfoo import read_promptfoo
from workbench.onboarding.project import Project
from workbench.onboarding.prompts import DECLINED, LimitedQuestions, Terminal, answer_to, optional
from workbench.onboarding.reading import case_file_names, read_with_questions
from workbench.onboarding.splits import ask_splits
from workbench.onboarding.summary import say_what_next, show_bounds, show_cases
from workbench.onboarding.systems import ask_also, ask_candidate, has_candidate
from workbench.onboarding.ungraded import leave_out_undecided_pairs, note_what_is_not_graded
from workbench.onboarding.unlabelled import QueueRows, plan_labelling
from workbench.run.pipeline import Pipeline
from workbench.suite.find import FOLDER, project_root, suite_files
from workbench.suite.load import load_suite, parse_suite
from workbench.suite.model import Suite
from workbench.suite.reading import PLAIN, ReadOptions


def start(options: InitOptions, terminal: Terminal, queue_rows: QueueRows, reading: ReadOptions = PLAIN) -> None:
    check_system_flags(options)
    terminal = LimitedQuestions(terminal)
    project = Project(project_root(Path.cwd()))
    if options.workflow and not options.cases and suite_files(project.root):
        _write(project, _workflow(project, options, terminal, []), terminal)
        return
    names = case_file_names(project, options, terminal)
    work = _work_of_another_tool(project, names)
    if work:
        tables = [table_of(work.cases, names[0], lambda row: 0)]
        reading = PLAIN
        terminal.say(f"{names[0]}: {count(len(work.cases), 'case')} from {work.tool}", "bold")
    else:
        tables, reading = read_with_questions(project, names, reading, options, terminal)
    interview = Interview(project, options, terminal, tables, reading)
    if not work:
        interview.show_files()
    if terminal.interactive:
        terminal.say("\nEnter takes what is in [brackets].", "dim")
    interview.ask_name()
    if work:
        adopt(interview, work)
        _note_copy(interview, work.tool)
        _try_and_write(interview, baseline_proposed=False)
        return
    if _is_free_text(interview):
        _start_with_checks(interview)
        return
    label = interview.ask_label(has_candidate(interview))
    unlabelled = interview.first_unlabelled(label) if label else None
    if label is None or (unlabelled and not has_candidate(interview)):
        _start_labelling(interview, label, queue_rows)
    elif unlabelled:
        raise unlabelled
    else:
        _start_with_labels(interview, label)


def _work_of_another_tool(project: Project, names: list[str]) -> ImportedWork | None:
    if len(names) != 1:
        return None
    [name] = names
    path = project.root / name
    return read_promptfoo(path, name) or read_inspect_log(path, name)


def _start_with_labels(interview: Interview, label: ColumnProfile) -> None:
    if is_input_clear(interview, label):
        interview.terminal.release_input_question()
    set_graded(interview, label)
    lists = [label.key] if interview.draft.kind != "label" else []
    interview.read_again(graded=(label.key,), lists=frozenset(lists))
    ask_candidate(interview, label)
    ask_input(interview, label)
    if "python" in interview.draft.candidate:
        ask_also(interview, [])
    ask_splits(interview, label, adopt_flat(interview))
    leave_out_undecided_pairs(interview, label)
    _note_copy(interview)
    also = interview.draft.top.get("also")
    further = also if isinstance(also, list) else []
    set_graded(interview, label, [interview.columns.named(name) for name in further])
    left_out = [table.name for table in interview.tables if table.left_out]
    if left_out:
        command = f"workbench import {interview.draft.name} {shlex.quote(interview.project.from_here(left_out[0]))}"
        interview.remarks.append(f"Rows with no settled label were left out. `{command}` queues them for labelling.")
    _try_and_write(interview, baseline_proposed=ask_baseline(interview, label))


def _is_free_text(interview: Interview) -> bool:
    """An endpoint or a program is graded by checks, unless its cases have labels or are about to get them."""
    options = interview.options
    if options.checks:
        if options.label not in (None, DECLINED):
            raise InputError("Give --label or --check. The suite file can have both.")
        return True
    is_assistant = options.command or is_address(options.candidate or "")
    if options.labels or not is_assistant:
        return False
    if options.label is not None:
        return options.label == DECLINED
    found, _ = interview.columns.labels(set())
    return not any(map(_holds_classes, found))


def _holds_classes(column: ColumnProfile) -> bool:
    return column.repeats and len(column.values) < column.filled and not column.prose


def _start_with_checks(interview: Interview) -> None:
    reference = interview.columns.reference() if interview.options.label is None else None
    ask_checks(interview, reference)
    ask_candidate(interview, None)
    ask_input(interview, None, checked_columns(interview.draft.checks))
    ask_splits(interview, None, None)
    _note_copy(interview)
    _try_and_write(interview, baseline_proposed=ask_baseline(interview, None))


def _start_labelling(interview: Interview, label: ColumnProfile | None, queue_rows: QueueRows) -> None:
    draft = interview.draft
    project = interview.project
    terminal = interview.terminal
    interview.read_again(unlabelled=True)
    reading = draft.reading
    draft.top["label"] = "label"
    if label:
        set_graded(interview, label)
    # Rename the columns whose names mean something else to a suite than they did in the file.
    found = interview.columns.all
    clashing = []
    if "split" in found and not found["split"].values <= {"dev", "holdout"}:
        clashing.append("split")
    if label is None and "label" in found and found["label"].filled:
        clashing.append("label")
    ask_candidate(interview, None)
    ask_input(interview, label)
    plan_labelling(interview)
    draft.lines = proposed_lines(interview, [])
    path = _suite_path(interview)
    parse_suite(draft.text(), path, project.root)
    _write_suite(interview, {})
    for table in interview.tables:
        renamed = {f"source_{key}": key for key in clashing if key in table.frame}
        terminal.say(queue_rows(path, Path(project.from_here(table.name)), reading, renamed))
    _say_remarks(interview.remarks, terminal)
    if not draft.has_candidate:
        terminal.say(f"\nThe gate is undecided until {FOLDER}/{draft.name}.toml names a candidate.")
    terminal.say(f"Label the rows:  workbench label {draft.name} --queue")


def _try_and_write(interview: Interview, baseline_proposed: bool) -> None:
    draft = interview.draft
    terminal = interview.terminal
    with Pipeline(_suite_path(interview)) as pipeline:
        first_run = FirstRun(interview, pipeline, draft.lines)
        # Settle the workflow before the run, so that an error here wastes no paid call.
        files = _workflow(interview.project, interview.options, terminal, [first_run.suite()])
        show_cases(draft, first_run.cases, terminal)
        with _files_for_the_run(interview):
            try:
                if first_run.may_run():
                    first_run.measure(baseline_proposed)
            except InputError as error:
                _confirm_writing_anyway(error, terminal)
            ask_floor(interview)
            first_run.settle()
            note_what_is_not_graded(interview, first_run.cases, first_run.has_answers)
            first_run.suite()  # Raises if the bounds made the suite invalid.
            result = first_run.verdict()
        show_bounds(draft, terminal)
        _write_suite(interview, files)
    outside = [table.name for table, _ in interview.parts if table.name.startswith("../")]
    if outside:
        interview.remarks.append(f"A checkout will lack what is outside this folder: {some(outside, 2)}.")
    if result:
        interview.remarks += result.warnings
    _say_remarks(interview.remarks, terminal)
    say_what_next(draft, result, terminal)


def _confirm_writing_anyway(error: InputError, terminal: Terminal) -> None:
    if not terminal.interactive:
        message = f"{error.message}\nNothing was written. --no-run writes the suite without trying it."
        raise InputError(message, error.file, error.line) from None
    terminal.say(str(error), "fail")
    if not terminal.confirm("Write the suite anyway, and fix that by hand?", True):
        raise InputError("Nothing was written.") from None


@contextmanager
def _files_for_the_run(interview: Interview) -> Iterator[None]:
    """Puts in place, until the block ends, the new files that a system reads: its prompt or its recorded answers."""
    root = interview.project.root
    needed = []
    for system in (interview.draft.candidate, interview.draft.baseline):
        needed += [system.get("answers"), defining_file(system)]
    files = {root / name: data for name, data in interview.new_files.items() if name in needed}
    _refuse_existing(interview.project, files)
    try:
        for path, data in files.items():
            write_atomic(path, data)
        yield
    finally:
        for path in files:
            path.unlink(missing_ok=True)


def _note_copy(interview: Interview, tool: str | None = None) -> None:
    """Records the files that were copied, so that the gate can say when they change."""
    if not interview.copied:
        return
    project = interview.project
    name = project.from_root(record_path(_suite_path(interview)))
    originals = [table.name for table in interview.tables]
    interview.new_files[name] = record_of(project.root, originals, tool)


def _suite_path(interview: Interview) -> Path:
    return interview.project.root / FOLDER / f"{interview.draft.name}.toml"


def _write_suite(interview: Interview, more: dict[Path, bytes]) -> None:
    project = interview.project
    path = _suite_path(interview)
    files = {project.root / name: data for name, data in interview.new_files.items()} | more
    schema_path = path.with_name(schema.SCHEMA_FILE)
    if not os.path.lexists(schema_path):
        files[schema_path] = schema.schema_bytes()
    interview.terminal.say("")
    _write(project, files | {path: interview.draft.text().encode()}, interview.terminal)


def _say_remarks(remarks: list[str], terminal: Terminal) -> None:
    for remark in dict.fromkeys(remarks):
        terminal.say(f"! {remark}", "warn")


def _workflow(project: Project, options: InitOptions, terminal: Terminal, new: list[Suite]) -> dict[Path, bytes]:
    """The workflow's file, if the user wants one. `new` are the suites that are not written yet."""
    is_wanted = options.workflow or (options.workflow is None and options.install_from)
    if not is_wanted:
        return {}
    home = repo.top_of(project.root) or project.root
    path = home / workflow.WORKFLOW_FILE
    if os.path.lexists(path):
        raise InputError("This file exists, and stays as it is. Move it away to get a new one.", workflow.WORKFLOW_FILE)
    proposal = workflow.origin()
    if not proposal and terminal.interactive:
        proposal = DECLINED
    source = answer_to(
        terminal,
        "Where can CI install the workbench from",
        "--install-from (a git+https:// address, or a wheel in this repository)",
        options.install_from,
        proposal,
        optional(lambda place: workflow.checked_source(place, project.root, home)),
    )
    if source is None:
        return {}
    systems = []
    for suite in (*new, *map(load_suite, suite_files(project.root))):
        systems += [system for system in (suite.spec.candidate, suite.spec.baseline) if system]
    if any(system.is_paid for system in systems):
        terminal.say("! The workflow will make paid calls on every pull request.", "warn")
    interpreters = [system.interpreter for system in systems if system.python]
    return {path: workflow.workflow_text(source, project.root, home, interpreters).encode()}


def _refuse_existing(project: Project, paths: Iterable[Path]) -> None:
    for path in paths:
        if os.path.lexists(path):
            raise InputError("This file exists, so nothing was written.", project.from_root(path))


def _write(project: Project, files: dict[Path, bytes], terminal: Terminal) -> None:
    _refuse_existing(project, files)
    writes = [Write(str(path.absolute()), None, data) for path, data in files.items()]
    ChangeSet(project.root, "made a suite", writes, undoable=False).apply()
    for path in files:
        terminal.say(f"Wrote {os.path.relpath(path)}", "pass")
        if path.match(workflow.WORKFLOW_FILE):
            terminal.say("  It blocks a merge only once the branch's ruleset requires the check `gate`.")
