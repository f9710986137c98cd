"""Reading and editing case files."""

import signal

import polars  # noqa: F401

# Importing Polars makes the system resume waits after Ctrl+C, so that a prompt or a long run could not be stopped.
signal.siginterrupt(signal.SIGINT, True)
