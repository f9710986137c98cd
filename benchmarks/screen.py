"""Times the screen in a real terminal, on generated cases: `python -m benchmarks.screen [SECTION ...] [OPTION ...]`.

Each time runs from a key, a save or the launch to the bytes that show its effect. Ratios are to the key echo of a
bare Textual app in the same run, which is the least that any key can take.
"""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import count, product
from pathlib import Path

from benchmarks import data
from benchmarks.terminal import Terminal, terminal
from benchmarks.timing import WORKBENCH

FEW, SOME, MANY, ROUNDS = 3_000, 100_000, 1_000_000, 20
BARE = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    keys = 0
    def compose(self):
        yield Static("key 0.")
    def on_key(self):
        self.keys += 1
        self.query_one(Static).update(f"key {self.keys}.", layout=False)
Bare().run()
"""
COUNTING = """
import os
# The variants that blame runs after a verdict are copies in another folder, and are not counted.
_log, _predict = os.open({log!r} if __file__ == {code!r} else os.devnull, os.O_WRONLY | os.O_APPEND), predict
def predict(text):
    os.write(_log, b".")
    return _predict(text)
"""
TURNS = [(False, " FAIL "), (True, " PASS ")]

Rows = Iterator[tuple[str, list[float] | str]]
"""A name, with its times or a finding in words."""


def project(root: Path, size: int) -> Path:
    return data.write_project(root, data.rows(size, splits=True), baseline=True)


def save_rules(root: Path, passing: bool, imports: str = "") -> None:
    (root / "candidates/rules.py").write_text(imports + data.RULES.format(labels=77 if passing else 20, ignored=1))


def launch(root: Path, size: int) -> Rows:
    bare, polars, frames, verdicts = [], [], [], []
    for _ in range(5):
        with terminal([sys.executable, "-c", BARE], root) as term:
            bare.append(term.wait("key 0.") - term.started)
        with terminal([sys.executable, "-c", "import polars; print('loaded'); input()"], root) as term:
            polars.append(term.wait("loaded") - term.started)
        with terminal([WORKBENCH], root) as term:
            frames.append(term.wait("queries") - term.started)
            verdicts.append(term.wait(" PASS ") - term.started)
    yield "bare Textual app's first frame", bare
    yield "launch to first frame", frames
    yield "launch to verdict", verdicts
    yield "the same, by the import of Polars", f"{statistics.median(verdicts) / statistics.median(polars):.1f}x"


def save(root: Path, size: int) -> Rows:
    with terminal([WORKBENCH], root) as term:
        term.wait(" PASS ")
        term.settle(1)
        for key, pane in (("1", "Gate"), ("2", "Diff")):
            os.write(term.ours, key.encode())
            times = [term.timed(partial(save_rules, root, passing), word, 0.3) for passing, word in TURNS * 6]
            yield f"save a rule, {pane} pane", times


def sklearn(root: Path, size: int) -> Rows:
    rules = partial(save_rules, root, imports="import sklearn.linear_model\n")
    rules(True)
    with terminal([WORKBENCH], root) as term:
        term.wait(" PASS ")
        # Between saves, the next worker needs time for its imports.
        times = [term.timed(partial(rules, passing), word, 2) for passing, word in TURNS * 3]
        yield "save a rule that imports scikit-learn", times


def edit(root: Path, size: int) -> Rows:
    suite, log = root / "thresholds/queries.toml", root.with_suffix(".calls")
    text, holdout = suite.read_text(), sum(row["split"] == "holdout" for row in data.rows(size, words=0, splits=True))
    log.touch()
    for code in (root / "candidates").glob("*.py"):
        code.write_text(code.read_text() + COUNTING.format(log=str(log), code=str(code.resolve())))

    def save_bound(passing: bool) -> None:
        suite.write_text(text if passing else text.replace("min = 0.5", "min = 0.99"))

    def add_case(number: int) -> None:
        case = {"id": f"new{number}", "text": f"topic3 new {number}", "intent": "intent_3", "split": "holdout"}
        with (root / "cases/queries.jsonl").open("a") as file:
            print(json.dumps(case), file=file)

    with terminal([WORKBENCH], root) as term:
        term.wait(" PASS ", 60)
        term.settle(1)
        calls = log.stat().st_size
        yield "save a bound", [term.timed(partial(save_bound, passing), word, 0.3) for passing, word in TURNS * 4]
        added = [term.timed(partial(add_case, new), f"{holdout + new:,} holdout", 0.5) for new in range(1, 7)]
        yield "add one case", added
        yield "calls for these", f"{log.stat().st_size - calls:,}, for {len(added)} new cases and two systems"


def idle(root: Path, size: int) -> Rows:
    for top, number in product((".venv/lib/site-packages", "node_modules"), range(2_500)):
        folder = root / top / f"package{number // 10}" / f"part{number}"
        folder.mkdir(parents=True)
        for name in range(10):
            (folder / f"file{name}").touch()
    with terminal([WORKBENCH], root) as term:
        term.wait(" PASS ")
        yield "idle, beside 50,000 installed files", f"{term.idle_share():.2%} of a core, workers included"


def browse(root: Path, size: int) -> Rows:
    with terminal([WORKBENCH], root) as term:
        term.wait(" PASS ", 300)
        term.settle(3)
        panes = [("2", "→ candidate"), ("1", "margin"), ("5", "what is wrong")]
        first = [term.key(*pane) for pane in panes]
        yield "first visit to Diff and to Cases", first[::2]
        yield "switch pane", [term.key(*pane) for pane in panes * (ROUNDS // 2)]
        yield "scroll a row", [term.key("j", f" {row} of ") for row in range(2, ROUNDS + 2)]
        yield "jump to an end", [term.key(*end) for end in [("G", f" {size:,} of "), ("g", " 1 of ")] * (ROUNDS // 2)]
        readable = [number for number in range(size - 200, size) if number // 77 % 2]
        yield "search", [search(term, f"ref {number}", size) for number in readable[:ROUNDS]]
        yield "scroll a row during a run", scroll_through_run(term)


def search(term: Terminal, words: str, size: int) -> float:
    term.key("/", "or: where")
    # Pasted, so that it is one search and not one for each letter.
    took = term.key(f"\x1b[200~{words}\x1b[201~", f"1 of {size:,} cases")
    term.key("\x1b", "q78 ")  # the second readable case
    return took


def scroll_through_run(term: Terminal) -> list[float]:
    """From the first progress bar to the row that says how long the run took."""
    os.write(term.ours, b"g")
    term.settle(0.5)
    term.key("r", "╌")
    times = []
    for row in count(2):
        start, term.written = time.perf_counter(), b""
        os.write(term.ours, b"j")
        times.append(term.wait(f" {row:,} of ") - start)
        if re.search(rb", [\d.]+ m?s\b", term.written):
            break
        time.sleep(0.03)
    return times


def main() -> None:
    sizes = {launch: FEW, save: FEW, sklearn: FEW, edit: SOME, idle: FEW, browse: MANY}
    names = [section.__name__ for section in sizes]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--many", type=int, default=MANY, help="the cases to browse")
    parser.add_argument("--edited", type=int, default=SOME, help="the cases in the suite that is edited")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(names):
        parser.error(f"there is no section {unknown.pop()!r}")
    with tempfile.TemporaryDirectory() as folder:
        with terminal([sys.executable, "-c", BARE], Path(folder)) as term:
            term.wait("key 0.")
            echo = statistics.median(term.key("x", f"key {number}.") for number in range(1, ROUNDS + 1))
        print(f"{'':38}{'cases':>10}{'median ms':>11}{'95% ms':>9}{'x echo':>9}")
        print(f"{'key echo of a bare Textual app':48}{echo * 1000:>11.1f}")
        for section, size in (sizes | {browse: options.many, edit: options.edited}).items():
            if section.__name__ in (options.sections or names):
                for name, found in section(project(Path(folder, section.__name__), size), size):
                    figures = f"  {found}" if isinstance(found, str) else summary(found, echo)
                    print(f"{name:38}{size:>10,}{figures}", flush=True)


def summary(times: list[float], echo: float) -> str:
    median = statistics.median(times)
    worst = statistics.quantiles(times, n=20, method="inclusive")[-1] if times[1:] else median
    return f"{median * 1000:>11.1f}{worst * 1000:>9.1f}{median / echo:>9.1f}"


if __name__ == "__main__":
    main()
