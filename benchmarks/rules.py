"""Measuring 500 rules on 10,000 cases, against brute force: `python -m benchmarks.rules [KIND...]`.

Brute force removes one rule and runs every case, with the same workers on the same cores. It is timed on a sample of
the rules and scaled up, and the figures of that sample must equal ours.
"""

import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.rule_sets import CODE, generated, source, write_project
from workbench.analysis.rules.effects import measure, preview_effects
from workbench.analysis.rules.rule_set import RuleSet, run_readable
from workbench.analysis.rules.trials import Trials, broken, fixed
from workbench.analysis.rules.why import reasons
from workbench.analysis.variants import Variants
from workbench.run.pipeline import Pipeline
from workbench.systems.source import Job

RULES, LABELS, CASES, SAMPLE = 500, 20, 10_000, 8


def cpu_seconds() -> float:
    """Of this process and its workers. Unlike the clock, it hardly depends on what else the machine is doing."""
    return sum(sum(process.cpu_times()[:4]) for process in (psutil.Process(), *psutil.Process().children()))


def compare(kind: str, root: Path) -> None:
    rules, rows = generated(kind, RULES, LABELS, CASES)
    with Pipeline(write_project(root, source(kind, rules), rows)) as pipeline:
        run = run_readable(pipeline, Job())
        started, cpu = time.perf_counter(), [cpu_seconds()]
        with Variants(run, pipeline.forks) as variants:
            rule_set = RuleSet(run, variants.files)
            trials = Trials(rule_set, variants, Job())
            preview_effects(trials)
            first = time.perf_counter() - started
            effects = measure(trials)
            ours = time.perf_counter() - started
            cpu.append(cpu_seconds())
            assert len(effects) >= RULES

            sample, started = random.Random(1).sample(effects, SAMPLE), time.perf_counter()
            results = trials.without(([it.rule], rule_set.cases["case"]) for it in sample)
            for effect, changes in zip(sample, results, strict=True):
                assert broken(changes).equals(effect.helps) and fixed(changes).equals(effect.hurts)
            brute = (time.perf_counter() - started) * RULES / SAMPLE
            by_cpu = (cpu_seconds() - cpu[1]) * RULES / SAMPLE / (cpu[1] - cpu[0])
        whys = []
        for case in range(15):
            started = time.perf_counter()
            with Variants(run, pipeline.forks) as variants:
                reasons(Trials(rule_set, variants, Job()), case)
            whys.append(time.perf_counter() - started)
    print(
        f"{kind:12} {ours:5.1f} s, brute force {brute:4.0f} s: {brute / ours:4.1f} x, by CPU time {by_cpu:4.1f} x"
        f" (target {15 if kind == 'stemming' else 30}) · first rows {first:.2f} s (1)"
        f" · one case's rules, median {statistics.median(whys) * 1000:.0f} ms (150)"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or CODE:
        with tempfile.TemporaryDirectory() as folder:
            compare(name, Path(folder))
