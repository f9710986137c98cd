"""The first step: ask systems about inputs. It needs no labels."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

import polars as pl
from msgspec import structs

from workbench.systems.answers import Answers
from workbench.systems.git import GitSource
from workbench.systems.source import Job, Request, Source
from workbench.systems.summary import SummarySource


def ask(sources: Mapping[str, Source], request: Request, job: Job) -> dict[str, Answers]:
    """Asks the systems at the same time, and gives each one's answers under its role."""
    with ThreadPoolExecutor(len(sources)) as pool:
        pending = {role: pool.submit(_answers_of, source, request, job) for role, source in sources.items()}
        try:
            if job.spend:
                # In the order in which they end, so that one system's fault stops the other at once.
                for future in as_completed(pending.values()):
                    future.result()
            answers = {role: future.result() for role, future in pending.items()}
        except BaseException:
            job.cancelled.set()  # Otherwise the other system would be waited for, and perhaps paid.
            raise
    job.check()
    for role, source in sources.items():
        if isinstance(source, GitSource):
            others = [other for other in sources.values() if other is not source and role == "baseline"]
            read = [path for other in others for tracked in other.files() for path in tracked.files.copy()]
            doubt = source.doubt(request.cases.inputs, read)
            answers[role] = structs.replace(answers[role], doubt=doubt, earlier_cases=source.earlier_cases)
    return answers


def _answers_of(source: Source, request: Request, job: Job) -> Answers:
    summary = source.summary() if isinstance(source, SummarySource) else None
    frame = source.answers(request, job) if summary is None else pl.DataFrame()
    return Answers(
        role=source.setup.role,
        identity=source.identity(),
        frame=frame,
        columns=source.columns,
        live=source.live,
        shipped=source.shipped,
        summary=summary,
        other_fields=frozenset(source.other_fields),
        warnings=tuple(source.warnings),
        printed=source.printed,
        calls=source.calls,
        pace=getattr(source, "pace", 0.0),
    )
