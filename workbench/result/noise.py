"""How much a system differs from itself, as a plain value. It holds no veiled text."""

from msgspec import Struct


class VaryingCase(Struct, frozen=True):
    id: str
    split: str | None
    flipped: bool
    """Whether it passed in one run and failed in the other. Otherwise only its answer differs."""
    first: str
    second: str
    text: str | None
    """None for a veiled case."""


class NoisyBound(Struct, frozen=True):
    line: str
    bound: str
    """Its key, such as `max_drop`."""
    value: float
    noise: float
    """How far the figure may move between two runs of the same system: two standard deviations."""
    tighter: bool
    """Whether noise alone may decide if the line holds."""


class Noise(Struct, frozen=True, kw_only=True):
    format: int = 1
    role: str
    system: str
    cases: int
    flipped: int
    changed: int
    """The cases whose answer differs although they pass, or fail, both times."""
    varying: list[VaryingCase]
    """The first of those cases: flipped ones first, and among them the readable ones."""
    bounds: list[NoisyBound]
