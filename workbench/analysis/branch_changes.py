"""The changes on a branch that the candidate does not read, such as those to the script that trains its model."""

import re
from functools import cached_property
from pathlib import Path

from workbench.base import repo
from workbench.result.change import OtherChange
from workbench.result.redact import HoldoutTexts
from workbench.result.result import Result

_MOST_FILES = 20
_MOST_LINES = 6
_SOURCE = re.compile(r"\.(py|ipynb|r|jl|sh|sql|[cm]?[jt]s|toml|ya?ml|cfg|ini)$|(^|/)Makefile$", re.IGNORECASE)
_NOT_THE_SYSTEM = re.compile(r"(^|/)(\.[^/]*|tests?|docs?|thresholds|cases)/|(^|/)test_[^/]*$")
_IMPORTED = re.compile(r"\b(?:import|from) +(?:\w+\.)*(\w+)")
_WRITES = re.compile(r"\b(?:dump|save|write|to_csv|to_json)")
_HUNK = re.compile(r"^@@ \S+ \+(\d+)", re.MULTILINE)


def built_files(result: Result) -> list[str]:
    """The candidate's files that are not text, and so were built by something else."""
    found = []
    for name in result.provenance.candidate.files:
        path = result.suite.root / name
        if path.is_file():
            with path.open("rb") as file:
                if b"\0" in file.read(8000):
                    found.append(name)
    return found


class BranchChanges:
    def __init__(self, result: Result, since: str) -> None:
        self._root = result.suite.root
        self._read = result.provenance.candidate.files
        self._since = since

    @cached_property
    def _changed_and_unread(self) -> list[str]:
        listing = repo.run_git(self._root, "diff", "--name-only", "--relative", "-z", self._since, "--")
        names = [name for name in listing.split("\0") if name and not _NOT_THE_SYSTEM.search(name)]
        return [name for name in names if name not in self._read]

    def described(self, built: list[str], holdout: HoldoutTexts) -> list[OtherChange]:
        """The source files that changed. Those that name one of these built files come first."""
        names = [name for name in self._changed_and_unread if _SOURCE.search(name)]
        if names:
            builders = _naming(self._root, built)
            names.sort(key=lambda name: name not in builders)
        return [_described(self._root, self._since, name, holdout) for name in names[:_MOST_FILES]]

    def written_by_a_script(self, files: list[str]) -> list[str]:
        """A model may be saved as text. These data files are named by a script that writes files, as training does."""
        data = [name for name in files if not _SOURCE.search(name)]
        if not data or not self._changed_and_unread:
            return []
        scripts = [(self._root / name).read_text(errors="replace") for name in self._builders_of(data)]
        writers = "\n".join(filter(_WRITES.search, scripts))
        return [name for name in data if Path(name).name in writers]

    def _builders_of(self, files: list[str]) -> set[str]:
        return _naming(self._root, files) - self._read.keys()

    def inputs_of(self, built: list[str]) -> list[str]:
        """The changed files that may go into these built files: a script that names one, and what that script names."""
        if not built or not self._changed_and_unread:
            return []
        builders = self._builders_of(built)
        code = "\n".join((self._root / name).read_text(errors="replace") for name in builders)
        modules = {f"{module}.py" for module in _IMPORTED.findall(code)}
        changed = self._changed_and_unread
        return [name for name in changed if name in builders or Path(name).name in code or Path(name).name in modules]


def _naming(root: Path, files: list[str]) -> set[str]:
    """The source files that name any of these files."""
    patterns = [word for name in files for word in ("-e", Path(name).name)]
    listing = repo.git(root, "grep", "-lzF", *patterns) if patterns else None
    return {name for name in (listing or "").split("\0") if _SOURCE.search(name) and not _NOT_THE_SYSTEM.search(name)}


def _described(root: Path, since: str, name: str, holdout: HoldoutTexts) -> OtherChange:
    options = ["--unified=0", "--no-color", "--no-ext-diff", "--no-textconv"]
    patch = repo.run_git(root, "diff", *options, since, "--", f":(literal){name}")
    first = _HUNK.search(patch)
    if first is None:
        return OtherChange(name, 1, [], 0)
    changed = []
    for line in patch[first.start() :].split("\n"):
        sign = line[:1]
        text = line[1:].strip()
        if sign in ("+", "-") and text:
            changed.append(f"{sign} {text}")
    redacted = holdout.redacted_lines("\n".join(changed[:_MOST_LINES]))
    shown = [line[:300] for line in redacted.splitlines()]
    return OtherChange(name, int(first[1]), shown, len(changed))
