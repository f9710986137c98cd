"""The suite that is on the screen: where it is, and the ways to change it or to run it again."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from workbench.base.errors import InputError
from workbench.suite.find import project_root
from workbench.tui.analysis import READ_ONLY
from workbench.tui.snapshot_source import SnapshotSource

if TYPE_CHECKING:
    from workbench.result.result import Result
    from workbench.tui.async_editor import AsyncCaseEditor


class SessionControls(Protocol):
    """What a view may ask of the live session. The session's run and pipeline hold holdout text, and are left out."""

    def look(self) -> None: ...

    def rerun(self) -> None: ...

    def confirm(self, result: Result) -> None: ...

    def reveal(self, ids: Collection[str], purpose: Literal["review", "tuning"]) -> None: ...


class OpenSuite:
    def __init__(self, source: SnapshotSource, show_snapshot: Callable[[], None]) -> None:
        """`show_snapshot` puts the source's latest snapshot on the screen."""
        self._session = source.session
        self._show_snapshot = show_snapshot
        self.path = source.path
        self.root = project_root(source.path.parent)
        self.saved_paths: list[Path] = list(source.saved)
        """All the suites of a saved run. Empty for a live one."""

    @property
    def session(self) -> SessionControls | None:
        """None for a saved run."""
        return self._session

    @property
    def read_only(self) -> str:
        """For a saved run, the obstacle to any action that writes or asks a system. Otherwise empty."""
        return "" if self._session else READ_ONLY

    @cached_property
    def case_editor(self) -> AsyncCaseEditor:
        """For a saved run, this raises `InputError`."""
        from workbench.tui.async_editor import editor_for

        if self._session is None:
            raise InputError(READ_ONLY)
        return editor_for(self._session)

    async def wait_for_run(self) -> None:
        """Wait for the run that is due, and show its result."""
        if self._session:
            # The session starts a task only after the run that is due.
            await asyncio.wrap_future(self._session.submit(lambda _: None))
        self._show_snapshot()
