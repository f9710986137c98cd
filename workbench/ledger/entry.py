"""The fields that all ledger entries share. docs/formats.md describes each kind of entry."""

import os
from datetime import UTC, datetime

from msgspec import Struct, field

LEDGER_FORMAT = 1


class BaseEntry(Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    """An entry is stored under its class name, so give a class a `tag` before you rename it."""

    format: int = LEDGER_FORMAT
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    at: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="microseconds"))

    @property
    def title(self) -> str:
        return str(self.__struct_config__.tag).replace("_", " ")

    @property
    def summary(self) -> str:
        """One line for `workbench log` and the History pane. It must not quote a case."""
        return ""
