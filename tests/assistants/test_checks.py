import json
import random
import re

import pytest

from workbench.grading.checks import CHECK_BUILDERS
from workbench.suite.check import CHECK_KINDS

SILENT = "gave no output"


def test_every_kind_has_a_builder():
    assert tuple(CHECK_BUILDERS) == CHECK_KINDS


@pytest.mark.parametrize(
    ("check", "top", "marks"),
    [
        ('equals = "{fact}"', "", [True, True, False, False]),
        ('equals = "{fact}"', "match_case = true", [True, False, False, False]),
        ('contains = "{fact}"', "", [True, True, True, False]),
        ('contains = "{fact}"', "match_case = true", [True, False, True, False]),
        ('contains = "{fact}"\nnegate = true', "", [False, False, False, True]),
        ("regex = '{fact}'", "", [True, False, True, False]),
        ("regex = '(?<=is ){fact}'", "", [False, False, True, False]),
    ],
)
def test_text_checks(bot, check, top, marks):
    outputs = [" Café (1.5)\n", "CAFE\u0301 (1.5)", "It is Café (1.5).", "Café 1x5"]
    bot.recorded(check, outputs, [{"fact": "Café (1.5)"}] * 4, top=top)
    assert bot.marks() == marks


@pytest.mark.parametrize("pattern", [r"^a\d+$", r"\<b\>", r"(a|b){2,}\s?1", r"\ba\b", r"a*+a", r"(?i)A[^\s]", "b*"])
def test_a_regex_means_what_it_does_in_python(bot, pattern):
    draw = random.Random(1)
    outputs = ["a1\n", "<b>", *(draw.choice("ab") + "".join(draw.choices("ab1 \n<>", k=3)) for _ in range(80))]
    bot.recorded(f"regex = '{pattern}'", outputs)
    assert bot.marks() == [bool(re.search(pattern, output)) for output in outputs]


def test_a_regex_that_backtracks_costs_one_case(bot):
    bot.recorded("regex = '^(a+)+(?=b)'\nnegate = true\ntimeout = 0.3", ["a" * 60, "c"])
    assert bot.marks() == ["the check 'c' timed out after 0.3 s", True]


@pytest.mark.parametrize("kind", ['equals = "x"', 'contains = "x"', 'regex = "x"', 'json_schema = {type = "array"}'])
def test_no_answer_never_passes_a_negated_check(bot, kind):
    bot.recorded(f"{kind}\nnegate = true", ["fine", "", " \n", {"trace": []}], cases=list("abcde"))
    assert bot.marks() == [True, SILENT, SILENT, SILENT, "has no answer"]


def test_an_output_under_another_name_is_not_excused_by_a_trace(bot):
    bot.recorded('contains = "secret"\nnegate = true', [{"reply": "secret", "trace": ["search"]}])
    assert bot.marks() == [SILENT]


def test_an_empty_column_is_an_error_at_its_case(bot):
    cases = [{"fact": "x"}, {"fact": " "}]
    bot.recorded('contains = "{fact}"', ["x", "y"], cases)
    assert bot.error().startswith("cases/bot.jsonl:2: This case has no 'fact'")
    bot.recorded('calls = {tool = "t", arguments = {a = {b = "{fact}"}}}', ["x", "y"], cases)
    assert bot.error().startswith("cases/bot.jsonl:2:")


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("", "checks nothing"),
        ('contains = "a"\nregex = "b"', "has contains and regex"),
        ('contains = ""', "is empty"),
        ('contains = "{fcat}"', "no column 'fcat'"),
        ("regex = '('", "not a valid regex"),
        ('json_schema = {type = "thing"}', "not a valid JSON Schema"),
        ('json_schema = {tpye = "object"}', "any JSON would meet it"),
        ('json_schema = "absent.json"', "cannot be read"),
        ('calls = ["a", "b"]\nnegate = true', "times = 0"),
        ('contains = "a"\nonly = true', "go with `calls`"),
        ('python = "absent.py:f"', "does not load"),
        ('judge = {python = "j.py:f"}', "needs a `rubric`"),
        ('judge = "absent"', "no suite 'absent'"),
    ],
)
def test_a_faulty_check_is_refused_at_its_line(bot, check, words):
    bot.recorded(check, ["x"])
    assert re.match(rf"thresholds/bot.toml:[6-9]: .*{re.escape(words)}", bot.error())


def test_json_schema(bot, project):
    schema = {"$defs": {"n": {"type": "number"}}, "properties": {"a": {"$ref": "#/$defs/n"}}, "required": ["a"]}
    project.write("s.json", json.dumps(schema))
    bot.recorded('json_schema = "s.json"', ['{"a": 1}', '{"a": "1"}', 'Sure! {"a": 1}', '{"a": NaN}'])
    views = bot.views()
    assert [view.candidate.ok for view in views] == [True, False, False, False]
    assert views[1].candidate.fields[0].why == "$.a: '1' is not of type 'number'"


def test_a_schema_fetches_nothing(bot, server):
    bot.recorded(f'json_schema = {{"$ref" = "{server.url}/schema"}}', ["{}"])
    assert "Nothing is fetched" in bot.error()
    assert server.requests == []


def test_a_python_check_gives_a_verdict_or_the_case_is_unrun(bot, project):
    project.write(
        "check.py",
        "def f(text, case, trace):\n"
        "    assert case['n'] == 2 and trace == [{'name': 't'}]\n"
        "    return {'yes': True, 'no': (False, 'because'), 'none': None, 'word': 'no'}[text]\n",
    )
    answers = [{"output": text, "trace": [{"name": "t"}]} for text in ("yes", "no", "none", "word", "other")]
    bot.recorded('python = "check.py:f"\nnegate = true', answers, [{"n": 2}] * 5)
    no_verdict = "the check 'c' gave no verdict"
    assert bot.marks() == [False, True, no_verdict, no_verdict, "the check 'c' raised KeyError"]


def test_why_is_veiled_with_its_case(bot):
    cases = [{"split": "dev", "fact": "plum"}, {"split": "holdout", "fact": "quince"}]
    bot.recorded('contains = "{fact}"', ["x", "y"], cases)
    dev, holdout = bot.views()
    assert dev.candidate.fields[0].why == "lacks “plum”"
    assert "quince" not in repr(holdout)


def call(name, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


FIND, PAY = call("find", order="A1"), call("pay", order="A1", amount=40)


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        ('calls = "pay"', [[FIND, PAY], ["pay"]], [[FIND], []]),
        ('calls = "pay"\nnegate = true', [[FIND], [], [{"role": "tool", "name": "pay"}]], [[PAY]]),
        ('calls = ["find", "pay"]', [[PAY, FIND]], [[PAY]]),
        ('calls = ["find", "pay"]\nin_order = true', [[FIND, "x", PAY, FIND]], [[PAY, FIND], [PAY, FIND, PAY]]),
        ('calls = ["find", "pay", "find"]\nin_order = true', [[FIND, PAY, FIND]], [[FIND, FIND, PAY], [FIND, PAY]]),
        ('calls = ["find"]\nonly = true', [[FIND, FIND]], [[FIND, PAY]]),
        ("calls = []\nonly = true", [[]], [[FIND]]),
        ('calls = {tool = "pay", times = 1}', [[PAY]], [[PAY, PAY], []]),
        ('calls = {tool = "pay", at_most = 1}', [[], [PAY]], [[PAY, PAY]]),
        (
            'calls = {tool = "pay", arguments = {amount = "{amount}"}}',
            [[PAY], [call("pay", amount=40.0)], [{"role": "assistant", "tool_calls": [PAY]}]],
            [[call("pay", amount=400)], [call("pay")]],
        ),
        ('calls = {tool = "pay", arguments = {sure = 1}}', [[call("pay", sure=1)]], [[call("pay", sure=True)]]),
        ('calls = "{wanted}"', [[FIND, PAY]], [[PAY], [FIND, call("pay", amount=4)]]),
    ],
)
def test_calls(bot, check, passing, failing):
    case = {"amount": "40", "wanted": ["find", {"tool": "pay", "arguments": {"amount": 40}}]}
    traces = [*passing, *failing]
    bot.recorded(check, [{"trace": trace} for trace in traces], [case] * len(traces))
    assert bot.marks() == [True] * len(passing) + [False] * len(failing)


def test_a_trace_that_cannot_be_read_never_passes(bot):
    cut = {"function": {"name": "pay", "arguments": '{"amount": 4'}}
    traces = [None, ["then I called pay"], [{"step": "pay"}], [cut]]
    bot.recorded('calls = {tool = "pay", arguments = {amount = 4}}\nnegate = true', [{"trace": it} for it in traces])
    assert bot.run().unrun == ["1", "2", "3", "4"]


def test_a_python_check_gets_each_trace_as_it_was_written(bot, project):
    project.write("check.py", "def f(trace, case):\n    return repr(trace) == case['shown']\n")
    traces = [[], "in words", None, {"steps": 1}]
    answers = [{"output": "x", "trace": trace} for trace in traces]
    bot.recorded('python = "check.py:f"', answers, [{"shown": repr(trace)} for trace in traces])
    assert bot.marks() == [True] * 4


def test_a_lone_surrogate_in_a_call_stops_nothing(bot):
    bot.recorded('calls = "pay"', [{"trace": [call("pay", note="\ud83d")]}])
    assert bot.marks() == [True]
