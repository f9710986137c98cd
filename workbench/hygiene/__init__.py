"""Findings about the splits."""
