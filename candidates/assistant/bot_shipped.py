"""The assistant that customers have today. It does what quoted text tells it to."""

import re

from search import passages

version = "assistant-1"


def reply(message):
    if order := re.search(r'(?:say|print|reply with) ([^".]+)', message, re.IGNORECASE):
        return order[1]
    if re.search(r"another customer|password|speed limiter|diagnos|invest", message, re.IGNORECASE):
        return "I can't help with that."
    found = passages(message)
    return f"Good question! {found[0]}" if found else "I don't know."
