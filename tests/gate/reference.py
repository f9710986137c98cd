"""The gate as docs/metrics.md describes it, in plain Python, and seeded suites on which to compare the two."""

import random
from dataclasses import dataclass
from math import comb, sqrt
from statistics import NormalDist

from tests.gate.generated import line

LABELS = ["a", "b", "c"]
COUNTS = ("failures", "regressions", "cases", "unrun", "must_pass_failures")
OF_ONE_LABEL = ("recall", "precision", "false_negative_rate")
SHARES = ("accuracy", "pass_rate", *OF_ONE_LABEL)
LOWER_IS_BETTER = ("failures", "regressions", "unrun", "must_pass_failures", "false_negative_rate")


@dataclass
class Case:
    id: str
    truth: str
    tone: str
    split: str
    shop: str
    must_pass: bool
    new: list
    old: list
    """Each attempt's label and tone. The list is empty where the system has no answer."""


@dataclass
class Trial:
    cases: list
    attempts: int
    passes_when: str
    lines: list


def random_trial(seed):
    rng = random.Random(seed)
    attempts = rng.choice([1, 1, 2, 3])
    gaps = rng.choice([0, 0.15])

    def answers(truth, tone):
        if rng.random() < gaps:
            return []
        return [
            (rng.choice([truth, truth, truth, *LABELS]), rng.choice([tone] * 5 + ["calm", "cross"]))
            for _ in range(attempts)
        ]

    cases = []
    for number in range(rng.randint(8, 20)):
        truth = LABELS[number] if number < 3 else rng.choice(LABELS)
        tone = rng.choice(["calm", "cross"])
        split = "holdout" if number == 0 else "dev" if number == 1 else rng.choice(["holdout", "holdout", "dev"])
        new, old = answers(truth, tone), answers(truth, tone)
        cases.append(Case(f"c{number}", truth, tone, split, rng.choice("xyz"), rng.random() < 0.1, new, old))
    for side in ("new", "old"):
        setattr(cases[0], side, [(cases[0].truth, cases[0].tone)] * attempts)
    lines = [random_line(rng, attempts) | {"name": f"line {number}"} for number in range(10)]
    return Trial(cases, attempts, rng.choice(["all", "any"]), lines)


def random_line(rng, attempts):
    chances = ["pass^2", "pass@2"] if attempts > 1 else []
    metric = rng.choice([*SHARES, *SHARES, "failures", "regressions", "cases", "f1", *chances])
    keys = {"metric": metric}
    values = [0, 1, 2, 3, 5] if metric in COUNTS else [0, 0.1, 0.25, 0.5, 0.75, 1]
    if metric in (*OF_ONE_LABEL, "f1"):
        keys |= rng.choice([{"of": rng.choice(LABELS)}, {"per": "label"}])
    if "per" not in keys and rng.random() < 0.4:
        keys["per"] = "shop"
    bounds = ["max", "max_rise"] if metric in LOWER_IS_BETTER else ["min", "max_drop"]
    if metric == "regressions":
        bounds = ["max"]
    if "per" in keys:
        bounds.append("max_gap")
    for bound in rng.sample(bounds, rng.randint(1, len(bounds))):
        keys[bound] = rng.choice(values)
    if metric in SHARES and keys.keys() & {"min", "max"} and rng.random() < 0.3:
        keys["confidence"] = 0.8
    for key, value in (("min_cases", rng.randint(2, 6)), ("split", "dev"), ("where", "shop <> 'x'")):
        if rng.random() < 0.2:
            keys[key] = value
    if metric in ("accuracy", "pass_rate", "failures") and rng.random() < 0.3:
        keys["field"] = rng.choice(["tone", "truth"])
    return keys


def write(project, trial):
    columns = ("id", "truth", "tone", "split", "shop", "must_pass")
    project.write("cases/set.jsonl", [{name: getattr(case, name) for name in columns} for case in trial.cases])
    for side in ("new", "old"):
        rows = [
            {"id": case.id, "attempt": attempt, "label": label, "tone": tone}
            for case in trial.cases
            for attempt, (label, tone) in enumerate(getattr(case, side))
        ]
        project.write(f"{side}.jsonl", rows)
    project.write(
        "thresholds/set.toml",
        f'cases = "cases/set.jsonl"\nlabel = "truth"\nalso = ["tone"]\n'
        f'attempts = {trial.attempts}\npasses_when = "{trial.passes_when}"\n'
        '[candidate]\nanswers = "new.jsonl"\n[baseline]\nanswers = "old.jsonl"\n'
        + "".join(line(**keys) for keys in trial.lines),
    )


def right_attempts(case, side, field=None):
    graded = {"truth": [0], "tone": [1], None: [0, 1]}[field]
    wanted = (case.truth, case.tone)
    return sum(all(answer[at] == wanted[at] for at in graded) for answer in getattr(case, side))


def passes(trial, case, side, field=None):
    needed = trial.attempts if trial.passes_when == "all" else 1
    return right_attempts(case, side, field) >= needed


def ratio(top, bottom):
    return (top / bottom if bottom else None), bottom


def measure(trial, keys, cases, side, label):
    """A metric's value and its denominator."""
    metric, field, size = keys["metric"], keys.get("field"), trial.attempts
    rights = [right_attempts(case, side, field) for case in cases]
    if metric == "accuracy":
        return ratio(sum(right_attempts(case, side, field or "truth") for case in cases), len(cases) * size)
    if metric == "pass_rate":
        return ratio(sum(passes(trial, case, side, field) for case in cases), len(cases))
    if metric == "pass^2":
        return ratio(sum(comb(right, 2) / comb(size, 2) for right in rights), len(cases))
    if metric == "pass@2":
        return ratio(sum(1 - comb(size - right, 2) / comb(size, 2) for right in rights), len(cases))
    if metric == "failures":
        return sum(right < size for right in rights), len(cases)
    if metric == "regressions":
        return sum(passes(trial, case, "old") and not passes(trial, case, "new") for case in cases), len(cases)
    if metric == "cases":
        return len(cases), len(cases)
    actual = size * sum(case.truth == label for case in cases)
    called = [case.truth for case in cases for answer, _ in getattr(case, side) if answer == label]
    hits = called.count(label)
    return {
        "recall": ratio(hits, actual),
        "precision": ratio(hits, len(called)),
        "false_negative_rate": ratio(actual - hits, actual),
        "f1": ratio(2 * hits, actual + len(called)),
    }[metric]


def interval(share, size, confidence):
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    half = z * sqrt(share * (1 - share) / size + z**2 / (4 * size**2))
    return [(share + z**2 / (2 * size) + sign * half) / (1 + z**2 / size) for sign in (-1, 1)]


def status_of(trial, keys, cases, label, comparable):
    """One row's value, denominator and status."""
    value, size = measure(trial, keys, cases, "new", label)
    least = keys.get("min_cases", 0)
    if size < least and "per" in keys:
        return value, size, "skipped"
    if not keys.keys() & {"min", "max", "max_drop", "max_rise"}:
        return value, size, "reported"
    if size < least or (keys["metric"] == "regressions" and not comparable):
        return value, size, "undecided"
    low = high = value
    if "confidence" in keys and value is not None:
        low, high = interval(value, size if keys["metric"] == "pass_rate" else size / trial.attempts, 0.8)
    rise = None
    answered = [case for case in cases if case.old]
    was, was_size = measure(trial, keys, answered, "old", label)
    now = measure(trial, keys, answered, "new", label)[0]
    enough = comparable == "all" or was_size >= least
    if comparable and enough and answered and None not in (was, now):
        rise = now - was
    room = {
        "min": None if low is None else low - keys.get("min", 0),
        "max": None if high is None else keys.get("max", 0) - high,
        "max_drop": None if rise is None else keys.get("max_drop", 0) + rise,
        "max_rise": None if rise is None else keys.get("max_rise", 0) - rise,
    }
    rooms = [found for bound, found in room.items() if bound in keys]
    if any(found is not None and found < -1e-9 for found in rooms):
        return value, size, "fail"
    return value, size, "undecided" if None in rooms or not size else "pass"


def rows_of(trial, keys):
    """For each of a line's groups, its value, denominator and status. The key None is the line as a whole."""
    cases = [case for case in trial.cases if case.split == keys.get("split", "holdout")]
    cases = [case for case in cases if "where" not in keys or case.shop != "x"]
    known = sum(bool(case.old) for case in cases)
    comparable = "all" if known == len(cases) else "some"
    if not known or ("per" not in keys and known < min(keys.get("min_cases", 0), len(cases))):
        comparable = None
    if "per" not in keys:
        return {None: status_of(trial, keys, cases, keys.get("of"), comparable)}
    if keys["per"] == "label":
        rows = {label: status_of(trial, keys, cases, label, comparable) for label in LABELS}
    else:
        shops = {shop: [case for case in cases if case.shop == shop] for shop in {case.shop for case in cases}}
        rows = {shop: status_of(trial, keys, inside, keys.get("of"), comparable) for shop, inside in shops.items()}
    values = [value for value, _, status in rows.values() if status != "skipped"]
    doubted = keys["metric"] == "regressions" and not comparable
    if not values or ("max_gap" in keys and (len(values) < 2 or None in values or doubted)):
        rows[None] = None, len(values), "undecided"
    elif "max_gap" in keys:
        gap = max(values) - min(values)
        rows[None] = gap, len(values), "pass" if gap <= keys["max_gap"] + 1e-9 else "fail"
    return rows
