"""What every pane is."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.message import Message
from textual.widget import Widget

from workbench.systems.source import Job
from workbench.tui.background import Progress
from workbench.tui.shell import Shell, shell_of
from workbench.tui.widgets.columns import Cell
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.result.case_table import CaseView
    from workbench.result.result import Result

T = TypeVar("T")

FEW_CASES = 20_000
"""Up to this many cases, `compute` takes less than a frame and needs no thread."""


class Pane(Widget):
    """One view of the latest result. To add one, subclass this and name it in `table.py`.

    Its keys are its `BINDINGS`. The footer shows the description of those with `show=True`, as `check_action`
    allows; help and the palette list every one that has a description, by its `tooltip` if there is one.
    """

    DEFAULT_CSS = "Pane { height: 1fr; }"
    WIDE = 120
    """From this width on, the pane has the class `-wide`, and its parts can stand side by side."""

    class Computed(Message):
        """Work that `compute` gave to a thread is on the screen."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: Result | None = None
        """The result that `show` was last given."""
        self.followed: Result | None = None
        """The result that `follow` was last given."""
        self._work_keys: set[str] = set()
        self._acting = False

    @property
    def shell(self) -> Shell:
        return shell_of(self)

    def applies(self, result: Result) -> bool:
        """Whether the pane has a tab. If it learns that later, it calls `shell.refresh_tabs()`. It must be quick."""
        return True

    def badge(self, result: Result) -> Cell | None:
        """A mark on the tab, such as `✗1`. If the pane learns it later, it calls `shell.refresh_tabs()`."""
        return None

    def follow(self, result: Result) -> None:
        """Called once for each result, after the verdict is drawn, also while hidden. Start `analyse` here."""

    def history_changed(self, result: Result) -> None:
        """Called when `shell.history` has new steps or another pin, also while hidden."""

    def blame_changed(self) -> None:
        """Called when `shell.blame` knows more about the result that is shown, also while hidden."""
        from workbench.tui.cases.listing import CaseList

        for cases in self.query(CaseList):
            cases.refresh_detail()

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
        """The case under the cursor, on which the app-wide keys act. By default that of a visible case list."""
        from workbench.tui.cases.listing import CaseList

        lists = (found for found in self.query(CaseList) if all(node.display for node in found.ancestors_with_self))
        return next((found.current for found in lists), None)

    @property
    def current_edits(self) -> list[int]:
        """The edits on which `u` and `c` act. By default, those that flipped the case under the cursor."""
        return self.shell.blame.behind(self.current_case)

    @property
    def suite_key(self) -> tuple[str | int, ...]:
        """Where `e` opens the suite file when no case is under the cursor, such as `("line", 2)`."""
        return ()

    def compute(self, work: Callable[[], T], then: Callable[[T], object], key: str = "") -> None:
        """Work out something to draw, whose cost grows with the cases, without holding up the keys."""

        def draw(outcome: T) -> None:
            then(outcome)
            self.post_message(self.Computed())

        if self.shell.result and len(self.shell.result.cases) > FEW_CASES:
            self.start(key, lambda job: work(), draw)
            return
        self.cancel(key)
        try:
            outcome = work()
        except BaseException as error:  # A Polars panic is no Exception.
            self.shell.complain(error)
        else:
            then(outcome)

    def analyse(
        self,
        key: str,
        work: Callable[[Job], T],
        then: Callable[[T], object],
        *,
        failed: Callable[[BaseException], object] | None = None,
        progress: Progress | None = None,
        delay: float = 0,
        spend: bool = False,
    ) -> None:
        """Long work about the files as they are. A save cancels it, and `follow` is the place to start it again.

        `work` calls `job.check()` and `job.progress(what, done, total)`. It may pay for calls only with `spend`.
        """
        self._work_keys.add(key)
        background, failed = self.shell.background, failed or self.shell.complain
        background.start((self, key), work, then, failed, progress=progress, until_save=True, delay=delay, spend=spend)
        if self.shell.session and self.shell.session.snapshot.running:
            self.cancel(key)

    def start(
        self,
        key: str,
        work: Callable[[Job], T],
        then: Callable[[T], object],
        failed: Callable[[BaseException], object] | None = None,
    ) -> None:
        """Work on a thread, which only newer work under this key cancels."""
        self._work_keys.add(key)
        self.shell.background.start((self, key), work, then, failed or self.shell.complain)

    def busy(self, key: str = "") -> bool:
        return self.shell.background.busy((self, key))

    def cancel(self, key: str) -> None:
        self.shell.background.cancel((self, key))

    def close_work(self) -> None:
        for key in self._work_keys:
            self.shell.background.close((self, key))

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

    def on_mount(self) -> None:
        # A pane fills the screen's width, so its first frame need not be drawn twice.
        self.set_class(self.app.size.width >= self.WIDE, "-wide")

    def on_resize(self, event: events.Resize) -> None:
        self.set_class(event.size.width >= self.WIDE, "-wide")

    def on_unmount(self) -> None:
        self.close_work()


class ListPane(Pane):
    """A list, and a page about the row under its cursor."""

    def __init__(self, enter: str = "") -> None:
        """`enter` is the footer's word for what Enter does."""
        super().__init__()
        self.rows, self.page = Rows(enter=enter, classes="box"), Page(classes="box")
        self.page.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page)
