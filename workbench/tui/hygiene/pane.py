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

_MOST_AFTER_A_RUN, _MOST_AFTER_A_CHANGE = 20_000, 50_000
"""The largest sets that are audited while the pane is hidden: after each run, and when the cases change."""
_FIX_KEYS = {"to dev": Key.MOVE, "delete": Key.DELETE, "relabel": Key.LABEL}


class Auditor:
    """Keeps the findings that depend only on the cases, since a save of the code leaves them as they are."""

    _known: tuple[Cases, Spec, list[Finding]] | None = None

    def audit(self, study: Study) -> Audit:
        run, suite, known = study.run, study.run.result.suite, self._known
        if not (known and known[0] is run.cases and known[1] == suite.spec):
            self._known = known = run.cases, suite.spec, set_findings(suite, run.cases)
        return audit(suite, run.cases, run.ledger, run.result, known[2])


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
        same_cases = self.audit.last and self.audit.last[0].provenance.cases == result.provenance.cases
        if len(result.cases) <= (_MOST_AFTER_A_RUN if same_cases else _MOST_AFTER_A_CHANGE):
            self.audit.ask(self._auditor.audit)

    def badge(self, result: Result) -> Cell | None:
        found = self.outline.audit
        if not (found and found.findings):
            return None
        return Cell(f"✗{found.serious:,}", "bad") if found.serious else Cell(f"!{len(found.by_kind())}", "warn")

    def show(self, result: Result) -> None:
        self.audit.ask(self._auditor.audit)
        self._draw()

    def is_loading(self) -> bool:
        # Most remedies depend on the two cases of the finding under the cursor. Asking for them starts their reading.
        is_reading_pair = self._paired_finding is not None and self.pair is None and self._pair.running
        return is_reading_pair or super().is_loading()

    def _take_audit(self) -> None:
        if self.audit.value != self.outline.audit:
            self.outline.audit, self.outline.selected = self.audit.value, {}
        if self.display:
            self._draw()

    def _draw(self) -> None:
        outline, found = self.outline, self.outline.audit
        empty = self.audit.obstacle or "Auditing…"
        if self.audit.last:
            try:
                outline.arrange(self.audit.last[0].cases)
            except InputError:  # The filter's label is gone from the cases.
                outline.filter = FindingFilter()
                outline.arrange(self.audit.last[0].cases)
        if found:
            empty = "No finding matches. Esc clears." if outline.filter else "Nothing was found."
            self.rows.set_heading(toned(outline.filter.words, "accent") if outline.filter else hygiene_summary(found))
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
        line = self.line
        return list(self.outline.selected.values()) or (line.findings if line and line.kind in FINDING_KINDS else [])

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
        self.page.describe(FINDING_KINDS[line.kind].title if line and line.kind in FINDING_KINDS else "", self._details)

    def _details(self, width: int) -> list[Content]:
        line, found, pair = self.line, self.outline.audit, self.pair
        if line is None:
            return []
        if line.kind == AGREEMENT and found and found.agreement:
            return [toned(f"Labels that people confuse: {found.agreement.confusions or 'none'}")]
        advice = [toned(FINDING_KINDS[line.kind].advice, "accent")] if line.kind in FINDING_KINDS else []
        if pair:
            return [*advice, Content(), *side_by_side(pair, width)]
        return advice if line.is_heading else [*advice, toned(one_line(line.findings[0].message, 1000))]

    def actions(self) -> Iterator[Action]:
        line, outline = self.line, self.outline
        if line and line.is_heading and outline.has_more(line):
            yield Action("List all of these findings", partial(self._unfold, line), Key.OPEN, "list all")
        elif line and line.is_heading and line.kind in outline.unfolded:
            yield Action("List only the first of these findings", partial(self._unfold, line))
        if line and line.findings:
            title, select = FINDING_KINDS[line.findings[0].kind].title, partial(_cases_of, line.findings)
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
        shell, kind, selected = self.shell, FINDING_KINDS[findings[0].kind], bool(self.outline.selected)
        many = f" ({count(len(findings), 'finding')})" if len(findings) > 1 else ""
        fix = partial(fixes.fix_findings, shell, findings)
        if kind.fix and findings[0].targets:
            word = FIX_WORDS[kind.fix]
            yield Action(word.capitalize() + many, self._doing(fix, findings), _FIX_KEYS[kind.fix], word)
        elif kind.by_hand:
            key = Key.LABEL if findings[0].kind == "disputed" else Key.ADD
            yield Action(kind.by_hand.capitalize(), self._doing(fix), key, kind.by_hand)

        pair = None if selected else self.pair
        if pair and pair[0].text is None:
            yield Action("Reveal the text of holdout pairs", self._reveal, Key.REVEAL)
        elif pair:
            # Nobody can judge a pair unseen, so these are offered only once its text is shown.
            if pair[0].label != pair[1].label:
                settled = [] if findings[0].targets else findings
                take = self._doing(partial(fixes.take_label, shell, pair), settled)
                yield Action("Give both cases one of their labels", take, Key.LABEL, "take a label")
            delete = self._doing(partial(fixes.delete_side, shell, pair), findings)
            yield Action("Delete one of the two", delete, Key.DELETE, "delete one")
        if kind.near and (selected or (pair and pair[0].text is not None)):
            differ = self._doing(partial(fixes.differ, shell, findings), findings)
            yield Action(f"Dismiss: the cases only look alike{many}", differ)
        yield Action(
            f"Dismiss, with a reason{many}", self._doing(partial(fixes.dismiss_findings, shell, findings), findings)
        )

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
        chosen = await fixes.choose_filter(self.shell, self.shell.latest.case_table.result.cases, self.outline.filter)
        if chosen is not None:
            self.outline.filter, self.outline.selected = chosen, {}
            self._draw()
            self.rows.move(0)

    async def _reveal(self) -> None:
        self._revealed = await fixes.unveil(self.shell)
        self.page.rewrap()


def _cases_of(findings: list[Finding], result: Result) -> pl.Series:
    return finding_cases(findings, result.cases)
