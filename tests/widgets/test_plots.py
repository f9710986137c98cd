import math

from rich.cells import cell_len

from workbench.tui.widgets.plots import CurvePlot, Histograms, Reliability


async def test_curves_carry_their_initials_and_the_cursor(host):
    app = host(plot := CurvePlot())
    async with app.run_test(size=(26, 7)) as pilot:
        assert "nothing to plot" in "".join(app.lines)
        plot.show([0, 0.5, 1], {"precision": [1, 1, None], "recall": [0, 0, 0]})
        plot.move(0.25)
        await pilot.pause()
        legend, top, middle, _, _, bottom, axis = app.lines
        assert legend.split() == ["P", "precision", "R", "recall"]
        assert "P" in top and "R" in bottom
        assert not top[15:].strip()
        assert middle.rindex("│") == axis.index("▲0.25") == 8


async def test_histograms_show_a_lone_case(host):
    app = host(plot := Histograms())
    async with app.run_test(size=(30, 7)):
        plot.show({"[b]no": [100_000, 0, 1], "yes": [0, 0, 4]})
        assert app.lines[0].strip() == "[b]no 100,001"
        assert app.lines[2] == "█" * 10 + " " * 10 + "▁" * 10
        assert app.lines[5] == " " * 20 + "█" * 10


async def test_reliability_places_its_points(host):
    app = host(plot := Reliability())
    async with app.run_test(size=(26, 7)):
        plot.show([(0, 1), (1, 0), (0.5, math.nan)])
        assert (app.lines[1].index("●"), app.lines[5].index("●")) == (2, 25)


def test_odd_data_stays_inside_the_plot():
    curves, histograms = CurvePlot(), Histograms()
    histograms.show({"日本語" * 30: [1] * 500, "none": []}, low=-1234.5, high=1e9)
    histograms.move(9)
    curves.move(-3)
    for xs in ([0.5], [-1e6, 0, 0, 1e-9]):
        curves.show(xs, {"日本語" * 30: [2.0] * len(xs), "": [math.nan] * len(xs)})
        for plot in (curves, histograms):
            for width, height in ((26, 7), (27, 5), (150, 40)):
                lines = plot.draw(width, height)
                assert len(lines) == height
                assert all(cell_len("".join(text for text, _ in line).rstrip()) <= width for line in lines)
