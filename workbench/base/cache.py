"""The project's folder for what may be deleted at any time."""

from pathlib import Path

NAME = ".workbench"


def cache_folder(root: Path) -> Path:
    """Made on first use, and ignored by git without the project's help. Raises OSError in a read-only checkout."""
    folder = root / NAME
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
