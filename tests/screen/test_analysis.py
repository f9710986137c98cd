"""The holder of background work: what it lets a view see, and for how long."""

import ast
import threading
from dataclasses import dataclass

import polars as pl
import pytest
from msgspec import Struct

from tests.conftest import ROOT
from workbench.tui.analysis import Analysis
from workbench.tui.open_suite import SessionControls

SECRET = "apple crumble with custard"
CASES = [
    {"id": "d", "text": "plum cake", "kind": "fruit", "split": "dev"},
    {"id": "h", "text": SECRET, "kind": "fruit", "split": "holdout"},
]


@dataclass(frozen=True)
class Phrase:
    text: str


class Found(Struct, frozen=True):
    texts: list
    by_text: dict
    frame: pl.DataFrame
    phrase: Phrase
    exact: object


def everything(study):
    texts = study.run.cases.inputs
    return Found([tuple(texts)], {texts[1]: {texts[1]}}, texts.to_frame(), Phrase(f"see {texts[1]}"), lambda: texts[1])


async def test_whatever_work_gives_is_veiled_and_is_dropped_with_its_result(project, screen):
    project.notes(cases=CASES)
    async with screen() as seen:
        app, started, free = seen.app, threading.Event(), threading.Event()
        assert app.latest.snapshot.run is None
        analysis = Analysis(app.latest, lambda: None)
        analysis.ask(everything)
        await seen.until(lambda: analysis.value)
        for found in (analysis.value, await app.latest.study(everything)):
            assert (found.texts, found.by_text) == ([("plum cake", "(veiled)")], {"(veiled)": {"(veiled)"}})
            assert (found.frame.rows()[1], found.phrase.text, found.exact()) == (("(veiled)",), "see (veiled)", SECRET)
        with pytest.raises(TypeError, match="cannot be searched for holdout text"):
            await app.latest.study(lambda study: study.run)

        analysis.ask(lambda study: (started.set(), free.wait(20), "too late")[-1], "another question")
        await seen.until(started.is_set)
        assert (analysis.value, analysis.running) == (None, True)
        project.replace("candidates/rules.py", "apple", "plum")
        await seen.says("FAIL")
        free.set()
        await seen.settles()
        assert (analysis.value, analysis.running) == (None, False)


async def test_a_label_that_is_also_a_holdout_text_stays_as_it_is(project, screen):
    project.notes(cases=[CASES[0] | {"kind": SECRET}, CASES[1]])
    async with screen() as seen:
        assert await seen.app.latest.study(lambda study: [SECRET, f"{SECRET}!"]) == [SECRET, "(veiled)!"]


def files_with(is_use):
    """The screen's source files with a piece of syntax for which `is_use` holds."""
    folder = ROOT / "workbench/tui"
    found = [path for path in folder.rglob("*.py") if any(map(is_use, ast.walk(ast.parse(path.read_text()))))]
    return sorted(path.relative_to(folder).as_posix() for path in found)


def test_no_view_reads_a_run_or_redacts_for_itself():
    """A contract in pyproject.toml keeps the session's class from views, and mypy holds them to `SessionControls`."""

    def leads_to_a_run(node):
        if not isinstance(node, ast.Attribute):
            return False
        owner = ast.unparse(node.value)
        if owner.endswith("snapshot"):
            return node.attr == "run"
        if owner.endswith(("latest", "suite", "study", "editor")):
            return node.attr.startswith("_")
        if owner.endswith("session"):
            return node.attr not in vars(SessionControls)
        return node.attr.startswith("redacted")

    assert files_with(leads_to_a_run) == ["analysis.py", "async_editor.py", "open_suite.py", "snapshot_source.py"]


def test_only_views_whose_reading_the_ledger_notes_ask_for_holdout_text():
    def asks_for_it(node):
        return isinstance(node, ast.keyword) and node.arg == "revealed"

    assert files_with(asks_for_it) == ["cases/suspects.py", "hygiene/pane.py"]
