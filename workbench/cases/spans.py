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
    readings = [places for places in readings if all(map(_covers, [text] * len(spans), spans, places))]
    if not readings:
        return None
    whole_words = (places for places in readings if all(_keeps_words_whole(text, place) for place in places))
    return next(whole_words, readings[0]) if len(readings) > 1 else readings[0]


def _readings(spans: Sequence[Span], text: str, counts_utf16: bool) -> Iterator[list[Place]]:
    """The places under each way of counting that can give them, the tool's own way first."""
    for pieces in (list(text), _CHARACTER_OR_CRLF.findall(text)):
        for utf16 in (counts_utf16, not counts_utf16):
            ours, theirs, at = {0: 0}, 0, 0
            for piece in pieces:
                theirs += 2 if utf16 and ord(piece[0]) > 0xFFFF else 1
                at += len(piece)
                ours[theirs] = at
            if all(span.start in ours and span.end in ours for span in spans):
                yield [(ours[span.start], ours[span.end]) for span in spans]
    # A span that runs past the end fits no way of counting, and stays as it is.
    yield [(span.start, span.end) for span in spans]


def _covers(text: str, span: Span, place: Place) -> bool:
    return span.text is None or _letters(text[place[0] : place[1]]) == _letters(span.text)


def _letters(words: str) -> str:
    """Tools change the spaces in a span's words, and Label Studio writes a line break in them as `\\n`."""
    return "".join(words.replace("\\n", "").split()).casefold()


def _keeps_words_whole(text: str, place: Place) -> bool:
    covered = text[place[0] : place[1]]
    cuts_a_word = any(0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in place)
    return covered == covered.strip() and not cuts_a_word
