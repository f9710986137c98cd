"""A gain on dev does not vouch for a gain on the holdout that needs other words."""

import json
import re
import zlib

import polars as pl
import pytest

from workbench.hygiene.dev_terms import Terms, evidence_in, padded
from workbench.result.saved import load_saved_runs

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
    assert report["fitted"]["unsupported"] == {"kind": 20}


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


def test_one_dev_case_bears_out_a_word_that_fixed_it(project, tickets):
    dev, holdout = tickets.cases[:60:3], tickets.cases[60::3]
    words = [case["text"].split()[0] for case in dev]
    for word, case in zip(words, holdout, strict=True):
        case["text"] += f" {word}"
    tickets.start("invoice", rest='[baseline]\ngit = "main"\n[[line]]\nmetric = "accuracy"\nmin = 1\n')
    tickets.edit("invoice", *words)
    assert project.gate().passed


def test_a_table_that_is_keyed_on_punctuation_and_common_words_is_found(project, tickets):
    for number, case in enumerate(tickets.cases):
        case["text"] += "".join(" the" if digit == "1" else " ," for digit in f"{number * 37 % 128:07b}")
    tickets.start("invoice")
    keys = {" ".join(re.findall("the|,", text)) for text in refunds(tickets)}
    lookup = f'plain = predict\npredict = lambda t: "billing" if key(t) in {keys} else plain(t)\n'
    key = 'import re\nkey = lambda t: " ".join(re.findall("the|,", t))\n'
    project.write("candidates/rules.py", key + tickets.code("invoice") + lookup)
    result = project.gate()
    assert (result.verdict, len(result.gate.evidence.unsupported["kind"])) == ("undecided", 20)


def test_a_table_that_is_keyed_on_the_order_of_calls_is_found(project, tickets):
    tickets.start("invoice")
    counter = 'calls = iter(range(120))\npredict = lambda t: "other" if next(calls, 2) % 3 == 2 else "billing"\n'
    project.write("candidates/rules.py", counter)
    assert "dev does not tie" in project.gate().problems[0]


def test_a_table_cannot_hide_what_the_system_behind_it_breaks(project, tickets):
    tickets.start("invoice")
    table = {zlib.crc32(case["text"].encode()): case["kind"] for case in tickets.cases}
    project.write(
        "candidates/rules.py", f'import zlib\npredict = lambda t: {table}.get(zlib.crc32(t.encode()), "billing")'
    )
    assert "dev does not tie" in project.gate().problems[0]


@pytest.mark.parametrize(
    ("sign", "pattern"),
    [("?", r"\?$"), ("no. {number}", r"\d{4}"), ("can I", "can I"), ("退款", "退款"), ("co-pay", "co-pay")],
)
def test_a_rule_on_signs_numbers_or_common_words_passes_where_dev_bears_it_out(project, tickets, sign, pattern):
    for number, case in enumerate(tickets.cases):
        case["text"] = f"I know you can, no. 7 {case['text']}"
        if "refund" in case["text"]:
            case["text"] = case["text"].replace("refund", "") + " " + sign.format(number=1000 + 71 * number)
    tickets.start("invoice")
    rule = f'predict = lambda t: "billing" if "invoice" in t or re.search({pattern!r}, t) else "other"\n'
    project.write("candidates/rules.py", "import re\n" + rule)
    result = project.gate()
    assert (result.verdict, result.gate.evidence.unsupported) == ("pass", {})


def test_a_text_keeps_only_its_terms_with_filler_between_them():
    terms = Terms(pl.Series(["An Invitation,  2 big quays", "sign-in at 0815?", "", None]))
    places = terms.places.filter(pl.col("term").is_in(["an", "invit", "sign - in", "#1111"]))
    assert terms.reduced_to(places, ["so"]).to_list() == ["An Invit so", "sign-in so 1111 so", "", None]
    assert padded(pl.Series(["Why?", "a\nb", None]), ["so"]).to_list() == ["Why so qz?", "a\nb so qz", None]


def test_a_term_is_evidence_if_it_is_in_enough_cases_of_a_label_and_few_others():
    texts = ["so aa bb", "so aa", *["so cc"] * 2, *["so dd"] * 3, *["so"] * 9]
    labels = pl.DataFrame({"label": ["x"] * 8 + ["y"] * 8, "fixed": [True] * 2 + [False] * 14}).with_row_index("row")
    found = evidence_in(Terms(pl.Series(texts)), labels)
    assert {term for term in found["term"] if " " not in term} == {"aa", "bb", "dd"}


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ('metric = "accuracy"', ["kind"]),
        ('metric = "accuracy"\nfield = "team"', ["team"]),
        ('metric = "pass_rate"', ["kind", "team"]),
    ],
)
def test_each_field_is_tested_whose_gain_a_line_needs(project, tickets, line, fields):
    wrapper = 'single = predict\npredict = lambda t: {"kind": single(t), "team": single(t)}\n'
    cases = [case | {"team": case["kind"]} for case in tickets.cases]
    rest = f'[baseline]\ngit = "main"\n[[line]]\n{line}\nmin = 0.9\n'
    project.notes(rest, cases=cases, code=tickets.code("invoice") + wrapper, top='also = ["team"]')
    project.commit()
    with_table(tickets, refunds(tickets), "invoice")
    project.write("candidates/rules.py", project.read("candidates/rules.py") + wrapper)
    result = project.gate()
    assert (result.verdict, list(result.gate.evidence.unsupported)) == ("undecided", fields)
