"""Adds each result to the history on a thread of its own, so that no verdict waits for the disk."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from workbench.base.errors import reportable

if TYPE_CHECKING:
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun

DRAWING_SECONDS = 0.06
_CLOSING_SECONDS = 3


class Recorder:
    def __init__(self, recorded: Callable[[], object]) -> None:
        """`recorded` is called from another thread."""
        self._recorded = recorded
        self._thread = ThreadPoolExecutor(1, "history")
        self._noted: Result | None = None
        self.latest: Result | None = None
        """The last result that the recorder has finished with."""
        self.problem = ""
        """Why that result could not be stored, as in a read-only checkout."""

    def note(self, run: CurrentRun) -> None:
        if run.result is not self._noted:
            self._noted = run.result
            self._thread.submit(self._record, run, time.monotonic() + DRAWING_SECONDS)

    def _record(self, run: CurrentRun, drawn_at: float) -> None:
        from workbench.analysis.history.source import read_source, source_files
        from workbench.analysis.history.store import History

        try:
            files = source_files(run, run.result.provenance.candidate)
            source = read_source(History(run.plan.suite), run.plan.suite.root, files)
            # Threads share one interpreter, so doing the rest now would slow the drawing of the verdict.
            time.sleep(max(0, drawn_at - time.monotonic()))
            from workbench.analysis.history.record import record_save

            record_save(run.result, files, source)
            self.problem = ""
        except BaseException as error:  # A Polars panic does not derive from Exception.
            self.problem = str(reportable(error))
        self.latest = run.result
        self._recorded()

    def close(self) -> None:
        """Waits a few seconds for the results that are still queued."""
        wait([self._thread.submit(lambda: None)], _CLOSING_SECONDS)
