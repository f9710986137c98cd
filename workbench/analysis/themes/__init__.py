"""Finds the few descriptions that account for the cases that broke, were fixed, fail or changed."""
