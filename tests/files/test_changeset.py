"""Every test runs in this process. A kill is an exception that none of the product's handlers may tidy up after."""

import os
import random
import shutil
import subprocess
from hashlib import sha256
from itertools import takewhile

import msgspec
import pytest

from workbench.base import journal, storage
from workbench.base.changeset import JOURNAL, PENDING, ChangeSet, Write, overwriting, project_lock, recover
from workbench.base.common_ends import common_ends
from workbench.base.errors import InputError
from workbench.base.journal import past_changes, undo_stack
from workbench.base.patch import patch_of
from workbench.base.storage import ChangedMeanwhile
from workbench.editing.undo import take_back

BEFORE = {"a.txt": b"one\ntwo\nthree\nfour\n", "gone.sh": b"old\n", "sub/b.txt": b"b\n"}
AFTER = {"new.txt": b"new\n", "a.txt": b"one\n2\nthree\nfour\n", "gone.sh": None, "sub/b.txt": b"B\n"}
WRITTEN = {name: data for name, data in AFTER.items() if data is not None}


class Killed(BaseException):
    pass


@pytest.fixture
def change(project):
    for name, data in BEFORE.items():
        project.write(name, data)
    return ChangeSet(project.root, "changed", [Write(name, BEFORE.get(name), data) for name, data in AFTER.items()])


def files(root):
    paths = (path for path in root.rglob("*") if path.is_file() and ".workbench" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def before_renaming(monkeypatch, name, action):
    """Runs `action` just before the change renames the draft of this file into place."""

    def publish(path):
        if path.name == name:
            action()
        storage.publish_draft(path)

    monkeypatch.setattr(journal, "publish_draft", publish)


def raising(error):
    def action():
        raise error

    return action


def kill_before(change, name):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        before_renaming(patch, name, raising(Killed))
        change.apply()
    assert (change.root / PENDING).exists()


def test_a_change_is_written_and_taken_back_whole(change):
    (change.root / "gone.sh").chmod(0o751)
    id = change.apply()
    assert files(change.root) == WRITTEN
    [past] = undo_stack(change.root)
    assert (past.record.id, past.record.what, past.record.is_source) == (id, "changed", False)
    take_back(past)
    assert (files(change.root), list(undo_stack(change.root))) == (BEFORE, [])
    assert (change.root / "gone.sh").stat().st_mode & 0o777 == 0o751
    assert [each.record.undoes for each in past_changes(change.root)] == [id, None]
    with pytest.raises(InputError, match="already"):
        take_back(past)


@pytest.mark.parametrize("name", AFTER)
def test_an_outside_change_is_never_overwritten(project, change, name):
    project.write(name, b"mine")
    with pytest.raises(ChangedMeanwhile, match=name):
        change.apply()
    assert (files(project.root), list(past_changes(project.root))) == (BEFORE | {name: b"mine"}, [])


@pytest.mark.parametrize("name", ["a.txt", "gone.sh", "sub/b.txt"])
def test_a_save_in_the_middle_of_a_change_stays_and_the_rest_is_rolled_back(project, change, monkeypatch, name):
    before_renaming(monkeypatch, "new.txt", lambda: project.write(name, b"mine"))
    with pytest.raises(ChangedMeanwhile, match=name):
        change.apply()
    assert (files(project.root), os.listdir(project.root / JOURNAL)) == (BEFORE | {name: b"mine"}, [])


def test_a_save_while_the_file_is_being_compared_stays(project, change, monkeypatch):
    def read_then_save(path, name):
        data = storage.read_whole(path, name)
        if name == "sub/b.txt":
            project.write(name, b"mine")
        return data

    monkeypatch.setattr(journal, "read_whole", read_then_save)
    with pytest.raises(ChangedMeanwhile):
        change.apply()
    assert files(project.root) == BEFORE | {"sub/b.txt": b"mine"}


@pytest.mark.parametrize("name", ["new.txt", "a.txt", "b.txt"])
def test_a_failed_rename_rolls_back(change, monkeypatch, name):
    before_renaming(monkeypatch, name, raising(InputError("the disk has failed")))
    with pytest.raises(InputError, match="the disk has failed"):
        change.apply()
    assert (files(change.root), os.listdir(change.root / JOURNAL)) == (BEFORE, [])


def test_no_room_for_the_last_draft_leaves_no_trace(change, monkeypatch):
    def write_draft(path, data, mode):
        if path.name == "b.txt":
            raise InputError("no space left")
        storage.write_draft(path, data, mode)

    monkeypatch.setattr(journal, "write_draft", write_draft)
    with pytest.raises(InputError, match="no space left"):
        change.apply()
    assert (files(change.root), os.listdir(change.root / JOURNAL)) == (BEFORE, [])


def test_a_read_only_file_or_one_file_under_two_names_stops_the_change(change):
    (change.root / "link").symlink_to("a.txt")
    twice = [overwriting(change.root, name, b"x") for name in ("a.txt", "link")]
    with pytest.raises(InputError, match="same file"):
        ChangeSet(change.root, "changed", twice).apply()
    (change.root / "link").unlink()
    (change.root / "sub/b.txt").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        change.apply()
    assert files(change.root) == BEFORE


@pytest.mark.parametrize("name", ["new.txt", "a.txt", "b.txt"])
def test_recovery_finishes_a_killed_change_which_can_then_be_undone(change, name):
    kill_before(change, name)
    with project_lock(change.root):
        assert files(change.root) == WRITTEN
    take_back(next(undo_stack(change.root)))
    assert files(change.root) == BEFORE


def test_recovery_never_overwrites_a_later_edit_to_a_file_that_was_still_to_come(project, change):
    kill_before(change, "b.txt")
    project.write("sub/b.txt", b"mine")
    recover(project.root)
    assert (files(project.root), os.listdir(project.root / JOURNAL)) == (BEFORE | {"sub/b.txt": b"mine"}, [])


def test_recovery_never_overwrites_a_later_edit_to_a_file_that_was_written(project, change):
    kill_before(change, "b.txt")
    project.write("a.txt", b"mine")
    recover(project.root)
    assert files(project.root) == WRITTEN | {"a.txt": b"mine"}


def test_where_both_were_edited_the_edits_stay_and_so_does_what_was_written_before_them(project, change):
    kill_before(change, "b.txt")
    edits = {"a.txt": b"mine", "sub/b.txt": b"mine too"}
    for name, data in edits.items():
        project.write(name, data)
    recover(project.root)
    assert files(project.root) == BEFORE | edits | {"new.txt": b"new\n"}
    [past] = past_changes(project.root)
    assert (past.folder / "2-a.txt.before").read_bytes() == b"two\n"


def test_recovery_rolls_back_if_the_drafts_were_cleaned_away(change):
    kill_before(change, "b.txt")
    storage.draft_of(change.root / "sub/b.txt").unlink()
    recover(change.root)
    assert files(change.root) == BEFORE


def test_a_recovery_that_cannot_write_is_an_error_and_is_tried_again(project, change, monkeypatch):
    kill_before(change, "b.txt")
    project.write("sub/b.txt", b"mine")
    with monkeypatch.context() as patch, pytest.raises(InputError, match="no space left"):
        patch.setattr(journal, "write_atomic", lambda *_: raising(InputError("no space left"))())
        recover(project.root)
    recover(project.root)
    assert files(project.root) == BEFORE | {"sub/b.txt": b"mine"}


def test_a_kill_before_the_record_changes_nothing_and_blocks_nothing(project, change):
    project.write(f"{PENDING}/1-a.txt.before", b"half")
    change.apply()
    assert files(project.root) == WRITTEN


@pytest.mark.parametrize(("old", "new", "says"), [('"format": 1', '"format": 2', "newer"), ("{", "", "damaged")])
def test_a_record_that_cannot_be_read_is_never_acted_on(project, change, old, new, says):
    kill_before(change, "b.txt")
    half = files(project.root)
    project.replace(f"{PENDING}/change.json", old, new)
    with pytest.raises(InputError, match=says):
        recover(project.root)
    assert files(project.root) == half


def test_source_is_kept_whole_and_private_whatever_its_size(project, monkeypatch):
    monkeypatch.setattr(storage.read_bytes, "__defaults__", (1000,))
    model = b"line\n" * 1000 + b"retrained"
    project.write("model.pkl", model)
    ChangeSet.to_source(project.root, {"model.pkl": model}, {"model.pkl": model[:-2]}, "undid").apply()
    kept = project.root / JOURNAL / "000001/1-model.pkl.before"
    assert (kept.read_bytes(), kept.stat().st_mode & 0o777) == (model, 0o600)
    assert project.read(".workbench/.gitignore") == "*\n"
    kept.write_bytes(b"damaged")
    with pytest.raises(InputError, match="damaged"):
        take_back(next(undo_stack(project.root)))
    assert (project.root / "model.pkl").read_bytes() == model[:-2]


def test_a_change_that_cannot_be_undone_still_keeps_what_it_overwrote(project):
    for data in (b"first", b"second"):
        ChangeSet(project.root, "exported", [overwriting(project.root, "out.csv", data)], undoable=False).apply()
    [past] = past_changes(project.root)
    assert ((past.folder / "1-out.csv.before").read_bytes(), list(undo_stack(project.root))) == (b"first", [])


def test_an_undo_never_overwrites_a_later_edit(project, change):
    change.apply()
    project.write("a.txt", b"mine")
    with pytest.raises(InputError, match=r"a.txt: .*nothing was undone.* \.workbench/changes/000001"):
        take_back(next(undo_stack(project.root)))
    assert files(project.root) == WRITTEN | {"a.txt": b"mine"}


def random_file(rng):
    lines = rng.choices([b"a\n", b"b\n", b"ab\n", b"\n", b"c\r\n", b"x" * 300 + b"\n"], k=rng.randrange(8))
    return b"".join(lines) + rng.choice([b"", b"", b"a"])


def test_any_run_of_changes_is_undone_in_reverse(project, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda handle: None)
    rng, states = random.Random(3), []
    for _ in range(80):
        if states and rng.random() < 0.35:
            take_back(next(undo_stack(project.root)))
            assert files(project.root) == states.pop()
            continue
        states.append(now := files(project.root))
        names = rng.sample("abc", rng.randint(1, 3))
        writes = []
        for name in names:
            data = now.get(name, b"")
            edited = data[: len(data) // 2] + random_file(rng) + data[len(data) // 2 :]
            writes.append(Write(name, now.get(name), rng.choice([edited, random_file(rng), None])))
        ChangeSet(project.root, "changed", writes, is_source=rng.random() < 0.2).apply()


def shared_start(ours, theirs):
    return [line for line, _ in takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))]


def test_the_common_ends_are_the_whole_lines_that_both_versions_share():
    rng = random.Random(4)
    for _ in range(2000):
        start, end = random_file(rng), random_file(rng)
        old, new = (start + random_file(rng) + end for _ in range(2))
        ours, theirs = old.splitlines(True), new.splitlines(True)
        head, tail = common_ends(old, new)
        assert (old[:head], old[len(old) - tail :]) == (new[:head], new[len(new) - tail :])
        assert head + tail <= min(len(old), len(new))
        first = shared_start(ours, theirs)
        if head < len(old):
            last = shared_start(ours[len(first) :][::-1], theirs[len(first) :][::-1])
            assert (head, tail) == (len(b"".join(first)), len(b"".join(last)))
    rows = b"".join(b"%d\n" % number for number in range(100_000))
    head, tail = common_ends(rows, rows.replace(b"\n50000\n", b"\n"))
    assert rows[head:-tail] == b"50000\n"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_applies_the_patch(project, change):
    project.write("last.txt", b"caf\xc3\xa9\r\nform\x0cfeed")
    writes = [*change.writes, overwriting(project.root, "last.txt", b"caf\xc3\xa9\r\nform\x0cfed")]
    patch = patch_of(ChangeSet(project.root, "changed", writes))
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=project.root, check=True, capture_output=True)
    assert files(project.root) == WRITTEN | {"last.txt": writes[-1].after}
    binary = ChangeSet.to_source(project.root, {"m.pkl": b"\x80\x04ab\0"}, {"m.pkl": None}, "undid")
    assert "5 bytes → no file" in patch_of(binary)


@pytest.mark.parametrize("edited", [False, True])
def test_a_move_that_version_0_2_left_half_written_is_finished(project, edited):
    path = project.notes()
    project.replace(path, '"cases/notes.jsonl"', '["cases/notes.jsonl", "cases/more.jsonl"]')
    *rest, moved = project.read("cases/notes.jsonl").encode().splitlines(True)
    project.write("cases/more.jsonl", moved)
    writes = [
        ("cases/more.jsonl", sha256(b"").hexdigest(), moved),
        ("cases/notes.jsonl", sha256(b"".join([*rest, moved])).hexdigest(), b"".join(rest)),
    ]
    old = project.write("thresholds/.workbench-pending", msgspec.msgpack.encode({"format": 1, "writes": writes}))
    if edited:
        project.write("cases/notes.jsonl", rest[0])
    assert (project.gate().counts["gated"], old.exists()) == (2 if edited else 4, False)


@pytest.mark.parametrize(
    ("option", "name"), [("--save", "model.pkl"), ("--save", "data.zip"), ("--html", "index.html")]
)
def test_a_report_over_another_file_keeps_what_that_held(project, option, name):
    project.notes()
    mine = b"PK\x03\x04 not ours" if name.endswith("zip") else b"<!doctype html> mine"
    path = project.write(name, mine)
    assert "was not a report" in project.run("gate", option, name, "--analyse", "0").stderr
    assert "was not a report" not in project.run("gate", option, name, "--analyse", "0").stderr
    [past] = past_changes(project.root)
    assert (path.read_bytes() != mine, (past.folder / f"1-{name}.before").read_bytes()) == (True, mine)


def test_a_failed_run_deletes_an_earlier_saved_run_and_no_other_file(project):
    suite = project.notes()
    assert project.run("gate", "--save", "run.workbench", "--analyse", "0").returncode == 0
    project.write("model.pkl", b"weights")
    cases = project.read("cases/notes.jsonl")
    assert "not a report" in project.run("gate", "--save", "cases/notes.jsonl").stderr
    assert "not a report" in project.run("gate", "--report", "thresholds/notes.ledger.jsonl").stderr
    project.write(suite, "not = [toml")
    for name in ("run.workbench", "model.pkl"):
        assert project.run("gate", "--save", name).returncode == 2
    assert (project.read("model.pkl"), (project.root / "run.workbench").exists()) == ("weights", False)
    assert project.read("cases/notes.jsonl") == cases
