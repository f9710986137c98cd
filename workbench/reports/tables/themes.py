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


def _counted(theme: Theme) -> str:
    return f"{theme.inside:,} of {theme.cases:,}"


def theme_table(outcome: Outcome | None = None) -> Table[Theme]:
    """With no `outcome`, the table may hold themes of any, and each row says which."""

    def counted(theme: Theme) -> Cell:
        return Cell(
            _counted(theme) if outcome else f"{theme.inside:,} of its {theme.cases:,} {theme.outcome}", _tone(theme)
        )

    def opposite(theme: Theme) -> str:
        return f"{theme.opposite:,}" if outcome and theme.opposite else ""

    return [
        TableColumn("theme", lambda theme: theme.title, priority=ESSENTIAL, most=60),
        TableColumn(outcome or "cases", counted, "number", ESSENTIAL),
        TableColumn("share" if outcome else "rate", lambda theme: share_words(theme.share_inside), "number", ESSENTIAL),
        TableColumn("", lambda theme: Cell(bar(theme.share_inside), _tone(theme)), "bar", EXTRA + 1, only="screen"),
        TableColumn(
            "elsewhere" if outcome else "rate elsewhere", lambda theme: share_words(theme.share_outside), "number"
        ),
        TableColumn(OPPOSITES.get(outcome or "", ""), opposite, "number", EXTRA),
        TableColumn("filter", lambda theme: theme.where, "text", only="report", quoted=True),
    ]
