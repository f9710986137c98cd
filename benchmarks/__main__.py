"""Runs every benchmark, each in a process of its own, one after another. One that fails does not stop the rest."""

import subprocess
import sys

from benchmarks.timing import ENV, ROOT

NAMES = [
    "cold",
    "screen",
    "whatif",
    "labelling",
    "queue",
    "large",
    "fields",
    "tags",
    "history",
    "blame",
    "trees",
    "rules",
    "traffic",
    "assistants",
    "reports",
    "themes",
    "wide",
    "interfaces",
    "holdout",
]

subprocess.run([sys.executable, "-m", "compileall", "-q", "workbench"], cwd=ROOT, check=True)
failed = []
for name in NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT, env=ENV).returncode:
        failed.append(name)
if failed:
    sys.exit(f"These failed: {', '.join(failed)}.")
