import msgspec
import pytest

from tests.files.test_journal import Entry
from workbench.base.changeset import ChangeSet
from workbench.base.errors import InputError
from workbench.base.json_log import log_writes, read_log


class Versioned(msgspec.Struct):
    format: int


def test_a_line_that_a_newer_version_wrote_is_refused_at_its_number():
    with pytest.raises(InputError, match=r"log:2: A newer workbench"):
        list(read_log(b'{"format": 1}\n{"format": 2}\n', "log", msgspec.json.Decoder(Versioned), 1))


def test_a_new_log_gets_a_lasting_rule_by_which_branches_keep_both_sides(project):
    writes = log_writes(project.root, {"a.ledger.jsonl": [Entry("1")], "b.ledger.jsonl": []})
    assert [(write.name, write.permanent) for write in writes] == [(".gitattributes", True), ("a.ledger.jsonl", True)]
    ChangeSet(project.root, "noted", writes).apply()
    assert project.read("a.ledger.jsonl") == '{"id":"1"}\n'
    assert "*.ledger.jsonl merge=union" in project.read(".gitattributes")
    assert len(log_writes(project.root, {"a.ledger.jsonl": [Entry("2")]})) == 1
