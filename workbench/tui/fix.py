"""`F`: searches for a patch that passes, and shows its steps with the patch. A step can be left out before writing."""

from collections.abc import Iterator
from functools import partial

from textual.content import Content

from workbench.analysis.fix.find import FoundFix, find_fix
from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.reports.fix import OUT_OF_TIME, dev_sentence, fix_headline, step_action, step_sentence
from workbench.reports.tables.rules import short_place
from workbench.reports.tables.table import ESSENTIAL, Cell, Table, TableColumn, tally
from workbench.result.fix import Fix
from workbench.result.result import Result
from workbench.tui.analysis import STALE, Analysis, Study
from workbench.tui.dialogs import Confirm
from workbench.tui.editor import open_file
from workbench.tui.keys import Action, Key, refusal
from workbench.tui.patch_dialog import patch_lines
from workbench.tui.rewrites import write_source
from workbench.tui.shell import Shell
from workbench.tui.text import Tone, toned
from workbench.tui.view import TableView, note_progress

_TONES: dict[str | None, Tone] = {"pass": "good", "fail": "bad", "undecided": "warn", None: "accent"}


async def open_fix(shell: Shell) -> None:
    await shell.suite.wait_for_run()
    if shell.latest.snapshot.stale:
        raise InputError(STALE)
    await shell.navigation.show_in_place(FixView())


def _search(study: Study) -> FoundFix:
    return find_fix(study.run, study.forks, study.job, so_far=study.show)


def _page(lines: list[Content], patch: str, width: int) -> list[Content]:
    return [*lines, toned(""), *patch_lines(patch, width)] if patch else lines


class FixView(TableView):
    title = "Fix"
    about = "The patch that makes the gate pass, step by step"

    def __init__(self) -> None:
        super().__init__()
        self.whole: Analysis[FoundFix] = self.analysis(self._draw)
        self.lesser: Analysis[FoundFix] = self.analysis(self._draw)
        """The patch without the steps that the user has dropped."""
        self.dropped: frozenset[int] = frozenset()
        self._searched: Result | None = None

    def show(self, result: Result) -> None:
        """Each search counts as a candidate scored on the holdout, so a save does not start another."""
        if self._searched is not None and self._searched is not result:
            self.shell.attempt(self.shell.navigation.close_in_place)
            return
        self._searched = result
        self.whole.ask(_search)
        self._draw()

    def is_loading(self) -> bool:
        """Enter writes the patch, so it is never kept for one that the user has not seen."""
        return False

    @property
    def _current(self) -> Analysis[FoundFix]:
        return self.lesser if self.dropped else self.whole

    def _draw(self) -> None:
        work = "counting" if self.dropped else "searching"
        note_progress(self.rows, self._current, work)
        self.rows.set_heading(self._heading())
        whole = self.whole.value
        self.page.display = whole is not None
        if whole is None:
            self.rows.clear(self.whole.obstacle or "Trying changes on dev and must-pass cases…")
            return
        steps = list(range(len(whole.fix.steps)))
        self.rows.show_table(self._table(whole.fix), steps, empty=fix_headline(whole.fix))
        self.on_rows_highlighted()

    def _heading(self) -> str | Content:
        whole = self.whole.value
        if whole is None or not whole.fix.steps:
            return "Fix"
        if self.whole.running:
            return "The best patch so far"
        found = self._current.value
        if found is None:
            return "Fix"
        verdict = found.fix.verdict
        word = (verdict or "not yet judged").upper()
        return toned(word, _TONES[verdict]) + toned(" with this patch")

    def _step(self, whole: Fix, at: int) -> tuple[Fix, int]:
        """The patch that has a step's present figures, and the step's place in it."""
        lesser = self.lesser.value
        if lesser and self.dropped:
            step = whole.steps[at]
            for place, other in enumerate(lesser.fix.steps):
                if (other.kind, other.before, other.after) == (step.kind, step.before, step.after):
                    return lesser.fix, place
        return whole, at

    def _sentence(self, whole: Fix, at: int) -> str:
        fix, place = self._step(whole, at)
        return step_sentence(fix.steps[place])

    def _table(self, whole: Fix) -> Table[int]:
        """Its items are the indexes of the whole patch's steps."""

        def is_kept(at: int) -> bool:
            """A step that needs a dropped one goes with it."""
            if at in self.dropped:
                return False
            found = self._current.value
            fix, _ = self._step(whole, at)
            return found is None or fix is found.fix

        def mark(at: int) -> Cell:
            return Cell("●", "accent") if is_kept(at) else Cell("○", "muted")

        def figure(at: int, tone: Tone) -> Cell | str:
            if not is_kept(at):
                return "–"
            fix, place = self._step(whole, at)
            counts = fix.steps[place].dev
            cases = counts.fixed if tone == "good" else counts.broke
            return tally(cases, tone)

        def action(at: int) -> Cell:
            tone: Tone = "plain" if is_kept(at) else "muted"
            return Cell(step_action(whole.steps[at]), tone)

        def place(at: int) -> Cell:
            step = whole.steps[at]
            return Cell(short_place(f"{step.file}:{step.line}"), "muted")

        return [
            TableColumn("", mark, priority=ESSENTIAL),
            TableColumn("step", action, "text", ESSENTIAL),
            TableColumn("fixes", partial(figure, tone="good"), "number", 8),
            TableColumn("breaks", partial(figure, tone="bad"), "number", 8),
            TableColumn("where", place, priority=2),
        ]

    def on_rows_highlighted(self) -> None:
        whole = self.whole.value
        found = self._current.value
        if whole is None:
            return
        lines: list[Content] = []
        if whole.fix.steps and self.rows.item is not None:
            lines.append(toned(self._sentence(whole.fix, self.rows.item), "strong"))
        patch = ""
        if found is None:
            lines.append(toned(self.lesser.obstacle or "Counting without the dropped steps…", "muted"))
        else:
            lines += self._about(found.fix)
            patch = found.fix.patch
        self.page.describe("", partial(_page, lines, patch))

    def _about(self, fix: Fix) -> list[Content]:
        lines = [toned(f"✗ {one_line(problem)}", "bad") for problem in fix.failing]
        lines += [toned(f"! {one_line(note)}", "warn") for note in fix.notes]
        if not (fix.complete or self.whole.running):
            lines.append(toned(f"{OUT_OF_TIME} `workbench fix --seconds` can search for longer.", "warn"))
        if not fix.steps:
            return lines
        lines.append(toned(dev_sentence(fix)))
        if self.dropped and fix.verdict is None:
            lines.append(toned("The holdout has not judged this. The gate will, once it is written."))
        return lines

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        yield Action("Go back", self.shell.navigation.close_in_place, Key.BACK)
        yield refusal(Key.FIX, "This is the fix. Enter writes it, and Esc goes back.")
        busy = "The search is still going on." if self.whole.running else ""
        whole = self.whole.value
        at = self.rows.item
        if whole is None or at is None:
            yield refusal(Key.OPEN, busy or "There is no patch to write.")
            return

        found = self._current.value
        if found and found.fix.steps:
            yield Action("Write the patch", self._write, Key.OPEN, "write the patch", busy)
        elif self.lesser.running:
            yield refusal(Key.OPEN, "The patch is being counted again.")
        else:
            yield refusal(Key.OPEN, "Every step is dropped.")

        toggle = partial(self._toggle, whole, at)
        if at in self.dropped:
            yield Action("Keep this step", toggle, Key.SELECT, "select step", busy)
        else:
            yield Action("Drop this step", toggle, Key.SELECT, "unselect step", busy)
        step = whole.fix.steps[at]
        open_place = partial(open_file, self.shell, step.file, step.line)
        yield Action("Open this place in $EDITOR", open_place, Key.CODE)

    def _toggle(self, whole: FoundFix, at: int) -> None:
        dropped = self.dropped = self.dropped ^ {at}
        if dropped:
            self.lesser.ask(lambda study: whole.without(dropped, study.forks, study.job), dropped)
        else:
            self.lesser.cancel()
        self._draw()

    async def _write(self) -> None:
        found = self._current.value
        assert found
        shell = self.shell
        if found.fix.verdict == "fail":
            question = Confirm("Write the patch", "The gate still fails with this patch.", "writes it anyway")
            if not await shell.ask(question):
                return
        # Going back clears the messages, so it comes before the write, which has one.
        await shell.navigation.close_in_place()
        await write_source(shell, found.change())
