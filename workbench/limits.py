"""Sizes past which input is refused. docs/limits.md states them."""

MB = 1024 * 1024

FILE_BYTES = 1024 * MB
SUITE_BYTES = 1 * MB
CELL_BYTES = 4 * MB
ANSWER_BYTES = 4 * MB
NESTING = 64
COLUMNS = 10_000
ATTEMPTS = 1_000
WORKERS = 256
