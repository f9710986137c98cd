"""The base classes of the views. A pane is a row of views, of which one is visible."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.geometry import Region
from textual.layout import Layout
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, Static

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.systems.job import Job
from workbench.tui.analysis import Analysis
from workbench.tui.keys import Action, Key
from workbench.tui.shell import Shell, shell_of
from workbench.tui.text import progress_bar, toned
from workbench.tui.widgets.columns import Cell
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.part import Part, Stack, backdrop, caught_up
from workbench.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workbench.result.case_table import CaseView
    from workbench.result.result import Result

T = TypeVar("T")
FEW_CASES = 20_000
"""Up to this many cases, `compute` takes less than a frame and needs no thread."""
_STACK = Stack()


class View(Widget):
    """One view of the latest result. To add one, subclass this and list it in `panes.py`.

    It composes `Part`s, which stand above one another. It binds no keys, and yields its `actions` instead.
    """

    DEFAULT_CSS = "View { height: 1fr; }"
    title: ClassVar[str] = ""
    about: ClassVar[str] = ""
    """What the view is for, as help and the palette say it."""

    needs_session: ClassVar[bool] = False
    """It reads the project's files or asks its systems, so a saved run has no tab for it."""
    works_without_cases: ClassVar[bool] = False
    """It is offered while the suite has no case yet, and so no result."""

    class Computed(Message):
        """Sent when the outcome of work that `compute` gave to a thread has been shown."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: Result | None = None
        """The result that `show` was last given."""
        self.followed: Result | None = None
        """The result that `follow` was last given."""
        self._analyses: list[Analysis[Any]] = []
        self._work_keys: set[str] = set()
        self._acting = False

    @property
    def shell(self) -> Shell:
        return shell_of(self)

    @property
    def layout(self) -> Layout:
        return _STACK

    def render_lines(self, crop: Region) -> list[Strip]:
        return backdrop(self, crop)

    def has_tab(self, result: Result) -> bool | None:
        if self.needs_session and self.shell.suite.session is None:
            return False
        return self.applies(result)

    def applies(self, result: Result) -> bool | None:
        """Whether the suite has a use for the view. This must be quick: it may give None until an analysis knows."""
        return True

    def badge(self, result: Result) -> Cell | None:
        """A mark on the tab, such as `✗1`. The pane's tab shows the first of its views' marks."""
        return None

    def tab_count(self) -> int:
        """How many things wait in this view. Its own tab shows that, and the pane's does not."""
        return 0

    def follow(self, result: Result) -> None:
        """Called once for each result, after the verdict is drawn, also while hidden."""

    def show(self, result: Result) -> None:
        """Draw a new result. Called only while the view is visible; a hidden one catches up when it is opened."""
        raise NotImplementedError

    def history_changed(self, result: Result) -> None:
        """Called when `shell.history` has new steps or another pin, also while hidden."""

    def blame_changed(self) -> None:
        """Called when `shell.blame` knows more about the result that is shown, also while hidden."""

    def redraw(self) -> None:
        """Have `show` called again: now if the view is visible, or else when it is opened."""
        result = self.shell.latest.result
        self.shown = None
        if self.display and result:
            self.shown = result
            self.show(result)

    def actions(self) -> Iterator[Action]:
        """What can be done with the row under the cursor, and with the view. The first action with a key gets it.

        This is called at each move of the cursor, so it must be quick. Those on `current_case` are added for you.
        """
        for analysis in self._analyses:
            yield from approval_of(analysis)

    @property
    def current_case(self) -> CaseView | None:
        return None

    @property
    def current_edits(self) -> list[int]:
        """The edits that `u` undoes, as indexes of `blame.found.edits`. By default, those that flipped the case."""
        return self.shell.blame.edits_for(self.current_case)

    def analysis(self, changed: Callable[[], object], *, asks_systems: bool = True, delay: float = 0) -> Analysis[Any]:
        """Makes an `Analysis` that ends with this view, and that `r` approves."""
        made: Analysis[Any] = Analysis(self.shell.latest, changed, asks_systems=asks_systems, delay=delay)
        self._analyses.append(made)
        return made

    def compute(self, work: Callable[[], T], then: Callable[[T], object], key: str = "") -> None:
        """Work out something to draw from the result. With many cases this uses a thread, so the screen is not held up.

        Work without a `key` makes the view's rows, so a key that needs a row waits for it.
        """

        def draw(outcome: T) -> None:
            then(outcome)
            self.post_message(self.Computed())

        result = self.shell.latest.result
        if result and len(result.cases) > FEW_CASES:
            self.start(key, lambda job: work(), draw)
            return
        self.shell.background.cancel((self, key))
        try:
            outcome = work()
        except BaseException as error:  # A Polars panic does not derive from Exception.
            self.shell.complain(error)
        else:
            then(outcome)

    def start(self, key: str, work: Callable[[Job], T], then: Callable[[T], object]) -> None:
        """Like `compute`, but always on a thread. Only newer work with the same key cancels it."""
        self._work_keys.add(key)
        self.shell.background.start((self, key), work, then, self.shell.complain)

    def busy(self, key: str = "") -> bool:
        return self.shell.background.busy((self, key))

    def is_only_refreshing(self) -> bool:
        """Whether the rows that `compute` is making only bring those on screen up to date. The cursor may then move."""
        return False

    def is_loading(self) -> bool:
        """Whether the rows that the user asked for have yet to come. A key that needs a row waits for them."""
        return False

    def focusable_parts(self) -> list[Widget]:
        return [part for part in self.children if part.display and part.allow_focus()]

    def keep_focus(self) -> None:
        """Call this after showing or hiding parts, so that the cursor is in one that can be seen."""
        if self.display and self.screen.focused not in self.focusable_parts():
            self.screen.set_focus(next(iter(self.focusable_parts()), None), scroll_visible=False)

    async def alone(self, task: Callable[[], Awaitable[object]]) -> None:
        """Drops the task if an earlier one has not ended, since the row that it was meant for is about to move."""
        if not self._acting:
            self._acting = True
            try:
                await task()
            finally:
                self._acting = False

    async def on_rows_selected(self) -> None:
        self.shell.attempt(lambda: self.shell.navigation.press(Key.OPEN))

    def on_unmount(self) -> None:
        for key in self._work_keys:
            self.shell.background.close((self, key))
        for analysis in self._analyses:
            analysis.close()


def approval_of(analysis: Analysis[Any]) -> Iterator[Action]:
    cost = analysis.approval
    if cost:
        yield Action(f"Go on, and make {cost.cost.words}", analysis.approve, Key.RUN, "ask")


def note_progress(part: Part, analysis: Analysis[Any], what: str, otherwise: str = "") -> None:
    """Puts an analysis's progress on a part's rule."""
    if analysis.progress:
        part.set_note(progress_bar(what, *analysis.progress[1:]), urgent=True)
    elif analysis.running:
        part.set_note(toned(f"{what}…", "accent"), urgent=True)
    else:
        part.set_note(otherwise)


class TableView(View):
    """A list, and under it a page about the row at the cursor. With a `search_hint`, `/` opens a search."""

    DEFAULT_CSS = """
    TableView {
        #search { dock: bottom; height: 1; padding: 0 1; display: none; }
        #search > Static { width: auto; max-width: 70%; text-wrap: nowrap; text-overflow: ellipsis; }
        #search > Input { width: 1fr; background: transparent; }
    }
    """
    search_hint: ClassVar[str] = ""

    def __init__(self, rows: Rows | None = None, page: Page | None = None) -> None:
        super().__init__()
        self.rows = rows or Rows()
        self.page = page or Page()
        self.searched = ""
        self.field = Input(placeholder=self.search_hint, compact=True, select_on_focus=False)
        self.fault = Static()
        self.search = Horizontal(Static(toned("/ ", "accent")), self.field, self.fault, id="search")

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page)
        if self.search_hint:
            yield self.search

    def is_loading(self) -> bool:
        if self.rows.count or not self._analyses:
            return False
        # A run cancels an analysis, and its result starts that again.
        return self.shell.latest.snapshot.running or any(analysis.running for analysis in self._analyses)

    def search_changed(self) -> None:
        """List the rows again, for the new `searched`."""

    def show_search_error(self, error: InputError | None) -> None:
        if error:
            self.fault.update(toned(f" ✗ {one_line(str(error))}", "bad"))
        elif self.fault.content:
            self.fault.update("")

    def search_actions(self) -> Iterator[Action]:
        """Yield these first: while the user types a search, Enter and Esc belong to it."""
        if self.screen.focused is self.field:
            yield Action("Go to the rows that were found", self._finish_search, Key.OPEN, "to the list")
        if self.searched or self.screen.focused is self.field:
            yield Action("Clear the search", self.clear_search, Key.BACK, "clear")
        yield Action("Search", self.open_search, Key.SEARCH)

    def open_search(self) -> None:
        self.search.display = True
        self.screen.set_focus(self.field, scroll_visible=False)

    def search_for(self, text: str) -> None:
        """As if the user had typed this search, and pressed Enter."""
        self.field.value = text
        self._browse()

    async def _finish_search(self) -> None:
        """The next key acts on the rows that were found, so the field must first take in all its letters."""
        await caught_up(self.field)
        self._browse()

    async def clear_search(self) -> None:
        await caught_up(self.field)
        self.search_for("")

    def _browse(self) -> None:
        self._follow_field()
        self.search.display = bool(self.field.value)
        self.screen.set_focus(self.rows, scroll_visible=False)

    def _follow_field(self) -> None:
        typed = self.field.value.strip()
        if self.searched != typed:
            self.searched = typed
            self.search_changed()

    def on_input_changed(self) -> None:
        # The event's own value may be older than one that has been searched for already.
        self._follow_field()

    def key_down(self) -> None:
        if self.screen.focused is self.field:
            self._browse()
