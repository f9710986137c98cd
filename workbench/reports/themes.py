"""Themes in a report and in JSON."""

from collections.abc import Sequence
from typing import Any

from workbench.reports.layout import ReportTable, Section
from workbench.result.themes import Outcome, Theme

JSON_KEYS: dict[Outcome, str] = {"broken": "themes", "fixed": "fixed_themes", "failing": "failing_themes"}
_OPPOSITES = {"broken": "fixed", "fixed": "broken"}
_VERBS = {"broken": "broke", "fixed": "were fixed", "failing": "fail", "changed": "changed"}


def share_words(share: float) -> str:
    """A share that is not 0 or 1 never prints as if it were."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:.1%}" if 0 < share < 0.1 else f"{share:.0%}"


def theme_sentence(theme: Theme) -> str:
    noun = "inputs" if theme.outcome == "changed" else "cases"
    inside = f"{share_words(theme.share_inside)} of such {noun} {_VERBS[theme.outcome]}"
    outside = share_words(theme.share_outside) if theme.outside else "none"
    return f"{theme.sentence}: {inside}, and {outside} of the others."


def theme_section(themes: Sequence[Theme], outcome: Outcome) -> Section:
    header = ("theme", outcome, "share", "elsewhere", _OPPOSITES.get(outcome, ""), "filter")
    rows = [
        [
            theme.title,
            f"{theme.inside:,} of {theme.cases:,}",
            share_words(theme.share_inside),
            share_words(theme.share_outside),
            f"{theme.opposite:,}" if theme.opposite else "",
            theme.where,
        ]
        for theme in themes
        if theme.outcome == outcome
    ]
    table = ReportTable(header, rows, numbers=(1, 2, 3, 4), quoted=(5,))
    return Section(f"What the {outcome} cases have in common", [table] if rows else [])


def themes_data(themes: Sequence[Theme]) -> dict[str, list[dict[str, Any]]]:
    return {key: [_data(it) for it in themes if it.outcome == outcome] for outcome, key in JSON_KEYS.items()}


def _data(theme: Theme) -> dict[str, Any]:
    data = {"title": theme.title, "where": theme.where, "cases": theme.cases, theme.outcome: theme.ids}
    if theme.outcome in _OPPOSITES:
        data[_OPPOSITES[theme.outcome]] = theme.opposite
    return data | {"sentence": theme.sentence, "share_inside": theme.share_inside, "share_outside": theme.share_outside}
