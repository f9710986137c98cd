"""The commits of a range, such as `main..HEAD`."""

from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from workbench.base import repo
from workbench.base.errors import InputError


class Commit(Struct, frozen=True):
    id: str
    at: str
    """In UTC."""
    subject: str


def count_between(folder: Path, start: str, end: str) -> int:
    """The number of commits that `end` has and `start` lacks. A merged branch counts as its merge commit."""
    span = f"{repo.resolve(folder, start)}..{repo.resolve(folder, end)}"
    if (number := repo.git(folder, "rev-list", "--first-parent", "--count", span)) is None:
        raise InputError(f"Git could not list the commits of {start}..{end}.")
    return int(number)


def last_commits(folder: Path, end: str, number: int) -> list[Commit]:
    """Up to `number` commits that lead to `end`, oldest first."""
    options = "--first-parent", "--reverse", "--no-show-signature", "--format=%H %ct %s", f"--max-count={number}"
    if not (lines := repo.git(folder, "log", *options, repo.resolve(folder, end), "--")):
        raise InputError(f"Git could not list the commits of {end}.")
    fields = (f"{line} ".split(" ", 2) for line in lines.split("\n"))
    return [Commit(id, datetime.fromtimestamp(int(at), UTC).isoformat(), subject.strip()) for id, at, subject in fields]
