import pytest
from textual import events

from workbench.tui.widgets.knob import Knob
from workbench.tui.widgets.slider import Sliders


def sliders_of(*knobs):
    moves = []
    sliders = Sliders(lambda key, value: moves.append((key, value)))
    sliders.show_knobs(knobs)
    return sliders, moves


async def test_keys_give_exact_decimals(host):
    sliders, moves = sliders_of(Knob("t", "threshold", 0.695))
    async with host(sliders).run_test(size=(60, 3)) as pilot:
        await pilot.press("right", "shift+right", "ctrl+left", "left", "end", "right")
    assert [value for _, value in moves] == [0.7, 0.8, 0.799, 0.79, 1]


async def test_typing_captures_keys_and_refuses_what_is_no_value(host):
    sliders, moves = sliders_of(Knob("t", "threshold", 0.5, limits=(0, 1)))
    async with (app := host(sliders)).run_test(size=(60, 3)) as pilot:
        await pilot.press("enter", *"11", "enter")
        assert "needs a number, 0 to 1" in app.lines[0]
        await pilot.press("%", "enter", "enter", "1", "escape")
        assert (moves, app.heard) == ([("t", 0.11)], [])
        await pilot.press("1")
        assert app.heard == ["digit"]


async def test_keys_that_arrive_together_act_in_order(host):
    sliders, moves = sliders_of(*(Knob(number, f"line {number}", 0.5) for number in range(500)))
    async with (app := host(sliders)).run_test(size=(60, 3)) as pilot:
        for key in [*["down"] * 5, "enter", "1", "enter", "left"]:
            app.post_message(events.Key(key, key if len(key) == 1 else None))
        await pilot.pause()
        assert (moves, app.heard) == ([(5, 1), (5, 0.99)], [])
        assert app.lines[2].startswith("▌line 5 ")


@pytest.mark.parametrize(
    ("knob", "typed", "value"),
    [
        (Knob("", "", 0), "0,1", 0.1),
        (Knob("", "", 0), "1e-4", 0.0001),
        (Knob("", "", 0), "nan", None),
        (Knob("", "", 0, high=5000), "1,500", None),
        (Knob("", "", 0, high=10, step=1, whole=True), "2.5", None),
        (Knob("", "", 0, high=10, step=1, whole=True), "250", 250),
    ],
)
def test_what_may_be_typed(knob, typed, value):
    assert knob.parsed(typed) == value


def test_a_count_stays_whole():
    assert Knob("", "", 3, high=10, step=1, whole=True).nudged(0.1) == 4


async def test_the_track_shows_the_passing_range_and_follows_a_drag(host):
    sliders, moves = sliders_of(Knob("t", "[b]cut", 0.9, saved=0.5, passing=[(0.2, 0.3)]))
    async with (app := host(sliders)).run_test(size=(41, 3)) as pilot:
        assert app.lines[0].rstrip() == "▌[b]cut ╌╌╌╌━━━╌╌╌┃╌╌╌╌╌╌╌●╌╌     0.90 ✗"
        await pilot.mouse_down(sliders, (8, 0))
        await pilot.hover(sliders, (13, 0))
        await pilot.mouse_up(sliders, (13, 0))
        await pilot.hover(sliders, (20, 0))
        assert moves == [("t", 0), ("t", 0.25)]
        await app.until(lambda: app.lines[0].rstrip().endswith("0.25 ✓"))
