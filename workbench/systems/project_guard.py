"""Where the kernel cannot keep variants from writing to the project, this notices afterwards that one has."""

from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.base.cache import NAME, cache_folder
from workbench.base.errors import InputError
from workbench.base.stamps import Stamp, stamp_of
from workbench.base.words import some
from workbench.suite.model import Suite
from workbench.systems.worker.project_paths import project_files

_RECORD = "changed-during-analysis.json"


class ProjectChanged(InputError):
    """The verdict can no longer be trusted, since a variant may have changed what the candidate reads."""


class ProjectGuard:
    def __init__(self, suite: Suite, project: Path, sources: Container[Path]) -> None:
        """`sources` are the files that git does not ignore, where a change is plain to see."""
        self.suite = suite
        self.project = project
        self.sources = sources
        self._stamps = self._scan()

    def _scan(self) -> dict[str, Stamp]:
        return {path: stamp_of(path) for path in project_files(str(self.project))}

    def check(self) -> None:
        now = self._scan()
        changed = sorted({path for path, _ in now.items() ^ self._stamps.items()})
        if not changed:
            return
        # A model that a variant has rebuilt would make the next gate wrong too.
        unseen = {path: now[path] for path in changed if path in now and Path(path) not in self.sources}
        with suppress(OSError):
            record = msgspec.json.encode(_recorded(self.suite.root) | unseen)
            (cache_folder(self.suite.root) / _RECORD).write_bytes(record)
        names = some([self.suite.shown(Path(path)) for path in changed], 3)
        raise ProjectChanged(
            f"{names} changed while a change was being tried, and this system cannot stop the candidate from writing "
            "there. Restore or rebuild what changed, and let the candidate write by relative paths."
        )


def _recorded(root: Path) -> dict[str, Stamp]:
    try:
        return msgspec.json.decode((root / NAME / _RECORD).read_bytes(), type=dict[str, Stamp])
    except (OSError, msgspec.DecodeError):
        return {}


def doubtful_file(root: Path) -> Path | None:
    """A file that changed during an analysis, and that has not been rebuilt or deleted since."""
    for path, stamp in _recorded(root).items():
        if stamp_of(path) == stamp:
            return Path(path)
    return None
