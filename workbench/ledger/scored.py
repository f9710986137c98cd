"""The candidates that were scored on the holdout in this checkout. The more there are, the less a pass says."""

import re
from contextlib import suppress

from workbench.base.cache import NAME, cache_folder
from workbench.base.tracked_files import fingerprint
from workbench.suite.model import Suite
from workbench.systems.source import Identity


def _name(suite: Suite) -> str:
    return f"{suite.name}.scored-1"


def scored(suite: Suite) -> set[str]:
    with suppress(OSError):
        return set(re.findall(r"\b[0-9a-f]{16}\b", (suite.root / NAME / _name(suite)).read_text("ascii", "replace")))
    return set()


def note_scored(suite: Suite, candidate: Identity) -> None:
    """This is only a count, so a folder that cannot be written fails no gate."""
    mark = fingerprint(candidate.fingerprint, repr(candidate.threshold))
    if mark not in scored(suite):
        with suppress(OSError), (cache_folder(suite.root) / _name(suite)).open("a") as file:
            file.write(mark + "\n")
