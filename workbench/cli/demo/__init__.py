"""Builds the demo: the sample project with more tickets, in a repository whose branch changes the rules."""

import csv
import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from workbench.base.repo import run_git
from workbench.editing.queue import QUEUE_FORMAT, QueueItem

FOLDERS = ("cases", "candidates", "thresholds")
FIRST_SUITE = "tickets"
BRANCH = "more-phrases"
_MORE_TICKETS = Path(__file__).with_name("more-tickets.jsonl")
"""Invented and model-labelled, as the sample's own are. Five have a wrong category on purpose, for Suspects to find."""
_COMMITS = {
    "Route more access and billing tickets": ('"access":', '"billing":', "predict.version"),
    "Know more hardware and how-to phrases": ('"hardware":', '"how-to":'),
    "Let questions and small things wait": ("CAN_WAIT",),
    "Treat sparks, theft and phishing as urgent": ("URGENT",),
}
"""The branch's commits, each with the first words of the statements that it changes in the rules."""
_QUEUED = 12


def sample_root() -> Path:
    """A wheel carries the sample inside the package, and a checkout has it at the top."""
    package = Path(__file__).parents[2]
    return package / "sample" if (package / "sample").is_dir() else package.parent


def build_demo(root: Path, now: datetime | None = None) -> None:
    """The commits are dated in the week before `now`."""
    _copy_sample(root)
    with (root / "cases/tickets.jsonl").open("ab") as tickets:
        tickets.write(_MORE_TICKETS.read_bytes())
    _queue_some_traffic(root)
    suite = root / f"thresholds/{FIRST_SUITE}.toml"
    shipped = b'python = "candidates/rules_shipped.py:predict"'
    suite.write_bytes(suite.read_bytes().replace(shipped, b'git = "main"'))
    (root / ".gitignore").write_text(".workbench/\n__pycache__/\n")
    _commit_the_rules(root, now or datetime.now(UTC))


def _copy_sample(root: Path) -> None:
    for name in FOLDERS:
        ignored = shutil.ignore_patterns("__pycache__", ".*", "*.ledger.jsonl", "*.queue.jsonl", "*.labels.jsonl")
        # An installed package may be read-only, so the copy must not keep its permissions.
        shutil.copytree(sample_root() / name, root / name, ignore=ignored, copy_function=shutil.copyfile)
        for inner, _, _ in os.walk(root / name):
            os.chmod(inner, root.stat().st_mode)


def _queue_some_traffic(root: Path) -> None:
    with (root / "cases/tickets-traffic.csv").open(newline="", encoding="utf-8") as traffic:
        by_subject = {row["subject"]: row for row in csv.DictReader(traffic)}
    rows = list(by_subject.values())[:_QUEUED]
    items = [QueueItem(QUEUE_FORMAT, f"c{number:012x}", dict(row)) for number, row in enumerate(rows)]
    queue = root / f"thresholds/{FIRST_SUITE}.queue.jsonl"
    queue.write_bytes(msgspec.json.Encoder().encode_lines(items))


def _statements(source: str) -> list[tuple[str, str]]:
    """The parts of a file of rules, each with its first word."""
    parts = re.split(r'(?m)^(?=\S|    "[\w-]+":)', source)
    return [(part.split()[0], part) for part in parts if part]


def _commit_the_rules(root: Path, now: datetime) -> None:
    """The main branch gets the shipped rules, and each commit of the branch brings in some of the new ones."""
    rules = root / "candidates/rules.py"
    new = _statements(rules.read_text("utf-8"))
    shipped = dict(_statements((root / "candidates/rules_shipped.py").read_text("utf-8")))
    to_come = {word for words in _COMMITS.values() for word in words}

    def version_of(word: str, new_part: str) -> str:
        return shipped[word] if word in to_come else new_part

    def commit(subject: str, hours_ago: int) -> None:
        rules.write_text("".join(version_of(word, part) for word, part in new), "utf-8")
        when = (now - timedelta(hours=hours_ago)).isoformat(timespec="seconds")
        _git(root, "add", "--all")
        _git(root, "commit", "--allow-empty", "--message", subject, when=when)

    _git(root, "init", "--template=", "--initial-branch=main")
    commit("Route tickets by keyword", hours_ago=24 * 7)
    _git(root, "switch", "--create", BRANCH)
    for done, (subject, words) in enumerate(_COMMITS.items()):
        to_come -= set(words)
        commit(subject, hours_ago=len(_COMMITS) - done)


def _git(root: Path, *arguments: str, when: str = "") -> None:
    """The user's own settings are left out, since they may sign commits or run hooks."""
    env = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        env[f"GIT_{role}_NAME"] = "workbench demo"
        env[f"GIT_{role}_EMAIL"] = "demo@example.com"
        env[f"GIT_{role}_DATE"] = when
    run_git(root, *arguments, env=env)
