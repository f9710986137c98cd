"""Tells a team whether a change to an AI system may ship, and shows why."""

from workbench.api import (
    blame,
    fix,
    history,
    holdout_size,
    noise,
    rewordings,
    rules,
    run_gate,
    suggestions,
    suspects,
    themes,
    traffic,
)
from workbench.base.errors import InputError
from workbench.base.version import __version__

__all__ = [
    "InputError",
    "__version__",
    "blame",
    "fix",
    "history",
    "holdout_size",
    "noise",
    "rewordings",
    "rules",
    "run_gate",
    "suggestions",
    "suspects",
    "themes",
    "traffic",
]
