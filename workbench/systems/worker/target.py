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
    hooks.folders = [root, *filter(os.path.isdir, [os.path.join(root, "src")])]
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
    owners = (found, getattr(found, "__self__", None), module)
    versions = [getattr(owner, "version", None) for owner in owners]
    return found, next((str(version) for version in versions if isinstance(version, (str, int, float))), None)


def _from_file(path: str, hooks: Hooks) -> Any:
    folder, name = os.path.dirname(path), os.path.basename(path)[:-3]
    top, dotted = folder, name
    while os.path.isfile(os.path.join(top, "__init__.py")) and os.path.basename(top).isidentifier():
        top, package = os.path.split(top)
        dotted = f"{package}.{dotted}"
    hooks.folders += [folder, top]
    if top != folder:
        # A package's own folder goes last, so that its `types.py` does not hide the standard one.
        sys.path[:] = [top, *sys.path, folder]
        return importlib.import_module(dotted[: -len(".__init__")] if name == "__init__" else dotted)
    sys.path.insert(0, folder)
    spec = importlib.util.spec_from_file_location(f"_{name}" if name in sys.modules else name, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _unpickled(path: str) -> Any:
    sys.path.insert(0, os.path.dirname(path))
    # joblib reads plain pickles too, and comes with scikit-learn.
    reader = importlib.import_module("joblib" if importlib.util.find_spec("joblib") else "pickle")
    with open(path, "rb") as file:
        return reader.load(file)
