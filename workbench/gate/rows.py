"""One judged row of a gate, and what to say about it."""

from math import floor, log10

from msgspec import Struct

from workbench.gate.bounds import TOLERANCE
from workbench.gate.metrics import Metric, OneClassMetric, metric_named
from workbench.gate.status import BLOCKING, Status
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line

MISSING = "(missing)"
_BOUND_WORDS = {
    "min": "≥ {}",
    "max": "≤ {}",
    "max_drop": "drop ≤ {}",
    "max_rise": "rise ≤ {}",
    "max_rise_percent": "rise ≤ {}%",
    "max_gap": "gap ≤ {}",
}


class LineResult(Struct, frozen=True):
    line: Line
    index: int
    """The line's place among the suite's lines."""
    group: str | None
    slice: str | None
    label: str | None
    together: bool
    """Whether the row is about all the line's groups: then `value` is their gap, and `n` their number."""
    status: Status
    value: float | None
    baseline: float | None
    paired: float | None
    """The candidate's value on only the cases that the baseline has answered."""
    n: int
    margin: float | None
    """How far the nearest bound is. Negative where one is broken."""
    interval: tuple[float, float] | None
    """For a share: its Wilson interval, at the line's `confidence` or else 95%."""
    slack: dict[str, float | None]
    """The distance to each bound that applies and has been chosen."""
    doubt: str | None
    """Why the value cannot be trusted."""
    obstacle: str | None
    """Why the line cannot be compared with the baseline."""
    per_group: float = 1
    """How many of a share's `n` count as one in its interval: the attempts at a case, and the cases of a group."""
    change_interval: tuple[float, float] | None = None
    """The 95% interval for the change since the baseline. Only `Gate.changes` fills it in, since that takes time."""

    @property
    def metric(self) -> Metric:
        return metric_named(self.line.metric)

    @property
    def blocks(self) -> bool:
        """Whether this row keeps the gate from passing."""
        return self.status in BLOCKING

    @property
    def title(self) -> str:
        if self.together:
            return f"{self.line.title} gap" if self.line.max_gap is not None else self.line.title
        return self.line.title if self.group is None else f"{self.line.title} · {self.group}"

    @property
    def bounds(self) -> dict[str, float | str]:
        return {key: bound for key, bound in self.line.bounds.items() if (key == "max_gap") == self.together}

    @property
    def broken(self) -> list[str]:
        return [key for key, slack in self.slack.items() if slack is not None and slack < -TOLERANCE]

    def figure(self, value: float | None, signed: bool = False) -> str:
        if value is None:
            return "–"
        value = 0.0 if abs(value) < TOLERANCE else value
        places = 0 if self.metric.count else 3
        if self.metric.over == "calls" and value:
            # Three significant digits, since a call may take thousands of tokens and cost a thousandth of a cent.
            places = min(9, max(0, 2 - floor(log10(abs(value)))))
        # A miss never prints as +0.000, nor as the very bound that it misses.
        while self.status == "fail" and not self.metric.count and places < 9 and abs(self.margin or 1) < 10**-places:
            places += 1
        return f"{value:{'+' if signed and value else ''},.{places}f}"

    @property
    def bounds_text(self) -> str:
        parts = [
            _BOUND_WORDS[key].format(bound if isinstance(bound, str) else f"{bound:g}")
            for key, bound in self.bounds.items()
        ]
        level = f" at {self.line.confidence * 100:g}%" if self.line.confidence and not self.together else ""
        return ", ".join(parts) + level

    @property
    def why(self) -> str:
        """Why the row fails, is undecided or is skipped, as words to follow its title. It is empty otherwise."""
        if self.status == "fail":
            return "; ".join(map(self._breach, self.broken))
        too_few = not self.together and self.n < self.line.min_cases
        if self.status == "skipped" or (self.status == "undecided" and too_few):
            return f"has {self.n:,} of the {self.line.min_cases:,} cases that min_cases asks for"
        return f"cannot be judged: {self._unknown()}" if self.status == "undecided" else ""

    def _breach(self, key: str) -> str:
        bound, value = f"{self.bounds[key]:g}", self.figure(self.value)
        if key == "max_rise_percent":
            bound += "%"
        if key in ("max_drop", "max_rise", "max_rise_percent"):
            was, now = self.figure(self.baseline), self.figure(self.paired)
            return f"{'fell' if key == 'max_drop' else 'rose'} from {was} to {now}, more than the {bound} allowed"
        if self.line.confidence and self.interval:
            worst = self.figure(self.interval[1] if key == "max" else self.interval[0])
            value += f", but may be {worst} at {self.line.confidence * 100:g}% confidence"
        return f"is {value}, {'under the floor' if key == 'min' else 'over the limit'} of {bound}"

    def _unknown(self) -> str:
        if self.doubt:
            return self.doubt
        if self.together and not self.n:
            return "no group has enough cases" if self.line.min_cases else "no case matches"
        if self.together and self.value is None:
            return "a gap needs two groups" if self.n < 2 else "a group's value is undefined"
        if not self.n and self.metric.of_answers:
            return "no case was given this label"
        if not self.n:
            return "no case has this label" if isinstance(self.metric, OneClassMetric) else "no case matches"
        if self.value is None and self.metric.over == "calls":
            unpriced = ", or its model has no price" if self.line.metric == "cost" else ""
            return f"not every answer says what it cost{unpriced}"
        if self.value is None:
            return "it is undefined on these cases"
        if unowned := [key for key, bound in self.bounds.items() if bound == NEEDS_OWNER]:
            return f"nobody has chosen its `{unowned[0]}`"
        return self.obstacle or "the baseline has no value for it"
