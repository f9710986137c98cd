"""Seeded suites with scores, small enough to run the gate at every threshold.

They vary in all that a what-if must carry along: the kind of label, attempts, groups, checks, fields and tiny slices.
"""

import random

from tests.gate.generated import line

SCORES = [0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9]
SHARES = ("accuracy", "pass_rate", "recall", "precision", "false_positive_rate", "false_negative_rate")
OF_ONE_LABEL = ("recall", "precision", "f1", "false_positive_rate", "false_negative_rate")
OF_ALL_LABELS = ("macro_f1", "micro_f1", "weighted_f1")
COUNTS = ("failures", "regressions")
LOWER_IS_BETTER = (*COUNTS, "false_positive_rate", "false_negative_rate")
POSITIVE = '[score]\nthreshold = 0.5\npositive = "a"\n'
FALLBACK = '[score]\nthreshold = 0.5\nfallback = "c"\n'


def write_suite(project, seed, line_count=6):
    rng = random.Random(seed)
    kind = ["two labels", "three labels", "sets"][seed % 3]
    labels = ["a", "b"] if kind == "two labels" else ["a", "b", "c"]
    attempts = 2 if seed % 4 == 3 else 1
    has_groups = seed % 5 < 2

    def any_label():
        return rng.sample(labels, rng.randint(1, 2)) if kind == "sets" else rng.choice(labels)

    cases = []
    for number in range(40):
        case = {"id": f"c{number}", "truth": any_label(), "tone": "calm", "must_pass": rng.random() < 0.05}
        case |= {"shop": rng.choice("vwxxxyyyz"), "plan": rng.choice(["free", "paid"])}
        if has_groups:
            case["group"] = rng.randrange(15)
        cases.append(case)
    project.write("cases/set.jsonl", cases)

    for side in ("new", "old"):
        answers = []
        for case in rng.sample(cases, rng.choice([40, 37])):
            for attempt in range(attempts):
                answer = {"id": case["id"], "attempt": attempt, "score": rng.choice(SCORES)}
                answer |= {"tone": rng.choice(["calm"] * 9 + ["cross"]), "output": rng.choice(["yes"] * 9 + ["no"])}
                if kind != "two labels":
                    answer["label"] = rng.choice([case["truth"], case["truth"], any_label()])
                answers.append(answer)
        project.write(f"{side}.jsonl", answers)

    suite = f'cases = "cases/set.jsonl"\nlabel = "truth"\nalso = ["tone"]\nattempts = {attempts}\n'
    suite += '[candidate]\nanswers = "new.jsonl"\n[baseline]\nanswers = "old.jsonl"\n'
    suite += '[[check]]\nname = "agrees"\nregex = "yes"\n'
    suite += POSITIVE if kind == "two labels" else FALLBACK
    if kind == "sets":
        suite += '[fields]\ntruth = "set"\n'
    for number in range(line_count):
        suite += line(**random_line(rng, kind, attempts), name=f"line {number}")
    project.write("thresholds/set.toml", suite + line("unrun", max=50) + line("must_pass_failures", max=50))


def random_line(rng, kind, attempts):
    metrics = [*SHARES, *OF_ONE_LABEL, *OF_ALL_LABELS, *COUNTS, "roc_auc"]
    if kind != "sets":
        metrics += ["mcc", "kappa"]
    if attempts > 1:
        metrics += ["pass^2", "pass@2"]
    metric = rng.choice(metrics)
    keys = {"metric": metric}

    groupings = [[], ["shop"], ["shop", "plan"]]
    if metric not in OF_ALL_LABELS:
        groupings += [["label"], ["shop", "label"]]
    per = rng.choice(groupings)
    if per:
        keys |= {"per": per, "min_cases": rng.choice([0, 3, 6])}
    if metric in OF_ONE_LABEL and "label" not in per:
        keys["of"] = rng.choice("ab")
    if metric in ("pass_rate", *COUNTS):
        keys |= rng.choice([{}, {"check": "agrees"}, {"field": "truth"}, {"field": "tone"}])
    if rng.random() < 0.2:
        keys["where"] = "plan = 'paid'"

    if metric in COUNTS:
        bounds = {"max": rng.choice([3, 8, 20])}
    elif metric in LOWER_IS_BETTER:
        bounds = rng.choice([{"max": 0.5}, {"max": 0.9}, {"max_rise": 0.2}])
    else:
        bounds = rng.choice([{"min": 0.1}, {"min": 0.4}, {"max_drop": 0.2}])
    if metric in SHARES and bounds.keys() & {"min", "max"} and rng.random() < 0.4:
        bounds["confidence"] = 0.6
    if per and rng.random() < 0.4:
        bounds = {"max_gap": 5 if metric in COUNTS else 0.5}
    return keys | bounds
