"""The project's `.workbench` folder, which git ignores. No verdict depends on it, so it may be deleted."""

from pathlib import Path

NAME = ".workbench"


def cache_folder(root: Path) -> Path:
    """Creates the folder on first use, with its own `.gitignore`. Raises OSError in a read-only checkout."""
    folder = root / NAME
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
