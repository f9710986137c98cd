"""What analysis adds to a verdict. Like a `Result`, it holds no veiled text."""

from msgspec import Struct

from workbench.result.blame import Blame
from workbench.result.traffic import TrafficSummary


class ChangeSummary(Struct, frozen=True):
    """Where a change comes from, and what it did beyond the gated cases. Any part may be unknown."""

    branch: str | None = None
    subject: str | None = None
    """The subject of the commit that was run."""
    source_diff: str = ""
    """The candidate's files, as a unified diff from the version that blame compares with."""
    blame: Blame | None = None
    traffic: TrafficSummary | None = None
    left_out: tuple[str, ...] = ()
    """A sentence for each analysis that was wanted and could not be made."""
