"""What analysis adds to a verdict. Like a `Result`, it holds no veiled text."""

from msgspec import Struct

from workbench.result.blame import Blame
from workbench.result.fix import Fix
from workbench.result.themes import Theme
from workbench.result.traffic import TrafficSummary


class OtherChange(Struct, frozen=True):
    """A source file that the branch changes, and that the candidate does not read."""

    file: str
    line: int
    lines: list[str]
    """The first few lines that were removed or added, each after its sign."""
    total: int


class ChangeSummary(Struct, frozen=True):
    """Where a change comes from, and what it did beyond the gated cases. Any part may be unknown."""

    branch: str | None = None
    subject: str | None = None
    """The subject of the commit that was run."""
    source_diff: str = ""
    """The candidate's files, as a unified diff from the version that blame compares with."""
    blame: Blame | None = None
    fix: Fix | None = None
    """For a failing gate: a patch that was counted on dev. The holdout has not judged it."""
    traffic: TrafficSummary | None = None
    themes: list[Theme] = []
    built_files: list[str] = []
    """The candidate's files that are not text, such as a model: those that changed, or all if nothing did."""
    other_changes: list[OtherChange] = []
    """Known only where a built file changed or may need to, or the candidate did not."""
    not_rebuilt: list[str] = []
    """The built files that are the same as the baseline's."""
    untested: list[str] = []
    """The changed files from which those may be built."""
    candidate_is_unchanged: bool = False
    left_out: tuple[str, ...] = ()
    """A sentence for each analysis that was wanted and could not be made."""
