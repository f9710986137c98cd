"""What a change does to unlabelled inputs. Like a `Result`, it holds no veiled text."""

from msgspec import Struct, field

from workbench.result.themes import Theme


class Flow(Struct, frozen=True):
    """The inputs whose answer moved from one value to another."""

    old: str = field(name="from")
    new: str = field(name="to")
    count: int
    graded_field: str = field(name="field")
    veiled: int
    """How many of them repeat a holdout case, and are not shown."""
    examples: list[str]
    edit: str | None = None
    """A description of the edits that caused the flow, if they are known."""


class Share(Struct, frozen=True):
    label: str
    before: float | None
    after: float


class Estimate(Struct, frozen=True):
    labelled: int
    accuracy_change: float
    interval: tuple[float, float]
    """At 95% confidence."""


class TrafficSummary(Struct, frozen=True):
    file: str
    in_file: int
    inputs: int
    """How many inputs the systems were asked about. For a sample, it is less than `in_file`."""
    changed: int | None
    """None where there is no baseline to ask."""
    flows: list[Flow]
    shares: list[Share]
    fallback: Share | None
    """The label that the candidate gives when nothing else applies."""
    estimate: Estimate | None
    doubt: str | None
    label: str | None
    """The name of the suite's label."""
    themes: list[Theme] = []
