"""What a suite, or a command's options, say about how to read a file."""

import codecs

from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.words import column_key


class ReadOptions(Struct, frozen=True, kw_only=True):
    encoding: str | None = None
    columns: tuple[str, ...] | None = None
    sheet: str | None = None
    graded: tuple[str, ...] | None = None
    """The keys of the suite's label and `also` fields. None where there is no suite yet."""
    lists: frozenset[str] = frozenset()
    """The keys of the fields that hold lists, according to the suite."""
    label_columns: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each field that the files store as a 0/1 column for each label, with the names of those columns."""
    unlabelled: bool = False
    """Keep the rows of an export that were rejected, skipped or never annotated, with no label."""

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
                "a".encode(self.encoding)  # Refuses the codecs that are no encodings, such as base64.
            except (LookupError, ValueError):
                raise InputError(f"{self.encoding!r} is no encoding. Name one such as cp1252 or shift_jis.") from None
        if self.columns is None:
            return
        keys = [column_key(name) for name in self.columns]
        if not keys or "" in keys or len(set(keys)) < len(keys):
            raise InputError("`columns` needs a different name for each column, such as label, text.")


PLAIN = ReadOptions()


def column_names(text: str | None) -> tuple[str, ...] | None:
    """The names in an option such as `--columns label,text`."""
    if text is None:
        return None
    return tuple(name.strip() for name in text.split(","))
