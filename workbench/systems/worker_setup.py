"""Which Python runs a system's code, and the settings that its worker is sent."""

import os
import shutil
import stat
import sys
from typing import Any

from workbench.suite.model import Spec
from workbench.systems.setup import Setup

KERNEL_FEATURES = {"observe": True, "confine": True}
"""Workers use each where the kernel has it. Tests turn them off, to run as on a system that has neither."""


def settings_of(setup: Setup) -> dict[str, Any]:
    system, score = setup.system, setup.suite.spec.score
    return {
        "target": system.python or "",
        "command": system.command,
        "adapter": setup.adapter,
        "fixed_inputs": setup.fixed_inputs,
        "root": str(setup.suite.root),
        "files": file_settings(setup),
        "is_variant": setup.is_variant,
        "fields": setup.fields,
        "batch": system.batch,
        "timeout": system.timeout,
        "timed": setup.timed or system.is_paid,
        "paid": system.is_paid,
        "ranked": setup.adapter is None and setup.suite.spec.label is not None and not setup.takes_lists,
        "scored": score is not None,
        "positive": score and score.positive,
    }


def file_settings(setup: Setup) -> dict[str, Any]:
    """What the worker's `Tracker` is given."""
    programs = [interpreter_of(setup)]
    for program in (setup.system.command or ())[:1]:
        programs.append(str(setup.working_root / program) if os.sep in program else program)
    return {
        "home": str(setup.home),
        "tree": setup.tree and {**setup.tree.settings(tuple(programs)), "is_todays": False},
        "hashes": not setup.is_variant,
        "case_files": [],
        **(dict.fromkeys(KERNEL_FEATURES, False) if _needs_privileges(setup.suite.spec) else KERNEL_FEATURES),
    }


def _needs_privileges(spec: Spec) -> bool:
    """A snap or a setuid program would not start in a process that the kernel observes or confines."""
    commands = [system.command[0] for system in (spec.candidate, spec.baseline) if system and system.command]
    programs = [os.path.realpath(found) for found in map(shutil.which, commands) if found]
    return any(os.path.basename(it) == "snap" or os.stat(it).st_mode & stat.S_ISUID for it in programs)


def interpreter_of(setup: Setup) -> str:
    given = setup.system.interpreter
    if given is None:
        return sys.executable
    path = setup.working_root / os.path.expanduser(given)
    found = shutil.which(path / "bin" / "python") or shutil.which(path) or shutil.which(given)
    if not found:
        raise setup.error(f"There is no Python at {given!r}.", "interpreter")
    return os.path.abspath(found)
