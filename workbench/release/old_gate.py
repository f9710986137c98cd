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
from workbench.systems.job import Job, Reuse
from workbench.systems.setup import Setup


class _SetupForBothGates(Setup, frozen=True):
    specs: tuple[Spec, ...] = ()

    def _each(self) -> list[Setup]:
        suites = [structs.replace(self.suite, spec=spec) for spec in self.specs]
        return [Setup(self.role, self.system, suite, self.home) for suite in suites]

    @property
    def fields(self) -> list[str]:
        return sorted({name for setup in self._each() for name in setup.fields})

    @property
    def timed(self) -> bool:
        return any(setup.timed for setup in self._each())


def for_both_gates(setup: Setup, old: Spec, now: Spec) -> Setup:
    """A set-up that collects every field that either gate reads, so that the system is asked only once."""
    if setup.system.git:
        # A git system makes its own set-up.
        return setup
    if now.also is None and old.also:
        # A suite with no `also` must still get its warning about unread fields.
        return setup
    return _SetupForBothGates(**structs.asdict(setup), specs=(old, now))


class OldGate:
    """Caches what it reads, since the screen compares again on each save."""

    def __init__(self, base: MergeBase, path: Path, overrides: Overrides) -> None:
        """`path` is where the old suite file would be in the working tree."""
        self.base = base
        self.path = path
        self._overrides = NO_OVERRIDES
        if path.suffix.lower() == ".json":
            # A flat thresholds file names no cases or candidate, so the old gate needs today's flags too.
            self._overrides = structs.replace(overrides, baseline=None, split=None)
        self._cases: dict[str, Cases] = {}
        self._explanations: Explanations | None = None
        self._case_edits: dict[Edit, pl.Series] = {}
        self._case_edits_key: object = None
        """What today's cases were when `_case_edits` was found."""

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
        base = self.base
        # An absolute path into the repository would read today's file.
        working_folder = _json_path_prefix(base.top)
        text = msgspec.json.encode(spec)
        if working_folder in text:
            text = text.replace(working_folder, _json_path_prefix(base.tree.home))
            moved = msgspec.json.decode(text, type=Spec)
            spec = structs.replace(moved, candidate=spec.candidate)
        path = base.old_path(self.path)
        root = base.old_path(base.root)
        return structs.replace(self.suite, spec=spec, path=path, root=root)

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
        if self._case_edits_key != key:
            spec = self.suite.spec
            old = with_names_of(self.cases(spec), spec, current.cases)
            self._case_edits = dict(case_edits(old, current.cases, now))
            self._case_edits_key = key
        return self._case_edits

    def file_edits(self, part: str, current: CurrentRun) -> Iterator[tuple[Path, Edit]]:
        """The changes to the files that a part of the gate reads. `part` is `baseline` or `check`."""
        suite = current.result.suite
        read = current.files[part]
        if not read:
            return
        digests = {path: digest for path, digest in read.items() if not path.is_dir()}
        for path in self.base.deleted():
            if _may_have_read(path, read, suite):
                digests[path] = ""
        for path, now in sorted(digests.items()):
            old_path = self.base.old_path(path)
            if old_path.is_dir():
                continue
            was = digest_of(str(old_path))
            if was == now:
                continue
            name = suite.shown(path)
            is_traffic = suite.spec.traffic and Path(suite.spec.traffic) == Path(name)
            role = "traffic" if is_traffic else part
            yield path, Edit(f"{role} file {name}", was[:16] or None, now[:16] or None)

    def pointer_edits(self, current: CurrentRun) -> Iterator[Edit]:
        """The changed DVC files that stand in git for files of the gate, whose old versions cannot be had."""
        untracked: set[Path] = set()
        for part in ("cases", "baseline", "check"):
            untracked |= self.base.untracked.intersection(current.files[part])
        places = {place for path in untracked for place in (path, *path.parents)}
        for place in sorted(places):
            pointer = Path(f"{place}.dvc")
            was = digest_of(str(self.base.old_path(pointer)))
            now = digest_of(str(pointer))
            if was and was != now:
                yield Edit(f"file {current.result.suite.shown(pointer)}", was[:16], now[:16] or None)

    def judge(self, spec: Spec, current: CurrentRun, changed: set[str], pipeline: Pipeline, job: Job) -> Result:
        """Judges today's candidate by `spec` and the old files. `changed` names the parts whose files differ."""
        now = current.result.suite.spec
        if spec.input is None and spec.candidate.is_asked:
            raise InputError("It has no `input` to give today's candidate.")
        setups = self._setups(spec, current, changed)
        cases = with_names_of(self.cases(spec), spec, current.cases)
        cases = with_answers_of(cases, current.cases, answer_columns(now))
        same_checks = spec.check == now.check and "check" not in changed
        if same_checks:
            suite = structs.replace(self.suite, spec=spec)
            tree = None
        else:
            suite = self._in_old_tree(spec)
            tree = self.base.tree
        # This branch's reasons count too, since some are about the candidate, which both gates judge.
        entries = self.explanations(current)
        ledger = [*entries.old_entries, *of_kind(entries.new_entries, Change)]
        plan = plan_gate(suite, cases, Facts(suite, cases, ledger))
        # A judge in the old tree is a new process. Let it reuse the paid answers that today's gate just stored.
        earlier_reuse = job.reuse
        if job.reuse is Reuse.NONE:
            job.reuse = Reuse.PAID
        try:
            return pipeline.evaluate(plan, job, setups, tree).result
        finally:
            job.reuse = earlier_reuse

    def _setups(self, spec: Spec, current: CurrentRun, changed: set[str]) -> dict[str, Setup]:
        """The systems to ask. One that today's gate has too keeps its name, so that its answers are reused."""
        now = current.result.suite.spec
        suite = structs.replace(current.result.suite, spec=spec)
        name = "candidate" if spec.candidate == now.candidate else "old candidate"
        setups = {name: Setup("candidate", spec.candidate, suite, self.base.top)}
        if spec.baseline:
            same_baseline = _source(spec.baseline) == _source(now.baseline) and "baseline" not in changed
            if same_baseline:
                setups["baseline"] = self._baseline_in_working_tree(spec.baseline, spec)
            else:
                setups["old baseline"] = self._old_baseline(spec.baseline, spec)
        return {name: for_both_gates(setup, self.suite.spec, now) for name, setup in setups.items()}

    def _baseline_in_working_tree(self, system: System, spec: Spec) -> Setup:
        return Setup("baseline", system, structs.replace(self.suite, spec=spec), self.base.top)

    def _old_baseline(self, system: System, spec: Spec) -> Setup:
        """The baseline as it was at the merge-base."""
        if system.git:
            at_old_commit = structs.replace(system, git=self.base.baseline_commit(system.git))
            return self._baseline_in_working_tree(at_old_commit, spec)
        suite = self._in_old_tree(spec)
        tree = self.base.tree
        return Setup("baseline", suite.spec.baseline or system, suite, tree.home, tree)


def _json_path_prefix(folder: Path) -> bytes:
    """How the path of a file in this folder begins in JSON: with the opening quote, and without the closing one."""
    return msgspec.json.encode(f"{folder}/")[:-1]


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
    files = (path for path, digest in read.items() if digest and path.is_file())
    return any(_points_to(gone, path, suite) for path in files)


def _points_to(gone: Path, read_file: Path, suite: Suite) -> bool:
    """Whether a file that today's gate read suggests that the old gate read the deleted one."""
    if read_file.suffix == ".py":
        return gone.name.encode() in read_file.read_bytes()
    is_alike = read_file.parent == gone.parent and read_file.suffix == gone.suffix
    return is_alike and not _named_in_a_suite(read_file, suite)


def _named_in_a_suite(path: Path, suite: Suite) -> bool:
    """Whether a suite file gives this file's name. If so, the file was not found by listing its folder."""
    name = f'"{suite.shown(path)}"'
    if name in suite.text:
        return True
    return any(name.encode() in other.read_bytes() for other in suite_files(suite.root))
