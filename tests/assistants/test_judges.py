import json

import pytest

from workbench.run.pipeline import Pipeline
from workbench.systems.cost import NeedsApproval
from workbench.systems.job import Job, Reuse

VERDICTS = [
    {"id": "J1", "q": "one", "output": "kind words", "verdict": "pass", "note": "private"},
    {"id": "J2", "q": "two", "output": "rude words", "verdict": "FAIL"},
]
FLOOR = '[[line]]\nmetric = "accuracy"\nmin = 0.8\n'
JUDGED = 'judge = "polite"'


def fair(text):
    return json.dumps({"reason": "I read it.", "verdict": "fail" if "rude" in json.loads(text)["output"] else "pass"})


@pytest.fixture
def polite(project, server):
    server.answer = fair
    project.write("rubric.md", "Be polite.")
    project.write("cases/polite.jsonl", VERDICTS)
    head = 'cases = "cases/polite.jsonl"\ninput = ["q", "output"]\nlabel = "verdict"\n'
    project.write("thresholds/polite.toml", f'{head}[candidate]\n{server.table()}\nrubric = "rubric.md"\n{FLOOR}')
    return "thresholds/polite.toml"


def test_a_judge_sees_the_case_and_never_the_verdict(bot, project, server, polite):
    result = project.gate("polite")
    assert result.passed
    assert bot.views(result)[1].candidate.output == "I read it."
    sent = sorted(server.requests, key=lambda sent: sent["messages"][1]["content"])[0]
    assert json.loads(sent["messages"][1]["content"]) == {"q": "one", "output": "kind words"}
    assert sent["messages"][0]["content"].endswith("Be polite.")
    assert sent["response_format"]["json_schema"]["strict"]
    project.replace(polite, "rubric =", 'context = "cases/*"\nrubric =')
    assert "holds the verdicts" in project.error("polite")


def test_a_calibrated_judge_decides(bot, server, polite):
    bot.recorded(JUDGED, ["kind"])
    assert bot.run().passed
    assert json.loads(server.requests[-1]["messages"][1]["content"]) == {"q": "q0", "output": "kind"}
    bot.recorded(JUDGED, ["kind", "rude"])
    assert bot.run().verdict == "fail"


def test_a_reply_in_another_form_is_not_a_verdict(bot, server, polite):
    replies = [
        "I would say pass.",
        'Sure: {"reason": "r", "verdict": "pass"}',
        '{"reason": "r", "verdict": "maybe"}',
        '{"verdict": "pass"}',
        r'{"reason": "\ud83d", "verdict": "pass"}',
        '{"reason": "r", "verdict": "pass", "verdict": "fail"}',
    ]
    server.answer = lambda text: (
        replies[int(output)] if (output := json.loads(text)["output"]).isdigit() else fair(text)
    )
    bot.recorded(f"{JUDGED}\nnegate = true", list("012345"))
    assert bot.marks() == ["the judge of 'c' gave no verdict"] * 6


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("cases/polite.jsonl", "rude", "nice", "polite fails (accuracy"),
        ("thresholds/polite.toml", "0.8", '"NEEDS-OWNER"', "is undecided"),
        ("thresholds/polite.toml", '"accuracy"\nmin = 0.8', '"cases"\nmin = 1', "no floor on agreement"),
        ("thresholds/polite.toml", "label =", "sample = true\nlabel =", "sample data"),
        ("cases/polite.jsonl", 'rude words", "verdict": "FAIL', 'nice", "verdict": "pass', "does not gate both"),
    ],
)
def test_lines_that_rest_on_an_unproven_judge_are_undecided(bot, project, polite, name, old, new, words):
    project.replace(name, old, new)
    bot.recorded(JUDGED, ["kind"])
    result = bot.run()
    assert result.verdict == "undecided"
    assert words in result.problems[0]


def test_a_changed_model_voids_the_calibration(bot, project, server, polite):
    assert project.gate("polite").passed
    server.model = "m-2026-06"
    bot.recorded(JUDGED, ["kind"])
    assert "tested m-2026-01, and the server now runs m-2026-06" in bot.run(reuse=Reuse.ALL).problems[0]
    assert bot.run().passed


def test_an_uncalibrated_judge_cannot_hide_behind_another_attempt(bot, project, server, polite):
    cheap = '[[check]]\nname = "short"\ncontains = "kind"'
    bot.recorded(f'judge = {{{server.table()}, rubric = "rubric.md"}}', ["x"], top='attempts = 2\npasses_when = "any"')
    bot.path.write_text(bot.path.read_text() + cheap)
    project.write("answers.jsonl", [{"id": 1, "attempt": n, "output": text} for n, text in enumerate(["no", "kind"])])
    assert bot.run().line("pass_rate").status == "undecided"


def test_a_judge_is_asked_only_when_the_others_pass_unless_a_line_names_it(bot, server, polite):
    cheap = '[[check]]\nname = "cheap"\ncontains = "kind"\n'
    for rest, asked in [(cheap, 1), (cheap + '[[line]]\nmetric = "failures"\ncheck = "c"\nmax = 0', 2)]:
        server.requests.clear()
        bot.recorded(JUDGED, ["kind", "other"], rest=rest)
        assert bot.marks() == [True, False]
        assert len(server.requests) == len(VERDICTS) + asked


def test_calibration_is_paid_for_once_and_watched(bot, project, server, polite):
    bot.recorded(JUDGED, ["kind"])
    with Pipeline(bot.path) as pipeline:
        assert pipeline.run().passed
        project.replace("thresholds/bot.toml", "min = 1", "min = 0.5")
        assert pipeline.run(Job(spend=False)).passed
        assert pipeline.checker.calls == len(server.requests) == 3
        project.replace("cases/polite.jsonl", "FAIL", "pass")
        assert pipeline.changed().name == "polite.jsonl"
        assert pipeline.run(Job(spend=False)).verdict == "undecided"
        project.replace(polite, "0.8", "0.7")
        assert pipeline.changed().name == "polite.toml"
        pipeline.run(Job(spend=False))
        project.write("rubric.md", "Be very polite.")
        assert pipeline.changed().name == "rubric.md"
        with pytest.raises(NeedsApproval) as held:
            pipeline.run(Job(spend=False, reuse=Reuse.ALL))
        assert held.value.cost.words == "up to 3 paid calls (calibration in polite 2, judge of 'c' up to 1)"
        assert pipeline.changed() is None


def test_calibration_does_not_recurse(bot, project, polite):
    project.replace(polite, "[[line]]", f'[[check]]\nname = "self"\n{JUDGED}\n[[line]]')
    assert "uses a judge in its own checks" in project.error("polite")


def test_a_judge_is_not_used_without_what_it_was_tested_with(bot, project, polite):
    project.write("cases/polite.jsonl", [row | {"reference": "r"} for row in VERDICTS])
    project.replace(polite, '"output"]', '"output", "reference"]')
    bot.recorded(JUDGED, ["kind"])
    assert "calibrated with a column 'reference'" in bot.error()


def test_probes_expose_a_biased_judge(project, server):
    pairs = [{"id": n, "a": f"good {n}", "b": "bad", "best": 1} for n in range(2)]
    pairs += [{"id": n, "a": f"bad {n}", "b": "good", "best": 2} for n in range(2, 4)]
    project.write("cases/pairs.jsonl", pairs)
    project.write("judge.py", "def f(c):\n    return 1 if 'good' in c['a'] or len(c['a']) > 200 else 2\n")
    head = 'cases = "cases/pairs*.jsonl"\ninput = ["a", "b"]\nlabel = "best"\n[candidate]\npython = "judge.py:f"\n'
    project.write("thresholds/pairs.toml", head)
    said = project.run("probes", "--pair", "a,b").stdout
    project.write("thresholds/pairs.toml", head + said[said.index("[[line]]") :])

    def biases():
        return [row.line.name for row in project.gate().lines if row.status == "fail"]

    assert biases() == ["verbosity bias"]
    project.write("judge.py", "def f(c):\n    return 1 if 'good' in c['a'] or 'excellent' in c['a'] else 2\n")
    assert biases() == ["sycophancy bias"]
    project.write("judge.py", "def f(c):\n    return 1\n")
    assert biases() == ["position bias"]
    assert project.run("probes", "--pair", "a,b").returncode == 0
    project.replace("cases/pairs-probes.jsonl", "good 0", "edited")
    assert "may hold edits" in project.run("probes", "--pair", "a,b").stderr
