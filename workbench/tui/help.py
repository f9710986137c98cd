"""The help dialog, which is made from the tables of keys and of panes."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from textual.content import Content

from workbench.tui.dialogs import TextDialog
from workbench.tui.keys import MOVING, Key
from workbench.tui.panes import Pane
from workbench.tui.text import fit, hanging, key_name, labelled, sections, toned
from workbench.tui.view import View

_SIGNS = "✓ passes or was fixed   ✗ fails or broke   ~ changed   ? undecided   – skipped   · only reported"
_WORDS = (
    ("candidate", "The system with your change"),
    ("baseline", "The system that users have today"),
    ("dev", "The cases that you may read and tune on"),
    ("holdout", "The cases that the verdict rests on. Their text is veiled, so that nobody tunes on them"),
    ("82% ▲18", "The share of cases with every field right, and the points gained since the baseline"),
    ("ledger", "The record of decisions, of changes to the gate, and of who read the holdout"),
)
_TWO_COLUMNS = 130


def key_table() -> list[tuple[str, str]]:
    return [*MOVING, *((key_name(key.binding), key.meaning) for key in Key)]


def _places(views: Mapping[Pane, Sequence[View]], width: int) -> list[Content]:
    lines = []
    for digit, (pane, offered) in enumerate(views.items(), 1):
        for view in offered:
            name = fit(f"{digit} {pane.title}" if view is offered[0] else "", 13)
            title = fit(view.title if len(offered) > 1 else "", 16)
            lines += hanging(toned(name, "accent") + toned(title), toned(view.about, "muted"), width)
    return lines


def help_dialog(views: Mapping[Pane, Sequence[View]]) -> TextDialog:
    def keys(width: int) -> list[Content]:
        return sections({"Keys": labelled(key_table(), width, "accent")})

    def the_rest(width: int) -> list[Content]:
        return sections(
            {
                "Panes and their views": _places(views, width),
                "Words": labelled(_WORDS, width, "accent"),
                "Signs": hanging(Content(), toned(_SIGNS), width),
            }
        )

    def lay_out(width: int) -> list[Content]:
        if width < _TWO_COLUMNS:
            return [*keys(width), Content(), *the_rest(width)]
        left = width * 45 // 100
        pairs = zip_longest(keys(left - 3), the_rest(width - left), fillvalue=Content())
        return [one.truncate(left, pad=True) + other for one, other in pairs]

    return TextDialog("Help", lay_out, width=156)
