"""The traffic view of Diff: the flows from old answers to new ones, and their inputs."""

import asyncio
from functools import partial
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.analysis.traffic import TrafficStudy
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.editing.queueing import queue_inputs
from workbench.reports.traffic import flow_title, moved_shares, percent, traffic_sentences
from workbench.result.result import Result
from workbench.result.traffic import Flow, Share, TrafficSummary
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan
from workbench.systems.source import Job
from workbench.tui.dialogs import Form, TextDialog, TextField
from workbench.tui.diff.unlabelled import EXAMPLES, UnlabelledPane
from workbench.tui.labelling.actions import announce, editor_of
from workbench.tui.text import toned
from workbench.tui.widgets.rows import Cell, Column, Row, Span

_Found = tuple[TrafficStudy | None, TrafficSummary]
"""A saved run has only the summary, and no study."""
_COLUMNS = [
    Column("baseline → candidate", 24, 2, priority=9),
    Column("inputs", 14, align="right", priority=8),
    Column("edit to blame", 20, 3),
]


class TrafficPane(UnlabelledPane[_Found]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s", "sample", "queue a sample", tooltip="Queue a random sample of the changed inputs for a label"),
    ]

    def __init__(self) -> None:
        super().__init__("traffic")

    def show(self, result: Result) -> None:
        if result.change and result.change.traffic:
            self.take((None, result.change.traffic))
        else:
            super().show(result)

    def work(self, pipeline: Pipeline, plan: Plan, job: Job) -> _Found:
        study = TrafficStudy(pipeline, plan, job)
        return study, study.summary(EXAMPLES)

    def take(self, found: _Found) -> None:
        super().take(found)
        study, summary = found
        if study:
            # The blame has the same key as the study, so the two never use the pipeline at once.
            self.analyse("ask", lambda run, job: (study, study.with_blame(summary, job)), super().take)

    def draw(self, found: _Found) -> None:
        summary = found[1]
        first, *rest = traffic_sentences(summary)
        self.summary.update(Content("\n").join([toned(first, "strong"), *map(toned, rest)]))
        shares = moved_shares(summary)
        items = [*summary.flows, "Each label's share of the traffic", *shares] if shares else summary.flows
        self.rows.show_items(_COLUMNS, items, partial(_row, summary), empty="No answer changes.")

    def on_rows_highlighted(self) -> None:
        if self.found and isinstance(flow := self.rows.item, Flow):
            self.page.describe(f"inputs: {flow_title(self.found[1], flow)}", _inputs(flow))
        else:
            self.page.describe("", "")

    def on_rows_selected(self) -> None:
        if self.found and isinstance(flow := self.rows.item, Flow):
            self.app.push_screen(TextDialog(flow_title(self.found[1], flow), _inputs(flow)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "sample":
            return bool(self.found and self.found[0] and self.found[1].changed)
        return super().check_action(action, parameters)

    def action_sample(self) -> None:
        self.shell.attempt(self._queue_sample)

    async def _queue_sample(self) -> None:
        message = "The queue hides the systems' answers. Once labelled, the sample estimates the change in accuracy."
        given = await self.shell.ask(Form("Queue changed inputs", [TextField("how many", "40")], message))
        if not (given and self.found and self.found[0]):
            return
        if not given["how many"].strip().isdecimal() or not (most := int(given["how many"])):
            raise InputError("Give a whole number above 0.")
        rows = await asyncio.to_thread(self.found[0].sample_to_label)
        propose = partial(queue_inputs, rows=rows, noun="changed input", most=most)
        announce(self.shell, await editor_of(self.shell).apply(propose))


def _row(summary: TrafficSummary, item: Flow | Share | str) -> Row:
    if isinstance(item, str):
        return Span(item)
    if isinstance(item, Share):
        before = "" if item.before is None else f"{percent(item.before)} → "
        return [one_line(item.label, 60), before + percent(item.after), ""]
    return [Cell(flow_title(summary, item), "warn"), f"{item.count:,}", Cell(one_line(item.edit or "", 100), "muted")]


def _inputs(flow: Flow) -> Content:
    lines = [toned(one_line(text, 300)) for text in flow.examples]
    if more := flow.count - flow.veiled - len(flow.examples):
        lines.append(toned(f"and {more:,} more", "muted"))
    if flow.veiled:
        lines.append(toned(f"{flow.veiled:,} veiled, since the holdout has the same input", "muted"))
    return Content("\n").join(lines)
