"""The audit of the splits: findings by kind, each with what to do about it."""

from collections.abc import Sequence
from typing import ClassVar

import polars as pl
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from workbench.base.words import one_line, some
from workbench.cases.model import Cases
from workbench.editing.audit import Audit, audit, set_findings
from workbench.hygiene.finding import FIX_WORDS, KINDS, Finding, heading, targets_of
from workbench.ledger.file import Entry
from workbench.live.snapshot import Snapshot
from workbench.reports.hygiene import holdout_use, summary
from workbench.result.result import Result
from workbench.systems.source import Job
from workbench.tui.panes.base import Pane
from workbench.tui.text import toned
from workbench.tui.widgets.columns import Cell, Column, Row, Span
from workbench.tui.widgets.page import Page
from workbench.tui.widgets.rows import Rows

AT_EACH_RUN, UNASKED = 20_000, 50_000
"""While the pane is hidden, a set of up to so many cases is audited after each run, or when the cases change."""
_FOLDED = 4
_DISMISSED = "dismissed"
_BY_HAND = {
    "disputed": "shows the case and both labels, to settle it",
    "fresh_cases": "adds a holdout case",
    "thin_label": "adds a holdout case with this label",
}
"""What `f` does for the kinds that have no fix in bulk."""

Line = tuple[str, list[Finding], bool]
"""A kind, the findings that the keys act on, and whether this is the kind's heading."""


class HygienePane(Pane):
    DEFAULT_CSS = "HygienePane { & > Rows { height: 1fr; } & > Page { height: 7; } }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "fix", "fix", tooltip="Fix the finding, or on a heading all of its kind"),
        Binding("x", "dismiss", "dismiss", tooltip="Dismiss the finding, or all of its kind, with a reason"),
        Binding("b", "second", "second label", tooltip="Ask for second, blind labels"),
        Binding("space", "fold", "List all findings of this kind, or only the first", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.rows, self.page = Rows(enter="cases", classes="box"), Page(classes="box")
        self.page.can_focus = False
        self.audit: Audit | None = None
        self.lines: list[Line] = []
        self._groups: dict[str, list[Finding]] = {}
        self._open: set[str] = set()
        self._told: list[Content] = []
        """What the last key did, shown until the next."""
        self._asked: tuple[Result, Cases, list[Entry]] | None = None
        self._known: tuple[Cases, object, list[Finding]] | None = None

    def compose(self) -> ComposeResult:
        yield from (self.rows, self.page)

    def follow(self, result: Result) -> None:
        size, asked = len(result.cases), self._asked
        same_cases = asked and asked[0].provenance.cases == result.provenance.cases
        if size <= AT_EACH_RUN or (size <= UNASKED and not same_cases):
            self._start(result)

    def badge(self, result: Result) -> Cell | None:
        if not (self.audit and self.audit.findings):
            return None
        grave = self.audit.grave
        return Cell(f"✗{grave:,}", "bad") if grave else Cell(f"!{len(self._groups.keys() - {_DISMISSED})}", "warn")

    def show(self, result: Result, snapshot: Snapshot) -> None:
        self._start(result)
        self._draw()

    def _start(self, result: Result) -> None:
        session = self.shell.session
        if session is None or (self._asked and self._asked[0] is result):
            return
        assert session.snapshot.run
        cases, ledger = session.snapshot.run.cases, session.snapshot.run.ledger
        self._asked = result, cases, ledger

        def work(job: Job) -> Audit:
            if not (self._known and self._known[0] is cases and self._known[1] == result.suite.spec):
                self._known = cases, result.suite.spec, set_findings(result.suite, cases)
            return audit(result.suite, cases, ledger, result, self._known[2])

        self.start("audit", work, self._take)

    def _take(self, found: Audit) -> None:
        if found != self.audit:
            self.audit, self._groups = found, found.by_kind()
            if found.dismissed:
                self._groups[_DISMISSED] = [
                    Finding(each.kind, each.cases, f"{each.message}: {why}") for each, why in found.dismissed
                ]
            self._draw()
            self.shell.refresh_tabs()

    def _draw(self) -> None:
        self.lines = []
        for kind, found in self._groups.items():
            listed = found if kind in self._open else found[: 0 if kind == _DISMISSED else _FOLDED]
            self.lines += [(kind, found, True), *((kind, [each], False) for each in listed)]
        empty = (
            "Nothing found" if self.audit else "Auditing…" if self.shell.session else "A saved run has no text to audit"
        )
        if self.audit:
            self.rows.border_title, self.rows.border_subtitle = (
                toned(summary(self.audit)),
                toned(holdout_use(self.audit)),
            )
        self.rows.show([Column("", 1, flex=1)], len(self.lines), self._fetch, empty=empty)
        self.on_rows_highlighted()

    def _fetch(self, start: int, stop: int) -> Sequence[Row]:
        return [
            self._heading(kind, found) if is_heading else [f"  {found[0].message}"]
            for kind, found, is_heading in self.lines[start:stop]
        ]

    def _heading(self, kind: str, found: list[Finding]) -> Span:
        size = len(found)
        folded = " · Space lists all" if kind not in self._open and (size > _FOLDED or kind == _DISMISSED) else ""
        if kind == _DISMISSED:
            return Span(f"– Dismissed: {size:,}{folded}")
        return Span(heading(found) + folded, "bad" if KINDS[kind].grave else "warn")

    @property
    def chosen(self) -> list[Finding]:
        """The findings under the cursor, unless they are dismissed."""
        return self.lines[self.rows.cursor][1] if self.lines and self.lines[self.rows.cursor][0] in KINDS else []

    def on_rows_highlighted(self) -> None:
        lines: list[Content] = []
        if self.lines:
            name, found, is_heading = self.lines[self.rows.cursor]
            lines += [] if is_heading else [toned(one_line(found[0].message, 1000))]
            if kind := KINDS.get(name):
                lines.append(toned(kind.advice, "muted"))
                keys = {"f": _BY_HAND.get(name, ""), "Enter": "lists the cases", "x": "dismisses"}
                if kind.fix and found[0].targets:
                    keys["f"] = f"{FIX_WORDS[kind.fix]}: {'all' if is_heading else some(targets_of(found), 2)}"
                told = (toned(f"{key} ", "accent") + toned(does) for key, does in keys.items() if does)
                lines.append(Content(" · ").join(told))
        self.page.display = bool(self._told or lines)
        self.page.show(self._told or lines)
        self.refresh_bindings()

    def on_key(self) -> None:
        self._tell([])

    def _tell(self, lines: list[Content]) -> None:
        if lines != self._told:
            self._told = lines
            self.on_rows_highlighted()

    def on_rows_selected(self) -> None:
        if not self.lines:
            return
        found = self.lines[self.rows.cursor][1]
        ids = [id for each in found for id in each.cases]
        labels = [each.label for each in found if not each.cases and each.label]

        def pick(result: Result) -> pl.Series:
            meta = result.cases.meta
            if ids:
                places = meta["id"].replace_strict(list(dict.fromkeys(ids)), range(len(set(ids))), default=None)
                return places.arg_sort(nulls_last=True).head(places.count())
            return result.cases.kind().having(meta["label"], labels) if labels else meta["holdout"]

        self.shell.show_cases(KINDS[found[0].kind].title, pick)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        chosen = self.chosen
        return {
            "fix": bool(chosen and (chosen[0].targets or chosen[0].kind in _BY_HAND)),
            "dismiss": bool(chosen),
            "second": self.audit is not None,
        }.get(action, True)

    def action_fold(self) -> None:
        if self.lines:
            kind = self.lines[self.rows.cursor][0]
            self._open ^= {kind}
            self._draw()
            self.rows.move(next(at for at, line in enumerate(self.lines) if line[0] == kind))

    def _do(self, name: str, findings: list[Finding]) -> None:
        async def do() -> None:
            # Imported at the first key, since every start of the screen loads this pane.
            from workbench.tui.hygiene import fixes

            if done := await getattr(fixes, name)(self.shell, findings):
                self._tell([toned(f"✓ {done.message} z undoes it.", "good"), *(toned(n, "warn") for n in done.details)])

        self.shell.attempt(do)

    def action_fix(self) -> None:
        self._do("fix", self.chosen)

    def action_dismiss(self) -> None:
        self._do("dismiss", self.chosen)

    def action_second(self) -> None:
        self._do("ask_second", self.chosen)
