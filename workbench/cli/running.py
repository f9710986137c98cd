"""Opens a suite for a command. The imports are late, so that help and completion need none of them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.cli.output import watched_job
from workbench.suite.find import find_suite
from workbench.suite.overrides import Overrides

if TYPE_CHECKING:
    from workbench.run.pipeline import Pipeline, Reach
    from workbench.systems.source import Job


@contextmanager
def running(
    suite: str | Path | None, overrides: Overrides, every_split: Reach = False
) -> Iterator[tuple[Pipeline, Job]]:
    """The pipeline of a suite given by name or path, and a job that shows its progress."""
    from workbench.run.pipeline import Pipeline

    with Pipeline(find_suite(suite), overrides, every_split=every_split) as pipeline, watched_job() as job:
        yield pipeline, job
