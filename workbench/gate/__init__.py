"""Metrics, lines, verdict, diff and what-ifs: pure functions of outcomes."""
