"""Runs the search within its time, has the holdout judge the finished patch once, and describes the outcome."""

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.blame.edits import parts_between
from workbench.analysis.blame.since import earlier_version
from workbench.analysis.fix.doubts import doubts_about
from workbench.analysis.fix.draft import Counted, Draft
from workbench.analysis.fix.goal import Goal
from workbench.analysis.fix.judging import judged_for_real
from workbench.analysis.fix.search import Search
from workbench.analysis.fix.undoing import Undoer
from workbench.analysis.rules.rule_set import RuleSet
from workbench.analysis.rules.trials import Trials
from workbench.analysis.variants import Variants
from workbench.base.changeset import ChangeSet
from workbench.base.errors import InputError
from workbench.base.patch import patch_of
from workbench.base.words import count, some
from workbench.gate.status import Verdict
from workbench.result.fix import DevCounts, DevScore, Fix, FixStep
from workbench.result.veil_values import veiled
from workbench.run.steps import Run
from workbench.systems.forks import ForkPool
from workbench.systems.job import Cancelled, Job

SECONDS = 20
RUNS = 15
"""By default the search gets `SECONDS`, or the time of this many runs of the readable cases if that is longer."""
_MOST_PROBLEMS = 5
_NO_GUIDE = (
    "Every line already holds on dev, so dev cannot show what the holdout needs. "
    "Work on any dev cases that still fail, add more, or leave out any part of the patch that you doubt. "
    "`workbench blame` says whether undoing some edits would pass."
)


class FoundFix(Struct, frozen=True):
    fix: Fix
    change: Callable[[], ChangeSet]
    """Gives the change that writes the patch."""
    without: Callable[[Collection[int], ForkPool, Job], "FoundFix"]
    """Counts the patch again, on dev alone, without the steps at these places."""


def find_fix(
    run: Run,
    forks: ForkPool,
    job: Job,
    *,
    since: str | None = None,
    seconds: float | None = None,
    dropped: Collection[int] = (),
    asks_holdout: bool = True,
    so_far: Callable[[FoundFix], object] = lambda found: None,
) -> FoundFix:
    """`run` is the gate's. `so_far` gets each better patch, which the holdout has not judged."""
    with Variants(run, forks) as variants:
        trials = Trials(RuleSet(run, variants.files), variants, job)
        if trials.rule_set.cases.is_empty():
            raise InputError(
                "A fix is sought on dev and must-pass cases, and this suite has none.", run.plan.suite.file
            )
        search = _search_for(trials, since)
        notes = list(doubts_about(trials, search.goal.must_pass - search.draft.passing))
        if run.plan.suite.overridden:
            notes.append("This run overrides the suite, so its verdict is not that of `workbench gate`.")
        if run.result.verdict != "fail":
            judged = run.result.verdict, run.result.gate.problems
            return _found(search.draft, search.goal, notes, real=judged)

        def report_best() -> None:
            so_far(_found(search.best, search.goal, notes, is_complete=False))

        is_complete = _searched(search, seconds or _default_seconds(trials), report_best)
        draft = search.best
        goal = search.goal
        varying = trials.rule_set.ids(sorted(goal.readable.intersection(variants.varying)))
        if varying:
            notes.append(f"The candidate's answers vary from run to run, so no step counts {some(varying, 5)}.")
        if dropped:
            if max(dropped) >= len(draft.counted):
                steps = count(len(draft.counted), "step")
                raise InputError(f"The patch has {steps}, so it has no step {max(dropped) + 1}.")
            draft, notes = _with_dropped(draft, dropped, notes)
            return _found(draft, goal, notes, is_complete)

        fails_on_dev = bool(goal.failing_rows(draft))
        # A patch that the time cut short of its goal is not worth a look at the holdout.
        is_finished = is_complete or not fails_on_dev
        real: tuple[Verdict, list[str]]
        if not draft.counted:
            problems = [] if fails_on_dev else run.result.gate.problems
            real = "fail", problems
        elif asks_holdout and is_finished and not goal.surely_fails(draft):
            real = judged_for_real(draft)
        else:
            return _found(draft, goal, notes, is_complete)
        verdict, _ = real
        if verdict == "fail" and goal.is_on_dev and not fails_on_dev:
            notes.append(_NO_GUIDE)
        return _found(draft, goal, notes, is_complete, real)


def _default_seconds(trials: Trials) -> float:
    rule_set = trials.rule_set
    pace = rule_set.run.answers["candidate"].pace
    return max(SECONDS, RUNS * pace * rule_set.cases.height)


def _search_for(trials: Trials, since: str | None) -> Search:
    """With no earlier version there is no edit to undo, and the search only changes rules."""
    try:
        earlier = earlier_version(trials.variants, since)
    except InputError:
        if since or not trials.rule_set.rules:
            raise
        start = Draft.unchanged(trials)
        return Search(start, Goal(start))
    start = Draft.unchanged(trials, earlier.files)
    goal = Goal(start)
    parts = parts_between(earlier.files, trials.variants.files, trials.rule_set.run.plan.classes.labels)
    maybe_broken = goal.readable - start.passing
    if earlier.is_baseline:
        maybe_broken -= goal.failed_before
    return Search(start, goal, Undoer(start, parts, maybe_broken))


def _searched(search: Search, seconds: float, on_news: Callable[[], object]) -> bool:
    """Whether the search came to its end before the time did. The progress bar shows the time."""
    trials = search.draft.original
    started = time.monotonic()
    job = trials.job

    def show_time() -> None:
        spent = int(time.monotonic() - started)
        job.progress("seconds spent on a fix", spent, round(seconds))

    trials.job = job.with_time_limit(seconds)
    trials.job.progress = lambda what, done, total: None
    trials.on_result = show_time
    try:
        with suppress(Cancelled):
            for _ in search.run():
                on_news()
            return True
        job.check()
        return False
    finally:
        trials.job = job
        trials.on_result = lambda: None


def _found(
    draft: Draft, goal: Goal, notes: list[str], is_complete: bool = True, real: tuple[Verdict, list[str]] | None = None
) -> FoundFix:
    """`real` is the gate's verdict and its reasons, if the holdout has judged the draft."""
    rule_set = draft.original.rule_set
    run = rule_set.run
    verdict: Verdict | None = None
    failing: list[str] = []
    if real:
        verdict, failing = real
    elif goal.surely_fails(draft):
        verdict = "fail"
    if verdict != "pass":
        failing = failing + _problems_on_dev(draft, goal)
    fix = Fix(
        verdict=verdict,
        steps=[_described(rule_set, goal, counted) for counted in draft.counted],
        dev=_dev_score(draft, goal),
        failing=failing[:_MOST_PROBLEMS],
        notes=notes,
        complete=is_complete,
    )
    change = draft.change("applied a fix")
    patch = run.holdout.redacted_lines(patch_of(change))
    return FoundFix(
        structs.replace(veiled(fix, run.holdout, run.result), patch=patch),
        lambda: change,
        lambda dropped, forks, job: _without(draft, goal, notes, dropped, forks, job),
    )


def _problems_on_dev(draft: Draft, goal: Goal) -> list[str]:
    gate = goal.gate(draft)
    where = "on dev, " if goal.is_on_dev else ""
    return [where + gate.explain(row) for row in goal.failing_rows(draft)]


def _dev_score(draft: Draft, goal: Goal) -> DevScore:
    cases = draft.original.rule_set.run.plan.cases
    dev = goal.readable.intersection(cases.dev.arg_true())
    baseline = None
    if dev and dev <= goal.passed_before | goal.failed_before:
        baseline = len(dev & goal.passed_before)
    now = len(dev & goal.start.passing)
    patched = len(dev & draft.passing)
    return DevScore(len(dev), baseline, now, patched)


def _without(
    draft: Draft, goal: Goal, notes: list[str], dropped: Collection[int], forks: ForkPool, job: Job
) -> FoundFix:
    rule_set = draft.original.rule_set
    with Variants(rule_set.run, forks) as variants:
        draft = replace(draft, original=Trials(rule_set, variants, job))
        lesser, notes = _with_dropped(draft, dropped, notes)
        return _found(lesser, goal, notes)


def _with_dropped(draft: Draft, dropped: Collection[int], notes: list[str]) -> tuple[Draft, list[str]]:
    kept = {at: step for at, step in enumerate(draft.steps) if at not in dropped}
    lesser = draft.with_only(list(kept.values()))
    lost = [str(at + 1) for at, step in kept.items() if step not in lesser.steps]
    if lost:
        notes = [*notes, f"These steps cannot be made without a dropped one, and are left out too: {some(lost)}."]
    return lesser, notes


def _described(rule_set: RuleSet, goal: Goal, counted: Counted) -> FixStep:
    step = counted.step
    # An earlier step may have moved the rule. The line is the one that the user's file has now.
    line = step.line
    if step.rule is not None and step.kind != "remove":
        with suppress(LookupError):
            line = rule_set.rule_with(step.rule).line
    mended = sorted(goal.must_pass.intersection(counted.fixed))
    return FixStep(
        kind=step.kind,
        file=step.file,
        line=line,
        before=step.before,
        after=list(step.after),
        about=step.label or None,
        with_next=counted.with_next,
        mends=rule_set.ids(pl.Series(mended, dtype=pl.UInt32)),
        dev=DevCounts(len(counted.fixed), len(counted.broke)),
        helped=len(step.helped),
        kept=len(step.helped.difference(counted.broke)),
    )
