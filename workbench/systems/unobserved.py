"""Where the kernel does not show which files are opened, a file that a system's code names may be one that it reads.

Linux does not need this. On macOS it is all that is known of what native code and other programs read.
"""

import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from workbench.base import limits
from workbench.systems.worker.project_paths import project_files

_MOST_FILES = 20_000
_CODE = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".R")


def mentioned_files(home: Path, read: Iterable[Path], follow_modules: bool) -> set[Path]:
    """The project's files that the code among `read` names. `follow_modules` also takes `rules` for `rules.js`."""
    unseen = {Path(path) for path in islice(project_files(str(home)), _MOST_FILES)}
    found: set[Path] = set()
    due = list(read)
    while due:
        code = due.pop()
        if code.suffix not in _CODE or not code.is_file() or code.stat().st_size > limits.MB:
            continue
        text = code.read_text(errors="replace")
        names = set(re.findall(r"[\w.-]+", text))
        modules = set(re.findall(r"[\w-]+", text)) if follow_modules else set()
        named = set()
        for path in unseen:
            is_named_module = path.suffix == code.suffix and path.stem in modules
            if path.name in names or is_named_module:
                named.add(path)
        unseen -= named
        found |= named
        due += named
    return found


def holds_path(project: Path, files: Iterable[Path]) -> bool:
    """Whether the full path of something in the project is in one of these files, or in a variable that one names."""
    small = (path for path in files if path.is_file() and path.stat().st_size <= limits.MB)
    text = "\n".join(path.read_text(errors="replace") for path in small)
    names = set(re.findall(r"\w+", text)) - {"PATH", "PWD", "OLDPWD"}
    values = [os.environ.get(name, "") for name in names]
    return any(str(project) in value for value in (text, *values))
