"""Finds planted wrong labels beside cleanlab, and counts the picker's keys.

python -m benchmarks.wrong_labels FOLDER    FOLDER holds BANKING77's train.csv and test.csv

BANKING77 is by PolyAI (Casanueva and others, 2020), under CC BY 4.0. cleanlab runs in .venv-peers: see `make bench`.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.timing import ENV, ROOT, WORKBENCH
from workbench.editing.label_list import LabelEntry
from workbench.hygiene.text_model import TextModel
from workbench.tui.labelling.picker import Picker

PLANTED, SEEDS = 300, (21, 22, 23)
# More threads only slow cleanlab's logistic regression on sparse input.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
SUITE = 'cases = "cases.csv"\ninput = "text"\nlabel = "label"\n[candidate]\npython = "NEEDS-OWNER"\n'


def planted(train, seed):
    """The cases with wrong labels planted, and their ids. Half get the label whose texts are most like their own."""
    names, labels = np.unique(train["category"].to_numpy(), return_inverse=True)
    texts = [" ".join(train["text"].filter(labels == label)) for label in range(len(names))]
    words = TfidfVectorizer(sublinear_tf=True).fit_transform(texts)
    nearest = ((words @ words.T).toarray() - np.eye(len(names))).argmax(axis=1)
    random = np.random.default_rng(seed)
    similar, unrelated = np.split(rows := random.choice(len(labels), PLANTED, replace=False), 2)
    labels[similar] = nearest[labels[similar]]
    labels[unrelated] = (labels[unrelated] + random.integers(1, len(names), len(unrelated))) % len(names)
    ids = [f"q{row}" for row in range(len(labels))]
    return pl.DataFrame({"id": ids, "text": train["text"], "label": list(names[labels])}), {ids[row] for row in rows}


def run(command, folder):
    """The JSON that a whole process prints, with its seconds by the clock and on the CPU."""
    started, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.run(command, cwd=folder, env=ENV | ONE_THREAD, capture_output=True, check=True).stdout
    return (
        json.loads(printed),
        time.perf_counter() - started,
        sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu,
    )


def suspects(train, seed):
    cases, wrong = planted(train, seed)
    with tempfile.TemporaryDirectory() as folder:
        cases.write_csv(Path(folder, "cases.csv"))
        Path(folder, "thresholds").mkdir()
        Path(folder, "thresholds/planted.toml").write_text(SUITE)
        ours, seconds, cpu = run([WORKBENCH, "labels", "planted", "--suspects", str(PLANTED), "--json"], folder)
        peer = [ROOT / ".venv-peers/bin/python", ROOT / "benchmarks/peers/with_cleanlab.py", "cases.csv", str(PLANTED)]
        rankings, peer_seconds, peer_cpu = run(peer, folder)
    found = len(wrong & {suspect["id"] for suspect in ours["suspects"]})
    best = max(len(wrong & set(ids)) for ids in rankings.values())
    print(
        f"  seed {seed}: {found} of {PLANTED} found in {seconds:.1f} s; the best of cleanlab's rankings {best} in "
        f"{peer_seconds:.1f} s. Time {seconds / peer_seconds:.2f} x, CPU time {cpu / peer_cpu:.2f} x"
    )


def keys_for(picker, label):
    """The fewest keys that give the label on the card: its digit, ↓ as far as its row, or letters and ↓. Then Enter."""
    fewest = 1 if label in picker.digits else picker.rows.index(label) + 1
    for typed, letter in enumerate(label, 1):
        if typed >= fewest:
            break
        picker.press(letter, letter)
        fewest = min(fewest, typed if picker.meant() == [label] else typed + picker.rows.index(label) + 1)
    return fewest + 1


def picking(train, test):
    model, picker, places, keys = TextModel(train["text"], train["category"]), Picker(), [], []
    entries = [LabelEntry(label, "", (), {}, []) for label in train["category"].unique()]
    for text, label in test.select("text", "category").rows():
        picker.ask("label", entries, model.ranked(text))
        places.append(picker.order.index(label))
        keys.append(keys_for(picker, label))
    first, three = (np.mean(np.array(places) < size) for size in (1, 3))
    print(f"  the right label is first for {first:.1%}, among three for {three:.1%}; {np.mean(keys):.2f} keys a case")


def main():
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    train, test = (pl.read_csv(Path(sys.argv[1], f"{name}.csv")) for name in ("train", "test"))
    print(f"The picker, on {len(test):,} queries")
    picking(train, test)
    print(f"Wrong labels, among {len(train):,} queries")
    for seed in SEEDS:
        suspects(train, seed)


if __name__ == "__main__":
    main()
