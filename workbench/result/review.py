"""What `--against` finds when it compares today's gate with an older one."""

from msgspec import Struct, field

from workbench.ledger.gate_entries import Edit


class Explanation(Struct, frozen=True):
    reason: str
    role: str
    at: str


class Difference(Struct, frozen=True):
    edit: Edit
    needs_entry: bool = False
    explained: tuple[Explanation, ...] = ()
    """The ledger entries that explain exactly this change. There are several if it was made in steps."""
    details: tuple[str, ...] = ()
    """For a change to the cases: old labels and new ones, or which dropped cases were copies."""

    @property
    def unexplained(self) -> bool:
        return self.needs_entry and not self.explained


class MovedLine(Struct, frozen=True):
    """A row whose value or status for today's candidate differs between the two gates."""

    title: str
    old_value: str
    new_value: str
    old_status: str
    new_status: str


class Review(Struct, frozen=True):
    """Today's gate beside the one at the merge-base."""

    suite: str
    ref: str
    commit: str
    """The merge-base. It is empty if there is none, which only `decide` allows."""
    old_verdict: str | None = None
    """Today's candidate under the old gate, or `error`. None where there was no such gate, or it was not asked."""
    old_problems: list[str] = field(default_factory=list)
    turned: bool = False
    """Whether today's gate passes where the old gate does not."""
    differences: list[Difference] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_new: bool = False
    switched_to: str | None = None
    """The new source of the candidate's answers, if the source has changed."""
    moved: tuple[MovedLine, ...] = ()
    old_warnings: tuple[str, ...] = ()
    """The result's warnings that the merge-base has too."""

    @property
    def unexplained(self) -> list[Difference]:
        return [difference for difference in self.differences if difference.unexplained]

    @property
    def problems(self) -> list[str]:
        """Each of these fails the run."""
        lead = "the gate passes only because it was changed" if self.turned else "the gate was changed"
        return [f"{lead}, with no ledger entry: {difference.edit.words}" for difference in self.unexplained]
