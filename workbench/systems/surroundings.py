"""What may change the answers of users' code although we never see it read: variables, and a program's own files."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from workbench.base import limits
from workbench.base.secrets import secrets
from workbench.base.stamps import digest_of, stamp_of
from workbench.base.tracked_files import fingerprint
from workbench.suite.base import listed
from workbench.suite.find import FOLDER
from workbench.suite.model import Suite

_READ_BY_LIBRARIES = re.compile(r"MODEL|BASE_URL|API_BASE|ENDPOINT|DEPLOYMENT")
_OF_THE_SHELL = {"PATH", "PWD", "OLDPWD", "HOME", "USER", "SHELL", "TERM", "COLUMNS", "LINES"}
_SKIPPED_FOLDERS = (FOLDER, "node_modules", "__pycache__")


def environment_mark(root: Path, files: Iterable[str]) -> str:
    """A hash of the environment variables that these files name. A new key changes no answer, so keys are left out."""
    named = set()
    for name in files:
        with suppress(OSError):
            if (root / name).is_file() and (root / name).stat().st_size <= limits.MB:
                named.update(re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", (root / name).read_text(errors="replace")))
    keys, settings = secrets(), sorted(os.environ.items())
    used = [(name, value) for name, value in settings if name in named or _READ_BY_LIBRARIES.search(name)]
    return fingerprint(repr([(name, value) for name, value in used if name not in _OF_THE_SHELL and value not in keys]))


def file_mark(path: Path) -> str:
    """A large file, such as a model's weights, is known by its size and date, since hashing it takes long."""
    stamp = stamp_of(str(path))
    return repr(stamp[:2]) if stamp and stamp[0] > 4 * limits.MB else digest_of(str(path))


def case_patterns(suite: Suite) -> list[str]:
    cases = suite.spec.cases
    return [name for names in (cases.values() if isinstance(cases, dict) else [cases]) for name in listed(names)]


def program_files(suite: Suite) -> Iterator[str]:
    """The project's files that a `command` may read: all but suites, cases, logs and installed packages."""
    patterns = case_patterns(suite)
    # With `.*` for their endings, these also match the side files and queues beside the cases.
    skipped = ["*.log", "*.workbench", *(f"{os.path.splitext(os.path.normpath(it))[0]}[./]*" for it in patterns)]
    for folder, folders, files in os.walk(suite.root):
        folders[:] = [name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS]
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        for name in (os.path.relpath(os.path.join(folder, file), suite.root) for file in files):
            if not any(fnmatch(name, pattern) for pattern in skipped):
                yield name
