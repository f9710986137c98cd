"""The one place that counts a run's paid calls before the first is made.

It tries each step with a job that may not spend. A step that needs calls then stops, and says how many.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from workbench.gate.metrics import metric_named
from workbench.grading.checks import Checker
from workbench.run.ask import ask_each
from workbench.run.grade import grade
from workbench.run.plan import Plan
from workbench.run.rewordings import run_rewordings
from workbench.run.traffic import Traffic, run_traffic
from workbench.suite.model import Spec
from workbench.suite.system import System
from workbench.systems.answers import Answers
from workbench.systems.cost import Calls, Cost, NeedsApproval
from workbench.systems.job import Job
from workbench.systems.request import Request
from workbench.systems.source import Source


def cost_of_run(
    plan: Plan,
    request: Request,
    sources: Mapping[str, Source],
    checker: Checker,
    traffic: Traffic | None,
    job: Job,
) -> Cost:
    """The calls to the systems, the judges and their calibrations. Answers that are known or stored cost nothing."""
    free = job.without_spending()
    answers, cost = ask_each(sources, request, free)
    parts = list(cost.parts)
    # Two checks may name the same judge, which is calibrated once.
    calibrated = {judge.setup.check.judge: judge for judge in checker.judges if judge.calibration_suite}
    for judge in calibrated.values():
        parts += _calls_for(partial(checker.calibrate, judge, free))
    for role, source in sources.items():
        if not source.setup.system.summary:
            parts += _judge_calls(plan, request, answers.get(role), checker, free)
    # These inputs may repeat the cases, which are asked only once.
    if traffic:
        parts += _at_most(_calls_for(lambda: run_traffic(plan, traffic, sources, free)))
    needs_rewordings = any(metric_named(line.metric).over == "rewordings" for line in plan.suite.spec.line)
    if needs_rewordings and sources["candidate"].live:
        parts += _at_most(_calls_for(lambda: run_rewordings(plan, sources, free)))
    return Cost.of(parts)


def cost_of_variants(spec: Spec, cases: int, slow: bool) -> Cost:
    """The cost of asking variants of the candidate about this many cases. What they show may call for more runs."""
    calls = cases * spec.attempts
    paid = spec.candidate.is_paid
    parts = [Calls("candidate", calls, "at least", paid)] if paid or slow else []
    for check in spec.check:
        is_free = isinstance(check.judge, System) and not check.judge.is_paid
        if check.judge and not is_free:
            parts.append(Calls(f"judge of {check.name!r}", calls, "at least"))
    return Cost.of(parts)


def _calls_for(step: Callable[[], object]) -> tuple[Calls, ...]:
    try:
        step()
    except NeedsApproval as needed:
        return needed.cost.parts
    return ()


def _at_most(parts: tuple[Calls, ...]) -> list[Calls]:
    return [Calls(part.who, part.number, "up to", part.paid) for part in parts]


def _judge_calls(plan: Plan, request: Request, answers: Answers | None, checker: Checker, free: Job) -> Iterator[Calls]:
    """The calls for judging one system. `answers` is None if they are yet to be paid for."""
    judges = checker.judges
    if answers and judges:
        needed = _calls_for(lambda: grade(plan, request, answers, checker, free))
        if not needed:
            return
        # Grading stopped at the first judge that must be asked. If it is calibrated, its number is known.
        roles = [judge.setup.role for judge in judges]
        if needed[0].who in roles:
            judges = judges[roles.index(needed[0].who) + 1 :]
            if plan.suite.spec.baseline:  # An answer that both systems give is judged only once.
                yield from _at_most(needed)
            else:
                yield from needed
    for judge in judges:
        if judge.source.setup.system.is_paid:
            cases = int((plan.applies[judge.setup.check.name] & request.wanted).sum())
            yield Calls(judge.setup.role, cases * request.attempts, "up to")
