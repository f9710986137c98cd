"""Grades a system's answers against the cases' labels and the suite's checks."""
