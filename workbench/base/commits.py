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
    number = repo.git(folder, "rev-list", "--first-parent", "--count", span)
    if number is None:
        raise InputError(f"Git could not list the commits of {start}..{end}.")
    return int(number)


def last_commits(folder: Path, end: str, number: int) -> list[Commit]:
    """Up to `number` commits that lead to `end`, oldest first."""
    options = ["--first-parent", "--reverse", "--no-show-signature", "--format=%H %ct %s"]
    listing = repo.git(folder, "log", *options, f"--max-count={number}", repo.resolve(folder, end), "--")
    if not listing:
        raise InputError(f"Git could not list the commits of {end}.")
    return [_parsed(line) for line in listing.split("\n")]


def _parsed(line: str) -> Commit:
    commit_id, _, rest = line.partition(" ")
    seconds, _, subject = rest.partition(" ")
    at = datetime.fromtimestamp(int(seconds), UTC)
    return Commit(commit_id, at.isoformat(), subject.strip())
