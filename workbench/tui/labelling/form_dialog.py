"""The box that the forms and the queue share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from workbench.base.errors import reportable
from workbench.base.words import one_line
from workbench.editing.editor import Done
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import Cells
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.background import Background
from workbench.tui.base_app import BaseApp
from workbench.tui.text import toned


class FormDialog(ModalScreen[Done | None]):
    """A box that fills a small terminal, with what was last done and the keys at its foot."""

    DEFAULT_CSS = """
    FormDialog {
        align: center middle;
        background: $background 60%;
        & > #box {
            width: 110; max-width: 100%; height: 100%; max-height: 28; padding: 0 1;
            background: $background; border: round $primary;
            border-title-color: $foreground; border-title-style: bold; border-subtitle-color: $foreground 80%;
        }
        #messages { height: auto; max-height: 5; }
    }
    """

    def __init__(self, editor: AsyncCaseEditor, snapshot: CaseSnapshot) -> None:
        super().__init__()
        self.editor = editor
        self.snapshot = snapshot
        self.box = Vertical(id="box")
        self.messages = Static(id="messages")
        self.has_said = False
        self.background = Background(self.call_later)

    @property
    def shell(self) -> BaseApp:
        return cast(BaseApp, self.app)

    def on_screen_resume(self) -> None:
        # An earlier notification would cover this dialog's messages.
        self.app.clear_notifications()

    def say(self, *lines: Content) -> None:
        self.has_said = bool(lines)
        self.messages.update(Content("\n").join(lines))

    def complain(self, error: BaseException) -> None:
        self.say(toned(f"✗ {reportable(error)}", "bad"))

    @contextmanager
    def complaining(self) -> Iterator[None]:
        """Shows any error in the dialog, so that what was typed stays."""
        try:
            yield
        except Exception as error:
            self.complain(error)

    @staticmethod
    def done_lines(done: Done) -> list[Content]:
        return [toned(f"✓ {done.message}", "good"), *(toned(f"  {note}", "warn") for note in done.details)]

    def receipt(self, cells: Cells, done: Done) -> list[Content]:
        """What was done to a case, with the text and label by which its author knows it."""
        label = one_line(cells.get(self.snapshot.cases.label_column or "") or "", 24)
        said = f" → {label}. {done.message}" if label else f". {done.message}"
        text = " ".join(cells.get(key) or "" for key in self.snapshot.checker.texts.columns)
        room = max(16, self.box.size.width - len(said) - 4)
        return self.done_lines(Done(f"“{one_line(text, room)}”{said}", done.ids, done.notes))
