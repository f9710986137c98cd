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
    ("holdout", "The cases that the verdict rests on. Their text is hidden, so that nobody tunes on them"),
    ("82% ▲18", "The share of cases with every field right, and the points gained since the baseline"),
    ("ledger", "The record of decisions, of changes to the gate, and of who read the holdout"),
)
_FIRST = (Key.OPEN, Key.BACK, Key.MENU, Key.PALETTE, Key.SEARCH, Key.FILTER, Key.SORT, Key.SELECT)
"""With the keys that move, these make the first column. Those that change something make the second."""


def key_table() -> list[tuple[str, str]]:
    keys = dict.fromkeys([*_FIRST, *Key])
    return [*MOVING, *((key_name(key.binding), key.meaning) for key in keys)]


def _keys(width: int) -> list[Content]:
    keys = key_table()
    middle = (len(keys) + 1) // 2
    half = width // 2
    first_column = labelled(keys[:middle], half - 1, "accent")
    second_column = labelled(keys[middle:], width - half, "accent")
    rows = zip_longest(first_column, second_column, fillvalue=Content())
    return [left.truncate(half, pad=True) + right for left, right in rows]


def _places(views: Mapping[Pane, Sequence[View]], width: int) -> list[Content]:
    lines = []
    for digit, (pane, offered) in enumerate(views.items(), 1):
        for view in offered:
            pane_name = f"{digit} {pane.title}" if view is offered[0] else ""
            view_name = view.title if len(offered) > 1 else ""
            head = toned(fit(pane_name, 13), "accent") + toned(fit(view_name, 16))
            lines += hanging(head, toned(view.about, "muted"), width)
    return lines


def help_dialog(views: Mapping[Pane, Sequence[View]]) -> TextDialog:
    def lay_out(width: int) -> list[Content]:
        return sections(
            {
                "": _keys(width),
                "Panes and their views": _places(views, width),
                "Words": labelled(_WORDS, width, "accent"),
                "Signs": hanging(Content(), toned(_SIGNS), width),
            }
        )

    return TextDialog("Help", lay_out, width=104)
