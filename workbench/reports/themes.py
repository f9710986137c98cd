"""Themes in a report and in JSON."""

from collections.abc import Sequence
from typing import Any

from workbench.reports.layout import Block, Note, Section
from workbench.reports.tables.table import report_table
from workbench.reports.tables.themes import OPPOSITES, share_words, theme_table
from workbench.result.themes import Outcome, Theme

JSON_KEYS: dict[Outcome, str] = {"broken": "themes", "fixed": "fixed_themes", "failing": "failing_themes"}
_VERBS = {"broken": "broke", "fixed": "were fixed", "failing": "fail", "changed": "changed"}


def theme_sentence(theme: Theme) -> str:
    noun = "inputs" if theme.outcome == "changed" else "cases"
    inside = f"{share_words(theme.share_inside)} of such {noun} {_VERBS[theme.outcome]}"
    outside = share_words(theme.share_outside) if theme.outside else "none"
    return f"{theme.sentence}: {inside}, and {outside} of the others."


def theme_section(themes: Sequence[Theme], outcome: Outcome) -> Section:
    listed = [theme for theme in themes if theme.outcome == outcome]
    blocks: list[Block] = [report_table(theme_table(outcome), listed)] if listed else []
    if any(theme.leaves_out_holdout for theme in listed):
        blocks.append(Note("A theme of the input counts only the cases outside the holdout.", "dim"))
    return Section(f"What the {outcome} cases have in common", blocks)


def themes_data(themes: Sequence[Theme]) -> dict[str, list[dict[str, Any]]]:
    data = {}
    for outcome, key in JSON_KEYS.items():
        data[key] = [_data(theme) for theme in themes if theme.outcome == outcome]
    return data


def _data(theme: Theme) -> dict[str, Any]:
    data = {"title": theme.title, "where": theme.where, "cases": theme.cases, theme.outcome: theme.ids}
    if theme.outcome in OPPOSITES:
        data[OPPOSITES[theme.outcome]] = theme.opposite
    return data | {"sentence": theme.sentence, "share_inside": theme.share_inside, "share_outside": theme.share_outside}
