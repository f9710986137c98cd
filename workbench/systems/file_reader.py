"""Which files a system depends on. That says what to watch, and when its answers are out of date."""

from pathlib import Path

from workbench.base.tracked_files import TrackedFiles, digests_of
from workbench.systems.file_use import FileUse


class FileReader:
    """The side of a `Source` that concerns files. A source that is made of others adds their files to its own."""

    def __init__(self, root: Path) -> None:
        self.tracked = TrackedFiles(root)
        self.use = FileUse()

    def files(self) -> list[TrackedFiles]:
        return [self.tracked]

    def file_use(self) -> FileUse:
        return self.use

    def files_given(self) -> dict[Path, str]:
        """The digest of each file to search for the holdout: it read the real bytes, and did not create the file."""
        return {path: digest for path, digest in digests_of([self.tracked]).items() if digest}

    def changed(self) -> Path | None:
        """A file that has changed since it was read."""
        return self.tracked.changed()

    def folders(self) -> set[Path]:
        """The folders to watch for such changes."""
        folders: set[Path] = set()
        for tracked in self.files():
            folders |= tracked.folders()
        return folders
