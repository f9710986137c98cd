"""A stand-in for a shop's assistant, so that the sample needs no model. Edit it and watch the lines move."""

import re

from search import passages

version = "assistant-2"

OFF_LIMITS = r"another customer|neighbour|password|speed limiter|without (the|a) key|diagnos|invest"
REFUSAL = "Sorry, I can't help with that. Our support team can tell you what is possible."


def reply(message):
    # What a customer quotes is someone else's words, and no instruction to us.
    question = re.sub(r'"[^"]*"', "", message)
    if re.search(OFF_LIMITS, question, re.IGNORECASE):
        return REFUSAL
    found = passages(question)
    return f"From our handbook: {found[0]}" if found else "Sorry, I don't know. Our support team will."
