"""The Themes view of Diff: what the broken and the fixed cases have in common."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from textual.content import Content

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


def _examples(theme: Theme, result: Result) -> list[str]:
    readable = result.cases.ids.is_in(theme.ids[: 50 * _EXAMPLES]) & ~result.veiled
    views = CaseTable(result).views(readable.arg_true().head(_EXAMPLES))
    return [" ".join(view.text[:300].split()) for view in views]


def _details(theme: Theme, examples: list[str], width: int) -> list[Content]:
    lines = [toned(theme_sentence(theme))]
    for text in examples:
        lines += hanging(toned("· ", "muted"), toned(text), width)
    lines.append(toned(f"As a search: where {theme.where}", "muted"))
    return lines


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
        is_compared = result.gate.baseline_cases is not None
        which = "broken and the fixed" if is_compared else "failing"
        self.rows.set_heading(f"What the {which} cases have in common")
        reason = result.gate.evidence.incomparable
        empty = f"Nothing is compared, since {reason}." if reason else _NONE
        self.rows.show_table(theme_table(), themes, empty=empty)
        self.on_rows_highlighted()
        self.post_message(self.Computed())

    def on_rows_highlighted(self) -> None:
        theme: Theme | None = self.rows.item
        self.page.display = theme is not None
        if theme and self.shown:
            self.page.describe(theme.title, partial(_details, theme, _examples(theme, self.shown)))

    def actions(self) -> Iterator[Action]:
        yield from super().actions()
        theme: Theme | None = self.rows.item
        if theme:
            listed = partial(show_cases, self.shell, f"{theme.outcome}, {theme.title}", partial(_cases_of, theme))
            yield Action("List these cases", listed, Key.OPEN, "cases")
