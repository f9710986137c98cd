"""The append-only record beside a suite."""
