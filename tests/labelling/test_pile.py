"""From an unlabelled export to a labelled suite: the draw, the groups, the pages, and sharing the work."""

import csv
import random
import string
from functools import partial

import polars as pl
import pytest

from tests.labelling.test_forms import alone, rows
from tests.labelling.test_two_people import on_two_branches
from workbench.editing import changes, label_changes, queue_answers, second_labels, sharing
from workbench.editing.answer_writer import Answer, AnswerWriter
from workbench.editing.label_log import LabelLog
from workbench.editing.pages import Pile
from workbench.editing.progress import overlaps, progress_of
from workbench.editing.queue_answers import Labelled
from workbench.editing.waiting import Waiting, WorkList
from workbench.systems.job import Job

TOPICS = {"fruit": "ripe plums", "veg": "muddy leeks", "nut": "roasted almonds"}


def texts(size, topics=tuple(TOPICS), seed=0):
    rng = random.Random(seed)
    noise = [" ".join("".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(3)) for _ in range(size)]
    return [f"{TOPICS[topics[at % len(topics)]]} {words}" for at, words in enumerate(noise)]


def truth(text):
    return next(label for label, words in TOPICS.items() if words in text)


@pytest.fixture
def pile(author):
    """A suite with no case and no candidate, and 150 rows in its queue."""
    author.suite(cases=[])
    author.project.replace("thresholds/notes.toml", "candidates/rules.py:predict", "NEEDS-OWNER")
    author.queue("\n".join(["text", *texts(150)]), split=None)
    return author


def waiting(author):
    return Waiting(author.editor.snapshot())


def label(author, found, chosen):
    answers = [
        Labelled(item, {"kind": truth(item.cells["text"])}, found.split_of(item, holdout))
        for item, holdout in zip(found.items(chosen["item"]), chosen["holdout"], strict=True)
    ]
    return author.apply(queue_answers.label_rows, answers, "model", TOPICS)


def test_the_holdout_is_drawn_at_import_with_near_copies_and_groups_kept_together(author):
    author.suite(cases=[])
    lines = [f"{text},g{at // 2}" for at, text in enumerate(texts(200))]
    author.queue(
        "\n".join(["text,group", *lines, *(f"hello {line.split(',')[0]}," for line in lines[:40])]), split=None
    )
    found = waiting(author).rows.with_columns(family=pl.col("text").str.strip_prefix("hello "))
    assert 0.27 < found["holdout"].mean() < 0.33
    for together in ("family", "group"):
        assert found.drop_nulls(together).group_by(together).agg(pl.col("holdout").n_unique())["holdout"].max() == 1


def test_the_rows_of_an_older_queue_are_drawn_by_their_text_alone(author):
    items = [{"format": 1, "id": f"r{at}", "cells": {"text": text}} for at, text in enumerate(texts(400))]
    drawn = []
    for part in (items, items[::-2]):
        author.project.write("thresholds/notes.queue.jsonl", part)
        drawn.append(dict(waiting(author).rows.select("id", "holdout").rows()))
    assert 0.22 < sum(drawn[0].values()) / 400 < 0.38
    assert drawn[1].items() <= drawn[0].items()


def test_groups_and_pages_hold_no_drawn_row_and_find_a_label_that_is_missing(pile):
    found = waiting(pile)
    model = Pile(found)
    assert set(model.texts) == set(found.rows.filter(~pl.col("holdout"))["text"])
    groups = model.groups()
    assert {" ".join(sorted(group.words[:2])) for group in groups} == {"plums ripe", "leeks muddy", "almonds roasted"}
    known = found.mine(WorkList.NEW).filter(~pl.col("text").str.contains("almonds")).head(20)
    label(pile, found, known)
    model = Pile(waiting(pile))
    model.learn(pile.editor.snapshot())
    assert {truth(model.texts[row]) for row in model.next_page(10, "veg").rows} == {"veg"}
    assert "almonds" in model.unlike_groups()[0].words
    wrong = model.next_page(3, "fruit").rows
    model.answered("fruit", [], wrong)
    assert not set(wrong) & set(model.next_page(100, "fruit").rows)


async def test_a_group_is_named_and_its_pages_are_corrected_confirmed_and_taken_back(pile):
    async with alone(pile) as user:

        async def at(*words):
            await user.sees(*words)
            return user.app.screen

        await at("Find the labels")
        user.types("<enter>")
        for _ in TOPICS:
            await at("common words")
            user.types("<enter>")
            await at("Name the group")
            user.types(truth(user.text.partition("kind?")[0]), "<ctrl+n>")
            await at("Label these rows as", "Space saves")
            user.types("<enter>", " ")
        await at("common words", "rows labelled")
        user.types("<enter>")
        await at("Name the group")
        user.types("1", "<enter>")
        await at("Label these rows as")
        user.types("<escape>")
        await at("no row labelled")
        named = len(rows(pile))
        user.types("<escape>")
        await at("a page at a time", "enough for 0 of 3 labels")
        user.types("<enter>")
        screen = await at("Label these rows as", "c ✓")
        # The keys that follow `/` at once are meant for the list that it opens.
        first_label = screen.sheet.labels[0]
        other = next(topic for topic in TOPICS if topic != first_label)
        user.types("a", "/", other, "<enter>")
        await user.until(lambda: user.app.screen is screen and screen.sheet.labels[0] == other and not screen._is_away)
        last_time = screen._typed_while_away
        user.types("a", "/", "<escape>")
        await user.until(lambda: screen._typed_while_away is not last_time and not screen._is_away)
        assert (user.app.screen, screen.sheet.labels[0]) == (screen, first_label)
        sheet = screen.sheet
        first, second = (screen.pile.texts[row] for row in sheet.page.rows[:2])
        assert all(screen.pile.texts[row] in user.text for row in sheet.page.rows), "every row is on the screen"
        digit, other = next(iter(screen._digits(sheet, 1).items()))
        user.types("a", "b", digit, *["<enter>"] * 20)
        await user.sees("This is another page")
        assert len(screen.past) == 1
        user.types(" ", "<ctrl+z>", "<down>")
        await user.until(lambda: screen.cursor == 0)
        await user.until(lambda: len(screen.past) == 1 and not screen.writer.busy)
    cases = {row["text"]: row for row in rows(pile)}
    assert len(cases) == named + len(sheet.page.rows) - 1
    assert (first in cases, cases.pop(second)["kind"]) == (False, other)
    assert all((row["kind"], row["split"]) == (truth(text), "dev") for text, row in cases.items())


def test_two_people_on_two_branches_label_every_row_once_and_fill_the_holdout(pile):
    pile.project.commit()
    pile.project.git("config", "user.name", "First Labeller")
    assert pile.project.run("label", "--share", "first labeller, second labeller").returncode == 0
    assert not progress_of(pile.editor.snapshot()).is_enough

    def work(name):
        pile.project.git("config", "user.name", name)
        for which in (WorkList.NEW, WorkList.HOLDOUT):
            found = waiting(pile)
            assert 0.3 < found.mine(which).height / found.rows.filter(list=which.name).height < 0.7
            label(pile, found, found.mine(which))

    merged = on_two_branches(pile, partial(work, "First Labeller"), partial(work, "second labeller"))
    assert (len(merged.cases), merged.cases.inputs.n_unique(), len(waiting(pile))) == (150, 150, 0)
    assert (progress_of(merged).is_enough, progress_of(merged).holdout, pile.audit().serious) == (True, 45, 0)
    assert progress_of(merged).summary == "Each label has 13 holdout cases or more."
    suite = pile.project.read("thresholds/notes.toml")
    pile.project.write("thresholds/notes.toml", f'{suite}max_drop = 0.05\n[baseline]\ngit = "main"\n')
    assert not progress_of(pile.editor.snapshot()).is_enough
    pile.apply(second_labels.ask_for, draw=20)
    first_labellers = LabelLog(merged.suite).labellers
    assert all(first_labellers[id].lower() != owner for id, owner in waiting(pile).rows.select("id", "owner").rows())
    pile.project.git("config", "user.name", "a third")
    assert (waiting(pile).is_left_out, waiting(pile).mine(WorkList.SECOND).height) == (True, 0)
    pile.apply(queue_answers.mark_unsure, waiting(pile).rows["id"][0], "who knows?")
    assert waiting(pile).mine(WorkList.UNSURE)["note"].to_list() == ["a third: who knows?"]


def test_people_who_have_not_shared_the_work_start_on_different_rows(pile):
    pile.project.commit()
    starts = []
    for name in ("first labeller", "second labeller"):
        pile.project.git("config", "user.name", name)
        starts.append({waiting(pile).mine(which)["id"][0] for which in (WorkList.NEW, WorkList.HOLDOUT)})
    assert not starts[0] & starts[1]


def test_a_person_who_joins_moves_no_row_between_the_others():
    numbers, nobody = pl.Series(range(3000), dtype=pl.UInt32), pl.Series(dtype=pl.String).clear(3000)
    two, three = (sharing.owners_of(numbers, people, nobody) for people in (["a", "b"], ["c", "b", "a"]))
    assert ((three == two) | (three == "c")).all()
    assert three.value_counts()["count"].is_between(900, 1100).all()


def test_a_merge_brings_back_no_row_that_was_dropped_or_answered(author):
    author.queue("text\nspam\nfigs\n")
    author.apply(second_labels.ask_for, ["D1"])
    queue = author.project.read("thresholds/notes.queue.jsonl")
    spam, figs, second = author.waiting()
    author.apply(queue_answers.drop, [spam.id])
    author.apply(second_labels.give, "D1", "fruit", "model", second)
    author.project.write("thresholds/notes.queue.jsonl", queue)
    assert author.waiting() == [figs]
    author.apply(second_labels.ask_for, ["D1"])
    author.queue("text\nspam\n")
    assert [item.cells.get("text", item.id) for item in author.waiting()] == ["figs", "D1", "spam"]


def test_second_labels_and_relabelling_do_not_wait_behind_the_new_rows(pile):
    found = waiting(pile)
    ids = label(pile, found, found.mine(WorkList.NEW).head(3)).ids
    pile.apply(second_labels.ask_for, ids[:1])
    pile.apply(label_changes.requeue, pile.editor.snapshot().cases.meta["label"][1])
    assert [waiting(pile).mine(which)["id"][0] for which in (WorkList.SECOND, WorkList.AGAIN)] == ids[:2]
    assert "from the queue's rows that are drawn" in pile.findings("thin_label")[0]


@pytest.mark.parametrize("reveal", [[], ["--reveal"]])
def test_exported_rows_come_back_with_labels_and_keep_their_draw(pile, reveal):
    drawn = dict(waiting(pile).rows.select("text", "holdout").rows())
    assert pile.project.run("export", "notes", "out.csv", "--unlabelled", *reveal).returncode == 0
    exported = [row["text"] for row in csv.DictReader(pile.project.read("out.csv").splitlines())]
    assert (any(map(drawn.get, exported)), '"labelling"' in pile.ledger) == (bool(reveal), bool(reveal))
    pile.project.write("out.csv", "\n".join(["text,kind", *(f"{text},{truth(text)}" for text in exported)]))
    assert pile.project.run("import", "notes", "out.csv", "--force").returncode == 0
    assert {row["text"]: row["split"] == "holdout" for row in rows(pile)} == {text: drawn[text] for text in exported}
    assert len(waiting(pile)) == 150 - len(exported)


def test_labels_that_read_alike_are_listed_as_overlapping(author):
    rng = random.Random(0)
    kinds = [rng.choice(["veg", "greens"]) if "leeks" in text else truth(text) for text in texts(90)]
    cases = [{"split": "dev", "text": text, "kind": kind} for text, kind in zip(texts(90), kinds, strict=True)]
    author.suite(cases=cases)
    assert [overlap.labels for overlap in overlaps(author.editor.snapshot(), Job())] == [("greens", "veg")]


def test_whatever_is_added_removed_and_replaced_the_files_end_as_the_answers_say(author):
    rng, writer, wanted = random.Random(2), AnswerWriter(author.editor), {}

    def answer(number):
        draft = author.draft(texts(1, seed=number)[0], "veg", "dev", id=f"N{number}")
        made = Answer(partial(changes.add, draft=draft) if number % 7 else partial(changes.delete, ids=["nobody"]))
        wanted[made] = f"N{number}" if number % 7 else None
        return made

    for number in range(1, 30):
        recent = writer.answers[-3:]
        step = rng.choice(["add", "add", "remove", "replace"]) if recent else "add"
        if step == "add":
            writer.add(answer(number))
        elif step == "remove":
            writer.remove(rng.choice(recent))
        else:
            writer.replace(rng.choice(recent), answer(number))
    writer.wait()
    assert [row["id"] for row in rows(author)[6:]] == list(filter(None, map(wanted.get, writer.answers)))
    assert all(bool(each.error) == (wanted[each] is None) for each in writer.answers)
