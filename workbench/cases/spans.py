"""Places in a text, as other tools count them. Ours count Unicode characters, as Python's slices do.

A tool that runs in a browser counts an emoji as two (UTF-16), and may count CRLF as one.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

Place = tuple[int, int]
_CHARACTER_OR_CRLF = re.compile(r"\r\n|.", re.DOTALL)


class Span(Struct, frozen=True):
    start: int
    end: int
    text: str | None = None
    """The words that it covers, if the file stores them."""


def places_of(spans: Sequence[Span], text: str, *, counts_utf16: bool = False) -> list[Place] | None:
    """The places of one text's spans, in our way of counting. `counts_utf16` says how their tool counts.

    Stored words show which way was used. Without them the tool's way is taken, unless only another keeps words whole.
    None if no way of counting makes the spans cover their words.
    """
    if text.isascii() and "\r" not in text:
        readings = [[(span.start, span.end) for span in spans]]
    else:
        readings = list(_readings(spans, text, counts_utf16))
    possible = [places for places in readings if _cover_their_words(text, spans, places)]
    if not possible:
        return None
    if len(possible) > 1:
        for places in possible:
            if all(_keeps_words_whole(text, place) for place in places):
                return places
    return possible[0]


def _readings(spans: Sequence[Span], text: str, counts_utf16: bool) -> Iterator[list[Place]]:
    """The places under each way of counting that can give them, the tool's own way first."""
    for pieces in (list(text), _CHARACTER_OR_CRLF.findall(text)):
        for utf16 in (counts_utf16, not counts_utf16):
            ours = _our_places(pieces, utf16)
            if all(span.start in ours and span.end in ours for span in spans):
                yield [(ours[span.start], ours[span.end]) for span in spans]
    # A span that runs past the end fits no way of counting, and stays as it is.
    yield [(span.start, span.end) for span in spans]


def _our_places(pieces: list[str], utf16: bool) -> dict[int, int]:
    """Our place for each place of a tool that counts these pieces of a text."""
    places = {0: 0}
    ours = theirs = 0
    for piece in pieces:
        counts_twice = utf16 and ord(piece[0]) > 0xFFFF
        theirs += 2 if counts_twice else 1
        ours += len(piece)
        places[theirs] = ours
    return places


def _cover_their_words(text: str, spans: Sequence[Span], places: list[Place]) -> bool:
    for span, (start, end) in zip(spans, places, strict=True):
        if span.text is not None and _letters(text[start:end]) != _letters(span.text):
            return False
    return True


def _letters(words: str) -> str:
    """Tools change the spaces in a span's words, and Label Studio writes a line break in them as `\\n`."""
    return "".join(words.replace("\\n", "").split()).casefold()


def _keeps_words_whole(text: str, place: Place) -> bool:
    start, end = place
    covered = text[start:end]
    if covered != covered.strip():
        return False
    return not _is_inside_word(text, start) and not _is_inside_word(text, end)


def _is_inside_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and text[at - 1 : at + 1].isalnum()
