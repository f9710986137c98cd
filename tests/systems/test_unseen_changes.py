"""A change that reaches the baseline too, such as an upgraded package, must not pass as "no worse than before"."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.conftest import FLOOR, ROOT, RULES
from tests.systems.test_baselines import NO_DROP
from workbench.run.pipeline import Pipeline
from workbench.systems.job import Job
from workbench.systems.pins import ANY_PACKAGE, format_of
from workbench.systems.worker import seccomp
from workbench.systems.worker_setup import KERNEL_FEATURES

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
    assert "the baseline at main ran with words 2.0, but an entry for it in requirements.txt" in result.problems[0]
    assert "package words" in project.run(*EXPLAIN).stdout
    done = project.run("gate", "--against", "main")
    assert (done.returncode, "a change was not tested (owner: We read its changelog)" in done.stdout) == (0, True)
    upgrade(project, "words", "2.0", "3.0")
    assert project.gate().verdict == "undecided"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('words==0.9; python_version < "3.99"\nwords==1.0; python_version >= "3.99"', "words==1.0"),
        ("words>=0.5", "words>=0.9"),
        ("words", "words==1.0"),
        ("", "words==1.0"),
        ("words==0.9", ""),
        ("words==1.0", "words==1.0\n--extra-index-url https://example.com/simple"),
    ],
    ids=["markers", "a higher floor", "first pinned", "first listed", "no longer listed", "another index"],
)
def test_any_change_counts_although_the_installed_version_fits(project, old, new):
    start(project, old)
    project.write("requirements.txt", new)
    assert project.gate().problems[0].startswith("the baseline at main ran with")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".python-version", "{}\n"),
        (".tool-versions", "nodejs 22.1.0\npython {}\n"),
        ("runtime.txt", "python-{}\n"),
        ("environment.yml", "dependencies:\n  - conda-forge::python={}\n"),
        ("deploy/Dockerfile", "FROM --platform=linux/amd64 example.com/library/python:{}-slim AS base\n"),
        ("Dockerfile", "ARG PYTHON_VERSION={}\nFROM python:${{PYTHON_VERSION}}-slim\n"),
    ],
)
def test_another_version_of_python_is_undecided_until_it_has_a_reason(project, name, text):
    start(project, code="")
    project.write(name, text.format("3.11"))
    assert project.gate().passed  # To state the version for the first time changes nothing.
    project.commit()
    project.write(name, text.format("3.13"))
    assert f"ran with today's Python, but its version in {name} has changed" in project.gate().problems[0]
    project.run(*EXPLAIN)
    assert project.gate().passed


@observed
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_a_version_of_node_counts_only_for_a_system_that_runs_on_node(project):
    project.write(".nvmrc", "v20\n")
    project.write(".python-version", "3.11\n")
    lines = "require('readline').createInterface({input: process.stdin})"
    project.write("rules.js", f"{lines}.on('line', it => console.log(it.includes('apple') ? '\"fruit\"' : '\"veg\"'))")
    start(project)
    project.write(".nvmrc", "v22\n")
    assert project.gate().passed
    project.notes(GIT + NO_DROP)
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', 'command = ["node", "rules.js"]')
    project.commit()
    project.write(".python-version", "3.13\n")
    assert project.gate().passed
    project.write(".nvmrc", "v24\n")
    assert "ran with today's Node, but its version in .nvmrc has changed" in project.gate().problems[0]


@observed
def test_an_installed_workbench_is_not_taken_for_a_package_of_the_system(project, tmp_path):
    packages = tmp_path / "site-packages"
    shutil.copytree(ROOT / "workbench", packages / "workbench")
    project.write(packages / "gate_workbench-1.dist-info/METADATA", "Name: gate-workbench\nVersion: 1\n")
    project.write(packages / "gate_workbench-1.dist-info/RECORD", "workbench/__init__.py,,\n")
    project.write(".python-version", "3.11\n")
    project.write("serve.sh", "while read line; do echo '\"veg\"'; done")
    project.notes(GIT + NO_DROP)
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', 'command = ["sh", "serve.sh"]')
    project.commit()
    project.write(".python-version", "3.13\n")
    assert project.spawn("gate", env={"PYTHONPATH": str(packages)}).returncode == 0


@pytest.mark.parametrize("option", ["-r ", "-c", "--constraint="])
def test_a_file_that_another_includes_counts(project, option):
    project.write("more/all.txt", "-r pins.txt\n-r ../requirements.txt\n")
    project.write("more/pins.txt", "words==0.9\n")
    start(project, f"{option}more/all.txt\n")
    project.write("more/pins.txt", "words==1.0\n")
    assert "words 1.0, but an entry for it in more/pins.txt" in project.gate().problems[0]


def test_comments_order_and_a_new_file_for_tools_raise_no_alarm(project):
    start(project)
    project.write("requirements.txt", "# Sorted\nlinter==1.0\nwords == 1.0  # words==0.6 is faster\n")
    project.write("requirements-dev.txt", "-r requirements.txt\nformatter\n")
    assert project.gate().passed


def test_moving_repeating_or_respelling_a_pin_raises_no_alarm_unless_there_are_several(project):
    start(project)
    project.write("requirements.txt", "linter==1.0\n")
    project.write("requirements/base.txt", "Words==1.0\n")
    project.write("pyproject.toml", '[project]\ndependencies = ["words==1.0"]\n')
    assert project.gate().passed
    project.write("requirements/base.txt", "words[fast]==1.0\n")
    assert project.gate().verdict == "undecided"
    project.write("requirements/base.txt", "words==0.9\n")
    project.commit()
    project.write("requirements/base.txt", "words==1.0\n")
    assert project.gate().verdict == "undecided"


def test_a_pin_that_was_not_installed_is_undecided_also_without_a_comparison(project):
    start(project, rest=GIT + FLOOR)
    for asked in ("words>=2", "words==2"):
        project.write("requirements.txt", asked)
        assert "the candidate ran with words 1.0, which may not be what requirements.txt" in project.gate().problems[0]
    install(project, "words", "2.0")
    assert project.gate().passed


@pytest.mark.parametrize(
    "baseline", ["", '[baseline]\npython = "candidates/rules.py:predict"\ninterpreter = ".venv"\n']
)
def test_a_pin_that_was_not_installed_is_undecided_also_without_a_git_baseline(project, baseline):
    start(project, "words==0.9\nlinter==1.0\n", rest=baseline + FLOOR)
    project.git("checkout", "-qb", "work")
    project.replace("requirements.txt", "linter==1.0", "linter==2.0")
    assert project.gate().passed
    project.replace("requirements.txt", "words==0.9", "words==2.0")
    project.commit()
    assert "the candidate ran with words 1.0, which may not be what requirements.txt" in project.gate().problems[0]
    assert project.run(*EXPLAIN).returncode == 0 and project.gate().passed
    project.replace("requirements.txt", "words==2.0", "words==3.0")
    assert project.gate().verdict == "undecided"
    install(project, "words", "3.0")
    assert project.gate().passed


@pytest.mark.parametrize(
    ("file", "text", "counts"),
    [
        ("deps/base.txt", "words==0.9\n", True),
        ("Dockerfile", "RUN pip install linter 'words[fast]>=0.9'\n", True),
        ("tool.py", '# /// script\n# dependencies = ["words==0.9"]\n# ///\n', True),
        ("setup.py", 'WORDS = "0.9"\nsetup(install_requires=[f"words=={WORDS}"])\n', True),
        ("setup.py", 'WORDS = "0.9"\nsetup(install_requires=["words==%s" % WORDS])\n', True),
        ("Dockerfile", "RUN pip install 'words<0.9'\n", True),
        ("README.md", "pip install words==0.9\n", False),
        ("Dockerfile", "FROM base:0.9\nRUN pip install words==1.0\n", False),
    ],
)
def test_a_pin_counts_in_any_file_that_may_install_it(project, file, text, counts):
    project.write(file, text)
    start(project, "")
    project.write(file, text.replace("0.9", "1.0"))
    result = project.gate()
    assert result.passed != counts
    assert any("candidate is the baseline" in warning for warning in result.warnings) != counts


def test_a_package_in_a_shared_folder_counts(project):
    project.write(".gitignore", "lib\n")
    project.write("lib/words/__init__.py", "")
    project.write("lib/words-2.0.dist-info/METADATA", "Name: words\nVersion: 2.0\n")
    project.write("lib/words-2.0.dist-info/RECORD", "words/__init__.py,,\n")
    project.write("requirements.txt", "words==1.0\n")
    code = "import sys\nsys.path.insert(0, 'lib')\nimport words\n"
    project.notes(f'{GIT}shared = ["lib"]\n{NO_DROP}', code=code + RULES)
    project.commit()
    assert project.gate().passed
    project.write("requirements.txt", "words==2.0\n")
    assert "the baseline at main ran with words 2.0" in project.gate().problems[0]


def test_a_patch_is_an_entry_for_the_package_that_it_changes(project):
    name = "patches/@shop+words+1.0.0.patch"
    patch = project.write(name, "diff --git a/node_modules/@shop/words/a.js b/node_modules/@shop/words/a.js\n")
    assert [entry.package for _, entry in format_of(name).read(patch)] == ["@shop/words"]


def test_a_new_package_that_only_the_candidate_loads_is_compared(project):
    start(project, "", code="")
    project.write("requirements.txt", "words==1.0")
    project.write("candidates/rules.py", "import the_words\n" + RULES)
    assert project.gate().passed


def test_a_baseline_with_another_installation_is_compared_unless_that_was_upgraded_too(project):
    install(project, "words", "1.0", ".venv-old")
    start(project, rest=f'{GIT}interpreter = ".venv-old"\n{NO_DROP}')
    upgrade(project, "words")
    assert project.gate().passed
    for version in ("2.0", "1.5"):
        install(project, "words", version, ".venv-old")
        assert project.gate().verdict == "undecided"


def test_a_fork_is_not_the_release_whose_version_it_has(project):
    start(project)
    project.write("requirements.txt", "words @ git+https://example.com/shop/words.git@v2")
    install(project, "words", "1.0", origin={"url": "https://example.com/shop/words.git"})
    assert project.gate().problems[0].startswith("the baseline at main ran with words 1.0")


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


def test_a_removed_package_is_harmless_if_every_import_is_met(project):
    project.write("candidates/helper.py", "")
    start(project, "speller==1.0\nwords==1.0\n", code="import json, helper\nfrom the_words import __name__ as name\n")
    project.write("requirements.txt", "words==1.0\n")
    assert project.gate().passed


@pytest.mark.parametrize("module", ["speller", "OtherName"])
def test_a_removed_package_that_the_baseline_does_without_is_undecided(project, module):
    start(project, "speller==1.0\n", code=f"try:\n    import {module}\nexcept ImportError:\n    pass\n")
    project.write("requirements.txt", "")
    assert "ran with today's speller or without it" in project.gate().problems[0]


def test_a_candidate_from_git_asks_for_its_own_versions(project):
    start(project)
    project.git("checkout", "-qb", "upgrade")
    project.replace("requirements.txt", "words==1.0", "words==2.0")
    project.commit()
    project.git("checkout", "-q", "main")
    assert project.gate(candidate="git:main").passed
    assert "ran with words 1.0" in project.gate(candidate="git:upgrade").problems[0]


def test_stored_answers_do_not_hide_an_upgrade(project):
    start(project)
    project.write("candidates/rules.py", RULES.replace('"apple"', '(__import__("the_words") and "apple")'))
    project.replace("thresholds/notes.toml", "[candidate]", "[candidate]\npaid = true")
    project.commit()
    upgrade(project, "words")
    assert project.run("gate").returncode == 2
    assert project.run("gate", "--reuse").returncode == 2
    project.run(*EXPLAIN)
    assert project.run("gate").returncode == 0


def test_an_open_pipeline_notices_the_pin_of_a_package_that_was_loaded_ahead(project):
    with Pipeline(start(project)) as pipeline:
        assert pipeline.run(Job()).passed
        pipeline.workers.restock()
        project.replace("requirements.txt", "words==1.0", "words==2.0")
        project.replace("candidates/rules.py", "import the_words", "import the_words  # saved")
        assert pipeline.run(Job()).verdict == "undecided"


def npm_install(project, versions):
    """`versions` names each package by its folder below `node_modules`."""
    shutil.rmtree(project.root / "node_modules", ignore_errors=True)
    packages = {f"node_modules/{name}": {"version": version} for name, version in versions.items()}
    project.write("package-lock.json", json.dumps({"packages": packages}))
    for place, manifest in packages.items():
        project.write(f"{place}/package.json", json.dumps(manifest))
        project.write(f"{place}/index.sh", "")


def start_command(project, names, rest=GIT + NO_DROP):
    project.write(".gitignore", "node_modules\n")
    loading = "".join(f". node_modules/{name}/index.sh\n" for name in names)
    project.write("run.sh", loading + "while read -r text; do echo '\"fruit\"'; done\n")
    project.notes(rest)
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', 'command = ["sh", "run.sh"]')
    project.commit()


@observed
def test_only_the_node_packages_that_were_loaded_count(project):
    npm_install(project, {"@shop/words": "1.0.0", "linter": "1.0.0"})
    start_command(project, ["@shop/words"])
    npm_install(project, {"@shop/words": "1.0.0", "linter": "2.0.0", "linter/node_modules/@shop/words": "3.0.0"})
    assert project.gate().passed
    npm_install(project, {"@shop/words": "2.0.0", "linter": "2.0.0"})
    assert "ran with @shop/words 2.0.0" in project.gate().problems[0]


@observed
def test_a_nested_node_package_that_gave_way_to_the_outer_one_counts(project):
    npm_install(project, {"debug": "2.6.9", "ms": "2.1.3", "debug/node_modules/ms": "2.0.0"})
    start_command(project, ["debug", "ms"])
    npm_install(project, {"debug": "2.6.9", "ms": "2.1.3"})
    assert "ran with ms 2.1.3" in project.gate().problems[0]


@observed
def test_a_package_that_is_installed_under_another_name_counts_as_installed(project):
    project.write("package.json", '{"dependencies": {"words": "^6.0.0"}}')
    npm_install(project, {"words": "6.0.0"})
    start_command(project, ["words"], GIT + FLOOR.replace("0.5", "0.1"))
    project.write("package.json", '{"dependencies": {"words": "npm:other@^4.0.0"}}')
    npm_install(project, {"words": "4.0.0"})
    assert project.gate().passed


def test_every_changed_package_counts_for_a_command_that_is_not_observed(project, monkeypatch):
    monkeypatch.setitem(KERNEL_FEATURES, "observe", False)
    npm_install(project, {"words": "1.0.0"})
    start_command(project, ["words"])
    npm_install(project, {"words": "2.0.0"})
    assert "ran with today's words" in project.gate().problems[0]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("requirements/prod.txt", 'My_Words[fast] == 1.2.3 ; python_version > "3" \\\n  --hash=sha256:1a\nother\n'),
        ("requirements.txt", "other\n-e git+https://example.com/text.git@1.2.3#egg=my_words"),
        ("pyproject.toml", '[project]\ndependencies = ["other", "my-words>=1.2.3"]\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nother = "*"\nmy-words = "~1.2.3"\n'),
        ("pyproject.toml", '[tool.uv.sources]\nother = { index = "a" }\nmy-words = { git = "a", tag = "1.2.3" }\n'),
        ("setup.py", "setup(install_requires=['other', 'my.words~=1.2.3'])"),
        ("setup.cfg", "[options]\ninstall_requires = my-words>1.2.3\n  other\n"),
        ("environment.yml", "dependencies:\n  - conda-forge::my-words=1.2.3\n  - pip:\n    - other\n"),
        ("Pipfile", '[packages]\nother = "*"\nmy-words = "==1.2.3"\n'),
        ("uv.lock", '[[package]]\nname = "my-words"\nresolution-markers = ["1.2.3"]\n[[package]]\nname = "other"\n'),
        ("pylock.toml", '[[packages]]\nname = "my-words"\nversion = "1.2.3"\n[[packages]]\nname = "other"\n'),
        ("Pipfile.lock", '{"default": {"my-words": {"version": "==1.2.3"}, "other": {}}}'),
        ("package.json", '{"dependencies": {"other": "1"}, "resolutions": {"**/my-words": "~1.2.3"}}'),
        (
            "package-lock.json",
            '{"packages": {"node_modules/my-words": {"resolved": "#1.2.3"}, "node_modules/other": {}}}',
        ),
        ("package-lock.json", '{"dependencies": {"my-words": {"version": "1.2.3"}, "other": {"version": "1"}}}'),
        ("yarn.lock", '# v1\n"my-words@^1", my-words@^1.1:\n  resolved "#1.2.3"\n\nother@1:\n  version "1"\n'),
        ("pnpm-lock.yaml", "packages:\n  my-words@1.2.3:\n    resolution: {}\n  other@1.0.0: {}\n"),
        ("bun.lock", '{"packages": {"my-words": ["my-words@1.2.3"], "other": ["other@1.0.0"],},}'),
    ],
)
def test_each_format_tells_which_package_has_changed(project, file, text):
    def entries(written):
        return {entry for _, entry in format_of(file).read(project.write(file, written))}

    before = entries(text.encode("utf-16"))
    changed = {entry.package for entry in before ^ entries(text.replace("1.2.3", "1.2.4"))}
    assert "other" in {entry.package for entry in before}
    assert ("my-words" in changed, changed & {"other", ANY_PACKAGE}) == (True, set())


@pytest.mark.parametrize(
    ("file", "text"),
    [("uv.lock", "[[package"), ("requirements.txt", "words-1.0-py3-none-any.whl"), ("requirements.txt", "lib/words")],
)
def test_what_names_no_package_is_about_any(project, file, text):
    ((_, entry),) = format_of(file).read(project.write(file, text))
    assert entry.package == ANY_PACKAGE
