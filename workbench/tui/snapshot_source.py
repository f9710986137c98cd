"""Supplies the screen's snapshots. It does not import Textual, so that a run can start before that loads."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.suite.load import NO_OVERRIDES
from workbench.suite.overrides import Overrides
from workbench.tui.recorder import Recorder

if TYPE_CHECKING:
    from workbench.result.result import Result


class SnapshotSource:
    def __init__(
        self, path: Path, overrides: Overrides = NO_OVERRIDES, saved: dict[Path, Snapshot] | None = None
    ) -> None:
        """Starts a live session on a suite, unless the `saved` runs are all that there is to show."""
        self.path = path
        self.saved = saved or {}
        self.session: Session | None = None
        self.listener: Callable[[], object] = lambda: None
        """Called from other threads when there is a newer snapshot."""
        self.recorder = Recorder(lambda: self.listener())
        self.screen_is_up = threading.Event()
        """The first run waits for this. Two threads that import Polars and Textual take longer than one does."""
        self.open(path, overrides)

    @classmethod
    def of_saved_runs(cls, file: Path, runs: "list[Result]") -> "SnapshotSource":
        """If a file holds several runs, each is named by the file's path followed by its suite's file name."""
        paths = [file] if len(runs) == 1 else [file / run.suite.path.name for run in runs]
        saved = {path: Snapshot(result=run, running=False) for path, run in zip(paths, runs, strict=True)}
        return cls(paths[0], saved=saved)

    @property
    def snapshot(self) -> Snapshot:
        if self.session:
            return self.session.snapshot
        return self.saved.get(self.path) or Snapshot()

    def open(self, path: Path, overrides: Overrides = NO_OVERRIDES) -> None:
        if path in self.saved:
            self.path = path
            return
        if self.session:
            self.close()
        self.recorder = Recorder(lambda: self.listener())
        self.path = path
        self.session = Session(path, self._published, overrides)
        self.session.start(hold=self.screen_is_up)

    def _published(self, snapshot: Snapshot) -> None:
        self.listener()
        if snapshot.run and snapshot.has_answers:
            self.recorder.note(snapshot.run)

    def close(self) -> None:
        self.screen_is_up.set()
        if self.session:
            self.session.close()
        self.recorder.close()
