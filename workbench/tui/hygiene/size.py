"""The Size view of Hygiene: the smallest drop that each requirement can detect, and the cases that it lacks."""

from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from workbench.reports.holdout_size import lacks_cases, size_footnote, size_matters, size_sentence, size_title
from workbench.result.result import Result
from workbench.run.holdout_size import HoldoutSize, holdout_size
from workbench.run.plan import plan_gate
from workbench.tui.analysis import Analysis, Study
from workbench.tui.text import hanging, toned
from workbench.tui.view import View
from workbench.tui.widgets.page import Page


def _measure(study: Study) -> HoldoutSize:
    run = study.run
    plan = study.run.plan
    if not plan.suite.spec.line:  # A run without a candidate leaves the lines out.
        plan = plan_gate(study.pipeline.read_suite(), run.cases)
    return holdout_size(plan, run.result.gate)


def _sentences(size: HoldoutSize, width: int) -> list[Content]:
    if not size_matters(size):
        return [toned("Every requirement counts cases, so any number of cases will do.")]
    sentences = []
    for line in size.lines:
        sign = toned("! ", "warn") if lacks_cases(line) else toned("· ", "muted")
        sentences += [*hanging(sign, toned(size_sentence(line)), width), Content()]
    return [*sentences, toned(size_footnote(size), "muted")]


class SizeView(View):
    title = "Size"
    about = "Whether the holdout is large enough for each requirement"
    needs_session = True

    def __init__(self) -> None:
        super().__init__()
        self.page = Page()
        self.found: Analysis[HoldoutSize] = self.analysis(self._draw, asks_systems=False)

    def compose(self) -> ComposeResult:
        yield self.page

    def show(self, result: Result) -> None:
        self.found.ask(_measure)
        self._draw()

    def _draw(self) -> None:
        size = self.found.value
        if size is None:
            self.page.describe("", self.found.obstacle or "Counting the cases…")
        else:
            self.page.describe(size_title(size), partial(_sentences, size))
