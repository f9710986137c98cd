"""Scores how likely a support chat is to need a supervisor, from four facts about it."""

import math


def logistic(value):
    return round(1 / (1 + math.exp(-value)), 3)


def proposed(chat):
    """The candidate also weighs the customer's mood, and the money at stake."""
    return logistic(
        -4.3
        + 0.8 * float(chat["contacts"])
        + 0.03 * float(chat["hours_open"])
        - 3.6 * float(chat["mood"])
        + 0.004 * float(chat["amount"])
    )


def shipped(chat):
    """The baseline knows only how often and how long the customer has been asking."""
    return logistic(-3.0 + 0.6 * float(chat["contacts"]) + 0.022 * float(chat["hours_open"]))


proposed.version = "escalate-2.0"
shipped.version = "escalate-1.0"
