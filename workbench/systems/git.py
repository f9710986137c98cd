"""`git = "REF"`: the candidate as that commit had it, run on today's cases."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from workbench.base import repo
from workbench.base.errors import InputError
from workbench.base.stamps import SQLITE_LOG, Stamp, stamp_of
from workbench.base.words import count
from workbench.suite.load import load_suite, written_candidate
from workbench.suite.model import Suite
from workbench.suite.system import SOURCES, System
from workbench.systems.checkout import Checkout
from workbench.systems.process import WorkerPool
from workbench.systems.source import Identity, Job, Request, Setup, ShippedScoring, Source, digests_of

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases

_COMMIT_IT = "Commit that file and read it by a relative path"


class CommitFails(InputError):
    """The system of an earlier commit does not run."""


class GitSource(Source):
    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        self.ref = setup.system.git or ""
        self.commit: str | None = None
        self.inner: Source | None = None
        self._checkout: Checkout | None = None
        self._then: Suite | None = None
        """The suite as that commit has it, if it does."""
        self._cases: Cases | None = None
        self._behind = ""
        self._refs: dict[Path, Stamp] = {}

    def key(self, setup: Setup) -> object:
        spec = setup.suite.spec
        borrowed = None if self._then else (written_candidate(setup.suite), spec.score)
        return super().key(setup), setup.timed, borrowed, spec.score and spec.score.positive

    def start(self) -> None:
        from workbench.systems.kinds import source_for

        if self.inner:
            return
        suite = self.setup.suite
        self._refs = self._stamps()
        with suite.at(self.setup.role, "git"):
            self.commit = repo.resolve(suite.root, self.ref)
            self._checkout = Checkout(self.setup.home, self.commit)
        self._checkout.share(suite.root, self.setup.system.shared)
        self._behind, tree = self._missing_commits(), self._checkout.tree
        root = tree / suite.root.relative_to(self.setup.home)
        path = tree / suite.path.relative_to(self.setup.home) if suite.path.is_relative_to(self.setup.home) else tree
        root.mkdir(parents=True, exist_ok=True)
        try:
            self._then = load_suite(path, root=root) if path.suffix == ".toml" and path.is_file() else None
            then = self._then or structs.replace(suite, root=root)
            # Today's suite says what is read from its answers, and that commit's says how it is called.
            spec = structs.replace(suite.spec, input=then.spec.input, cases=then.spec.cases)
            score, own_threshold = then.spec.score, self.setup.system.threshold is not None
            if self.setup.role == "baseline" and (score or not own_threshold):
                self.shipped = ShippedScoring(score.positive, score.fallback) if score else ShippedScoring()
                spec = structs.replace(spec, score=score)
            # A commit without the suite gets the candidate in today's file. It never gets one from `--candidate`,
            # nor a threshold that is the candidate's alone.
            table = then.spec.candidate if self._then else written_candidate(suite)
            system = self._system(table, then.spec.threshold_of(table if self._then else System()))
            exported = structs.replace(suite, root=root, spec=spec)
            setup = Setup(self.setup.role, system, exported, tree, self.setup.home, strict=False)
            self.inner = source_for(setup, self.pool)
            self.live = self.inner.live
            self.inner.start()
        except InputError as error:
            raise self._dated(error) from None

    def _missing_commits(self) -> str:
        """A warning where the baseline has moved on, since its gains would read as this branch's regressions."""
        if self.setup.role != "baseline":
            return ""
        ahead = int(repo.git(self.setup.home, "rev-list", "--count", f"HEAD..{self.commit}") or 0)
        if not ahead:
            return ""
        return (
            f"This branch lacks {count(ahead, 'commit')} of {self.ref}, so some differences may come from there. "
            f"Merge {self.ref}, or rebase on it."
        )

    def _system(self, then: System, threshold: object) -> System:
        """That commit's candidate, with whatever else today's table says about running it."""
        if then.git is not None:
            raise InputError("the candidate is itself a git ref")
        mine, plain = self.setup.system, System()
        said = {key: value for key, value in structs.asdict(mine).items() if value != getattr(plain, key)}
        kept = {key: value for key, value in said.items() if key not in (*SOURCES, "name", "threshold", "shared")}
        return structs.replace(then, threshold=threshold, **kept)

    def _dated(self, error: InputError) -> InputError:
        cause = error.message if error.file == str(self.setup.suite.path) else error
        doubt = self.doubt()
        hint = f" Note that {doubt}." if doubt else f" {self._behind}".rstrip()
        placed = self.setup.error(f"At {self.ref} ({(self.commit or '')[:7]}): {cause}{hint}")
        return CommitFails(placed.message, placed.file, placed.line)

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        if not (self.inner and self._checkout):
            return None
        read = digests_of(self.inner.files())
        candidate_read = digests_of(candidate.files()) if candidate and self.setup.role == "baseline" else {}
        faults = dict(self._checkout.faults(read, candidate_read))
        if inputs is not None and (found := [path.name for path in faults if path in read and path.suffix]):
            # A file that a case names, such as its picture, is part of that case and not of the system.
            named = set(inputs.str.extract_many(found, overlapping=True).explode())
            faults = {path: words for path, words in faults.items() if path not in read or path.name not in named}
        for path, words in faults.items():
            name, role = self.setup.suite.shown(path).removesuffix(SQLITE_LOG), self.setup.role
            remedy = "Run `git lfs fetch --all`" if repo.is_lfs_pointer(self._checkout.then(path)) else _COMMIT_IT
            return (
                f"the {role} at {self.ref} {words.format(name)}. {remedy}, or if it is the same for both systems, "
                f'add shared = ["{name}"] under [{role}]'
            )
        return None

    def earlier_cases(self) -> Cases | None:
        from workbench.cases.load import load_cases

        if self._cases is None and self.inner:
            with suppress(InputError):
                self._cases = load_cases(
                    self._then or structs.replace(self.setup.suite, root=self.inner.setup.suite.root)
                )
        return self._cases

    def check_ready(self, job: Job) -> None:
        if self.inner:
            try:
                self.inner.check_ready(job)
            except InputError as error:
                raise self._dated(error) from None

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        from workbench.cases.load import with_input

        self.start()
        assert self.inner
        try:
            if self.inner.live and (then := self.inner.setup.suite.spec.input) != self.setup.suite.spec.input:
                request = structs.replace(request, cases=with_input(request.cases, then))
            return self.inner.answers(request, job)
        except InputError as error:
            raise self._dated(error) from None
        finally:
            self.printed, self.warnings = self.inner.printed, [*self.inner.warnings, *filter(None, [self._behind])]
            self.calls, self.other_fields = self.inner.calls, self.inner.other_fields

    @property
    def remote(self) -> bool:
        self.start()
        return bool(self.inner and self.inner.remote)

    def _stamps(self) -> dict[Path, Stamp]:
        return {folder: stamp_of(str(folder)) for folder in repo.ref_folders(self.setup.suite.root)}

    def changed(self) -> Path | None:
        if self.inner and (path := self.inner.changed()):
            return path
        if all(stamp_of(str(folder)) == stamp for folder, stamp in self._refs.items()):
            return None
        stamps = self._stamps()
        if repo.commit_of(self.setup.suite.root, self.ref) != self.commit:
            return Path(self.ref)
        self._refs = stamps
        return None

    def folders(self) -> set[Path]:
        return set(self._refs) | (self.inner.folders() if self.inner else set())

    @property
    def columns(self) -> dict[str, str]:
        return self.inner.columns if self.inner else {}

    def identity(self) -> Identity:
        assert self.inner
        found, system = self.inner.identity(), self.setup.system
        threshold = found.threshold if system.threshold is None else system.threshold
        name = system.name or self.inner.setup.system.name or self.inner.version or self.ref
        return structs.replace(found, name=name, kind="git", commit=self.commit, threshold=threshold)

    def close(self) -> None:
        if self.inner:
            self.inner.close()
        if self._checkout:
            self._checkout.close()
