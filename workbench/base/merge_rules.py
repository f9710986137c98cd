"""Rules in `.gitattributes` by which git merges a file by keeping the lines of both branches."""

from collections.abc import Sequence
from pathlib import Path

from workbench.base.repo import git
from workbench.base.storage import locked, read_if_there, write_atomic

_FILE = ".gitattributes"


def _rule(pattern: str) -> bytes:
    return f"{pattern} merge=union".encode()


def keep_both_sides(path: Path, patterns: Sequence[str]) -> None:
    """Adds the rules beside `path`, unless the project has chosen another way to merge it, as with Git LFS."""
    rules = path.with_name(_FILE)
    with locked(rules):
        data = read_if_there(rules, _FILE) or b""
        # Two branches may each write this file, so it has a rule too.
        missing = [rule for rule in map(_rule, (*patterns, f"/{_FILE}")) if rule not in data.splitlines()]
        if missing and _merges_plainly(path):
            write_atomic(rules, b"\n".join([*data.splitlines(), *missing, b""]))


def _merges_plainly(path: Path) -> bool:
    return (git(path.parent, "check-attr", "merge", "--", path.name) or "union").endswith(("unspecified", "union"))


def stop_keeping_both_sides(folder: Path, pattern: str) -> None:
    with locked(rules := folder / _FILE):
        if _rule(pattern) in (lines := (read_if_there(rules, _FILE) or b"").splitlines()):
            write_atomic(rules, b"".join(line + b"\n" for line in lines if line != _rule(pattern)))
