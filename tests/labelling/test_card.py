"""The queue's card, by keyboard at 80x24. The keys arrive all at once, as from a very quick typist."""

from contextlib import asynccontextmanager

import pytest

from tests.labelling.test_forms import alone, rows
from tests.labelling.test_picker import topical
from workbench.editing import label_changes, second_labels
from workbench.editing.importing import import_file
from workbench.editing.proposal import Refused
from workbench.editing.waiting import Waiting


@asynccontextmanager
async def card(author, *seen):
    async with alone(author, queue=True) as user:
        await user.sees(*seen)
        yield user
        await user.until(lambda: not user.app.screen.writer.busy)


def added(author, known=6):
    return [(row["text"], row["kind"]) for row in rows(author)[known:]]


async def test_rows_are_labelled_skipped_dropped_and_taken_back(author):
    author.queue("text\nfigs\nkale leaves\nspam\nlater on\n")
    async with card(author, "figs", "1 fruit", "0/4") as user:
        user.types("1", "<enter>", "1", "<enter>", "<ctrl+z>", "2", "<enter>", "<delete>", "<tab>", "<enter>")
        await user.sees("3/4", "✓ spam", "→ dropped")
    assert added(author) == [("figs", "fruit"), ("kale leaves", "veg")]
    assert [item.cells["text"] for item in author.waiting()] == ["later on"]


async def test_keys_that_edit_a_search_neither_drop_nor_close_nor_undo(author):
    author.queue("text\nfigs\nkale\n")
    async with card(author, "figs") as user:
        user.types("1", "<enter>", "fr", "<delete>", "<escape>", "fr", "<ctrl+z>", "ve", "<enter>")
        await user.sees("This list is done")
    assert added(author) == [("figs", "fruit"), ("kale", "veg")]


async def test_the_first_set_of_a_new_suite_takes_several_digits(author):
    author.suite("[labels]\nfruit = {}\nsweet = {}\nveg = {}\n", cases=[], top='fields = {kind = "set"}')
    author.queue("text\ntomatoes\nwater\nfigs\n")
    async with card(author, "tomatoes") as user:
        user.types("1", "3", "<enter>", "<enter>", "0", "<enter>")
        await user.sees("2/3")
    assert added(author, 0) == [("tomatoes", ["fruit", "veg"]), ("water", [])]


async def test_a_new_label_may_begin_with_a_digit_and_keeps_its_own_after_an_undo(author):
    author.queue("text\nfigs\nkale\n")
    async with card(author, "figs") as user:
        user.types("2d secure", "<enter>", "<ctrl+n>")
        await user.sees("✓ figs", "3 2d secure")
        user.types("<ctrl+z>", "1", "<enter>", "3", "<enter>")
        await user.sees("This list is done")
    assert added(author) == [("figs", "fruit"), ("kale", "2d secure")]


async def test_a_digit_means_the_same_before_the_ranking_and_a_slip_does_not_change_that(author):
    author.suite(cases=[*topical(), *author.cases[2:3]])
    author.queue("text,drafted_by\nmy card fee,\nwhat is the loan limit,llama\n")
    async with alone(author, queue=True) as user:
        await user.until(lambda: hasattr(user.app.screen, "picker"))
        user.types("1", "<enter>")
        await user.sees("A model drafted this input: llama")
        first = list(user.app.screen.picker.order)
        user.types("5", "<enter>")
        await user.sees("✓ what is")
        await user.until(lambda: not user.app.screen.background.busy(user.app.screen.suggester))
        user.types("<ctrl+z>")
        await user.sees("1/2")
        assert (user.app.screen.picker.order, first[0]) == (first, "loan_limit")
        user.types("<down>", "<enter>")
        await user.sees("✓ what is", "→ loan_limit")
    assert added(author, 97) == [("my card fee", "card_fee"), ("what is the loan limit", "loan_limit")]


async def test_an_earlier_answer_is_corrected_without_a_reason_and_the_later_ones_stay(author):
    author.queue("text\nfigs\nkale\nleeks\n", split="holdout")
    async with card(author, "This is holdout text") as user:
        assert ("figs" in user.text, '"labelling"' in author.ledger) == (False, False)
        user.types("1", "<enter>", *["2", "<enter>"] * 3, *["<shift+tab>"] * 3)
        await user.sees("You said veg")
        first = user.app.screen.past[0].text
        user.types("1", "<enter>")
        await user.sees("→ fruit", "This list is done", "Holdout: 7 cases")
    assert dict(added(author)) == dict.fromkeys(("figs", "kale", "leeks"), "veg") | {first: "fruit"}
    assert {row["split"] for row in rows(author)[6:]} == {"holdout"}
    assert ('"labelling"' in author.ledger, "case_change" in author.ledger) == (True, False)


async def test_undo_takes_back_a_correction_before_any_later_row(author):
    author.queue("text\nfigs\nkale\nleeks\n")
    async with card(author, "figs") as user:
        user.types("1", "<enter>", "2", "<enter>", *["<shift+tab>"] * 2, "2", "<enter>", "1", "<enter>")
        await user.sees("This list is done")
        user.types("<ctrl+z>", "<ctrl+z>")
        await user.until(lambda: [past.said for past in user.app.screen.past] == ["fruit", "veg"])
    assert added(author) == [("figs", "fruit"), ("kale", "veg")]


@pytest.mark.parametrize("key", ["1", "2"])
async def test_the_card_shows_the_same_whether_or_not_a_second_label_agrees(author, key):
    author.project.write("cases/notes.csv", "text,kind,split\nfigs,fruit,dev\nkale,veg,dev\nleeks,veg,holdout\n")
    author.project.replace("thresholds/notes.toml", "notes.jsonl", "notes.csv")
    author.apply(second_labels.ask_for, [author.editor.snapshot().cases.ids[0]])
    async with card(author, "A second label", "figs") as user:
        user.types(key, "<enter>")
        await user.sees("✓ figs", "gains an `id` column")


async def test_an_unsure_row_keeps_its_note_in_a_list_of_its_own(author):
    author.queue("text\ntomatoes\n")
    async with card(author, "tomatoes") as user:
        user.types("<ctrl+u>", "1 or 2?", "<enter>")
        await user.sees("✓ tomatoes")
    async with card(author, "Unsure", "1 or 2?") as user:
        user.types("1", "<enter>")
        await user.sees("✓ tomatoes")
    assert (added(author), len(Waiting(author.editor.snapshot()))) == ([("tomatoes", "fruit")], 0)


async def test_who_labels_is_shown_and_remembered_and_a_near_copy_is_noted(author):
    author.queue("text,labelled_by\nfigs,person\nan apple pie for the fair. Thanks a lot.,\n")
    async with card(author, "labelled by a person") as user:
        user.types("<ctrl+l>", "1", "<enter>", "2", "<enter>")
        await user.sees("labelled by a model", "Nearly a copy of dev case D1, which is fruit")
    assert [row["labelled_by"] for row in rows(author)[6:]] == ["model", "model"]
    async with alone(author) as user:
        await user.sees("Add a case to notes · labelled by a model")


async def test_a_second_label_gets_no_hint_and_a_disagreement_names_both_people(author):
    author.project.commit()
    author.project.git("config", "user.name", "first labeller")
    id = author.add("figs", "fruit", "dev")
    author.project.git("config", "user.name", "second labeller")
    author.apply(second_labels.ask_for, [id])
    async with card(author, "A second label", "figs") as user:
        assert "“" not in user.text
        user.types("2", "<enter>")
        await user.sees("✓ figs", "Hygiene shows where the two labels differ")
        assert user.text.count("fruit") == 0
    assert author.findings("disputed") == [
        f"{id} is fruit (first labeller), and its second label is veg (second labeller)"
    ]


async def test_a_relabelling_that_makes_a_pass_asks_for_its_reason_only_on_leaving(author):
    author.apply(label_changes.requeue, "fruit")
    async with alone(author, queue=True) as user:
        await user.sees("Label D1 again")
        user.types("1", "<enter>", "<enter>", "1", "<enter>", "2", "<enter>", "2", "<enter>")
        await user.sees("1 answer not saved", "needs a reason")
        user.types("<escape>")
        await user.sees("Give a reason for 1 new label", "from FAIL to PASS")
        user.types("plum tomatoes", "<enter>")
        await user.until(lambda: "plum tomatoes" in author.ledger and not author.waiting())
    assert ([row["kind"] for row in rows(author)[:4]], author.waiting()) == (["fruit", "veg", "fruit", "veg"], [])


async def test_a_label_that_was_renamed_meanwhile_is_not_saved_and_leaving_says_so(author):
    author.queue("text\nswede\n")
    async with card(author, "swede", "2 veg") as user:
        author.apply(label_changes.rename, "veg", "greens", reason="Clearer.")
        user.types("2", "<enter>", "<escape>")
        await user.sees("'veg' is not on the label list", "Esc again leaves")
    assert (len(rows(author)), len(author.waiting())) == (6, 1)


@pytest.fixture
def with_slots(author):
    cases = [case | {"slots": [{"type": "item", "start": 0, "end": 1}]} for case in author.cases]
    author.suite(cases=cases, top='also = ["slots"]\nfields = {slots = "entities"}')
    return author


async def test_entities_are_picked_from_the_words_and_closing_the_form_keeps_the_answer(with_slots):
    author = with_slots
    author.queue("text\ntwo iced cappuccinos\n")
    async with card(author, "cappuccinos") as user:
        user.types("2", "<enter>", "<right>", "<shift+right>", "1", "<enter>", "<ctrl+e>")
        await user.sees("Add a case")
        user.types("<escape>")
        await user.until(lambda: hasattr(user.app.screen, "writer") and "iced cappuccinos‹item›" in user.text)
        await user.until(lambda: not user.app.screen._is_away)
        user.types("<enter>")
        await user.sees("veg · item=iced cappuccinos")
    assert rows(author)[-1]["slots"] == [{"type": "item", "value": "iced cappuccinos", "start": 4, "end": 20}]


def test_a_typed_entity_that_is_not_in_the_text_is_refused(with_slots):
    with pytest.raises(Refused) as refused:
        with_slots.add("one Cappuccino", "veg", "dev", slots="item=capucino")
    assert refused.value.cautions[0].message == "The input does not contain 'capucino'."
    with_slots.add("one Cappuccino", "veg", "dev", slots="item=cappuccino")


async def test_tags_are_picked_from_the_tokens(author):
    cases = [{"id": "1", "split": "dev", "text": ["to", "Oslo"], "kind": ["O", "B-LOC"]}]
    author.suite(cases=cases, top='fields = {kind = "tags"}')
    author.apply(import_file, author.project.write("in.jsonl", [{"text": ["in", "New", "York"]}]), split="dev")
    async with card(author, "in New York") as user:
        user.types("<right>", "<shift+right>", "1", "<enter>", "<enter>")
        await user.sees("✓")
    assert added(author, 1) == [(["in", "New", "York"], ["O", "B-LOC", "I-LOC"])]
