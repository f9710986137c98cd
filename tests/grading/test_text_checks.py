import pytest


@pytest.mark.parametrize(
    ("wanted", "top", "right", "wrong"),
    [
        ("yes", "", ["Yes"], ["yes" + " and more" * 10]),
        ("a long sentence, " * 4 + "ended", "", ["A long sentence, " * 4 + "ended"], ["ended"]),
        ('{"a": ["X", true]}', "", ['{"a":["x",true]}'], ['{"a":["x",1]}', '{"a":["x"]}', "a"]),
        ('{"a": "X"}', "match_case = true", ['{"a":"X"}'], ['{"a":"x"}']),
        ("1", "", ["1"], ["[1]"]),
        ("true", "", ["true"], ['"true"']),
        ("ΟΔΟΣ", "", ["οδος", "οδοσ"], ["οδο"]),
        ("οδος", "match_case = true", ["οδος"], ["οδοσ"]),
    ],
)
def test_equals(bot, wanted, top, right, wrong):
    outputs = [*right, *wrong]
    bot.recorded('equals = "{fact}"', outputs, [{"fact": wanted}] * len(outputs), top=top)
    assert bot.marks() == [True] * len(right) + [False] * len(wrong)


def test_a_list_with_a_list_in_it_is_one_phrase(bot):
    bot.recorded('contains = "{fact}"', ['["a", ["b"]]', 'a ["b"]'], [{"fact": '["a", ["b"]]'}] * 2)
    assert bot.marks() == [True, False]


@pytest.mark.parametrize(
    ("number", "right", "wrong"),
    [
        (0, ["so 0"], ["0, or rather 1"]),
        (2000, ["2k", "2 thousand"], ["2001"]),
        (2_000_000_000, ["2 billion"], ["2 million"]),
        (2_000_000_000_000, ["2 trillion"], ["2 billion"]),
    ],
)
def test_the_last_number_counts(bot, number, right, wrong):
    bot.recorded(f"number = {number}", [*right, *wrong])
    assert bot.marks() == [True] * len(right) + [False] * len(wrong)


def test_a_number_check_needs_just_one_number(bot):
    bot.recorded('number = "{fact}"', ["1", "1"], [{"fact": "1"}, {"fact": "[1, 2]"}])
    assert bot.error().startswith("cases/bot.jsonl:2:")
    bot.recorded('number = "many"', ["1"])
    assert "needs one number, or a column" in bot.error()


def test_a_pattern_that_gives_no_verdict_leaves_the_case_unrun_whatever_the_others_find(bot):
    bot.recorded("regex = ['^(a+)+(?=b)', 'z']\ntimeout = 0.2", ["a" * 60])
    assert bot.marks() == ["the check 'c' timed out after 0.2 s"]


def test_a_column_may_be_repeated_in_a_pattern(bot):
    bot.recorded("regex = '^{fact}+$'", ["abab", "abb"], [{"fact": "ab"}] * 2)
    assert bot.marks() == [True, False]


def test_one_pattern_that_only_python_reads_rightly_sends_all_to_python(bot):
    bot.recorded(r"regex = ['a', '\<b\>']", ["a <b>", "a b"])
    assert bot.marks() == [True, False]


def test_each_of_two_patterns_is_needed_and_a_dollar_allows_a_last_line_break(bot):
    bot.recorded("regex = ['a', 'b$']", ["ab\n", "a", "b"])
    assert bot.marks() == [True, False, False]


def test_a_scale_is_exact(bot):
    bot.recorded("number = 1", ["0.001k", "0.001 thousand", "0.000001 million", "0.000000001 billion"])
    assert bot.marks() == [True] * 4
