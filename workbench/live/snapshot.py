"""What the screen knows at one moment."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct, field

from workbench.base.errors import InputError, NoCandidate
from workbench.systems.cost import NeedsApproval

if TYPE_CHECKING:
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun


class Snapshot(Struct, frozen=True):
    result: Result | None = None
    """The result of the last run that finished without an error."""
    run: CurrentRun | None = None
    """The run behind `result`, for analysis. It is unveiled, so no view may show it."""
    error: InputError | None = None
    waiting: NeedsApproval | None = None
    """A paid or slow system waits for a key before it is asked."""
    running: bool = True
    progress: tuple[str, int, int] | None = None
    """Which system is being asked, how many calls are done, and of how many."""
    cause: str = ""
    """What set off the latest run, such as `rules.py saved`."""
    seconds: float = 0
    calls: int = 0
    """The paid calls that a rerun would make."""
    answered: str | None = None
    """When the oldest stored answer in use was given."""
    printed: dict[str, str] = field(default_factory=dict)
    """What each system printed, even if it then failed to load."""

    @property
    def has_answers(self) -> bool:
        """False if the suite had no candidate, so that the result holds only the cases."""
        if self.run:
            return bool(self.run.setups)
        return not isinstance(self.error, NoCandidate)

    @property
    def stale(self) -> bool:
        """Whether the result is out of date with the files."""
        return self.error is not None or self.waiting is not None

    @property
    def word(self) -> str:
        if self.error:
            return self.error.verdict.upper()
        if self.waiting or self.result is None:
            return "UNDECIDED"
        return self.result.verdict.upper()
