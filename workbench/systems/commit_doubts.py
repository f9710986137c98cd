"""Reasons to doubt that a system which ran in a commit's tree was that commit's system."""

from collections.abc import Collection, Iterator
from pathlib import Path

from msgspec import Struct

from workbench.base import repo
from workbench.base.stamps import SQLITE_LOG, stamp_of
from workbench.systems.answers import Build
from workbench.systems.file_use import FileUse
from workbench.systems.packages import packages_among
from workbench.systems.tree import CommitTree
from workbench.systems.worker.notes import Seen

_SHARE_IT = (
    'or if it is the same for both systems and not built from their source, add shared = ["{name}"] under [{role}]'
)
_COMMIT_IT = f"Commit that file and read it by a relative path, {_SHARE_IT}"
TODAYS_COPY = (
    "used a copy of today's {name} that is installed or `shared`, and not that commit's version. Install the package "
    "from its folder, as with `pip install ./lib` or `npm install ./lib`, or let the system import it from there"
)
_RELATIVE = "Use a relative path"


class Doubt(Struct, frozen=True):
    path: Path
    words: str
    """What the system did, and the remedy. `{name}` stands for the path, and `{role}` for the system's role."""


def _date_of(path: Path) -> tuple[int, ...]:
    """It is empty for a missing file, which so counts as the oldest."""
    return stamp_of(str(path))[1:2]


def _size_of(path: Path) -> tuple[int, ...]:
    return stamp_of(str(path))[:1]


def stale_build(build: Build | None) -> Iterator[Doubt]:
    """A cache that is built only where it is missing keeps the candidate on its old rules.

    This is for a candidate that is not run again without its caches, such as a paid one.
    """
    if build is None or not build.sources:
        return
    source = max(sorted(build.sources), key=_date_of)
    stale = [output for output in sorted(build.outputs) if _date_of(output) < _date_of(source)]
    if not stale:
        return
    name = source.name.replace("{", "{{").replace("}", "}}")
    what = "it" if len(stale) == 1 else f"it and the rest of that cache ({len(stale):,} files)"
    yield Doubt(
        max(stale, key=_size_of),
        f"read {name} and built {{name}}. The candidate used one that is older than the change to {name}. "
        f"Delete or rebuild {what}, {_SHARE_IT}",
    )


class CommitDoubts:
    def __init__(self, tree: CommitTree, read: dict[Path, str], use: FileUse, candidate: Collection[Path]) -> None:
        """`read` has the digest of all that the system read or looked for. `candidate` has what today's system read."""
        self.tree = tree
        self.read = read
        self.use = use
        self.candidate = {path.resolve() for path in candidate if path.is_file()}

    def find(self, had_errors: bool, is_blind: bool) -> Iterator[Doubt]:
        """If `is_blind`, nobody has seen which files the system looked for."""
        tree = self.tree
        use = self.use
        for path in tree.bypassed(self.read, use):
            remedy = _COMMIT_IT if self._is_outside_git(path) else _RELATIVE
            yield Doubt(path, f"read today's {{name}} from the working tree. {remedy}")
        # SQLite asks to write every database, so a refusal matters only if something then went wrong.
        refused = set(use[Seen.DENIED])
        if had_errors:
            refused.update(filter(self._is_in_working_tree, use[Seen.UPDATED]))
        for path in sorted(refused):
            yield Doubt(path, f"tried to write {{name}}, which is outside its copy of the project. {_RELATIVE}")
        for path in sorted(use[Seen.WRITTEN] & self.candidate):
            yield Doubt(path, "wrote {name}, which the candidate reads. Keep it in the project, and ignore it in git")
        yield from self._installed_packages()
        for path, digest in self.read.items():
            if not tree.is_shared(tree.original_of(path)):
                yield from self._of_file(path, digest)
        for folder in sorted(use[Seen.LISTED]):
            yield from self._of_listing(folder, only_modules=self._has_modules(folder))
        if is_blind:
            for path in sorted(filter(self._is_outside_git, self.candidate)):
                if path.is_relative_to(tree.project):
                    yield Doubt(path, f"may have looked for {{name}}, which git does not track. {_COMMIT_IT}")

    def _is_in_working_tree(self, path: Path) -> bool:
        return path.is_relative_to(self.tree.project) and not self.tree.holds(path)

    def _of_file(self, path: Path, digest: str) -> Iterator[Doubt]:
        tree = self.tree
        original = tree.original_of(path)
        submodule = next(filter(original.is_relative_to, tree.missing_submodules), None)
        if not tree.holds(path):
            if digest and not path.is_relative_to(tree.project) and path in self.candidate:
                yield Doubt(
                    path, f"read {{name}}, which is outside git and which the candidate reads too. {_COMMIT_IT}"
                )
        elif submodule:
            remedy = "Run `git submodule update --init --recursive`, and `git fetch --tags` in the submodule"
            yield Doubt(submodule, f"needs a commit of the submodule {{name}} that this clone lacks. {remedy}")
        elif repo.is_lfs_pointer(path):
            yield Doubt(original, "found only a Git LFS pointer in {name}. Run `git lfs fetch --all`")
        elif path.is_dir():
            yield from self._of_listing(path, only_modules=False)
        elif not digest and not original.name.endswith(SQLITE_LOG) and self._is_outside_git(original):
            yield Doubt(original, f"did not find {{name}}, which git does not track. {_COMMIT_IT}")

    def _has_modules(self, folder: Path) -> bool:
        """Python lists a folder to find its modules, which says nothing about the data in it."""
        return any(path.suffix == ".py" for path in self.read if path.is_relative_to(folder))

    def _of_listing(self, folder: Path, only_modules: bool) -> Iterator[Doubt]:
        original = self.tree.original_of(folder)
        if original in self.tree.missing_submodules and not only_modules:
            yield from self._of_file(folder, "")
        if not self.tree.holds(folder):
            return
        for path in sorted(self.candidate):
            would_be_used = path.suffix == ".py" or not only_modules
            if path.parent == original and would_be_used and self._is_outside_git(path):
                yield Doubt(path, f"listed a folder without {{name}}, which git does not track. {_COMMIT_IT}")

    def _installed_packages(self) -> Iterator[Doubt]:
        for package in packages_among(self.tree.project, self.use[Seen.LIBRARY]):
            if self.tree.has_changed(package.source):
                yield Doubt(
                    package.source,
                    "imported the package that is installed from today's {name}, and not that commit's version. "
                    "Install it with `pip install -e`",
                )

    def _is_outside_git(self, path: Path) -> bool:
        """Whether a file that the tree lacks is ignored or outside git. Other files are newer than the commit."""
        if not path.exists() or self.tree.copy_of(path).exists() or self.tree.is_shared(path):
            return False
        if not path.is_relative_to(self.tree.project):
            return True
        top = repo.top_of(path.parent) or self.tree.project
        known = ("--literal-pathspecs", "ls-files", "--cached", "--others", "--exclude-standard")
        return not repo.git(top, *known, "--", str(path))
