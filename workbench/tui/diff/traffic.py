"""The Traffic view of Diff: the flows from old answers to new ones, and their inputs."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from msgspec import Struct
from textual.app import ComposeResult
from textual.content import Content

from workbench.analysis.traffic import TrafficStudy
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.editing.queueing import queue_inputs
from workbench.reports.tables.traffic import flow_title, flows_table, shares_table
from workbench.reports.traffic import moved_shares, traffic_sentences
from workbench.result.result import Result
from workbench.result.traffic import Flow, TrafficSummary
from workbench.tui.analysis import Analysis, Study
from workbench.tui.dialogs import Form, TextDialog, TextField
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.actions import announce
from workbench.tui.text import hanging, toned
from workbench.tui.view import TableView, note_progress
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Rows

_EXAMPLES = 200
_NO_TRAFFIC = (
    'This suite names no traffic. Add traffic = "FILE" to it, with a file of unlabelled inputs, '
    "to see which answers the change moves."
)


class TrafficFound(Struct, frozen=True):
    summary: TrafficSummary
    sample_to_label: Callable[[], Any]


def _measure(study: Study) -> TrafficFound:
    traffic = TrafficStudy(study.pipeline, study.run.plan, study.job)
    summary = traffic.summary(_EXAMPLES)
    study.show(TrafficFound(summary, traffic.sample_to_label))
    return TrafficFound(traffic.with_blame(summary, study.job), traffic.sample_to_label)


class TrafficView(TableView):
    title = "Traffic"
    about = "The answers that change on real, unlabelled inputs"

    def __init__(self) -> None:
        super().__init__()
        self.found: Analysis[TrafficFound] = self.analysis(self._draw)
        self.sentences = Page()
        self.shares = Rows()
        self.sentences.can_focus = False
        self.shares.spare = True
        self.summary: TrafficSummary | None = None

    def compose(self) -> ComposeResult:
        yield from (self.sentences, self.rows, self.page, self.shares)

    def applies(self, result: Result) -> bool:
        return bool(self.shell.suite.session or (result.change and result.change.traffic))

    def show(self, result: Result) -> None:
        if result.suite.spec.traffic:
            self.found.ask(_measure)
        self._draw()

    def _draw(self) -> None:
        result = self.shell.latest.result
        found = self.found.value
        assert result
        saved = result.change.traffic if result.change else None
        summary = found.summary if found else saved
        self.summary = summary
        work = "finding the edits" if found else "asking"
        note_progress(self.sentences, self.found, work)
        self.rows.display = bool(summary and summary.flows)
        self.shares.display = bool(summary and moved_shares(summary))
        if summary is None:
            waiting = self.found.obstacle or "Asking both systems about the traffic…"
            why = waiting if result.suite.spec.traffic else _NO_TRAFFIC
            self.sentences.describe("", toned(why, "muted"))
            self.rows.clear()
        else:
            first, *rest = traffic_sentences(summary)
            self.sentences.set_heading(one_line(summary.file, 60))
            self.sentences.show([toned(first, "strong"), *map(toned, rest)])
            self.rows.show_table(flows_table(summary), summary.flows)
            self.shares.show_table(shares_table(moved_shares(summary)), moved_shares(summary))
        self.on_rows_highlighted()
        self.keep_focus()

    def on_rows_highlighted(self) -> None:
        flow: Flow | None = self.rows.item
        self.page.display = flow is not None
        if self.summary and flow:
            self.page.describe(flow_title(self.summary, flow), partial(_inputs, flow))

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        flow: Flow | None = self.rows.item
        if self.summary and flow:
            dialog = partial(TextDialog, flow_title(self.summary, flow), partial(_inputs, flow))
            yield Action("Read these inputs", lambda: self.shell.ask(dialog()), Key.OPEN, "inputs")
        found = self.found.value
        if found and found.summary.changed:
            title = "Queue a sample of the changed inputs, to label"
            yield Action(title, partial(self._queue_sample, found), Key.LABEL, "label a sample")

    async def _queue_sample(self, found: TrafficFound) -> None:
        def check(values: dict[str, str]) -> None:
            if not values["how many"].isdecimal() or not int(values["how many"]):
                raise InputError("Give a whole number above 0.")

        message = (
            "They wait under Unlabelled, in Cases, without the systems' answers. "
            "Once labelled, they give an estimate of the change in accuracy."
        )
        given = await self.shell.ask(Form("Queue changed inputs", [TextField("how many", "40")], message, check))
        if given:
            rows = await asyncio.to_thread(found.sample_to_label)
            propose = partial(queue_inputs, rows=rows, noun="changed input", most=int(given["how many"]))
            announce(self.shell, await self.shell.suite.case_editor.apply(propose))


def _inputs(flow: Flow, width: int) -> list[Content]:
    lines = []
    for text in flow.examples:
        lines += hanging(toned("· ", "muted"), toned(one_line(text, 300)), width)
    more = flow.count - flow.veiled - len(flow.examples)
    if more:
        lines.append(toned(f"and {more:,} more", "muted"))
    if flow.veiled:
        lines.append(toned(f"{flow.veiled:,} hidden, since the holdout has the same input", "muted"))
    return lines
