"""The four steps in a row, from a plan to its result."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from msgspec import Struct, structs

from workbench.base.repo import commit_of, top_of
from workbench.base.words import count
from workbench.cases.model import Cases
from workbench.gate.evidence import Evidence
from workbench.gate.metrics import metric_named
from workbench.grading import guards
from workbench.grading.checks import Checker
from workbench.ledger.file import Entry
from workbench.result.redact import HoldoutTexts
from workbench.result.result import Result
from workbench.run.ask import ask
from workbench.run.fitting import dev_sample, judges_holdout, with_fitting
from workbench.run.grade import grade
from workbench.run.judge import judge
from workbench.run.plan import Plan
from workbench.run.publish import Veil, publish
from workbench.run.time_limit import with_time_limit
from workbench.run.unseen import with_unseen
from workbench.run.unsupported import with_unsupported_gains
from workbench.suite.overrides import Overrides
from workbench.systems.answers import Answers
from workbench.systems.job import Cancelled, Job
from workbench.systems.live import SLOW_SECONDS
from workbench.systems.request import Request
from workbench.systems.source import Source
from workbench.systems.system_pool import Setups

if TYPE_CHECKING:
    from workbench.run.traffic import Traffic, TrafficRun


class Run(Struct, frozen=True):
    plan: Plan
    request: Request
    answers: dict[str, Answers]
    evidence: Evidence
    result: Result
    """The only part that is veiled, and so the only one that a view may show."""
    traffic: TrafficRun | None
    """None unless a line is about the traffic."""
    holdout: HoldoutTexts
    """Removes quotations of the suite's holdout from any other text that a view shows."""


class CurrentRun(Run, frozen=True):
    """A finished run of a suite's own cases, with the files that it read."""

    overrides: Overrides
    setups: Setups
    files: dict[str, dict[Path, str]]
    """The digest of each file that the `cases`, the `candidate`, the `baseline` and each `check` read."""

    @property
    def cases(self) -> Cases:
        """These include the holdout's text."""
        return self.plan.cases

    @property
    def ledger(self) -> list[Entry]:
        return self.plan.facts.ledger


def run_steps(
    veil: Veil,
    wanted: pl.Series,
    sources: Mapping[str, Source],
    checker: Checker,
    traffic_of: Callable[[Plan], Traffic],
    job: Job,
) -> Run:
    """`wanted` are the cases to ask about, which must include those that the plan needs."""
    plan, root = veil.plan, veil.plan.suite.root
    needed = plan.needed if plan.reproducible else None
    request = Request(plan.cases, wanted, veil.veiled, plan.suite.spec.attempts, needed, plan.own_cases)
    # Recorded answers say nothing about new inputs, which leaves a line on churn undecided.
    about = {metric_named(line.metric).over for line in plan.suite.spec.line if sources["candidate"].live}
    traffic = traffic_of(plan) if "traffic" in about else None
    all_sources = [*sources.values(), *checker.sources()]
    is_paid = any(source.setup.system.is_paid for source in all_sources)

    def approve(request: Request) -> None:
        if is_paid and (job.consent or not job.spend):
            from workbench.run.spending import cost_of_run

            job.approve(cost_of_run(plan, request, sources, checker, traffic, job))

    if job.spend and is_paid:
        for source in all_sources:
            source.check_ready(job)
    approve(request)
    with ThreadPoolExecutor(2) as pool:
        # None of this needs the answers, so it is computed and cached while the systems work.
        commit = pool.submit(lambda: commit_of(root, "HEAD") if top_of(root) else None)
        pool.submit(lambda: (plan.facts.warnings, veil.cases))
        if judges_holdout(plan) and sources["candidate"].live:
            pool.submit(lambda: plan.facts.search.keys)
        started = time.perf_counter()
        answers = ask(sources, request, job)
    guards.refuse_ungraded_fields(plan.suite, plan.cases, answers["candidate"])
    # Dev shows whether a gain holds beyond the holdout. It comes second, since only now is the systems' pace known.
    lacks_dev = judges_holdout(plan) and any(it.live for it in answers.values()) and (plan.cases.dev & ~wanted).any()
    if lacks_dev and not _dev_is_costly(request, answers, time.perf_counter() - started, plan):
        with suppress(Cancelled):  # A dev case that hangs must not hold up the verdict.
            wider = structs.replace(request, wanted=wanted | plan.cases.dev)
            answers = ask(sources, wider, with_time_limit(job, SLOW_SECONDS))
            request, lacks_dev = wider, False
        job.check()
    evidence, warnings = _evidence(plan, request, answers, checker, job), []
    sample = dev_sample(plan, evidence, answers) if lacks_dev else None
    if sample is not None:
        request = structs.replace(request, wanted=wanted | sample)
        approve(request)
        answers = ask(sources, request, job)
        evidence = _evidence(plan, request, answers, checker, job)
        asked = f"{sample.sum():,} of {count(int(plan.cases.dev.sum()), 'dev case')}"
        warnings.append(f"The holdout gained, so {asked} were run too, to see whether the gain holds there.")
    traffic_run, churn = None, {}
    if traffic:
        from workbench.run.traffic import run_traffic

        traffic_run = run_traffic(plan, traffic, sources, job)
        churn["traffic"] = structs.replace(traffic_run.churn, doubt=traffic_run.churn.doubt or evidence.incomparable)
    if "rewordings" in about:
        from workbench.run.rewordings import run_rewordings

        churn["rewordings"] = run_rewordings(plan, sources, job).comparison.churn
    evidence = structs.replace(evidence, churn=churn)
    result = publish(veil, answers, evidence, checker, commit.result())
    doubted = with_unsupported_gains(evidence, plan, result.gate, answers, sources, job)
    if doubted:
        evidence = doubted
        result = publish(veil, answers, evidence, checker, commit.result())
    result.warnings.extend(warnings)
    return Run(plan, request, answers, evidence, result, traffic_run, veil.holdout)


def _evidence(plan: Plan, request: Request, answers: Mapping[str, Answers], checker: Checker, job: Job) -> Evidence:
    graded = {}
    for role, answered in answers.items():
        if answered.summary is None:
            graded[role] = grade(plan, request, answered, checker, job, plan.facts.outcomes)
    evidence = with_unseen(judge(plan, answers, graded, checker.doubts), plan, answers)
    return with_fitting(evidence, plan, answers["candidate"], job)


def _dev_is_costly(request: Request, answers: Mapping[str, Answers], seconds: float, plan: Plan) -> bool:
    """Whether asking about dev too would cost money or a long wait. `seconds` is how long the request took."""
    if any(it.calls for it in answers.values()) or any(check.judge for check in plan.suite.spec.check):
        return True
    per_case = max(seconds / int(request.wanted.sum()), *(it.pace * request.attempts for it in answers.values()))
    return per_case * int((plan.cases.dev & ~request.wanted).sum()) > SLOW_SECONDS
