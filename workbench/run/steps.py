"""The four steps in a row, from a plan to its result."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from msgspec import Struct

from workbench.base.repo import commit_of, top_of
from workbench.gate.evidence import Evidence
from workbench.grading import guards
from workbench.grading.checks import Checker
from workbench.result.result import Result
from workbench.run.ask import ask
from workbench.run.grade import grade
from workbench.run.judge import judge
from workbench.run.plan import Plan
from workbench.run.publish import Veil, publish
from workbench.systems.answers import Answers
from workbench.systems.source import Job, Request, Source


class Run(Struct, frozen=True):
    """What each step gave. Only `result` is veiled, so no view may show the other parts."""

    plan: Plan
    request: Request
    answers: dict[str, Answers]
    evidence: Evidence
    result: Result


def run_steps(veil: Veil, wanted: pl.Series, sources: Mapping[str, Source], checker: Checker, job: Job) -> Run:
    """`wanted` are the cases to ask about, which must include those that the plan needs."""
    plan, root = veil.plan, veil.plan.suite.root
    needed = plan.needed if plan.cases.tables else None  # Inputs that are only being tried come from no file.
    request = Request(plan.cases, wanted, veil.veiled, plan.suite.spec.attempts, needed)
    everyone = [*sources.values(), *checker.sources()]
    if job.spend and any(source.setup.system.is_paid for source in everyone):
        for source in everyone:
            source.check_ready(job)
    with ThreadPoolExecutor(2) as pool:
        # None of this needs the answers, so it is done while the systems work.
        commit = pool.submit(lambda: commit_of(root, "HEAD") if top_of(root) else None)
        pool.submit(lambda: (plan.facts.warnings, veil.cases))
        answers = ask(sources, request, job)
    guards.check_also_stated(plan.suite, plan.cases, answers["candidate"])
    graded = {role: grade(plan, request, it, checker, job) for role, it in answers.items() if it.summary is None}
    evidence = judge(plan, answers, graded, checker.doubts)
    return Run(plan, request, answers, evidence, publish(veil, answers, evidence, checker, commit.result()))
