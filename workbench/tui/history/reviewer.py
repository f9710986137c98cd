"""Compares the open gate with the main branch's, on a pipeline of its own, so that no save waits."""

from contextlib import ExitStack

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.live.session import Session
from workbench.release.against import Against, ReviewedRun
from workbench.release.merge_base import MergeBase, main_or_error, merge_base
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.systems.source import Job


class Compared(Struct, frozen=True):
    result: Result
    found: ReviewedRun | None = None
    obstacle: str = ""


class Reviewer(ExitStack):
    """Keeps the main branch's files and systems from one comparison to the next, until it is closed."""

    _main: tuple[Against, Pipeline] | None = None

    def compare(self, session: Session, result: Result, job: Job) -> Compared:
        root, current = result.suite.root, session.snapshot.run
        assert current
        try:
            ref = main_or_error(root)
            if self._main is None or self._main[0].base.commit != merge_base(root, ref):
                self.close()
                self._main = None
                base = self.enter_context(MergeBase(root, ref))
                self._main = Against(base), self.enter_context(session.pipeline.sibling())
            against, pipeline = self._main
            pipeline.drop_stale()
            return Compared(result, against.review(current, pipeline, job))
        except InputError as error:
            return Compared(result, obstacle=str(error))
