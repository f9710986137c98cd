import random

from rich.cells import cell_len
from textual import events

from workbench.tui.text import fit
from workbench.tui.widgets.columns import GAP, share_width
from workbench.tui.widgets.rows import Cell, Column, Rows, Span

COLUMNS = [Column("id", 8, priority=1), Column("text", 12, flex=True, priority=1), Column("note", 20, priority=0)]


async def test_a_million_rows_fetch_only_the_visible_ones(host):
    asked = []

    def fetch(start, stop):
        asked.append(stop - start)
        return [[str(n), Cell("text", "good"), "note"] for n in range(start, stop)]

    app = host(rows := Rows())
    async with app.run_test(size=(100, 10)) as pilot:
        rows.show(COLUMNS, 1_000_000, fetch)
        await pilot.press("G", "k", "enter")
        assert app.lines[0].split() == ["id", "text", "note"]
        assert app.lines[-2].startswith("▌999998")
        assert app.heard[-1] == ("open", 999_998, 0)
        await pilot.press("g", "pagedown")
        assert app.lines[1].startswith("▌9 ")
        await pilot.click(rows, (4, 3))
        assert app.heard[-1] == ("at", 11, 0)
        await pilot.click(rows, (4, 3))
        assert app.heard[-1] == ("open", 11, 0)
        rows.post_message(events.MouseScrollDown(rows, 4, 3, 0, 0, 0, False, False, False))
        await app.until(lambda: int(app.lines[1][1:9]) > 9)
        await pilot.resize_terminal(30, 10)
        await app.until(lambda: app.lines[0].split() == ["id", "text"])
        rows.show(COLUMNS, 3, fetch)
        await pilot.pause()
        assert [line[:2] for line in app.lines[1:4]] == [" 0", " 1", "▌2"]
        rows.show(COLUMNS, 500, fetch, cursor=499)
        await pilot.pause()
        assert app.lines[-1].startswith("▌499")
    assert max(asked) <= 9


async def test_users_text_stays_text_and_in_its_column(host):
    texts = ["[/INST] [b]x", "日本語" * 20, "שלום עולם", "a\x1b[2J\nb\u202e", "e\u0301" * 5]
    data = [*(["id", text, "END"] for text in texts), Span("▸ 9 more")]
    app = host(rows := Rows())
    async with app.run_test(size=(100, 10)) as pilot:
        rows.show(COLUMNS, len(data), lambda start, stop: data[start:stop])
        await pilot.pause()
        assert len({cell_len(line.partition("END")[0]) for line in app.lines[1:6]}) == 1
        assert "[/INST] [b]x" in app.lines[1]
        assert not {"\x1b", "\u202e"} & set("".join(app.lines))
        assert app.lines[6].strip() == "▸ 9 more"
        rows.show(COLUMNS, 0, lambda start, stop: [], empty="No [b]case")
        await pilot.press("j", "enter")
        assert "".join(app.lines).strip() == "No [b]case"
        assert app.heard == [("at", 0, 0)]


async def test_a_wide_matrix_keeps_its_first_column_and_reads_only_visible_cells(host):
    read = set()

    class Lazy:
        def __len__(self):
            return 2001

        def __getitem__(self, column):
            read.add(column)
            return f"v{column}" if column else "name"

    app = host(rows := Rows(cells=True))
    columns = [Column("label", 10), *(Column(f"c{n}", 5, align="right") for n in range(1, 2001))]
    async with app.run_test(size=(50, 10)) as pilot:
        rows.show(columns, 2000, lambda start, stop: [Lazy()] * (stop - start))
        await pilot.pause()
        rows.move(1999, 2000)
        await pilot.pause()
        assert app.lines[8].split() == ["▌name", "v1996", "v1997", "v1998", "v1999", "v2000"]
        await pilot.press(*["left"] * 5, "enter")
        assert app.lines[0].split()[:2] == ["label", "c1995"]
        assert app.heard[-1] == ("open", 1999, 1995)
        await pilot.click(rows, (22, 8))
        assert app.heard[-1] == ("at", 1999, 1996)
    assert len(read) < 20


def test_columns_and_text_never_overflow():
    rng = random.Random(1)
    for _ in range(500):
        columns = [Column("t", rng.randint(0, 30), rng.random() < 0.5, priority=rng.randint(0, 2)) for _ in range(5)]
        room = rng.randint(1, 120)
        widths = share_width(tuple(columns), room)
        wider = share_width(tuple(columns), room + 1)
        assert all(wider[index] >= width for index, width in widths.items())
        assert sum(widths.values()) + GAP * (len(widths) - 1) <= room
        assert cell_len(fit("".join(rng.choices("a 日ש\u0301\t\x1b🙂", k=rng.randint(0, 90))), room)) == room
