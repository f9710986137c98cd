"""The picker, the suspects, and the keys that could give a label by accident."""

import random
from itertools import islice, product

import polars as pl

from tests.labelling.test_forms import alone, live, rows
from workbench.editing import label_changes, second_labels, suspects
from workbench.editing.importing import import_file
from workbench.editing.label_list import LabelEntry
from workbench.hygiene.text_model import TextModel
from workbench.systems.source import Job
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
    tiers = picker_of(*(f"tier {number}" for number in range(12, 0, -1)))
    tiers.rank([])
    assert press(tiers, "tier 2") == ["tier 2"]


def test_a_late_ranking_moves_no_row_under_the_cursor():
    picker = picker_of(*TOPICS)
    picker.press("down", None)
    picker.rank(["loan_lost"])
    assert picker.press("enter", None) == ["card_fee"]


def test_the_model_reads_scripts_without_spaces_and_survives_empty_texts():
    model = TextModel(
        pl.Series(["退款请求", "我要退款", "程序崩溃", ""]), pl.Series(["refund", "refund", "crash", "none"])
    )
    assert (model.ranked("又崩溃了")[0], model.ranked("请退款")[0]) == ("crash", "refund")


async def test_the_queue_ranks_learns_and_gives_a_second_label_no_hint(author):
    author.suite(cases=[*topical(), *author.cases[2:3]])
    text = "text,drafted_by\nwhat is the loan limit,llama\nzebra stripes,\nstripes of a zebra foal today,\n"
    author.apply(import_file, author.project.write("in.csv", text))
    author.apply(second_labels.ask_for, ["C11"])
    async with alone(author, queue=True) as user:
        await user.sees("A model drafted this input: llama", "1 loan_limit")
        user.types("<enter>", "1")
        await user.sees("zebra stripes", "3 left")
        user.types("animal", "<enter>", "<ctrl+n>")
        await user.sees("2 left")
        await user.until(lambda: user.app.screen.suggester.ranked("kind", {"text": "zebra"})[0] == "animal")
        user.types(" ")
        await user.sees("A second label", "1 animal", "2 card_fee")
        assert "“card fee" not in user.text
    assert [row["kind"] for row in rows(author)[-2:]] == ["loan_limit", "animal"]


async def test_a_split_label_keeps_its_key_and_the_form_confirms_a_new_one(author):
    author.apply(import_file, author.project.write("in.csv", "text\nwalnuts\n"))
    author.apply(label_changes.requeue, "veg")
    async with alone(author, queue=True) as user:
        await user.sees("walnuts")
        user.types("<ctrl+e>")
        await user.sees("Add a case")
        user.types("a nut", "<ctrl+s>")
        await user.sees("'a nut' would be a new label")
        assert len(rows(author)) == 6
        user.types("<ctrl+n>")
        await user.sees("Label D2 again", "1 fruit", "2 veg", "3 a nut")
        user.types("soup", "<ctrl+n>")
        await user.sees("H3 is a holdout case")
    assert [(row["text"], row["kind"]) for row in rows(author)[1::5]] == [
        ("leek soup on a cold night", "soup"),
        ("walnuts", "a nut"),
    ]


async def test_a_label_that_was_renamed_meanwhile_is_not_saved_again_unasked(author):
    author.apply(import_file, author.project.write("in.csv", "text\nswede\n"))
    async with alone(author, queue=True) as user:
        await user.sees("swede", "2 veg")
        author.apply(label_changes.rename, "veg", "greens", reason="Clearer.")
        user.types("2")
        await user.sees("Add a case")
        user.types("<ctrl+s>")
        await user.sees("'veg' would be a new label")
    assert len(rows(author)) == 6


def test_one_label_that_begins_with_a_digit_takes_only_that_key():
    picker = picker_of("card", "2fa", "cash")
    assert (picker.keys(picker.rows), press(picker, "2f")) == ({"card": "1", "2fa": "3", "cash": "4"}, ["2fa"])


async def test_suspects_are_kept_or_corrected_with_one_key_and_a_label_is_renamed(author):
    cases = topical()
    cases[0]["kind"], cases[17]["kind"] = "loan_lost", "card_refund"
    author.suite(cases=[*cases, *author.cases[2:3]])
    found = suspects.find_suspects(author.editor.snapshot(), Job())
    assert set(found.rows()) == {("C0", "loan_lost", "card_fee"), ("C17", "card_refund", "cash_limit")}
    async with live(author) as user:
        user.types("6")
        await user.sees("candidate scored")
        user.types("S")
        await user.sees("2 suspects")
        user.types("n")
        await user.sees("1 suspect,")
        user.types("z")
        await user.sees("2 suspects")
        user.types("n")
        await user.sees("1 suspect,")
        user.types("f")
        await user.sees("No label looks wrong")
        user.types("<escape>")
        await user.sees("candidate scored")
        user.types("L")
        await user.sees("13 labels", "D says what it means")
        user.types("R")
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
