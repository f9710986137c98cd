"""The little that we ask of git."""

import os
import subprocess
from pathlib import Path

from workbench.base.errors import InputError


def git(folder: Path, *arguments: str, env: dict[str, str] | None = None) -> str | None:
    """What the command prints, or None if it fails."""
    # In a git hook these point at the commit being made, and would override `folder`.
    inherited = {
        key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
    }
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env=inherited | (env or {}), stdin=subprocess.DEVNULL, capture_output=True
        )
    except (OSError, ValueError):
        return None
    return None if done.returncode else os.fsdecode(done.stdout).rstrip("\n")


def top_of(folder: Path) -> Path | None:
    """The working tree that holds a folder."""
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), None)


def commit_of(folder: Path, ref: str) -> str | None:
    return git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")


def resolve(folder: Path, ref: str) -> str:
    """The commit that a ref names, or an error that says how to get it."""
    if commit := commit_of(folder, ref):
        return commit
    if top_of(folder) is None:
        raise InputError(f"{ref!r} is a git ref, but this project is not in a git repository.")
    if git(folder, "rev-parse", "--is-shallow-repository") == "true":
        raise InputError(
            f"This clone is shallow and lacks {ref!r}. Run `git fetch --unshallow --tags`, "
            "or in GitHub Actions set `fetch-depth: 0` on actions/checkout."
        )
    remote = f" Did you mean 'origin/{ref}'?" if commit_of(folder, f"origin/{ref}") else " Try `git fetch --tags`."
    raise InputError(f"Git knows no commit {ref!r}.{remote}")


def export(top: Path, commit: str, into: Path) -> Path:
    """A commit's files, in a new folder inside `into`. Unlike `git archive`, this leaves out none."""
    tree, index = into / "tree", {"GIT_INDEX_FILE": str(into / "index")}
    tree.mkdir()
    whole = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
    for step in (("read-tree", commit), ("checkout-index", "--all", f"--prefix={tree}/")):
        if git(top, *whole, *step, env=index) is None:
            raise InputError(f"Git could not check out {commit[:7]} into {into}.")
    return tree


def ref_folders(folder: Path) -> set[Path]:
    """The folders in which something changes when a ref moves."""
    found = git(folder, "rev-parse", "--git-dir", "--git-common-dir")
    places = {(folder / name).resolve() for name in (found or "").splitlines()}
    return places | {
        Path(name) for place in places for kind in ("refs", "reftable") for name, _, _ in os.walk(place / kind)
    }
