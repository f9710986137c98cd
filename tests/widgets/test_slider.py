import time

from textual import events

from workbench.tui.widgets.slider import Slider


async def test_keys_give_exact_decimals(host):
    app = host(slider := Slider("threshold", 0.695))
    async with app.run_test(size=(60, 3)) as pilot:
        for key, value in [("right", 0.7), ("shift+right", 0.8), (",", 0.799), ("left", 0.79), ("end", 1), ("l", 1)]:
            await pilot.press(key)
            assert slider.value == value
        await pilot.pause()
        assert app.heard[-1] == 1


async def test_typing_captures_keys_and_refuses_what_is_no_value(host):
    app = host(slider := Slider("threshold", 0.5))
    async with app.run_test(size=(60, 3)) as pilot:
        await pilot.press(*"=0,1", "enter")
        assert slider.value == 0.1
        await pilot.press(*"=11", "enter")
        assert "needs 0 to 1" in app.lines[0]
        await pilot.press("%", "enter")
        assert slider.value == 0.11
        await pilot.press("enter", "1", "escape")
        assert (slider.value, "digit" in app.heard) == (0.11, False)
        await pilot.press("1")
        assert "digit" in app.heard


async def test_a_count_stays_whole(host):
    app = host(slider := Slider("failures", 3, high=5000, whole=True))
    async with app.run_test(size=(60, 3)) as pilot:
        await pilot.press(".", *"=1,000", "enter")
        assert slider.value == 4
        assert "whole number" in app.lines[0]


async def test_the_track_shows_the_passing_range_and_follows_a_drag(host):
    app = host(slider := Slider("[b]cut", 0.9, saved=0.5, passing=[(0.2, 0.3)], label_width=6))
    async with app.run_test(size=(40, 3)) as pilot:
        assert app.lines[0].rstrip() == "▌[b]cut ╌╌╌╌━━━╌╌╌┃╌╌╌╌╌╌╌●╌╌    0.90 ✗"
        await pilot.mouse_down(slider, (8, 0))
        assert slider.value == 0
        await pilot.hover(slider, (13, 0))
        await pilot.mouse_up(slider, (13, 0))
        await pilot.hover(slider, (20, 0))
        assert app.lines[0].rstrip().endswith("0.25 ✓")


async def test_a_held_key_does_not_queue_behind_a_slow_listener(host):
    class Slow(host):
        def on_slider_changed(self):
            time.sleep(0.02)

    app = Slow(Slider("threshold", 0))
    async with app.run_test(size=(60, 3)) as pilot:
        for _ in range(50):
            app.post_message(events.Key("right", None))
        for _ in range(200):
            if app.heard[-1:] != [0.5]:
                await pilot.pause(0.02)
        assert app.heard[-1] == 0.5
        assert len(app.heard) < 10
