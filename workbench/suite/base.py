"""What every table of the suite file shares."""

from typing import Literal

from msgspec import Meta, Struct

Undecided = Literal["NEEDS-OWNER"]
NEEDS_OWNER: Undecided = "NEEDS-OWNER"


class SuiteTable(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the suite file. Each key's description becomes help in the JSON Schema."""


def doc(text: str) -> Meta:
    return Meta(description=text)


def listed(value: str | tuple[str, ...] | None) -> tuple[str, ...]:
    """The value of a key that takes one name or several, always as a tuple."""
    if value is None:
        return ()
    if isinstance(value, str):
        return (value,)
    return value
