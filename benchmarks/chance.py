"""Checks the statistics by seeded simulation. It times nothing.

python -m benchmarks.chance [coverage] [peers] [fitting] [tuning] [size]

coverage  How often each 95% interval holds the true value, with and without groups
peers     The same figures from statsmodels, where it has the method
fitting   How often the test of a lead stops an honest change, and how often it stops a fitted one
tuning    The same for the whole gate, on the sample's rules as people would tune them
size      How often a drop of the size that is said to be detectable is detected
"""

import sys

import numpy as np
import polars as pl

from benchmarks.tuning import tuning
from workbench.gate.chance import flips_between, paired_p
from workbench.gate.evidence import Evidence, Scope, Side
from workbench.gate.fitting import compare_gains
from workbench.gate.power import smallest_drop
from workbench.gate.verdict import Gate
from workbench.grading.classes import Classes
from workbench.suite.line import Line

SETS, TRIES = 1000, 4000
LABELS = np.array(["no", "yes"])
METRICS = (
    "accuracy",
    "recall",
    "precision",
    "false_positive_rate",
    "f1",
    "macro_f1",
    "mcc",
    "roc_auc",
    "latency_median",
)


def simulated(chance, groups, size):
    """Two systems' scores on the same cases. A group shares part of its difficulty and part of what the change does."""
    cases = groups * size

    def shared():
        return 0.7 * np.repeat(chance.normal(size=groups), size) + 0.71 * chance.normal(size=cases)

    positive = chance.random(cases) < 0.4
    margin = 1.0 + shared()
    margins = {"old": margin, "new": margin - 0.1 + 0.5 * shared()}
    scores = {side: 1 / (1 + np.exp(-np.where(positive, it, -it))) for side, it in margins.items()}
    return LABELS[positive.astype(int)], scores, np.repeat(np.arange(groups), size)


def gate_of(labels, scores, groups, sets, metrics=METRICS):
    """One gate in which each of the `sets` is a slice, so that a single run measures them all."""

    def side(name):
        outcomes = pl.DataFrame({"score": scores[name], "latency": np.exp(scores[name])}).with_row_index("case")
        blank = pl.lit(None, pl.String)
        return Side(outcomes.with_columns(answer=blank, error=blank, present=True, asked=True, unrun=False), 0.5)

    facts = pl.DataFrame({"label": labels}).with_columns(id=pl.int_range(pl.len()).cast(pl.String))
    facts = facts.with_columns(must_pass=False, gated=True, counted=True, leaked=False, other_label=None)
    if groups is not None:
        facts = facts.with_columns(group=pl.Series(groups, dtype=pl.UInt32))
    slices = pl.Series(np.repeat(np.arange(sets), len(labels) // sets)).cast(pl.String)
    lines = tuple(Line(metric, per="set", report=True) for metric in metrics)
    scopes = tuple(Scope(facts["gated"], slices=slices, of="yes") for _ in lines)
    classes = Classes(list(LABELS), positive="yes", negative="no")
    return Gate(Evidence(facts, lines, scopes, classes, side("new"), side("old")))


def rows_of(gate):
    return gate.changes.with_intervals(row for row in gate.rows if not row.together)


def coverage():
    chance = np.random.default_rng(1)
    labels, scores, _ = simulated(chance, 1_000_000, 1)
    truth = {row.line.metric: row for row in gate_of(labels, scores, None, 1).rows}
    print(f"Share of {SETS:,} simulated sets whose 95% interval holds the truth: value / change")
    print(f"{'':34}" + "".join(f"{metric[:13]:>14}" for metric in METRICS))
    designs = [(50, 1, False), (200, 1, False), (40, 5, True), (8, 25, True), (8, 25, False)]
    for count, size, counted in designs:
        held = {metric: ([], []) for metric in METRICS}
        at_once = 100
        for _ in range(SETS // at_once):
            labels, scores, groups = simulated(chance, count * at_once, size)
            for row in rows_of(gate_of(labels, scores, groups if counted else None, at_once)):
                true, (values, changes) = truth[row.line.metric], held[row.line.metric]
                if row.interval:
                    values.append(row.interval[0] <= true.value <= row.interval[1])
                if row.change_interval:
                    changes.append(row.change_interval[0] <= true.value - true.baseline <= row.change_interval[1])
        name = f"{count} cases" if size == 1 else f"{count} groups of {size}{'' if counted else ', groups ignored'}"
        cells = (" / ".join(f"{np.mean(it):.2f}" if it else "–" for it in both) for both in held.values())
        print(f"{name:34}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


def peers():
    import statsmodels.api as sm
    from statsmodels.stats.contingency_tables import mcnemar
    from statsmodels.stats.proportion import proportion_confint

    chance = np.random.default_rng(2)
    print("Largest relative difference from statsmodels, in 20 sets of each kind")
    for count, size in ((300, 1), (60, 5)):
        worst = {}
        for _ in range(20):
            labels, scores, groups = simulated(chance, count, size)
            gate = gate_of(labels, scores, groups if size > 1 else None, 1, ["accuracy"])
            [row], flips = rows_of(gate), gate.flips_among(gate.gated)
            moved = gate.cases["ok"].to_numpy().astype(float) - gate.baseline_cases["ok"].to_numpy()
            fit = sm.OLS(moved, np.ones(len(moved))).fit(cov_type="cluster", cov_kwds={"groups": groups})
            pairs = {
                "Wilson's lower end": (
                    row.interval[0],
                    proportion_confint(row.value * count, count, method="wilson")[0],
                ),
                "standard error of the change": (gate.changes.spread(row).variance ** 0.5, fit.bse[0]),
            }
            if size == 1:
                pairs["McNemar's p"] = flips.p, mcnemar([[0, flips.fixed], [flips.broken, 0]]).pvalue
            for name, (ours, theirs) in pairs.items():
                worst[name] = max(worst.get(name, 0), abs(ours / theirs - 1))
        print(f"  {count} groups of {size}: " + ", ".join(f"{name} {it:.0e}" for name, it in worst.items()))


def split(chance, cases, size, before, fixes, breaks, unreachable=0.0):
    """`before` of the cases pass, and the change `fixes` a share of the others and `breaks` a share of those."""

    def draws():
        own = chance.random(cases)
        return np.where(chance.random(cases) < 0.7, np.repeat(chance.random(cases // size), size), own)

    reachable = draws() >= unreachable
    old = (draws() < before) & reachable
    new = np.where(old, draws() >= breaks, draws() < fixes) & reachable
    groups = pl.Series(np.arange(cases) // size) if size > 1 else None
    return flips_between(pl.Series(old), pl.Series(new), groups)


CHANGES = {
    # The size of a group, and then the arguments of `split` for the holdout and for dev.
    "honest: nothing gained": (1, (0.8, 0.2, 0.05), (0.8, 0.2, 0.05)),
    "honest: both gain alike": (1, (0.7, 0.5, 0.03), (0.7, 0.5, 0.03)),
    "honest: both gain alike, in groups of 10": (10, (0.7, 0.5, 0.03), (0.7, 0.5, 0.03)),
    "honest: tuned on dev": (1, (0.7, 0.3, 0.03), (0.7, 0.8, 0.01)),
    "honest: dev is the training set": (1, (0.8, 0.55, 0.015), (0.995, 1, 0.002)),
    "honest: the same, and a far better model": (1, (0.8, 0.72, 0.01), (0.995, 1, 0.002)),
    "honest: dev is harder": (1, (0.8, 0.5, 0.02), (0.6, 0.4, 0.04)),
    "honest: a third of dev is out of reach": (1, (0.7, 0.6, 0.02), (0.7, 0.6, 0.02, 1 / 3)),
    "fitted: 0.77 to 0.91, dev falls": (1, (0.77, 0.61, 0), (0.8, 0.05, 0.05)),
    "fitted: 0.90 to 0.98, dev stays": (1, (0.9, 0.8, 0), (0.9, 0.09, 0.01)),
    "fitted: 0.80 to 0.84, dev stays": (1, (0.8, 0.2, 0), (0.8, 0.04, 0.01)),
    "fitted: 0.90 to 0.98, trained on both": (1, (0.9, 0.8, 0), (0.98, 0.5, 0.01)),
    "fitted: learnt dev and 90% of the holdout": (1, (0.89, 0.88, 0), (0.995, 0.5, 0.002)),
}


def fitting():
    chance, sizes = np.random.default_rng(3), ((70, 100), (300, 300), (3000, 3000))
    print("Share of changes that are stopped, by the size of the holdout and of dev:")
    print("if the pass does not depend on the holdout's lead / if it does")
    print(f"{'':44}" + "".join(f"{f'{holdout} and {dev}':>26}" for holdout, dev in sizes))
    for name, (size, on_holdout, on_dev) in CHANGES.items():
        cells = []
        for holdout, dev in sizes:
            tries, found = TRIES if holdout < 1000 and size == 1 else TRIES // 4, []
            for _ in range(tries):
                gain = compare_gains(split(chance, holdout, size, *on_holdout), split(chance, dev, size, *on_dev))
                found += [gain] if gain else []
            stopped = (sum(gain.stops(is_needed) for gain in found) for is_needed in (False, True))
            cells.append(" / ".join(f"{number / tries:.1%}" for number in stopped))
        print(f"{name:44}" + "".join(f"{cell:>26}" for cell in cells), flush=True)


def size():
    chance = np.random.default_rng(4)
    print(f"Share of {TRIES:,} changes that are detected (p < 0.05) when they drop by the smallest detectable drop")
    for swapped in (0, 0.03):
        shares = {}
        for cases in (20, 100, 1000, 10_000):
            drop = smallest_drop(cases, swapped)
            counts = chance.multinomial(cases, [swapped, swapped + drop, 1 - 2 * swapped - drop], TRIES)
            shares[cases] = np.mean([paired_p(fixed, broken) < 0.05 for fixed, broken, _ in counts.tolist()])
        print(f"  {swapped:.0%} flip each way: " + ", ".join(f"{it:.2f} of {n:,} cases" for n, it in shares.items()))


if __name__ == "__main__":
    for part in (coverage, peers, fitting, tuning, size):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
            print()
