"""Walks through every view and dialog. Each tour starts the app once, and yields a name at each stop."""

import csv
import json
from pathlib import Path

import msgspec

from workbench.editing.queue import QUEUE_FORMAT, QueueItem
from workbench.tui.dialogs import Form
from workbench.tui.labelling.browser import Browser
from workbench.tui.labelling.page import PageDialog
from workbench.tui.labelling.queue import QueueDialog


async def tickets(seen):
    yield "gate"
    await seen.press("e")
    await seen.until(lambda: "built in" in seen.toasts)
    await seen.press("escape", "j", "e")
    await seen.sees("Bounds of")
    yield "bounds-form"
    await seen.press("escape", "G", "k", "k", "enter")
    yield "cases-of-a-requirement"
    await seen.press("escape", "g", "right_square_bracket")
    yield "confusions"
    await seen.press("2")
    yield "diff"
    for key, name in {
        "full_stop": "menu",
        "u": "patch",
        "enter": "case",
        "ctrl+p": "palette",
        "question_mark": "help",
    }.items():
        await seen.press(key)
        await seen.until(lambda: seen.app.screen is not seen.app.main)
        yield name
        await seen.press("escape")
    await seen.press("F")
    await seen.sees("with this patch")
    yield "fix"
    await seen.press("escape")
    for name in ("by-edit", "themes", "traffic", "rewordings"):
        await seen.press("right_square_bracket")
        yield name
    await seen.press("3")
    yield "must-pass"
    await seen.press("4")
    yield "what-if-bounds"
    await seen.press("5")
    yield "cases"
    dialogs = {
        "f": "filter",
        "a": "add-form",
        "e": "edit-form",
        "l": "label-picker",
        "m": "move",
        "d": "delete",
        "t": "try-form",
    }
    for key, name in dialogs.items():
        await seen.press(key)
        await seen.until(lambda: seen.app.screen is not seen.app.main)
        yield name
        await seen.press("escape")
    await seen.press("G", "v")
    await seen.sees("For review")
    yield "reveal"
    await seen.press("escape")
    for name in ("unlabelled", "labels", "suspects"):
        await seen.press("right_square_bracket")
        yield name
    await seen.choose("Label the queue")
    await seen.until(lambda: seen.app.screen is not seen.app.main)
    yield "queue"
    await seen.press("escape")
    await seen.until(lambda: seen.app.screen is seen.app.main)
    await seen.press("6")
    yield "hygiene"
    await seen.press("right_square_bracket")
    yield "holdout-size"
    await seen.press("7")
    yield "history"
    await seen.choose("Record a release decision")
    await seen.sees("Decide on")
    yield "decide"
    await seen.press("escape")
    await seen.choose("Read this run's")
    await seen.sees("Origin")
    yield "about"
    await seen.press("escape", "8")
    await seen.sees("[ Rules")
    yield "rules"
    await seen.press("right_square_bracket")
    yield "suggestions"
    async for stop in labelling(seen):
        yield stop


async def labelling(seen):
    """Pages and groups need a suite with one label for each row, and a longer queue than the demo has."""
    suite = Path("thresholds/tickets.toml")
    with_one_label = suite.read_text().replace('also = ["priority"]', "also = []").split("# The costly error")[0]
    with Path("cases/tickets-traffic.csv").open(newline="") as traffic:
        items = [QueueItem(QUEUE_FORMAT, f"c{at:012x}", row) for at, row in enumerate(csv.DictReader(traffic))]
    suite.with_suffix(".queue.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(items))
    suite.write_text(with_one_label)
    await seen.until(lambda: not seen.app.latest.result.suite.spec.also)
    await seen.view("5", "Unlabelled")
    await seen.settles()
    jobs = {
        "Label dev a page": ("queue-page", PageDialog),
        "Label dev a row": ("queue-card", QueueDialog),
        "Find more labels": ("queue-groups", Browser),
        "See labels that overlap": ("queue-overlaps", Browser),
        "See each label's progress": ("queue-progress", Browser),
        "Share the work": ("queue-share", Form),
        "Import": ("queue-import", Form),
    }
    for title, (name, dialog) in jobs.items():
        await seen.choose(title)
        await seen.until(lambda dialog=dialog: isinstance(seen.app.screen, dialog))
        if name == "queue-share":
            await seen.press("ctrl+u")  # It starts with the name that git has on this machine.
        yield name
        await seen.press("escape")
        await seen.until(lambda: seen.app.screen is seen.app.main)
        await seen.settles()


async def escalation(seen):
    yield "scored-gate"
    await seen.press("4")
    await seen.settles()
    await seen.press("shift+left")
    yield "what-if"
    for name in ("what-if-answers", "what-if-plots"):
        await seen.press("right_square_bracket")
        yield name
    await seen.press("ctrl+s")
    await seen.sees("Save to")
    yield "what-if-save"
    await seen.press(*"ok", "enter", *"me", "enter")
    await seen.until(lambda: seen.app.latest.result.suite.spec.score.threshold == 0.4)
    await seen.press("escape", "7")
    await seen.sees("1 ledger entry")
    await seen.settles()
    yield "history-ledger"
    await seen.view("7", "Recorded values")
    yield "recorded-values"


async def voice(seen):
    await seen.press("2")
    yield "entities-diff"
    await seen.choose("Switch to another suite")
    await seen.sees("open now")
    yield "suites"
    await seen.press("escape")

    cases = Path("cases/voice.jsonl")
    dev = next(case for case in map(json.loads, cases.read_text().splitlines()) if case["split"] == "dev")
    copy = dev | {"id": "copy", "intent": "refund", "said": f"{dev['said']}!"}
    cases.write_text(f"{cases.read_text()}{json.dumps(copy)}\n")
    await seen.press("6")
    await seen.sees("onflicts:")
    await seen.press("j")
    yield "hygiene-pair"
    Path("candidates/voice.py").write_text("def predict(text:\n")
    await seen.says("ERROR")
    yield "error"


async def assistant(seen):
    await seen.press("2")
    yield "assistant-diff"


TOURS = (tickets, escalation, voice, assistant)
