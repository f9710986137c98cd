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
    system = setup.system
    score = setup.suite.spec.score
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
    if setup.system.command:
        program = setup.system.command[0]
        if os.sep in program:
            program = str(setup.working_root / program)
        programs.append(program)
    tree = None
    if setup.tree:
        tree = setup.tree.settings(tuple(programs)) | {"is_todays": False}
    features = KERNEL_FEATURES
    if _needs_privileges(setup.suite.spec):
        features = dict.fromkeys(KERNEL_FEATURES, False)
    return {
        "home": str(setup.home),
        "tree": tree,
        "hashes": not setup.is_variant,
        "case_files": [],
        **features,
    }


def _needs_privileges(spec: Spec) -> bool:
    """A snap or a setuid program would not start in a process that the kernel observes or confines."""
    for system in (spec.candidate, spec.baseline):
        found = shutil.which(system.command[0]) if system and system.command else None
        if found is None:
            continue
        program = os.path.realpath(found)
        if os.path.basename(program) == "snap" or os.stat(program).st_mode & stat.S_ISUID:
            return True
    return False


def interpreter_of(setup: Setup) -> str:
    given = setup.system.interpreter
    if given is None:
        return sys.executable
    path = setup.working_root / os.path.expanduser(given)
    found = shutil.which(path / "bin" / "python") or shutil.which(path) or shutil.which(given)
    if not found:
        raise setup.error(f"There is no Python at {given!r}.", "interpreter")
    return os.path.abspath(found)
