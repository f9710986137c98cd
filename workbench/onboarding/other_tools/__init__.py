"""Bringing over the work done in another tool. Each tool is one reader in `READERS`."""

from pathlib import Path

from workbench.onboarding.other_tools import inspect_log, promptfoo
from workbench.onboarding.other_tools.imported import ImportedWork

_READERS = (promptfoo.read, inspect_log.read)


def read_other_tool(path: Path, name: str) -> ImportedWork | None:
    """None for a file that is none of theirs."""
    return next(filter(None, (read(path, name) for read in _READERS)), None)
