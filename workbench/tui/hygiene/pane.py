"""The audit of the splits: findings by kind, each with what to do about it."""

from collections.abc import Awaitable, Callable
from pkgutil import resolve_name
from typing import Any, ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.editing.audit import Audit, audit, set_findings
from workbench.hygiene.finding import FINDING_KINDS, Finding
from workbench.hygiene.finding_filter import FindingFilter
from workbench.reports.hygiene import holdout_use, hygiene_summary
from workbench.result.result import Result
from workbench.run.steps import CurrentRun
from workbench.systems.source import Job
from workbench.tui.hygiene.outline import AGREEMENT, Outline, OutlineLine, finding_cases
from workbench.tui.hygiene.pair_view import Pair, pair_of, side_by_side
from workbench.tui.hygiene.remedies import KEYS, remedies, remedy_line
from workbench.tui.panes.base import ListPane
from workbench.tui.text import toned
from workbench.tui.widgets.columns import Cell, Column

_MOST_AFTER_A_RUN, _MOST_AFTER_A_CHANGE = 20_000, 50_000
"""The largest sets that are audited while the pane is hidden: after each run, and when the cases change."""


class HygienePane(ListPane):
    DEFAULT_CSS = "HygienePane { & > Rows { height: 3fr; } & > Page { height: 2fr; min-height: 10; max-height: 16; } }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "fix", "fix", tooltip="Fix the finding, the selected ones, or on a heading all that it lists"),
        Binding("x", "dismiss", "dismiss", tooltip="Dismiss them, with a reason"),
        Binding("n", "differ", "Dismiss them as pairs that only look alike", show=False),
        Binding("less_than_sign", "take_label(0)", "Give both cases of the pair the left one's label", show=False),
        Binding("greater_than_sign", "take_label(1)", "Give both the right one's label", show=False),
        Binding("left_square_bracket", "delete(0)", "Delete the left case of the pair", show=False),
        Binding("right_square_bracket", "delete(1)", "Delete the right case", show=False),
        Binding("v", "unveil", "Show the text of holdout pairs until you quit", show=False),
        Binding("space", "select", "select", tooltip="Select the finding. On a heading, list all or only the first"),
        Binding("slash", "filter", "filter", tooltip="Filter the findings by label or likeness"),
        Binding("escape", "clear", "clear", tooltip="Clear the selection, and then the filter"),
        Binding("L", "view('labels:LabelsPane')", "labels", tooltip="List the labels, to rename, merge or split them"),
        Binding("S", "view('suspects:SuspectsPane')", "suspects", tooltip="Review the labels that may be wrong"),
        Binding("b", "second", "second label", tooltip="Ask for second, blind labels"),
    ]

    def __init__(self) -> None:
        super().__init__(enter="cases")
        self.outline = Outline()
        self.pair: Pair | None = None
        """The two cases of the finding under the cursor."""
        self._paired: OutlineLine | None = None
        self._run: CurrentRun | None = None
        """The run that the outline is about. `_asked` is the latest one that an audit was started for."""
        self._asked: CurrentRun | None = None
        self._known: tuple[CurrentRun, list[Finding]] | None = None
        self._last_done: list[Content] = []
        """What the last key did, shown until the next."""
        self._unveiled = False

    def follow(self, result: Result) -> None:
        same_cases = self._asked and self._asked.cases.fingerprint == result.provenance.cases
        if len(result.cases) <= (_MOST_AFTER_A_RUN if same_cases else _MOST_AFTER_A_CHANGE):
            self._start()

    def badge(self, result: Result) -> Cell | None:
        if not ((found := self.outline.audit) and found.findings):
            return None
        return Cell(f"✗{found.serious:,}", "bad") if found.serious else Cell(f"!{len(found.by_kind())}", "warn")

    def show(self, result: Result) -> None:
        self._start()
        self._draw()

    def _start(self) -> None:
        if (run := self.shell.snapshot.run) is None or run is self._asked:
            return
        self._asked, suite = run, run.result.suite

        def work(job: Job) -> Audit:
            known = self._known
            if not (known and known[0].cases is run.cases and known[0].result.suite.spec == suite.spec):
                known = run, set_findings(suite, run.cases)
            self._known = run, known[1]
            return audit(suite, run.cases, run.ledger, run.result, known[1])

        def take(found: Audit) -> None:
            self._run = run
            if found != self.outline.audit:
                self.outline.audit, self.outline.selected = found, {}
            self._draw()
            self.shell.refresh_tabs()

        self.start("audit", work, take)

    def _draw(self) -> None:
        outline, found = self.outline, self.outline.audit
        empty = "Auditing…" if self.shell.session else "A saved run has no text to audit"
        if found and self._run:
            try:
                outline.arrange(self._run.cases)
            except InputError:  # The filter's label is gone from the cases.
                outline.filter = FindingFilter()
                outline.arrange(self._run.cases)
            empty = "No finding matches. Esc clears." if outline.filter else "Nothing found"
            self.rows.border_title = (
                toned(outline.filter.words, "accent") if outline.filter else toned(hygiene_summary(found))
            )
            self.rows.border_subtitle = toned(holdout_use(found))
        self._draw_rows(empty)

    def _draw_rows(self, empty: str = "") -> None:
        self.rows.show_items([Column("", 1, flex=1)], self.outline.lines, self.outline.row, empty=empty)
        self.on_rows_highlighted()

    @property
    def line(self) -> OutlineLine | None:
        return self.outline.lines[self.rows.cursor] if self.outline.lines else None

    @property
    def chosen(self) -> list[Finding]:
        """The selected findings, or else those under the cursor, unless they are dismissed."""
        line = self.line
        return list(self.outline.selected.values()) or (line.findings if line and line.kind in FINDING_KINDS else [])

    def on_rows_highlighted(self) -> None:
        self._find_pair()
        self.page.display = bool(self._last_done or self.line)
        self.page.show(self._page)
        self.refresh_bindings()

    def _find_pair(self) -> None:
        if (line := self.line) is self._paired:
            return
        self._paired = line
        single = line and not line.is_heading and line.kind in FINDING_KINDS
        self.pair = pair_of(self._run, line.findings[0]) if line and single and self._run else None

    def _page(self, width: int) -> list[Content]:
        line, found = self.line, self.outline.audit
        if line is None:
            return self._last_done
        if line.kind == AGREEMENT and found and found.agreement:
            return [*self._last_done, toned(f"Labels that people confuse: {found.agreement.confusions or 'none'}")]
        foot = [part for text in (remedy_line(self._remedies()), *self._last_done) for part in text.wrap(width)]
        if self.pair:
            return side_by_side(self.pair, width, max(4, self.page.size.height - len(foot)), self._unveiled) + foot
        lines = [] if line.is_heading else [toned(one_line(line.findings[0].message, 1000))]
        return [
            *lines,
            *([toned(FINDING_KINDS[line.kind].advice, "muted")] if line.kind in FINDING_KINDS else []),
            *foot,
        ]

    @property
    def _pair_is_veiled(self) -> bool:
        return bool(self.pair and not self._unveiled and any(side.veiled for side in self.pair))

    def _remedies(self) -> dict[str, str]:
        return remedies(self.chosen, None if self._pair_is_veiled else self.pair, bool(self.outline.selected))

    def on_key(self) -> None:
        if self._last_done:
            self._last_done = []
            self.page.show(self._page)

    def on_rows_selected(self) -> None:
        if self.line and (found := self.line.findings):
            self.shell.show_cases(FINDING_KINDS[found[0].kind].title, lambda result: finding_cases(found, result.cases))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in KEYS:
            self._find_pair()  # A quick key may come before the message that the cursor has moved.
            return action in self._remedies()
        return {
            "unveil": self._pair_is_veiled,
            "view": bool(self.shell.session and self.shell.result and self.shell.result.suite.spec.label),
            "select": self.line is not None,
            "clear": bool(self.outline.selected or self.outline.filter),
        }.get(action, self.outline.audit is not None)

    def action_select(self) -> None:
        line = self.line
        assert line
        if line.is_heading:
            self.outline.unfolded ^= {line.kind}
            self._draw()
        elif line.kind in FINDING_KINDS:
            self.outline.toggle(line.findings[0])
            self._draw_rows()
            self.rows.move(self.rows.cursor + 1)

    def action_clear(self) -> None:
        if not self.outline.selected:
            self.outline.filter = FindingFilter()
        self.outline.selected = {}
        self._draw()

    def action_filter(self) -> None:
        async def ask() -> None:
            assert self._run
            chosen = await _from_fixes("choose_filter")(self.shell, self._run.cases, self.outline.filter)
            if isinstance(chosen, FindingFilter):
                self.outline.filter, self.outline.selected = chosen, {}
                self._draw()
                self.rows.move(0)

        self.shell.attempt(ask)

    def action_unveil(self) -> None:
        async def ask() -> None:
            self._unveiled = bool(await _from_fixes("unveil")(self.shell))
            self.on_rows_highlighted()

        self.shell.attempt(ask)

    def _do(self, name: str, *arguments: object, settles: bool = True) -> None:
        """Keys that come while a change is being written are dropped, since the list is about to move."""

        findings = self.chosen

        async def do() -> None:
            if done := await _from_fixes(name)(self.shell, *arguments):
                self._last_done = [
                    toned(f"✓ {done.message} z undoes it.", "good"),
                    toned(" · ".join(done.details), "warn"),
                ]
                if settles and done.written:
                    self.outline.remove(findings)
                self._draw()

        self.attempt_alone(do)

    def action_view(self, pane: str) -> None:
        self.shell.show_in_place(resolve_name(f"workbench.tui.hygiene.{pane}")())

    def action_fix(self) -> None:
        self._do("fix_findings", self.chosen, settles=bool(self.chosen[0].targets))

    def action_dismiss(self) -> None:
        self._do("dismiss_findings", self.chosen)

    def action_differ(self) -> None:
        self._do("differ", self.chosen)

    def action_take_label(self, side: int) -> None:
        if self.pair:
            self._do("take_label", self.pair[1 - side].id, self.pair[side].label, settles=not self.chosen[0].targets)

    def action_delete(self, side: int) -> None:
        if self.pair:
            self._do("delete_side", self.pair[side].id)

    def action_second(self) -> None:
        self._do("ask_second", settles=False)


def _from_fixes(name: str) -> Callable[..., Awaitable[Any]]:
    """Imported at the first key, since every start of the screen loads this pane."""
    return resolve_name(f"workbench.tui.hygiene.fixes:{name}")  # type: ignore[no-any-return]
