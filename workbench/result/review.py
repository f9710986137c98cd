"""What `--against` finds."""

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
    """The ledger's entries for this very change: one, or a chain."""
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
    """Empty where there is no merge-base, which only a decision goes on without."""
    old_verdict: str | None = None
    """Today's candidate under the old gate, or `error`. None where there was no such gate, or it was not asked."""
    old_problems: list[str] = field(default_factory=list)
    turned: bool = False
    """The old gate does not pass and today's does."""
    differences: list[Difference] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    is_new: bool = False
    switched_to: str | None = None
    """Where the candidate's answers now come from, if that is not where they came from."""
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
