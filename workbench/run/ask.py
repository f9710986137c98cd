"""The first step: ask systems about inputs. It needs no labels."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed

from workbench.systems.answers import Answers
from workbench.systems.source import Job, Request, Source


def ask(sources: Mapping[str, Source], request: Request, job: Job) -> dict[str, Answers]:
    """Asks the systems at the same time, and gives each one's answers under its role."""
    with ThreadPoolExecutor(len(sources)) as pool:
        pending = {role: pool.submit(source.answers, request, job) for role, source in sources.items()}
        try:
            if job.spend:
                # They are awaited in the order in which they end, so that one system's error stops the other at once.
                for future in as_completed(pending.values()):
                    future.result()
            frames = {role: future.result() for role, future in pending.items()}
        except BaseException:
            job.cancelled.set()  # Otherwise the other system would be waited for, and perhaps paid.
            raise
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
            calls=source.calls,
            pace=source.pace,
            doubt=source.doubt(request.cases.inputs, sources.get("candidate")),
            earlier_cases=source.earlier_cases,
        )
        for role, source in sources.items()
    }
