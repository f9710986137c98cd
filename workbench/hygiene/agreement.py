"""How often a second, blind label agrees with the first."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from workbench.base.words import count, some


class Confusion(Struct, frozen=True):
    labels: tuple[str, str]
    cases: int


class Agreement(Struct, frozen=True):
    cases: int
    agreed: int
    kappa: float | None
    """Cohen's kappa. None if everybody gave the same single label, where it is undefined."""
    confused: list[Confusion]
    """The pairs of labels that people confuse, commonest first."""

    @property
    def summary(self) -> str:
        kappa = "" if self.kappa is None else f", kappa {self.kappa:.2f}"
        return f"{self.agreed:,} of {count(self.cases, 'second label')} agree ({self.agreed / self.cases:.0%}){kappa}"

    @property
    def confusions(self) -> str:
        return some([f"{' / '.join(pair.labels)} ({pair.cases:,})" for pair in self.confused], 6)


def agreement_of(labels: Sequence[tuple[str, str]]) -> Agreement | None:
    """`labels` has each case's first and second label."""
    if not labels:
        return None
    size = len(labels)
    agreed = sum(first == second for first, second in labels)
    firsts = Counter(first for first, _ in labels)
    seconds = Counter(second for _, second in labels)
    by_chance = sum(firsts[label] * seconds[label] for label in firsts) / size
    kappa = None
    if by_chance < size:
        kappa = (agreed - by_chance) / (size - by_chance)

    pairs: Counter[tuple[str, str]] = Counter()
    for first, second in sorted(labels):
        if first != second:
            pairs[min(first, second), max(first, second)] += 1
    confused = [Confusion(pair, cases) for pair, cases in pairs.most_common()]
    return Agreement(size, agreed, kappa, confused)
