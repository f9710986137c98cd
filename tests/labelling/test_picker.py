"""The picker, the suspects, and the keys that could give a label by accident."""

import random
from itertools import islice, product

import polars as pl

from tests.labelling.test_forms import alone, live, rows
from workbench.editing import suspects
from workbench.editing.label_list import LabelEntry
from workbench.hygiene.text_model import TextModel
from workbench.systems.job import Job
from workbench.tui.labelling.picker import Picker

TOPICS = [f"{first}_{second}" for first in ("card", "cash", "loan") for second in ("fee", "limit", "lost", "refund")]


def picker_of(*labels):
    picker = Picker()
    picker.ask("label", [LabelEntry(label, "", (), {}, []) for label in labels])
    return picker


def press(picker, letters, key="enter"):
    for letter in letters:
        if chosen := picker.press(letter, letter):
            return chosen
    return picker.press(key, None)


def topical(size=8):
    """Dev cases whose text names their topic, among words that say nothing."""
    words = iter(random.Random(0).sample(list(map("".join, product("bdgkmpt", repeat=5))), 4000))
    texts = [(f"{topic.replace('_', ' ')} {' '.join(islice(words, 4))}", topic) for topic in TOPICS * size]
    return [{"id": f"C{at}", "split": "dev", "text": text, "kind": kind} for at, (text, kind) in enumerate(texts)]


def test_enter_takes_only_what_cannot_be_mistaken():
    labels = ("card", "card_arrival", "lost_card", "visa_or_mastercard", "pin_blocked", "change_pin")
    taken = {typed: press(picker_of(*labels), typed) for typed in ("", "pin", "CARD", "ar card", "master", "blokced")}
    assert taken == {
        "": None,
        "pin": None,
        "CARD": ["card"],
        "ar card": ["card_arrival"],
        "master": ["visa_or_mastercard"],
        "blokced": None,
    }
    assert press(picker_of(*labels), "pin", "ctrl+n") == ["pin"]


def test_a_digit_never_stands_for_another_number():
    assert press(picker_of("1", "3", "5"), "3") == ["3"]
    assert press(picker_of("10", "2"), "2") == ["2"]
    assert press(picker_of("1", "3", "5"), "2") is None
    tiers = picker_of(*(f"tier {number}" for number in range(12, 0, -1)))
    assert press(tiers, "tier 2") == ["tier 2"]


def test_a_ranking_moves_the_rows_and_no_digit():
    picker = picker_of(*TOPICS)
    for key, label in (("1", "card_fee"), ("down", "loan_lost")):
        picker.ask("label", list(picker.entries.values()), ["loan_lost"])
        assert (picker.press(key, key if key == "1" else None), picker.press("enter", None)) == (None, [label])


def test_the_model_reads_scripts_without_spaces_and_survives_empty_texts():
    model = TextModel(
        pl.Series(["退款请求", "我要退款", "程序崩溃", ""]), pl.Series(["refund", "refund", "crash", "none"])
    )
    assert (model.ranked("又崩溃了")[0], model.ranked("请退款")[0]) == ("crash", "refund")


def test_a_name_may_begin_with_a_digit():
    labels = ("card", "2fa", "cash")
    assert [press(picker_of(*labels), typed) for typed in ("2f", "3", "3d secure")] == [["2fa"], ["cash"], None]
    assert press(picker_of(*labels), "3d secure", "ctrl+n") == ["3d secure"]


async def test_suspects_are_kept_or_corrected_and_a_label_is_renamed(author):
    cases = topical()
    cases[0]["kind"], cases[17]["kind"] = "loan_lost", "card_refund"
    author.suite(cases=[*cases, *author.cases[2:3]])
    found = suspects.find_suspects(author.editor.snapshot(), Job())
    assert set(found.rows()) == {("C0", "loan_lost", "card_fee"), ("C17", "card_refund", "cash_limit")}
    async with live(author) as user:
        user.types("5", "<left_square_bracket>")
        await user.sees("2 suspects")
        await user.chooses("Keep the label")
        await user.sees("1 suspect,")
        user.types("z")
        await user.sees("2 suspects")
        await user.chooses("Keep the label")
        await user.sees("1 suspect,")
        await user.chooses("Take the suggestion")
        await user.sees("No label looks wrong")
        user.types("<left_square_bracket>")
        await user.sees("13 labels", "Press e to add one")
        await user.chooses("Rename it")
        await user.sees("Rename card_fee")
        user.types("charge", "<enter>")
        await user.sees("Renamed card_fee to charge")
    kinds, (kept, corrected) = {row["id"]: row["kind"] for row in rows(author)}, found.rows()
    renamed = {"card_fee": "charge"}
    assert (kinds[kept[0]], kinds[corrected[0]]) == (kept[1], renamed.get(corrected[2], corrected[2]))
    snapshot = author.editor.snapshot()
    assert suspects.still_suspect(snapshot, suspects.find_suspects(snapshot, Job())).is_empty()


async def test_the_split_that_is_shown_is_saved_though_the_set_has_changed_since(author):
    async with alone(author) as user:
        await user.sees("Add a case")
        user.types("figs", "<enter>", "fruit")
        await user.sees("● dev", "fruit has 1 dev, 2 holdout")
        await user.until(lambda: user.app.screen.shown_for == user.app.screen.draft)
        author.suite(cases=[case | {"split": "dev"} if case["id"] in ("H1", "H2") else case for case in author.cases])
        assert author.draft("figs", "fruit").split == "holdout"
        user.types("<ctrl+s>")
        await user.sees("1 added")
    assert rows(author)[-1]["split"] == "dev"
