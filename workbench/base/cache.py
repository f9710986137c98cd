"""The project's cache folder. Anything in it may be deleted at any time."""

from pathlib import Path

NAME = ".workbench"


def cache_folder(root: Path) -> Path:
    """Creates the folder on first use, with its own `.gitignore`. Raises OSError in a read-only checkout."""
    folder = root / NAME
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
