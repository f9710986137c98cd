import json
import os
import random
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from workbench.base.errors import InputError
from workbench.cases.load import load_cases
from workbench.editing import changes
from workbench.ledger.case_entries import CaseChange, Reading
from workbench.ledger.case_history import not_undone
from workbench.ledger.file import of_kind, read_ledger
from workbench.suite.load import load_suite

DEEDS = ("add", "move", "save", "note")


@pytest.fixture
def split_files(author):
    """A move then changes two case files and the ledger."""
    rows = [{key: case[key] for key in ("id", "text", "kind")} for case in author.cases]
    author.project.write("cases/dev.jsonl", rows[:2])
    author.project.write("held/holdout.jsonl", rows[2:])
    files = '{dev = "cases/dev.jsonl", holdout = "held/holdout.jsonl"}'
    author.project.replace("thresholds/notes.toml", '"cases/notes.jsonl"', files)
    return author


@contextmanager
def victim(*prefix):
    command = [*prefix, sys.executable, str(Path(__file__).with_name("victim.py"))]
    # Each fork starts Polars' threads anew, and six cases need only one.
    env = os.environ | {"POLARS_MAX_THREADS": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as process:

        def order(deed, *names, **how):
            print(json.dumps({"deed": deed, "names": names, **how}), file=process.stdin, flush=True)
            return lambda: json.loads(process.stdout.readline())

        yield order


def state(author):
    """Opens every file."""
    suite = load_suite(author.editor.path)
    return suite, dict(load_cases(suite).meta.select("id", "split").rows()), read_ledger(suite)


def contents(author, *but):
    found = (path for path in author.project.root.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if not any(part in str(path) for part in but)}


def files(author):
    return contents(author, "/.workbench/.gitignore")


def test_two_hundred_kills(split_files):
    rng, author = random.Random(5), split_files
    steps, kills, turn = {"add": 60, "move": 100, "save": 50, "note": 45}, dict.fromkeys(DEEDS, 0), 0
    suite, splits, ledger = state(author)
    opened = contents(author, ".workbench-draft")
    with victim() as order:
        while sum(kills.values()) < 200:
            deed, turn = DEEDS[turn % 4], turn + 1
            target = "dev" if splits["H2"] == "holdout" else "holdout"
            name = f"H2 {target}" if deed == "move" else f"n{turn}"
            said = order(deed, name, step=rng.randrange(steps[deed]))()
            # Most kills leave every file as it was, and the same bytes need not be opened again.
            was, opened = opened, contents(author, ".workbench-draft")
            suite, now, entries = (suite, splits, ledger) if opened == was else state(author)
            opened = contents(author, ".workbench-draft")
            assert said in ("killed", "done")
            kills[deed] += said == "killed"
            assert now.keys() - {name} == splits.keys()
            assert entries[: len(ledger)] == ledger
            moved = now["H2"] != splits["H2"]
            assert len(of_kind(entries, CaseChange)) == len(of_kind(ledger, CaseChange)) + moved
            written = {
                "add": name in now,
                "move": now["H2"] == target,
                "save": suite.spec.label_owner == name,
                "note": any(entry.cases == (name,) for entry in of_kind(entries, Reading)),
            }
            assert written[deed] or said == "killed"
            splits, ledger = now, entries
    assert min(kills.values()) >= 30
    assert len(splits) > 6, "no kill came late enough"


def test_a_disk_with_no_room(split_files):
    before, sizes = files(split_files), set()
    with victim() as order:
        for room in (0, 100):
            for deed in DEEDS:
                assert "cannot write" in order(deed, "H2 dev" if deed == "move" else "n" * 100, room=room)()
                assert files(split_files) == before
        # With more room, the move fails later and later, until it fits.
        for room in range(150, 20_000, 500):
            if (said := order("move", "H2 dev", room=room)()) == "done":
                break
            sizes.add(said.split(":")[0])
            assert files(split_files) == before
            assert state(split_files)[1]["H2"] == "holdout"
    assert state(split_files)[1]["H2"] == "dev"
    assert sizes


def test_a_really_full_disk(split_files):
    folder = split_files.project.root / "cases"
    rows = (folder / "dev.jsonl").read_bytes()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    try:
        (folder / "dev.jsonl").write_bytes(rows)
        with pytest.raises(OSError, match="No space"):
            (folder / "filler").write_bytes(bytes(1 << 16))
        before = files(split_files)
        with pytest.raises(InputError, match="no space left"):
            split_files.add("figs", "fruit", "dev")
        with pytest.raises(InputError, match="no space left"):
            split_files.apply(changes.move, ["H2"], "dev", reason="a slip")
        assert files(split_files) == before
        (folder / "filler").unlink()
        assert split_files.add("figs", "fruit", "dev") in state(split_files)[1]
    finally:
        subprocess.run(["umount", folder], check=True)


def test_a_read_only_folder(split_files):
    # Permissions bind root only once it gives up the right to pass them over.
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere")
    root, before = split_files.project.root, files(split_files)
    with victim(*unprivileged) as order:
        for folder, deeds in (("held", ["move"]), ("cases", ["add", "move"]), ("thresholds", ["save", "note", "move"])):
            (root / folder).chmod(0o555)
            try:
                for deed in deeds:
                    assert "permission denied" in order(deed, "H2 dev" if deed == "move" else "new")()
                    assert files(split_files) == before
            finally:
                (root / folder).chmod(0o755)
    assert not of_kind(not_undone(state(split_files)[2]), CaseChange)


def test_two_workbenches_at_once(split_files):
    with victim() as one, victim() as other:
        names = [[f"{side}{n}" for n in range(6)] for side in "ab"]
        moves = [f"{id} dev" for id in ("H1", "H2", "H3")]
        for first, second in ((("add", *names[0]), ("move", *moves)), (("note", *names[0]), ("add", *names[1]))):
            assert [answer() for answer in (one(*first), other(*second))] == ["done", "done"]
        more = [[name + "x" for name in side] for side in names]
        assert [answer() for answer in (one("add", *more[0]), other("add", *more[1]))] == ["done", "done"]
    _, splits, ledger = state(split_files)
    assert [id for id, split in splits.items() if split != "dev"] == ["H4"]
    assert len(splits) == 6 + 24
    assert len(of_kind(ledger, Reading)) == 6
    assert len(of_kind(ledger, CaseChange)) == 3
