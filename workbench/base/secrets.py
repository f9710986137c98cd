"""Keeps keys and tokens out of what we show and store. The worker process loads this too."""

import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL", re.IGNORECASE)

learnt: dict[str, str] = {}
"""The secrets that systems have put in their own environments, as from a `.env` file."""


def secrets() -> dict[str, str]:
    """The value of each environment variable that is named like a secret, with what is shown in its place."""
    named = [name for name in list(os.environ) if _SECRET_NAME.search(name)]
    return {**learnt, **{value: f"[{name}]" for name in named if len(value := os.environ.get(name, "").strip()) >= 8}}


def scrubbed(text: str) -> str:
    for value, shown in secrets().items():
        text = text.replace(value, shown)
    return text
