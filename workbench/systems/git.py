"""`git = "REF"`: the candidate as that commit had it, run on today's cases."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.base.stamps import SQLITE_LOG, Stamp, stamp_of
from workbench.base.tracked_files import digests_of
from workbench.base.words import count
from workbench.suite.load import load_suite, written_candidate
from workbench.suite.model import Suite
from workbench.suite.system import SOURCES, System
from workbench.systems.answers import Answers, Build, Identity, ShippedScoring, UnseenChange
from workbench.systems.commit_doubts import TODAYS_COPY, CommitDoubts, Doubt, stale_build
from workbench.systems.job import Job
from workbench.systems.kinds import source_for
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request
from workbench.systems.setup import Setup, TreeUse
from workbench.systems.shared import shared_by_both, shared_paths
from workbench.systems.source import Source
from workbench.systems.todays_copies import copied_from_today
from workbench.systems.tree import CommitTree
from workbench.systems.worker.answer_rows import ERROR
from workbench.systems.worker.notes import Seen

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases
    from workbench.systems.dependencies import DependencyChanges
    from workbench.systems.live import LiveSource


def _not_about_a_case(doubts: list[Doubt], read: dict[Path, str], inputs: pl.Series) -> list[Doubt]:
    """A file that a case names, such as its picture, is part of that case and not of the system."""
    names = [doubt.path.name for doubt in doubts if doubt.path in read and doubt.path.suffix]
    if not names:
        return doubts
    named = set(inputs.str.extract_many(names, overlapping=True).explode())
    return [doubt for doubt in doubts if doubt.path not in read or doubt.path.name not in named]


class CommitFails(InputError):
    """The system of an earlier commit does not run."""


class GitSource(Source):
    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self.ref = setup.system.git or ""
        self.commit: str | None = None
        self.inner: Source | None = None
        """The commit's own candidate."""
        self._tree: CommitTree | None = None
        self._shipped: ShippedScoring | None = None
        self._had_errors = True
        self._copies: tuple[set[Path], list[Doubt]] = set(), []
        """The libraries and shared files that were last searched for copies of today's source, and what was found."""
        self._dependencies: DependencyChanges | None = None
        self._old_suite: Suite | None = None
        """The suite as that commit has it, if it does."""
        self._cases: Cases | None = None
        self._behind_warning = ""
        self._ref_stamps: dict[Path, Stamp] = {}

    def key(self, setup: Setup) -> object:
        spec = setup.suite.spec
        todays_candidate = None if self._old_suite else (written_candidate(setup.suite), spec.score)
        return super().key(setup), setup.timed, todays_candidate, spec.score and spec.score.positive

    def start(self) -> None:
        suite = self.setup.suite
        self._ref_stamps = self._stamps()
        with suite.at(self.setup.role, "git"):
            self.commit = repo.resolve(suite.root, self.ref)
            self._tree = CommitTree(self.setup.home, self.commit)
        with suite.at(self.setup.role, "shared"):
            self._tree.share(shared_paths(suite.root, self.setup.system.shared))
        if self.setup.role == "baseline":
            self._behind_warning = self._missing_commits()
        try:
            self.inner = source_for(self._setup_in(self._tree), self.pool)
            self.live = self.inner.live
            self.inner.start()
        except InputError as error:
            raise self._naming_commit(error) from None

    def _setup_in(self, tree: CommitTree) -> Setup:
        """Today's suite says what to read from the answers, and that commit's suite says how to call the system."""
        today = self.setup.suite
        root = tree.home / today.root.relative_to(self.setup.home)
        root.mkdir(parents=True, exist_ok=True)
        self._old_suite = self._suite_in(tree, root)
        old = (self._old_suite or today).spec
        spec = structs.replace(today.spec, input=old.input, cases=old.cases)

        has_own_threshold = self.setup.system.threshold is not None
        if self.setup.role == "baseline" and (old.score or not has_own_threshold):
            self._shipped = ShippedScoring(old.score.positive, old.score.fallback) if old.score else ShippedScoring()
            spec = structs.replace(spec, score=old.score)

        if self._old_suite:
            system = self._system(old.candidate, old.threshold_of(old.candidate))
        else:
            # A commit without the suite gets the candidate in today's file. It never gets one from `--candidate`,
            # nor a threshold that is the candidate's alone.
            system = self._system(written_candidate(today), old.threshold_of(System()))
        suite = structs.replace(today, root=root, spec=spec)
        return Setup(self.setup.role, system, suite, tree.home, tree, tree_use=TreeUse.OWN)

    def _suite_in(self, tree: CommitTree, root: Path) -> Suite | None:
        today = self.setup.suite.path
        if today.suffix != ".toml" or not today.is_relative_to(self.setup.home):
            return None
        path = tree.home / today.relative_to(self.setup.home)
        if not path.is_file():
            return None
        return load_suite(path, root=root)

    def _missing_commits(self) -> str:
        """Warns if the baseline has commits that this branch lacks, since their gains would look like regressions."""
        ahead = int(repo.git(self.setup.home, "rev-list", "--count", f"HEAD..{self.commit}") or 0)
        if not ahead:
            return ""
        return (
            f"This branch lacks {count(ahead, 'commit')} of {self.ref}, so some differences may come from there. "
            f"Merge {self.ref}, or rebase on it."
        )

    def _system(self, old: System, threshold: object) -> System:
        """That commit's candidate, with the settings that today's table adds, such as `timeout`."""
        if old.git is not None:
            raise InputError("the candidate is itself a git ref")
        default = System()
        added = {}
        for key, value in structs.asdict(self.setup.system).items():
            is_given = value != getattr(default, key)
            if is_given and key not in (*SOURCES, "name", "threshold", "shared"):
                added[key] = value
        return structs.replace(old, threshold=threshold, **added)

    def _naming_commit(self, error: InputError) -> InputError:
        cause = error.message if error.file == str(self.setup.suite.path) else error
        doubt = self.doubt()
        hint = f" Note that {doubt}." if doubt else f" {self._behind_warning}".rstrip()
        placed = self.setup.error(f"At {self.ref} ({(self.commit or '')[:7]}): {cause}{hint}")
        return CommitFails(placed.message, placed.file, placed.line)

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        if not (self.inner and self._tree):
            return None
        read = digests_of(self.inner.files())
        candidate_read = {}
        if candidate and self.setup.role == "baseline":
            candidate_read = digests_of(candidate.files())
        runs_code = self.inner.live and self.inner.endpoint() is None
        is_blind = runs_code and self.pool.kernel is not None and not self.pool.observes
        finder = CommitDoubts(self._tree, read, self.inner.file_use(), candidate_read)
        doubts = [*finder.find(self._had_errors, is_blind), *self._todays_copies(read)]
        doubts += stale_build(self._build(candidate))
        if inputs is not None:
            doubts = _not_about_a_case(doubts, read, inputs)
        if not doubts:
            return None
        name = self.setup.suite.shown(doubts[0].path).removesuffix(SQLITE_LOG)
        role = self.setup.role
        return f"the {role} at {self.ref} {doubts[0].words.format(name=name, role=role)}"

    def _todays_copies(self, read: dict[Path, str]) -> list[Doubt]:
        """They are sought again only when it has used more, since installing a package replaces this source."""
        assert self.inner and self._tree
        libraries = {path for path in self.inner.file_use()[Seen.LIBRARY] if path.name != "*"}
        shared = {path for path in read if self._tree.is_shared(path)}
        if libraries | shared != self._copies[0]:
            source = copied_from_today(self._tree.changed_files(), libraries, shared)
            found = [Doubt(source, TODAYS_COPY)] if source else []
            self._copies = libraries | shared, found
        return self._copies[1]

    def files_built(self) -> set[Path]:
        if not (self.inner and self._tree):
            return set()
        written = self.inner.file_use()[Seen.WRITTEN]
        return {self._tree.original_of(path) for path in written if self._tree.holds(path)}

    def _build(self, candidate: Source | None) -> Build | None:
        if not (self.inner and self._tree and candidate) or candidate is self:
            return None
        if candidate.caches_left_out:
            return Build(frozenset(candidate.caches_left_out), frozenset())
        theirs = digests_of(candidate.files())
        outputs = {path for path in self.files_built() if theirs.get(path) and path.is_file()}
        if outputs:
            shared = shared_by_both(candidate.setup.suite)
            outputs = {path for path in outputs if not any(map(path.is_relative_to, shared))}
        if not outputs:
            return None
        read = {self._tree.original_of(path) for path in digests_of(self.inner.files())}
        sources = {path for path in self._tree.changed_files() if path in read and path.is_file()}
        return Build(frozenset(outputs), frozenset(sources))

    @cached_property
    def _changed_at_first(self) -> set[Path]:
        """Git is asked once, and not after every save."""
        assert self._tree
        return set(self._tree.changed_files())

    def _with_unseen(self, answers: Answers, candidate: Source) -> Answers:
        """The modules that find unseen changes are imported only where there can be such a change."""
        assert self.inner and self._tree
        candidate_tree = None
        if isinstance(candidate, GitSource) and candidate.inner:
            candidate_tree = candidate._tree
            candidate = candidate.inner
        unseen: list[UnseenChange] = []
        warnings = list(answers.warnings)
        uses_packages = self.inner.uses_packages() or candidate.uses_packages() or self.setup.system.shared
        # Any changed file that the candidate does not read may state a new version of Python or Node.
        if uses_packages or not self._changed_at_first <= digests_of(candidate.files()).keys():
            from workbench.systems.dependencies import DependencyChanges

            if self._dependencies is None or self._dependencies.candidate_tree is not candidate_tree:
                self._dependencies = DependencyChanges(self._tree, candidate_tree)
            unseen += self._dependencies.unseen(self.inner, candidate, self.ref)
        if self.inner.endpoint() or self.inner.file_use()[Seen.CALLED]:
            from workbench.systems.servers import ServedFiles

            trees = [tree for tree in (self._tree, candidate_tree) if tree]
            served = ServedFiles(trees, self.inner, candidate)
            unseen += served.unseen(self.ref)
            warnings += served.warnings(self.ref)
        return structs.replace(answers, unseen=tuple(unseen), warnings=tuple(warnings))

    def _earlier_cases(self) -> Cases | None:
        from workbench.cases.load import load_cases

        if self._cases is None and self.inner:
            with suppress(InputError):
                self._cases = load_cases(
                    self._old_suite or structs.replace(self.setup.suite, root=self.inner.setup.suite.root)
                )
        return self._cases

    def check_ready(self, job: Job) -> None:
        if self.inner:
            try:
                self.inner.check_ready(job)
            except InputError as error:
                raise self._naming_commit(error) from None

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        from workbench.cases.load import with_input

        assert self.inner
        try:
            old = self.inner.setup.suite.spec.input
            if self.inner.live and old != self.setup.suite.spec.input:
                request = structs.replace(request, cases=with_input(request.cases, old))
            found = self.inner.answers(request, job)
            self._had_errors = ERROR in found and found[ERROR].count() > 0
            return found
        except InputError as error:
            raise self._naming_commit(error) from None
        finally:
            self.remarks = structs.replace(self.inner.remarks, warnings=list(self.inner.remarks.warnings))
            if self._behind_warning:
                self.remarks.warnings.append(self._behind_warning)

    def report(self, frame: pl.DataFrame, request: Request, candidate: Source | None) -> Answers:
        answers = structs.replace(
            super().report(frame, request, candidate),
            shipped=self._shipped,
            earlier_cases=self._earlier_cases,
            build=self._build(candidate),
        )
        if self.setup.role != "baseline" or candidate is None:
            return answers
        return self._with_unseen(answers, candidate)

    @property
    def root(self) -> Path:
        assert self.inner
        return self.inner.root

    @property
    def remote(self) -> bool:
        return bool(self.inner and self.inner.remote)

    def files_given(self) -> dict[Path, str]:
        return self.inner.files_given() if self.inner else {}

    def all_that_it_saw(self) -> object | None:
        return self.inner.all_that_it_saw() if self.inner else None

    def endpoint(self) -> LiveSource | None:
        return self.inner.endpoint() if self.inner else None

    def _stamps(self) -> dict[Path, Stamp]:
        return {folder: stamp_of(str(folder)) for folder in repo.ref_folders(self.setup.suite.root)}

    def changed(self) -> Path | None:
        path = self.inner.changed() if self.inner else None
        if path:
            return path
        if all(stamp_of(str(folder)) == stamp for folder, stamp in self._ref_stamps.items()):
            return None
        stamps = self._stamps()
        if repo.commit_of(self.setup.suite.root, self.ref) != self.commit:
            return Path(self.ref)
        self._ref_stamps = stamps
        return None

    def folders(self) -> set[Path]:
        folders = set(self._ref_stamps)
        if self.inner:
            folders |= self.inner.folders()
        return folders

    @property
    def columns(self) -> dict[str, str]:
        return self.inner.columns if self.inner else {}

    def identity(self) -> Identity:
        assert self.inner
        found = self.inner.identity()
        system = self.setup.system
        threshold = found.threshold if system.threshold is None else system.threshold
        name = system.name or self.inner.setup.system.name or self.inner.remarks.version or self.ref
        return structs.replace(found, name=name, kind="git", commit=self.commit, threshold=threshold)

    def close(self) -> None:
        if self.inner:
            self.inner.close()
        if self._tree:
            self._tree.close()
