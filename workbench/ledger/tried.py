"""Which cases each candidate that was scored in this clone got right.

The file holds no text. A line is either a JSON list of further cases' keys, or one candidate: the number of keys so
far, and a hexadecimal number with a bit for each key that it got right.
"""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from workbench.base import repo
from workbench.base.cache import NAME, cache_folder
from workbench.base.tracked_files import fingerprint
from workbench.gate.picking import Try
from workbench.suite.model import Suite


@cache
def _folder_in_git(root: Path, top: Path) -> Path | None:
    common = repo.common_folder(root)
    return common / "workbench" / root.relative_to(top) if common else None


def _folder_of(root: Path) -> Path:
    """The record is in git's own folder if there is one, where worktrees share it and `git clean` leaves it."""
    top = repo.top_of(root)
    in_git = _folder_in_git(root, top) if top else None
    return in_git or root / NAME


class Tried:
    """The record as it is on disk, with any new `keys` added after those that it has."""

    def __init__(self, suite: Suite, keys: pl.Series) -> None:
        self._suite = suite
        # Suites on the same cases share the record, so that a copy of the suite is no way around it.
        self._path = _folder_of(suite.root) / f"{fingerprint(repr(suite.spec.cases))[:12]}.tried-1"
        self._stored_keys: list[int] = []
        self._lines: list[str] = []
        self._read()

        stored = pl.Series("key", self._stored_keys, pl.UInt64)
        self._new_keys = keys.filter(~keys.is_in(stored.implode())).alias("key")
        every_key = pl.concat([stored, self._new_keys]).unique(maintain_order=True).to_frame()
        present = keys.to_frame("key").with_row_index("place").unique("key")
        self.places = every_key.join(present, on="key", how="left", maintain_order="left")["place"]
        """For each bit, its key's place among `keys`. It is null for a case that the suite no longer has."""

    def _read(self) -> None:
        with suppress(OSError):
            text = self._path.read_text("ascii", "replace")
            for line in text.splitlines():
                if not line.startswith("["):
                    self._lines.append(line)
                    continue
                with suppress(ValueError, TypeError):  # A run may have been killed in the middle of a line.
                    self._stored_keys += pl.Series(json.loads(line), dtype=pl.UInt64).to_list()

    def as_bits(self, flags: pl.Series) -> int:
        """`flags` has a value for each of `keys`."""
        digits = flags.gather(self.places).fill_null(False).cast(pl.UInt8).cast(pl.String)
        return int(digits.reverse().str.join().item(), 2)

    def tries(self, right: pl.Series) -> list[Try]:
        """The candidates, oldest first, and then the present one if it is new."""
        found = []
        for line in dict.fromkeys([*self._lines, self._line(right)]):
            with suppress(ValueError):
                size, bits = line.split(" ")
                known = (1 << min(int(size), len(self.places))) - 1
                found.append(Try(int(bits, 16) & known, known))
        return found

    def add(self, right: pl.Series) -> None:
        """The record only adds to the doubts about a pass, so a folder that cannot be written is no error."""
        line = self._line(right)
        if line in self._lines:
            return
        self._lines.append(line)
        lines = [line]
        if len(self._new_keys):
            lines.insert(0, json.dumps(self._new_keys.to_list()))
            self._new_keys = self._new_keys.clear()
        with suppress(OSError):
            cache_folder(self._suite.root)  # Outside git, the record needs this folder and its `.gitignore`.
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write("\n" + "\n".join(lines))

    def _line(self, right: pl.Series) -> str:
        return f"{len(self.places)} {self.as_bits(right):x}"
