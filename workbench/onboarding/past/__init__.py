"""Bringing over the work done in another tool. Each tool is one reader in `READERS`."""

from pathlib import Path

from workbench.onboarding.past import inspect_log, promptfoo
from workbench.onboarding.past.work import PastWork

_READERS = (promptfoo.read, inspect_log.read)


def past_work(path: Path, name: str) -> PastWork | None:
    """None for a file that is none of theirs."""
    return next(filter(None, (read(path, name) for read in _READERS)), None)
