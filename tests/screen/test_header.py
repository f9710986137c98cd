import re
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from workbench.live.snapshot import Snapshot
from workbench.tui.header import header_lines
from workbench.tui.timeline import HistoryState

WAITS = """import os, time
def predict(text):
    while not os.path.exists("../go"):
        time.sleep(0.01)
    return "fruit" if "apple" in text else "veg"
"""


def rows(result, width=80):
    no_history = HistoryState(None, None, None)
    return [line.plain for line in header_lines(Snapshot(result=result, running=False), "", no_history, width)]


async def test_a_save_changes_the_verdict_and_an_error_stands_over_the_last_result(project, screen):
    project.notes()
    async with screen(size=(80, 24)) as seen:
        await seen.says("PASS")
        await seen.sees("notes · every requirement is met", ": 100%")
        project.write("candidates/rules.py", "\ndef predict(text:\n")
        await seen.says("ERROR")
        await seen.sees("candidates/rules.py:2", "stale: PASS", "accuracy")
        project.write("candidates/rules.py", "def predict(text):\n    print('looked at', text)\n    return 1 / 0\n")
        await seen.says("FAIL")
        await seen.sees(" ms", ": 0%")
        assert "stale" not in seen.text
        await seen.choose("Read what the systems")
        await seen.sees("ZeroDivisionError")
        await seen.press("G")
        await seen.sees("looked at apple pie")


async def test_a_pass_is_called_stale_while_a_slow_save_runs(project, screen):
    project.notes()
    async with screen() as seen:
        await seen.says("PASS")
        project.write("candidates/rules.py", WAITS)
        await seen.sees("stale: PASS", "running…")
        project.write("../go", "")


async def test_there_is_no_verdict_word_before_a_verdict(project, screen):
    project.notes(code=WAITS)
    async with screen(wait=False) as seen:
        await seen.sees("notes", "running…")
        await seen.press("2", "tab", "v", "y", "e")
        assert not any(word in seen.text for word in ("PASS", "FAIL", "UNDECIDED"))
        project.write("../go", "")
        await seen.says("PASS")


async def test_a_paid_system_waits_for_r_and_says_what_that_costs(project, screen):
    project.notes(candidate="paid = true")
    async with screen() as seen:
        await seen.sees("WAITING", "r makes 4 paid calls")
        await seen.press("r")
        await seen.says("PASS")
        await seen.press("r")
        await seen.sees("Asking afresh makes 4 paid calls")
        await seen.press("escape")
        project.replace("candidates/rules.py", '"veg"', '"fruit"')
        await seen.says("UNDECIDED")
        await seen.sees("stale: PASS")


def test_notes_are_never_cut_in_favour_of_facts(project):
    project.notes(candidate=f'name = "{"long name " * 9}"')
    notes = ["bound eased after the result", "overridden: candidate candidates/another_set_of_rules.py:predict"]
    result = replace(project.gate(), notes=notes, warnings=["first worry", "second worry"])
    for width in (60, 80, 160):
        lines = rows(result, width)
        words = " ".join(" ".join(lines).split())
        assert words.startswith("PASS")
        assert all(fact in words for fact in (", ".join(notes), "notes ·", "!2", ": 100%"))
        assert max(map(len, lines)) <= width


def test_stored_answers_show_their_age(project):
    project.notes()
    result = project.gate()
    then = (datetime.now(UTC) - timedelta(hours=3, minutes=5)).isoformat()
    made = replace(result.provenance, candidate=replace(result.provenance.candidate, answered=then))
    top = rows(replace(result, provenance=made), 160)[0]
    assert ("answers 3 hours old" in top, top.count("answers")) == (True, 1)


def test_no_number_is_cut_at_any_width(project):
    project.sample()
    result = project.gate("escalation", threshold=0.425)
    numbers = re.compile(r"\d[\d.]*\d|\d")
    whole = set(numbers.findall(" ".join(rows(result, 400))))
    assert "0.85" in whole
    for width in range(50, 120):
        for shown in (result, replace(result, notes=[])):
            assert set(numbers.findall(" ".join(rows(shown, width)))) <= whole
