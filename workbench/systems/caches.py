"""Finds the caches that a candidate has used: what it found ready, and it or the baseline has been seen to build.

Nothing shows which version of the source a cache comes from. Its date does not, since one new entry renews that.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.base import repo
from workbench.base.cache import NAME, cache_folder
from workbench.base.errors import InputError
from workbench.base.storage import write_atomic
from workbench.systems.setup import Setup
from workbench.systems.shared import shared_by_both


def built_by_candidates(root: Path, just_built: Collection[Path]) -> set[Path]:
    """What the project's candidates have built, in this run and before. The baseline knows nothing of a new cache."""
    record = root / NAME / "built-1.json"
    known: set[Path] = set()
    with suppress(OSError, msgspec.DecodeError):
        known = set(map(Path, msgspec.json.decode(record.read_bytes(), type=list[str])))
    built = set(filter(Path.exists, known.union(just_built)))
    if built != known:
        with suppress(OSError, InputError, UnicodeError):
            cache_folder(root)
            write_atomic(record, msgspec.json.encode(sorted(map(str, built))))
    return built


def caches_among(found: Collection[Path], built: Collection[Path], setup: Setup) -> set[Path]:
    """Of the files and folders that were `built`, the outermost that hold a `found` file and nothing that must stay."""
    holding = {path: [place for place in (path, *path.parents) if place in built] for path in found}
    if not any(holding.values()):
        return set()
    shared = shared_by_both(setup.suite)
    in_git = [setup.home / name for name in repo.run_git(setup.home, "ls-files", "-z").split("\0")]
    staying = {place for path in (*in_git, *shared) for place in (path, *path.parents)}
    caches = set()
    for path, places in holding.items():
        removable = [place for place in places if place not in staying]
        if removable and not any(map(path.is_relative_to, shared)):
            caches.add(removable[-1])
    return caches
