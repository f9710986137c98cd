"""What has been tried in this checkout: the candidates scored on the holdout, and the suite files that failed.

The more there are, the less a pass says.
"""

import json
import re
from contextlib import suppress

from workbench.base.cache import NAME, cache_folder
from workbench.base.tracked_files import fingerprint
from workbench.suite.model import Suite
from workbench.systems.source import Identity

MOST_FAILED = 10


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


def failed_versions(suite: Suite) -> list[str]:
    """The first few texts of the suite file under which a run failed."""
    with suppress(OSError, ValueError):
        return [
            str(json.loads(line)) for line in (suite.root / NAME / f"{suite.name}.failed-1").read_bytes().splitlines()
        ]
    return []


def note_failed(suite: Suite) -> None:
    known = failed_versions(suite)
    if suite.text not in known and len(known) < MOST_FAILED and not suite.overridden:
        with suppress(OSError), (cache_folder(suite.root) / f"{suite.name}.failed-1").open("a") as file:
            file.write(json.dumps(suite.text) + "\n")
