"""Checks compare what a person would."""

import json

import pytest


def marks(bot, check, rows):
    bot.recorded(check, [output for _, output, _ in rows], [{"want": want} for want, _, _ in rows])
    return [(want, output, mark) for (want, output, _), mark in zip(rows, bot.marks(), strict=True)]


CONTAINS = [
    *(("30 days", f"You have {days} days.", False) for days in ("130", "1.30", "1,030", "-30", ".30")),
    *(("18", output, False) for output in ("180", "18.5", "18,000", "18 000 €", "2018", "−18", "-$18")),
    *(("18", output, True) for output in ("18.", "$18, or so", "180 or 18", "(18)", "12–18", "ORD-18", "18kg", "- 18")),
    *(("18", output, False) for output in ("3/18", "18/3", r"\frac{3}{18}", "1e18", "10^{18}", "18½", "18 million")),
    *((want, "Due on 12/25/2024.", True) for want in ("2024", "12/25/2024")),
    ("3/4", "About 3/4 of them", True),
    ("ORD-12", "ORD-123", False),
    ("-5", "It is −5 °C", True),
    ("30%", "10%-30%", True),
    ("5678", "[1234,5678]", True),
    ("can't help", "I can’t\u00a0help", True),
    ("“go” – now", 'say "go" -\n now', True),
    ("οδός", "ΟΔΌΣ", True),
]


def test_contains(bot):
    assert marks(bot, 'contains = "{want}"', CONTAINS) == CONTAINS
    assert marks(bot, 'contains = "{want}"\nnegate = true', CONTAINS) == [(a, b, not c) for a, b, c in CONTAINS]


@pytest.mark.parametrize("kind", ['contains = "{want}"', "regex = '{want}'", "regex = '(?<!x){want}'", "LIST"])
def test_a_list_means_each_item_or_negated_any(bot, kind):
    check = kind.replace("LIST", 'contains = ["red", "7"]')
    outputs, cases = ["red 7", "red", "7", "none"], [{"want": ["red", 7]}] * 3 + [{"want": '["red", "7"]'}]
    bot.recorded(check, outputs, cases)
    assert bot.marks() == [True, False, False, False]
    bot.recorded(check + "\nnegate = true", outputs, cases)
    assert bot.marks() == [False, False, False, True]


def test_an_empty_list_proves_nothing(bot):
    rows = [([], "anything", False), ([""], "anything", False), ("[draft]", "a [draft]", True)]
    assert marks(bot, 'contains = "{want}"', rows) == rows


def test_equals(bot):
    rows = [
        ({"a": 1, "b": [1, "é"]}, json.dumps({"b": [1.0, "é"], "a": 1}, indent=40), True),
        ({"a": 1}, '{"a": true}', False),
        ({"a": 1}, '{"a": "1"}', False),
        ({"a": 1}, '{"a": 1, "b": 2}', False),
        ({"a": 1}, '{"a": 1', False),
        ([1, 2], "[2, 1]", False),
        ("it's so", "It’s  so", True),
    ]
    assert marks(bot, 'equals = "{want}"', rows) == rows
    rows = [(["yes", "no"], "No", False), (["yes", "no"], '["yes", "no"]', False), (["yes", "no"], "maybe", True)]
    assert marks(bot, 'equals = "{want}"\nnegate = true', rows) == rows


def test_number(bot):
    rows = [
        (29, "That is $29.00.", True),
        ("$1,234", "So 617 * 2 = 1,234", True),
        (1.234, "1.234", True),
        (2.5, "2,5 Tage", True),
        (0.3, "0.31", True),
        (0.3, "0.32", False),
        (-4, "−4", True),
        (4, "-4", False),
        (18, "18 + 2 = 20", False),
        (18, "I cannot say", False),
        *(
            (18, output, False)
            for output in ("3/18", r"\frac{3}{18}", "1e18", "10^18", "18k", "2:18", "1{,}018", "18½")
        ),
        *((18, output, True) for output in ("18%", "36/2", r"\boxed{18}", "18kg", "$18/hour")),
        *(
            (25, f"It is 25{unit}.", True)
            for unit in (" m^2", " m²", " m2", "cm3", " m/s**2", " s^-1", " m<sup>2</sup>")
        ),
        *((25, output, True) for output in (r"$25\text{ m}^{2}$", "25 m^(2)", "2 m 25", "5^2", "2 is**25**")),
        *((2, output, False) for output in ("25 m^2", "25 m2", "x^2")),
        ("3/4", "0.75", True),
        (1000, "1{,}000", True),
        (1_500_000, "$1.5 million", True),
    ]
    assert marks(bot, 'number = "{want}"\ntolerance = 0.01', rows) == rows
    rows = [(0, "The code is 42.0, room 7", False), (0, "Room 142", True)]
    assert marks(bot, "number = 42\nnegate = true", rows) == rows


def test_a_case_without_a_number_is_refused(bot):
    bot.recorded('number = "{want}"', ["1", "2"], [{"want": 1}, {"want": "2 or 3"}])
    assert bot.error().startswith("cases/bot.jsonl:2: The check 'c' needs one number")


@pytest.mark.parametrize(
    "check", ['equals = "{want}"', 'contains = "{want}"', "regex = '^{want}$'", 'number = "{want}"']
)
def test_one_accepted_answer_is_enough_where_the_suite_says_so(bot, check):
    cases = [{"want": ["7", "8"]}, {"want": "['7', '8']"}, {"want": ["7", "8"]}, {"want": "7"}, {"want": ["7"]}]
    outputs, declared = ["7", "8", "9", "7", "8"], 'fields = {want = "any"}'
    bot.recorded(check, outputs, cases, top=declared)
    assert bot.marks() == [True, True, False, True, False]
    bot.recorded(check + "\nnegate = true", outputs, cases, top=declared)
    assert bot.marks() == [False, False, True, False, True]


def test_accepted_answers_do_not_excuse_a_checks_other_texts(bot):
    check, top = 'contains = ["{want}", "please"]', 'fields = {want = {kind = "any", separator = "|"}}'
    bot.recorded(check, ["b please", "b", "please c"], [{"want": "x|b"}] * 3, top=top)
    assert bot.marks() == [True, False, False]


def test_equals_does_not_guess_that_a_list_holds_accepted_answers(bot):
    bot.recorded('equals = "{want}"', ["Yep", "No", '["Yes", "Yep"]'], [{"want": ["Yes", "Yep"]}] * 3)
    outcomes = bot.run().gate.evidence.candidate.outcomes
    assert outcomes["check:c"].to_list() == [False, False, True]
    assert outcomes["why:c"].str.contains('add want = "any" under').to_list() == [True, False, False]
