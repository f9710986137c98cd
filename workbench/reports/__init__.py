"""Turns results into text for a terminal, JSON, JUnit, Markdown, HTML and CSV."""
