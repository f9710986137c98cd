"""Who gives the labels in this checkout, as last chosen on the screen."""

from contextlib import suppress
from pathlib import Path

from workbench.base.cache import NAME, cache_folder
from workbench.base.repo import git

LABELLERS = ("person", "model", "vendor")
_FILE = "labelled-by-1"


def last_labeller(root: Path) -> str:
    with suppress(OSError):
        who = (root / NAME / _FILE).read_text("ascii", "replace").strip()
        if who in LABELLERS:
            return who
    return LABELLERS[0]


def user_name(root: Path) -> str | None:
    return git(root, "config", "user.name") or None


def note_labeller(root: Path, who: str) -> None:
    """The screen always shows who labels, so a folder that cannot be written costs only a keypress."""
    with suppress(OSError):
        (cache_folder(root) / _FILE).write_text(who + "\n")
