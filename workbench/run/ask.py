"""The first step: ask systems about inputs. It needs no labels."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TYPE_CHECKING

from msgspec import structs

from workbench.systems.answers import Answers
from workbench.systems.cost import Calls, Cost, NeedsApproval
from workbench.systems.job import Job
from workbench.systems.request import Request
from workbench.systems.source import Source

if TYPE_CHECKING:
    import polars as pl

    from workbench.systems.live import LiveSource


def ask(sources: Mapping[str, Source], request: Request, job: Job) -> dict[str, Answers]:
    """Gives each system's answers under its role. It first states the paid calls of all the systems together."""
    if job.spend and job.consent and any(source.setup.system.is_paid for source in sources.values()):
        _, cost = ask_each(sources, request, job.without_spending())
        job.approve(cost)
    answers, cost = ask_each(sources, request, job)
    if cost.calls:
        raise NeedsApproval(cost)
    return answers


def ask_each(sources: Mapping[str, Source], request: Request, job: Job) -> tuple[dict[str, Answers], Cost]:
    """The answers of the systems that the job may ask, and what asking the others would cost.

    An endpoint that is both candidate and baseline is asked once.
    """
    new = _endpoint_of(sources, "candidate")
    old = _endpoint_of(sources, "baseline")
    calls_saved = 0
    if new and old and new.identity().fingerprint == old.identity().fingerprint:
        # Asked twice, an endpoint that varies would seem to differ from itself.
        others = {role: source for role, source in sources.items() if role != "baseline"}
        frames, cost = _ask_together(others, request, job)
        if not cost.calls:
            old.take_answers_of(new)
            known = old.answer_count
            more, cost = _ask_together({"baseline": sources["baseline"]}, request, job)
            frames |= more
            calls_made = old.answer_count - known
            calls_saved = max(0, old.remarks.calls - calls_made)
    else:
        frames, cost = _ask_together(sources, request, job)
        while _have_both(frames) and _left_out_caches(sources):
            frames, cost = _ask_together(sources, request, job)
        if _have_both(frames) and _ran_the_same_code(sources):
            frames["baseline"] = frames["candidate"]
    job.check()
    answers = {}
    for role, source in sources.items():
        if role in frames:
            answers[role] = source.report(frames[role], request, sources.get("candidate"))
    if calls_saved and "baseline" in answers:
        baseline = answers["baseline"]
        answers["baseline"] = structs.replace(baseline, calls=baseline.calls - calls_saved)
    return answers, cost


def _have_both(frames: Mapping[str, pl.DataFrame]) -> bool:
    return {"candidate", "baseline"} <= frames.keys()


def _left_out_caches(sources: Mapping[str, Source]) -> bool:
    """A git baseline starts without any cache, so the candidate that it is compared with must too."""
    baseline = sources["baseline"]
    return baseline.setup.system.kind == "git" and sources["candidate"].leave_out_caches(baseline.files_built())


def _endpoint_of(sources: Mapping[str, Source], role: str) -> LiveSource | None:
    return sources[role].endpoint() if role in sources else None


def _ran_the_same_code(sources: Mapping[str, Source]) -> bool:
    """Which files code reads is known only once it has run. If they are the same, any difference is noise."""
    new = sources["candidate"]
    old = sources["baseline"]
    if new.identity().fingerprint != old.identity().fingerprint:
        return False
    seen = new.all_that_it_saw()
    return seen is not None and seen == old.all_that_it_saw()


def _ask_together(sources: Mapping[str, Source], request: Request, job: Job) -> tuple[dict[str, pl.DataFrame], Cost]:
    frames: dict[str, pl.DataFrame] = {}
    unpaid: list[Calls] = []
    job = job.subtask()  # Cancelling it after an error leaves the caller's job fit for another run.
    with ThreadPoolExecutor(len(sources)) as pool:
        pending = {role: pool.submit(source.answers, request, job) for role, source in sources.items()}
        try:
            if job.spend:
                # They are awaited in the order in which they end, so that one system's error stops the other at once.
                for future in as_completed(pending.values()):
                    future.result()
            for role, future in pending.items():
                try:
                    frames[role] = future.result()
                except NeedsApproval as needed:
                    unpaid += needed.cost.parts
        except BaseException:
            job.cancelled.set()  # Otherwise the other system would be waited for, and perhaps paid.
            raise
    return frames, Cost.of(unpaid)
