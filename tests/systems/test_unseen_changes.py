"""A change that reaches the baseline too, such as an upgraded package, must not pass as "no worse than before"."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.conftest import FLOOR, RULES
from tests.systems.test_baselines import NO_DROP
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job
from workbench.systems.pins import format_of
from workbench.systems.ranges import allows
from workbench.systems.worker import seccomp

GIT = '[baseline]\ngit = "main"\n'
EXPLAIN = ("explain", "--reason", "We read its changelog", "--role", "owner")
observed = pytest.mark.skipif(not seccomp.is_available(), reason="needs Linux 5.14")


def install(project, name, version, environment=".venv", origin=None):
    """Installs a package whose module is named otherwise, as many are. `origin` is its `direct_url.json`."""
    if not (project.root / environment).exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (folder,) = (project.root / environment).glob("lib/python*/site-packages")
    for old in folder.glob(f"{name}-*"):
        shutil.rmtree(old)
    project.write(folder / f"the_{name}.py", "")
    project.write(folder / f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
    project.write(folder / f"{name}-{version}.dist-info/RECORD", f"the_{name}.py,,\n")
    if origin:
        project.write(folder / f"{name}-{version}.dist-info/direct_url.json", json.dumps(origin))


def start(project, pins="words==1.0\nlinter==1.0\n", rest=GIT + NO_DROP, code="import the_words\n"):
    install(project, "words", "1.0")
    install(project, "linter", "1.0")
    project.write(".gitignore", ".venv*\n")
    project.write("requirements.txt", pins)
    suite = project.notes(rest, code=code + RULES, candidate='interpreter = ".venv"')
    project.commit()
    return suite


def upgrade(project, name, old="1.0", new="2.0"):
    project.replace("requirements.txt", f"{name}=={old}", f"{name}=={new}")
    install(project, name, new)


def test_an_upgrade_of_a_loaded_package_is_undecided_until_it_has_a_reason(project):
    start(project)
    upgrade(project, "linter")
    assert project.gate().passed
    upgrade(project, "words")
    result = project.gate()
    assert result.verdict == "undecided"
    assert "the baseline at main ran with words 2.0, but its requirements.txt asks for ==1.0" in result.problems[0]
    assert "baseline's version of words: ==1.0 → ==2.0" in project.run(*EXPLAIN).stdout
    done = project.run("gate", "--against", "main")
    assert (done.returncode, "a change was not tested (owner: We read its changelog)" in done.stdout) == (0, True)
    upgrade(project, "words", "2.0", "3.0")
    assert project.gate().verdict == "undecided"


def test_a_pin_that_was_not_installed_is_undecided_also_without_a_comparison(project):
    start(project, rest=GIT + FLOOR)
    project.replace("requirements.txt", "words==1.0", "words==2.0")
    assert "the candidate ran with words 1.0, but requirements.txt now asks for ==2.0" in project.gate().problems[0]
    install(project, "words", "2.0")
    assert project.gate().passed


def test_a_baseline_with_the_old_version_is_compared(project):
    install(project, "words", "1.0", ".venv-old")
    start(project, rest=f'{GIT}interpreter = ".venv-old"\n{NO_DROP}')
    upgrade(project, "words")
    assert project.gate().passed


def test_a_range_that_still_fits_and_another_environments_file_raise_no_alarm(project):
    project.write("docs/requirements.txt", "words==0.1\n")
    start(project, "words>=0.5  # words==0.6 is faster\n")
    project.write("requirements.txt", "words>=0.9\n")
    project.write("docs/requirements.txt", "words==0.2\n")
    assert project.gate().passed


def from_git(tag, repository="words"):
    details = {"vcs": "git", "commit_id": tag[1] * 40, "requested_revision": tag}
    return {"url": f"https://example.com/shop/{repository}.git", "vcs_info": details}


def uv_lock(tag):
    source = f"https://example.com/shop/words.git?rev={tag}#{tag[1] * 40}"
    return f'[[package]]\nname = "words"\nversion = "1.0"\nsource = {{ git = "{source}" }}\n'


def pdm_lock(tag):
    source = f'git = "https://example.com/shop/words.git"\nrevision = "{tag[1] * 40}"'
    return f'[[package]]\nname = "words"\nversion = "1.0"\n{source}\n'


@pytest.mark.parametrize(
    ("file", "text", "repository"),
    [
        ("requirements.txt", "words @ git+https://example.com/shop/words.git@{}".format, "words"),
        ("requirements.txt", "git+https://example.com/shop/text.git@{}#egg=words".format, "text"),
        ("requirements.txt", "git+https://example.com/shop/py-words.git@{}".format, "py-words"),
        ("uv.lock", uv_lock, "words"),
        ("pdm.lock", pdm_lock, "words"),
    ],
)
def test_a_package_from_git_is_compared_by_its_revision(project, file, text, repository):
    start(project, "")
    project.write(file, text("v1"))
    project.commit()
    project.write(file, text("v2"))
    install(project, "words", "1.0", origin=from_git("v2", repository))
    (problem,) = project.gate().problems
    assert problem.startswith("the baseline at main ran with") and "words 1.0" in problem


def test_a_fork_is_not_the_release_whose_version_it_has(project):
    start(project)
    project.write("requirements.txt", "words @ git+https://example.com/shop/words.git@v2")
    install(project, "words", "1.0", origin=from_git("v2"))
    assert project.gate().problems[0].startswith("the baseline at main ran with words 1.0")
    project.commit()
    project.write("requirements.txt", "words==1.0")
    assert project.gate().problems[0].startswith("the candidate ran with words 1.0")


@pytest.mark.parametrize(
    "line",
    [
        "words @ https://example.com/{}/words.whl?auth=hunter2hunter2",
        "words @ git+https://hunter2hunter2@example.com:{}",
        "https://example.com/hunter2hunter2/words-{}.0-py3-none-any.whl",
    ],
)
def test_a_reason_holds_for_one_address_and_records_no_password(project, line):
    start(project, line.format(1))
    project.write("requirements.txt", line.format(2))
    shown = project.run("gate", "--json").stdout + project.run(*EXPLAIN).stdout
    assert "hunter2" not in shown + project.read("thresholds/notes.ledger.jsonl")
    assert project.gate().passed
    project.write("requirements.txt", line.format(3))
    assert project.gate().verdict == "undecided"


def test_a_new_password_or_script_changes_no_package(project):
    script = '[project.scripts]\nwords = "shop:{}"\n'
    project.write("pyproject.toml", script.format("main"))
    start(project, "words @ git+https://me:old@example.com")
    project.write("requirements.txt", "words @ git+https://me:new@example.com")
    project.write("pyproject.toml", script.format("run"))
    assert project.gate().passed


def test_stored_answers_do_not_hide_an_upgrade(project):
    start(project)
    project.replace("thresholds/notes.toml", "[candidate]", "[candidate]\npaid = true")
    project.commit()
    upgrade(project, "words")
    assert project.run("gate").returncode == 2
    assert project.run("gate", "--reuse").returncode == 2
    project.run(*EXPLAIN)
    assert project.run("gate").returncode == 0


def test_a_removed_package_that_the_baseline_does_without_is_undecided(project):
    start(project, "speller==1.0\n", code="try:\n    import speller\nexcept ImportError:\n    pass\n")
    project.write("requirements.txt", "")
    assert "ran without speller" in project.gate().problems[0]


def test_an_open_pipeline_notices_the_pin_of_a_package_that_was_loaded_ahead(project):
    with Pipeline(start(project)) as pipeline:
        assert pipeline.run(Job()).passed
        pipeline.workers.restock()
        project.replace("requirements.txt", "words==1.0", "words==2.0")
        project.replace("candidates/rules.py", "import the_words", "import the_words  # saved")
        assert pipeline.run(Job()).verdict == "undecided"


@observed
def test_only_the_node_packages_that_were_loaded_count(project):
    def lock(**versions):
        packages = {f"node_modules/@shop/{name}": {"version": version} for name, version in versions.items()}
        project.write("package-lock.json", json.dumps({"packages": packages}))
        for place, manifest in packages.items():
            project.write(f"{place}/package.json", json.dumps(manifest))
            project.write(f"{place}/index.sh", "")

    lock(words="1.0.0", linter="1.0.0")
    project.write(".gitignore", "node_modules\n")
    project.write("run.sh", ". node_modules/@shop/words/index.sh\nwhile read -r text; do echo '\"fruit\"'; done\n")
    project.notes(GIT + NO_DROP)
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', 'command = ["sh", "run.sh"]')
    project.commit()
    lock(words="1.0.0", linter="2.0.0")
    assert project.gate().passed
    lock(words="2.0.0", linter="2.0.0")
    assert "ran with @shop/words 2.0.0" in project.gate().problems[0]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("requirements/prod.txt", 'My_Words[fast] == 1.2.3 ; python_version > "3" \\\n  --hash=sha256:1a\n'),
        ("pyproject.toml", '[project]\ndependencies = ["my-words>=1.2,<1.3"]\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nmy-words = { version = "~1.2", optional = true }\n'),
        ("requirements.txt", "my-words==1.2.3\r\n".encode("utf-16")),
        ("setup.py", "setup(install_requires=['my.words~=1.2.0'])"),
        ("environment.yml", "dependencies:\n  - my-words=1.2\n"),
        ("uv.lock", '[[package]]\nname = "my-words"\nversion = "1.2.3"\n'),
        ("pylock.toml", '[[packages]]\nname = "my-words"\nversion = "1.2.3"\n'),
        ("Pipfile.lock", '{"default": {"my-words": {"version": "==1.2.3"}}}'),
        ("package.json", '{"dependencies": {"my-words": "~1.2.0"}}'),
        (
            "package-lock.json",
            '{"dependencies": {"a": {"version": "1", "dependencies": {"my-words": {"version": "1.2.3"}}}}}',
        ),
        ("yarn.lock", '"my-words@^1.0.0", my-words@^1.1.0:\n  version "1.2.3"\n'),
        ("pnpm-lock.yaml", "packages:\n  my-words@1.2.3:\n    resolution: {}\n"),
    ],
)
def test_each_format_of_pins_is_read(project, file, text):
    (asked,) = format_of(file).read(project.write(file, text))["my-words"]
    assert [allows(asked, version) for version in ("1.1.0", "1.2.3", "1.3.0")] == [False, True, False]


@pytest.mark.parametrize(
    "asked", [">=1.2.0 <1.3.0", "~1.0.0 || ~1.2.0", "1.2", "1.2.x", "1.2.0 - 1.2.9", "~1.2.0-beta.1", "npm:other@~1.2"]
)
def test_each_form_of_npms_ranges_is_read(project, asked):
    file = project.write("package.json", json.dumps({"dependencies": {"words": asked}}))
    (asked,) = format_of(file.name).read(file)["words"]
    assert [allows(asked, version) for version in ("1.1.0", "1.2.3", "1.3.0")] == [False, True, False]


def test_npms_lock_gives_the_commit_of_a_package_from_git(project):
    def pins(commit):
        package = {"version": "1.0.0", "resolved": f"git+ssh://git@example.com/shop/words.git#{commit}"}
        file = project.write("package-lock.json", json.dumps({"packages": {"node_modules/words": package}}))
        return format_of(file.name).read(file)

    assert pins("a" * 40) != pins("b" * 40)


def test_a_caret_fixes_the_first_part_that_is_not_zero():
    assert [allows("^1.2.3", version) for version in ("1.2.2", "1.9.0", "2.0.0")] == [False, True, False]
    assert [allows("^0.2.3", version) for version in ("0.2.9", "0.3.0")] == [True, False]


@contextmanager
def serving(project, folder):
    """Serves the project's `word.txt` from a process that runs in `folder`. The candidate asks it for the word."""
    project.write("word.txt", "apple")
    command = [sys.executable, "-um", "http.server", "0", "--bind", "127.0.0.1", "--directory", project.root]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            port = server.stdout.readline().split()[5]
            yield (
                f"import http.client\nserver = http.client.HTTPConnection('127.0.0.1', {port})\n"
                "server.request('GET', '/word.txt')\nWORD = server.getresponse().read().decode()\n"
            ) + RULES.replace('"apple"', "WORD")
        finally:
            server.kill()


@observed
@pytest.mark.parametrize("watch", ["", 'watch = ["*.txt"]'])
def test_a_server_gives_the_baseline_todays_files(project, watch):
    with serving(project, project.root.parent if watch else project.root) as code:
        project.notes(GIT + NO_DROP, code=code, candidate=watch)
        project.write("README.md", "Notes")
        project.commit()
        project.write("README.md", "More notes")
        project.write("candidates/rules.py", code + "# The baseline has its own copy of this file.\n")
        assert project.gate().passed
        project.write("word.txt", "no such word")
        result = project.gate()
        assert (result.verdict, "a server that may use today's word.txt" in result.problems[0]) == ("undecided", True)
        project.run(*EXPLAIN)
        project.commit()
        assert project.gate(baseline="git:main~1").passed


@observed
def test_a_server_that_runs_elsewhere_raises_no_alarm(project):
    with serving(project, project.root.parent) as code:
        project.notes(GIT + NO_DROP, code=code)
        project.write("tool.py", "")
        project.commit()
        project.write("tool.py", "changed = True")
        assert project.gate().passed
