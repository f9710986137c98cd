"""The history on disk: one SQLite file for each suite. Equal content is stored only once."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from hashlib import sha256

import msgspec
from msgspec import Struct, structs

from workbench.base import limits
from workbench.base.cache import NAME, cache_folder
from workbench.base.errors import InputError
from workbench.suite.model import Suite

_SAVE = "save:"
_LAST = "save:last"
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
CREATE TABLE IF NOT EXISTS points (name TEXT PRIMARY KEY, number INTEGER, point BLOB);
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, size INTEGER, data BLOB);
CREATE TABLE IF NOT EXISTS uses (
    name TEXT REFERENCES points ON DELETE CASCADE, digest TEXT, PRIMARY KEY (name, digest)
);
"""


class Point(Struct, frozen=True, kw_only=True):
    """One version of the candidate: a save or a commit. It refers to its files and outcomes by SHA-256 digest."""

    at: str
    """The time, in UTC."""
    files: dict[str, str] = {}
    """The candidate's source files, by their paths from the project root."""
    number: int = 0
    """A save's number, which `History.put` assigns. It is 0 for a commit."""
    commit: str | None = None
    subject: str = ""
    """The commit's subject, or the names of the files that the save changed."""
    candidate: str = ""
    """The candidate's fingerprint."""
    threshold: float | str | None = None
    gate: str = ""
    """The fingerprint of the suite, the cases and the baseline that gave the verdict."""
    verdict: str | None = None
    """None if this version did not run. It then has no `ids` or `outcomes`."""
    error: str = ""
    ids: str = ""
    outcomes: str = ""
    same_answers: bool = False
    """Whether the save changed no answer."""

    @property
    def name(self) -> str:
        """The name that `blame --since` takes."""
        return self.commit or f"{_SAVE}{self.number}"

    @property
    def title(self) -> str:
        return self.commit[:7] if self.commit else f"save {self.number}"


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


class History:
    def __init__(self, suite: Suite) -> None:
        self.root = suite.root
        self.path = suite.root / NAME / f"{suite.name}.history-1"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """Opens one transaction, so that neither a second screen nor a kill can leave the history half written."""
        try:
            cache_folder(self.root)
            with closing(sqlite3.connect(self.path)) as database:
                database.executescript(_SCHEMA)
                with database:
                    yield database
        except (OSError, sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
            advice = " Deleting this file starts a new one." if self.path.exists() else ""
            raise InputError(f"the history cannot be used: {error}.{advice}", f"{NAME}/{self.path.name}") from None

    def points(self) -> list[Point]:
        """The commits, and then the saves from oldest to newest."""
        if not self.path.exists():
            return []
        with self._open() as database:
            rows = database.execute("SELECT point FROM points ORDER BY number")
            return [msgspec.json.decode(point, type=Point) for (point,) in rows]

    def saves(self) -> list[Point]:
        """Oldest first."""
        return [point for point in self.points() if point.commit is None]

    def put(self, point: Point, contents: Iterable[bytes]) -> Point:
        """Store a point with its content, in place of any of the same name. A new save gets the next number."""
        with self._open() as database:
            database.execute("BEGIN IMMEDIATE")
            if point.commit is None and not point.number:
                (last,) = database.execute("SELECT coalesce(max(number), 0) FROM points").fetchone()
                point = structs.replace(point, number=last + 1)
            for data in contents:
                name = digest(data)
                if not _has(database, name):
                    packed = zlib.compress(data, 1)
                    database.execute("INSERT INTO blobs VALUES (?, ?, ?)", [name, len(packed), packed])
            database.execute("DELETE FROM points WHERE name = ?", [point.name])
            row = point.name, point.number, msgspec.json.encode(point)
            database.execute("INSERT INTO points VALUES (?, ?, ?)", row)
            used = {*point.files.values(), point.ids, point.outcomes}
            database.executemany("INSERT INTO uses VALUES (?, ?)", [(point.name, name) for name in used])
            _trim(database)
        return point

    def lacking(self, files: Mapping[str, str]) -> dict[str, str]:
        """The files whose content is not stored yet, with their digests."""
        with self._open() as database:
            return {name: mark for name, mark in files.items() if not _has(database, mark)}

    def contents(self, digests: Iterable[str]) -> dict[str, bytes]:
        """The content for each digest. Digests that are not stored are left out."""
        found = {}
        with self._open() as database:
            for name in digests:
                for (packed,) in database.execute("SELECT data FROM blobs WHERE digest = ?", [name]):
                    found[name] = zlib.decompress(packed)
        return found

    def source(self, point: Point) -> dict[str, bytes]:
        """The point's files, apart from those that `source.may_store` refused."""
        kept = self.contents(point.files.values())
        return {name: kept[mark] for name, mark in point.files.items() if mark in kept}

    def source_named(self, name: str, now: Mapping[str, str]) -> tuple[str, dict[str, bytes]] | None:
        """The title and files of `save:12`, or of `save:last`: the latest whose files differ from the digests `now`.

        None if the name is not a save's.
        """
        if not name.startswith(_SAVE):
            return None
        saves = self.saves()
        for save in reversed(saves):
            differs = any(now.get(file) != mark for file, mark in save.files.items())
            if save.name == name or (name == _LAST and differs):
                return save.title, self.source(save)
        kept = f"It has {saves[0].name} to {saves[-1].name}." if saves else "The screen adds one each time you save."
        wanted = "earlier save" if name == _LAST else name
        raise InputError(f"The history has no {wanted}. {kept}")


def _has(database: sqlite3.Connection, mark: str) -> bool:
    return database.execute("SELECT 1 FROM blobs WHERE digest = ?", [mark]).fetchone() is not None


def _trim(database: sqlite3.Connection) -> None:
    """Drop the points that were stored first until the history fits. The newest save always stays."""
    while True:
        database.execute("DELETE FROM blobs WHERE digest NOT IN (SELECT digest FROM uses)")
        points, size = database.execute("SELECT (SELECT count(*) FROM points), total(size) FROM blobs").fetchone()
        if points <= limits.HISTORY_POINTS and size <= limits.HISTORY_BYTES:
            return
        oldest = "SELECT min(rowid) FROM points WHERE number < (SELECT max(number) FROM points)"
        if not database.execute(f"DELETE FROM points WHERE rowid = ({oldest})").rowcount:
            return
