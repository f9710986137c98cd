"""What the traffic and rewording views of Diff share: a few sentences, a list, and the chosen row in full."""

from functools import cached_property
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Static

from workbench.base.errors import reportable
from workbench.base.words import count
from workbench.result.result import Result
from workbench.run.pipeline import Pipeline
from workbench.run.plan import Plan
from workbench.systems.source import Job, NeedsApproval
from workbench.tui.panes.base import ListPane
from workbench.tui.text import progress_bar, toned

T = TypeVar("T")
EXAMPLES = 200


class UnlabelledPane(ListPane, Generic[T]):
    """It asks the systems again after each save, on a pipeline of its own, so that the verdict never waits."""

    DEFAULT_CSS = """
    UnlabelledPane {
        & > Static { height: auto; padding: 0 1; }
        & > Rows { height: 3fr; }
        & > Page { height: 2fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "by case", tooltip="Back to the list of cases"),
        Binding("R", "spend", "ask", tooltip="Let a paid or slow system be asked about these inputs"),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.lead = Static()
        self.rows.border_title = toned(title, "accent")
        self.found: T | None = None
        self._waits = False

    def work(self, own: Plan, job: Job) -> T:
        """Runs on another thread."""
        raise NotImplementedError

    def draw(self, found: T) -> None:
        raise NotImplementedError

    @cached_property
    def pipeline(self) -> Pipeline:
        assert self.shell.session
        return self.shell.session.pipeline.sibling()

    def compose(self) -> ComposeResult:
        yield from (self.lead, self.rows, self.page)

    def show(self, result: Result) -> None:
        self._ask(spend=False)

    def _ask(self, spend: bool) -> None:
        snapshot, self._waits = self.shell.snapshot, False
        if snapshot.stale or snapshot.run is None:
            self._clear("This result is stale, so the systems cannot be asked. See the message at the top.")
            return
        own, pipeline = snapshot.run.plan, self.pipeline

        def work(job: Job) -> T:
            pipeline.drop_stale()
            return self.work(own, job)

        def progress(what: str, done: int, total: int) -> None:
            self.rows.border_subtitle = progress_bar(what, done, total)

        self._clear("Asking…")
        self.analyse("ask", work, self.take, failed=self._failed, progress=progress, spend=spend)

    def take(self, found: T) -> None:
        self.found, self.rows.border_subtitle = found, None
        self.draw(found)
        self.refresh_bindings()

    def _clear(self, why: str) -> None:
        """Figures of an earlier save must not stay on the screen."""
        self.found, self.rows.border_subtitle = None, None
        self.lead.update(Content())
        self.rows.clear(why)
        self.page.show("")
        self.refresh_bindings()

    def _failed(self, error: BaseException) -> None:
        if isinstance(error, NeedsApproval):
            self._waits = True
            self._clear(f"The {error.cause}, so this waits. R makes at least {count(error.calls, 'call')}.")
        else:
            self._clear(str(reportable(error)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._waits if action == "spend" else True

    def action_spend(self) -> None:
        self._ask(spend=True)

    def on_unmount(self) -> None:
        self.close_work()
        if "pipeline" in self.__dict__:
            self.pipeline.close()
