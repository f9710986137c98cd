"""The rows of one file, in the same form whatever the file's format."""

from collections.abc import Callable

import polars as pl
from msgspec import Struct


class Table(Struct, frozen=True):
    name: str
    """The file as messages name it."""
    frame: pl.DataFrame
    """One String column per `column_key`. A missing or empty cell is null, and a nested value is JSON text."""
    headers: dict[str, str]
    """Each column's name as the file spells it."""
    typed: frozenset[str]
    """Columns whose cells are JSON values (numbers, booleans, lists, objects) and not plain text."""
    line_of: Callable[[int], int]
    """The line of the file on which a row starts. Worked out on request, since only errors and edits need it."""
    export: str | None = None
    """The tool or layout whose records these rows were made from. Such a file is never edited."""
    answers: tuple[str, ...] = ()
    """The columns that hold that tool's annotations."""
    left_out: int = 0
    """How many of that tool's records were skipped for having no agreed label."""
    has_relations: bool = False
    """That tool's records link their entities, which no kind of field holds."""
    class_names: dict[str, tuple[str, ...]] = {}
    """For a column whose labels are numbers, the names that the file stores for them."""
