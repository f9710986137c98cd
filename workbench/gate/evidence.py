"""All that a verdict rests on. Nothing in gate/ looks at anything else."""

import polars as pl
from msgspec import Struct, field, structs

from workbench.gate.churn import NOT_MEASURED, Churn
from workbench.gate.metrics import Metric, metric_named
from workbench.grading.classes import Classes
from workbench.suite.base import Undecided
from workbench.suite.line import Line
from workbench.systems.answers import Summary, UnseenChange


class Scope(Struct, frozen=True):
    """Which cases a line is about, and how they are grouped. Each Series has one row per case."""

    matches: pl.Series
    """The line's `where` holds and its `check` applies."""
    split: pl.Series | None = None
    """The cases of the line's own split. None if the line uses the gate's split."""
    slices: pl.Series | None = None
    """The values of the line's `per` columns, other than the label."""
    labels: list[str] | None = None
    """With `per = "label"`: the labels that each need a row."""
    label_at: int = 0
    """The label's place in a group's name."""
    of: str | None = None

    @property
    def keys(self) -> list[str]:
        """The columns that tell the line's rows apart."""
        keys = []
        if self.slices is not None:
            keys.append("slice")
        if self.labels is not None:
            keys.append("label")
        return keys

    @property
    def classes(self) -> list[str]:
        """The labels that a metric of one class is asked about."""
        if self.labels is not None:
            return self.labels
        return [] if self.of is None else [self.of]


class Side(Struct, frozen=True):
    """The candidate's or the baseline's outcomes."""

    outcomes: pl.DataFrame
    """As `grading.outcomes` describes."""
    threshold: float | Undecided | None = None


class Evidence(Struct, frozen=True):
    cases: pl.DataFrame
    """`id`, `label`, `must_pass`, `gated`, `leaked`, `other_label` (a disputed case's second label), and `counted`,
    which is false for cases that a what-if leaves out. `outage`, if it is there, marks a server's failures.
    `holdout` and `dev` are there if the verdict rests on a holdout, and `group` numbers the cases' groups."""
    lines: tuple[Line, ...]
    scopes: tuple[Scope, ...]
    classes: Classes
    candidate: Side
    baseline: Side | None = None
    summary: Summary | None = None
    split: str | None = None
    attempts: int = 1
    passes_when: str | int = "all"
    doubts: tuple[str, ...] = ()
    """Reasons why nothing can pass, whatever the lines say."""
    doubted_checks: dict[str, str] = field(default_factory=dict)
    """Checks that cannot be trusted, and why. Lines that rest on one are undecided."""
    incomparable: str | None = None
    """Why the baseline's answers are not those that users get today. Lines that compare with it are undecided."""
    unseen: tuple[UnseenChange, ...] = ()
    """The changes that this run cannot show, and that have no reason yet. `doubts` has the words for them."""
    churn: dict[str, Churn] = field(default_factory=dict)
    """For `traffic` and `rewordings`, where a line is about them."""
    in_files: dict[str, list[str]] = field(default_factory=dict)
    """The candidate's files that hold the text of holdout cases, each with their ids. No reason clears these."""
    files_reasons: tuple[str, ...] = ()
    """The reasons that clear other such files."""
    gain_reason: str | None = None
    """Why the holdout may gain more than dev under this candidate."""
    unsupported: dict[str, list[str]] = field(default_factory=dict)
    """For the label and each `also` field, the ids of the holdout cases whose fix dev does not account for."""
    picked_among: int = 0
    """If some of those fixes were picked by the holdout's score: how many candidates were tried."""

    @property
    def groups(self) -> pl.Series | None:
        """The number of each case's group. None if no two cases share a group."""
        return self.cases["group"] if "group" in self.cases.columns else None

    @property
    def needed(self) -> pl.Series:
        return planned(self.cases, self.scopes) & self.cases["counted"]

    def metric_of(self, index: int) -> Metric:
        return metric_named(self.lines[index].metric)

    def follows_threshold(self, index: int) -> bool:
        """Whether the decision threshold can change a line's values. It decides only the label."""
        return self.metric_of(index).moves and not self.field_of(index)

    def churn_of(self, index: int) -> Churn | None:
        """The measurement for a line about unlabelled inputs. None for any other line."""
        metric = self.metric_of(index)
        if not metric.unlabelled:
            return None
        return self.churn.get(metric.over, NOT_MEASURED)

    def field_of(self, index: int) -> str | None:
        """The `also` field that a line measures. None for the label."""
        return self.classes.also_named(self.lines[index].field)

    def inside(self, index: int) -> pl.Series:
        """The cases that count towards a line."""
        scope = self.scopes[index]
        cases = self.cases
        reach = self.metric_of(index).reach
        if scope.split is not None:
            among = scope.split
        elif reach == "planned":
            among = planned(cases, self.scopes)
        elif reach == "must_pass":
            among = cases["gated"] | cases["must_pass"]
        else:
            among = cases["gated"]
        return among & scope.matches & cases["counted"]

    def with_cases(self, **columns: pl.Expr | pl.Series) -> "Evidence":
        return structs.replace(self, cases=self.cases.with_columns(**columns))

    def without(self, cases: pl.Series) -> "Evidence":
        return self.with_cases(counted=pl.col("counted") & ~cases)

    def on(self, split: str, cases: pl.Series) -> "Evidence":
        """The same gate on another split."""
        return structs.replace(self.with_cases(gated=cases), split=split)

    def at(self, threshold: float) -> "Evidence":
        return structs.replace(self, candidate=Side(self.candidate.outcomes, threshold))


def planned(cases: pl.DataFrame, scopes: tuple[Scope, ...]) -> pl.Series:
    """The cases that a verdict needs answered."""
    needed = cases["gated"] | cases["must_pass"]
    for scope in scopes:
        if scope.split is not None:
            needed |= scope.split & scope.matches
    return needed
