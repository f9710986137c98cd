"""Answers, labels and checks into outcomes."""
