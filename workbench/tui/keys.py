"""The table of keys. Each has one meaning everywhere. The footer, help and the reference are all made from it."""

from collections.abc import Callable
from enum import Enum

from msgspec import Struct

_ON_A_CASE = "Put the cursor on a case first. 5 lists the cases, and its Unlabelled view has the queue."


class Key(Enum):
    """The footer lists keys in this order, and drops the last ones where it is narrow."""

    BACK = "escape", "back", "Go back, or clear", ""
    SAVE = "ctrl+s", "save", "Save a form or a what-if", "There is nothing to save here."
    UNDO_EDIT = (
        "u",
        "undo code edit",
        "Undo this edit to the code",
        "u undoes an edit to the code, on a case that the edit changed: 2 lists them. z takes back your last change.",
    )
    FIX = "F", "fix", "Find a patch that passes", ""
    REVEAL = "v", "reveal", "Reveal a holdout case", "Nothing here is hidden."
    OPEN = "enter", "open", "Open this row", ""
    TAKE_BACK = "z", "take back", "Take back my last change", ""
    ADD = "a", "add case", "Add a case", ""
    SEARCH = "slash", "search", "Search", "This view has nothing to search."
    FILTER = "f", "filter", "Filter", "This view has nothing to filter."
    EDIT = "e", "edit", "Edit this case or bound", "Put the cursor on a case or a bound first."
    LABEL = "l", "label", "Label this case", _ON_A_CASE
    MOVE = "m", "move", "Move it to another split", _ON_A_CASE
    DELETE = "d", "delete", "Delete this case or rule", _ON_A_CASE
    SELECT = "space", "select", "Select this row", "Rows cannot be selected in this view."
    SORT = "s", "sort", "Sort", "This view has a fixed order."
    CODE = "c", "$EDITOR", "Open this in $EDITOR", ""
    TRY = "t", "try", "Try an input", ""
    RUN = "r", "run again", "Run again, or approve a cost", ""
    COPY = "y", "copy", "Copy this case or the verdict", ""
    MENU = "full_stop", "actions", "List this row's actions", ""
    PALETTE = "ctrl+p", "commands", "Search every command", ""
    HELP = "question_mark", "help", "Help", ""
    QUIT = "q", "quit", "Quit", ""

    def __init__(self, binding: str, word: str, meaning: str, otherwise: str) -> None:
        self.binding = binding
        self.word = word
        self.meaning = meaning
        self.otherwise = otherwise
        """What to say when the key is pressed where no action has it."""


CURSOR_KEYS = frozenset(["up", "down", "j", "k", "g", "G", "home", "end", "pageup", "pagedown"])
VIEW_KEYS = frozenset(["left_square_bracket", "right_square_bracket"])
PANE_KEYS = frozenset("12345678")

MOVING = (
    ("1 to 8", "Go to a pane"),
    ("[ ]", "Previous and next view"),
    ("Tab", "Next part of the view"),
    ("↑ ↓", "Move (also j, k, g and G)"),
    ("← →", "Slide; Shift far, Ctrl fine"),
)


class Action(Struct, frozen=True):
    """Something that can be done now. The `.` menu and the palette list it, and its key does it."""

    title: str
    run: Callable[[], object]
    """A plain or async function. An error that it raises is shown to the user."""
    key: Key | None = None
    word: str = ""
    """The footer's word, where the key's own is too general."""
    obstacle: str = ""
    """Why it cannot be done. The action is then not listed, and its key says this."""
    in_footer: bool = True
    waits: bool = False
    """An analysis has yet to find what this acts on. `run` only starts that, and the key is kept until it ends."""


def refusal(key: Key, why: str) -> Action:
    """Has a key say why it does nothing here."""
    return Action("", lambda: None, key, obstacle=why)
