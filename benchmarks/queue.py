"""Labels a pile of messages as a simulated author who knows every label, and counts the keys.

python -m benchmarks.queue FILE.csv     FILE has the columns `text` and `category`, as BANKING77's train.csv does
python -m benchmarks.queue              on generated messages, which says nothing about real ones

Then it times the keys of the card, the page and the list with 100,000 rows waiting.
"""

import csv
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from benchmarks.data import rows as generated_rows
from benchmarks.terminal import Terminal, terminal
from benchmarks.timing import WORKBENCH
from workbench.editing import label_changes
from workbench.editing.editor import CaseEditor
from workbench.editing.importing import import_file
from workbench.editing.pages import Page, Pile
from workbench.editing.queue_answers import Labelled, label_rows
from workbench.editing.waiting import Waiting, WorkList
from workbench.hygiene.text_model import MOST_EXAMPLES
from workbench.tui.labelling.picker import matching_labels

MESSAGES, INTENTS, PAGE_ROWS, SEEDS = 2_000, 16, 17, 5
ROUNDS, DOWN = 12, "\x1b[B"
SUITE = 'cases = "cases.jsonl"\ninput = "text"\nlabel = "intent"\n[candidate]\npython = "NEEDS-OWNER"\n'


def queued(folder: Path, texts: list[str]) -> CaseEditor:
    (folder / "thresholds").mkdir()
    (folder / "thresholds/pile.toml").write_text(SUITE)
    (folder / "cases.jsonl").write_text("")
    with open(folder / "pile.csv", "w", newline="") as file:
        csv.writer(file).writerows([["text"], *([text] for text in texts)])
    editor = CaseEditor(folder / "thresholds/pile.toml")
    editor.apply(partial(import_file, path=folder / "pile.csv"))
    return editor


class Author:
    """It presses the keys that the screen needs. Typing the labels' names, once each, is counted apart."""

    def __init__(self, editor: CaseEditor, truth: dict[str, str]) -> None:
        self.editor, self.pile = editor, Pile(Waiting(editor.snapshot()))
        self.truth = [truth[text] for text in self.pile.texts]
        self.keys = self.naming_keys = self.pages = 0
        self.has_named_groups = False

    def name_groups(self) -> int:
        """Opens each group that shows a new intent, and returns how many intents the groups showed."""
        named = set()
        for group in self.pile.groups():
            intent = Counter(self.truth[row] for row in group.rows).most_common(1)[0][0]
            if intent in named:
                self.keys += 1  # ↓. After a group is named, the cursor moves on by itself.
            else:
                named.add(intent)
                self.keys += 2  # Enter, and Ctrl+N after the name.
                self.naming_keys += len(intent)
                self.editor.apply(partial(label_changes.describe, meanings={intent: ""}))
                self.pile.learn(self.editor.snapshot())
                self.answer(Page(intent, group.rows[:PAGE_ROWS]))
        self.has_named_groups = True
        return len(named)

    def answer(self, page: Page) -> None:
        """A wrong row takes its letter, and then its label's digit, or / and part of the name and Enter."""
        labels, saved = self.editor.snapshot().checker.labels, []
        for row in page.rows:
            right = self.truth[row]
            if right != page.label:
                offered = [label for label in self.pile.likeliest_labels([row]) if label != page.label][:9]
                self.keys += 1
                if right in offered:
                    self.keys += 1
                elif right in labels:
                    self.keys += 2 + letters_for(right, labels)
                elif self.has_named_groups:
                    self.keys += 2  # /, and Ctrl+N after the name.
                    self.naming_keys += len(right)
                    labels = [*labels, right]
                else:
                    continue  # A later group may show its label, so the row waits.
            saved.append(row)
        self.keys += 1  # Enter or Space
        self.pages += 1
        self.pile.answered(page.label, saved, [row for row in page.rows if self.truth[row] != page.label])
        self.save(saved)

    def save(self, rows: list[int]) -> None:
        labelled = [Labelled(self.pile.items[row], {"intent": self.truth[row]}, "dev") for row in rows]
        if labelled:
            self.editor.apply(lambda now: label_rows(now, labelled, "model", self.truth))

    def work_through_pages(self) -> None:
        """As on the screen, each page comes from a model that has yet to learn from the page before it."""
        while True:
            page = self.pile.next_page(PAGE_ROWS)
            self.pile.learn(self.editor.snapshot())
            if page is None:
                return
            self.answer(page)


def letters_for(label: str, labels: list[str]) -> int:
    """The fewest first letters of one of a label's words that fit no other label."""
    starts = [word[:size] for word in label.split("_") for size in range(1, len(word) + 1)]
    return min((len(start) for start in starts if matching_labels(start, labels) == [label]), default=len(label))


def count_keys(messages: list[tuple[str, str]], seed: int) -> None:
    rng = random.Random(seed)
    intents = rng.sample(sorted({intent for _, intent in messages}), INTENTS)
    own = [message for message in messages if message[1] in intents]
    truth = {text.strip(): intent for text, intent in rng.sample(own, min(MESSAGES, len(own)))}
    with tempfile.TemporaryDirectory() as folder:
        author = Author(queued(Path(folder), list(truth)), truth)
        shown = author.name_groups()
        author.work_through_pages()
        size = len(author.truth)
        assert len(author.editor.snapshot().cases) == size
    print(
        f"  seed {seed}: the groups show {shown} of {INTENTS} intents. {size:,} dev rows of {len(truth):,} took "
        f"{author.keys / size:.2f} keys each ({author.pages} pages), "
        f"and {author.naming_keys / size:.2f} more to type the names."
    )


def screen_seconds(term: Terminal) -> float:
    """The CPU time of the screen's own thread, which other work on the machine hardly changes. It is 0 off Linux."""
    stats = Path(f"/proc/{term.process.pid}/task/{term.process.pid}/schedstat")
    return int(stats.read_text().split()[0]) / 1e9 if stats.exists() else 0


def time_keys(size: int) -> dict[str, list[tuple[float, float]]]:
    """The seconds from each key to its effect on a real terminal, by the clock and in the screen's CPU time."""
    rows = list(generated_rows(size + 10 * INTENTS, INTENTS))
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def press(term: Terminal, name: str, key: str, words: str) -> None:
        term.settle()
        start, used = time.perf_counter(), screen_seconds(term)
        os.write(term.ours, key.encode())
        times[name].append((term.wait(words) - start, screen_seconds(term) - used))

    with tempfile.TemporaryDirectory() as folder:
        editor = queued(Path(folder), [row["text"] for row in rows[10 * INTENTS :]])
        known = [row | {"split": "dev"} for row in rows[: 10 * INTENTS]]
        (Path(folder) / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in known))
        left = min(MOST_EXAMPLES, Waiting(editor.snapshot()).mine(WorkList.NEW).height)
        with terminal([WORKBENCH, "label"], Path(folder)) as term:
            term.wait("a page at a time", 120)
            os.write(term.ours, b"\r")
            term.wait("Label these rows", 120)
            for _ in range(ROUNDS):
                press(term, "page: untick", "a", "another label")
                term.key("a", "✓")
                left -= 26
                press(term, "page: Enter", "\r", f"{left:,} rows left")
            os.write(term.ours, b"\x1b")
            term.wait("a page at a time", 120)
            term.settle(0.5)
            os.write(term.ours, b"jj\r")
            term.wait("then Enter", 120)
            for done in range(1, ROUNDS + 1):
                press(term, "card: ↓", DOWN, "Enter takes")
                press(term, "card: Enter", "\r", f" {done}/")
            press(term, "card: Ctrl+Z", "\x1a", f" {ROUNDS - 1}/")
        with terminal([WORKBENCH], Path(folder)) as term:
            term.wait("All cases", 60)
            term.drain(3)
            os.write(term.ours, b"]")
            term.wait("rows to label", 120)
            for done in range(1, ROUNDS + 1):
                press(term, "list: Space", " ", f"{done} selected")
            term.key("/", "/")
            term.drain(1)
            for word in ("topic", "1"):
                press(term, "list: search", word, " of ")
    return times


def show_times() -> None:
    few, many = time_keys(MESSAGES), time_keys(100_000)
    print("  milliseconds as median/slowest, by the clock and then in CPU time: with 2,000 waiting, and with 100,000")
    for key in few:
        columns = [[ms * 1000 for ms in column] for times in (few, many) for column in zip(*times[key], strict=True)]
        print(f"  {key:<16}" + "".join(f"{statistics.median(it):8.0f}/{max(it):<4.0f}" for it in columns))


def main() -> None:
    if len(sys.argv) > 1:
        with open(sys.argv[1], newline="") as file:
            messages = [(row["text"], row["category"]) for row in csv.DictReader(file)]
    else:
        messages = [(row["text"], row["intent"]) for row in generated_rows(MESSAGES, INTENTS)]
    for seed in range(SEEDS if len(sys.argv) > 1 else 1):
        count_keys(messages, seed)
    show_times()


if __name__ == "__main__":
    main()
