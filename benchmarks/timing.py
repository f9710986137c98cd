"""Whole processes, timed from outside."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
WORKBENCH = str(Path(sys.executable).with_name("workbench"))
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def seconds(command, folder, exits=(0,)):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=ENV, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in exits:
        raise SystemExit(f"{command} ended with {done.returncode}: {done.stderr.decode()[-500:]}")
    return time.perf_counter() - started


def peak_memory(command, folder):
    """Bytes resident in the process and its workers together, sampled every 20 ms."""
    process, peak = psutil.Popen(command, cwd=folder, env=ENV, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.02)
    return peak
