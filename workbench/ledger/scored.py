"""What has been tried in this checkout: the candidates scored on the holdout, and the suite files that failed.

The more tries there were, the less a pass means. Both lists are in the cache folder, and not in the ledger.
"""

import json
from contextlib import suppress

from workbench.base.cache import NAME, cache_folder
from workbench.base.tracked_files import fingerprint
from workbench.suite.model import Suite
from workbench.systems.answers import Identity

_MOST_FAILED = 10


def scored(suite: Suite) -> set[str]:
    """A fingerprint for each candidate and threshold that was scored."""
    return set(_read(suite, "scored"))


def note_scored(suite: Suite, candidate: Identity) -> None:
    _add(suite, "scored", _mark(candidate))


def _mark(candidate: Identity) -> str:
    return fingerprint(candidate.fingerprint, repr(candidate.threshold))


def failed_versions(suite: Suite) -> list[str]:
    """The first few versions of the suite file under which a run failed."""
    with suppress(ValueError):
        return [str(json.loads(line)) for line in _read(suite, "failed")]
    return []


def note_failed(suite: Suite) -> None:
    if len(failed_versions(suite)) < _MOST_FAILED and not suite.overridden:
        _add(suite, "failed", json.dumps(suite.text))


def _read(suite: Suite, name: str) -> list[str]:
    with suppress(OSError):
        return (suite.root / NAME / f"{suite.name}.{name}-1").read_text("ascii", "replace").splitlines()
    return []


def _add(suite: Suite, name: str, line: str) -> None:
    """These lists only add to the doubts about a pass, so a folder that cannot be written is no error."""
    if line not in _read(suite, name):
        with suppress(OSError), (cache_folder(suite.root) / f"{suite.name}.{name}-1").open("a") as file:
            file.write(line + "\n")
