"""Workers report the standard modules and regexes that they load, so that the fork server loads them for the next."""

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
# The cache of `re` is too small for a large set of rules, so ours wraps the compiler that `re` calls on a miss.
_COMPILER: Any = getattr(re, "_compiler", None) or vars(re)["sre_compile"]


class ForkCache:
    def __init__(self) -> None:
        self._read_end, self._write_end = os.pipe()
        os.set_blocking(self._read_end, False)
        os.set_blocking(self._write_end, False)
        self._patterns: dict[tuple[str, int], re.Pattern[str]] = {}
        self._seen_once: set[tuple[str, int]] = set()

    def load_reported(self) -> None:
        """Runs in the server, before each fork."""
        with suppress(BlockingIOError):
            for line in os.read(self._read_end, 1 << 20).splitlines():
                with suppress(Exception):
                    self._prepare(*loads(line))

    def _prepare(self, text: str, flags: int | None = None) -> None:
        if flags is None:
            importlib.import_module(text)
        elif (text, flags) in self._seen_once and (text, flags) not in self._patterns:
            self._patterns[text, flags] = _COMPILER.compile(text, flags)
        elif len(self._seen_once) < MOST_PATTERNS:
            self._seen_once.add((text, flags))  # It may be the one pattern that this variant changed.

    def use_in_worker(self) -> None:
        """Uses the patterns that the server has compiled, and reports those that it has not."""
        get_code, compile, standard = SourceFileLoader.get_code, _COMPILER.compile, os.path.dirname(os.__file__)

        def reporting_module(loader: SourceFileLoader, name: str) -> CodeType | None:
            if loader.path.startswith(standard) and "-packages" not in loader.path:
                self._report(name)
            return get_code(loader, name)

        def reporting_pattern(pattern: Any, flags: int = 0) -> Any:
            if type(pattern) is str:
                if prepared := self._patterns.get((pattern, flags)):
                    return prepared
                self._report(pattern, int(flags))
            return compile(pattern, flags)

        SourceFileLoader.get_code = reporting_module  # type: ignore[method-assign, assignment]
        _COMPILER.compile = reporting_pattern

    def _report(self, *message: object) -> None:
        # Only a write this short is never mixed with another worker's.
        if len(line := dumps(message).encode() + b"\n") <= PIPE_BUF:
            with suppress(OSError):
                os.write(self._write_end, line)
