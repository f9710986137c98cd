"""Rules in `.gitattributes` by which git merges a file by keeping the lines of both branches."""

from collections.abc import Sequence
from pathlib import Path

from workbench.base.changeset import Write
from workbench.base.repo import git
from workbench.base.storage import is_replaceable, read_if_there

_FILE = ".gitattributes"


class MergeRules:
    """Collects the edits to `.gitattributes` files that go with one change. Names are paths from the project root."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._before: dict[str, bytes | None] = {}
        self._lines: dict[str, list[bytes]] = {}

    def keep_both_sides(self, name: str, patterns: Sequence[str]) -> None:
        """Adds the rules beside a file, unless the project has chosen another way to merge it, as with Git LFS."""
        lines = self._lines_beside(name)
        # Two branches may each write `.gitattributes`, so it has a rule too.
        missing = [rule for rule in map(_rule, (*patterns, f"/{_FILE}")) if rule not in lines]
        if missing and _merges_plainly(self._root / name):
            lines.extend(missing)

    def stop_keeping_both_sides(self, name: str, pattern: str) -> None:
        lines = self._lines_beside(name)
        lines[:] = [line for line in lines if line != _rule(pattern)]

    @property
    def writes(self) -> list[Write]:
        """A read-only `.gitattributes` is left alone, since a label matters more than an easy merge."""
        writes = []
        for name, lines in self._lines.items():
            before = self._before[name]
            if lines != (before or b"").splitlines() and is_replaceable(self._root / name):
                after = b"".join(line + b"\n" for line in lines)
                writes.append(Write(name, before, after, permanent=True))
        return writes

    def _lines_beside(self, name: str) -> list[bytes]:
        rules = str(Path(name).with_name(_FILE))
        if rules not in self._lines:
            self._before[rules] = read_if_there(self._root / rules, rules)
            self._lines[rules] = (self._before[rules] or b"").splitlines()
        return self._lines[rules]


def _rule(pattern: str) -> bytes:
    return f"{pattern} merge=union".encode()


def _merges_plainly(path: Path) -> bool:
    """Whether git has no rule of its own for merging this file, other than ours."""
    attribute = git(path.parent, "check-attr", "merge", "--", path.name)
    return not attribute or attribute.endswith(("unspecified", "union"))
