"""The one error that users see: a place, a cause and what to do."""

from collections.abc import Iterable


class InputError(Exception):
    """Bad input or bad usage. Commands exit 2 with it, and the screen shows it over the last good result."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        self.message, self.file, self.line = message, file, line
        place = f"{file}:{line}" if file and line else file
        super().__init__(f"{place}: {message}" if place else message)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name."""
    from difflib import get_close_matches

    names = sorted(set(known))
    if close := get_close_matches(word.lower(), names, n=1, cutoff=0.6):
        return f" Did you mean {close[0]!r}?"
    return f" Choose from: {', '.join(names)}." if 0 < len(names) <= 30 else ""
