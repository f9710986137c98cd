import asyncio
import threading

from textual import events

from tests.whatif.conftest import LINES, SCORE
from workbench.tui.snapshot_source import SnapshotSource
from workbench.tui.whatif import state

SMALL, LARGE = (80, 24), (160, 50)


def settled(pane):
    return (state := getattr(pane, "state", None)) and state.view and state.advice_is_current


async def opened(seen):
    await seen.press("4")
    await seen.until(lambda: settled(seen.shown_view))


async def save(seen):
    await seen.press("ctrl+s")
    await seen.sees("Save to thresholds/set.toml")
    shown = seen.text
    await seen.press("w", "enter", "o", "enter")
    return shown


async def test_from_fail_to_a_saved_pass(screen, ladder):
    before = (path := ladder()).read_text()
    async with screen(size=SMALL) as seen:
        await opened(seen)
        await seen.sees("what if  FAIL", "Choose on dev: passes from 0.31 to 0.5 · holdout: passes from 0.21 to 0.5")
        await seen.choose("Move to the recommended")
        await seen.press("right_square_bracket")
        await seen.sees("what if  PASS  at threshold 0.4 ", "4 hits  0 misses", "[b]plain yes 0", "(hidden)")
        assert (seen.lines[0].split()[0], "secret" in seen.text, path.read_text()) == ("FAIL", False, before)
        await seen.press("tab", "G", "enter")
        await seen.sees("at the saved threshold")
        assert "secret" not in seen.text
        await seen.press("escape")
        assert "+ threshold = 0.4  # a guess" in await save(seen)
        await seen.says("PASS")
        await seen.sees("no setting has been changed")


async def test_an_eased_line_says_so(screen, ladder):
    ladder()
    async with screen(size=LARGE) as seen:
        await opened(seen)
        for key in ("down", "down", "enter", "0", "full_stop", "5", "enter"):  # in one burst
            seen.app.post_message(events.Key(key, {"full_stop": "."}.get(key)))
        await seen.sees("what if  PASS, bound eased", "dev: passes from 0.31 to 0.8")
        assert "FAIL → PASS, line eased after the result" in await save(seen)
        await seen.until(lambda: "PASS" in seen.lines[0] and "bound eased after the result" in seen.lines[0])


async def test_a_what_if_outlives_a_new_result_until_it_is_reset(screen, project, ladder):
    ladder()
    async with screen(size=LARGE) as seen:
        await opened(seen)
        await seen.press(*"e0.3", "enter", "f")
        await seen.sees("region = =south")
        await seen.press("down", "enter")
        await seen.sees("2 of 8 cases (25.0%) would go to a person")
        await seen.choose("Set what a miss")
        await seen.sees("What does an error cost")
        await seen.press("5", "enter", "2", "enter")
        await seen.sees("the cheapest that passes", "2 cost")
        ladder(LINES + '[[line]]\nmetric = "false_positive_rate"\nper = "region"\nmax = 0.1\n')
        await seen.sees("false_positive_rate · N", "at threshold 0.3 ", "go to a person")
        await seen.press("z")
        await seen.until(lambda: "no setting has been changed" in seen.text and "a person" not in seen.text)


async def test_a_suite_without_scores_or_an_owner(screen, project):
    project.notes('[[line]]\nmetric = "failures"\nmax = "NEEDS-OWNER"\n')
    async with screen(size=SMALL) as seen:
        await opened(seen)
        await seen.sees("what if  UNDECIDED", "choose ", "not chosen", "nobody has chosen its `max`")
        assert "threshold" not in seen.text
        await seen.press("home")
        await seen.sees("what if  PASS  1 bound moved")


async def test_a_saved_run_slides_and_does_not_save(screen, project, ladder):
    path = ladder(score=SCORE.replace("0.7", '"NEEDS-OWNER"'), splits=["holdout"])
    async with screen(source=SnapshotSource.of_saved_runs(path, [project.gate()])) as seen:
        await opened(seen)
        await seen.sees("which nobody has chosen", "this is tuning on the holdout")
        await seen.choose("Move to the recommended")
        await seen.sees("at threshold 0.35 ", "to save, use a checkout")
        assert "Ctrl+S" not in seen.lines[-1]
        await seen.press("ctrl+s")
        await seen.sees("A saved run is read-only")


async def test_slow_work_starts_late_and_never_queues(screen, ladder, monkeypatch):
    ladder()
    steps, free, view_of = [], threading.Event(), state.view_of
    monkeypatch.setattr(state, "view_of", lambda *given: (steps.append(given), free.wait(20), view_of(*given))[-1])
    free.set()
    async with screen(size=SMALL) as seen:
        assert steps == []
        await opened(seen)
        free.clear()
        for _ in range(40):
            seen.app.post_message(events.Key("left", None))
        await seen.sees("0.30 ✓")
        free.set()
        await seen.sees("at threshold 0.3 ")
        assert len(steps) <= 3


async def test_of_many_groups_the_failing_ones_are_shown(screen, project, ladder):
    ladder('[[line]]\nmetric = "accuracy"\nper = "shop"\nmin = 1\n')
    shops = [{"text": f"t{at}", "shop": f"s{at:03}", "truth": "no", "risk": 0.1} for at in range(300)]
    project.write("cases/set.jsonl", [*shops, {"text": "last", "shop": "zed", "truth": "yes", "risk": 0.6}])
    async with screen(size=SMALL) as seen:
        await opened(seen)
        await seen.sees("accuracy · zed", "worst of 303 rows")
        await seen.press("tab", "enter")
        await seen.sees("Failing accuracy · zed", "last")


async def test_the_figures_move_although_each_step_is_replaced_before_it_ends(screen, ladder, monkeypatch):
    ladder()
    started = []
    may_end = threading.Semaphore(0)
    view_of = state.view_of

    def slow(exploration, draft):
        started.append(draft.threshold)
        may_end.acquire(timeout=20)
        return view_of(exploration, draft)

    async with screen(size=LARGE) as seen:
        await opened(seen)
        what_if = seen.shown_view.state
        monkeypatch.setattr(state, "view_of", slow)
        what_if.change(state.WhatIfSettings(0.3))
        await seen.until(lambda: started)
        what_if.change(state.WhatIfSettings(0.4))
        await asyncio.sleep(state._HELD_KEY_SECONDS)
        may_end.release()
        await seen.sees("at threshold 0.3 ")
        may_end.release()
        await seen.sees("at threshold 0.4 ")
