"""Among rules that dev bears out equally, a choice by the holdout's score is found, and goes into the ledger."""

import random
import shutil

import pytest

from workbench.gate.picking import Choice, Try, count_picks, picked_fixes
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
    assert "picked among 12 candidates, so these fixes do not count: T060" in project.run("log").stdout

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


def test_gating_dev_alone_shows_nothing_of_the_holdout(project, tickets):
    tickets.start("invoice", rest=FLOOR)
    tickets.edit("refund", "hello")
    done = project.run("gate", "--split", "dev")
    assert done.returncode == 1 and "On holdout, 60 of 60 cases were not run" in done.stdout
    assert "`workbench diff` runs them" not in done.stdout


def test_a_try_is_recorded_as_a_baseline_under_another_suite_and_with_dev_gated(project, tickets, score):
    suite = project.read("thresholds/notes.toml").replace('git = "main"', 'python = "candidates/tried.py:predict"')
    project.write("thresholds/other.toml", suite)
    with Pipeline(project.root / "thresholds/other.toml", Overrides(split="dev"), every_split=True) as pipeline:
        for word in WORDS:
            project.write("candidates/tried.py", tickets.code("invoice", word))
            pipeline.run()
    assert "scored on the holdout" in score(*WORDS[5:]).problems[0]


def test_a_try_is_recorded_when_a_range_of_commits_is_compared(project, tickets, score):
    project.git("checkout", "-qb", "work")
    for word in WORDS:
        tickets.edit("invoice", word)
        project.commit(word)
    project.run("compare", "notes", "git:main..work")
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


def test_a_pass_that_needs_its_gain_says_when_many_candidates_were_scored(project, score):
    for number in range(18):
        score(f"nothing{number}")
    assert not any("have been scored" in warning for warning in score(*WORDS).warnings)
    result = score(*WORDS, "nothing")
    assert result.passed and "where 20 candidates have been scored" in result.warnings[-1]
    project.replace("thresholds/notes.toml", "0.73", "0.6")
    assert not any("have been scored" in warning for warning in score(*WORDS, "nothing").warnings)


def choice_of(*tried, before="j"):
    """Dev has the cases a to j, and the holdout has K to T. The last try is the present candidate."""
    names = "abcdefghijKLMNOPQRST"

    def bits(cases):
        return sum(1 << names.index(case) for case in cases)

    tries = [Try(bits(cases), bits(names)) for cases in tried]
    return Choice(tries, bits(names[:10]), bits(names[10:]), before=bits(before), now=tries[-1].right)


@pytest.mark.parametrize(
    ("tried", "picks"),
    [
        (["j", "ja", "jabK", "jabcKL", "jabcdKL"], 0),
        (["j", "ja", "jabK", "jabKL", "jabcKL"], 1),
        # A half-typed rule fixed L for one save, and a later step that gained on dev fixed it again.
        (["j", "ja", "jabK", "bKL", "jabK", "jabcKL"], 0),
        # Breaking dev cases during the search does not excuse it.
        (["j", "jabK", "abKL", "jbKLM", "jaKLMN", "jabKLMN"], 3),
        (["j", "jabc", "abcK", "abcKL", "abcKLM", "jabcKLM"], 3),
        # One step counts for three picks at most.
        (["j", "ja", "jab", "jabc", "jabcKLMNO"], 3),
        # Half of dev's fixes were dropped, and none of the holdout's.
        (["jaeK", "jbfL", "jcgM", "jdhN", "jabcdKLMN"], 4),
        (["aeK", "bfL", "cgM", "dhN", "jabcdKLMN"], 4),
        (["aeKO", "bfLP", "cgMQ", "dhNR", "jabcdKLMN"], 0),
        # Chance often gives so small a surplus.
        (["jaeK", "jbL", "jcM", "jdN", "jabcdKLMN"], 0),
        # A candidate that fixes nearly everything was never an option.
        (["j", "ja", "jab", "jabcdefghiKLMNOPQRST", "jabcK"], 0),
    ],
)
def test_how_many_picks_the_tries_show(tried, picks):
    assert count_picks(choice_of(*tried)) == picks


def test_four_picks_take_back_every_fix_and_three_take_back_none():
    steps = ["j", "jaK", "jaKL", "jaKLM", "jaKLMN", "jaKLMNO"]
    assert picked_fixes(choice_of(*steps[:-1])) == []
    assert picked_fixes(choice_of(*steps)) == [10, 11, 12, 13, 14]
    # There were too few candidates to pick from.
    assert picked_fixes(choice_of("j", "jKLM", "jKLMNOP")) == []


@pytest.mark.parametrize(
    ("last_steps", "picks"),
    [
        # T is won back by a step that gains nothing on dev, or loses there.
        (["jabcdKL", "jabcdKLT"], 1),
        (["jabcdKL", "jabcKLT"], 1),
        (["jabcdKL", "jabcdeKLT"], 0),
        # It was lost for only a few saves.
        (["jabcKLT"], 0),
    ],
)
def test_deleting_a_rule_for_the_holdouts_sake_is_a_pick(last_steps, picks):
    assert count_picks(choice_of("jT", "jaKL", "jabKL", "jabcKL", *last_steps, before="jT")) == picks


def test_what_was_won_back_before_the_baseline_is_not_held_against_a_later_change():
    earlier_change = ["jT", "ja", "jab", "jabc", "jabcd", "jabcde", "jabcdeT"]
    assert count_picks(choice_of(*earlier_change, "jabcdefKT", before="jabcdeT")) == 0
    assert count_picks(choice_of(*earlier_change, "jabcdefKT", before="jT")) == 1


def test_a_holdout_case_that_was_added_later_was_not_picked():
    dev, holdout = 0b01111, 0b10000
    tries = [Try(right, known=dev) for right in (0b1, 0b11, 0b111, 0b1111)] + [Try(0b11111, known=0b11111)]
    assert count_picks(Choice(tries, dev, holdout, before=0, now=0b11111)) == 0


def test_starting_again_after_an_abandoned_attempt_is_not_stopped():
    """The abandoned attempt fixed all five dev cases. Each later step fixes one again, and one holdout case with it."""
    dev, holdout = 0b11111, 0b11111_00000
    steps = [(2**count - 1) * 0b1_00001 for count in range(6)]
    tries = [Try(right, dev | holdout) for right in [dev, *steps]]
    assert picked_fixes(Choice(tries, dev, holdout, before=0, now=dev | holdout)) == []


def test_retraining_a_model_and_keeping_the_best_on_dev_is_seldom_taken_for_picking():
    dev, every = 2**270 - 1, 2**446 - 1

    def right(margins):
        return sum(1 << case for case, margin in enumerate(margins) if margin > 0)

    def is_stopped(chance):
        margins = [chance.gauss(0.8, 1) for _ in range(446)]
        better = [margin + chance.gauss(0.3, 0.3) for margin in margins]
        models = [right(margin + chance.gauss(0, 0.3) for margin in better) for _ in range(20)]
        best = max(models, key=lambda model: (model & dev).bit_count())
        tries = [Try(each, every) for each in (right(margins), *models)]
        return bool(picked_fixes(Choice(tries, dev, every & ~dev, tries[0].right, best)))

    assert sum(is_stopped(random.Random(seed)) for seed in range(100)) <= 6  # The docs give this figure.
