"""The journal's stored form, and the order in which a change reaches the disk."""

import json
import os
from hashlib import sha256

import pytest
from msgspec import Struct

from tests.files.test_changeset import files
from workbench.base import journal
from workbench.base.changeset import JOURNAL, PENDING, ChangeSet, Write
from workbench.base.common_ends import common_ends
from workbench.base.json_log import log_writes
from workbench.base.storage import ChangedMeanwhile
from workbench.editing.undo import take_back


class Entry(Struct):
    id: str


def test_a_stored_record_that_leaves_out_its_defaults_is_taken_back(project):
    hashes = {side: sha256(data).hexdigest() for side, data in (("before", b"old\n"), ("after", b"new\n"))}
    record = {"format": 1, "what": "changed", "files": [{"name": "a.txt", "kept": "copy", **hashes}]}
    project.write("a.txt", b"new\n")
    project.write(f"{JOURNAL}/000001/copy", b"old\n")
    project.write(f"{JOURNAL}/000001/change.json", json.dumps(record | {"id": "1"}))
    [change] = journal.undo_stack(project.root)
    assert not change.record.is_source
    take_back(change)
    assert files(project.root) == {"a.txt": b"old\n"}


def test_a_change_that_somebody_else_has_just_made_is_not_claimed(project):
    project.write("a.txt", b"new\n")
    with pytest.raises(ChangedMeanwhile):
        ChangeSet(project.root, "changed", [Write("a.txt", b"old\n", b"new\n")]).apply()
    assert not list(journal.past_changes(project.root))


def test_one_overwritten_file_is_enough_for_a_change_to_be_kept(project):
    project.write("a.txt", b"old\n")
    writes = [Write("new.txt", None, b"new\n"), Write("a.txt", b"old\n", b"new\n")]
    ChangeSet(project.root, "changed", writes, undoable=False).apply()
    [change] = journal.past_changes(project.root)
    assert change.reverse(change.record.files[1]).after == b"old\n"


def test_each_step_is_on_disk_before_the_next_begins(project, monkeypatch):
    """A power cut cannot be staged, so this checks the calls that guard against one."""
    for name in ("a.txt", "sub/gone.txt"):
        project.write(name, b"old\n")
    steps = []
    replace = os.replace

    def named(path):
        name = os.path.relpath(path, project.root)
        return "draft" if "workbench-draft" in name else name

    def renamed(draft, path):
        steps.append(f"rename {named(path)}")
        replace(draft, path)

    def synced(handle):
        paths = [project.root, *project.root.rglob("*")]
        path = next(path for path in paths if os.path.samestat(path.stat(), os.fstat(handle)))
        steps.append(f"sync {named(path)}{'' if path.is_dir() or path.stat().st_size else ' (empty)'}")

    monkeypatch.setattr(os, "replace", renamed)
    monkeypatch.setattr(os, "fsync", synced)
    writes = [Write("a.txt", b"old\n", b"new\n"), Write("sub/gone.txt", b"old\n", None)]
    ChangeSet(project.root, "changed", writes).apply()
    assert steps[-10:] == [
        "sync draft",
        "sync draft (empty)",
        "sync draft",
        f"rename {PENDING}/change.json",
        f"sync {PENDING}",
        f"sync {JOURNAL}",
        "rename a.txt",
        "sync .",
        "sync sub",
        f"sync {JOURNAL}",
    ]


@pytest.mark.parametrize(
    ("old", "new", "ends"),
    [
        (b"a\nb\nc\n", b"a\nX\nc\n", (2, 2)),
        (b"a\nbb\nc\n", b"a\nbX\nc\n", (2, 2)),
        (b"a\nbb\nc\n", b"a\nXb\nc\n", (2, 2)),
        (b"a\n", b"a\na\n", (2, 0)),
        (b"a\na\n", b"a\n", (2, 0)),
        (b"b\n", b"a\nb\n", (0, 2)),
        (b"\nb", b"\nc", (1, 0)),
        (b"a\nb", b"a\nb", (3, 0)),
        (b"ab", b"b", (0, 0)),
        (b"a\n" * 70_000 + b"b\n" + b"c\n" * 301, b"a\n" * 70_000 + b"c\n" * 301, (140_000, 602)),
    ],
    ids=range(10),
)
def test_common_ends(old, new, ends):
    assert common_ends(old, new) == ends


def test_a_log_keeps_its_earlier_lines_when_it_gains_one(project):
    project.write("a.ledger.jsonl", b'{"id": "1"}')
    ChangeSet(project.root, "noted", log_writes(project.root, {"a.ledger.jsonl": [Entry("2")]})).apply()
    assert project.read("a.ledger.jsonl") == '{"id": "1"}\n{"id":"2"}\n'
