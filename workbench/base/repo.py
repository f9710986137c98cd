"""The git commands that the workbench runs."""

import os
import re
import subprocess
from pathlib import Path

from workbench.base.errors import InputError

_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
"""In a git hook these point at the commit being made, and would override the folder that we name."""
_LFS_POINTER = b"version https://git-lfs."


class GitError(InputError):
    """A git command failed. The message quotes git's reason."""


MAIN_REFS = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def run_git(folder: Path, *arguments: str, env: dict[str, str] | None = None, given: str = "") -> str:
    """What the command prints. `given` is its standard input. Raises `GitError` if it fails."""
    return os.fsdecode(_output(folder, arguments, env, given)).rstrip("\n")


def _output(folder: Path, arguments: tuple[str, ...], env: dict[str, str] | None = None, given: str = "") -> bytes:
    inherited = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=inherited | (env or {}),
            input=os.fsencode(given),
            capture_output=True,
        )
    except (OSError, ValueError) as error:
        raise GitError(f"Git could not be run: {error}.") from None
    if done.returncode:
        reason = " ".join(done.stderr.decode(errors="replace").split())
        raise GitError(f"Git says: {reason[-600:]}")
    return done.stdout


def git(folder: Path, *arguments: str, env: dict[str, str] | None = None) -> str | None:
    """What the command prints, or None if it fails."""
    try:
        return run_git(folder, *arguments, env=env)
    except GitError:
        return None


def blob(folder: Path, commit: str, name: str) -> bytes | None:
    """A file as a checkout of the commit would have it. None if the commit has no such file."""
    try:
        return _output(folder, ("cat-file", "--filters", f"{commit}:./{name}"))
    except GitError:
        return None


def submodule_commit(top: Path, commit: str, submodule: Path) -> str | None:
    """The commit at which a commit of the repository at `top` has a submodule, which may be nested in another."""
    parent = top_of(submodule.parent)
    if parent is None:
        return None
    then = commit if parent == top else submodule_commit(top, commit, parent)
    if not then:
        return None
    return git(parent, "rev-parse", "--verify", "--quiet", f"{then}:{submodule.relative_to(parent)}")


def top_of(folder: Path) -> Path | None:
    """The working tree that holds a folder."""
    for place in (folder, *folder.parents):
        if (place / ".git").exists():
            return place
    return None


def check_readable(folder: Path) -> None:
    """Raises git's own reason if it will not work here, as when another user owns the repository."""
    run_git(folder, "rev-parse", "--git-dir")


def commit_of(folder: Path, ref: str) -> str | None:
    """A checkout in CI has no local `main`, so there the name stands for `origin/main`."""
    names = [ref] if ref.startswith(("HEAD", "@")) else [ref, f"refs/remotes/origin/{ref}"]
    for name in names:
        commit = git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if commit:
            return commit
    return None


def changed_since(top: Path, commit: str) -> list[Path]:
    listing = git(top, "diff", "--name-only", "--no-renames", "-z", commit, "--") or ""
    return [top / name for name in listing.split("\0") if name]


def main_branch(root: Path) -> str | None:
    """The branch that a pull request would most likely be merged into."""
    if not top_of(root):
        return None
    for ref in MAIN_REFS:
        if commit_of(root, ref):
            return git(root, "rev-parse", "--abbrev-ref", ref) or ref
    return None


def _refuse_ambiguous(folder: Path, ref: str) -> None:
    """Git would take a stray tag named `main` or `origin/main` before the branch, and so compare with other code."""
    name = re.split("[~^]", ref)[0]
    meanings = [f"refs/{kind}/{name}" for kind in ("tags", "heads", "remotes")]
    at_origin = f"refs/remotes/origin/{name}"
    listing = git(folder, "for-each-ref", "--format=%(refname)", "--", *meanings, at_origin)
    existing = (listing or "").split()
    # As in `commit_of`, origin's branch stands in only for a local one that is missing.
    if f"refs/heads/{name}" not in existing:
        meanings.append(at_origin)
    found = [meaning for meaning in meanings if meaning in existing]
    if len(found) > 1 and len({commit_of(folder, meaning) for meaning in found}) > 1:
        raise InputError(f"{name!r} could mean {' or '.join(found)}. Delete the stray one, or give the full name.")


def resolve(folder: Path, ref: str) -> str:
    """The commit that a ref names, or an error that says how to get it."""
    commit = commit_of(folder, ref)
    if commit:
        _refuse_ambiguous(folder, ref)
        return commit
    if top_of(folder) is None:
        raise InputError(f"{ref!r} is a git ref, but this project is not in a git repository.")
    check_readable(folder)
    if git(folder, "rev-parse", "--is-shallow-repository") == "true":
        raise InputError(
            f"This clone is shallow and lacks {ref!r}. Run `git fetch --unshallow --tags`, "
            "or in GitHub Actions set `fetch-depth: 0` on actions/checkout."
        )
    raise InputError(f"Git knows no commit {ref!r}. Try `git fetch --tags`.")


def is_lfs_pointer(path: Path) -> bool:
    is_small = os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) < 1024
    return is_small and path.read_bytes().startswith(_LFS_POINTER)


def common_folder(folder: Path) -> Path | None:
    """The `.git` folder that all worktrees of a repository share. None if git finds no repository."""
    found = git(folder, "rev-parse", "--git-common-dir")
    return (folder / found).resolve() if found else None


def ref_folders(folder: Path) -> set[Path]:
    """The folders in which something changes when a ref moves."""
    found = git(folder, "rev-parse", "--git-dir", "--git-common-dir")
    git_folders = {(folder / name).resolve() for name in (found or "").splitlines()}
    folders = set(git_folders)
    for git_folder in git_folders:
        for kind in ("refs", "reftable"):
            folders.update(Path(name) for name, _, _ in os.walk(git_folder / kind))
    return folders
