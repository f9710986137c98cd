"""An undoable change to the user's own files. It is written only if the files are still as expected."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.storage import ChangedMeanwhile, locked, read_if_there, replace_if_unchanged

FileContents = dict[str, bytes | None]
"""The content of some files, by their paths from the project root. None stands for a file that does not exist."""


class Rewrite(Struct, frozen=True):
    root: Path
    before: FileContents
    """What the files must hold now. It has every key of `after`."""
    after: FileContents
    what: str = ""
    """The change in a few words, for messages."""

    def apply(self) -> None:
        """Writes every file or none. Raises `ChangedMeanwhile` if one of them no longer holds `before`."""
        written: list[str] = []
        try:
            for name, data in self.after.items():
                self._replace(name, self.before[name], data)
                written.append(name)
        except InputError:
            for name in written:
                with suppress(InputError):
                    self._replace(name, self.after[name], self.before[name])
            raise

    def reversed(self) -> Rewrite:
        """The rewrite that undoes this one."""
        return Rewrite(self.root, self.after, {name: self.before[name] for name in self.after}, self.what)

    def _replace(self, name: str, before: bytes | None, after: bytes | None) -> None:
        path = self.root / name
        with locked(path):
            if read_if_there(path, name) != before:
                raise ChangedMeanwhile("the file has changed meanwhile, so nothing was written.", name)
            if after is None:
                path.unlink(missing_ok=True)
            else:
                replace_if_unchanged(path, before, after)
