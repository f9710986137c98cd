"""What a run found. Every view reads this, and it holds no veiled text."""

from functools import cached_property

import polars as pl
from msgspec import Struct, field

from workbench.cases.model import Cases
from workbench.gate.rows import LineResult
from workbench.gate.status import Verdict
from workbench.gate.verdict import Gate
from workbench.grading.judge_usage import JudgeUsage
from workbench.result.change import ChangeSummary
from workbench.result.review import Review
from workbench.suite.model import Suite
from workbench.systems.answers import Identity


class Provenance(Struct, frozen=True):
    workbench: str
    at: str
    commit: str | None
    suite: str
    cases: str
    candidate: Identity
    baseline: Identity | None


class Result(Struct, frozen=True, dict=True):
    suite: Suite
    cases: Cases
    """Veiled cases have no text here. `meta` has one more column, `veiled`."""
    slices: list[str]
    """The columns that sort cases into groups. They are shown even for a veiled case."""
    gate: Gate
    provenance: Provenance
    warnings: list[str]
    notes: list[str]
    """What must be said beside the verdict, such as settings that were overridden."""
    printed: dict[str, str] = field(default_factory=dict)
    """What each system printed while it loaded or answered readable cases."""
    calls: int = 0
    """The paid calls that a rerun would make."""
    answered: str | None = None
    """When the oldest stored answer in use was given."""
    review: Review | None = None
    """With `--against`: how the gate differs from the older one. It can only turn a verdict into a failure."""
    trial_of: int = 0
    """If only a few cases were run as a trial: how many cases the whole gate needs."""
    gate_warnings: tuple[str, ...] = ()
    """Those of `warnings` that are about the cases, the lines or the baseline, and hold for any candidate."""
    change: ChangeSummary | None = None
    """Set once a report's analysis has run."""
    judges: tuple[JudgeUsage, ...] = ()
    """What each judge and each calibration used."""

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.review and self.review.problems else self.gate.verdict

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def problems(self) -> list[str]:
        """Every reason why the verdict is not a pass."""
        of_review = self.review.problems if self.review else []
        return [*of_review, *self.gate.problems]

    @property
    def lines(self) -> list[LineResult]:
        return self.gate.rows

    @property
    def candidate(self) -> str:
        return self.provenance.candidate.name

    @property
    def baseline(self) -> str | None:
        return self.provenance.baseline.name if self.provenance.baseline else None

    @property
    def split(self) -> str | None:
        """The split that was gated. None where the cases have no splits."""
        return self.gate.evidence.split

    @property
    def unrun(self) -> list[str]:
        return self.gate.ids(self.gate.unrun)

    @property
    def must_pass_failures(self) -> list[str]:
        return self.gate.ids(self.gate.must_pass_failures)

    @property
    def sometimes(self) -> list[str]:
        """The ids of the planned cases that pass on some attempts and not on others."""
        return self.gate.ids(self.gate.sometimes & self.gate.planned)

    def flipped(self, how: str) -> list[str]:
        """The ids of the gated cases that are `broken`, `fixed` or `changed`."""
        return self.gate.ids(self.gate.flipped(how))

    def line(self, name: str, group: str | None = None) -> LineResult:
        for row in self.lines:
            if name in (row.line.title, row.line.name or row.line.metric) and row.group == group:
                return self.gate.changes.with_intervals([row])[0]
        wanted = f"{name}/{group}" if group else name
        raise KeyError(wanted)

    @cached_property
    def counts(self) -> dict[str, int]:
        """`gated` cases; those `planned`, which adds must-pass cases and lines' own splits; `run` and `unrun`."""
        gate = self.gate
        planned = int(gate.planned.sum())
        unrun = int(gate.unrun.sum())
        return {"gated": int(gate.gated.sum()), "planned": planned, "run": planned - unrun, "unrun": unrun}

    @property
    def veiled(self) -> pl.Series:
        return self.cases.meta["veiled"]

    def __repr__(self) -> str:
        """What pytest shows when `assert result.passed` fails."""
        return f"<{self.verdict.upper()} {'; '.join([self.suite.name, *self.problems[:10]])}>"


def fingerprints(provenance: Provenance) -> dict[str, str]:
    threshold = provenance.candidate.threshold
    threshold_text = None if threshold is None else str(threshold)
    hashes = {
        "cases": provenance.cases,
        "suite": provenance.suite,
        "candidate": provenance.candidate.fingerprint,
        "threshold": threshold_text,
        "baseline": provenance.baseline and provenance.baseline.fingerprint,
        "commit": provenance.commit,
        "workbench": provenance.workbench,
    }
    return {name: value for name, value in hashes.items() if isinstance(value, str)}


def evidence_level(result: Result) -> str | None:
    """`sample data`, `holdout`, or None for cases that people may have tuned on."""
    spec = result.suite.spec
    if spec.sample:
        return "sample data"
    gated_split = spec.split.strip().lower()
    if result.split == gated_split and gated_split != "dev":
        return "holdout"
    return None
