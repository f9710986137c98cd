"""The whole of `workbench init`, in order. Nothing is written until every question is settled."""

import os
from pathlib import Path

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.base.storage import replace_if_unchanged
from workbench.base.words import count, one_line, some
from workbench.cases.model import Cases
from workbench.onboarding import schema, workflow
from workbench.onboarding.draft import SuiteDraft, title, toml
from workbench.onboarding.first_run import FirstRun
from workbench.onboarding.interview import Interview
from workbench.onboarding.lines import adopt_flat, ask_bounds
from workbench.onboarding.project import Project
from workbench.onboarding.prompts import InitOptions, Terminal, settle
from workbench.onboarding.splits import ask_splits
from workbench.onboarding.systems import ask_also, ask_baseline, ask_candidate
from workbench.result.result import Result
from workbench.result.veil import veiled_cases
from workbench.run.pipeline import Pipeline
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.find import FOLDER, project_root, suite_files
from workbench.suite.line import BOUNDS
from workbench.suite.load import load_suite
from workbench.suite.model import Suite


def start(wishes: InitOptions, terminal: Terminal) -> None:
    project = Project(project_root(Path.cwd()))
    if wishes.workflow and not wishes.cases and suite_files(project.root):
        _write(project, _workflow(project, wishes, terminal, []), terminal)
        return
    talk = Interview(project, wishes, terminal)
    draft = talk.draft
    talk.show_files()
    if terminal.asks:
        terminal.say("\nEnter takes what is in [brackets].", "dim")
    talk.ask_name()
    label = talk.ask_label()
    ask_candidate(talk, label)
    talk.ask_input(label)
    if "python" in draft.candidate:
        ask_also(talk, [])
    ask_splits(talk, label, adopt_flat(talk))
    baseline_proposed = ask_baseline(talk, label)
    path = project.root / FOLDER / f"{draft.name}.toml"
    with Pipeline(path) as pipeline:
        trial = FirstRun(talk, pipeline, draft.lines)
        # Before the run, so that a refusal here wastes no paid call.
        files = _workflow(project, wishes, terminal, [trial.suite()])
        _show_cases(draft, trial.cases, terminal)
        try:
            if trial.allowed():
                trial.measure(baseline_proposed)
        except InputError as error:
            if not terminal.asks:
                message = f"{error.message}\nNothing was written. --no-run writes the suite without trying it."
                raise InputError(message, error.file, error.line) from None
            terminal.say(str(error), "fail")
            if not terminal.confirm("Write the suite all the same, to put that right by hand?", True):
                raise InputError("Nothing was written.") from None
        ask_bounds(talk)
        trial.suite()
        result = trial.verdict()
    _show_bounds(draft, terminal)
    terminal.say("")
    files = {project.root / name: data for name, data in talk.new_files.items()} | files
    if not os.path.lexists(path.with_name(schema.FILE)):
        files[path.with_name(schema.FILE)] = schema.schema_bytes()
    _write(project, files | {path: draft.text().encode()}, terminal)
    if outside := [table.name for table, _ in talk.parts if table.name.startswith("../")]:
        talk.remarks.append(f"A checkout will lack what is outside this folder: {some(outside, 2)}.")
    for remark in (*talk.remarks, *(result.warnings if result else ())):
        terminal.say(f"! {remark}", "warn")
    _say_what_next(draft, result, terminal)


def _workflow(project: Project, wishes: InitOptions, terminal: Terminal, new: list[Suite]) -> dict[Path, bytes]:
    top, wanted = repo.top_of(project.root), wishes.workflow or (wishes.workflow is None and wishes.install_from)
    path = (top or project.root) / workflow.FILE
    if wishes.workflow is None and not wanted and top and terminal.asks and not os.path.lexists(path):
        wanted = terminal.confirm("Write a GitHub Actions workflow that gates pull requests?", False)
    if not wanted:
        return {}
    if os.path.lexists(path):
        raise InputError("This file exists, and stays as it is. Move it away to get a new one.", workflow.FILE)
    home = top or project.root
    source = settle(
        terminal,
        "Where can CI install the workbench from",
        "--install-from (a git+https:// address, or a wheel in this repository)",
        wishes.install_from,
        workflow.origin(),
        lambda place: workflow.checked_source(place, project.root, home),
    )
    specs = [suite.spec for suite in (*new, *map(load_suite, suite_files(project.root)))]
    systems = [system for spec in specs for system in (spec.candidate, spec.baseline) if system]
    if any(system.is_paid for system in systems):
        terminal.say("! The workflow will make paid calls on every pull request.", "warn")
    interpreters = [system.interpreter for system in systems if system.python]
    return {path: workflow.workflow_text(source, project.root, home, interpreters).encode()}


def _show_cases(draft: SuiteDraft, cases: Cases, terminal: Terminal) -> None:
    meta, labels = cases.meta, cases.meta["label"].drop_nulls().value_counts().sort("count", "label")
    splits = [f"{size:,} {name}" for name, size in meta["split"].drop_nulls().value_counts().sort("split").rows()]
    flagged = [f"{meta['must_pass'].sum():,} must-pass"] * meta["must_pass"].any()
    # Labels that do not repeat may be whole answers, and those of the holdout are not to be read.
    common = [one_line(name, 24) for name, size in reversed(labels.rows()) if size > 2]
    rows = [
        ["cases", f"{len(cases):,}" + f" ({some([*splits, *flagged], 6)})" * bool(splits or flagged)],
        ["label", toml(draft.top["label"])],
        ["", some(common, 2 if labels.height > 3 else 3, labels.height) if common else count(labels.height, "value")],
    ]
    rows += [[key, toml(draft.top[key])] for key in ("input", "also") if draft.top.get(key)]
    readable = (~veiled_cases(cases) & cases.inputs.is_not_null()).arg_true()
    if len(readable):
        rows.append(["example", f"{one_line(cases.inputs[readable[0]], 40)} → {meta['label'][readable[0]]}"])
    for role, keys in (("candidate", draft.candidate), ("score", draft.score), ("baseline", draft.baseline)):
        rows += [[role * (not at), f"{key} = {toml(value)}"] for at, (key, value) in enumerate(keys.items())]
    terminal.say("\nWhat was read", "bold")
    terminal.table([], rows)


def _show_bounds(draft: SuiteDraft, terminal: Terminal) -> None:
    rows = [
        [title(line), f"{key} = {toml(line[key])}", draft.today.get((at, key), "")]
        for at, line in enumerate(draft.lines)
        for key in (*BOUNDS, "report")
        if key in line
    ]
    terminal.say("")
    terminal.table(["line", "bound", "today" + draft.measured.partition(",")[2]], rows)


def _write(project: Project, files: dict[Path, bytes], terminal: Terminal) -> None:
    if taken := [path for path in files if os.path.lexists(path)]:
        raise InputError("This file exists, so nothing was written.", project.from_root(taken[0]))
    for path, data in files.items():
        replace_if_unchanged(path, None, data)
        terminal.say(f"Wrote {os.path.relpath(path)}", "pass")
        if path.match(workflow.FILE):
            terminal.say("  It blocks a merge only once the branch's ruleset requires the check `gate`.")


def _say_what_next(draft: SuiteDraft, result: Result | None, terminal: Terminal) -> None:
    unchosen = len(draft.open_bounds()) + (draft.score.get("threshold") == NEEDS_OWNER)
    terminal.say("")
    if result:
        terminal.say(result.verdict.upper(), result.verdict)
        problems = [problem for problem in result.problems if "nobody has chosen" not in problem]
        for problem in problems[:3] + [f"and {len(problems) - 3:,} more"] * (len(problems) > 3):
            terminal.say(f"  {problem}")
    if unchosen:
        terminal.say(
            f'"{NEEDS_OWNER}" stands for {count(unchosen, "number")} that nobody has chosen, so the gate cannot pass '
            f"yet. In {FOLDER}/{draft.name}.toml, put a number in each place, or delete the bound."
        )
    terminal.say(f"Explore it:  workbench open {draft.name}\nGate it:     workbench gate {draft.name}")
