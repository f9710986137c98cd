"""What a system's workers have done with files, besides reading them."""

from pathlib import Path

from msgspec import Struct, field

from workbench.base.stamps import Stamp
from workbench.systems.worker.notes import Seen


class Note(Struct, frozen=True):
    """One line of a worker's notes."""

    kind: Seen
    path: str
    stamp: Stamp
    digest: str


class FileUse(Struct):
    """The paths of each kind of note. `worker.notes.Seen` says what the kinds mean."""

    paths: dict[Seen, set[Path]] = field(default_factory=lambda: {kind: set() for kind in Seen})

    def __getitem__(self, kind: Seen) -> set[Path]:
        return self.paths[kind]

    @classmethod
    def merged(cls, uses: list["FileUse"]) -> "FileUse":
        merged = cls()
        for use in uses:
            for kind in Seen:
                merged[kind].update(use[kind].copy())
        return merged

    @property
    def changed(self) -> set[Path]:
        """All that it has changed, or may have."""
        return self[Seen.WRITTEN] | self[Seen.UPDATED]

    @property
    def only_looked_at(self) -> set[Path]:
        return self[Seen.LOOKED] - self[Seen.READ] - self[Seen.UPDATED]
