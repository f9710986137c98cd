"""Runs the commands that the guides show. `make docs` renews output that has changed, and a test checks the pages.

A page's commands run in order, in a copy of the demo, or in an empty folder if the first one is `workbench demo`.
In a `console` block, each command follows `$ ` and stands above its output, where `…` is any text that was left out.
An `sh` block shows commands with no output.
"""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from workbench.cli import main
from workbench.cli.demo import build_demo

BLOCK = re.compile(r"^```(console|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
WITH_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
WITHOUT_OUTPUT = re.compile(r"^((?:.*\\\n)*.+)\n()", re.MULTILINE)
PROGRESS = re.compile(r"(?m)^.+: [\d,]+ of [\d,]+\n")
"""What a command logs if it takes long, as any may on a busy machine."""
NEEDS_A_TERMINAL = "needs a terminal"
READER = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "user.name",
    "GIT_CONFIG_VALUE_0": "reader",
    "GIT_CONFIG_KEY_1": "user.email",
    "GIT_CONFIG_VALUE_1": "reader@example.com",
    "COLUMNS": "120",
}


@dataclass
class Example:
    command: str
    shown: str | None
    """The output on the page, or None in an `sh` block."""
    span: tuple[int, int]
    """Where that output stands in the page's text."""
    printed: str = ""
    code: int = 0

    @property
    def is_current(self):
        return self.shown is None or matches(self.shown, self.printed)

    @property
    def went_wrong(self):
        """A gate may fail, since the samples do so on purpose. Any other fault must be one that the page shows."""
        if self.shown is None and NEEDS_A_TERMINAL in self.printed:
            return False
        if self.code == 1 and self.command.startswith("workbench"):
            return "FAIL" not in self.printed
        return self.code != 0 and not re.search("ERROR|UNDECIDED", self.shown or "")


def matches(shown, printed):
    """Spacing does not count, so that a page may wrap a long line."""
    parts = [re.escape("".join(part.split())) for part in shown.split("…")]
    return re.fullmatch(".*?".join(parts), "".join(printed.split())) is not None


def examples_in(text):
    found = []
    for block in BLOCK.finditer(text):
        has_output = block[1] == "console"
        pattern = WITH_OUTPUT if has_output else WITHOUT_OUTPUT
        for step in pattern.finditer(text, *block.span(2)):
            command = step[1].replace("\\\n", "")
            found.append(Example(command, step[2] if has_output else None, step.span(2)))
    return found


def run_workbench(arguments):
    """Runs it in this process, which saves the imports. Errors go among the output, as in a terminal."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with chdir("."), redirect_stdout(output), redirect_stderr(output), mock.patch("sys.stdin", io.StringIO()):
        code = main.run(arguments)
    return code, PROGRESS.sub("", output.buffer.getvalue().decode())


def run_command(command):
    program, *arguments = shlex.split(command, comments=True)
    if program == "cd":
        os.chdir(*arguments)
        return 0, ""
    if program == "workbench" and ">" not in arguments:
        return run_workbench(arguments)
    done = subprocess.run(["bash", "-c", f"exec 2>&1 </dev/null\n{command}"], stdout=subprocess.PIPE, text=True)
    return done.returncode, done.stdout


def write_sealed_set(vault):
    """The reviewer's guide seals `$VAULT/tickets.jsonl`."""
    topics = {"access": "password", "billing": "invoice", "bug": "crash", "hardware": "printer", "how-to": "how do I"}
    rows = []
    for category, topic in topics.items():
        for number in range(6):
            subject, body = f"Fraud at branch {number}", f"Till {number} shows a note about this: {topic}"
            rows.append({"subject": subject, "body": body, "category": category, "priority": "urgent"})
    vault.mkdir()
    (vault / "tickets.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def run_examples(text, scratch, demo):
    """Runs a page's commands under the empty folder `scratch`. `demo` is a built demo, which is left as it is."""
    examples, start = examples_in(text), scratch / "project"
    if examples[0].command.startswith("workbench demo"):
        start.mkdir()
    else:
        shutil.copytree(demo, start)
    write_sealed_set(scratch / "vault")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with chdir(start), mock.patch.dict(os.environ, READER, PATH=path, VAULT=str(scratch / "vault")):
        for example in examples:
            example.code, example.printed = run_command(example.command)
    return examples


def renew(page, demo):
    """Output that no longer matches is replaced by the whole of what was printed, for the writer to shorten."""
    text = page.read_text()
    with tempfile.TemporaryDirectory() as scratch:
        examples = run_examples(text, Path(scratch), demo)
    for example in reversed(examples):
        if example.went_wrong:
            sys.exit(f"{page.name}: `{example.command}` exits {example.code}:\n{example.printed}")
        if not example.is_current:
            start, end = example.span
            text = text[:start] + example.printed + text[end:]
            print(f"{page.name}: renewed the output of `{example.command}`")
    page.write_text(text)


if __name__ == "__main__":
    pages = [Path(name).resolve() for name in sys.argv[1:]] or sorted(Path(__file__).resolve().parent.glob("*.md"))
    with tempfile.TemporaryDirectory() as demo:
        build_demo(Path(demo))
        for page in pages:
            if examples_in(page.read_text()):
                renew(page, demo)
