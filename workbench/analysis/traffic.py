"""Summarises a traffic run: each label's share, and the flows of inputs from an old answer to a new one."""

from contextlib import suppress
from functools import cached_property
from itertools import islice

import polars as pl
from msgspec import structs
from polars import col

from workbench.analysis.estimate import estimate_of, sampling_order
from workbench.analysis.flow_blame import edits_by_flow
from workbench.analysis.rules.why import answer_without_rules
from workbench.base.errors import InputError
from workbench.cases.kinds import NONE
from workbench.cases.load import as_cases, input_roots
from workbench.result import veil_values
from workbench.result.redact import QUOTATION
from workbench.result.themes import Theme
from workbench.result.traffic import Flow, Share, TrafficSummary
from workbench.result.veil import holdout_texts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan, plan_trial
from workbench.run.traffic import input_texts, run_traffic
from workbench.run.try_inputs import askable
from workbench.run.unlabelled import NO_ANSWER, ComparableAnswers
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job

_MOST_FLOWS = 200
_NONSENSE = ["qzxvk", "wjqpf zzgh"]


class TrafficStudy:
    """One traffic run, and what can be learnt from it."""

    def __init__(
        self, pipeline: Pipeline, own: Plan, job: Job, file: str | None = None, most: int | None = None
    ) -> None:
        """`own` is the suite's plan. `file` replaces the suite's traffic, and `most` the usual size of a sample."""
        self.pipeline = pipeline
        self.own = own
        sources = pipeline.systems.start(askable(own.suite))
        self.run = run_traffic(own, pipeline.files.traffic(own, file, most), sources, job)
        self._fallback = _fallback_of(pipeline, own, job)
        self._holdout = holdout_texts(own.suite, own.cases)

    @cached_property
    def flows(self) -> pl.DataFrame:
        """One row for each flow, largest first: its `field`, `old` and `new`, and the `rows` of its inputs."""
        assert self.run.comparison
        rows = self.run.comparison.rows.with_row_index("rows")
        fields = rows.filter("changed").group_by("field")
        parts = [self._what_differs(name, part) for (name,), part in fields]
        changes = pl.concat([rows.clear(), *parts])
        flows = changes.group_by("field", "old", "new").agg("rows")
        size = col("rows").list.len().cast(pl.Int64)
        return flows.sort(-size, "field", "old", "new").head(_MOST_FLOWS)

    def summary(self, examples: int = 3) -> TrafficSummary:
        run = self.run
        label = self.own.suite.spec.label
        shares = self._shares() if label else []
        changed = None
        flows = []
        if run.comparison:
            changed = int(run.comparison.rows["changed"].sum())
            flows = self._flows(examples)
        estimate = None if run.churn.doubt else estimate_of(run)
        summary = TrafficSummary(
            file=run.traffic.file,
            in_file=run.traffic.total,
            inputs=len(run.traffic.cases),
            changed=changed,
            flows=flows,
            shares=shares[:_MOST_FLOWS],
            fallback=self._fallback_share(),
            estimate=estimate,
            doubt=run.churn.doubt,
            label=label,
            themes=self._themes(),
        )
        return veil_values.veiled(summary, self._holdout)

    def _themes(self) -> list[Theme]:
        traffic = self.run.traffic
        comparison = self.run.comparison
        if comparison is None or not comparison.rows["changed"].any():
            return []
        from workbench.analysis.themes.find import traffic_themes

        return traffic_themes(self.own.suite, traffic.cases, comparison.rows["changed"], traffic.veiled)

    def with_blame(self, summary: TrafficSummary, job: Job) -> TrafficSummary:
        """The summary with an edit for each flow, where that can be found without paying."""
        if not summary.flows:
            return summary
        job.spend = False
        try:
            edits = edits_by_flow(self.pipeline, self.own, self.run, self.flows, job)
        except (InputError, NeedsApproval):
            return summary
        flows = []
        for place, flow in enumerate(summary.flows):
            flows.append(structs.replace(flow, edit=edits.get(place)))
        return structs.replace(summary, flows=flows)

    def sample_to_label(self) -> list[dict[str, str | None]]:
        """The input cells of the readable changed inputs, in the order in which the estimate reads their labels."""
        traffic = self.run.traffic
        rows = sampling_order(self.run)
        doubt = self.run.churn.doubt
        if doubt:
            raise InputError(f"Nothing was queued, since {doubt}.")
        if rows.is_empty():
            label = self.own.suite.spec.label
            cause = f"no input's {label!r} changes" if label else "this suite has no `label` to give"
            raise InputError(f"Nothing was queued, since {cause}.")
        values = traffic.cases.values.select(input_roots(self.own.suite, traffic.cases.values))
        return values[rows.filter(~traffic.veiled[rows])].to_dicts()

    def _without_quotations(self, rows: pl.Series, labels: pl.Series) -> pl.Series:
        """Hides each unknown label that only veiled inputs got, since it may quote them. `rows` are the inputs."""
        veiled = self.run.traffic.veiled[rows]
        if not veiled.any():
            return labels
        known = pl.Series([*self._known_labels, NO_ANSWER], dtype=pl.String)
        safe = pl.concat([labels.filter(~veiled).unique(), known])
        is_safe = labels.is_in(safe.implode()).fill_null(True)
        return labels.set(veiled & ~is_safe, QUOTATION)

    @cached_property
    def _known_labels(self) -> list[str]:
        cases = self.own.cases
        labels = list(self.own.classes.labels)
        for field in self.own.suite.spec.also or ():
            kind = cases.kind(field)
            if not kind.single:
                labels += kind.labels(cases.truth(field))
        return labels

    def _labels_in(self, answers: pl.Series) -> pl.DataFrame:
        """`row` and `label` for each label or entity type that an answer has."""
        items = self.own.cases.kind().items(answers).select("row", "label").unique()
        items = items.with_columns(self._without_quotations(items["row"], items["label"]))
        every = pl.int_range(len(answers), dtype=pl.UInt32, eager=True).to_frame("row")
        return every.join(items, on="row", how="left").fill_null(NONE)

    def _what_differs(self, field: str, rows: pl.DataFrame) -> pl.DataFrame:
        """For sets and entities, `old` becomes the labels or types that were lost, and `new` those that were gained."""
        kind = self.own.cases.kind(field)
        if kind.exclusive:
            old = self._without_quotations(rows["rows"], rows["old"])
            new = self._without_quotations(rows["rows"], rows["new"])
            return rows.with_columns(old, new)
        # The old answer takes the place of the truth, so `actual` marks its labels and `called` the new answer's.
        marks = kind.marks(rows["old"], rows["new"])
        marks = marks.filter(col("actual") != col("called"))
        inputs = rows["rows"][marks["row"]]
        marks = marks.with_columns(self._without_quotations(inputs, marks["label"]))
        names = marks.group_by("row").agg(old=_labels_where("actual"), new=_labels_where("called"))
        found = rows.drop("old", "new").with_row_index("row")
        found = found.join(names, on="row", how="left", maintain_order="left")
        has_no_answer = rows["new"] == NO_ANSWER
        same_types = (col("old") == col("new")) & ~has_no_answer
        new_names = pl.when(same_types).then("another " + col("new")).otherwise("new")
        found = found.with_columns(new=new_names)
        # Nothing is lost or gained where neither side answered, or where only the form of an entity differs.
        otherwise = pl.when(has_no_answer).then(pl.lit(NO_ANSWER)).otherwise(pl.lit(NONE))
        return found.select(rows.columns).with_columns(col("old", "new").fill_null(otherwise))

    def _flows(self, examples: int) -> list[Flow]:
        traffic = self.run.traffic
        readable = [rows.filter(~traffic.veiled[rows]) for rows in self.flows["rows"]]
        # The examples of all flows are made into texts at once, and then dealt out in the same order.
        example_rows = [rows.head(examples) for rows in readable]
        chosen = pl.concat([pl.Series(dtype=pl.UInt32), *example_rows])
        texts = iter(input_texts(self.own.suite, traffic.cases.values[chosen]))
        flows = []
        for flow, shown in zip(self.flows.iter_rows(), readable, strict=True):
            field, old, new, rows = flow
            veiled = len(rows) - len(shown)
            own_texts = list(islice(texts, min(examples, len(shown))))
            flows.append(Flow(old, new, len(rows), field, veiled, own_texts))
        return flows

    def _fallback_share(self) -> Share | None:
        """The share of inputs that get the fallback. For a set of labels, the fallback must be its only label."""

        def share(said: ComparableAnswers) -> float:
            is_fallback = said.fields.to_series().eq_missing(self._fallback)
            return int(is_fallback.sum()) / said.fields.height

        name = self.own.cases.kind().shown(self._fallback)
        if name is None:
            return None
        before = share(self.run.old) if self.run.old else None
        return Share(name, before, share(self.run.new))

    def _shares(self) -> list[Share]:
        """The labels whose share moved most come first."""

        def counted(fields: pl.DataFrame) -> dict[str, float]:
            answers = fields.to_series().fill_null("–")
            counts = self._labels_in(answers)["label"].value_counts(sort=True).head(10 * _MOST_FLOWS)
            return dict(zip(counts["label"], counts["count"] / len(answers), strict=True))

        def largest_move_first(share: Share) -> tuple[float, str]:
            move = abs(share.after - (share.before or 0))
            return -move, share.label

        after = counted(self.run.new.fields)
        before = counted(self.run.old.fields) if self.run.old else {}
        shares = []
        for label in after | before:
            old_share = before.get(label, 0.0) if before else None
            shares.append(Share(label, old_share, after.get(label, 0.0)))
        return sorted(shares, key=largest_move_first)


def _labels_where(mark: str) -> pl.Expr:
    """An input's labels that have this mark, as one text."""
    labels = col("label").filter(col(mark)).unique().sort()
    return labels.str.join(", ").replace("", NONE)


def _fallback_of(pipeline: Pipeline, own: Plan, job: Job) -> str | None:
    """The suite's `fallback`, or else the one label that a free candidate gives once none of its rules can match."""
    spec = own.suite.spec
    if spec.score or spec.candidate.is_paid or own.cases.structured or not spec.label:
        label = pl.Series([own.classes.fallback], dtype=pl.String)
        known = own.cases.meta["label"].unique()
        answer: str | None = own.cases.spelled(label, known=known)[0]
        return answer
    values = pl.DataFrame(dict.fromkeys(input_roots(own.suite, own.cases.values), _NONSENSE))
    nonsense = as_cases(own.suite, own.cases, values)
    plan = plan_trial(own.suite, nonsense, own.classes, own.cases)
    with suppress(NeedsApproval):
        run = pipeline.evaluate(plan, job, {"candidate": askable(own.suite)["candidate"]})
        return answer_without_rules(run, pipeline.forks, job)
    return None
