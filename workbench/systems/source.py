"""The base class of all sources of answers. It imports no Polars, so that a system can start while Polars loads."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.storage import decode
from workbench.base.tracked_files import TrackedFiles, digests_of, fingerprint
from workbench.base.words import column_key
from workbench.suite.model import shown_from
from workbench.systems.answers import Build, Identity, ShippedScoring, Summary
from workbench.systems.cost import NeedsApproval as NeedsApproval
from workbench.systems.file_use import FileUse
from workbench.systems.job import Cancelled as Cancelled
from workbench.systems.job import Job as Job
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request
from workbench.systems.setup import Setup

if TYPE_CHECKING:
    import polars as pl

    from workbench.cases.model import Cases
    from workbench.systems.live import LiveSource


class Source:
    """One running system. It is replaced when its settings or its files change."""

    live = False
    """Whether it can be asked about any input. Recorded answers cannot."""

    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        self.setup, self.pool = setup, pool
        self.tracked = TrackedFiles(setup.suite.root)
        self.use = FileUse()
        self.started = False
        self.parts: list[Source] = []
        """The sources that it is made of, such as a chat endpoint and its retriever."""
        self.version: str | None = None
        self.shipped: ShippedScoring | None = None
        """It is known only for a commit, and for answers that `workbench baseline` recorded."""
        self.other_fields: set[str] = set()
        """Fields of its answers that the suite does not read."""
        self.warnings: list[str] = []
        self.printed = ""
        """What the system printed before it was given a veiled case."""
        self.calls = 0
        """The paid calls that its last answers would take, if asked afresh."""
        self.pace = 0.0
        """Seconds per call, or 0 if that is not known."""
        self.summary: Summary | None = None

    @property
    def remote(self) -> bool:
        """Whether asking it sends cases off this machine. It must have been started."""
        return self.setup.system.remote

    def key(self, setup: Setup) -> object:
        """The parts of a set-up that can change the answers. The answers are kept while these stay equal."""
        system = structs.replace(setup.system, threshold=None, name=None)
        return system, setup.fields, setup.suite.root, setup.fixed_inputs

    def reuse_for(self, setup: Setup) -> bool:
        """Switches to a newer set-up if the answers so far are valid under it, and says whether it did."""
        if not self.started or self.key(setup) != self.key(self.setup):
            return False
        self.setup = setup
        return True

    def text_of(self, name: str, *key: str) -> str:
        """Reads a file that is sent to the system, such as a prompt. The file is watched from now on."""
        try:
            text = decode(self.tracked.read(name, limits.ANSWER_BYTES), name).replace("\r\n", "\n").strip()
        except InputError as error:
            raise self.setup.error(str(error), *key) from None
        if not text:
            raise self.setup.error(f"{name} is empty.", *key)
        return text

    def start(self) -> None:
        """Begins the slow work that needs no cases, such as loading code, and does not wait for it."""

    def check_ready(self, job: Job) -> None:
        """Raises now any error that would stop it later, so that no other system is paid in vain."""
        for part in self.parts:
            part.check_ready(job)

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        """One row for each attempt at each case, in the cases' order: `PRESENT`, and the columns of `answer_rows`."""
        raise NotImplementedError

    def interpreted(self, answers: pl.DataFrame, cases: Cases) -> pl.DataFrame:
        """What `answers` makes of the raw answers. Whoever calls the system directly must apply it too."""
        return answers

    def doubt(self, inputs: pl.Series | None = None, candidate: Source | None = None) -> str | None:
        """Why its answers to `inputs` may not be those of the system that the suite names."""
        tree = self.setup.tree
        for path in tree.bypassed(digests_of(self.files()), self.file_use()) if tree else ():
            name = shown_from(self.setup.working_root, path)
            return f"the {self.setup.role} read today's {name} from the working tree. Use a relative path"
        return None

    def build(self, candidate: Source | None) -> Build | None:
        """For a baseline from git: what it built from its sources, where the candidate used a ready file."""
        return None

    def earlier_cases(self) -> Cases | None:
        """For a system from git, the cases as that commit has them."""
        return None

    def files(self) -> list[TrackedFiles]:
        return [self.tracked, *(part.tracked for part in self.parts)]

    def file_use(self) -> FileUse:
        return FileUse.merged([self.use, *(part.use for part in self.parts)]) if self.parts else self.use

    def files_given(self) -> dict[Path, str]:
        """The digest of each file to search for the holdout: it read the real bytes, and did not create the file."""
        given = {path: digest for path, digest in digests_of([self.tracked]).items() if digest}
        for part in self.parts:
            given |= part.files_given()
        return given

    def all_that_it_saw(self) -> object | None:
        """Equal for two systems whose answers so far can differ only by chance. None where that cannot be known."""
        return None

    def endpoint(self) -> LiveSource | None:
        """The part of it that calls an endpoint. All that this part sends is known before it is asked."""
        return self.parts[0].endpoint() if self.parts else None

    def changed(self) -> Path | None:
        return self.tracked.changed() or next(filter(None, (part.changed() for part in self.parts)), None)

    def drop_stale(self) -> None:
        """Replaces an outdated part, if that can be done without losing the other answers."""

    def folders(self) -> set[Path]:
        return {folder for tracked in self.files() for folder in tracked.folders()}

    @property
    def columns(self) -> dict[str, str]:
        """The fields that answers hold under other names."""
        return {column_key(field): name for field, name in self.setup.system.columns.items()}

    def identity(self) -> Identity:
        system = self.setup.system
        target = getattr(system, system.kind) or sorted(system.columns.items())
        name = system.name or self.version or scrubbed(" ".join(system.command or ()))
        name = name or (target if isinstance(target, str) else self.setup.role)
        mark = fingerprint(repr(target), self.tracked.fingerprint())
        return Identity(name, system.kind, mark, self.tracked.digests(), self.setup.suite.spec.threshold_of(system))

    def close(self) -> None:
        """Ends its processes."""
        for part in self.parts:
            part.close()
