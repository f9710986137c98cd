"""The tokens, seconds and money that the candidate's and the baseline's answers used."""

import polars as pl
from msgspec import Struct

from workbench.result.result import Result

MEASURES = {
    "tokens_in": "tokens in",
    "tokens_out": "tokens out",
    "tokens": "tokens",
    "latency": "latency",
    "cost": "cost",
}


class Amount(Struct, frozen=True):
    total: float
    per_call: float
    calls: int
    """How many calls reported this measure."""


class Usage(Struct, frozen=True):
    measure: str
    candidate: Amount | None
    baseline: Amount | None

    @property
    def change(self) -> float | None:
        """The relative change from the baseline. It is per call, since the baseline may lack some cases."""
        if self.candidate and self.baseline and self.baseline.per_call:
            return self.candidate.per_call / self.baseline.per_call - 1
        return None


def _calls(result: Result) -> dict[str, pl.DataFrame]:
    """For each system that reports its usage, its calls for the cases that the verdict needs."""
    evidence = result.gate.evidence
    found = {}
    for role, side in (("candidate", evidence.candidate), ("baseline", evidence.baseline)):
        if side is None:
            continue
        # A run that an older version saved lacks some of the columns.
        known = [name for name in MEASURES if name in side.outcomes and side.outcomes[name].count()]
        if known:
            planned = result.gate.planned.gather(side.outcomes["case"])
            found[role] = side.outcomes.select("case", *known).filter(planned)
    return found


def usage_totals(result: Result) -> list[Usage]:
    calls = _calls(result)

    def amount(role: str, name: str) -> Amount | None:
        if role not in calls or name not in calls[role]:
            return None
        size = calls[role][name].count()
        if not size:
            return None
        total = float(calls[role][name].sum())
        return Amount(total, total / size, size)

    found = [Usage(name, amount("candidate", name), amount("baseline", name)) for name in MEASURES]
    return [usage for usage in found if usage.candidate or usage.baseline]


def usage_by_case(result: Result) -> pl.DataFrame:
    """`id`, each known measure as the mean of the case's attempts, and the baseline's as `baseline_MEASURE`."""
    cases = result.cases.ids.to_frame("id").with_row_index("case").filter(result.gate.planned)
    for role, calls in _calls(result).items():
        prefix = "" if role == "candidate" else "baseline_"
        means = calls.group_by("case").agg(pl.exclude("case").mean().name.prefix(prefix))
        cases = cases.join(means, on="case", how="left", maintain_order="left")
    return cases.drop("case")
