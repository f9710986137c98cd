"""Runs every benchmark, each in a process of its own, one after another."""

import subprocess
import sys

from benchmarks.timing import ENV, ROOT

subprocess.run([sys.executable, "-m", "compileall", "-q", "workbench"], cwd=ROOT, check=True)
for name in (
    "cold",
    "fields",
    "screen",
    "history",
    "blame",
    "rules",
    "traffic",
    "whatif",
    "labelling",
    "assistants",
    "reports",
    "wide",
):
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT, env=ENV, check=True)
