"""Converts a promptfoo configuration or an Inspect log into a suite."""
