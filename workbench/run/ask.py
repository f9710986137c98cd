"""The first step: ask systems about inputs. It needs no labels."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TYPE_CHECKING

from workbench.systems.answers import Answers
from workbench.systems.source import Job, Request, Source

if TYPE_CHECKING:
    import polars as pl


def ask(sources: Mapping[str, Source], request: Request, job: Job) -> dict[str, Answers]:
    """Gives each system's answers under its role. An endpoint that is both candidate and baseline is asked once."""
    new = sources["candidate"].endpoint() if "candidate" in sources else None
    old = sources["baseline"].endpoint() if "baseline" in sources else None
    calls_saved = 0
    if new and old and new.identity().fingerprint == old.identity().fingerprint:
        # Asked twice, an endpoint that varies would seem to differ from itself.
        frames = _ask_together({role: source for role, source in sources.items() if role != "baseline"}, request, job)
        old.take_answers_of(new)
        known = old.answer_count
        frames["baseline"] = sources["baseline"].answers(request, job)
        calls_saved = max(0, old.calls - (old.answer_count - known))
    else:
        frames = _ask_together(sources, request, job)
    job.check()
    return {
        role: Answers(
            role=source.setup.role,
            identity=source.identity(),
            frame=frames[role],
            columns=source.columns,
            live=source.live,
            shipped=source.shipped,
            summary=source.summary,
            other_fields=frozenset(source.other_fields),
            warnings=tuple(source.warnings),
            printed=source.printed,
            calls=source.calls - (calls_saved if role == "baseline" else 0),
            pace=source.pace,
            doubt=source.doubt(request.cases.inputs, sources.get("candidate")),
            earlier_cases=source.earlier_cases,
            files_given=source.files_given(),
        )
        for role, source in sources.items()
    }


def _ask_together(sources: Mapping[str, Source], request: Request, job: Job) -> dict[str, pl.DataFrame]:
    with ThreadPoolExecutor(len(sources)) as pool:
        pending = {role: pool.submit(source.answers, request, job) for role, source in sources.items()}
        try:
            if job.spend:
                # They are awaited in the order in which they end, so that one system's error stops the other at once.
                for future in as_completed(pending.values()):
                    future.result()
            return {role: future.result() for role, future in pending.items()}
        except BaseException:
            job.cancelled.set()  # Otherwise the other system would be waited for, and perhaps paid.
            raise
