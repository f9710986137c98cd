"""The audit of the splits: findings by kind, each with what to do about it."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

import polars as pl
from textual.content import Content

from workbench.base.errors import InputError
from workbench.base.words import count, one_line
from workbench.cases.model import Cases
from workbench.editing.audit import Audit, audit, set_findings
from workbench.editing.editor import Done
from workbench.hygiene.finding import FINDING_KINDS, FIX_WORDS, Finding
from workbench.hygiene.finding_filter import FindingFilter
from workbench.reports.hygiene import holdout_use, hygiene_summary
from workbench.result.result import Result
from workbench.suite.model import Spec
from workbench.tui.analysis import Analysis, Study
from workbench.tui.cases.selection import show_cases
from workbench.tui.hygiene import fixes
from workbench.tui.hygiene.outline import AGREEMENT, Outline, OutlineLine, finding_cases
from workbench.tui.hygiene.pair_view import Pair, pair_of, side_by_side
from workbench.tui.keys import Action, Key
from workbench.tui.labelling.actions import announce
from workbench.tui.text import toned
from workbench.tui.view import TableView
from workbench.tui.widgets.columns import Cell, Column

_MOST_AFTER_A_RUN = 20_000
_MOST_AFTER_A_CHANGE = 50_000
"""The largest sets that are audited while the pane is hidden: after each run, and when the cases change."""
_FIX_KEYS = {"to dev": Key.MOVE, "delete": Key.DELETE, "relabel": Key.LABEL}


class Auditor:
    """Keeps the findings that depend only on the cases, since a save of the code leaves them as they are."""

    def __init__(self) -> None:
        self._cases: Cases | None = None
        self._spec: Spec | None = None
        self._set_findings: list[Finding] = []

    def audit(self, study: Study) -> Audit:
        run = study.run
        suite = run.result.suite
        if self._cases is not run.cases or self._spec != suite.spec:
            self._set_findings = set_findings(suite, run.cases)
            self._cases = run.cases
            self._spec = suite.spec
        return audit(suite, run.cases, run.ledger, run.result, self._set_findings)


class FindingsView(TableView):
    title = "Findings"
    about = "Leaks, conflicts and gaps in the cases, and what to do about each"
    needs_session = True

    def __init__(self) -> None:
        super().__init__()
        self.outline = Outline()
        self._auditor = Auditor()
        self.audit: Analysis[Audit] = self.analysis(self._take_audit, asks_systems=False)
        self._pair: Analysis[Pair | None] = self.analysis(self.page.rewrap, asks_systems=False)
        self._revealed = False

    def follow(self, result: Result) -> None:
        last = self.audit.last
        has_same_cases = last and last[0].provenance.cases == result.provenance.cases
        most = _MOST_AFTER_A_RUN if has_same_cases else _MOST_AFTER_A_CHANGE
        if len(result.cases) <= most:
            self.audit.ask(self._auditor.audit)

    def badge(self, result: Result) -> Cell | None:
        found = self.outline.audit
        if not (found and found.findings):
            return None
        if found.serious:
            return Cell(f"✗{found.serious:,}", "bad")
        return Cell(f"!{len(found.by_kind())}", "warn")

    def show(self, result: Result) -> None:
        self.audit.ask(self._auditor.audit)
        self._draw()

    def is_loading(self) -> bool:
        # Most remedies depend on the two cases of the finding under the cursor. Asking for them starts their reading.
        is_reading_pair = self._paired_finding is not None and self.pair is None and self._pair.running
        return is_reading_pair or super().is_loading()

    def _take_audit(self) -> None:
        if self.audit.value != self.outline.audit:
            self.outline.audit = self.audit.value
            self.outline.selected = {}
        if self.display:
            self._draw()

    def _draw(self) -> None:
        outline = self.outline
        found = self.outline.audit
        empty = self.audit.obstacle or "Auditing…"
        if self.audit.last:
            try:
                outline.arrange(self.audit.last[0].cases)
            except InputError:  # The filter's label is gone from the cases.
                outline.filter = FindingFilter()
                outline.arrange(self.audit.last[0].cases)
        if found:
            empty = "No finding matches. Esc clears." if outline.filter else "Nothing was found."
            heading = toned(outline.filter.words, "accent") if outline.filter else hygiene_summary(found)
            self.rows.set_heading(heading)
            self.rows.set_note(holdout_use(found))
        self.rows.show_items([Column("", 1, flex=True)], outline.lines, outline.row, empty=empty)
        self.on_rows_highlighted()

    @property
    def line(self) -> OutlineLine | None:
        line: OutlineLine | None = self.rows.item
        return line

    @property
    def chosen(self) -> list[Finding]:
        """The selected findings, or else those under the cursor, unless they are dismissed."""
        if self.outline.selected:
            return list(self.outline.selected.values())
        line = self.line
        return line.findings if line and line.kind in FINDING_KINDS else []

    @property
    def _paired_finding(self) -> Finding | None:
        line = self.line
        if line and not line.is_heading and line.kind in FINDING_KINDS and FINDING_KINDS[line.kind].about_pairs:
            return line.findings[0]
        return None

    @property
    def pair(self) -> Pair | None:
        """The two cases of the finding under the cursor, once they have been read."""
        finding = self._paired_finding
        if finding is None:
            return None
        work = partial(pair_of, finding, self._revealed)
        self._pair.ask(work, (finding.id, self._revealed), revealed=self._revealed)
        return self._pair.value

    def on_rows_highlighted(self) -> None:
        line = self.line
        self.page.display = line is not None
        title = FINDING_KINDS[line.kind].title if line and line.kind in FINDING_KINDS else ""
        self.page.describe(title, self._details)

    def _details(self, width: int) -> list[Content]:
        line = self.line
        found = self.outline.audit
        pair = self.pair
        if line is None:
            return []
        if line.kind == AGREEMENT and found and found.agreement:
            return [toned(f"Labels that people confuse: {found.agreement.confusions or 'none'}")]
        advice = [toned(FINDING_KINDS[line.kind].advice, "accent")] if line.kind in FINDING_KINDS else []
        if pair:
            return [*advice, Content(), *side_by_side(pair, width)]
        return advice if line.is_heading else [*advice, toned(one_line(line.findings[0].message, 1000))]

    def actions(self) -> Iterator[Action]:
        line = self.line
        outline = self.outline
        if line and line.is_heading and outline.has_more(line):
            yield Action("List all of these findings", partial(self._unfold, line), Key.OPEN, "list all")
        elif line and line.is_heading and line.kind in outline.unfolded:
            yield Action("List only the first of these findings", partial(self._unfold, line))
        if line and line.findings:
            title = FINDING_KINDS[line.findings[0].kind].title
            select = partial(_cases_of, line.findings)
            yield Action("List its cases", partial(show_cases, self.shell, title, select), Key.OPEN, "cases")
        if self.chosen:
            yield from self._remedies(self.chosen)
        if line and not line.is_heading and line.kind in FINDING_KINDS:
            yield Action("Select it, or unselect it", partial(self._select, line), Key.SELECT)
        if outline.selected or outline.filter:
            yield Action("Clear the selection, and then the filter", self._clear, Key.BACK, "clear")
        if outline.audit:
            yield Action("Filter by label or likeness", self._filter, Key.FILTER)
            yield Action("Ask for second, blind labels", self._doing(partial(fixes.ask_second, self.shell)))

    def _remedies(self, findings: list[Finding]) -> Iterator[Action]:
        first = findings[0]
        kind = FINDING_KINDS[first.kind]
        many = f" ({count(len(findings), 'finding')})" if len(findings) > 1 else ""
        fix = partial(fixes.fix_findings, self.shell, findings)
        if kind.fix and first.targets:
            word = FIX_WORDS[kind.fix]
            yield Action(word.capitalize() + many, self._doing(fix, findings), _FIX_KEYS[kind.fix], word)
        elif kind.by_hand:
            key = Key.LABEL if first.kind == "disputed" else Key.ADD
            yield Action(kind.by_hand.capitalize(), self._doing(fix), key, kind.by_hand)

        # Nobody can judge a pair unseen, so its remedies are offered only once its text is shown.
        pair = None if self.outline.selected else self.pair
        is_pair_shown = pair is not None and pair[0].text is not None
        if pair and is_pair_shown:
            yield from self._pair_remedies(pair, findings)
        elif pair:
            yield Action("Reveal the text of holdout pairs", self._reveal, Key.REVEAL)
        if kind.near and (self.outline.selected or is_pair_shown):
            differ = partial(fixes.differ, self.shell, findings)
            yield Action(f"Dismiss: the cases only look alike{many}", self._doing(differ, findings))
        dismiss = partial(fixes.dismiss_findings, self.shell, findings)
        yield Action(f"Dismiss, with a reason{many}", self._doing(dismiss, findings))

    def _pair_remedies(self, pair: Pair, findings: list[Finding]) -> Iterator[Action]:
        if pair[0].label != pair[1].label:
            # A finding that has a fix of its own is about more than the labels, so it stays.
            settled = [] if findings[0].targets else findings
            take = self._doing(partial(fixes.take_label, self.shell, pair), settled)
            yield Action("Give both cases one of their labels", take, Key.LABEL, "take a label")
        delete = self._doing(partial(fixes.delete_side, self.shell, pair), findings)
        yield Action("Delete one of the two", delete, Key.DELETE, "delete one")

    def _doing(
        self, change: Callable[[], Awaitable[Done | None]], settled: list[Finding] | None = None
    ) -> Callable[[], Awaitable[None]]:
        """`settled` are the findings that the change removes."""

        async def do() -> None:
            done = await change()
            announce(self.shell, done)
            if done and done.written and settled:
                self.outline.remove(settled)
                self._draw()

        return partial(self.alone, do)

    def _unfold(self, line: OutlineLine) -> None:
        self.outline.unfolded ^= {line.kind}
        self._draw()

    def _select(self, line: OutlineLine) -> None:
        self.outline.toggle(line.findings[0])
        self._draw()
        self.rows.move(self.rows.cursor + 1)

    def _clear(self) -> None:
        if not self.outline.selected:
            self.outline.filter = FindingFilter()
        self.outline.selected = {}
        self._draw()

    async def _filter(self) -> None:
        cases = self.shell.latest.case_table.result.cases
        chosen = await fixes.choose_filter(self.shell, cases, self.outline.filter)
        if chosen is not None:
            self.outline.filter = chosen
            self.outline.selected = {}
            self._draw()
            self.rows.move(0)

    async def _reveal(self) -> None:
        self._revealed = await fixes.unveil(self.shell)
        self.page.rewrap()


def _cases_of(findings: list[Finding], result: Result) -> pl.Series:
    return finding_cases(findings, result.cases)
