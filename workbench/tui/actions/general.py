"""The actions that can be done anywhere. Each imports its module when first used, so that the start is fast."""

from collections.abc import Iterator
from functools import partial

from workbench.base.errors import NoCandidate
from workbench.base.journal import has_changes
from workbench.tui import editor
from workbench.tui.keys import Action, Key
from workbench.tui.shell import Shell


def general_actions(shell: Shell) -> Iterator[Action]:
    snapshot = shell.latest.snapshot
    read_only = shell.suite.read_only
    no_result = "" if snapshot.result else "There is no result yet."
    no_candidate = "" if snapshot.has_answers else "This suite has no candidate yet."
    no_answers = read_only or no_result or no_candidate
    is_failing = snapshot.result is not None and snapshot.result.verdict == "fail"
    no_failure = "" if is_failing else "The gate does not fail, so there is nothing to fix."
    run_word = "ask" if snapshot.waiting else ""

    yield Action("Find a fix", partial(_find_fix, shell), Key.FIX, obstacle=no_answers or no_failure)
    yield Action("Add a case", partial(_add_case, shell), Key.ADD, obstacle=read_only)
    yield Action("Label the queue", partial(_label_queue, shell), obstacle=read_only)
    yield Action(
        "Take back my last change",
        partial(_take_back, shell),
        Key.TAKE_BACK,
        obstacle=read_only,
        in_footer=has_changes(shell.suite.root),
    )
    yield Action("Try an input", partial(_try_input, shell), Key.TRY, obstacle=no_answers)
    yield Action("Run again", partial(_rerun, shell), Key.RUN, run_word, read_only)
    yield Action("Open the candidate's code", partial(editor.open_candidate, shell), Key.CODE, obstacle=read_only)
    yield Action("Open the suite file", partial(editor.open_suite_file, shell), obstacle=read_only)
    yield Action("Record a release decision", partial(_decide, shell), obstacle=no_answers)
    if len(shell.suite.saved_paths) != 1:
        yield Action("Switch to another suite", partial(_switch_suite, shell))
    yield Action("Read this run's problems and versions", partial(_read_about, shell), obstacle=no_result)
    yield Action("Read what the systems printed or raised", partial(_read_output, shell))
    yield Action("Copy the verdict", partial(_copy_verdict, shell), Key.COPY)


def urgent_actions(shell: Shell) -> Iterator[Action]:
    """These come before a view's own, since nothing else can be done until they are."""
    error = shell.latest.snapshot.error
    if error and not isinstance(error, NoCandidate):
        yield Action("Open the file with the error", partial(editor.open_error, shell), Key.CODE, "open the error")
    if shell.cut_message:
        yield Action("Read the whole of the last message", partial(_read_output, shell))


async def _find_fix(shell: Shell) -> None:
    from workbench.tui.fix import open_fix

    await open_fix(shell)


async def _add_case(shell: Shell) -> None:
    from workbench.tui.labelling.actions import add_case

    await add_case(shell)


async def _label_queue(shell: Shell) -> None:
    from workbench.tui.labelling.actions import work_queue

    await work_queue(shell)


async def _try_input(shell: Shell) -> None:
    from workbench.tui.labelling.actions import try_input

    await try_input(shell)


async def _take_back(shell: Shell) -> None:
    from workbench.tui.rewrites import undo

    await undo(shell)


async def _decide(shell: Shell) -> None:
    from workbench.tui.history.actions import decide

    await decide(shell)


async def _rerun(shell: Shell) -> None:
    from workbench.tui.actions.on_run import rerun

    await rerun(shell)


async def _switch_suite(shell: Shell) -> None:
    from workbench.tui.actions.on_run import switch_suite

    await switch_suite(shell)


async def _read_about(shell: Shell) -> None:
    from workbench.tui.actions.on_run import read_about

    await read_about(shell)


async def _read_output(shell: Shell) -> None:
    from workbench.tui.actions.on_run import read_output

    await read_output(shell)


def _copy_verdict(shell: Shell) -> None:
    from workbench.tui.actions.on_run import copy_verdict

    copy_verdict(shell)
