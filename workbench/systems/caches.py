"""Finds the caches that a candidate has used: what it found ready, and the baseline had to build for itself.

Nothing shows which version of the source a cache comes from. Its date does not, since one new entry renews that.
"""

from collections.abc import Collection
from pathlib import Path

from workbench.base import repo


def caches_among(found: Collection[Path], built: Collection[Path], project: Path) -> set[Path]:
    """Of the files and folders that were `built`, the outermost that hold a `found` file and nothing of git's."""
    holding = [[place for place in (path, *path.parents) if place in built] for path in found]
    if not any(holding):
        return set()
    in_git: set[Path] = set()
    for name in repo.run_git(project, "ls-files", "-z").split("\0"):
        path = project / name
        in_git.update((path, *path.parents))
    caches = set()
    for places in holding:
        outside_git = [place for place in places if place not in in_git]
        caches.update(outside_git[-1:])
    return caches
