"""What blame found, as a plain value. It names readable cases only, so any report may hold it."""

from msgspec import Struct

from workbench.gate.status import Verdict


class BlamedCommit(Struct, frozen=True):
    id: str
    subject: str


class FlipCounts(Struct, frozen=True):
    broke: int = 0
    fixed: int = 0


class HoldoutCount(Struct, frozen=True):
    broke: int | None = None
    """It is counted only while a holdout line fails. What an edit fixed there is never counted."""


class BlamedEdit(Struct, frozen=True):
    """A difference in one rule, or in one other piece of a file, that can be undone alone and still load."""

    file: str
    line: int
    before: str
    after: str
    summary: str
    """The edit in a few words, such as `+ card`."""
    commit: BlamedCommit | None
    """None if the edit is not committed yet."""
    broke: list[str]
    """The cases that passed then, fail now, and pass with this edit alone undone."""
    fixed: list[str]
    holdout: HoldoutCount
    verdict_if_undone: Verdict | None
    """Known for an edit that broke something, while the verdict is not a pass."""
    undoable: bool = True
    """False if the candidate cannot run without the edit, whatever else is undone."""
    whole_file: bool = False
    """True for a file that is new, removed, binary or too large to split. Its `line` says nothing."""

    @property
    def place(self) -> str:
        return self.file if self.whole_file else f"{self.file}:{self.line}"

    @property
    def flips(self) -> FlipCounts:
        """The readable cases that it flipped, and the holdout cases that were counted."""
        return FlipCounts(len(self.broke) + (self.holdout.broke or 0), len(self.fixed))


class Together(Struct, frozen=True):
    """Cases that flip back only when several edits are all undone."""

    cases: list[str]
    edits: list[int]
    """Indexes into `Blame.edits`."""
    broke: bool
    """Whether these cases were broken. Otherwise they were fixed."""


class Blame(Struct, frozen=True, kw_only=True):
    format: int = 1
    since: str
    edits: list[BlamedEdit]
    """The edits that broke most cases come first."""
    together: list[Together]
    unexplained: list[str]
    """Flips that no edit accounts for: a setting may have changed, or the answer varies from run to run."""
    complete: bool
    """False while the search goes on, and if its time ran out. What is listed is still correct."""
    unfinished: str = ""
    """If it is not complete: the first step that did not end, in words that can follow "before"."""
    varying: list[str] = []
    """The readable cases that flip with no edit undone, since the system varies. They are blamed on no edit."""
    undo_for_pass: list[int] = []
    """If undoing no one edit gives a pass: indexes of several that do so together. Every one of them is needed."""
    newer_files: list[str] = []
    """The files that did not exist at `since`. They were left as they are, so they have no edits."""
    examples: dict[str, str] = {}
    """The input of the first case in each list of cases, by its id."""

    def edits_for(self, case: str) -> list[int]:
        """The edits that each flipped a case, or else those that flipped it together."""
        alone = [at for at, edit in enumerate(self.edits) if case in edit.broke or case in edit.fixed]
        return alone or next((group.edits for group in self.together if case in group.cases), [])
