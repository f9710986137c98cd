"""Keeps keys and tokens out of what we show and store. The worker process loads this too."""

import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL", re.IGNORECASE)


def scrubbed(text: str) -> str:
    """The text without the value of any environment variable that is named like a secret."""
    for name, value in list(os.environ.items()):
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return text
