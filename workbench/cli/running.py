"""Opens a suite for a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.cli.output import watched_job
from workbench.run.pipeline import Pipeline, Reach
from workbench.suite.find import find_suite
from workbench.suite.overrides import Overrides
from workbench.systems.job import Job, Reuse


@contextmanager
def running(
    suite: str | Path | None, overrides: Overrides, every_split: Reach = False, reuse: bool = False
) -> Iterator[tuple[Pipeline, Job]]:
    """The suite's pipeline, and a job that shows its progress. `reuse` allows a paid system's stored answers."""
    with Pipeline(find_suite(suite), overrides, every_split=every_split) as pipeline, watched_job() as job:
        job.reuse = Reuse.all_if(reuse)
        yield pipeline, job
