"""The Themes view of Diff: what the broken and the fixed cases have in common."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from workbench.reports.tables.themes import theme_table
from workbench.reports.themes import theme_sentence
from workbench.result.case_table import CaseTable
from workbench.result.result import Result
from workbench.result.themes import Theme
from workbench.systems.job import Job
from workbench.tui.cases.selection import show_cases
from workbench.tui.keys import Action, Key
from workbench.tui.text import hanging, toned
from workbench.tui.view import TableView

_EXAMPLES = 8
_NONE = "These cases have nothing in common beyond chance: no word, length, kind of character, column or label."


def _find(result: Result, job: Job) -> list[Theme]:
    # NumPy is slow to import, and the other views of Diff do not need it.
    from workbench.analysis.themes.find import result_themes

    return result_themes(result, check=job.check)


def _cases_of(theme: Theme, result: Result) -> pl.Series:
    return CaseTable(result).readable_first(result.cases.ids.is_in(theme.ids))


class ThemesView(TableView):
    title = "Themes"
    about = "What the broken and the fixed cases have in common"

    def show(self, result: Result) -> None:
        self.rows.clear("Looking for what these cases have in common…")
        self.page.display = False
        self.start("themes", partial(_find, result), partial(self._draw, result))

    def is_loading(self) -> bool:
        return self.busy("themes")

    def _draw(self, result: Result, themes: list[Theme]) -> None:
        compared = result.gate.baseline_cases is not None
        self.rows.set_heading(f"What the {'broken and the fixed' if compared else 'failing'} cases have in common")
        reason = result.gate.evidence.incomparable
        self.rows.show_table(theme_table(), themes, empty=f"Nothing is compared, since {reason}." if reason else _NONE)
        self.on_rows_highlighted()
        self.post_message(self.Computed())

    def on_rows_highlighted(self) -> None:
        theme: Theme | None = self.rows.item
        self.page.display = theme is not None
        if theme is None or self.shown is None:
            return
        cases = self.shown.cases
        readable = cases.ids.is_in(theme.ids[: 50 * _EXAMPLES]) & ~self.shown.veiled
        examples = CaseTable(self.shown).views(readable.arg_true().head(_EXAMPLES))
        sentence, search = toned(theme_sentence(theme)), toned(f"As a search: where {theme.where}", "muted")
        bullet, texts = toned("· ", "muted"), [toned(" ".join(view.text[:300].split())) for view in examples]
        self.page.describe(
            theme.title,
            lambda width: [sentence, *(it for text in texts for it in hanging(bullet, text, width)), search],
        )

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        theme: Theme | None = self.rows.item
        if theme:
            listed = partial(show_cases, self.shell, f"{theme.outcome}, {theme.title}", partial(_cases_of, theme))
            yield Action("List these cases", listed, Key.OPEN, "cases")
