"""The docs' examples run, their links work, and their reference tables match the code."""

import re
import shlex
import tomllib

import pytest

from docs import examples, tables
from tests.conftest import ROOT
from workbench.cli.demo import build_demo
from workbench.suite.keys import KeyReader
from workbench.suite.model import Spec

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages(having):
    return pytest.mark.parametrize("page", [page for page in PAGES if having(page)], ids=lambda page: page.name)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    build_demo(folder)
    return folder


@pages(lambda page: examples.examples_in(page.read_text()) and page.name != "README.md")
def test_commands_print_what_the_page_shows(tmp_path, demo, page):
    for example in examples.run_examples(page.read_text(), tmp_path, demo):
        assert not example.went_wrong, f"{example.command} exits {example.code}\n{example.printed}"
        assert example.is_current, f"Run `make docs`. {example.command} prints\n{example.printed}"


def test_the_tutorial_ends_in_a_pass():
    assert examples.examples_in((ROOT / "docs/tutorial.md").read_text())[-1].shown.startswith("PASS")


def test_outdated_output_is_renewed_and_an_error_is_not(tmp_path, demo):
    page = tmp_path / "page.md"
    page.write_text("```console\n$ echo one two three\none … three\n$ echo new\nold\n```\n")
    examples.renew(page, demo)
    assert page.read_text() == "```console\n$ echo one two three\none … three\n$ echo new\nnew\n```\n"
    page.write_text("```console\n$ workbench log no-such-suite\n…\n```\n")
    with pytest.raises(SystemExit, match="exits 2"):
        examples.renew(page, demo)


def test_commands_and_options_in_sentences_exist():
    flags = {
        name: {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)} | {"--help"}
        for name, command in tables.all_commands().items()
    }
    anywhere = set().union(*flags.values(), ["--install-completion"])
    for page in [*PAGES, ROOT / "skills/workbench/SKILL.md"]:
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
        for quoted in re.findall(r"`([^`]+)`", prose):
            first, *rest = quoted.removeprefix("workbench ").split() or [""]
            named = set(re.findall(r"(?<!\S)--[a-z-]+", quoted))
            if first in flags:
                assert named <= flags[first], (page.name, quoted)
            elif first.startswith("--") and page.name != "performance.md":
                assert named <= anywhere, (page.name, quoted)
            elif quoted.startswith("workbench ") and first.islower():
                assert (first, rest) == ("tickets", []), (page.name, quoted)


def test_the_causes_of_undecided_are_quoted_from_the_source():
    source = "".join(path.read_text() for path in (ROOT / "workbench").rglob("*.py"))
    # A long message is written as several strings, one on each line.
    messages = re.sub(r'"\s+f?"', "", source)
    rows = re.findall(r"(?m)^\| (.*?) \|", (ROOT / "docs/undecided.md").read_text())
    quoted = [words for row in rows for words in re.findall(r"`(.*?)`", row)]
    assert len(quoted) > 40
    assert [words for words in quoted if words not in messages] == []


def test_the_readme_leads_from_a_csv_to_a_blamed_edit(project):
    readme = ROOT / "README.md"
    topics = {"invoice": "billing", "refund": "billing", "printer": "other"}
    project.write("tickets.csv", "text,label\n" + "".join(f"About my {it},{topics[it]}\n" for it in topics))
    project.write("rules.py", blocks(readme, "python")[0])
    project.commit()
    typed = [shlex.split(example.command, comments=True) for example in examples.examples_in(readme.read_text())]
    _install, _demo, init, _screen, blame, gate = (words[1:] for words in typed)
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
                # GitHub leaves a heading's punctuation out of its anchor.
                anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in anchors, (page.name, anchor)


def test_the_reference_tables_are_current():
    stale = [page.name for page in PAGES if tables.filled(page.read_text()) != page.read_text()]
    assert not stale, "Run `make docs`."
