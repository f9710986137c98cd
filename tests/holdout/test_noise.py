"""A system that varies is measured against itself, and is never compared with itself by accident."""

import json
import sys

import pytest

BASELINE = '[baseline]\npython = "candidates/rules.py:predict"\n'
LINES = '[[line]]\nmetric = "accuracy"\nmin = 0.2\nmax_drop = 0.01\n[[line]]\nmetric = "regressions"\nmax = 50\n'
# Each process counts its starts, and every second one is wrong about the refunds.
VARIES = """import os
starts = len(os.listdir("../starts"))
open(f"../starts/{os.getpid()}", "w").close()
predict = lambda t: "billing" if "invoice" in t or ("refund" in t and starts % 2) else "other"
"""


def test_noise_lists_the_cases_that_flip_and_the_bounds_that_are_tighter(project, tickets):
    (project.root.parent / "starts").mkdir()
    project.notes(BASELINE + LINES, cases=tickets.cases, code=VARIES)
    done = project.run("diff", "--noise", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["role"], found["cases"], found["flipped"]) == (0, "baseline", 120, 40)
    assert {case["id"] for case in found["varying"]} == {it["id"] for it in tickets.cases if "refund" in it["text"]}
    tighter = {(it["line"], it["bound"]): it["tighter"] for it in found["bounds"]}
    assert [key for key in tighter if tighter[key]] == [("accuracy", "max_drop")] and len(tighter) == 5
    text = project.run("diff", "--noise").stdout
    assert "40 of 120 cases flipped" in text and "1 bound is tighter than the noise" in text
    assert not any(secret.split()[0] in text + done.stdout for secret in tickets.refunds)


def test_a_steady_system_has_no_noise(project, tickets):
    tickets.start("invoice")
    assert project.run("diff", "--noise").stdout == "The baseline (main) gave the same answers twice, on 120 cases.\n"


def test_both_runs_of_a_paid_system_need_one_yes(project, tickets):
    project.notes(LINES, cases=tickets.cases, code=tickets.code("invoice"), candidate="paid = true")
    assert "it makes 120 paid calls to the candidate. Give --spend" in project.run("diff", "--noise").stderr
    done = project.run("diff", "--noise", "--spend")
    assert done.stderr.count("costs money") == 1 and "The candidate" in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only there is every read reported")
def test_unchanged_code_that_varies_is_not_compared_with_itself(project, tickets):
    code = 'import random\nLABELS = open("labels.txt").read().split()\npredict = lambda t: random.choice(LABELS)\n'
    project.write("labels.txt", "billing other")
    project.notes(
        '[baseline]\ngit = "main"\n[[line]]\nmetric = "regressions"\nmax = 0\n', cases=tickets.cases, code=code
    )
    project.commit()
    project.write("README.md", "Notes")
    assert project.gate().passed
    project.write("labels.txt", "other billing")
    assert project.gate().verdict == "fail"
