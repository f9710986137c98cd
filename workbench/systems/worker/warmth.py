"""What one forked worker had to prepare, the next need not: standard modules, and compiled regular expressions."""

from __future__ import annotations

import importlib
import os
import re
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from json import dumps, loads
from select import PIPE_BUF
from types import CodeType
from typing import Any

MOST_PATTERNS = 20_000
# `re` keeps too few patterns for a large set of rules, so ours are kept one step below its cache.
_COMPILER: Any = getattr(re, "_compiler", None) or vars(re)["sre_compile"]


class Warmth:
    def __init__(self) -> None:
        self._heard, self._told = os.pipe()
        os.set_blocking(self._heard, False)
        os.set_blocking(self._told, False)
        self._patterns: dict[tuple[str, int], re.Pattern[str]] = {}
        self._once: set[tuple[str, int]] = set()

    def learn(self) -> None:
        """In the server: prepares what workers have reported."""
        with suppress(BlockingIOError):
            for line in os.read(self._heard, 1 << 20).splitlines():
                with suppress(Exception):
                    self._prepare(*loads(line))

    def _prepare(self, text: str, flags: int | None = None) -> None:
        if flags is None:
            importlib.import_module(text)
        elif (text, flags) in self._once and (text, flags) not in self._patterns:
            self._patterns[text, flags] = _COMPILER.compile(text, flags)
        elif len(self._once) < MOST_PATTERNS:
            self._once.add((text, flags))  # It may be the one pattern that this variant changed.

    def report(self) -> None:
        """In a worker: uses what is prepared, and reports what is not."""
        get_code, compile, standard = SourceFileLoader.get_code, _COMPILER.compile, os.path.dirname(os.__file__)

        def reporting_module(loader: SourceFileLoader, name: str) -> CodeType | None:
            if loader.path.startswith(standard) and "-packages" not in loader.path:
                self._tell(name)
            return get_code(loader, name)

        def reporting_pattern(pattern: Any, flags: int = 0) -> Any:
            if type(pattern) is str:
                if prepared := self._patterns.get((pattern, flags)):
                    return prepared
                self._tell(pattern, int(flags))
            return compile(pattern, flags)

        SourceFileLoader.get_code = reporting_module  # type: ignore[method-assign, assignment]
        _COMPILER.compile = reporting_pattern

    def _tell(self, *message: object) -> None:
        # Only a write this short is never mixed with another worker's.
        if len(line := dumps(message).encode() + b"\n") <= PIPE_BUF:
            with suppress(OSError):
                os.write(self._told, line)
