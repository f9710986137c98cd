"""The docs' examples run, their links work, and their reference tables match the code."""

import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.conftest import ROOT
from workbench.suite.keys import KeyReader
from workbench.suite.model import Spec

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_A_PERSON = re.compile(r"workbench (label |demo)")
PROGRESS = re.compile(r"(?m)^.+: [\d,]+ of [\d,]+\n")
"""What a command logs if it takes long, as any may on a busy machine."""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [line for line in lines if line.startswith("workbench") and not NEEDS_A_PERSON.match(line)]


def pages(having):
    return pytest.mark.parametrize("page", [page for page in PAGES if having(page)], ids=lambda page: page.name)


@pages(lambda page: commands(page) and page.name != "README.md")
def test_commands_run_in_the_sample(project, tmp_path, page):
    project.sample()
    # Blame runs the rules once for each edit, so only the breaking edit is left. The tutorial's test has them all.
    project.write("candidates/rules_shipped.py", project.read("candidates/rules.py").replace(", question", ""))
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    project.replace("thresholds/tickets.toml", "min = 0.6", "min = 0.65")
    project.write("traffic.csv", "subject,message\nParcel,The box with our new printer is late\n")
    sealed = [
        {"subject": f"Sealed {n}", "body": "An invoice", "category": "billing", "priority": "low"} for n in range(9)
    ]
    project.write("../vault/tickets.jsonl", sealed)
    for line in commands(page):
        done = project.run(*shlex.split(line, comments=True)[1:], env={"VAULT": str(tmp_path / "vault")})
        # The samples fail on purpose, so a gate exits 1. The sealed set lacks most labels, and so is undecided.
        expected = 2 if "--sealed" in line else 1 if re.match(r"workbench (gate|run\.)", line) else 0
        assert (done.returncode, PROGRESS.sub("", done.stderr)) == (expected, ""), line + done.stdout


def shell(script):
    """Runs a script as a reader would, with no terminal and with errors among the output."""
    who = {f"GIT_{role}_{part}": "reader" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    env = os.environ | who | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = f"exec 2>&1 </dev/null\n{script}"
    return PROGRESS.sub("", subprocess.run(["bash", "-c", script], env=env, stdout=subprocess.PIPE, text=True).stdout)


def test_the_tutorial_prints_what_it_shows(project):
    text = "".join(blocks(ROOT / "docs/tutorial.md", "console")).replace("\\\n", "")
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
    printed = shell("\n".join(f"{command}\necho END-OF-STEP" for command, _ in steps)).split("END-OF-STEP\n")
    for (command, shown), output in zip(steps, printed[:-1], strict=True):
        pattern = re.escape(shown).replace("…\\\n", "…").replace("…", ".*")
        assert re.fullmatch(pattern, output, re.DOTALL), f"{command}\n{output}"
    assert steps[-1][1].startswith("PASS")


def test_the_readme_leads_from_a_csv_to_a_blamed_edit(project):
    readme = ROOT / "README.md"
    topics = {"invoice": "billing", "refund": "billing", "printer": "other"}
    project.write("tickets.csv", "text,label\n" + "".join(f"About my {it},{topics[it]}\n" for it in topics))
    project.write("rules.py", blocks(readme, "python")[0])
    project.commit()
    init, _screen, blame, gate = (shlex.split(line, comments=True)[1:] for line in commands(readme))
    # These options stand in for the answers that a reader types.
    assert "Wrote thresholds/tickets.toml" in project.run(*init, "--free", "--bound", "accuracy.min=0.8").stdout
    project.replace("rules.py", '"refund"', '"refund", "printer"')
    assert re.search(r"rules.py:1 +\+ \W?printer\W? +1 ", project.run(*blame).stdout)
    assert project.run(*gate).stdout.startswith("FAIL")


@pages(lambda page: blocks(page, "toml"))
def test_suites_have_only_known_keys_and_whole_ones_run(project, page):
    project.sample()
    project.commit()
    for text in blocks(page, "toml"):
        keys = tomllib.loads(text)
        if "min" not in keys:
            assert KeyReader(text, page.name).normalised(keys, Spec).keys() == keys.keys()
        if keys.get("cases") == "cases/tickets.jsonl":
            project.write("thresholds/example.toml", text)
            assert project.gate("example").counts["run"] > 70


def test_python_examples_run(project):
    project.sample()
    found = {}
    for page in PAGES:
        exec("\n".join(blocks(page, "python")), found)
    found["test_the_new_rules_break_one_case"]()
    assert found["short_enough"]("two words", {"limit": "1"}) == (False, "2 words")


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.is_file(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)


def test_the_reference_tables_are_current():
    filled = runpy.run_path(str(ROOT / "docs/tables.py"))["filled"]
    stale = [page.name for page in PAGES if filled(page.read_text()) != page.read_text()]
    assert not stale, "Run `make docs`."
