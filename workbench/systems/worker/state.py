"""Tells whether the user's code keeps state from one case to the next.

If it does, its answers depend on what it was asked before, and the screen must ask it exactly as `gate` does.
"""

from __future__ import annotations

import gc
import operator
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import compress
from types import CodeType, FunctionType, ModuleType
from typing import Any

MOST_OBJECTS = 20_000
"""Code with more containers than this is assumed to keep state, since inspecting them all would take too long."""
_COMPARED_BYTES = 1 << 16
_INTERPRETER_NAMES = ("__builtins__", "__loader__", "__spec__", "__warningregistry__")
"""The names in a module whose values the interpreter itself changes."""
# A `functools.cache` changes no answer, so its content is left out.
_PLAIN = frozenset((str, bytes, int, float, bool, type(None), ModuleType, type(cache(len))))


class StateSnapshot:
    """Records every object that the project's modules can reach, and what each refers to, just after loading."""

    def __init__(self, function: object, is_project: Callable[[str], bool]) -> None:
        self._before: list[tuple[object, list[Any], bytes]] = []
        self._opaque = False
        """Whether some state cannot be inspected, such as that of an iterator or a random generator."""
        modules = _project_modules(is_project)
        due: list[Any] = [function, *modules.values()]
        for names in modules.values():
            names.setdefault("__warningregistry__", {})
        seen = {id(names.get(key)) for names in modules.values() for key in _INTERPRETER_NAMES}
        while due and not self._opaque:
            found = due.pop()
            if id(found) in seen or (isinstance(found, type) and found.__module__ not in modules):
                continue
            seen.add(id(found))
            if type(found) is FunctionType and found.__module__ not in modules:
                due += found.__closure__ or ()
                continue
            if type(found) is CodeType:
                self._opaque = "random" in found.co_names
                continue
            self._opaque = len(seen) > MOST_OBJECTS or isinstance(found, Iterator) or _is_random(found)
            parts = gc.get_referents(found)
            self._before.append((found, parts, _content(found)))
            # This keeps the parts that are not plain. It is written without a loop, since a list may hold millions.
            is_plain = map(_PLAIN.__contains__, map(type, parts))
            due += compress(parts, map(operator.not_, is_plain))

    def changed(self) -> bool:
        if self._opaque:
            return True
        for found, parts, content in self._before:
            now = gc.get_referents(found)
            if len(now) != len(parts) or not all(map(operator.is_, now, parts)):
                return True
            if _content(found) != content:
                return True
        return False


def _project_modules(is_project: Callable[[str], bool]) -> dict[str, dict[str, Any]]:
    """The global names of each of the project's modules."""
    modules = {}
    for name, module in list(sys.modules.items()):
        if type(module) is ModuleType and is_project(vars(module).get("__file__") or ""):
            modules[name] = vars(module)
    return modules


def _is_random(found: object) -> bool:
    return "random" in str(type(found).__module__)


def _content(found: Any) -> bytes:
    """The bytes of a small array, which can change without referring to anything new."""
    if type(found).__name__ in ("ndarray", "array", "bytearray"):
        with suppress(TypeError, ValueError), memoryview(found) as view:
            return view.tobytes() if view.nbytes <= _COMPARED_BYTES else b""
    return b""
