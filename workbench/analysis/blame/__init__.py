"""Blame: splits the candidate's diff into edits, and undoes each one to see which cases it broke and fixed."""
