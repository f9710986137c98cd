"""The text of every view and dialog, in a small and a large terminal. `make snapshots` rewrites the files."""

import os
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.screen.tour import TOURS
from workbench.base.version import __version__
from workbench.cli.demo import build_demo

SNAPSHOTS = Path(__file__).with_name("snapshots")
LARGE, SMALL = (160, 50), (80, 24)
# Hashes, dates and times differ from run to run.
_HASH, _TIME, _DATE = (
    r"\b[0-9a-f]{7}(?:[0-9a-f]{5})?\b",
    r"\d{4}-\d\d-\d\d(?:T[\d:+]+)?|\b\d\d:\d\d ",
    r"\b(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec) \d\d\b",
)
_COVERED_TIME = r"(?<=▌)\d(?=╭─ Decide)"  # The dialog hides all but the hour's first digit.
VARYING = re.compile("|".join([_HASH, _TIME, _COVERED_TIME, _DATE, re.escape(__version__)]))
TIME_TAKEN = re.compile(r"(\S+ saved, )?[\d.]+ m?s $")


def steady_text(seen):
    lines = [VARYING.sub(lambda found: "#" * len(found[0]), TIME_TAKEN.sub("", line)) for line in seen.lines]
    return "".join(f"{line.rstrip()}\n" for line in lines)


@pytest.mark.parametrize("tour", TOURS, ids=lambda tour: tour.__name__)
async def test_each_view_looks_as_it_did(project, screen, tour):
    build_demo(project.root, datetime(2026, 1, 15, 12, tzinfo=UTC))
    shown = {}
    async with screen(tour.__name__, SMALL) as seen:
        async for stop in tour(seen):
            shown[stop] = ""
            await seen.settles()
            for size in (LARGE, SMALL):
                await seen.resize(size)
                await seen.settles()
                shown[stop] = f"{size[0]}x{size[1]}\n{steady_text(seen)}\n{shown[stop]}"

    if os.environ.get("UPDATE_SNAPSHOTS"):
        for stop, text in shown.items():
            (SNAPSHOTS / f"{stop}.txt").write_text(text)
    for stop, text in shown.items():
        assert text == (SNAPSHOTS / f"{stop}.txt").read_text(), f"{stop} has changed. If that is meant: make snapshots"
