"""One judged row of a gate, and what to say about it."""

from math import floor, log10

from msgspec import Struct

from workbench.gate.bounds import TOLERANCE
from workbench.gate.metrics import Metric, OneClassMetric, metric_named
from workbench.gate.status import BLOCKING, Status
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.line import Line

MISSING = "(missing)"
_MOST_DECIMALS = 9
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
        if self.together and self.line.max_gap is not None:
            return f"{self.line.title} gap"
        if self.together or self.group is None:
            return self.line.title
        return f"{self.line.title} · {self.group}"

    @property
    def bounds(self) -> dict[str, float | str]:
        """The row about all the groups has only `max_gap`, and any other row has the line's other bounds."""
        return {key: bound for key, bound in self.line.bounds.items() if (key == "max_gap") == self.together}

    @property
    def broken(self) -> list[str]:
        return [key for key, slack in self.slack.items() if slack is not None and slack < -TOLERANCE]

    def figure(self, value: float | None, signed: bool = False) -> str:
        if value is None:
            return "–"
        if abs(value) < TOLERANCE:
            value = 0.0
        sign = "+" if signed and value else ""
        return f"{value:{sign},.{self._decimals(value)}f}"

    def _decimals(self, value: float) -> int:
        metric = self.metric
        if metric.count:
            return 0
        places = 3
        if metric.over == "calls" and value:
            # Three significant digits, since a call may take thousands of tokens and cost a thousandth of a cent.
            places = min(_MOST_DECIMALS, max(0, 2 - floor(log10(abs(value)))))
        if self.status == "fail":
            # A miss never prints as +0.000, nor as the very bound that it misses.
            miss = abs(self.margin or 1)
            while places < _MOST_DECIMALS and miss < 10**-places:
                places += 1
        return places

    @property
    def bounds_text(self) -> str:
        parts = []
        for key, bound in self.bounds.items():
            shown = bound if isinstance(bound, str) else f"{bound:g}"
            parts.append(_BOUND_WORDS[key].format(shown))
        text = ", ".join(parts)
        if self.line.confidence and not self.together:
            return f"{text} at {self.line.confidence * 100:g}%"
        return text

    @property
    def why(self) -> str:
        """Why the row fails, is undecided or is skipped, as words to follow its title. It is empty otherwise."""
        if self.status == "fail":
            return "; ".join(map(self._breach, self.broken))
        has_too_few = not self.together and self.n < self.line.min_cases
        if self.status == "skipped" or (self.status == "undecided" and has_too_few):
            return f"has {self.n:,} of the {self.line.min_cases:,} cases that min_cases asks for"
        if self.status == "undecided":
            return f"cannot be judged: {self._why_undecided()}"
        return ""

    def _breach(self, key: str) -> str:
        bound = f"{self.bounds[key]:g}"
        if key == "max_rise_percent":
            bound += "%"
        if key in ("max_drop", "max_rise", "max_rise_percent"):
            moved = "fell" if key == "max_drop" else "rose"
            before = self.figure(self.baseline)
            now = self.figure(self.paired)
            return f"{moved} from {before} to {now}, more than the {bound} allowed"
        value = self.figure(self.value)
        if self.line.confidence and self.interval:
            low, high = self.interval
            worse_end = high if key == "max" else low
            value += f", but may be {self.figure(worse_end)} at {self.line.confidence * 100:g}% confidence"
        if key == "min":
            return f"is {value}, under the floor of {bound}"
        return f"is {value}, over the limit of {bound}"

    def _why_undecided(self) -> str:
        if self.doubt:
            return self.doubt
        if not self.n:
            return self._why_empty()
        if self.value is None:
            return self._why_undefined()
        for key, bound in self.bounds.items():
            if bound == NEEDS_OWNER:
                return f"nobody has chosen its `{key}`"
        return self.obstacle or "the baseline has no value for it"

    def _why_empty(self) -> str:
        if self.together and self.line.min_cases:
            return "no group has enough cases"
        if self.together:
            return "no case matches"
        if self.metric.of_answers:
            return "no case was given this label"
        if isinstance(self.metric, OneClassMetric):
            return "no case has this label"
        return "no case matches"

    def _why_undefined(self) -> str:
        if self.together and self.n < 2:
            return "a gap needs two groups"
        if self.together:
            return "a group's value is undefined"
        if self.line.metric == "cost":
            return "not every answer says what it cost, or its model has no price"
        if self.metric.over == "calls":
            return "not every answer says what it cost"
        return "it is undefined on these cases"
