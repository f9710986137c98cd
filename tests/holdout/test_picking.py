"""Among rules that dev bears out equally, a choice by the holdout's score is found, and goes into the ledger."""

import shutil

import pytest

from workbench.gate.picking import Choice, Try, picked_fixes
from workbench.result.saved import load_saved_runs
from workbench.run.pipeline import Pipeline
from workbench.suite.overrides import Overrides

WORDS = [f"word{letter}" for letter in "abcdefghij"]
LEDGER = "thresholds/notes.ledger.jsonl"
FLOOR = '[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 0.73\n'


@pytest.fixture
def score(project, tickets):
    """Each word is in two failing dev cases, and the last five are in one failing holdout case too."""
    for case, word in zip(tickets.cases[:60:3], WORDS * 2, strict=True):
        case["text"] += f" {word}"
    for case, word in zip(tickets.cases[60:75:3], WORDS[5:], strict=True):
        case["text"] += f" {word}"
    tickets.start("invoice", rest=FLOOR)
    with Pipeline(project.root / "thresholds/notes.toml") as pipeline:

        def scored(*words):
            tickets.edit("invoice", *words)
            return pipeline.run()

        yield scored


def test_keeping_the_words_that_gain_on_the_holdout_needs_a_reason(project, tickets, score):
    kept = [word for word in WORDS if score(word).flipped("fixed")]
    assert not (project.root / LEDGER).exists()
    result = score(*kept)
    assert "12 candidates were scored on the holdout" in result.problems[0] and LEDGER in result.warnings[-1]
    ledger = project.read(LEDGER)
    assert "fixes picked by the holdout's score, among 12 candidates: T060" in project.run("log").stdout

    # The record outlives a change to the cases, and a saved run keeps the finding.
    project.write(
        "cases/notes.jsonl", [{"id": "new", "text": "hello", "kind": "other", "split": "dev"}, *tickets.cases]
    )
    assert project.run("gate", "--analyse", "0", "--save", "run.workbench").returncode == 2
    assert "scored on the holdout" in load_saved_runs(project.root / "run.workbench")[0].problems[0]

    assert project.read(LEDGER) == ledger

    # Another checkout has only the ledger. The finding stops no pass that does not need those fixes.
    shutil.rmtree(project.root / ".git/workbench")
    assert project.run("gate", "--against", "main", "--analyse", "0").returncode == 2
    assert "scored on the holdout" in score(*kept).problems[0]
    assert score("refund").passed
    tickets.edit("invoice", *kept)
    assert project.run("explain", "--reason", "checked", "--role", "release owner").returncode == 0
    assert score(*kept).passed


def test_the_record_outlives_the_cache_folder_and_is_shared_by_worktrees(project, tickets, score, tmp_path_factory):
    kept = [word for word in WORDS if score(word).flipped("fixed")]
    shutil.rmtree(project.root / ".workbench")
    elsewhere = tmp_path_factory.mktemp("worktree")
    project.git("worktree", "add", "-q", "-b", "fitted", str(elsewhere))
    (elsewhere / "candidates/rules.py").write_text(tickets.code("invoice", *kept))
    assert "scored on the holdout" in project.gate(elsewhere / "thresholds/notes.toml").problems[0]


def test_a_try_is_recorded_as_a_baseline_under_another_suite_and_with_dev_gated(project, tickets, score):
    suite = project.read("thresholds/notes.toml").replace('git = "main"', 'python = "candidates/tried.py:predict"')
    project.write("thresholds/other.toml", suite)
    with Pipeline(project.root / "thresholds/other.toml", Overrides(split="dev"), every_split=True) as pipeline:
        for word in WORDS[3:8]:
            project.write("candidates/tried.py", tickets.code("invoice", word))
            pipeline.run()
    assert "scored on the holdout" in score(*WORDS[5:]).problems[0]


def test_keeping_the_words_that_gain_on_dev_passes_whatever_was_tried_and_a_damaged_record_is_no_error(project, score):
    score("o")
    for word in WORDS:
        score(word)
    assert score(*WORDS).gate.evidence.unsupported == {}
    next(project.root.glob(".git/workbench/*.tried-1")).write_bytes(
        b'[1, -2\n["a"]\n[-1]\n9 zz\n-1 f\n\xff\n3 ffffffffffff'
    )
    assert score(*WORDS).passed and not (project.root / LEDGER).exists()


def picked(*tried, before="j"):
    """Dev has the cases a to j, of which the baseline passes j. The holdout has K to T. The last try is the present."""
    names = "abcdefghijKLMNOPQRST"

    def bits(cases):
        return sum(1 << names.index(case) for case in cases)

    tries = [Try(bits(cases), bits(names)) for cases in tried]
    choice = Choice(tries, bits(names[:10]), bits(names[10:]), before=bits(before), now=tries[-1].right)
    return "".join(names[bit] for bit in picked_fixes(choice))


@pytest.mark.parametrize(
    ("tried", "found"),
    [
        (["j", "ja", "jabK", "jabcKL", "jabcdKL"], ""),
        (["j", "ja", "jabK", "jabKL", "jabcKL"], "L"),
        # There were too few candidates to pick from.
        (["ja", "jabK", "jabKL", "jabcKL"], ""),
        # The candidate that first fixed L broke a dev case.
        (["j", "ja", "jabK", "abKL", "jabcKL"], ""),
        # A dev case that stays broken during the search does not excuse it.
        (["j", "a", "abK", "abKL", "abKLM", "jabKLM"], "LM"),
        # One step counts for three picks at most.
        (["j", "ja", "jab", "jabc", "jabcKLMNO"], "KLM"),
        # Half of dev's fixes were dropped, and none of the holdout's.
        (["aeK", "bfL", "cgM", "dhN", "jabcdKLMN"], "KLMN"),
        (["aeKO", "bfLP", "cgMQ", "dhNR", "jabcdKLMN"], ""),
        # A candidate that fixes nearly everything was never an option.
        (["j", "ja", "jab", "jabcdefghiKLMNOPQRST", "jabcK"], ""),
    ],
)
def test_which_fixes_were_picked(tried, found):
    assert picked(*tried) == found


@pytest.mark.parametrize(
    ("last_steps", "found"),
    [
        # T is won back by a step that gains nothing on dev, or loses there. A fix is taken back in its place.
        (["jabcdeKL", "jabcdeKLT"], "K"),
        (["jabcdeKL", "jabcdKLT"], "K"),
        (["jabcdeKL", "jabcdefKLT"], ""),
        # It was lost for only a few saves.
        (["jabcdKLT"], ""),
    ],
)
def test_deleting_a_rule_for_the_holdouts_sake_is_picking(last_steps, found):
    assert picked("jT", "jaKL", "jabKL", "jabcKL", "jabcdKL", *last_steps, before="jT") == found


def test_what_was_won_back_before_the_baseline_is_not_held_against_a_later_change():
    earlier_change = ["jT", "ja", "jab", "jabc", "jabcd", "jabcde", "jabcdeT"]
    assert picked(*earlier_change, "jabcdefKT", before="jabcdeT") == ""
    assert picked(*earlier_change, "jabcdefKT", before="jT") == "K"


def test_a_holdout_case_that_was_added_later_was_not_picked():
    dev, holdout = 0b01111, 0b10000
    tries = [Try(right, known=dev) for right in (0b1, 0b11, 0b111, 0b1111)] + [Try(0b11111, known=0b11111)]
    assert picked_fixes(Choice(tries, dev, holdout, before=0, now=0b11111)) == []


def test_starting_again_after_an_abandoned_attempt_picks_nothing():
    """The abandoned attempt fixed all five dev cases. Each later step fixes one again, and one holdout case with it."""
    dev, holdout = 0b11111, 0b11111_00000
    steps = [(2**count - 1) * 0b1_00001 for count in range(6)]
    tries = [Try(right, dev | holdout) for right in [dev, *steps]]
    assert picked_fixes(Choice(tries, dev, holdout, before=0, now=dev | holdout)) == []
