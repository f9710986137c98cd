"""The Python API. `run_gate` returns a `Result`, and the other functions return what their commands print as JSON.

The command imports this module too, so whatever is slow to import is imported inside a function.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.base.errors import InputError

if TYPE_CHECKING:
    from workbench.result.result import Result
    from workbench.run.pipeline import Pipeline, Reach
    from workbench.systems.cost import Cost
    from workbench.systems.job import Job

NameOrPath = str | os.PathLike[str] | None
Data = dict[str, Any]


def run_gate(
    suite: NameOrPath = None,
    *,
    candidate: str | None = None,
    baseline: str | None = None,
    split: str | None = None,
    threshold: float | None = None,
    cases: str | None = None,
    input: str | None = None,
    label: str | None = None,
    also: Sequence[str] | None = None,
) -> Result:
    """Runs a suite, given by name or path. The keywords override it as the command's flags do.

    Raises `InputError` where the command would exit 2 with a message.
    """
    from workbench.run.pipeline import Pipeline
    from workbench.suite.find import find_suite
    from workbench.suite.overrides import Overrides

    if isinstance(also, str):
        also = [also]
    fields = None if also is None else tuple(also)
    overrides = Overrides(cases, input, label, fields, candidate, baseline, split, threshold)
    with Pipeline(find_suite(suite), overrides) as pipeline:
        return pipeline.run()


def blame(suite: NameOrPath = None, *, since: str | None = None, spend: bool = False) -> Data:
    """The edits that broke and fixed cases since a git ref or a save, or else since the baseline."""
    from workbench.analysis.blame.search import find_blame

    with _running(suite, spend, every_split=True) as (pipeline, job):
        run = pipeline.gate(pipeline.read_suite(), job)
        return _data(find_blame(run, pipeline.forks, job, since).blame)


def themes(suite: NameOrPath = None, *, spend: bool = False) -> Data:
    """What the broken and the fixed cases have in common, or with no baseline the failing ones."""
    from workbench.analysis.themes.find import result_themes
    from workbench.reports.themes import themes_data

    with _running(suite, spend, every_split=True) as (pipeline, job):
        return _data(themes_data(result_themes(pipeline.run(job))))


def noise(suite: NameOrPath = None, *, limit: int = 200, spend: bool = False) -> Data:
    """Runs the baseline against itself: the cases that flip with no edit, and the bounds that are tighter than that."""
    from workbench.analysis.noise import measure_noise

    _check_count("limit", limit)
    with _running(suite, spend) as (pipeline, job):
        return _data(measure_noise(pipeline, job, limit))


def holdout_size(suite: NameOrPath = None) -> Data:
    """The smallest drop that each line can detect, and the cases that its bound needs. It asks no system."""
    from workbench.run.holdout_size import holdout_size

    with _running(suite, spend=False) as (pipeline, _):
        return _data(holdout_size(pipeline.files.plan(pipeline.read_suite())))


def fix(
    suite: NameOrPath = None, *, since: str | None = None, seconds: float | None = None, spend: bool = False
) -> Data:
    """The patch that makes a failing gate pass, with its steps, or else the nearest one. It writes nothing."""
    from workbench.analysis.fix.find import find_fix

    if seconds is not None and not seconds > 0:
        raise InputError("seconds must be more than 0.")
    with _running(suite, spend, every_split=True) as (pipeline, job):
        run = pipeline.gate(pipeline.read_suite(), job)
        return _data(find_fix(run, pipeline.forks, job, since=since, seconds=seconds).fix)


def rules(suite: NameOrPath = None, *, spend: bool = False) -> Data:
    """Each rule of the candidate, with how often it matches, and the dev cases that it helps and hurts."""
    from workbench.analysis.rules.measure import measure
    from workbench.analysis.rules.trials import open_trials
    from workbench.reports.rules import rules_data

    with _running(suite, spend) as (pipeline, job), open_trials(pipeline, job) as trials:
        return _data(rules_data(trials.rule_set, measure(trials)))


def suggestions(suite: NameOrPath = None, *, limit: int = 10, spend: bool = False) -> Data:
    """The phrases that would fix most dev cases, each counted with the earlier ones in place. It writes nothing."""
    from workbench.analysis.fix.suggest import cumulative
    from workbench.analysis.rules.trials import open_trials
    from workbench.reports.suggestions import advice_data

    _check_count("limit", limit)
    with _running(suite, spend) as (pipeline, job), open_trials(pipeline, job) as trials:
        advice, _ = cumulative(trials, limit)
        return _data(advice_data(trials.rule_set, advice, applied=False))


def traffic(
    suite: NameOrPath = None,
    file: str | os.PathLike[str] | None = None,
    *,
    sample: int | None = None,
    spend: bool = False,
) -> Data:
    """How the candidate's answers to unlabelled inputs differ from the baseline's."""
    from workbench.analysis.traffic import TrafficStudy

    _check_count("sample", sample)
    with _running(suite, spend) as (pipeline, job):
        read = pipeline.read_suite()
        name = read.shown(Path(file).absolute()) if file else None
        study = TrafficStudy(pipeline, pipeline.files.plan(read), job, name, sample)
        return _data(study.with_blame(study.summary(), job))


def rewordings(suite: NameOrPath = None, *, sample: int | None = None, spend: bool = False) -> Data:
    """The rewordings of readable cases, such as a typing slip, that change the candidate's answer."""
    from workbench.analysis.rewordings import rewording_run, summarise_rewordings

    _check_count("sample", sample)
    with _running(suite, spend, every_split="unless paid") as (pipeline, job):
        plan = pipeline.files.plan(pipeline.read_suite())
        return _data(summarise_rewordings(plan, rewording_run(pipeline, plan, job, sample)))


def suspects(suite: NameOrPath = None, *, limit: int = 20) -> Data:
    """The cases whose label is likeliest to be wrong. It asks neither the candidate nor the baseline."""
    from workbench.editing.editor import CaseEditor
    from workbench.editing.suspects import find_suspects, still_suspect
    from workbench.suite.find import find_suite
    from workbench.systems.job import Job

    _check_count("limit", limit)
    snapshot = CaseEditor(find_suite(suite)).snapshot()
    found = still_suspect(snapshot, find_suspects(snapshot, Job())).head(limit)
    return _data({"suspects": found.select("id", "label", "suggested").to_dicts()})


def history(suite: NameOrPath = None, *, spend: bool = False) -> Data:
    """The saves in the screen's History pane, oldest first, each scored on today's cases."""
    from workbench.analysis.history.store import History
    from workbench.analysis.history.timeline import Timeline

    with _running(suite, spend, every_split="unless paid") as (pipeline, job):
        result = pipeline.run(job)
        steps = Timeline(History(result.suite)).steps(result, [], job)
    saves = [
        {"name": step.point.name, "at": step.point.at, "verdict": step.point.verdict, "splits": step.scores}
        for step in steps
    ]
    return _data({"saves": saves})


@contextmanager
def _running(suite: NameOrPath, spend: bool, every_split: Reach = False) -> Iterator[tuple[Pipeline, Job]]:
    """A program cannot be asked for consent, so paid calls need `spend`."""
    from workbench.run.pipeline import Pipeline
    from workbench.suite.find import find_suite
    from workbench.systems.job import Job, Reuse

    def refuse(cost: Cost) -> None:
        raise InputError(f"{cost.statement} Pass spend=True to go on.")

    job = Job(reuse=Reuse.ALL)
    job.consent = None if spend else refuse
    with Pipeline(find_suite(suite), every_split=every_split) as pipeline:
        yield pipeline, job


def _check_count(name: str, number: int | None) -> None:
    if number is not None and number < 1:
        raise InputError(f"{name} must be 1 or more.")


def _data(found: object) -> Data:
    from msgspec import json

    return {"format": 1, **json.decode(json.encode(found))}
