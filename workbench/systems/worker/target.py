"""Finds the function that a `python` key names."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from typing import Any

from ...base.errors import suggest
from .hooks import Hooks
from .notes import Use

PICKLES = (".pkl", ".pickle", ".joblib")


class BadTarget(Exception):
    """The key names nothing that can be called."""


def load(target: str, root: str, hooks: Hooks) -> tuple[Any, str | None]:
    """The object that answers, and its version."""
    place, _, name = target.strip().partition(":")
    path = os.path.normpath(os.path.join(root, place.replace("\\", "/")))
    is_file = place.endswith((".py", *PICKLES))
    hooks.folders = [root]
    if os.path.isdir(os.path.join(root, "src")):
        hooks.folders.append(os.path.join(root, "src"))
    sys.path[:0] = hooks.folders
    importlib.invalidate_caches()
    if is_file:
        if not hooks.observed:  # An observer sees the file being looked for, even if it is missing.
            hooks.report(Use.READ, path)
        if not os.path.isfile(path):
            raise BadTarget(f"there is no file {place}")
    if place.endswith(PICKLES):
        module = None
        found = _unpickled(path)
    else:
        found = module = _from_file(path, hooks) if is_file else importlib.import_module(place)
        for part in (name or "predict").split("."):
            if not hasattr(found, part):
                public = [known for known in dir(found) if known[0] != "_"]
                raise BadTarget(f"{place} has no {part!r}.{suggest(part, public)}")
            found = getattr(found, part)
    if isinstance(found, type):
        found = found()
    if not callable(getattr(found, "predict", found)):
        raise BadTarget(f"{target} is a {type(found).__name__}, not a function or an object with `predict`")
    return found, _version_of(found, module)


def _version_of(found: Any, module: Any) -> str | None:
    """The `version` of the function or object, of the object that the method belongs to, or of the module."""
    for owner in (found, getattr(found, "__self__", None), module):
        version = getattr(owner, "version", None)
        if isinstance(version, (str, int, float)):
            return str(version)
    return None


def _from_file(path: str, hooks: Hooks) -> Any:
    folder = os.path.dirname(path)
    name = os.path.basename(path)[:-3]
    top = folder
    dotted = name
    while _is_package(top):
        top, package = os.path.split(top)
        dotted = f"{package}.{dotted}"
    hooks.folders += [folder, top]
    if top != folder:
        # A package's own folder goes last, so that its `types.py` does not hide the standard one.
        sys.path[:] = [top, *sys.path, folder]
        return importlib.import_module(dotted.removesuffix(".__init__"))
    sys.path.insert(0, folder)
    free_name = f"_{name}" if name in sys.modules else name
    spec = importlib.util.spec_from_file_location(free_name, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_package(folder: str) -> bool:
    has_init = os.path.isfile(os.path.join(folder, "__init__.py"))
    return has_init and os.path.basename(folder).isidentifier()


def _unpickled(path: str) -> Any:
    sys.path.insert(0, os.path.dirname(path))
    # joblib reads plain pickles too, and comes with scikit-learn.
    library = "joblib" if importlib.util.find_spec("joblib") else "pickle"
    reader = importlib.import_module(library)
    with open(path, "rb") as file:
        return reader.load(file)
