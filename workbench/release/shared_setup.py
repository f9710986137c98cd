"""Setting a system up so that one round of answers serves two gates."""

from msgspec import structs

from workbench.suite.model import Spec
from workbench.systems.source import Setup


class SharedSetup(Setup, frozen=True):
    """It gathers whatever either gate reads from an answer."""

    specs: tuple[Spec, ...] = ()

    def _each(self) -> list[Setup]:
        return [Setup(self.role, self.system, structs.replace(self.suite, spec=spec), self.home) for spec in self.specs]

    @property
    def fields(self) -> list[str]:
        return sorted({name for setup in self._each() for name in setup.fields})

    @property
    def timed(self) -> bool:
        return any(setup.timed for setup in self._each())


def shared(setup: Setup, old: Spec, now: Spec) -> Setup:
    # A suite with no `also` must still be told of fields that it leaves unread. A git system makes its own set-up.
    if setup.system.git or (now.also is None and old.also):
        return setup
    return SharedSetup(**structs.asdict(setup), specs=(old, now))
