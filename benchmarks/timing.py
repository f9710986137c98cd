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
GATE = ["gate", "--analyse", "0"]
"""A gate that fails, or writes a report, would otherwise go on to analyse the change."""
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def seconds(command, folder, exits=(0,)):
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=ENV, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in exits:
        raise SystemExit(f"{command} ended with {done.returncode}: {done.stderr.decode()[-500:]}")
    return time.perf_counter() - started


def resident(pid):
    """Bytes resident in a process and its workers together."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    return 0


def peak_memory(command, folder, exits=(0,)):
    """The most that is `resident`, sampled every 20 ms."""
    quiet = subprocess.DEVNULL
    process, peak = subprocess.Popen(command, cwd=folder, env=ENV, stdout=quiet, stderr=quiet), 0
    while process.poll() is None:
        peak = max(peak, resident(process.pid))
        time.sleep(0.02)
    if process.returncode not in exits:
        raise SystemExit(f"{command} ended with {process.returncode}.")
    return peak
