"""Errors as users see them: a file and line, a cause and a remedy."""

from __future__ import annotations

from collections.abc import Iterable

from .secrets import masked


class InputError(Exception):
    """Bad input or bad usage. Commands exit 2 with it, and the screen shows it over the last good result."""

    verdict = "error"
    """The verdict that a gate reports when this error stops it."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        message = masked(message)
        self.message = message
        self.file = file
        self.line = line
        if file and line:
            message = f"{file}:{line}: {message}"
        elif file:
            message = f"{file}: {message}"
        super().__init__(message)


class NoCases(InputError):
    """The suite's files hold no case yet."""


class NoCandidate(InputError):
    """The suite has no candidate yet."""

    verdict = "undecided"


class NeedsOption(InputError):
    """A file cannot be read without an option, such as `encoding`. `init` prompts for that option."""

    def __init__(
        self, message: str, file: str, line: int | None = None, *, option: str, proposal: str | None = None
    ) -> None:
        super().__init__(message, file, line)
        self.option = option
        self.proposal = proposal


def closest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    matches = get_close_matches(word.lower(), known, n=1, cutoff=0.6)
    return matches[0] if matches else None


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name."""
    names = sorted(set(known))
    close = closest(word, names)
    if close:
        return f" Did you mean {close!r}?"
    # Long names are not listed, since a file without a header has a case's text in their place.
    short = all(len(name) <= 30 and name.count("_") < 4 for name in names)
    if short and 0 < len(names) <= 30:
        return f" Choose from: {', '.join(names)}."
    return ""


def reportable(error: BaseException) -> InputError:
    """Any error, in the form that users may see."""
    return error if isinstance(error, InputError) else unexpected(error)


def unexpected(error: BaseException) -> InputError:
    """A fault in the workbench itself. Its message is left out, since that might quote a veiled case."""
    import os
    import traceback

    if os.environ.get("WORKBENCH_DEBUG"):
        return InputError("".join(traceback.format_exception(type(error), error, error.__traceback__)))
    if isinstance(error, MemoryError):
        return InputError("There is not enough memory for this run.")
    if isinstance(error, OSError):
        cause = error.strerror or type(error).__name__
        return InputError(f"{cause}.", error.filename and str(error.filename))
    package = os.path.dirname(os.path.dirname(__file__))
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if frame.filename.startswith(package)]
    place = f" in {os.path.basename(ours[-1].filename)}:{ours[-1].lineno}" if ours else ""
    return InputError(f"The workbench itself failed ({type(error).__name__}{place}). WORKBENCH_DEBUG=1 shows more.")
