"""Which Python runs a system's code, and what its worker is told."""

import os
import shutil
import sys
from typing import Any

from workbench.systems.source import Setup


def settings_of(setup: Setup) -> dict[str, Any]:
    system, score = setup.system, setup.suite.spec.score
    return {
        "target": system.python or "",
        "command": system.command,
        "use": setup.use,
        "given": setup.given,
        "root": str(setup.suite.root),
        "home": str(setup.home),
        "shielded": setup.shielded and str(setup.shielded),
        "strict": setup.strict,
        "fields": setup.fields,
        "batch": system.batch,
        "timeout": system.timeout,
        "timed": setup.timed or system.is_paid,
        "paid": system.is_paid,
        "ranked": setup.use is None and setup.suite.spec.label is not None and not setup.takes_lists,
        "scored": score is not None,
        "positive": score and score.positive,
    }


def interpreter_of(setup: Setup) -> str:
    given = setup.system.interpreter
    if given is None:
        return sys.executable
    path = setup.working_root / os.path.expanduser(given)
    found = shutil.which(path / "bin" / "python") or shutil.which(path) or shutil.which(given)
    if not found:
        raise setup.error(f"There is no Python at {given!r}.", "interpreter")
    return os.path.abspath(found)
