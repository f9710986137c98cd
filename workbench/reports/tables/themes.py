"""The table of themes."""

from workbench.reports.tables.table import ESSENTIAL, EXTRA, Cell, Table, TableColumn, Tone, bar
from workbench.result.themes import Outcome, Theme

OPPOSITES = {"broken": "fixed", "fixed": "broken"}


def share_words(share: float) -> str:
    """A share that is not 0 or 1 never prints as if it were."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def _tone(theme: Theme) -> Tone:
    return "good" if theme.outcome == "fixed" else "bad"


def theme_table(outcome: Outcome | None = None) -> Table[Theme]:
    """With no `outcome`, the table may hold themes of any, and each row says which."""

    def counted(theme: Theme) -> Cell:
        if outcome:
            return Cell(f"{theme.inside:,} of {theme.cases:,}", _tone(theme))
        return Cell(f"{theme.inside:,} of its {theme.cases:,} {theme.outcome}", _tone(theme))

    def opposite(theme: Theme) -> str:
        return f"{theme.opposite:,}" if outcome and theme.opposite else ""

    inside_title = "share" if outcome else "rate"
    outside_title = "elsewhere" if outcome else "rate elsewhere"
    return [
        TableColumn("theme", lambda theme: theme.title, priority=ESSENTIAL, most=60),
        TableColumn(outcome or "cases", counted, "number", ESSENTIAL),
        TableColumn(inside_title, lambda theme: share_words(theme.share_inside), "number", ESSENTIAL),
        TableColumn("", lambda theme: Cell(bar(theme.share_inside), _tone(theme)), "bar", EXTRA + 1, only="screen"),
        TableColumn(outside_title, lambda theme: share_words(theme.share_outside), "number"),
        TableColumn(OPPOSITES.get(outcome or "", ""), opposite, "number", EXTRA),
        TableColumn("filter", lambda theme: theme.where, "text", only="report", quoted=True),
    ]
