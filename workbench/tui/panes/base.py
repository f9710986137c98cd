"""The base classes of the panes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widget import Widget

from workbench.base.errors import reportable
from workbench.base.words import count
from workbench.systems.source import Job, NeedsApproval
from workbench.tui.shell import Shell, shell_of
from workbench.tui.text import progress_bar
from workbench.tui.widgets.columns import Cell
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.result.case_table import CaseView
    from workbench.result.result import Result
    from workbench.run.steps import CurrentRun

T = TypeVar("T")

FEW_CASES = 20_000
"""Up to this many cases, `compute` takes less than a frame and needs no thread."""


class Pane(Widget):
    """One view of the latest result. To add one, subclass this and name it in `table.py`.

    A pane's keys are its `BINDINGS`. The footer shows those with `show=True` that `check_action` allows.
    Help and the palette list every binding that has a description, and prefer its `tooltip`.
    """

    DEFAULT_CSS = "Pane { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("J,shift+down", "scroll_page(3)", "Scroll the details down", show=False),
        Binding("K,shift+up", "scroll_page(-3)", "Scroll the details up", show=False),
    ]
    WIDE = 120
    """From this width on, the pane has the class `-wide`, and its parts can stand side by side."""

    class Computed(Message):
        """Sent when the outcome of work that `compute` gave to a thread has been shown."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: Result | None = None
        """The result that `show` was last given."""
        self.followed: Result | None = None
        """The result that `follow` was last given."""
        self.resources = ExitStack()
        """What the pane's background work keeps open. It is closed with the pane."""
        self._work_keys: set[str] = set()
        self._acting = False

    @property
    def shell(self) -> Shell:
        return shell_of(self)

    def applies(self, result: Result) -> bool:
        """Whether the pane has a tab. This must be quick: call `shell.refresh_tabs()` if the answer comes later."""
        return True

    def badge(self, result: Result) -> Cell | None:
        """A mark on the tab, such as `✗1`. Call `shell.refresh_tabs()` if the mark becomes known later."""
        return None

    def follow(self, result: Result) -> None:
        """Called once for each result, after the verdict is drawn, also while hidden. Start `analyse` here."""

    def history_changed(self, result: Result) -> None:
        """Called when `shell.history` has new steps or another pin, also while hidden."""

    def blame_changed(self) -> None:
        """Called when `shell.blame` knows more about the result that is shown, also while hidden."""

    def show(self, result: Result) -> None:
        """Draw a new result. Called only while the pane is visible; a hidden one catches up when it is opened."""
        raise NotImplementedError

    def redraw(self) -> None:
        """Have `show` called again: now if the pane is visible, or else when it is opened."""
        snapshot, self.shown = self.shell.snapshot, None
        if self.display and snapshot.result:
            self.shown = snapshot.result
            self.show(snapshot.result)

    @property
    def current_case(self) -> CaseView | None:
        """The case under the cursor, on which the app-wide keys act."""
        return None

    @property
    def current_edits(self) -> list[int]:
        """The edits on which `u` and `c` act. By default, those that flipped the case under the cursor."""
        return self.shell.blame.edits_for(self.current_case)

    @property
    def suite_key(self) -> tuple[str | int, ...]:
        """Where `e` opens the suite file when no case is under the cursor, such as `("line", 2)`."""
        return ()

    def compute(self, work: Callable[[], T], then: Callable[[T], object], key: str = "") -> None:
        """Work out something to draw. With many cases this uses a thread, so that keys are not held up."""

        def draw(outcome: T) -> None:
            then(outcome)
            self.post_message(self.Computed())

        if self.shell.result and len(self.shell.result.cases) > FEW_CASES:
            self.start(key, lambda job: work(), draw)
            return
        self.cancel(key)
        try:
            outcome = work()
        except BaseException as error:  # A Polars panic does not derive from Exception.
            self.shell.complain(error)
        else:
            then(outcome)

    def analyse(
        self, key: str, work: Callable[[CurrentRun, Job], T], then: Callable[[T], object], **options: Any
    ) -> None:
        """Like `shell.analyse`, but the work also ends when the pane is closed."""
        self._work_keys.add(key)
        self.shell.analyse((self, key), work, then, **options)

    def start(
        self,
        key: str,
        work: Callable[[Job], T],
        then: Callable[[T], object],
        failed: Callable[[BaseException], object] | None = None,
    ) -> None:
        """Do work on a thread. Only newer work with the same key cancels it."""
        self._work_keys.add(key)
        self.shell.background.start((self, key), work, then, failed or self.shell.complain)

    def busy(self, key: str = "") -> bool:
        return self.shell.background.busy((self, key))

    def cancel(self, key: str) -> None:
        self.shell.background.cancel((self, key))

    def attempt_alone(self, task: Callable[[], Awaitable[object]]) -> None:
        """Like `shell.attempt`, but a key that comes before the last task has ended is dropped."""

        async def run() -> None:
            try:
                await task()
            finally:
                self._acting = False

        if not self._acting:
            self._acting = True
            self.shell.attempt(run)

    async def action_back(self) -> None:
        await self.shell.open_pane()

    def action_scroll_page(self, lines: int) -> None:
        self.query(Page).first().scroll_relative(y=lines, animate=False)

    def on_mount(self) -> None:
        # A pane fills the screen's width, so this is known before the first frame.
        self.set_class(self.app.size.width >= self.WIDE, "-wide")

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= self.WIDE, "-wide")

    def on_unmount(self) -> None:
        for key in self._work_keys:
            self.shell.background.close((self, key))
        self.resources.close()


class ListPane(Pane):
    """A list, and a page about the row under its cursor."""

    def __init__(self, enter: str = "") -> None:
        """`enter` is the footer's word for what Enter does."""
        super().__init__()
        self.rows, self.page = Rows(enter=enter, classes="box"), Page(classes="box")
        self.page.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page)


class AnalysisPane(ListPane):
    """Lists what an analysis finds by asking the systems again. A paid or slow system is asked only after `R`."""

    DEFAULT_CSS = "AnalysisPane { & > Rows { height: 3fr; } & > Page { height: 2fr; } }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("R", "spend", "ask", tooltip="Let a paid or slow system be asked")]
    error: BaseException | None = None

    def start_analysis(self, spend: bool) -> None:
        raise NotImplementedError

    def draw_rows(self) -> None:
        raise NotImplementedError

    def show(self, result: Result) -> None:
        self.restart(spend=False)

    def restart(self, spend: bool) -> None:
        self.error = None
        if not self.shell.snapshot.stale:
            self.start_analysis(spend)
        self.draw_rows()

    def ask_systems(self, work: Callable[[CurrentRun, Job], T], then: Callable[[T], object], spend: bool) -> None:
        def failed(error: BaseException) -> None:
            self.error = error
            self.draw_rows()

        def progress(what: str, done: int, total: int) -> None:
            self.rows.border_subtitle = progress_bar("measuring", done, total)

        self.analyse("ask", work, then, failed=failed, progress=progress, spend=spend)

    @property
    def obstacle(self) -> str:
        """Why the analysis cannot finish, or an empty text."""
        if self.shell.snapshot.stale:
            return "This result is stale. See the message at the top."
        if isinstance(self.error, NeedsApproval):
            return f"The {self.error.cause}, so this waits: R makes at least {count(self.error.calls, 'call')}."
        return str(reportable(self.error)) if self.error else ""

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "spend" or isinstance(self.error, NeedsApproval)

    def action_spend(self) -> None:
        self.restart(spend=True)
