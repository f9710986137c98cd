import asyncio
import time

import pytest
from textual.app import App


class Host(App):
    """Shows one widget, and keeps what reaches the app from it."""

    BINDINGS = (("1", "digit"),)

    def __init__(self, widget):
        super().__init__()
        self.widget = widget
        self.heard = []

    def compose(self):
        yield self.widget

    def action_digit(self):
        self.heard.append("digit")

    def on_rows_highlighted(self, message):
        self.heard.append(("at", message.row, message.column))

    def on_rows_selected(self, message):
        self.heard.append(("open", message.row, message.column))

    @property
    def lines(self):
        return [strip.text for strip in self.widget.render_lines(self.widget.size.region)]

    async def until(self, holds):
        """Pilot does not wait for what is done on a timer, such as a resize."""
        deadline = time.monotonic() + 20
        while not holds():
            assert time.monotonic() < deadline, "\n".join(self.lines)
            await asyncio.sleep(0.01)


@pytest.fixture
def host():
    return Host
