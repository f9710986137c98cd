"""Which suites a project has, and where its root is."""

import glob
import os
from pathlib import Path

from workbench.base.errors import InputError, suggest
from workbench.base.words import some

FOLDER = "thresholds"


def project_root(start: Path) -> Path:
    """The nearest folder at or above `start` that holds thresholds/, else the current folder."""
    return next((folder for folder in (start, *start.parents) if (folder / FOLDER).is_dir()), Path.cwd())


def suite_files(root: Path | None = None) -> list[Path]:
    folder = (root or project_root(Path.cwd())) / FOLDER
    files = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in files if path.suffix.lower() == ".toml" and not path.name.startswith("."))


def find_suite(name: str | os.PathLike[str] | None) -> Path:
    """The file of a suite given by name or path. With no name, the project's only suite."""
    if name is not None and os.path.isfile(name):
        # A system's process reports files by their real paths, so the root is resolved to match them.
        path = Path(os.path.abspath(name))
        root = project_root(path.parent)
        return root.resolve() / path.relative_to(root) if path.is_relative_to(root) else path
    known = {path.stem: path for path in suite_files()}
    if name is None and len(known) == 1:
        return next(iter(known.values()))
    if name is not None and (runs := _saved_runs_named_like(Path(name))):
        raise InputError(f"There is no file {os.fspath(name)!r}. Open one of these: {some(runs)}.")
    if not known and name is not None and Path(name).suffix not in ("", ".toml"):
        raise InputError(f"There is no file {os.fspath(name)!r}.")
    if not known:
        missing = f"There is no suite {os.fspath(name)!r}, and" if name else "There is"
        raise InputError(f"{missing} no {FOLDER}/*.toml here. `workbench init` writes one from your cases.")
    if name is None:
        raise InputError(f"Name a suite: {', '.join(known)}.")
    wanted = os.fspath(name).removesuffix(".toml")
    if wanted not in known:
        raise InputError(f"There is no suite {os.fspath(name)!r}.{suggest(Path(wanted).name, known)}")
    return known[wanted]


def _saved_runs_named_like(path: Path) -> list[str]:
    """With several suites, `gate --save run.wb` writes `run-SUITE.wb`."""
    if path.suffix in ("", ".toml"):
        return []
    return sorted(glob.glob(f"{glob.escape(str(path.with_suffix('')))}-*{glob.escape(path.suffix)}"))
