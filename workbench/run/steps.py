"""The four steps in a row, from a plan to its result."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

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
from workbench.run.unseen import with_uninstalled_pins, with_unseen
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

    @property
    def asked_holdout(self) -> bool:
        """Must-pass cases are left aside, since every run asks about them."""
        meta = self.plan.cases.meta
        return (meta["holdout"] & ~meta["must_pass"] & self.request.wanted).any()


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


class Steps:
    """One run under way. Its request and its answers grow if dev is asked too."""

    def __init__(
        self,
        veil: Veil,
        wanted: pl.Series,
        sources: Mapping[str, Source],
        checker: Checker,
        traffic_of: Callable[[Plan], Traffic],
        job: Job,
    ) -> None:
        """`wanted` are the cases to ask about, which must include those that the plan needs."""
        plan = veil.plan
        self.veil = veil
        self.plan = plan
        self.sources = sources
        self.checker = checker
        self.job = job
        needed = plan.needed if plan.reproducible else None
        self.request = Request(plan.cases, wanted, veil.veiled, plan.suite.spec.attempts, needed, plan.own_cases)
        self.answers: dict[str, Answers] = {}
        self.warnings: list[str] = []
        self.traffic = traffic_of(plan) if self._must_ask_about("traffic") else None

    def run(self) -> Run:
        plan = self.plan
        self._check_ready()
        self._approve()
        with ThreadPoolExecutor(2) as pool:
            # None of this needs the answers, so it is computed and cached while the systems work.
            commit = pool.submit(_head_commit, plan.suite.root)
            pool.submit(lambda: (plan.facts.warnings, self.veil.cases))
            if judges_holdout(plan) and self.sources["candidate"].live:
                pool.submit(lambda: plan.facts.search.whole_keys)
            started = time.perf_counter()
            self.answers = ask(self.sources, self.request, self.job)
        guards.refuse_ungraded_fields(plan.suite, plan.cases, self.answers["candidate"])
        evidence = self._evidence_with_dev(time.perf_counter() - started)
        evidence, traffic_run = self._with_churn(evidence)
        result = publish(self.veil, self.answers, evidence, self.checker, commit.result())
        doubted = with_unsupported_gains(evidence, plan, result.gate, self.answers, self.sources, self.job)
        if doubted:
            evidence = doubted
            result = publish(self.veil, self.answers, evidence, self.checker, commit.result())
        result.warnings.extend(self.warnings)
        return Run(plan, self.request, self.answers, evidence, result, traffic_run, self.veil.holdout)

    def _must_ask_about(self, inputs: Literal["traffic", "rewordings"]) -> bool:
        """Recorded answers say nothing about new inputs, which leaves a line on those undecided."""
        if not self.sources["candidate"].live:
            return False
        return any(metric_named(line.metric).over == inputs for line in self.plan.suite.spec.line)

    def _all_sources(self) -> list[Source]:
        return [*self.sources.values(), *self.checker.sources()]

    @cached_property
    def _is_paid(self) -> bool:
        return any(source.setup.system.is_paid for source in self._all_sources())

    def _check_ready(self) -> None:
        """No system is paid until all of them have loaded."""
        if self._is_paid and self.job.spend:
            for source in self._all_sources():
                source.check_ready(self.job)

    def _approve(self) -> None:
        job = self.job
        if self._is_paid and (job.consent or not job.spend):
            from workbench.run.spending import cost_of_run

            job.approve(cost_of_run(self.plan, self.request, self.sources, self.checker, self.traffic, job))

    def _evidence_with_dev(self, seconds: float) -> Evidence:
        """Dev shows whether a gain holds beyond the holdout. `seconds` is how long the first request took.

        Dev is asked second, since only then is the systems' pace known.
        """
        if not self._lacks_dev():
            return self._evidence()
        if not self._dev_is_costly(seconds) and self._ask_all_of_dev():
            return self._evidence()
        evidence = self._evidence()
        sample = dev_sample(self.plan, evidence, self.answers)
        if sample is None:
            return evidence
        self._ask_sample_of_dev(sample)
        return self._evidence()

    def _lacks_dev(self) -> bool:
        if not judges_holdout(self.plan) or not any(system.live for system in self.answers.values()):
            return False
        return bool((self.plan.cases.dev & ~self.request.wanted).any())

    def _dev_is_costly(self, seconds: float) -> bool:
        """Whether asking about all of dev would cost money or a long wait."""
        systems = self.answers.values()
        has_judge = any(check.judge for check in self.plan.suite.spec.check)
        if has_judge or any(system.calls for system in systems):
            return True
        wanted = self.request.wanted
        slowest_pace = max(system.pace for system in systems)
        per_case = max(seconds / int(wanted.sum()), slowest_pace * self.request.attempts)
        unasked = int((self.plan.cases.dev & ~wanted).sum())
        return per_case * unasked > SLOW_SECONDS

    def _ask_all_of_dev(self) -> bool:
        """Returns False if the time ran out. A dev case that hangs must not hold up the verdict."""
        wider = structs.replace(self.request, wanted=self.request.wanted | self.plan.cases.dev)
        with suppress(Cancelled):
            self.answers = ask(self.sources, wider, self.job.with_time_limit(SLOW_SECONDS))
            self.request = wider
        self.job.check()
        return self.request is wider

    def _ask_sample_of_dev(self, sample: pl.Series) -> None:
        self.request = structs.replace(self.request, wanted=self.request.wanted | sample)
        self._approve()
        self.answers = ask(self.sources, self.request, self.job)
        dev_cases = count(int(self.plan.cases.dev.sum()), "dev case")
        asked = f"{sample.sum():,} of {dev_cases}"
        self.warnings.append(f"The holdout gained, so {asked} were run too, to see whether the gain holds there.")

    def _evidence(self) -> Evidence:
        plan = self.plan
        graded = {}
        for role, system in self.answers.items():
            if system.summary is None:
                graded[role] = grade(plan, self.request, system, self.checker, self.job, plan.facts.outcomes)
        evidence = judge(plan, self.answers, graded, self.checker.doubts)
        self.answers = with_uninstalled_pins(self.answers, self.sources)
        evidence = with_unseen(evidence, plan, self.answers)
        return with_fitting(evidence, plan, self.answers["candidate"], self.job)

    def _with_churn(self, evidence: Evidence) -> tuple[Evidence, TrafficRun | None]:
        """Asks about the traffic and the rewordings, if a line is about them."""
        churn = {}
        traffic_run = None
        if self.traffic:
            from workbench.run.traffic import run_traffic

            traffic_run = run_traffic(self.plan, self.traffic, self.sources, self.job)
            doubt = traffic_run.churn.doubt or evidence.incomparable
            churn["traffic"] = structs.replace(traffic_run.churn, doubt=doubt)
        if self._must_ask_about("rewordings"):
            from workbench.run.rewordings import run_rewordings

            churn["rewordings"] = run_rewordings(self.plan, self.sources, self.job).comparison.churn
        return structs.replace(evidence, churn=churn), traffic_run


def _head_commit(root: Path) -> str | None:
    return commit_of(root, "HEAD") if top_of(root) else None
