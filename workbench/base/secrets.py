"""Keeps keys and tokens out of what we show and store. The worker process loads this too."""

import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL", re.IGNORECASE)
_KEYS = (
    r"sk-[\w-]{0,24}[A-Za-z0-9]{16}[\w-]*",
    r"(?:[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|hf_|gsk_|r8_|npm_|xai-|pplx-)[A-Za-z0-9]{16}[\w]*",
    r"(?:glpat-|xox[abeprs]-|AIza|ya29\.|nvapi-|pypi-AgE)[\w-]{16,}",
    r"A[KS]IA[A-Z0-9]{16}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
)
_NAMES = "api[_-]?key|access[_-]?key|secret[_-]?key|account[_-]?key|secret|token|password|passwd"
# Each pattern means the same to Python and to Polars. Its one group is the text before the secret, which stays.
_SHAPES = (
    rf"(^|[^A-Za-z0-9]|\\[nrt])(?:{'|'.join(_KEYS)})",
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[\w\s+/=\\]{16,}",
    r"((?:Bearer|[Aa]uthorization[^\w]{1,4}Basic) )[\w.~+/=-]{16,}",
    r"([?&](?:key|sig|signature|apikey|api_key|token|access_token|password)=)[\w.~%+/=-]{6,}",
    rf"""(?i)((?:{_NAMES})\\?["']? ?[=:] ?\\?["']?)[\w+/=-]{{24,}}""",
    r"""((?:KEY|TOKEN|SECRET|PASSWORD)=["']?)[\w+/=-]{12,}""",
    rf"""(--(?:[a-z]+-)*(?:{_NAMES})(?:[ =]|["'], ?["']))[\w+/=][\w+/=-]{{7,}}""",
)
# A password may hold a slash, but digits and then a slash are a port.
_URL_PASSWORD = r"(://[^\s/:@\x22]*:)(?:[0-9]*[^\s/\x220-9][^\s\x22]*|[0-9]+)@"
# Keys are ASCII, and Polars is many times slower where `\w` may be any of Unicode's letters.
MASKS = {shape.replace(r"\w", "A-Za-z0-9_"): "[secret]" for shape in _SHAPES} | {_URL_PASSWORD: "[secret]@"}
MAY_HOLD_SECRET = r"[A-Za-z0-9_.~+/=-]{16}|[a-zYNTD]=|--[a-z]|://|PRIVATE KEY"
"""Every text that holds a secret matches this pattern, which is far quicker to search for than `MASKS`."""

system_secrets: dict[str, str] = {}
"""The secrets that systems have put in their own environments, as from a `.env` file."""


def secrets() -> dict[str, str]:
    """The value of each environment variable that is named like a secret, with what is shown in its place."""
    found = dict(system_secrets)
    for name in filter(_SECRET_NAME.search, list(os.environ)):
        value = os.environ.get(name, "").strip()
        if len(value) >= 8:
            found[value] = f"[{name}]"
    return found


def masked(text: str) -> str:
    """Text without anything that is shaped like a key or a password."""
    for pattern, mask in MASKS.items():
        text = re.sub(pattern, rf"\g<1>{mask}", text)
    return text


def scrubbed(text: str) -> str:
    """Text without the secrets that we know, and without anything that is shaped like one."""
    if not text:  # Most runs have nothing else to scrub, and so need not compile the patterns.
        return text
    for value, shown in secrets().items():
        text = text.replace(value, shown)
    return masked(text)
