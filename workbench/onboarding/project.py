"""Looks for what a project already has: case files, candidates, environments, a release and flat thresholds."""

import os
import re
import sys
from functools import cached_property
from pathlib import Path

from workbench.base import repo
from workbench.cases.read import FORMATS, GZIP
from workbench.systems.worker.target import PICKLES

_SKIPPED = {"node_modules", "__pycache__", "site-packages", "build", "dist", "thresholds", "ledger", "baselines"}
_DEPTH = 4
_MOST_FILES = 5000
_SOURCE_BYTES = 200_000
_MOSTLY_NOT_TABLES = {"", ".json", ".txt", ".yaml", ".yml", ".test"}
_ENTRY = re.compile(r"(?m)^(?:async )?def (predict|classify)\(|^class (\w+)\b.*\n(?:(?:[ \t].*)?\n)*?\s+def predict\(")
_CLIENTS = re.compile(
    r"(?m)^\s*(?:import|from) (?:openai|anthropic|litellm|langchain|cohere|mistral|google|boto3|requests|httpx|urllib)"
)
_UNARY = re.compile(r"(?m)^(?:async )?def ([a-z]\w*)\(\w+(?:: *\w+)?\)")


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[Path]:
        """The files in the first few levels of folders, as paths from the root."""
        found: list[Path] = []
        level = [self.root]
        for _ in range(_DEPTH):
            next_level = []
            for folder in level:
                _, folders, names = next(os.walk(folder), ("", [], []))
                is_environment = folder != self.root and "pyvenv.cfg" in names
                if is_environment or len(found) >= _MOST_FILES:
                    continue
                for name in sorted(names):
                    if not name.startswith((".", "~")):
                        found.append((folder / name).relative_to(self.root))
                for name in sorted(folders):
                    if not name.startswith(".") and name not in _SKIPPED:
                        next_level.append(folder / name)
            level = next_level
        return found[:_MOST_FILES]

    def from_root(self, name: str | Path) -> str:
        """Converts a path from the current folder, as the user types it, to one from the root, as suites store it."""
        return Path(os.path.relpath(os.path.expanduser(name), self.root)).as_posix()

    def from_here(self, name: str) -> str:
        return os.path.relpath(self.root / name)

    def tables(self) -> list[str]:
        """The likeliest case files first."""
        found = [path for path in self.files if is_table(path)]
        found.sort(key=lambda path: not re.search(r"case|label|gold|eval|test|train|data", str(path).lower()))
        return [path.as_posix() for path in found]

    def candidates(self) -> list[str]:
        found = []
        for path in self.files:
            if path.suffix in PICKLES:
                found.append(path.as_posix())
            elif path.suffix == ".py" and not path.name.startswith("test_") and (self.root / path).is_file():
                found += [f"{path.as_posix()}:{name}" for name in self._entry_points(path)]
        return sorted(found, key=lambda name: bool(re.search(r"old|baseline|shipped|legacy|vectori[sz]er", name)))

    def _entry_points(self, path: Path) -> list[str]:
        """The file's functions and classes that look like a classifier."""
        text = self._source(path)
        names = [function or model_class for function, model_class in _ENTRY.findall(text)]
        if not names and "candidates" in path.parts:
            return _UNARY.findall(text)
        return names

    def _source(self, path: str | Path) -> str:
        with open(self.root / path, errors="replace") as file:
            return file.read(_SOURCE_BYTES)

    def flat_thresholds(self) -> str | None:
        for path in (*self.files, Path("thresholds/thresholds.json")):
            if path.name == "thresholds.json" and (self.root / path).is_file():
                return path.as_posix()
        return None

    def file_of(self, target: str) -> str | None:
        """The project's file that a `python` target names."""
        place = target.partition(":")[0]
        module = place.replace(".", "/")
        names = [place, f"{module}.py", f"{module}/__init__.py", f"src/{module}.py", f"src/{module}/__init__.py"]
        return next((name for name in names if (self.root / name).is_file()), None)

    def environment(self, target: str) -> str | None:
        """The virtual environment nearest to the candidate, unless the workbench itself runs in it."""
        file = self.file_of(target)
        folders = [Path()]
        if file and not file.startswith(".."):
            folders = [*Path(file).parents, Path()]
        for folder in folders:
            found = [marker.parent for marker in (self.root / folder).glob("*/pyvenv.cfg")]
            found.sort(key=lambda place: (place.name not in (".venv", "venv"), place.name))
            for place in found:
                if (place / "bin" / "python").exists():
                    is_our_own = place.resolve() == Path(sys.prefix).resolve()
                    return None if is_our_own else self.from_root(place)
        return None

    def seems_paid(self, target: str) -> bool:
        """Whether the target's file imports a model provider's client or an HTTP client."""
        file = self.file_of(target)
        if file is None:
            return True
        return file.endswith(".py") and bool(_CLIENTS.search(self._source(file)))

    def release(self, file: str | None) -> str | None:
        """The newest tag or the main branch, if it has this file. HEAD would compare each commit with itself."""
        if file is None or repo.top_of(self.root) is None:
            return None
        refs = (
            repo.git(self.root, "describe", "--tags", "--abbrev=0"),
            repo.git(self.root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"),
            *("origin/main", "origin/master", "main", "master"),
        )
        for ref in refs:
            if ref and repo.git(self.root, "cat-file", "-e", f"{ref}:./{file}") is not None:
                return ref
        return None


def is_table(path: Path) -> bool:
    """JSON, YAML and text files are mostly something else, so they count only where the user names them."""
    if path.name.endswith((".added.jsonl", ".queue.jsonl")):
        return False
    suffix = Path(path.name.removesuffix(GZIP)).suffix.lower()
    return suffix in FORMATS and suffix not in _MOSTLY_NOT_TABLES
