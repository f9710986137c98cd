"""Seeded projects whose answers are columns of the cases file, so that no process need start."""

import json
import random


def line(metric, **keys):
    return f'[[line]]\nmetric = "{metric}"\n' + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def scored_rows(seed, labels, size=60, unrun=0.0):
    """Scores have one decimal, so many tie with each other and with a threshold."""
    rng = random.Random(seed)
    rows = []
    for number in range(size):
        label = labels[number] if number < len(labels) else rng.choice(labels)
        answer = label if rng.random() < 0.7 else rng.choice(labels)
        lean = 0.25 * (label == labels[0] if len(labels) == 2 else answer == label)
        rows.append(
            {
                "id": f"c{number}",
                "truth": label,
                "answer": answer,
                "old": rng.choice([label, answer, labels[0]]),
                "risk": None if rng.random() < unrun else round(rng.random() * 0.75 + lean, 1),
                "old_risk": round(rng.random(), 1),
                "region": rng.choice(["north", "south", "east"]),
                "plan": rng.choice(["free", "paid"]),
                "must_pass": rng.random() < 0.02,
            }
        )
    return rows


def recorded(project, rows, rest, columns='label = "answer"', top=""):
    project.write("cases/set.jsonl", rows)
    head = f'cases = "cases/set.jsonl"\nlabel = "truth"\n{top}\n[candidate]\ncolumns = {{{columns}}}\n'
    project.write("thresholds/set.toml", head + rest)
