"""Sums up a traffic run: the flows from old answers to new ones, and each label's share."""

from functools import cached_property

import polars as pl
from msgspec import structs

from workbench.analysis.estimate import estimate_of, sampling_order
from workbench.analysis.flow_blame import edits_behind
from workbench.base.errors import InputError
from workbench.cases.load import as_cases
from workbench.result.redact import QUOTATION
from workbench.result.traffic import Flow, Share, TrafficSummary
from workbench.result.veil import holdout_texts, veiled_cases
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan
from workbench.run.traffic import input_roots, input_texts, run_traffic
from workbench.run.try_inputs import askable
from workbench.run.unlabelled import ask_unlabelled, said_by, shown_answers
from workbench.systems.source import Job, NeedsApproval, Source

col = pl.col
MOST_FLOWS = 200
_NONSENSE = ["qzxvk", "wjqpf zzgh"]


class TrafficStudy:
    """One traffic run, and what can be learnt from it."""

    def __init__(
        self, pipeline: Pipeline, own: Plan, job: Job, file: str | None = None, most: int | None = None
    ) -> None:
        """`own` is the suite's plan. `file` replaces the suite's traffic, and `most` the usual size of a sample."""
        self.pipeline, self.own = pipeline, own
        sources = pipeline.systems.start(askable(own.suite))
        self.run = run_traffic(own, pipeline.files.traffic(own, file, most), sources, job)
        self._fallback = own.cases.kind().shown(_fallback_of(own, sources["candidate"], job))
        self._holdout = holdout_texts(own.suite, own.cases, veiled_cases(own.cases))

    @cached_property
    def flows(self) -> pl.DataFrame:
        """One row for each flow, largest first: its `field`, `old` and `new`, and the `rows` of its inputs."""
        assert self.run.comparison
        rows = self.run.comparison.rows.with_row_index("rows")
        rows = rows.with_columns(self._without_quotations(rows[side]) for side in ("old", "new"))
        flows = rows.filter("changed").group_by("field", "old", "new").agg("rows")
        return flows.sort(-col("rows").list.len().cast(pl.Int64), "field", "old", "new").head(MOST_FLOWS)

    def summary(self, examples: int = 3) -> TrafficSummary:
        run, label = self.run, self.own.suite.spec.label
        shares = self._shares() if label else []
        return TrafficSummary(
            file=run.traffic.file,
            in_file=run.traffic.total,
            inputs=len(run.traffic.cases),
            changed=int(run.comparison.rows["changed"].sum()) if run.comparison else None,
            flows=self._flows(examples) if run.comparison else [],
            shares=shares[:MOST_FLOWS],
            fallback=next((share for share in shares if share.label == self._fallback), None),
            estimate=None if run.churn.doubt else estimate_of(run),
            doubt=run.churn.doubt,
            label=label,
        )

    def with_blame(self, summary: TrafficSummary, job: Job) -> TrafficSummary:
        """The summary with an edit for each flow, where that can be found without paying."""
        if not (summary.flows and summary.label):
            return summary
        job.spend = False
        try:
            edits = edits_behind(self.pipeline, self.own, self.run, self.flows, job)
        except (InputError, NeedsApproval):
            return summary
        flows = [structs.replace(flow, edit=edits.get(place)) for place, flow in enumerate(summary.flows)]
        return structs.replace(summary, flows=flows)

    def sample_to_label(self) -> list[dict[str, str | None]]:
        """The input cells of the readable changed inputs, in the order in which the estimate reads their labels."""
        traffic, rows = self.run.traffic, sampling_order(self.run)
        if doubt := self.run.churn.doubt:
            raise InputError(f"Nothing was queued, since {doubt}.")
        if rows.is_empty():
            raise InputError("No input's answer changes, so there is nothing to label.")
        values = traffic.cases.values.select(input_roots(self.own.suite, traffic.cases.values))
        return values[rows.filter(~traffic.veiled[rows])].to_dicts()

    def _without_quotations(self, answers: pl.Series) -> pl.Series:
        """An answer that only veiled inputs got, and that is no label, may quote them."""
        veiled = self.run.traffic.veiled
        if not veiled.any():
            return answers
        safe = pl.concat([answers.filter(~veiled).unique(), pl.Series(self.own.classes.labels, dtype=pl.String)])
        return answers.set(veiled & ~answers.is_in(safe.implode()).fill_null(True), QUOTATION)

    def _flows(self, examples: int) -> list[Flow]:
        flows, traffic = self.flows, self.run.traffic
        readable = [rows.filter(~traffic.veiled[rows]) for rows in flows["rows"]]
        chosen = pl.concat([pl.Series(dtype=pl.UInt32), *(rows.head(examples) for rows in readable)])
        inputs = input_texts(self.own.suite, traffic.cases.values[chosen])
        answers = [shown_answers(self.own, flows, side) for side in ("old", "new")]
        texts = self._holdout.redacted(pl.concat([*answers, inputs])).to_list()
        found, at = [], 2 * flows.height
        for place, (name, rows, shown) in enumerate(zip(flows["field"], flows["rows"], readable, strict=True)):
            size, old, new = min(examples, len(shown)), texts[place], texts[flows.height + place]
            found.append(Flow(old, new, len(rows), name, len(rows) - len(shown), texts[at : at + size]))
            at += size
        return found

    def _shares(self) -> list[Share]:
        """The labels whose share moved most come first."""

        def counted(fields: pl.DataFrame) -> dict[str, float]:
            labels = self._without_quotations(fields.to_series().fill_null("–"))
            counts = labels.value_counts(sort=True, normalize=True).head(10 * MOST_FLOWS)
            names = pl.Series(map(self.own.cases.kind().shown, counts[:, 0]), dtype=pl.String)
            return dict(zip(self._holdout.redacted(names), counts[:, 1], strict=True))

        after, before = counted(self.run.new.fields), counted(self.run.old.fields) if self.run.old else {}
        shares = [Share(it, before.get(it, 0.0) if before else None, after.get(it, 0.0)) for it in after | before]
        return sorted(shares, key=lambda share: (-abs(share.after - (share.before or 0)), share.label))


def _fallback_of(own: Plan, candidate: Source, job: Job) -> str | None:
    """The suite's `fallback`, or else the one label that a free candidate gives to any nonsense."""
    spec = own.suite.spec
    if spec.score or spec.candidate.is_paid or own.cases.structured or not spec.label:
        return own.classes.fallback
    values = pl.DataFrame(dict.fromkeys(input_roots(own.suite, own.cases.values), _NONSENSE))
    cases, veiled = as_cases(own.suite, own.cases, values), pl.repeat(False, len(_NONSENSE), eager=True)
    said = said_by(ask_unlabelled(own, cases, veiled, {"candidate": candidate}, job), "candidate")
    given: list[str | None] = said.fields.to_series().unique().to_list()
    return given[0] if len(given) == 1 and not said.facts["unrun"].any() else None
