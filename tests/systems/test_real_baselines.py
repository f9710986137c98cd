"""A git baseline is that commit's system, or else nothing is compared with it."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.conftest import NOTES, RULES
from tests.systems.test_baselines import NO_DROP, WORSE
from workbench.base.export import export

GIT = '[baseline]\ngit = "main"\n'
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 5\n"
NATIVE = "subprocess.check_output(['cat', {}], text=True)"
OPTIONAL = "open('word.txt').read() if os.path.exists('word.txt') else 'none'"


def with_word(expression):
    return f"import json, os, pathlib, sqlite3, subprocess\nWORD = {expression}\n" + RULES.replace('"apple"', "WORD")


def undecided_for(project, *words):
    result = project.gate()
    assert result.verdict == "undecided"
    assert all(word in result.problems[0] for word in words), result.problems


@pytest.mark.parametrize(
    "reading",
    [
        "open(PATH).read()",
        NATIVE.format("PATH"),
        NATIVE.format("'link'"),
        NATIVE.format("os.sep + os.sep.join(PARTS)"),
        NATIVE.format("json.load(open('settings.json'))['word']"),
        "os.popen('cd $WORD_FOLDER && cat word.txt').read()",
        "'apple' if os.path.getsize(PATH) == 5 else 'pie'",
        "'pie' if os.access(PATH + '.new', os.R_OK) else 'apple'",
        "'pie' if 'word.txt.new' in os.listdir(os.path.dirname(PATH)) else 'apple'",
    ],
)
def test_a_full_path_leads_to_the_commits_file(project, monkeypatch, reading):
    word = project.write("word.txt", "apple")
    (project.root / "link").symlink_to(word)
    project.write("settings.json", json.dumps({"word": str(word)}))
    monkeypatch.setenv("WORD_FOLDER", str(project.root))
    project.notes(
        GIT + NO_DROP, code=with_word(reading.replace("PATH", repr(str(word))).replace("PARTS", repr(word.parts[1:])))
    )
    project.commit()
    word.write_text("pie")
    project.write("word.txt.new", "")
    assert project.gate().flipped("broken") == ["2"]


@pytest.mark.parametrize("folder", ["'ROOT'", "os.environ['WORD_FOLDER']"])
def test_where_a_full_path_cannot_be_followed_nothing_is_compared(project, monkeypatch, plain_kernel, folder):
    monkeypatch.setenv("WORD_FOLDER", str(project.root))
    project.write("word.txt", "apple")
    reading = NATIVE.format(folder.replace("ROOT", str(project.root)) + " + '/word.txt'")
    project.notes(GIT + NO_DROP, code=with_word(reading))
    project.commit()
    assert project.gate().passed
    project.write("word.txt", "pie")
    undecided_for(project, "today's word.txt", "Use a relative path")


def test_a_database_in_wal_mode(project):
    reading = "sqlite3.connect('file:{}w.db?mode=ro', uri=True).execute('select * from w').fetchone()[0]"
    project.notes(GIT + 'shared = ["w.db"]\n' + NO_DROP, code=with_word(reading.format("")))
    with closing(sqlite3.connect("w.db")) as database:
        database.executescript("pragma journal_mode = wal; create table w(word); insert into w values ('apple')")
    project.write(".gitignore", "w.db*")
    project.commit()
    assert project.gate().line("accuracy").baseline == 1
    project.write(".gitignore", "w.db-*")
    project.notes(GIT + NO_DROP, code=with_word(reading.format(f"{project.root}/")))
    project.commit()
    with closing(sqlite3.connect("w.db")) as database:
        database.executescript("update w set word = 'pie'")
        assert project.gate().flipped("broken") == ["2"]


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("word.txt", OPTIONAL),
        ("word.txt", "os.popen('cat ROOT/word.txt').read() or 'none'"),
        ("../word.txt", "open('ROOT/../word.txt').read()"),
        ("words/word.txt", "''.join(open('words/' + name).read() for name in os.listdir('words'))"),
    ],
)
def test_an_untracked_file_must_be_declared_shared(project, name, reading):
    project.notes(GIT + NO_DROP, code=with_word(reading.replace("ROOT", str(project.root))))
    project.write(name, "apple")
    project.write("words/empty", "")
    project.write(".gitignore", "word.txt")
    project.commit()
    undecided_for(project, "word.txt", "shared = [")
    project.replace("thresholds/notes.toml", GIT, f'{GIT}shared = ["{name}"]\n')
    result = project.gate()
    assert (result.verdict, result.line("accuracy").baseline) == ("pass", 1)


def test_a_file_that_is_newer_than_the_commit_is_no_fault(project):
    project.notes(GIT + NO_DROP, code=with_word(OPTIONAL))
    project.commit()
    project.write("word.txt", "apple")
    assert project.gate().line("accuracy").baseline == 0.5


def test_the_files_that_cases_name_are_no_fault(project):
    cases = [row | {"text": str(project.write(f"../{row['id']}.txt", row["text"]))} for row in NOTES]
    project.notes(GIT + NO_DROP, cases=cases, code=RULES.replace("in text", "in open(text).read()"))
    project.commit()
    assert project.gate().passed


@pytest.mark.parametrize(("committed", "says"), [(POINTER, "git lfs fetch"), (None, "did not find word.txt")])
def test_a_commands_import_reads_what_git_lacks(project, committed, says):
    project.notes(GIT + NO_DROP)
    project.write("shop.py", with_word(OPTIONAL))
    project.write("bot.py", "import json, shop\nwhile True:\n    print(json.dumps(shop.predict(json.loads(input()))))")
    command = f"command = {json.dumps([sys.executable, 'bot.py'])}"
    project.replace("thresholds/notes.toml", 'python = "candidates/rules.py:predict"', command)
    project.write(*(("word.txt", committed) if committed else (".gitignore", "word.txt")))
    project.commit()
    project.write("word.txt", "pie")
    undecided_for(project, says)


def test_flags_leave_the_baseline_alone_before_the_suite_is_committed(project):
    project.write("candidates/rules.py", code := RULES + WORSE.replace("predict", "worse"))
    project.commit()
    project.notes(GIT + NO_DROP, code=code)
    result = project.gate(candidate="candidates/rules.py:worse")
    assert (result.verdict, result.line("accuracy").baseline) == ("fail", 1)
    assert project.gate(candidate="git:main").passed


def test_each_compared_candidate_has_its_own_python(project):
    project.write("other", f'#!/bin/sh\nWORD=pie exec {sys.executable} "$@"').chmod(0o755)
    project.notes(code=with_word("os.environ.get('WORD', 'apple')"))
    project.commit()
    assert project.gate(candidate="candidates/rules.py:predict@other").line("accuracy").value == 0.75
    project.replace("thresholds/notes.toml", "[candidate]", '[candidate]\ninterpreter = "other"')
    assert project.gate(candidate="git:main").line("accuracy").value == 1
    assert project.gate(baseline="candidates/rules.py").line("accuracy").baseline == 0.75


@pytest.mark.parametrize("baseline", [GIT, '[baseline]\nanswers = "old.jsonl"\n'])
def test_a_renamed_label(project, baseline):
    project.notes(baseline + NO_DROP)
    project.write("old.jsonl", [{"id": row["id"], "label": row["kind"]} for row in NOTES])
    project.commit()
    project.replace("cases/notes.jsonl", "fruit", "sweet")
    project.write("candidates/rules.py", WORSE.replace("fruit", "sweet"))
    undecided_for(project, '`was = ["fruit"]` under `[labels.sweet]`')


def test_a_label_renamed_in_a_set(project):
    cases, code = [row | {"kind": [row["kind"], "food"]} for row in NOTES], RULES.replace("return", "return 'food',")
    project.notes('[fields]\nkind = "set"\n' + GIT + NO_DROP, cases=cases, code=code)
    project.commit()
    for name in ("cases/notes.jsonl", "candidates/rules.py"):
        project.replace(name, "fruit", "sweet")
    undecided_for(project, '`was = ["fruit"]` under `[labels.sweet]`')


@pytest.mark.parametrize(("baseline", "fallback"), [(GIT, "triage"), ('[baseline]\npython = "old.py"\n', "other")])
def test_a_fallback_is_no_rename(project, baseline, fallback):
    project.write("old.py", code := RULES.replace("veg", fallback))
    project.notes(baseline + NO_DROP, code=code)
    project.commit()
    project.write("candidates/rules.py", RULES)
    assert project.gate().passed


@pytest.mark.parametrize(("setting", "ending"), [("true", "\n"), ("input", "\r\n")])
def test_line_endings_make_no_unchanged_file_differ(project, tmp_path, setting, ending):
    same, edited = (project.write(name, RULES.replace("\n", ending)) for name in ("same.py", "edited.py"))
    project.git("init", "-q")
    project.git("config", "core.autocrlf", setting)
    commit = project.commit()
    edited.write_text("# new")
    tree = tmp_path / "scratch"
    export(project.root, commit, tree)
    assert ((tree / "same.py").read_bytes(), (tree / "edited.py").read_text()) == (same.read_bytes(), RULES)


@pytest.mark.parametrize(("then", "now"), [("", "*.txt text eol=crlf"), ("*.txt text eol=crlf", "")])
def test_a_commit_is_converted_by_its_own_attributes(project, then, now):
    """Each version's code suits its own line endings, and the branch changes only those."""
    ending = "\r\n" if then else "\n"
    code = f"WORD = open('data/words.txt', newline='').read().split({ending!r})[0]\n" + RULES.replace('"apple"', "WORD")
    project.notes(GIT + NO_DROP, code=code)
    project.write("data/words.txt", f"apple{ending}pear{ending}")
    project.write("data/.gitattributes", then)
    project.commit()
    project.git("checkout", "-qb", "work")
    project.write("data/.gitattributes", now)
    project.git("commit", "-qm", "Other line endings", "data/.gitattributes")
    (project.root / "data/words.txt").unlink()
    project.git("checkout", "data/words.txt")
    accuracy = project.gate().line("accuracy")
    assert (accuracy.baseline, accuracy.value, accuracy.status) == (1, 0.5, "fail")


def test_an_lfs_object_that_cannot_be_fetched_and_is_not_read(project):
    project.notes(GIT + NO_DROP)
    project.write(".gitattributes", "*.bin filter=lfs")
    project.write("film.bin", POINTER)
    project.commit()
    for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        project.git("config", f"filter.lfs.{key}", value)
    assert project.gate().passed


def test_main_may_be_only_on_the_remote_and_ahead(project):
    project.notes(GIT + NO_DROP, code=WORSE)
    first = project.commit()
    project.write("candidates/rules.py", RULES)
    project.git("update-ref", "refs/remotes/origin/main", project.commit())
    project.git("checkout", "-q", first)
    project.git("branch", "-D", "main")
    result = project.gate()
    assert result.line("accuracy").baseline == 1
    assert any("lacks 1 commit of main" in warning for warning in result.warnings)


def test_dubious_ownership_is_reported_with_gits_own_reason(project, monkeypatch):
    project.notes(GIT + NO_DROP)
    project.commit()
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    assert "safe.directory" in project.error()


def test_a_path_to_todays_data_that_native_code_gets_in_pieces(project, monkeypatch):
    monkeypatch.setenv("APP", str(project.root))
    native = (
        "import ctypes\nN = 'word'\nFILE = ctypes.CDLL(None).open(f'{os.getenv(\"APP\")}/data/{N}.txt'.encode(), 0)"
    )
    project.notes(GIT + NO_DROP, code="import os\n" + native + "\n" + with_word("os.read(FILE, 9).decode()"))
    project.write("data/word.txt", "apple")
    project.commit()
    project.write("notes.md", "Nothing reads this.")
    assert project.gate().passed
    project.write("data/word.txt", "pie")
    assert project.gate().flipped("broken") == ["2"]


def test_an_ignored_file_that_a_library_looks_for(project):
    reading = (
        "import polars\ntry:\n    FOUND = polars.read_csv('word.csv').item()\nexcept OSError:\n    FOUND = 'none'\n"
    )
    project.notes(GIT + NO_DROP, code=reading + with_word("FOUND"))
    project.write(".gitignore", "word.csv")
    project.write("word.csv", "word\npie")
    project.commit()
    undecided_for(project, "did not find word.csv")
