"""`init` on promptfoo's and Inspect's files. A suite that names a real provider is only read here, and never run."""

import json
import re
import sys
import tomllib

import pytest

from tests.assistants.conftest import server  # noqa: F401
from workbench.onboarding.other_tools.javascript_regex import in_python

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def suite(project, name="s"):
    return tomllib.loads(project.read(f"thresholds/{name}.toml"))


@pytest.fixture(autouse=True)
def no_address_in_the_environment(monkeypatch):
    for name in ("OPENAI_API_HOST", "OPENAI_API_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


PROMPTFOO = """prompts: ['Answer {{question}} as {"a": 1}']
providers: [{id: 'openai:gpt-4x', config: {temperature: 0, apiKey: sk-not-for-the-suite}}]
defaultTest:
  assert: [{type: not-icontains, value: sorry}]
tests:
- vars: {question: [Paris, paris]}
  assert: [{type: contains, value: Paris}, {type: llm-rubric, value: Is polite}]
- vars: {question: SORRY}
- vars: {question: '2024'}
  assert: [{type: regex, value: '^\\d{4}$'}, {type: contains-any, value: [x, '{{question}}']}, {type: is-json}]
- file://more.csv
"""


def test_promptfoo_keeps_its_meaning_and_what_does_not_carry_over_blocks_a_pass(project, init):
    project.write("promptfooconfig.yaml", PROMPTFOO)
    project.write("more.csv", "question,__expected\nyes,yes\nnot yes,starts-with: yes\n")
    project.write("echo.py", "def predict(text):\n    return text\n")
    assert "llm-rubric: Is polite (2 cases: T1, T2)" in init(
        "promptfooconfig.yaml", name="s", bounds=["pass_rate.min=0.5"]
    )
    assert suite(project)["candidate"]["chat"]["model"] == "gpt-4x"
    assert project.read("prompts/s.txt") == r'Answer {question} as \{"a": 1}'
    assert "sk-not" not in project.read("thresholds/s.toml")
    result = project.gate(candidate="echo.py:predict")
    assert (result.verdict, result.line("pass_rate").value) == ("undecided", 0.5)


def test_promptfoo_forbids_a_text_inside_a_number_and_no_transform_is_lost(project, init):
    asserts = [{"type": "not-contains", "value": "555"}]
    tests = [{"vars": {"q": text}, "assert": asserts} for text in ("call 5551234", "call us")]
    tests += [
        {"vars": {"q": "x"}, "options": {"transform": "f"}, "assert": [{"type": "assert-set", "assert": asserts}]}
    ]
    project.write("c.json", json.dumps({"providers": ["echo"], "tests": tests}))
    project.write("echo.py", "def predict(text):\n    return text\n")
    assert "a test's `transform` (1 case: T3)" in init("c.json", name="s", candidate="echo.py", paid=False)
    assert project.gate().line("pass_rate").value == 2 / 3


def test_promptfoos_results_bring_the_first_providers_answers(project, init):
    tests = [{"vars": {"q": word}, "assert": [{"type": "equals", "value": word}]} for word in ("a", "b")]
    results = [
        {"testIdx": at, "promptIdx": system, "testCase": test, "provider": {"id": f"p{system}"}}
        | {"response": {"output": "ab"[system]}}
        for at, test in enumerate(tests)
        for system in (1, 0)
    ]
    project.write("out.json", json.dumps({"results": {"results": results}, "config": {"providers": ["p0", "p1"]}}))
    assert "FAIL" in init("out.json", name="s", bounds=["pass_rate.min=0.6"])
    assert suite(project)["candidate"]["name"] == "p0"


@pytest.mark.parametrize("name", ["run.json", "run.eval"])
def test_an_inspect_log_is_judged_by_its_own_answers(project, init, name):
    said = [("5", "It is 5."), ("5", "It is 52"), (["Rome", "Roma"], "roma!"), ("x", None)]
    samples = [
        {"id": at, "epoch": 1, "input": f"question {at}", "target": target}
        | ({"output": {"choices": [{"message": {"content": text}}]}} if text else {"error": {"message": "timed out"}})
        for at, (target, text) in enumerate(said)
    ]
    header = {"status": "success", "eval": {"task": "t", "model": "m", "scorers": [{"name": "match", "options": {}}]}}
    if name == "run.json":
        project.write(name, json.dumps(header | {"samples": samples}))
    else:
        with zipfile.ZipFile(project.root / name, "w", zipfile.ZIP_ZSTANDARD) as archive:
            archive.writestr("header.json", json.dumps(header))
            for sample in samples:
                archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    assert "FAIL" in init(name, name="s", bounds=["pass_rate.min=0.5"])
    assert project.gate().line("pass_rate").value == 0.5


def passes(project):
    return project.gate().gate.cases["ok"].to_list()


def echoed(project, init, tests, **more):
    project.write("c.json", json.dumps({"providers": ["echo"], "tests": tests} | more))
    project.write("echo.py", "def predict(text):\n    return text\n")
    init("c.json", name="s", candidate="echo.py", paid=False, run=False)
    return suite(project).get("unsettled", [])


def test_the_assertions_that_carry_over_mean_what_they_mean_in_promptfoo(project, init):
    rows = [
        ("equals", "Paris", "Paris", True),
        *(("equals", "it's 1", output, False) for output in ("it's 1\n", "it’s 1", "It's 1")),
        ("equals", {"a": 1, "b": [2]}, '{"b": [2], "a": 1}', True),
        ("not-equals", "no", "no ", True),
        ("contains", 18, "room 180", True),
        ("contains", " a ", "banana", False),
        ("icontains-any", "x, Y", "why", True),
        ("contains-any", ["x", "z"], "why", False),
        ("contains-all", ["w", "x"], "why", False),
        ("not-contains-any", ["w", "x"], "why", False),
        ("starts-with", "a", "b\na", False),
        ("regex", r"^\d+$", "12", True),
        *(("regex", r"^\d+$", output, False) for output in ("12\n", "١٢")),
        ("is-json", {"type": "object", "required": ["a"]}, '{"b": 1}', False),
    ]
    tests = [{"vars": {"q": [output]}, "assert": [{"type": kind, "value": value}]} for kind, value, output, _ in rows]
    for test in tests:
        test["vars"]["q"][0] += "\n" * test["vars"]["q"][0].endswith("\n")  # promptfoo drops one last line break.
    tests += [{"vars": {"q": "a"}, "assert": [{"type": "contains", "value": "z", "weight": 0}]}]
    assert echoed(project, init, tests) == []
    assert passes(project) == [*(row[-1] for row in rows), True]


@pytest.mark.parametrize(
    ("test", "more", "unsettled"),
    [
        ({"assert": [{"type": "not-contains-any", "value": '"a, b",c'}]}, {}, "not-contains-any"),
        ({"assert": [{"type": "contains", "value": "a", "normalizeUnicode": True}]}, {}, "`normalizeUnicode`"),
        ({"assert": [{"type": "assert-set", "threshold": 0.5, "assert": []}]}, {}, "`threshold`"),
        ({"assert": [{"type": "is-json", "value": {"type": "string", "format": "uri"}}]}, {}, "is-json"),
        ({"assert": [{"type": "contains", "value": "{{q | upper}}"}]}, {}, "contains"),
        ({"vars": {"q": "{{other}}"}}, {}, "the variable q"),
        ({"newKey": 1}, {}, "`newKey`"),
        ({"options": {"storeOutputAs": "x"}}, {}, "`storeOutputAs`"),
        ({}, {"evaluateOptions": {"repeat": 3, "cache": False}}, "`repeat`"),
        ({}, {"nunjucksFilters": {"a": "a.js"}}, "`nunjucksFilters`"),
    ],
)
def test_all_that_is_not_known_to_be_the_same_is_unsettled(project, init, test, more, unsettled):
    [listed] = echoed(project, init, [{"vars": {"q": "a"}} | test], **more)
    assert unsettled in listed


@pytest.mark.parametrize(
    "pattern", [r"\Aa", r"\p{L}", "(?i)a", "(?<name>a)", "a++", "a{,2}", "[^]", r"[\W]", "[[:a:]]"]
)
def test_a_regex_that_javascript_reads_otherwise_is_refused(pattern):
    assert in_python(pattern) is None


def test_words_in_a_javascript_regex_are_ascii():
    assert re.findall(in_python(r"\b[\w$]+\x21?"), "café $1!") == ["caf", "1!"]
    assert re.search(in_python(r"\\d\$"), r"\d$")


def test_a_dot_in_a_javascript_regex_matches_no_line_end():
    assert re.findall(in_python(r"a.b[.]"), "a\rb. a\u2028b. a-b. a-b-") == ["a-b."]


def configured(project, init, provider="openai:gpt-4o", prompt="Say {{q}}", **more):
    config = {"prompts": [prompt], "providers": [provider], "tests": [{"vars": {"q": "hi"}}]} | more
    project.write("c.json", json.dumps(config))
    printed = init("c.json", name="s", run=False)
    return suite(project)["candidate"].get("chat"), printed


@pytest.mark.parametrize("place", ["config", "file's env", "provider's env", "environment"])
def test_cases_go_to_the_server_that_promptfoo_sends_them_to(project, init, server, monkeypatch, place):  # noqa: F811
    provider, more = {"id": "openai:gpt-4o"}, {"defaultTest": {"options": {"response_format": {"type": "text"}}}}
    if place == "config":
        provider["config"] = {"apiBaseUrl": server.url}
    elif place == "environment":
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    else:
        (more if place == "file's env" else provider)["env"] = {"OPENAI_API_BASE_URL": server.url}
    chat, _ = configured(project, init, provider, **more)
    assert chat["url"] == server.url
    monkeypatch.setenv("OPENAI_API_KEY", "placeholder")
    project.gate()
    expected = {"temperature": 0, "max_tokens": 1024, "response_format": {"type": "text"}}
    assert server.requests[0].items() >= (expected | {"messages": [{"role": "user", "content": "Say hi"}]}).items()


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"prompt": "- role: user\n  content: {{q}}"}, "chat messages"),
        ({"env": {"OPENAI_BASE_URL": "{{env.SERVER}}"}}, "address is a template"),
        ({"defaultTest": {"provider": "ollama:local"}}, "their own provider"),
        ({"commandLineOptions": {"envPath": "local.env"}}, "may set its address"),
        ({"provider": {"id": "openai:gpt-4o", "config": {"headers": {}}}}, "`headers`"),
    ],
)
def test_a_model_whose_address_or_request_is_not_known_does_not_carry_over(project, init, more, cause):
    chat, printed = configured(project, init, **more)
    assert (chat, cause in printed) == (None, True)


@pytest.mark.parametrize(("kind", "verdict"), [("not-contains", "undecided"), ("contains", "pass")])
def test_reasoning_that_promptfoo_would_fail_gives_no_pass(project, init, server, monkeypatch, kind, verdict):  # noqa: F811
    server.answer = lambda text: "<think>The code is 1234.</think>I cannot say."
    assertion = {"type": kind, "value": "1234" if kind == "not-contains" else "cannot"}
    provider = {"id": "openai:m", "config": {"apiBaseUrl": server.url}}
    configured(project, init, provider, defaultTest={"assert": [assertion]})
    monkeypatch.setenv("OPENAI_API_KEY", "placeholder")
    assert project.gate().verdict == verdict


@pytest.mark.parametrize(("prompt", "is_listed"), [("Say {{q}}", False), ("Use <thinking> tags. {{q}}", True)])
def test_openais_reasoning_is_unsettled_only_if_the_prompt_asks_for_it(project, init, prompt, is_listed):
    _, printed = configured(project, init, prompt=prompt, defaultTest={"assert": [{"type": "is-json"}]})
    assert ("the model's reasoning" in printed) == is_listed


def test_reasoning_is_unsettled_when_an_endpoint_is_to_meet_inspects_scorer(project, init, server):  # noqa: F811
    sample = {"id": 1, "epoch": 1, "input": "q", "target": "yes", "output": {"choices": [{}], "completion": "yes"}}
    header = {"task": "t", "model": "m", "scorers": [{"name": "match", "options": {"location": "begin"}}]}
    project.write("log.json", json.dumps({"status": "success", "eval": header, "samples": [sample]}))
    init("log.json", name="s", url=server.url, model="m", run=False)
    [listed] = suite(project)["unsettled"]
    assert listed.endswith("if only its answer matters")


def test_a_models_name_may_hold_colons_and_be_the_key_of_its_table(project, init, server):  # noqa: F811
    chat, _ = configured(project, init, {"openai:chat:small:3b": {"config": {"apiBaseUrl": server.url}}})
    assert (chat["model"], chat["url"]) == ("small:3b", server.url)


def test_an_address_in_a_dot_env_file_is_not_replaced_by_openais(project, init):
    project.write(".env", "OPENAI_BASE_URL=http://127.0.0.1/v1\n")
    assert configured(project, init)[0] is None


def test_another_server_is_not_sent_the_key_for_openai(project, init, server):  # noqa: F811
    chat, _ = configured(project, init, {"id": "openai:m", "config": {"apiBaseUrl": server.url, "apiKey": "its-own"}})
    assert chat["key_env"] == "MODEL_API_KEY"


@pytest.mark.parametrize("by_assertion", [True, False])
def test_a_check_that_disagrees_with_promptfoos_verdict_is_unsettled(project, init, by_assertion):
    assertion, results = {"type": "contains", "value": "a"}, []
    for output, passed in (("a", True), ("b", False), ("ab", False)):
        result = {"testCase": {"vars": {"q": output}, "assert": [assertion]}, "response": {"output": output}}
        verdict = {"gradingResult": {"componentResults": [{"assertion": assertion, "pass": passed}]}}
        results.append(result | {"provider": {"id": "p"}} | (verdict if by_assertion else {"success": passed}))
    project.write("out.json", json.dumps({"results": {"results": results}, "config": {"providers": ["p"]}}))
    assert "agree with 2 of promptfoo's 3 verdicts" in init("out.json", name="s", run=False)
    expected = "the check 'contains' passes an answer that promptfoo failed (1 case: T3)"
    assert suite(project)["unsettled"] == [expected]


def inspected(project, init, scorer, options, rows, epochs=1):
    samples = [
        {"id": at // epochs, "epoch": at % epochs + 1, "input": f"question {at // epochs}", "target": target}
        | {"output": {"choices": [{"message": {"content": text}}]}, "scores": {scorer: {"value": value}}}
        for at, (target, text, value) in enumerate(rows)
    ]
    header = {"task": "t", "model": "m", "scorers": [{"name": scorer, "options": options}]}
    project.write("log.json", json.dumps({"status": "success", "eval": header, "samples": samples}))
    init("log.json", name="s", run=False)
    return suite(project).get("unsettled", [])


@pytest.mark.parametrize(
    ("scorer", "options", "rows"),
    [
        ("includes", {}, [("mail", "Send an E-mail", "C"), (["x", "5"], "1.25", "C"), (" a", "banana", "I")]),
        ("includes", {"ignore_case": False}, [("mail", "MAIL", "I"), ("mail", "mails", "C")]),
        ("match", {}, [("5", "It is 25.\n", "C"), ("Rome!", "**rome**", "C"), ("Rome", "Rome, then", "I")]),
        ("match", {"location": "begin"}, [("yes", "[Yes] it is", "C"), ("yes", "¿yes", "I")]),
        ("match", {"location": "exact"}, [("yes", " {yes}. ", "C"), ("yes", "yes sir", "I")]),
    ],
)
def test_the_scorers_that_carry_over_give_inspects_verdicts(project, init, scorer, options, rows):
    assert inspected(project, init, scorer, options, rows) == []
    assert passes(project) == [value == "C" for *_, value in rows]


@pytest.mark.parametrize(
    ("scorer", "options", "rows"),
    [
        ("exact", {}, [("5", "-5", "I"), ("5", "5", "C")]),
        ("match", {"numeric": True}, [("5", "there are 5,000", "I"), ("5", "it is 5", "C")]),
        ("answer", {"pattern": "line"}, [("C#", "ANSWER: C++", "I"), ("C#", "ANSWER: C#", "C")]),
        ("choice", {}, [("B", "ANSWER: C", "I"), ("B", "ANSWER: B", "C")]),
    ],
)
def test_a_scorer_with_rules_of_its_own_gets_a_similar_check_and_stays_unsettled(project, init, scorer, options, rows):
    [listed] = inspected(project, init, scorer, options, rows)
    assert "only resembles" in listed
    assert passes(project) == [False, True]


def test_every_attempt_is_compared_with_inspects_verdict(project, init):
    rows = [("a", "a", "C"), ("a", "b", "I"), ("a", "a", "C"), ("a", "b", "C")]
    expected = "the check 'includes' fails an answer that Inspect passed (1 case: 1)"
    assert inspected(project, init, "includes", {}, rows, epochs=2) == [expected]
