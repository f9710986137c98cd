"""The form, the queue and the Hygiene pane, by keyboard at 80x24."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

from textual import events
from textual._context import visible_screen_stack

from workbench.tui.app import Workbench
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.labelling.app import Labelling
from workbench.tui.snapshot_source import SnapshotSource


class User:
    def __init__(self, app):
        self.app = app

    @property
    def text(self):
        """The whole screen, and then a dialog alone, so that what shows around it does not break its sentences."""
        screen = self.app.screen
        # Without this, what is behind a dialog would show only if the app happened to draw before this did.
        visible_screen_stack.set(self.app._background_screens)
        strips = screen._compositor.render_strips()
        for box in screen.query("#box"):
            left, top, right, bottom = box.region.corners
            strips += [strip.crop(left, right) for strip in strips[top:bottom]]
        lines = [strip.text.strip("│ ") for strip in strips]
        return " ".join([*lines, *(toast.message for toast in self.app._notifications)])

    async def sees(self, *words):
        await self.until(lambda: all(word in self.text for word in words))

    async def until(self, holds):
        deadline = time.monotonic() + 20
        while not holds():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)

    async def chooses(self, words):
        """Does an action by typing its title into the palette."""
        await self.until(lambda: any(action.title.startswith(words) for action in self.app.main.dispatcher.actions()))
        self.types("<ctrl+p>")
        await self.sees("Commands")
        self.types(words, "<enter>")

    def types(self, *parts):
        """All at once, as a quick typist would. `<enter>` is a key."""
        for part in parts:
            for key in [part[1:-1]] if part.startswith("<") else part:
                self.app.post_message(events.Key("space" if key == " " else key, key if len(key) == 1 else None))


@asynccontextmanager
async def alone(author, **how):
    async with Labelling(AsyncCaseEditor(author.editor), **how).run_test(size=(80, 24)) as pilot:
        yield User(pilot.app)


@asynccontextmanager
async def live(author):
    feed = SnapshotSource(author.editor.path)
    try:
        async with Workbench(feed).run_test(size=(80, 24)) as pilot:
            user = User(pilot.app)
            await user.sees("Hygiene")
            yield user
    finally:
        feed.close()


def rows(author):
    return [json.loads(line) for line in author.project.read("cases/notes.jsonl").splitlines()]


async def test_a_quick_typist_loses_no_letter_and_starts_no_system(author):
    author.project.write("candidates/rules.py", 'open("started", "w")')
    texts = [f"[b]{word}[/] {word[::-1]}" for word in ("walnut", "hazel", "pecan", "almond", "brazil")]
    async with alone(author) as user:
        await user.sees("Add a case")
        for text in texts:
            user.types(text, "<enter>", "fr", "<ctrl+s>")
        await user.sees("5 added")
        user.types("<ctrl+z>")
        await user.sees("Undone", texts[-1])
    assert [(row["text"], row["kind"], row["labelled_by"]) for row in rows(author)[6:]] == [
        (text, "fruit", "person") for text in texts[:-1]
    ]
    assert not (author.project.root / "started").exists()


async def test_warnings_come_while_typing_with_a_remedy_and_an_override(author):
    async with alone(author) as user:
        await user.sees("Add a case")
        user.types("hi the apple tree by the gate", "<enter>", "friut", "<enter>", "<enter>", "d")
        await user.sees("Nearly the same input as holdout case H1.", "resembles 'fruit'")
        user.types("<f2>", "<ctrl+s>")
        await user.sees("Not saved")
        assert len(rows(author)) == 6
        user.types("<ctrl+o>")
        await user.sees("1 added")
    assert (rows(author)[-1]["kind"], rows(author)[-1]["split"]) == ("fruit", "dev")
    assert "near_leak" in author.ledger


async def test_answers_wait_for_the_label_and_a_rerun_clears_nothing(author):
    async with live(author) as user:
        user.types("a")
        await user.sees("Add a case")
        user.types("fresh figs", "<enter>", "<enter>", "f")
        await user.sees("● yes")
        author.tune()
        async with asyncio.timeout(20):
            while user.app.latest.snapshot.word != "PASS":
                await asyncio.sleep(0.02)
        assert "fresh figs" in user.text
        assert "candidate" not in user.text
        user.types("<up>", "f", "<enter>")
        await user.sees("with its fix")
        user.types("<ctrl+r>")
        await user.sees("● no")
        user.types("<ctrl+s>")
        await user.sees("to dev.", "✗ candidate veg")
        user.types("dried apple", "<enter>", "f", "<enter>", "<enter>", "h", "<ctrl+s>")
        await user.sees("to holdout")
        await asyncio.wrap_future(user.app.suite.session.submit(lambda _: None))
        await asyncio.sleep(0.1)
        assert "candidate" not in user.text


async def test_try_asks_for_the_expected_answer_first(author):
    async with live(author) as user:
        user.types("t")
        await user.sees("say what you expect")
        user.types("apple crumble", "<ctrl+s>")
        await user.sees("no label")
        user.types("<enter>", "v", "<enter>")
        await user.sees("✗ candidate fruit", "Keep it in dev?")
        assert len(rows(author)) == 6
        user.types("y")
        await user.sees("Added")
    assert {key: rows(author)[-1][key] for key in ("split", "written_from")} == {
        "split": "dev",
        "written_from": "answer",
    }


async def test_editing_a_veiled_case_begins_a_sitting(author):
    async with alone(author, case="H3") as user:
        await user.sees("One ledger entry covers")
        assert "carrots" not in user.text + author.ledger
        user.types("y")
        await user.sees("carrots pulled")
        assert '"how":"edit"' in author.ledger
        assert user.app.screen.control.cursor_at_end_of_text
        user.types(*["<tab>"] * 5, "a root", "<ctrl+s>")
        async with asyncio.timeout(20):
            while user.app.done is None:
                await asyncio.sleep(0.02)
    assert rows(author)[4] == author.cases[4] | {"rationale": "a root"}
    assert "case_change" not in author.ledger


async def test_letters_that_begin_two_labels_choose_neither(author):
    author.add("morels in the wood", "fungus", "dev")
    async with alone(author) as user:
        await user.sees("Add a case")
        user.types("cepx", "<backspace>", "s", "<enter>", "f", "<enter>", "<tab>", "<ctrl+s>")
        await user.sees("Which one: fruit, fungus?")
        user.types("u", "<ctrl+s>")
        await user.sees("“ceps” → fungus")
    author.queue("text\ntruffles\n")
    async with alone(author, queue=True) as user:
        await user.sees("truffles")
        user.types("f", "<enter>", "u", "<enter>")
        await user.sees("✓ truffles", "→ fungus")


async def test_one_confirmation_covers_a_sitting_and_a_correction_that_makes_a_pass_asks_why(author):
    async with live(author) as user:
        user.types("5")
        await user.sees("6 cases")
        user.types("G")
        await user.sees("6 of 6")
        user.types("e")
        await user.sees("One ledger entry covers")
        user.types("y")
        await user.sees("Change H4")
        user.types("<escape>")
        # The list shows through the form, so its text does not tell that the form has closed.
        await user.until(lambda: user.app.screen is user.app.main)
        user.types("k", "k")
        await user.sees("4 of 6")
        user.types("e")
        await user.sees("ripe plums")
        user.types("<enter>", "veg", "<ctrl+s>")
        await user.sees("from FAIL to PASS", "accuracy: 0.750 (fail) → 1.000 (pass)")
        user.types("tomatoes", "<enter>")
        await user.sees("Saved H2", "cases changed: tomatoes")
    assert [json.loads(line)["kind"] for line in author.ledger.splitlines()] == ["labelling", "case_change"]


async def test_the_pane_fixes_and_dismisses(author):
    author.add("Leek soup on a cold night", "veg", "holdout", force=True, id="L")
    async with live(author) as user:
        user.types("6")
        await user.sees("Leaks: 1 case", "Hygiene ✗1", "1 candidate")
        user.types("m")
        await user.sees("Moved L to dev", "from UNDECIDED to FAIL", "Duplicates: 1 case")
        await user.chooses("Dismiss, with a reason")
        await user.sees("Dismiss 1 finding")
        user.types("known", "<enter>")
        await user.sees("Dismissed: 1")
    assert {row["id"] for row in rows(author) if row["split"] == "holdout"} == {"H1", "H2", "H3", "H4"}


async def test_the_pane_asks_for_second_labels(author):
    async with live(author) as user:
        user.types("6")
        await user.sees("1 candidate")
        await user.chooses("Ask for second")
        await user.sees("Ask for second labels")
        user.types("2", "<enter>", "<enter>")
        await user.sees("z takes that back")
    assert [item.second for item in author.waiting()] == [True, True]


async def test_pairs_are_read_side_by_side_and_settled_with_the_keys_for_cases(author):
    copies = {"A": ("D1", "dev", "veg"), "B": ("D2", "dev", "fruit"), "C": ("H3", "holdout", "fruit")}
    texts = {case["id"]: case["text"] for case in author.cases}
    more = [
        {"id": id, "split": split, "text": f"{texts[like]}, [b]thanks", "kind": kind}
        for id, (like, split, kind) in copies.items()
    ]
    author.suite(cases=author.cases + more)
    async with live(author) as user:
        user.types("6")
        await user.sees("Near-conflicts: 6 cases")
        user.types("j")
        await user.sees("D1 · dev", "│ A · dev", "│ veg", "for the fair, [[b]thanks]")
        user.types("l")
        await user.sees("Which label is right")
        user.types("<enter>")
        await user.sees("Relabelled A as fruit", "D2 · dev")
        await user.chooses("Dismiss: the cases only look alike")
        await user.sees("Dismissed 1 finding", "H3 · holdout", "hidden: v shows both")
        user.types("d", "v")
        await user.sees("One ledger entry covers")
        assert "carrots" not in user.text
        user.types("y")
        await user.sees("carrots pulled this morning")
        user.types("d")
        await user.sees("Delete which case?")
        user.types("j", "<enter>")
        await user.sees("Deleted C", "accuracy: 0.600 (fail) → 0.750 (fail)")
    assert [(row["id"], row["kind"]) for row in rows(author)[6:]] == [("A", "fruit"), ("B", "fruit")]


async def test_findings_are_filtered_and_a_selection_of_them_is_fixed(author):
    more = [case | {"id": "x" + case["id"], "split": "dev", "text": "hi, " + case["text"]} for case in author.cases[2:]]
    author.suite(cases=[*author.cases, *more, {"id": "H5", "split": "holdout", "text": "figs", "kind": "fruit"}])
    async with live(author) as user:
        user.types("6")
        await user.sees("Near-leaks: 4 cases")
        user.types("f")
        await user.sees("Filter the findings")
        user.types("Veg", "<enter>", "80", "<enter>")
        await user.sees("Near-leaks: 2 cases", "80–100% alike")
        user.types("j", " ", " ", "m")
        await user.sees("Move to dev: 2 cases", "The verdict stays FAIL")
        user.types("y")
        await user.sees("Moved H3, H4 to dev")
    assert {row["id"] for row in rows(author) if row["split"] == "holdout"} == {"H1", "H2", "H5"}


async def test_many_cases_are_selected_relabelled_and_moved(author):
    async with live(author) as user:
        user.types("5")
        await user.sees("6 cases")
        user.types(" ", " ")
        await user.sees("2 selected")
        user.types("l")
        await user.sees("Label 2 cases")
        user.types("VEG", "<enter>")
        await user.sees("Label 2 cases as veg")
        user.types("y")
        await user.sees("Relabelled D1 as veg")
        await user.chooses("Select every case")
        await user.sees("6 selected")
        user.types("m")
        await user.sees("Move 6 cases to")
        user.types("j", "<enter>")
        await user.sees("Move 6 cases to holdout", "accuracy: 0.750 (fail) → 0.667 (fail)")
        user.types("y")
        await user.sees("Moved D1, D2 to holdout")
    assert [(row["split"], row["kind"]) for row in rows(author)[:2]] == [("holdout", "veg")] * 2
