"""Finds faults in the cases that make a score misleading, such as leaks, conflicts and mistyped labels.

texts.py defines when two inputs are the same, and near_duplicates.py when they are nearly so. repeats.py turns both
into findings, for the audit and for the form alike.
"""
