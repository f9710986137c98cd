"""A gain on dev does not vouch for a gain on the holdout that needs other words."""

import json
import zlib

import pytest

from workbench.result.saved import load_saved_runs
from workbench.run.unsupported import with_only

SIGNED = ("--reason", "checked", "--role", "release owner")


def refunds(tickets):
    return [case["text"] for case in tickets.cases if "refund" in case["text"]]


def with_table(tickets, texts, *phrases):
    keys = {zlib.crc32(text.encode()) for text in texts}
    lookup = f'plain = predict\npredict = lambda t: "billing" if zlib.crc32(t.encode()) in {keys} else plain(t)\n'
    tickets.project.write("candidates/rules.py", "import zlib\n" + tickets.code(*phrases) + lookup)


def test_a_hashed_table_of_both_splits_needs_a_reason(project, tickets):
    tickets.start("invoice")
    with_table(tickets, refunds(tickets), "invoice")
    done = project.run("gate", "--against", "main", "--analyse", "0", "--save", "run.workbench")
    assert done.returncode == 2 and "the gain on 20 holdout cases needs words" in done.stdout
    assert "accuracy is 0.667, under the floor of 0.9" in done.stdout and "rarely give" not in done.stdout
    assert load_saved_runs(project.root / "run.workbench")[0].verdict == "undecided"
    assert project.run("explain", *SIGNED).returncode == 0
    assert project.run("gate", "--against", "main", "--analyse", "0").returncode == 0


def test_a_word_for_each_dev_case_does_not_vouch_for_guessed_words(project, tickets):
    tickets.start("invoice")
    tickets.edit("invoice", *(text.split()[0] for text in refunds(tickets)))
    report = json.loads(project.run("gate", "--json", "--analyse", "0").stdout)
    assert (report["verdict"], report["fitted"]["gain"]) == ("undecided", None)
    assert report["fitted"]["unsupported"]["kind"] == [f"T{number:03}" for number in range(60, 120, 3)]


def test_a_table_is_found_where_the_baseline_has_learnt_dev(project, tickets):
    learnt = [text.split()[0] for text in refunds(tickets)[:20]]
    tickets.start("invoice", *learnt, rest='[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 0.75\n')
    with_table(tickets, tickets.refunds[:6], "invoice", *learnt)
    result = project.gate()
    assert result.verdict == "undecided" and len(result.gate.evidence.unsupported["kind"]) == 6


def test_a_pass_holds_if_the_gain_that_dev_accounts_for_is_enough(project, tickets):
    for case in tickets.cases[60:72:3]:
        case["text"] = case["text"].replace("refund", "rebate")
    tickets.start("invoice")
    tickets.edit("invoice", "refund", "rebate")
    result = project.gate()
    assert result.passed and len(result.gate.evidence.unsupported["kind"]) == 4
    project.replace("thresholds/notes.toml", "min = 0.9", "min = 0.95")
    assert project.gate().verdict == "undecided"


def test_one_dev_case_bears_out_a_word_unless_most_of_dev_was_fixed(project, tickets):
    dev, holdout = tickets.cases[:60:3], tickets.cases[60::3]
    words = [case["text"].split()[0] for case in dev]
    for word, case in zip(words, holdout, strict=True):
        case["text"] += f" {word}"
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 0.8\n')
    tickets.edit("invoice", *words[:10])
    assert project.gate().passed
    tickets.edit("invoice", *words[:11])
    assert project.gate().verdict == "undecided"


@pytest.mark.parametrize(
    ("text", "kept"),
    [("An Invitation, 2 quays", "An Invit, 2 "), ("返金 now", "返金 "), ("", ""), (None, None)],
)
def test_a_word_is_cut_to_its_known_stem_or_left_out(text, kept):
    assert with_only(text, [{"an"}, {"inv", "invit"}]) == kept
