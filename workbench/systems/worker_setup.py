"""Which Python runs a system's code, and the settings that its worker is sent."""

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
        "adapter": setup.adapter,
        "fixed_inputs": setup.fixed_inputs,
        "root": str(setup.suite.root),
        "home": str(setup.home),
        "working_tree": setup.working_tree and str(setup.working_tree),
        "strict": setup.strict,
        "fields": setup.fields,
        "batch": system.batch,
        "timeout": system.timeout,
        "timed": setup.timed or system.is_paid,
        "paid": system.is_paid,
        "ranked": setup.adapter is None and setup.suite.spec.label is not None and not setup.takes_lists,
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
