"""All that is needed to start one system, and where it runs."""

from __future__ import annotations

from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.suite.field import ONE_LABEL
from workbench.suite.model import Suite
from workbench.suite.system import System
from workbench.systems.worker.answer_rows import BARE

if TYPE_CHECKING:
    from workbench.systems.tree import Tree


class TreeUse(Enum):
    """How a system uses the tree that it runs in."""

    SHARED = auto()
    """Somebody else has prepared the tree, and the system leaves it as it is."""
    OWN = auto()
    """Nothing else reads the tree, so the holdout may be taken out of the case files there."""
    VARIANT = auto()
    """The system is asked once and then ends, so nobody needs the digests of its files, or the state that it keeps."""


class Setup(Struct, frozen=True):
    """All that is needed to start one system."""

    role: str
    system: System
    suite: Suite
    home: Path
    """The folder whose files count as the project's: the repository, or else the project root."""
    tree: Tree | None = None
    """Set for a system that runs in a copy of the project. `home` and the suite's root are then in that copy."""
    adapter: str | None = None
    """Set for a judge, a check or a retriever: a key of `worker.adapters.ADAPTERS`."""
    fixed_inputs: dict[str, Any] = {}
    """What the system is sent with every input, such as a judge's rubric."""
    suite_key: tuple[str | int, ...] = ()
    """Where the suite file defines the system, if not in the table of its role."""
    tree_use: TreeUse = TreeUse.SHARED

    def moved_to(self, tree: Tree) -> Setup:
        """The same system, as it would run in a tree."""
        suite = structs.replace(self.suite, root=tree.copy_of(self.suite.root))
        return structs.replace(self, suite=suite, home=tree.home, tree=tree)

    @property
    def is_variant(self) -> bool:
        return self.tree_use is TreeUse.VARIANT

    @property
    def project(self) -> Path:
        """The top of the working tree."""
        return self.tree.project if self.tree else self.home

    @property
    def working_root(self) -> Path:
        """The project root in the working tree, which holds the virtual environments and the answer store."""
        return self.tree.original_of(self.suite.root) if self.tree else self.suite.root

    @property
    def fields(self) -> list[str]:
        """The keys of the fields that are read from an answer."""
        own = ("label", "score", "output", "trace", "tokens", "tokens_in", "tokens_out")
        names = [*own, *self.suite.spec.graded, *self.system.columns.values()]
        if self.takes_lists:
            names.append(BARE)
        return sorted({column_key(name) for name in names if name})

    @property
    def takes_lists(self) -> bool:
        """Whether a list, or a table of entities, may be a whole answer."""
        spec = self.suite.spec
        return self.adapter is None and spec.kinds.get(column_key(spec.label or ""), ONE_LABEL).takes_lists

    @property
    def timed(self) -> bool:
        return any(line.timed for line in self.suite.spec.line)

    def error(self, message: str, *key: str) -> InputError:
        table = self.suite_key or (self.role,)
        key = key or (self.system.kind,)
        return self.suite.error(message, *table, *key)
