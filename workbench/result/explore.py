"""A result under other thresholds and bounds, on the gated cases and on dev. The What-if pane and `sweep` use it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from msgspec import Struct

from workbench.base.words import count
from workbench.gate.ranges import PassingRanges
from workbench.gate.tradeoff import Counts
from workbench.gate.verdict import Gate, VerdictSummary
from workbench.gate.whatif import WhatIf
from workbench.result.result import Result
from workbench.result.slices import Slice, in_slices, slice_words
from workbench.result.splits import dev_gate, gates_holdout
from workbench.suite.line import Line


class ExploredSplit(Struct, frozen=True):
    """One set of cases to explore: dev, or the gated cases."""

    name: str
    size: int
    whatif: WhatIf

    def at(self, threshold: float | None, lines: Sequence[Line] | None = None) -> "SplitVerdict":
        whatif = self.whatif
        counts = None
        if whatif.tradeoff:
            chosen = whatif.saved if threshold is None else threshold
            counts = whatif.tradeoff.at(chosen)[0]
        return SplitVerdict(self, whatif.summary(threshold, lines), counts)


class SplitVerdict(Struct, frozen=True):
    part: ExploredSplit
    summary: VerdictSummary
    counts: Counts | None


class ThresholdAdvice(Struct, frozen=True):
    passing: list[PassingRanges]
    """For each of `Exploration.parts`."""
    threshold: float | None
    source: str
    """The name of the split on which the threshold was chosen."""
    tuning: bool
    """Whether that split is also the one that the verdict rests on."""
    words: str
    ranges: list[str]
    """A sentence for each split, which says at which thresholds it passes."""


class Exploration:
    def __init__(
        self, result: Result, without: Sequence[Slice] = (), progress: Callable[[str], object] = lambda part: None
    ) -> None:
        """`progress` is called with each split's name before that split is worked out. It may raise to stop."""
        self.result = result
        self.without = tuple(without)
        left_out = in_slices(result, without)
        self.left_out = int((result.gate.gated & left_out).sum())

        def explored(name: str, gate: Gate) -> ExploredSplit:
            progress(name)
            whatif = WhatIf(gate.evidence.without(left_out)) if without else WhatIf(gate.evidence, gate.measures)
            return ExploredSplit(name, int((gate.gated & ~left_out).sum()), whatif)

        self.parts: list[ExploredSplit] = []
        """Dev first, if there is one, and the gated cases last."""
        # Most steps for one split use one core, so the splits are worked out side by side.
        with ThreadPoolExecutor(1) as pool:
            gated = pool.submit(explored, result.split or "cases", result.gate)
            dev = dev_gate(result)
            if dev:
                dev_name = "other" if result.split == "dev" else "dev"
                self.parts.append(explored(dev_name, dev))
        self.gated = gated.result()
        self.parts.append(self.gated)
        self.scored = self.gated.whatif.scored
        self.tuning = gates_holdout(result) and dev is None
        """Whether there is no dev, so that choosing a threshold means tuning on the holdout."""

    @cached_property
    def span(self) -> tuple[float, float]:
        lows, highs = zip(*(part.whatif.span for part in self.parts), strict=True)
        return min(lows), max(highs)

    @property
    def narrowing(self) -> str | None:
        if not self.without:
            return None
        total = self.left_out + self.gated.size
        return (
            f"Without {' or '.join(map(slice_words, self.without))}: {self.left_out:,} of {count(total, 'case')} "
            f"({self.left_out / total:.1%}) would go to a person."
        )

    def advice(self, lines: Sequence[Line] | None = None, prices: tuple[float, float] | None = None) -> ThresholdAdvice:
        """Where the gate passes, and which threshold to take. The first call is slow, and so is a changed line."""
        with ThreadPoolExecutor(len(self.parts)) as pool:
            passing = list(pool.map(lambda part: part.whatif.passing(lines), self.parts))
        source = self.parts[0]
        threshold = source.whatif.recommended(passing[0], *prices or ())
        how = "the cheapest that passes" if prices else "the middle of the widest passing range"
        if threshold is None:
            cause = f": none passes on {source.name}" if len(passing) > 1 else ""
            words = f"No threshold can be recommended{cause}."
        elif self.tuning:
            words = f"Recommended: {threshold}, {how}. There is no dev to choose on, so this is tuning on "
            words += f"the {source.name}." if self.result.split else "the gated cases."
        else:
            holds = self.gated.whatif.summary(threshold, lines).verdict == "pass"
            words = f"Recommended: {threshold}, {how} on {source.name}."
            if not holds:
                words += f" It does not pass on {self.gated.name}."
        ranges = [str(passing[0])]
        if len(passing) > 1:
            ranges = [f"Choose on {source.name}: {passing[0]}", f"{self.gated.name}: {passing[1]}"]
        return ThresholdAdvice(passing, threshold, source.name, self.tuning, words, ranges)
