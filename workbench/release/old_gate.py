"""One suite's gate at the merge-base. It can judge today's candidate."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import msgspec
import polars as pl
from msgspec import structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.stamps import digest_of
from workbench.base.storage import decode, read_bytes
from workbench.base.tracked_files import TrackedFiles
from workbench.cases.former_names import with_names_of
from workbench.cases.load import case_files, load_cases
from workbench.cases.model import Cases
from workbench.ledger.file import of_kind
from workbench.ledger.gate_entries import Change, Edit
from workbench.release.case_edits import answer_columns, case_edits, with_answers_of
from workbench.release.explanations import Explanations, explanations_of
from workbench.release.merge_base import MergeBase
from workbench.result.result import Result
from workbench.run.facts import Facts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_gate
from workbench.run.steps import CurrentRun
from workbench.suite.find import suite_files
from workbench.suite.load import NO_OVERRIDES, parse_suite
from workbench.suite.model import Spec, Suite
from workbench.suite.overrides import Overrides
from workbench.suite.system import System
from workbench.systems.source import Job, Setup


class _SetupForBothGates(Setup, frozen=True):
    specs: tuple[Spec, ...] = ()

    def _each(self) -> list[Setup]:
        return [Setup(self.role, self.system, structs.replace(self.suite, spec=spec), self.home) for spec in self.specs]

    @property
    def fields(self) -> list[str]:
        return sorted({name for setup in self._each() for name in setup.fields})

    @property
    def timed(self) -> bool:
        return any(setup.timed for setup in self._each())


def for_both_gates(setup: Setup, old: Spec, now: Spec) -> Setup:
    """A set-up that collects every field that either gate reads, so that the system is asked only once."""
    # A git system makes its own set-up. A suite with no `also` must still get its warning about unread fields.
    if setup.system.git or (now.also is None and old.also):
        return setup
    return _SetupForBothGates(**structs.asdict(setup), specs=(old, now))


class OldGate:
    """Caches what it reads, since the screen compares again on each save."""

    def __init__(self, base: MergeBase, path: Path, overrides: Overrides) -> None:
        """`path` is where the old suite file would be in the working tree."""
        self.base, self.path = base, path
        # A flat thresholds file names no cases or candidate, so the old gate needs today's flags too.
        flat = path.suffix.lower() == ".json"
        self._overrides = structs.replace(overrides, baseline=None, split=None) if flat else NO_OVERRIDES
        self._cases: dict[str, Cases] = {}
        self._explanations: Explanations | None = None
        self._compared: tuple[object, dict[Edit, pl.Series]] = None, {}

    @cached_property
    def suite(self) -> Suite:
        """The old suite, with its paths pointing into the working tree."""
        name = self.path.name
        text = decode(read_bytes(self.base.old_path(self.path), name, limits.SUITE_BYTES), name)
        return parse_suite(text, self.path, self.base.root, self._overrides)

    def explanations(self, current: CurrentRun) -> Explanations:
        if self._explanations is None or self._explanations.entries is not current.ledger:
            self._explanations = explanations_of(self.base, self.path, current.ledger)
        return self._explanations

    def _in_old_tree(self, spec: Spec) -> Suite:
        """A suite with these settings that reads the old files."""
        # An absolute path into the repository would read today's file.
        top, tree = (msgspec.json.encode(f"{folder}/")[:-1] for folder in (self.base.top, self.base.tree.home))
        text = msgspec.json.encode(spec)
        moved = msgspec.json.decode(text.replace(top, tree), type=Spec) if top in text else spec
        spec = structs.replace(moved, candidate=spec.candidate)
        return structs.replace(
            self.suite, spec=spec, path=self.base.old_path(self.path), root=self.base.old_path(self.base.root)
        )

    def cases(self, spec: Spec) -> Cases:
        key = repr(spec.case_settings)
        if key not in self._cases:
            self._cases[key] = load_cases(self._in_old_tree(spec))
        return self._cases[key]

    @cached_property
    def case_files(self) -> dict[Path, str]:
        """Each case file's digest, by its path in the working tree."""
        suite = self._in_old_tree(self.suite.spec)
        paths = [suite.root / name for name, _ in case_files(suite, TrackedFiles(suite.root))]
        return {self.base.working_path(path): digest_of(str(path)) for path in paths}

    def case_edits(self, current: CurrentRun) -> dict[Edit, pl.Series]:
        now = current.result.suite.spec
        key = (current.cases.fingerprint, repr(now.case_settings), answer_columns(now))
        if self._compared[0] != key:
            old = with_names_of(self.cases(self.suite.spec), self.suite.spec, current.cases)
            self._compared = key, dict(case_edits(old, current.cases, now))
        return self._compared[1]

    def file_edits(self, part: str, current: CurrentRun) -> Iterator[tuple[Path, Edit]]:
        """The changes to the files that a part of the gate reads. `part` is `baseline` or `check`."""
        read = current.files[part]
        files = {path: digest for path, digest in read.items() if not path.is_dir()}
        for path in self.base.deleted() if read else ():
            if _may_have_read(path, read, current.result.suite):
                files[path] = ""
        for path, now in sorted(files.items()):
            if not self.base.old_path(path).is_dir() and (was := digest_of(str(self.base.old_path(path)))) != now:
                name, traffic = current.result.suite.shown(path), current.result.suite.spec.traffic
                role = "traffic" if traffic and Path(traffic) == Path(name) else part
                yield path, Edit(f"{role} file {name}", was[:16] or None, now[:16] or None)

    def judge(self, spec: Spec, current: CurrentRun, changed: set[str], pipeline: Pipeline, job: Job) -> Result:
        """Judges today's candidate by `spec` and the old files. `changed` names the parts whose files differ."""
        now, base = current.result.suite.spec, self.base
        if spec.input is None and spec.candidate.is_asked:
            raise InputError("It has no `input` to give today's candidate.")
        in_working_tree, in_old_tree = structs.replace(self.suite, spec=spec), self._in_old_tree(spec)
        candidate = Setup("candidate", spec.candidate, structs.replace(current.result.suite, spec=spec), base.top)
        setups = {"candidate" if spec.candidate == now.candidate else "old candidate": candidate}
        if system := spec.baseline:
            # If today's baseline is the same system, its answers are reused.
            same = _source(system) == _source(now.baseline) and "baseline" not in changed
            if system.git and not same:
                system = structs.replace(system, git=base.baseline_commit(system.git))
            current_setup = Setup("baseline", system, in_working_tree, base.top)
            exported = Setup("baseline", in_old_tree.spec.baseline or system, in_old_tree, base.tree.home, base.tree)
            setups["baseline" if same else "old baseline"] = current_setup if same or system.git else exported
        setups = {name: for_both_gates(setup, self.suite.spec, now) for name, setup in setups.items()}
        cases = with_answers_of(
            with_names_of(self.cases(spec), spec, current.cases), current.cases, answer_columns(now)
        )
        same_checks = spec.check == now.check and "check" not in changed
        suite, tree = (in_working_tree, None) if same_checks else (in_old_tree, base.tree)
        # This branch's reasons count too, since some are about the candidate, which both gates judge.
        entries = self.explanations(current)
        ledger = [*entries.old_entries, *of_kind(entries.new_entries, Change)]
        plan = plan_gate(suite, cases, Facts(suite, cases, ledger))
        # A judge in the old tree is a new process. Let it reuse the paid answers that today's gate just stored.
        reuse = job.reuse
        job.reuse, job.reuse_only_paid = True, not reuse
        try:
            return pipeline.evaluate(plan, job, setups, tree).result
        finally:
            job.reuse, job.reuse_only_paid = reuse, False


def _source(system: System | None) -> System | None:
    return system and structs.replace(system, threshold=None, name=None)


def _may_have_read(gone: Path, read: dict[Path, str], suite: Suite) -> bool:
    """Whether a deleted file may have been read by the old gate.

    Today's run cannot show that, so a file counts if the code names it, or if files like it in its folder were read.
    """
    if gone.parent == suite.path.parent and gone.name.lower().endswith((".toml", ".ledger.jsonl")):
        return False  # This is another suite, whose removal is reviewed separately.
    if gone.parent in read:
        return True
    for path in (path for path, digest in read.items() if digest and path.is_file()):
        if path.suffix == ".py" and gone.name.encode() in path.read_bytes():
            return True
        alike = path.suffix != ".py" and (path.parent, path.suffix) == (gone.parent, gone.suffix)
        if alike and not _named_in_a_suite(path, suite):
            return True
    return False


def _named_in_a_suite(path: Path, suite: Suite) -> bool:
    """Whether a suite file gives this file's name. If so, the file was not found by listing its folder."""
    name = f'"{suite.shown(path)}"'
    return name in suite.text or any(name.encode() in other.read_bytes() for other in suite_files(suite.root))
