"""Times the warnings, the audit and the gate's leak search.

python -m benchmarks.labelling          on generated sets
python -m benchmarks.labelling SUITE    on a suite of your own
"""

import json
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path

from workbench.cases.load import load_cases
from workbench.editing import changes, form
from workbench.editing.audit import audit
from workbench.editing.editor import CaseEditor
from workbench.hygiene.draft_check import CaseDraft, DraftChecker
from workbench.hygiene.texts import leaked
from workbench.result.veil import veiled_cases
from workbench.suite.load import load_suite

SUITE = """cases = "cases.jsonl"
input = "text"
label = "intent"
[candidate]
python = "model.py:predict"
"""


def generated(folder: Path, size: int) -> Path:
    """Short questions from a Zipf vocabulary. One in fifty is an earlier one with a greeting, or the same."""
    rng = random.Random(size)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 8))) for _ in range(5000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    (folder / "thresholds").mkdir(exist_ok=True)
    with open(folder / "cases.jsonl", "w") as file:
        text = ""
        for number in range(size):
            fresh = " ".join(rng.choices(words, cum_weights=weights, k=rng.randint(6, 18))).capitalize() + "?"
            text = fresh if number % 50 or not text else rng.choice(["Hello, ", ""]) + text
            split = "holdout" if rng.random() < 0.3 else "dev"
            print(json.dumps({"id": number, "split": split, "text": text, "intent": f"i{number % 77}"}), file=file)
    path = folder / "thresholds/generated.toml"
    path.write_text(SUITE)
    return path


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(path: Path, *, whole: bool = True) -> None:
    suite = load_suite(path)
    loading = timed(lambda: load_cases(suite))
    cases = load_cases(suite)

    def show(what: str, seconds: float, more: str = "") -> None:
        print(f"  {what:<28}{seconds * 1000:9.1f} ms {seconds / loading:7.2f} x loading  {more}")

    print(f"{suite.name}: {len(cases):,} cases, loaded in {loading * 1000:.0f} ms")
    show("the gate's leak search", timed(lambda: leaked(suite, cases)), f"{leaked(suite, cases).sum():,} leaked")
    if not whole:
        return
    audits = []
    seconds = timed(lambda: audits.append(audit(suite, cases, [], None)))
    kinds = ", ".join(f"{len(found):,} {kind}" for kind, found in audits[0].by_kind().items())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    show("audit", seconds, f"peak {peak:,.0f} MB; {kinds}")
    guard = DraftChecker(suite, cases, veiled_cases(cases))
    column = guard.texts.columns[0]
    typed = [text[:end] for text in cases.column(column).sample(5, seed=1) for end in range(1, min(len(text), 80) + 1)]
    drafts = [CaseDraft({column: text, cases.label_column or "": guard.labels[0]}, "holdout") for text in typed]
    times = sorted(timed(lambda draft=draft: guard.cautions(draft)) for draft in drafts)
    show("a keystroke's search", statistics.median(times), f"slowest of {len(times)}: {times[-1] * 1000:.1f} ms")


def main() -> None:
    if len(sys.argv) > 1:
        measure(Path(sys.argv[1]).absolute())
        return
    with tempfile.TemporaryDirectory() as folder:
        for size in (13_000, 100_000):
            measure(path := generated(Path(folder), size))
            editor = CaseEditor(path)
            draft = form.completed(editor.snapshot(), {"text": "one more", "intent": "i1"})
            seconds = timed(partial(editor.apply, partial(changes.add, draft=draft)))
            print(f"  {'saving a case':<28}{seconds * 1000:9.1f} ms")
        measure(generated(Path(folder), 1_000_000), whole=False)


if __name__ == "__main__":
    main()
