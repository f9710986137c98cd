"""The remedies for the chosen findings. They decide both which keys work and which keys are shown."""

from textual.content import Content

from workbench.base.words import count
from workbench.hygiene.finding import FINDING_KINDS, FIX_WORDS, Finding
from workbench.tui.hygiene.pair_view import Pair
from workbench.tui.text import toned

KEYS = {"fix": "f", "take_label": "< >", "delete": "[ ]", "differ": "n", "dismiss": "x"}
"""By the name of the pane's action."""


def remedies(findings: list[Finding], pair: Pair | None, selected: bool) -> dict[str, str]:
    """Describes each action on offer. `pair` is given only if its text is shown, since nobody can judge it unseen."""
    if not findings:
        return {}
    kind, offered = FINDING_KINDS[findings[0].kind], {}
    many = f" ({count(len(findings), 'finding')})" if len(findings) > 1 else ""
    if kind.fix and findings[0].targets:
        offered["fix"] = FIX_WORDS[kind.fix] + many
    elif kind.by_hand:
        offered["fix"] = kind.by_hand
    if pair and not selected:
        if pair[0].label != pair[1].label:
            offered["take_label"] = "take the left or right label"
        offered["delete"] = "delete left or right"
    if kind.near and (pair or selected):
        offered["differ"] = "they differ"
    return offered | {"dismiss": f"dismiss{many}"}


def remedy_line(offered: dict[str, str]) -> Content:
    return Content(" · ").join(toned(f"{KEYS[action]} ", "accent") + toned(does) for action, does in offered.items())
