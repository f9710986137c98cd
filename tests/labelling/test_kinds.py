"""Sets and entities in the form, the queue, import and hygiene."""

import pytest

from tests.labelling.test_audit import look
from tests.labelling.test_forms import alone, rows
from workbench import InputError
from workbench.editing import fixing, second_labels
from workbench.editing.importing import import_file

TEXTS = ["an apple pie for the fair", "leek soup on a cold night", "the plum tree by the gate", "carrots and pears"]
KINDS = [["fruit", "sweet"], ["veg"], ["fruit"], ["veg", "fruit"]]
CASES = [
    {"id": str(at), "split": "dev" if at < 2 else "holdout", "text": text, "kind": kind, "slots": {"food": text[:4]}}
    for at, (text, kind) in enumerate(zip(TEXTS, KINDS, strict=True))
]


@pytest.fixture
def author(author):
    top = 'also = ["slots"]\nfields = {kind = "set", slots = "entities"}'
    author.suite(cases=CASES, top=top, code='predict = lambda text: {"kind": ["fruit"], "slots": {}}')
    return author


def test_values_are_typed_as_they_are_shown(author):
    author.add("figs in honey", "Sweet, fruit", "dev", force=True, slots="food=figs, dried, with[8:13]=honey")
    author.add("an empty plate", "[]", "dev", slots="(none)")
    author.edit("0", rationale="Nothing else changes.")
    first, *_, figs, plate = rows(author)
    assert figs["kind"] == ["fruit", "sweet"]
    assert figs["slots"] == [
        {"type": "food", "value": "figs, dried"},
        {"type": "with", "value": "honey", "start": 8, "end": 13},
    ]
    assert (plate["kind"], plate["slots"], first["slots"]) == ([], {}, CASES[0]["slots"])
    with pytest.raises(InputError, match="name=value"):
        author.add("a bowl of rice", "veg", "dev", slots="rice")


async def test_the_form_completes_each_label_and_the_queue_toggles_them(author):
    async with alone(author) as user:
        await user.sees("Add a case")
        user.types("sugared beets", "<enter>", "sw, v", "<enter>", "food=beets", "<ctrl+s>")
        await user.sees("1 added")
    author.queue("text\nfigs, dried figs\n")
    async with alone(author, queue=True) as user:
        await user.sees("0 for none")
        user.types("3", "1", "2", "3", "<enter>", "<right>", "<right>", "<shift+right>", "1", "<enter>", "<enter>")
        await user.sees("This list is done", "✓ figs")
    assert [(row["kind"], row["slots"]) for row in rows(author)[4:]] == [
        (["sweet", "veg"], {"food": "beets"}),
        (["fruit", "sweet"], {"food": "dried figs"}),
    ]


def test_hygiene_counts_single_labels_and_its_fix_keeps_the_others(author):
    author.add("candied quince", "friut, sweet", "dev", force=True)
    found = look(author).by_kind()
    assert [finding.label for finding in found["thin_label"]] == ["friut", "fruit", "sweet", "veg"]
    author.apply(fixing.fix, found["similar_label"])
    assert rows(author)[-1]["kind"] == ["fruit", "sweet"]


def test_a_second_label_in_another_order_is_no_dispute(author):
    assert "both labels are fruit, veg" in author.apply(second_labels.give, "3", "Fruit, veg", "person").message
    assert "disputed" in author.apply(second_labels.give, "3", "veg", "person").message
    author.apply(second_labels.settle, "3", "veg", "Pears are beside the point.", reason="Settled.")
    assert rows(author)[3]["kind"] == ["veg"]


def test_import_reads_lists_and_queues_a_slip(author):
    text = "text,kind\nbaked yams,\"['VEG', 'sweet']\"\nsour cherries,\"['friut']\"\nplain water,[]\n"
    done = author.apply(import_file, author.project.write("in.csv", text))
    assert [row["kind"] for row in rows(author)[4:]] == [["sweet", "veg"], []]
    assert done.notes == ["Queued, not added: rows labelled 'friut', which resembles 'fruit'."]
    with pytest.raises(InputError, match=r"in\.csv:2"):
        author.apply(import_file, author.project.write("in.csv", 'text,kind\nrice,"[a, b]"\n'))


def test_a_dispute_over_entities_quotes_no_holdout_text(author):
    cases = [case | {"kind": {"food": case["text"].split()[-1]}} for case in CASES]
    author.suite(cases=cases, top='fields = {kind = "entities"}')
    author.apply(second_labels.give, "3", "food=carrots", "person")
    said = author.project.run("log").stdout + look(author).by_kind()["disputed"][0].message
    assert "a second label for 3" in said
    assert "carrots" not in said and "pears" not in said


async def test_tokens_and_tags_are_typed_with_spaces_between_them(author):
    cases = [{"id": "1", "split": "dev", "text": ["to", "Oslo"], "kind": ["O", "B-LOC"]}]
    author.suite(cases=cases, top='fields = {kind = "tags"}')
    async with alone(author) as user:
        await user.sees("Add a case")
        user.types("we flew to New York", "<enter>", "Ox3 B-LOC", "<ctrl+s>")
        await user.sees("5 tokens and 4 tags")
        user.types(" I-LOC", "<ctrl+s>")
        await user.sees("1 added")
    added = rows(author)[-1]
    assert (added["text"], added["kind"]) == (["we", "flew", "to", "New", "York"], ["O", "O", "O", "B-LOC", "I-LOC"])
