"""Sizes past which input is refused. docs/limits.md states them."""

MB = 1024 * 1024

FILE_BYTES = 1024 * MB
SUITE_BYTES = 1 * MB
CELL_BYTES = 4 * MB
ANSWER_BYTES = 4 * MB
HISTORY_BYTES = 200 * MB
HISTORY_POINTS = 1_000
"""A point is a save or a commit. Past either limit, a suite's history drops its oldest points."""
HISTORY_FILE_BYTES = 10 * MB
COPIED_BYTES = 256 * MB
"""The most that a copy of the project takes of files that git does not track."""
NESTING = 64
COLUMNS = 10_000
ATTEMPTS = 1_000
WORKERS = 256
RULES = 100_000
RULE_FILE_BYTES = 8 * MB
"""A larger file is not parsed: it is not searched for rules, and blame takes all its changes as one edit."""
CELLS = 100_000_000
"""Rows times columns in one file, empty cells included."""
SHEET_CELLS = 20_000_000
"""The same for a worksheet, whose reader holds every cell of the used range."""


def size(limit: int) -> str:
    """A limit in bytes, as messages state it."""
    return f"{limit // MB:,} MB" if limit >= MB else f"{limit:,} bytes"
