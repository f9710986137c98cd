import pytest

from tests.gate.generated import line


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def suite(project, check, traces, cell="x", top=""):
    rows = [{"id": at, "cell": cell, "steps": trace} for at, trace in enumerate(traces)]
    project.write("cases/set.jsonl", rows)
    head = f'cases = "cases/set.jsonl"\n{top}\n[candidate]\ncolumns = {{trace = "steps"}}\n'
    project.write("thresholds/set.toml", f'{head}[[check]]\nname = "c"\n{check}\n' + line("pass_rate", min=1))


def passes(project):
    return project.gate().gate.cases["ok"].to_list()


@pytest.mark.parametrize(
    ("wanted", "top", "right", "wrong"),
    [
        ('"Ann"', "", ["Ann", " ann "], ["Anne", 4, None]),
        ('"Ann"', "match_case = true", ["Ann"], ["ann"]),
        ('"007"', "", ["007"], [7]),
        ("7", "", [7, 7.0, "7"], ["seven", 8, [7]]),
        ("true", "", [True, "true"], [1, False]),
        ('["{cell}", 2]', "", [["X", 2]], [["x"], ["x", 3], ["y", 2], ["x", 2, 2], {"x": 2}]),
        ('{a = "{cell}", b = 2}', "", [{"a": "x", "b": 2, "c": 3}], [{"a": "x"}, {"a": "x", "b": 3}, ["a", "b"]]),
    ],
)
def test_an_argument(project, wanted, top, right, wrong):
    traces = [[call("pay", to=given)] for given in (*right, *wrong)]
    suite(project, f'calls = {{tool = "pay", arguments = {{to = {wanted}}}}}', traces, top=top)
    assert passes(project) == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ('calls = ["a", "a"]', ["aa", "aaa"], ["a"]),
        ('calls = {tool = "a", times = 0}', ["b"], ["a"]),
        ('calls = {tool = "a", times = 2}', ["aa"], ["a", "aaa"]),
        ('calls = ["a", "b", "c"]\nin_order = true', ["abc", "aabbcc", "abca"], ["acb", "bac", "acbc", "cabc"]),
        ('calls = ["a", "a", "b"]\nin_order = true', ["aab", "aaab"], ["aba"]),
        ('calls = ["a", {tool = "b", at_most = 1}, "c"]\nin_order = true', ["ac", "abc"], ["ca", "acb"]),
        ('calls = ["a", "b"]\nin_order = true\nnegate = true', ["ba"], ["ab"]),
    ],
)
def test_counts_and_order(project, check, right, wrong):
    suite(project, check, [list(tools) for tools in (*right, *wrong)])
    assert passes(project) == [True] * len(right) + [False] * len(wrong)


def test_only_the_arguments_that_are_checked_must_be_readable(project):
    cut = {"name": "note", "arguments": '{"text": '}
    suite(project, 'calls = ["note", {tool = "pay", arguments = {to = "x"}}]', [[cut, call("pay", to="x")]])
    assert passes(project) == [True]


@pytest.mark.parametrize(
    ("more", "cell", "says"),
    [
        ("", "[]", "It lists no call"),
        ("", "[4]", "It must list calls"),
        ("negate = true", '["a", "b"]', "passes if just one call is missing"),
    ],
)
def test_a_cell_whose_list_would_check_nothing_is_refused(project, more, cell, says):
    suite(project, 'calls = "{cell}"\n' + more, [["a"]], cell)
    assert project.error().startswith("cases/set.jsonl:1:")
    assert says in project.error()


@pytest.mark.parametrize(
    ("more", "cell", "passed"),
    [
        ("only = true", "[]", False),
        ("", "a", True),
        ("", '{"tool": "a"}', True),
        ("negate = true", '["a"]', False),
        ("negate = true\nin_order = true", '["a", "b"]', True),
    ],
)
def test_a_cell_names_the_calls(project, more, cell, passed):
    suite(project, 'calls = "{cell}"\n' + more, [["a"]], cell)
    assert passes(project) == [passed]


def test_a_faulty_list_is_found_after_a_sound_one(project):
    suite(project, 'calls = "{cell}"', [["a"]] * 2, '["a"]')
    project.write(
        "cases/set.jsonl", [{"id": at, "cell": cell, "steps": ["a"]} for at, cell in enumerate(['["a"]', "[]"])]
    )
    assert project.error().startswith("cases/set.jsonl:2:")


def test_one_call_whose_arguments_cannot_be_read_leaves_the_case_unrun(project):
    cut = {"name": "pay", "arguments": '{"to": '}
    suite(project, 'calls = {tool = "pay", arguments = {to = "x"}}\nnegate = true', [[call("note"), cut]])
    assert project.gate().unrun == ["0"]


@pytest.mark.parametrize(
    ("check", "trace", "why"),
    [
        ('{tool = "a", arguments = {n = 1}}', [call("a", n=2), "b"], "never calls a(n=1), only a(n=2)"),
        ('"a"', ["b"], "never calls a"),
        ('{tool = "a", at_most = 1}', ["a", "a"], "calls a 2 times, over the limit of 1"),
        ('{tool = "a", times = 2}', ["a"], "calls a 1 time, not 2"),
        ('{tool = "a", times = 0}', ["b"], "makes no such call"),
        ('"a"', ["a"], "calls a()"),
    ],
)
def test_what_the_check_says_it_found(project, check, trace, why):
    suite(project, f"calls = {check}", [trace])
    assert project.gate().gate.cases["why:c"].to_list() == [why]
