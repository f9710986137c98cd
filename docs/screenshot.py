"""Draws the manual's pictures of the demo, by pressing the keys that the pages name. `make screenshots` runs it."""

import asyncio
import html
import tempfile
from contextlib import asynccontextmanager, chdir
from pathlib import Path

from rich.segment import Segment

from workbench.cli.demo import build_demo
from workbench.tui.app import Workbench
from workbench.tui.snapshot_source import SnapshotSource

PICTURES = Path(__file__).resolve().parent / "pictures"
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 18, 9
SMALL, LARGE = (100, 24), (124, 30)
# The column and row of each number that concepts.md explains. They stand in the margins.
NUMBERS = [(-2, 0), (LARGE[0] + 1, 0), (-2, 1.15), (-2, 2.35), (-2, 6), (-2, 20), (-2, LARGE[1] - 1)]


def shapes_of(segment, x, y):
    """The background and the text of a run of cells. The text is stretched to fit them, whatever the font."""
    style, width = segment.style, segment.cell_length * CELL_WIDTH
    ink, paper = style.color.get_truecolor().hex if style.color else "#ddd", style.bgcolor.get_truecolor().hex
    if style.reverse:
        ink, paper = paper, ink
    background = f'<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{paper}"/>'
    if not segment.text.strip():
        return background, ""
    weight = ' font-weight="bold"' if style.bold else ""
    words = html.escape(segment.text).replace(" ", "\N{NO-BREAK SPACE}")
    return background, f'<text x="{x}" y="{y + 14}" textLength="{width}" fill="{ink}"{weight}>{words}</text>'


def badge(number, column, row):
    x, y = (column + 0.5) * CELL_WIDTH, round((row + 0.5) * CELL_HEIGHT)
    circle = f'<circle cx="{x}" cy="{y}" r="10" fill="#ffd43b"/>'
    return f'{circle}<text x="{x}" y="{y + 5}" text-anchor="middle" font-weight="bold">{number}</text>'


def picture(lines, numbers):
    backgrounds, texts = [], []
    for row, line in enumerate(lines):
        x = 0
        for segment in Segment.simplify(line):
            background, text = shapes_of(segment, x, row * CELL_HEIGHT)
            backgrounds.append(background)
            texts.append(text)
            x += segment.cell_length * CELL_WIDTH
    badges = [badge(number, *place) for number, place in enumerate(numbers, 1)]
    side = 4 * MARGIN if numbers else MARGIN
    width, height = lines[0].cell_length * CELL_WIDTH + 2 * side, len(lines) * CELL_HEIGHT + 2 * MARGIN
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}" font-size="15" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">\n'
        f'<rect width="{width}" height="{height}" rx="6" fill="#333"/><g transform="translate({side} {MARGIN})">\n'
        f'<g shape-rendering="crispEdges">{"".join(backgrounds)}</g>\n{"".join(texts + badges)}\n</g></svg>\n'
    )


class Camera:
    def __init__(self, pilot):
        self.pilot, self.press = pilot, pilot.press

    def lines(self):
        return self.pilot.app.screen._compositor.render_strips()

    async def wait_for(self, *words):
        """Waits until the screen shows these words, and has stopped changing."""
        before = None
        for _ in range(60):
            text = "\n".join(line.text for line in self.lines())
            if text == before and all(word in text for word in words):
                return
            before = text
            await self.pilot.pause(1)
        raise TimeoutError(f"The screen never showed {words}:\n{text}")

    async def shoot(self, name, *words, rows=None, numbers=()):
        """`rows` keeps only that many rows from the top."""
        await self.wait_for(*words)
        (PICTURES / f"{name}.svg").write_text(picture(self.lines()[:rows], numbers))


@asynccontextmanager
async def opened(suite, size):
    source = SnapshotSource(Path(f"thresholds/{suite}.toml").resolve())
    try:
        async with Workbench(source).run_test(size=size) as pilot:
            yield Camera(pilot)
    finally:
        source.close()


async def shoot_all():
    async with opened("escalation", SMALL) as camera:
        await camera.wait_for("FAIL")
        await camera.press("4")
        await camera.shoot("what-if", "━")
    async with opened("tickets", LARGE) as camera:
        await camera.wait_for("FAIL", "Rules", "Hygiene !")
        await camera.press("2")
        await camera.shoot("screen", "if undone", "decided by", numbers=NUMBERS)
        await camera.pilot.resize_terminal(*SMALL)
        await camera.shoot("loop-edit", "if undone", rows=19)
        await camera.press("full_stop")
        await camera.shoot("menu", "Actions")
        await camera.press("escape", "5", "a", *"Card declined")
        await camera.shoot("add-case", "Card declined", rows=17)
    async with opened("tickets", SMALL) as camera:
        await camera.shoot("loop-fail", "FAIL", "Rules", "Hygiene !", rows=8)
        await camera.press("F")
        await camera.shoot("loop-patch", "PASS with this patch")
        await camera.press("enter")
        await camera.wait_for("PASS  tickets")
        await camera.press("1")
        await camera.shoot("loop-pass", "PASS  tickets", "Hygiene !", rows=8)


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        build_demo(Path.cwd())
        asyncio.run(shoot_all())
