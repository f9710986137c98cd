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
_DEPTH, _MOST_FILES, _SOURCE_BYTES = 4, 5000, 200_000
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
            folders, level = level, []
            for folder in folders:
                _, inner, names = next(os.walk(folder), ("", [], []))
                if len(found) < _MOST_FILES and (folder == self.root or "pyvenv.cfg" not in names):
                    found += [(folder / name).relative_to(self.root) for name in sorted(names) if name[0] not in ".~"]
                    level += [folder / name for name in sorted(inner) if name[0] != "." and name not in _SKIPPED]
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
                with open(self.root / path, errors="replace") as file:
                    text = file.read(_SOURCE_BYTES)
                entries = list(_ENTRY.finditer(text)) or list(
                    _UNARY.finditer(text) if "candidates" in path.parts else ()
                )
                found += [f"{path.as_posix()}:{entry[1] or entry[2]}" for entry in entries]
        return sorted(found, key=lambda name: bool(re.search(r"old|baseline|shipped|legacy|vectori[sz]er", name)))

    def flat_thresholds(self) -> str | None:
        found = [path for path in (*self.files, Path("thresholds/thresholds.json")) if path.name == "thresholds.json"]
        return next((path.as_posix() for path in found if (self.root / path).is_file()), None)

    def file_of(self, target: str) -> str | None:
        """The project's file that a `python` target names."""
        place = target.partition(":")[0]
        module = place.replace(".", "/")
        names = [place, *(f"{top}{module}{end}" for top in ("", "src/") for end in (".py", "/__init__.py"))]
        return next((name for name in names if (self.root / name).is_file()), None)

    def environment(self, target: str) -> str | None:
        """The virtual environment nearest to the candidate, unless the workbench itself runs in it."""
        file = self.file_of(target)
        for folder in (*(Path(file).parents if file and not file.startswith("..") else ()), Path()):
            found = [marker.parent for marker in (self.root / folder).glob("*/pyvenv.cfg")]
            for place in sorted(found, key=lambda place: (place.name not in (".venv", "venv"), place.name)):
                if (place / "bin" / "python").exists():
                    return None if place.resolve() == Path(sys.prefix).resolve() else self.from_root(place)
        return None

    def seems_paid(self, target: str) -> bool:
        """Whether the target's file imports a model provider's client or an HTTP client."""
        file = self.file_of(target)
        if file is None or not file.endswith(".py"):
            return file is None
        with open(self.root / file, errors="replace") as source:
            return bool(_CLIENTS.search(source.read(_SOURCE_BYTES)))

    def release(self, file: str | None) -> str | None:
        """The newest tag or the main branch, if it has this file. HEAD would compare each commit with itself."""
        if file is None or repo.top_of(self.root) is None:
            return None
        refs = (
            repo.git(self.root, "describe", "--tags", "--abbrev=0"),
            repo.git(self.root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"),
            *("origin/main", "origin/master", "main", "master"),
        )
        return next(
            (ref for ref in refs if ref and repo.git(self.root, "cat-file", "-e", f"{ref}:./{file}") is not None), None
        )


def is_table(path: Path) -> bool:
    """JSON, YAML and text files are mostly something else, so they count only where the user names them."""
    ours = path.name.endswith((".added.jsonl", ".queue.jsonl"))
    return (
        Path(path.name.removesuffix(GZIP)).suffix.lower()
        in FORMATS.keys() - {"", ".json", ".txt", ".yaml", ".yml", ".test"}
        and not ours
    )
