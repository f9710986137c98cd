import random
import re

import pytest

from workbench.tui.answers import answer_details, word_diff


@pytest.mark.parametrize(
    ("name", "failing"),
    [("assistant", []), ("judge", []), ("agent", ["pass^3"]), ("code-assistant", ["leaked secrets"])],
)
def test_samples_end_as_their_comments_say_and_fit_any_width(project, bot, name, failing):
    project.sample()
    result = project.gate(name)
    assert [row.title for row in result.lines if row.status in ("fail", "undecided")] == failing
    assert (result.passed, result.unrun) == (not failing, [])
    for view in bot.views(result)[:20]:
        for width in (20, 70):
            assert all(line.cell_length <= width for line in answer_details(view, width))


def test_details_show_the_failed_check_the_diff_and_both_traces(project, bot):
    project.sample()
    lines = [line.plain.rstrip() for line in answer_details(bot.views(project.gate("agent"))[2], 90)]
    assert lines[0] == "✗ failed “looks up, then refunds once”  baseline ✓"
    assert "{+Done, no checks needed. +}I have refunded 18 euros for B-1202." in lines
    assert re.fullmatch(r'- find_order\(order="B-1202"\) +│', lines[-2])
    assert re.fullmatch(r"  refund\(.*\) +│   refund\(.*\)", lines[-1])


def test_a_plain_classifier_has_no_details(project, bot):
    project.notes()
    assert answer_details(bot.views(project.gate())[0], 60) == []


def test_users_text_stays_text(bot):
    bot.recorded('contains = "z"', [{"output": "[/INST] \x1b[2J 漢字" * 9, "trace": "[red]x\x07"}])
    bot.project.replace("thresholds/bot.toml", 'name = "c"', 'name = "[b]"')
    lines = answer_details(bot.views()[0], 17)
    text = "".join(line.plain for line in lines)
    assert all(part in text for part in ("[/INST]", "[red]", "[b]"))
    assert not re.search("[\x1b\x07]", text)
    assert max(line.cell_length for line in lines) <= 17


def test_a_word_diff_holds_both_texts_whole():
    draw = random.Random(2)
    for _ in range(200):
        old, new = ("".join(draw.choices(["one", "two", " ", ", ", "é"], k=draw.randrange(9))) for _ in range(2))
        diff = word_diff(old, new).plain
        assert re.sub(r"\{\+.*?\+\}|\[-|-\]", "", diff) == old
        assert re.sub(r"\[-.*?-\]|\{\+|\+\}", "", diff) == new
