"""Walking JSON text, with the place of each value and of each fault."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.cases.formats.values import TOO_DEEP

_GAP = re.compile(r"(?:[\s,\ufeff]+|(?:#|//)[^\n]*)*+")
_COLON = re.compile(r"\s*:\s*")


class Repeated(Exception):
    """A key that one object gives two values."""


def object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        found = {}
        for key, value in pairs:
            if found.get(key) is None:
                found[key] = value
            elif value is not None and value != found[key]:
                raise Repeated(key)
    return found


_scan = json.JSONDecoder(object_pairs_hook=object_of, strict=True).raw_decode


def line_at(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1


def lines_at(text: str, places: list[int]) -> list[int]:
    """The line of each place, for places in order."""
    return list(accumulate((text.count("\n", *span) for span in pairwise([0, *places])), initial=1))[1:]


def skip(text: str, at: int) -> int:
    """Past spaces, commas and comments."""
    return gap.end() if (gap := _GAP.match(text, at)) else at


def value_at(text: str, at: int, name: str) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    try:
        return _scan(text, at)
    except json.JSONDecodeError as error:
        # A row that is left open shows only on the next line.
        place = len(text[: error.pos].rstrip()) - 1 if text[error.pos : error.pos + 1] in ("", "{") else error.pos
        column = place - text.rfind("\n", 0, place)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"this is not valid JSON: {cause[0].lower()}{cause[1:]} at column {column}"
        raise InputError(message, name, line_at(text, max(place, at))) from None
    except Repeated as error:
        if text.startswith("[", at):
            for _ in items(text, at + 1, name):
                pass
        message = f"the key {one_line(error.args[0], 60)!r} appears twice in one object, with different values"
        raise InputError(message, name, line_at(text, at)) from None
    except RecursionError:
        raise InputError(TOO_DEEP, name, line_at(text, at)) from None
    except ValueError:
        raise InputError("a number has too many digits. Put it in quotes.", name, line_at(text, at)) from None


def items(text: str, at: int, name: str) -> Iterator[tuple[Any, int, int]]:
    """Values that follow each other, with the start and end of each, up to a closing bracket or the end."""
    while (at := skip(text, at)) < len(text) and text[at] != "]":
        value, end = value_at(text, at, name)
        yield value, at, end
        at = end


def members(text: str, at: int, name: str) -> Iterator[tuple[str, int, int, int]]:
    """Each key of the valid object at `at`, with where the key starts and where its value starts and ends."""
    at += 1
    while text[at := skip(text, at)] != "}":
        key, end = value_at(text, at, name)
        start = colon.end() if (colon := _COLON.match(text, end)) else end
        end = value_at(text, start, name)[1]
        yield key, at, start, end
        at = end
