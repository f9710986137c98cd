"""What every entry of the ledger has. docs/formats.md describes each kind."""

import os
from datetime import UTC, datetime

from msgspec import Struct, field

LEDGER_FORMAT = 1


class BaseEntry(Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    format: int = LEDGER_FORMAT
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))

    @property
    def title(self) -> str:
        """The kind of entry, in a word or two."""
        return type(self).__name__.lower()

    @property
    def summary(self) -> str:
        """What happened, in a line, for the log and the History pane. It quotes no case."""
        return ""
