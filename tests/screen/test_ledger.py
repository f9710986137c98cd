"""The ledger in the History pane, and the decision key."""

import json

LEDGER = "thresholds/notes.ledger.jsonl"


async def sign(seen):
    await seen.sees("reason")
    await seen.press(*"[b]why", "enter", *"me", "enter")


async def test_a_change_by_hand_gets_a_badge_and_is_explained(project, screen):
    project.notes()
    project.commit()
    async with screen(size=(80, 24)) as seen:
        project.replace("thresholds/notes.toml", "0.5", "0.4")
        await seen.sees("History ✗1")
        await seen.press("7")
        await seen.sees("unexplained", "min = 0.5 → 0.4", "The old gate passes")
        await seen.press("enter")
        await sign(seen)
        await seen.until(lambda: "1 ledger entry" in seen.text and "✗1" not in seen.text)
        await seen.press("g", "j", "j")
        await seen.sees("#1 change", "[b]why")
    assert project.run("gate", "--against", "main").returncode == 0


async def test_a_release_over_a_failure_is_an_exception(project, screen):
    project.notes(code='def predict(text):\n    return "nut"\n')
    async with screen() as seen:
        await seen.press("7")
        await seen.choose("Record a release")
        await seen.sees("as an exception")
        await seen.press("g", "enter")
        await sign(seen)
        await seen.sees("over FAIL · me: [b]why", "not in a git repository")
        await seen.says("FAIL")
        await seen.press("right_square_bracket")
        await seen.sees("#1 exception", "0.000 ✗")
    assert json.loads(project.read(LEDGER))["exception"] is True


async def test_a_switched_candidate_is_listed_and_an_unexplained_change_makes_an_exception(project, screen):
    project.notes()
    project.write("other.py", project.read("candidates/rules.py"))
    project.commit()
    project.replace("thresholds/notes.toml", "candidates/rules.py", "other.py")
    async with screen() as seen:
        await seen.sees("History !")
        await seen.press("7")
        await seen.sees("candidate: python =")
        project.replace("thresholds/notes.toml", "0.5", "0.4")
        await seen.sees("History ✗1")
        await seen.choose("Record a release")
        await seen.sees("as an exception", "with no ledger entry")
        await seen.press("g", "enter")
        await sign(seen)
        await seen.sees("1 ledger entry")
    assert json.loads(project.read(LEDGER))["unexplained"] == ["line accuracy: min = 0.5 → 0.4"]


async def test_a_reason_that_quotes_a_holdout_case_is_veiled(project, screen):
    project.notes(cases=[{"text": "apple crumble with custard", "kind": "fruit", "split": "holdout"}])
    project.run("decide", "notes", "stop", "--reason", "see apple crumble with custard", "--role", "me")
    async with screen() as seen:
        await seen.press("7")
        await seen.sees("see (veiled)")
        assert "crumble" not in seen.text
