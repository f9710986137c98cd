"""The base class of all sources of answers. It imports no Polars, so that a system can start while Polars loads."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field, structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.storage import decode
from workbench.base.tracked_files import digests_of, fingerprint
from workbench.base.words import column_key
from workbench.suite.model import shown_from
from workbench.systems.answers import Answers, Identity
from workbench.systems.file_reader import FileReader
from workbench.systems.job import Job
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request
from workbench.systems.setup import Setup
from workbench.systems.worker.notes import Seen
from workbench.systems.worker_setup import interpreter_of

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases
    from workbench.systems.live import LiveSource
    from workbench.systems.python import PythonSource


class Remarks(Struct):
    """What has been learnt about a system by asking it, besides its answers."""

    version: str | None = None
    """The name that the system gives itself."""
    other_fields: set[str] = field(default_factory=set)
    """Fields of its answers that the suite does not read."""
    warnings: list[str] = field(default_factory=list)
    printed: str = ""
    """What the system printed before it was given a veiled case."""
    calls: int = 0
    """The paid calls that its last answers would take, if asked afresh."""
    pace: float = 0.0
    """Seconds per call, or 0 if that is not known."""


class Source(FileReader):
    """One running system. It is replaced when its settings or its files change.

    A `LiveSource` calls code or an endpoint. `RecordedSource` and `SummarySource` read a file. `GitSource` and
    `ContextSource` pass their requests on to another source.
    """

    live = False
    """Whether it can be asked about any input. Recorded answers cannot."""

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup.suite.root)
        self.setup = setup
        self.pool = pool
        self.remarks = Remarks()
        self.caches_left_out: set[Path] = set()

    # Starting and ending

    def start(self) -> None:
        """Begins the slow work that needs no cases, such as loading code, and does not wait for it."""

    def check_ready(self, job: Job) -> None:
        """Raises now any error that would stop it later, so that no other system is paid in vain."""

    def key(self, setup: Setup) -> object:
        """The parts of a set-up that can change the answers. The answers are kept while these stay equal."""
        system = structs.replace(setup.system, threshold=None, name=None)
        return system, setup.fields, setup.suite.root, setup.fixed_inputs

    def reuse_for(self, setup: Setup) -> bool:
        """Switches to a newer set-up if the answers so far are valid under it, and says whether it did."""
        if self.key(setup) != self.key(self.setup):
            return False
        self.setup = setup
        return True

    def drop_stale(self) -> None:
        """Replaces an outdated part, if that can be done without losing the other answers."""

    def close(self) -> None:
        """Ends its processes."""

    def text_of(self, name: str, *key: str) -> str:
        """Reads a file that is sent to the system, such as a prompt. The file is watched from now on."""
        try:
            data = self.tracked.read(name, limits.ANSWER_BYTES)
            text = decode(data, name).replace("\r\n", "\n").strip()
        except InputError as error:
            raise self.setup.error(str(error), *key) from None
        if not text:
            raise self.setup.error(f"{name} is empty.", *key)
        path = os.path.normpath(self.setup.suite.root / name)
        self.use[Seen.READ].add(Path(path))
        return text

    # Asking

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        """One row for each attempt at each case, in the cases' order: `PRESENT`, and the columns of `answer_rows`."""
        raise NotImplementedError

    def answers_once(self, cases: Cases, rows: pl.Series, attempts: int, job: Job) -> pl.DataFrame:
        """The answers to some rows, for a caller that will neither ask again nor read what the system prints."""
        import polars as pl

        everything = pl.repeat(True, len(rows), eager=True)
        request = Request(cases.at(rows), wanted=everything, veiled=everything, attempts=attempts)
        return self.answers(request, job)

    def files_built(self) -> set[Path]:
        """The files and folders that it made in a commit's tree, by their paths in the working tree."""
        return set()

    def leave_out_caches(self, built: Collection[Path]) -> bool:
        """If it has found some of these files ready, it drops its answers and returns True. It then runs without."""
        return False

    def report(self, frame: pl.DataFrame, request: Request, candidate: Source | None) -> Answers:
        """Its answers, together with all that the later steps need to know about it."""
        return Answers(
            role=self.setup.role,
            identity=self.identity(),
            frame=frame,
            columns=self.columns,
            live=self.live,
            other_fields=frozenset(self.remarks.other_fields),
            warnings=tuple(self.remarks.warnings),
            printed=self.remarks.printed,
            calls=self.remarks.calls,
            pace=self.remarks.pace,
            doubt=self.doubt(request.cases.inputs, candidate),
            files_given=self.files_given(),
        )

    # Which system it is

    @property
    def remote(self) -> bool:
        """Whether asking it sends cases off this machine. It must have been started."""
        return self.setup.system.remote

    @property
    def root(self) -> Path:
        """The folder that it runs in. It must have been started."""
        return self.setup.suite.root

    @property
    def columns(self) -> dict[str, str]:
        """The fields that answers hold under other names."""
        return {column_key(field): name for field, name in self.setup.system.columns.items()}

    def endpoint(self) -> LiveSource | None:
        """The part of it that calls an endpoint. All that this part sends is known before it is asked."""
        return None

    def code(self) -> list[PythonSource]:
        """The parts of it that run the user's code. A commit's code is left out, since no edit can change it."""
        return []

    def preloaded(self) -> set[str]:
        """The installed modules that its code imports, and that a spare worker may have imported unseen."""
        modules: set[str] = set()
        for part in self.code():
            names = self.pool.libraries(interpreter_of(part.setup), part.setup.role)
            modules.update(name.partition(".")[0] for name in names)
        return modules - sys.stdlib_module_names

    def uses_packages(self) -> bool:
        """Whether it has loaded an installed package, or tried to import one that is missing, or may have."""
        if self.setup.system.command and not self.pool.observes:
            return True
        # A `*` stands for a folder of packages, which Python has whether or not it loads any.
        use = self.file_use()
        libraries = use[Seen.LIBRARY] | use[Seen.NODE_PACKAGE]
        if any(path.name != "*" for path in libraries) or self.preloaded():
            return True
        missing = [path for path, digest in digests_of(self.files()).items() if not digest]
        modules = {path.stem for path in missing if path.suffix == ".py"}
        return bool(modules - sys.stdlib_module_names - {"__init__"})

    def identity(self) -> Identity:
        system = self.setup.system
        target = getattr(system, system.kind) or sorted(system.columns.items())
        name = system.name or self.remarks.version or scrubbed(" ".join(system.command or ()))
        if not name:
            name = target if isinstance(target, str) else self.setup.role
        return Identity(
            name=name,
            kind=system.kind,
            fingerprint=fingerprint(repr(target), self.tracked.fingerprint()),
            files=self.tracked.digests(),
            threshold=self.setup.suite.spec.threshold_of(system),
        )

    def all_that_it_saw(self) -> object | None:
        """Equal for two systems whose answers so far can differ only by chance. None where that cannot be known."""
        return None

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        """Why its answers to `inputs` may not be those of the system that the suite names."""
        tree = self.setup.tree
        if tree is None:
            return None
        for path in tree.bypassed(digests_of(self.files()), self.file_use()):
            name = shown_from(self.setup.working_root, path)
            return f"the {self.setup.role} read today's {name} from the working tree. Use a relative path"
        return None
