"""Draws screen.png, the sample's Diff pane with the numbers that concepts.md explains. It needs Chromium."""

import asyncio
import html
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from workbench.tui.app import Workbench
from workbench.tui.snapshot_source import SnapshotSource

DOCS = Path(__file__).resolve().parent
COLUMNS, ROWS = 132, 24
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 36
# The column and row of each number. Most stand in the margin.
NUMBERS = [(-2, 0), (72, 1), (-2, 2), (-2, 5), (COLUMNS + 1, 4), (-2, ROWS - 1)]


async def capture(suite):
    source = SnapshotSource(suite)
    try:
        async with Workbench(source).run_test(size=(COLUMNS, ROWS)) as pilot, asyncio.timeout(60):
            for awaited in ("FAIL", "if undone", "decided by"):
                while awaited not in " ".join(line.text for line in pilot.app.screen._compositor.render_strips()):
                    await pilot.pause(0.2)
                await pilot.press("2")
            return pilot.app.screen._compositor.render_strips()
    finally:
        source.close()


def place(column, row):
    return f"left:{MARGIN + column * CELL_WIDTH}px;top:{CELL_HEIGHT + row * CELL_HEIGHT}px"


def page(lines):
    parts = []
    for row, line in enumerate(lines):
        cells = [(letter, segment.style) for segment in line for letter in segment.text]
        for column, (letter, style) in enumerate(cells):
            parts.append(f'<span style="{place(column, row)};{style.get_html_style()}">{html.escape(letter)}</span>')
    parts += [f'<b style="{place(*at)}">{number}</b>' for number, at in enumerate(NUMBERS, 1)]
    return f"""<meta charset="utf-8"><style>
        body {{ background: #333; font: 15px/{CELL_HEIGHT}px "DejaVu Sans Mono", monospace; }}
        span {{ position: absolute; width: {CELL_WIDTH}px; height: {CELL_HEIGHT}px; }}
        b {{ position: absolute; width: 22px; margin: -2px -7px; line-height: 22px; text-align: center;
             border-radius: 50%; background: #ffd43b; }}
        </style>{"".join(parts)}"""


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name in ("cases", "candidates", "thresholds"):
            shutil.copytree(DOCS.parent / name, Path(folder, name))
        os.chdir(folder)
        Path("screen.html").write_text(page(asyncio.run(capture(Path("thresholds/tickets.toml").resolve()))))
        size = f"--window-size={COLUMNS * CELL_WIDTH + 2 * MARGIN},{(ROWS + 2) * CELL_HEIGHT}"
        flags = ["--headless", "--no-sandbox", "--hide-scrollbars", "--force-device-scale-factor=1.5", size]
        subprocess.run(["chromium", *flags, f"--screenshot={DOCS / 'screen.png'}", "screen.html"], check=True)
