"""Reading and editing case files."""

import signal

import polars  # noqa: F401

# Importing Polars makes blocking calls resume after Ctrl+C, so prompts and long runs could not be stopped. Undo that.
signal.siginterrupt(signal.SIGINT, True)
