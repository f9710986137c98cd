"""Which suites a project has, and where its root is."""

import glob
import os
from pathlib import Path

from workbench.base.errors import InputError, suggest
from workbench.base.words import some

FOLDER = "thresholds"
_NO_SUITES = f"no {FOLDER}/*.toml here. `workbench init` writes one from your cases."


def project_root(start: Path) -> Path:
    """The nearest folder at or above `start` that holds thresholds/, else the current folder."""
    for folder in (start, *start.parents):
        if (folder / FOLDER).is_dir():
            return folder
    return Path.cwd()


def suite_files(root: Path | None = None) -> list[Path]:
    folder = (root or project_root(Path.cwd())) / FOLDER
    if not folder.is_dir():
        return []
    return sorted(filter(_is_suite, folder.iterdir()))


def _is_suite(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and not path.name.startswith(".")


def find_suite(name: str | os.PathLike[str] | None) -> Path:
    """The file of a suite given by name or path. With no name, the project's only suite."""
    if name is None:
        return _only_suite()
    if os.path.isfile(name):
        return _with_real_root(Path(os.path.abspath(name)))
    return _suite_named(os.fspath(name))


def _suites_by_name() -> dict[str, Path]:
    return {path.stem: path for path in suite_files()}


def _only_suite() -> Path:
    known = _suites_by_name()
    if not known:
        raise InputError(f"There is {_NO_SUITES}")
    if len(known) > 1:
        raise InputError(f"Name a suite: {', '.join(known)}.")
    return next(iter(known.values()))


def _with_real_root(path: Path) -> Path:
    """A system's process reports files by their real paths, so the root is resolved to match them."""
    root = project_root(path.parent)
    if not path.is_relative_to(root):
        return path
    return root.resolve() / path.relative_to(root)


def _suite_named(name: str) -> Path:
    known = _suites_by_name()
    runs = _saved_runs_named_like(Path(name))
    if runs:
        raise InputError(f"There is no file {name!r}. Open one of these: {some(runs)}.")
    if not known:
        if Path(name).suffix not in ("", ".toml"):
            raise InputError(f"There is no file {name!r}.")
        missing = f"There is no suite {name!r}, and" if name else "There is"
        raise InputError(f"{missing} {_NO_SUITES}")
    wanted = name.removesuffix(".toml")
    if wanted not in known:
        raise InputError(f"There is no suite {name!r}.{suggest(Path(wanted).name, known)}")
    return known[wanted]


def _saved_runs_named_like(path: Path) -> list[str]:
    """With several suites, `gate --save run.wb` writes `run-SUITE.wb`."""
    if path.suffix in ("", ".toml"):
        return []
    stem = glob.escape(str(path.with_suffix("")))
    return sorted(glob.glob(f"{stem}-*{glob.escape(path.suffix)}"))
