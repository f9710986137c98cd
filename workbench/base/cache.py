"""The project's `.workbench` folder, which git ignores. It may be deleted: a fresh clone needs none of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Each worker imports this module, and would take a tenth longer to start with pathlib.
    from pathlib import Path

NAME = ".workbench"


def cache_folder(root: Path) -> Path:
    """Creates the folder on first use, with its own `.gitignore`. Raises OSError in a read-only checkout."""
    folder = root / NAME
    if not (folder / ".gitignore").exists():
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return folder
