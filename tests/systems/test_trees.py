"""Analysis runs in copies of the project: it changes nothing there, and says so when a copy cannot stand in for it."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.analysis.test_variants import contents, passes, run_all, variants_of  # noqa: F401
from tests.conftest import NOTES, RULES
from tests.systems.test_baselines import NO_DROP
from workbench import InputError
from workbench.analysis.variants import Variant, Variants
from workbench.base import limits
from workbench.run.pipeline import Pipeline
from workbench.systems import worker_setup
from workbench.systems.job import Job
from workbench.systems.worker import landlock, seccomp

pytestmark = pytest.mark.skipif(not (landlock.is_available() and seccomp.is_available()), reason="needs Linux 5.19")

GIT = '[baseline]\ngit = "main"\n'
PERFECT = '[[line]]\nmetric = "accuracy"\nmin = 1\n'
CODE = "candidates/rules.py"
SERVE = """while read -r text; do
  case "$text" in *"$(cat "$1")"*) echo '"fruit"' ;; *) echo '"veg"' ;; esac
done
"""
BUILD = "[ model -nt word.txt ] || cp word.txt model\nset -- model\n" + SERVE


def with_word(expression):
    return f"import os, subprocess\nWORD = {expression}\n" + RULES.replace('"apple"', "WORD")


def shell(project, script, rest=GIT + NO_DROP, candidate=""):
    """A suite whose candidate is a shell script, with its word in word.txt."""
    path = project.notes(rest, candidate=candidate)
    project.replace(path, f'python = "{CODE}:predict"', 'command = ["sh", "run.sh"]')
    project.write("run.sh", script)
    project.write("word.txt", "apple")
    project.write(".gitignore", "model\nbig\n*.log\n")
    project.commit()
    return path


def users_files(project):
    return {path: data for path, data in contents(project.root).items() if not {".git", ".workbench"} & {*path.parts}}


@pytest.fixture(params=["both", "landlock", "observer", "neither"])
def kernel(request, monkeypatch):
    features = {"observe": request.param in ("both", "observer"), "confine": request.param in ("both", "landlock")}
    monkeypatch.setattr(worker_setup, "KERNEL_FEATURES", features)
    return request.param


@pytest.mark.parametrize("kernel", ["both", "neither"], indirect=True)
def test_a_model_that_a_variant_rebuilds_stays_in_its_tree(project, kernel):
    shell(project, BUILD)
    project.write("word.txt", "pie")
    done = project.run("gate", "--analyse", "60")
    assert (done.returncode, "word.txt" in done.stdout) == (1, True)
    assert project.read("model") == "pie"
    assert project.gate().verdict == "fail"


@pytest.mark.parametrize("kernel", ["both", "neither"], indirect=True)
def test_each_variant_starts_from_the_same_state(project, variants_of, kernel):  # noqa: F811
    """Each variant checks that its tree is the project, and then changes the tree at random with other programs."""
    for name in ("a/one", "a/b/two", "c/three", "four"):
        project.write(f"data/{name}", name)
    (project.root / "data/link").symlink_to("a/one")
    variants = variants_of(project.notes())
    listing = "find data | sort; find data -type f | sort | xargs cat; find data -perm -100 -type f; cat data/link"
    expected, before = subprocess.check_output(listing, shell=True), users_files(project)
    changes = [
        *("rm -r a", "rm four", "mv a z", "mv four c/three", "echo x >> link", "echo x > c/three", "mkdir -p n/e/w"),
        *("chmod +x four", "ln c/three hard && echo x > hard", "ln -sf four link", "truncate -s 0 a/b/two"),
        *("rm -r c; echo x > c", "rm four; mkdir four", "mv a/b c; grep -q two c/b/two", "cd .. && rm -r data"),
    ]
    rng, tried = random.Random(3), []
    for script in [*changes, *("; ".join(rng.sample(changes, 3)) for _ in range(5))]:
        check = f"assert subprocess.check_output({listing!r}, shell=True) == {expected!r}"
        # Half of them change the tree before they have looked at it.
        for steps in ([check, f"os.system({f'cd data; {script}'!r})"], [f"os.system({f'cd data; {script}'!r})"]):
            tried.append(Variant({CODE: "\n".join(["import os, subprocess", *steps, RULES]).encode()}, [0]))
    assert [passes(each) for each in run_all(variants, tried, Job())] == [[True]] * len(tried)
    assert users_files(project) == before


WRITES = {
    "native": "os.write(os.open('ROOT/word.txt', os.O_WRONLY), b'x')",
    "child": "os.system('echo x > ROOT/word.txt')",
    "new": "os.system('mkdir ROOT/made; touch ROOT/new')",
    "remove": "os.remove('ROOT/word.txt')",
    "rename": "open('mine', 'w').close(); os.rename('mine', 'ROOT/word.txt')",
    "date": "os.utime('ROOT/word.txt')",
    "shared": "open('big/model', 'w').write('x')",
}


@pytest.mark.parametrize("kernel", ["both", "landlock", "observer"], indirect=True)
def test_a_variant_cannot_write_to_the_working_tree(project, variants_of, kernel):  # noqa: F811
    project.write("word.txt", "apple")
    project.write("big/model", "weights")
    variants = variants_of(project.notes(candidate='shared = ["big"]'))
    before = users_files(project)
    for name, write in WRITES.items():
        code = f"import os\ntry:\n    {write.replace('ROOT', str(project.root))}\nexcept OSError:\n    pass\n{RULES}"
        try:
            run_all(variants, [Variant({CODE: code.encode()}, [0])], Job())
            assert kernel == "landlock" or name not in ("shared", "date"), f"nothing was said of {name}"
        except InputError as error:
            assert "outside its copy of the project" in str(error)
        assert users_files(project) == before, name


def test_where_nothing_can_stop_a_write_no_pass_follows(project, plain_kernel):
    shell(project, BUILD.replace("model", f"{project.root}/model"), PERFECT)
    project.write("word.txt", "pie")
    done = project.run("blame", "--since", "main")
    assert (done.returncode, "model changed while a change was being tried" in done.stderr) == (2, True)
    assert project.read("model") == "apple"
    result = project.gate()
    assert (result.verdict, "model changed while" in result.problems[0]) == ("undecided", True)
    (project.root / "model").unlink()
    assert project.gate().verdict == "fail"


def test_a_write_that_nothing_stopped_takes_back_the_pass_of_that_gate(project, plain_kernel):
    shell(project, BUILD.replace("model", f"{project.root}/model"), PERFECT.replace("1", "0.5"))
    project.write("word.txt", "pie")
    done = project.run("gate", "--against", "main", "--analyse", "60")
    assert (done.returncode, "model changed while a change was being tried" in done.stdout) == (2, True)


def test_a_cache_outside_the_project_is_not_rebuilt_from_other_rules(project, tmp_path):
    cache = tmp_path / "cache/model"
    cache.parent.mkdir()
    shell(project, BUILD.replace("model", str(cache)), PERFECT)
    project.write("word.txt", "pie")
    done = project.run("blame", "--since", "main")
    assert (done.returncode, f"tries to write {cache}" in done.stderr, cache.read_text()) == (2, True, "pie")


def test_making_a_file_unless_it_is_there_changes_nothing(project, tmp_path):
    """`uv run` does this in its cache."""
    mark = tmp_path / "mark"
    mark.write_text("made earlier")
    code = f"try:\n    open({str(mark)!r}, 'x')\nexcept FileExistsError:\n    pass\n"
    project.notes('[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmax_drop = 0\n', code=code + RULES)
    project.commit()
    assert project.gate().passed


def test_a_system_in_a_tree_may_keep_a_log_beside_the_project(project, tmp_path):
    script = f"mkdir -p {tmp_path}/logs/$$ && echo a >> {tmp_path}/$$.log && echo b > {tmp_path}/logs/$$/log || exit\n"
    shell(project, script + "set -- word.txt\n" + SERVE)
    assert project.gate().line("accuracy").baseline == 1


def test_a_program_that_uses_only_full_paths_runs_in_its_tree(project):
    steps = "echo call >> P/calls.log; mkdir -p P/big; cp P/word.txt P/big/new; mv P/big/new P/big/model; rmdir P/gone"
    script = f"mkdir P/gone; [ P/big/model -nt P/word.txt ] || {{ {steps}; }}; rm -rf P/gone\nset -- P/big/model\n"
    shell(project, script.replace("P/", f"{project.root}/") + SERVE)
    project.write("word.txt", "pie")
    blamed = json.loads(project.run("blame", "--json").stdout)
    assert [(edit["file"], edit["broke"]) for edit in blamed["edits"]] == [("word.txt", ["2"])]
    assert (project.read("big/model"), project.read("calls.log")) == ("pie", "call\n")


def test_a_cache_that_is_built_only_where_it_is_missing(project):
    shell(project, BUILD.replace("model -nt word.txt", "-e model"))
    assert project.gate().passed
    project.write("word.txt", "pie")
    assert project.gate().verdict == "fail"
    blamed = json.loads(project.run("blame", "--json").stdout)
    assert [(edit["file"], edit["broke"]) for edit in blamed["edits"]] == [("word.txt", ["2"])]
    assert project.read("model") == "apple"


def test_a_baseline_finds_the_ignored_folder_that_it_logs_to(project):
    (project.root / "big/logs").mkdir(parents=True)
    shell(project, "echo started >> big/logs/app || exit\nset -- word.txt\n" + SERVE)
    assert project.gate().line("accuracy").baseline == 1


@pytest.mark.parametrize("copy", ["big/site-packages/shop", "big/node_modules/shop-words", "big/vendor"])
def test_a_copy_of_todays_source_is_no_part_of_the_baseline(project, copy):
    project.write("lib/shop/package.json", '{"name": "shop-words"}')
    for folder in ("lib/shop", copy):
        project.write(f"{folder}/rules.txt", "apple")
    shell(project, f"set -- {copy}/rules.txt\n" + SERVE, f'{GIT}shared = ["big"]\n{NO_DROP}')
    assert project.gate().passed
    for folder in ("lib/shop", copy):
        project.write(f"{folder}/rules.txt", "pie")
    result = project.gate()
    assert (result.verdict, "a copy of today's lib/shop/rules.txt" in result.problems[0]) == ("undecided", True)


@pytest.mark.parametrize(
    ("word", "says"),
    [
        ("'apple' if os.getcwd() == 'ROOT' else 'pie'", "answers 1 case otherwise, such as 2."),
        ("{'ROOT': 'apple'}[os.getcwd()]", "does not load: candidates/rules.py:2: KeyError"),
    ],
)
def test_a_control_that_differs_gives_no_figure(project, word, says):
    project.notes(code=with_word(word.replace("ROOT", str(project.root))) + 'UNUSED = ["plum", "pear"]\n')
    project.commit()
    project.replace(CODE, '"veg"', '"veg" if "soup" in text else "other"')
    done = project.run("blame", "--since", "main")
    assert (done.returncode, done.stdout) == (2, "")
    assert says in done.stderr


def test_a_case_that_flips_by_itself_is_named(project, variants_of):  # noqa: F811
    flips = f"""import os
with open({str(project.root.parent / "runs")!r}, "a") as runs:
    odd = runs.tell() % 2
    runs.write(".")
predict = lambda text: "fruit" if "apple" in text and not (odd and "jam" in text) else "veg"
"""
    variants = variants_of(project.notes(code=flips, candidate="paid = true"))
    run_all(variants, [Variant({})], Job())
    assert variants.varying.to_list() == [1]


def test_an_ignored_file_is_copied_only_if_it_is_needed(project, variants_of):  # noqa: F811
    project.write("big/unread", "x" * 100_000)
    project.write("big/for the variant", "pie")
    project.write("docs/tracked", "x" * 100_000)
    variants = variants_of(shell(project, "set -- word.txt\n" + SERVE, PERFECT))
    [tried] = run_all(variants, [Variant({"run.sh": f"ls -lR . >&2; set -- big/for*\n{SERVE}".encode()})], Job())
    assert passes(tried) == [True, False, True, True]
    with variants.candidate_with({}) as setup:
        trees = setup.tree.base.parent.glob(f"workbench-*{project.root}")
        assert not [file for tree in trees for file in tree.rglob("*") if file.is_file() and file.stat().st_blocks > 64]


def test_a_large_ignored_file_must_be_shared(project, monkeypatch):
    monkeypatch.setattr(limits, "COPIED_BYTES", 1000)
    project.write("big/weights", "x" * 2000)
    path = shell(
        project,
        "cat big/weights >/dev/null || exit\nset -- word.txt\n" + SERVE,
        PERFECT,
    )
    project.write("word.txt", "pie")
    assert 'add shared = ["big/weights"] under [candidate]' in project.run("blame", "--since", "main").stderr
    project.replace(path, "[candidate]", '[candidate]\nshared = ["big/weights"]')
    assert "word.txt" in project.run("blame", "--since", "main").stdout


def test_a_kept_tree_follows_the_project(project):
    project.write("word.txt", "apple")
    reads = Variant(
        {CODE: with_word("''.join(open(it).read() for it in os.listdir() if '.txt' in it)").encode()}, [0, 1]
    )
    with Pipeline(project.notes()) as pipeline:
        run = pipeline.gate(pipeline.read_suite(), Job())

        def result():
            with Variants(run, pipeline.forks) as variants:
                return {tuple(passes(each)) for each in variants.run([reads] * 4, Job())}

        assert result() == {(True, True)}
        before = os.stat("word.txt")
        project.write("word.txt", "e pie")
        os.utime("word.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert result() == {(True, False)}
        os.remove("word.txt")
        project.write("other.txt", "jam")
        assert result() == {(False, True)}


@pytest.mark.parametrize(
    ("shared", "refused"), [("word.txt", True), ("*.txt", True), ("candidates", True), (".", False)]
)
def test_shared_never_means_what_git_tracks(project, shared, refused):
    project.write("big/suffix", "")
    shell(project, "cat big/suffix || exit\nset -- word.txt\n" + SERVE, f'{GIT}shared = ["{shared}"]\n{NO_DROP}')
    project.write("word.txt", "pie")
    if refused:
        assert f"`shared` names {shared}, which git tracks" in project.error()
    else:
        assert project.gate().flipped("broken") == ["2"]


def add_submodule(project, tmp_path):
    origin = type(project)(tmp_path / "words")
    origin.write("word.txt", "apple")
    origin.commit()
    project.notes(GIT + NO_DROP, code=with_word("open('vendor/word.txt').read() if os.listdir('vendor') else 'none'"))
    project.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(origin.root), "vendor")
    project.commit()
    project.git("checkout", "-qb", "change")
    return type(project)(project.root / "vendor")


def test_a_baseline_has_its_own_submodule(project, tmp_path):
    vendor = add_submodule(project, tmp_path)
    vendor.write("word.txt", "pie")
    vendor.commit()
    project.commit()
    assert project.gate().flipped("broken") == ["2"]
    blamed = json.loads(project.run("blame", "--json").stdout)
    assert [(edit["file"], edit["broke"]) for edit in blamed["edits"]] == [("vendor/word.txt", ["2"])]


def test_a_submodule_that_has_gone(project, tmp_path):
    add_submodule(project, tmp_path)
    project.git("rm", "-q", "vendor")
    project.write(CODE, with_word("'pie'"))
    assert project.gate().flipped("broken") == ["2"]
    shutil.rmtree(project.root / ".git/modules")
    result = project.gate()
    assert (result.verdict, "submodule vendor that this clone lacks" in result.problems[0]) == ("undecided", True)


def install(project, source):
    """Leaves what `pip install ./libs/shop` does."""
    packages = next(project.root.glob(".venv/lib/*/site-packages"))
    shutil.copytree(project.root / source, packages / "shop", dirs_exist_ok=True)
    origin = {"dir_info": {}, "url": (project.root / "libs/shop").as_uri()}
    project.write(packages / "shop-1.dist-info/direct_url.json", json.dumps(origin))
    project.write(packages / "shop-1.dist-info/RECORD", "shop/__init__.py,,\nshop-1.dist-info/RECORD,,\n")


@pytest.mark.parametrize("source", ["libs/shop/shop", "libs/shop/src/shop", "libs/shop/elsewhere"])
@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_package_that_was_installed_from_the_repository(project, source, kind):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    path = project.notes(GIT + NO_DROP, code="from shop import predict", candidate='interpreter = ".venv"')
    if kind == "command":
        project.write("bot.py", "import json, shop\nwhile True:\n    print(json.dumps(shop.predict(input())))")
        project.replace(
            path, f'python = "{CODE}:predict"\ninterpreter = ".venv"', 'command = [".venv/bin/python", "bot.py"]'
        )
    project.write(".gitignore", ".venv")
    project.write(f"{source}/__init__.py", RULES)
    install(project, source)
    project.commit()
    project.replace(f"{source}/__init__.py", "apple", "pie")
    assert project.gate().verdict == "undecided"
    install(project, source)
    result = project.gate()
    if "elsewhere" in source:
        assert "installed from today's libs/shop" in result.problems[0]
        return
    assert result.flipped("broken") == ["2"]
    blamed = json.loads(project.run("blame", "--json").stdout)
    assert [(edit["file"], edit["broke"]) for edit in blamed["edits"]] == [(f"{source}/__init__.py", ["2"])]


def test_a_workspace_package_in_node_modules_belongs_to_the_tree(project):
    project.write("libs/words/word.txt", "apple")
    project.write("node_modules/other/empty", "")
    (project.root / "node_modules/words").symlink_to("../libs/words")
    shell(project, "cat node_modules/other/empty || exit\nset -- node_modules/words/word.txt\n" + SERVE)
    project.write(".gitignore", "node_modules")
    project.git("rm", "-rq", "--cached", "node_modules")
    project.commit()
    project.write("libs/words/word.txt", "pie")
    assert project.gate().flipped("broken") == ["2"]
    assert "libs/words/word.txt" in project.run("blame").stdout


def test_a_server_that_a_system_leaves_running_can_still_open_files(project, tmp_path):
    server = f"while [ ! -e {tmp_path}/go ]; do sleep 0.05; done; echo done > {tmp_path}/done"
    project.notes(code=f"import subprocess\nsubprocess.Popen({server!r}, shell=True, start_new_session=True)\n{RULES}")
    try:
        assert project.gate().passed
    finally:
        (tmp_path / "go").touch()
    deadline = time.monotonic() + 20
    while not (tmp_path / "done").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("kernel", ["both", "neither"], indirect=True)
def test_a_program_that_reads_the_cases_is_not_given_the_holdout(project, kernel):
    shell(project, "", PERFECT)
    project.write("cases/notes.jsonl", [row | {"split": "dev" if row["id"] in "13" else "holdout"} for row in NOTES])
    looks_up = """grep -F "$text" cases/notes.jsonl | grep -q fruit && echo '"fruit"' || echo '"veg"'"""
    project.write("run.sh", f"while read -r text; do {looks_up}; done")
    assert project.gate().line("accuracy").value == 0.5


def test_a_snap_is_started_with_its_privileges(project):
    """Every snap is a link to the program `snap`, which a process that has renounced privileges cannot run."""
    own = next(line for line in Path("/proc/self/status").read_text().splitlines() if "NoNewPrivs" in line)
    path = shell(project, "set -- word.txt\n" + SERVE)
    project.write("snap", f'#!/bin/sh\ngrep -q "{own}" /proc/self/status && exec sh "$@"').chmod(0o755)
    (project.root / "shell").symlink_to("snap")
    project.replace(path, '"sh"', '"./shell"')
    project.commit()
    assert project.gate().line("accuracy").baseline == 1


def test_a_background_job_that_ends_interrupts_no_test_for_a_file(project):
    tests = "for i in $(seq 150); do (true) & [ -f word.txt ] && [ -f word.txt ] || broken=1; done; wait\n"
    shell(project, tests + '[ "$broken" ] && set -- run.sh || set -- word.txt\n' + SERVE, PERFECT)
    assert project.gate().passed
