"""Widgets that know nothing about gates."""
