"""Does one write for each line of standard input, in a fork that is killed part-way.

This process only imports, so that Polars has no threads yet when it forks.
"""

import json
import os
import resource
import signal
import sys
from importlib import import_module
from pathlib import Path

from workbench.base.errors import InputError
from workbench.editing import changes, form
from workbench.editing.editor import CaseEditor
from workbench.editing.impact import Impact
from workbench.ledger.case_entries import Reading
from workbench.ledger.file import append, write_with_entries
from workbench.suite.edit import suite_write
from workbench.suite.load import load_suite

PATH = Path("thresholds/notes.toml").absolute()
DISK = {"open", "write", "flush", "fsync", "replace", "unlink", "rename", "mkdir"}
WRITERS = {"write_draft", "publish_draft", "unlink", "rename", "mkdir"}


def write(deed, name):
    editor = CaseEditor(PATH, on_pipeline=lambda task: Impact("fail", "fail"))  # No kill should wait for a run.
    if deed == "add":
        cells = {"id": name, "text": name, "kind": "veg"}
        editor.apply(lambda now: changes.add(now, form.completed(now, cells, "dev"), force=True))
    elif deed == "move":
        editor.apply(lambda now: changes.move(now, [name.split()[0]], name.split()[1], check=False))
    elif deed == "save":
        suite = load_suite(PATH)
        write_with_entries(suite, "saved", [suite_write(suite, {("label_owner",): name})], [])
    else:
        append(load_suite(PATH), Reading(cases=(name,)))


def die_at(step):
    """Counts the calls that touch the disk while a file is being replaced, before and after each."""

    def count(frame, event, called):
        nonlocal step
        if event.startswith("c_") and called.__name__ in DISK and frame.f_code.co_name in WRITERS:
            step -= 1
            if step < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(count)


def obey(order):
    if "step" in order:
        die_at(order["step"])
    if "room" in order:
        resource.setrlimit(resource.RLIMIT_FSIZE, (order["room"],) * 2)
    try:
        for name in order["names"]:
            write(order["deed"], name)
    except InputError as error:
        print(json.dumps(str(error)), flush=True)
    else:
        print(json.dumps("done"), flush=True)


# What each fork would otherwise load anew.
for module in ("tomlkit", "difflib", "workbench.cases.formats.jsonl"):
    import_module(module)
load_suite(PATH)

for line in sys.stdin:
    if (child := os.fork()) == 0:
        try:
            obey(json.loads(line))
        finally:
            os._exit(0 if sys.exc_info()[0] is None else 1)
    if status := os.waitpid(child, 0)[1]:
        print(json.dumps("killed" if os.WIFSIGNALED(status) else "crashed"), flush=True)
