"""Draws the pictures of the demo that the README and concepts.md show. It needs Chromium."""

import asyncio
import html
import os
import subprocess
import tempfile
from pathlib import Path

from workbench.cli.demo import build_demo
from workbench.tui.app import Workbench
from workbench.tui.snapshot_source import SnapshotSource

DOCS = Path(__file__).resolve().parent
COLUMNS, ROWS = 124, 30
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 36
# The column and row of each number that concepts.md explains. They stand in the margins.
NUMBERS = [(-2, 0), (COLUMNS + 1, 0), (-2, 1.1), (-2, 2.3), (-2, 6), (-2, 20), (-2, ROWS - 1)]


async def capture(suite):
    """The Diff pane, without and with the menu."""
    source = SnapshotSource(suite)
    try:
        async with Workbench(source).run_test(size=(COLUMNS, ROWS)) as pilot, asyncio.timeout(120):

            async def showing(*words):
                while True:
                    lines = pilot.app.screen._compositor.render_strips()
                    if all(any(word in line.text for line in lines) for word in words):
                        return lines
                    await pilot.pause(0.2)

            await showing("FAIL", "Rules", "Hygiene !")
            await pilot.press("2")
            diff = await showing("if undone", "decided by", "Let questions")
            await pilot.press("full_stop")
            return diff, await showing("Actions", "Undo the edit")
    finally:
        source.close()


def place(column, row):
    return f"left:{MARGIN + column * CELL_WIDTH}px;top:{CELL_HEIGHT + row * CELL_HEIGHT}px"


def page(lines, numbers):
    parts = []
    for row, line in enumerate(lines):
        cells = [(letter, segment.style) for segment in line for letter in segment.text]
        for column, (letter, style) in enumerate(cells):
            parts.append(f'<span style="{place(column, row)};{style.get_html_style()}">{html.escape(letter)}</span>')
    parts += [f'<b style="{place(*at)}">{number}</b>' for number, at in enumerate(numbers, 1)]
    return f"""<meta charset="utf-8"><style>
        body {{ background: #333; font: 15px/{CELL_HEIGHT}px "DejaVu Sans Mono", monospace; }}
        span {{ position: absolute; width: {CELL_WIDTH}px; height: {CELL_HEIGHT}px; }}
        b {{ position: absolute; width: 22px; margin: -2px -7px; line-height: 22px; text-align: center;
             border-radius: 50%; background: #ffd43b; }}
        </style>{"".join(parts)}"""


def draw(name, lines, numbers=()):
    Path("screen.html").write_text(page(lines, numbers))
    size = f"--window-size={COLUMNS * CELL_WIDTH + 2 * MARGIN},{(ROWS + 2) * CELL_HEIGHT}"
    flags = ["--headless", "--no-sandbox", "--hide-scrollbars", "--force-device-scale-factor=1.5", size]
    subprocess.run(["chromium", *flags, f"--screenshot={DOCS / name}", "screen.html"], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        build_demo(Path.cwd())
        diff, menu = asyncio.run(capture(Path("thresholds/tickets.toml").resolve()))
        draw("screen.png", diff, NUMBERS)
        draw("screen-menu.png", menu)
