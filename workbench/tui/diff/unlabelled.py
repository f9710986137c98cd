"""The base of Diff's traffic and rewording views: a summary, a list, and the details of the chosen row."""

from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan
from workbench.run.steps import CurrentRun
from workbench.systems.source import Job
from workbench.tui.panes.base import AnalysisPane
from workbench.tui.text import toned

T = TypeVar("T")
EXAMPLES = 200


class UnlabelledPane(AnalysisPane, Generic[T]):
    """It asks the systems again after each save, on a pipeline of its own, so that the verdict never waits."""

    DEFAULT_CSS = "UnlabelledPane > Static { height: auto; padding: 0 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "back", "by case", tooltip="Back to the list of cases")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.summary = Static()
        self.rows.border_title = toned(title, "accent")
        self.found: T | None = None

    def work(self, pipeline: Pipeline, plan: Plan, job: Job) -> T:
        """Runs on another thread. `plan` is that of the suite's own cases."""
        raise NotImplementedError

    def draw(self, found: T) -> None:
        raise NotImplementedError

    def on_rows_highlighted(self) -> None:
        """Show the details of the row under the cursor."""

    @cached_property
    def _pipeline(self) -> Pipeline:
        assert self.shell.session
        return self.resources.enter_context(self.shell.session.pipeline.sibling())

    def compose(self) -> ComposeResult:
        yield from (self.summary, self.rows, self.page)

    def show(self, result: Result) -> None:
        self.found = None  # The figures of an earlier save must not stay on the screen.
        super().show(result)

    def start_analysis(self, spend: bool) -> None:
        pipeline = self._pipeline

        def work(run: CurrentRun, job: Job) -> T:
            pipeline.drop_stale()
            return self.work(pipeline, run.plan, job)

        self.ask_systems(work, self.take, spend)

    def take(self, found: T) -> None:
        self.found = found
        self.draw_rows()

    def draw_rows(self) -> None:
        self.rows.border_subtitle = None
        if self.found:
            self.draw(self.found)
        else:
            self.summary.update("")
            self.rows.clear(self.obstacle or "Asking…")
        self.on_rows_highlighted()
        self.refresh_bindings()
