"""Records which files were read, in order to watch them, notice their changes and fingerprint them."""

import glob
import os
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from threading import Thread
from typing import Protocol

from workbench.base import limits
from workbench.base.stamps import SQLITE_LOG, Stamp, digest_of, stamp_of
from workbench.base.storage import read_bytes

# Two saves within one tick of the file system's clock share a stamp, so files up to this size are also compared.
_COMPARED_BYTES = 1 * limits.MB
_CLOCK_TICK_NS = 2 * 10**9


class Watched(Protocol):
    """Anything that has read files, and can tell when one of them changes."""

    def changed(self) -> Path | None: ...

    def folders(self) -> set[Path]: ...


class TrackedFiles:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[Path, tuple[Stamp, str]] = {}
        """Each path's stamp and digest, taken before it was used. Both are empty for one that was missing."""
        self.patterns: dict[str, list[str]] = {}
        self._verified: dict[Path, Stamp] = {}
        """Stamps that are old enough to be trusted without hashing the file again."""

    def read(self, name: str, limit: int = limits.FILE_BYTES) -> bytes:
        with self.reading(name, limit) as data:
            return data

    @contextmanager
    def reading(self, name: str, limit: int = limits.FILE_BYTES) -> Iterator[bytes]:
        """A file's bytes, which are hashed on the other core while the block works on them."""
        path = Path(os.path.normpath(self.root / name))
        stamp = stamp_of(str(path))
        self.files[path] = stamp, ""
        data = read_bytes(path, name, limit)

        def note_digest() -> None:
            self.files[path] = stamp, sha256(data).hexdigest()

        hashing = Thread(target=note_digest)
        hashing.start()
        try:
            yield data
        finally:
            hashing.join()

    def note(self, name: str | Path) -> None:
        """Tracks a file or folder that other code reads."""
        path = os.path.normpath(self.root / name)
        if Path(path) not in self.files:
            self.files[Path(path)] = stamp_of(path), digest_of(path)

    def copies_of(self, path: Path) -> list[Path]:
        """The files that were read and that are this file, a link to it or a copy of it."""
        path = Path(os.path.normpath(path))
        files = self.files.copy()
        size = stamp_of(str(path))[:1]
        same_size = {other for other, (stamp, _) in files.items() if size and stamp[:1] == size}
        copies = {path}
        if same_size - {path} and path.is_file():
            digest = digest_of(str(path))
            copies.update(other for other in same_size if files[other][1] == digest)
        return [other for other in files if other in copies]

    def matching(self, pattern: str) -> list[str]:
        """The files that a name or glob stands for. A file with that very name wins, so `x[1].jsonl` is itself."""
        self.patterns[pattern] = found = self._match(pattern)
        return found

    def _match(self, pattern: str) -> list[str]:
        pattern = pattern.strip().replace("\\", "/")
        if os.path.lexists(self.root / pattern):
            return [os.path.normpath(pattern)]
        if "\0" in pattern:
            return []
        found = glob.glob(pattern, root_dir=self.root, recursive=True)
        return sorted(map(os.path.normpath, filter(self._is_data, found)))

    def _is_data(self, name: str) -> bool:
        is_backup = name.endswith(("~", "#"))
        is_excels_lock = Path(name).name.startswith("~$")
        return not (is_backup or is_excels_lock or (self.root / name).is_dir())

    def changed(self, ignored: Container[Path] = ()) -> Path | None:
        """A file, folder or glob that has changed since it was read, if there is one."""
        for path, (stamp, digest) in list(self.files.items()):
            if path not in ignored and not self.is_unchanged(path, stamp, digest):
                return path
        for pattern, names in list(self.patterns.items()):
            if self._match(pattern) != names:
                return self.root / pattern
        return None

    def is_unchanged(self, path: Path, stamp: Stamp, digest: str) -> bool:
        now = stamp_of(str(path))
        if self._verified.get(path) == now:
            return True
        is_settled = not now or time.time_ns() - now[2] > _CLOCK_TICK_NS
        same = now == stamp
        stamp_says_nothing = os.path.isdir(path) or path.name.endswith(SQLITE_LOG)
        stamp_may_hide_save = same and digest and now[0] <= _COMPARED_BYTES
        if stamp_says_nothing or stamp_may_hide_save:
            same = digest == digest_of(str(path))
        if same and is_settled and (digest or not stamp):
            self._verified[path] = now
        return same

    def folders(self) -> set[Path]:
        """The folders to watch. Watching a file would miss an editor that saves by replacing it."""
        paths = list(self.files)
        found = {path.parent for path in paths} | {path for path in paths if os.path.isdir(path)}
        found |= {Path(os.path.realpath(path)).parent for path in paths if os.path.islink(path)}
        for pattern in list(self.patterns):
            for parent in Path(pattern).parents:
                matches = glob.glob(f"{parent}/", root_dir=self.root, recursive=True)
                found.update(self.root / name for name in (str(parent), *matches))
        return found

    def digests(self) -> dict[str, str]:
        """The hash of each file that exists, by its path from the root."""
        found = {}
        for path, (_, digest) in sorted(self.files.copy().items()):
            if digest and not path.is_dir():
                name = Path(os.path.relpath(path, self.root)).as_posix()
                found[name] = digest
        return found

    def fingerprint(self) -> str:
        return fingerprint(*(f"{name}\0{digest}" for name, digest in self.digests().items()))


def fingerprint(*parts: str | bytes) -> str:
    return sha256(b"\0".join(map(_as_bytes, parts))).hexdigest()[:16]


def _as_bytes(part: str | bytes) -> bytes:
    return part if isinstance(part, bytes) else part.encode(errors="replace")


def digests_of(read: Iterable[TrackedFiles]) -> dict[Path, str]:
    """Every path that was read or looked for, with its digest. The digest of a missing file is empty."""
    digests = {}
    for tracked in read:
        for path, (_, digest) in tracked.files.copy().items():
            digests[path] = digest
    return digests
