"""The picker in a dialog of its own, for one label."""

from collections.abc import Sequence

from textual import events
from textual.app import ComposeResult

from workbench.editing.label_list import LabelEntry
from workbench.tui.dialogs import Dialog
from workbench.tui.labelling.picker import Picker, letter_of

_FRAME_ROWS = 4


class PickDialog(Dialog[str]):
    DEFAULT_CSS = "PickDialog > #box { width: 110; }"
    AUTO_FOCUS = ""

    def __init__(
        self,
        title: str,
        question: str,
        entries: Sequence[LabelEntry],
        message: str = "",
        likeliest: Sequence[str] = (),
        *,
        may_make: bool = True,
        typed: Sequence[events.Key] = (),
    ) -> None:
        """`may_make` allows a new label. The `typed` keys came before the dialog had opened."""
        super().__init__(title, message)
        self._typed = typed
        self._message_rows = len(message.splitlines()) + 2 if message else 0
        self.picker = Picker(may_make=may_make)
        self.picker.ask(question, entries, likeliest)

    def body(self) -> ComposeResult:
        yield self.picker

    def on_mount(self) -> None:
        room = self.app.size.height - _FRAME_ROWS - self._message_rows
        self.picker.styles.height = max(3, min(len(self.picker.entries) + 2, room))
        for event in self._typed:
            if event.key == "escape" and self.is_active:
                self.dismiss(None)
            self.on_key(event)

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape":
            return
        event.stop()
        if not self.is_active:
            return
        chosen = self.picker.press(event.key, letter_of(event))
        if chosen:
            self.dismiss(chosen[0])
