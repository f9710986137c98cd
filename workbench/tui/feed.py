"""Where the screen's snapshots come from. It imports no Textual, so that a run is under way while that loads."""

from collections.abc import Callable
from pathlib import Path

from workbench.live.session import Session
from workbench.live.snapshot import Snapshot
from workbench.suite.load import NO_OVERRIDES
from workbench.suite.overrides import Overrides
from workbench.tui.history.recorder import Recorder


class Feed:
    def __init__(self, path: Path, overrides: Overrides = NO_OVERRIDES, saved: Snapshot | None = None) -> None:
        """Starts a live session on a suite, unless `saved` is all that there is to show."""
        self.path, self._saved = path, saved or Snapshot()
        self.session: Session | None = None
        self.listener: Callable[[], object] = lambda: None
        """Called from other threads when there is a newer snapshot."""
        self.recorder = Recorder(lambda: self.listener())
        if saved is None:
            self.open(path, overrides)

    @classmethod
    def of_saved_run(cls, path: Path) -> "Feed":
        from workbench.result.saved import load_saved

        return cls(path, saved=Snapshot(result=load_saved(path), running=False))

    @property
    def snapshot(self) -> Snapshot:
        return self.session.snapshot if self.session else self._saved

    def open(self, path: Path, overrides: Overrides = NO_OVERRIDES) -> None:
        self.close()
        self.recorder = Recorder(lambda: self.listener())
        self.path, self.session = path, Session(path, self._published, overrides)
        self.session.start()

    def _published(self, snapshot: Snapshot) -> None:
        self.listener()
        if snapshot.run:
            self.recorder.note(snapshot.run)

    def close(self) -> None:
        if self.session:
            self.session.close()
        self.recorder.close()
