"""The dialog that chooses a filter. There may be thousands, so typing narrows them."""

from collections.abc import Mapping
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from workbench.tui.cases.filters import ListFilter
from workbench.tui.dialogs import Dialog
from workbench.tui.text import toned, widest
from workbench.tui.widgets.rows import Cell, Column, Row, Rows


class FilterPicker(Dialog[dict[str, ListFilter]]):
    """Gives the active filters, by kind. Choosing an active filter turns it off."""

    DEFAULT_CSS = "FilterPicker #typed { height: 1; margin: 0 1 1 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"step({rows})") for key, rows in (("down", 1), ("up", -1), ("pagedown", 10), ("pageup", -10))
    ]

    def __init__(self, offered: list[ListFilter], active: Mapping[str, ListFilter], title: str = "Show only") -> None:
        super().__init__(title, keys="↑↓ move · Enter chooses · Esc cancels")
        self._offered = self._listed = offered
        self._active, self._typed = active, ""
        self._line, self._rows = Static(id="typed"), Rows()
        self._rows.can_focus = False  # or it would take j, k and g for moves

    def body(self) -> ComposeResult:
        yield from (self._line, self._rows)

    def on_mount(self) -> None:
        self._rows.styles.height = max(1, min(len(self._offered), self.app.size.height // 2))
        self._narrow("")

    def _holds(self, option: ListFilter) -> bool:
        return option.kind in self._active and self._active[option.kind].words == option.words

    def _row(self, option: ListFilter) -> Row:
        if self._holds(option):
            return [Cell(f"● {option.words}", "accent"), Cell(f"{option.kind}: Enter lifts it", "accent")]
        return [f"  {option.words}", Cell(option.kind, "muted")]

    def _narrow(self, typed: str) -> None:
        self._typed, wanted = typed, typed.strip().casefold()
        matches = (option for option in self._offered if wanted in option.words.casefold())
        self._listed = listed = sorted(matches, key=lambda option: not option.words.casefold().startswith(wanted))
        self._line.update(toned(f"{typed}█") + toned(" type to narrow the list" if not typed else "", "muted"))
        self._rows.show(
            [Column("", widest((option.words for option in self._offered), 40) + 2), Column("", 1, flex=1)],
            len(listed),
            lambda start, stop: [*map(self._row, listed[start:stop])],
            cursor=next((at for at, option in enumerate(listed) if typed or not self._holds(option)), 0),
            empty="Nothing has these letters",
        )

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.stop()  # or the pane would get it too
            self.on_rows_selected()
        elif event.key == "backspace":
            self._narrow(self._typed[:-1])
        elif event.is_printable:
            event.stop()  # Typed just before Enter, a letter could otherwise reach the pane as a command.
            self._narrow(f"{self._typed}{event.character}")

    def action_step(self, rows: int) -> None:
        self._rows.action_step(rows, 0)

    def on_rows_selected(self) -> None:
        if self._listed and self.is_active:
            chosen = self._listed[self._rows.cursor]
            others = {kind: kept for kind, kept in self._active.items() if kind != chosen.kind}
            self.dismiss(others if self._holds(chosen) else others | {chosen.kind: chosen})
