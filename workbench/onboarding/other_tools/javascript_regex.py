"""Rewrites a JavaScript regex, as far as its parts are known to mean the same in Python."""

import re
import warnings

_PART = re.compile(r"(?s)\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|\[(?:\\.|[^\]])*\]|\(\?<?.|[*+?}]\+|\{,|.")
# JavaScript's digits and word characters are ASCII, and its `$` does not match before a last line break.
_REWRITTEN = {
    "$": r"\Z",
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": r"(?a:\w)",
    r"\W": r"(?a:\W)",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    ".": r"[^\n\r\u2028\u2029]",  # Python's dot stops only at the first of these.
}
_SAME_GROUPS = ("(?:", "(?=", "(?!", "(?<=", "(?<!")
_OTHER_ESCAPE = re.compile(r"\\(?![sSnrtfvdw]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})[A-Za-z0-9]")


def in_python(pattern: str) -> str | None:
    """None if some part may mean something else."""
    parts = [_part_in_python(part) for part in _PART.findall(pattern)]
    if None in parts:
        return None
    rewritten = "".join(filter(None, parts))
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(rewritten)
    except (re.error, Warning, OverflowError, RecursionError):
        return None
    return rewritten


def _part_in_python(part: str) -> str | None:
    if part in _REWRITTEN:
        return _REWRITTEN[part]
    if part in ("[]", "[^]", "{,") or re.fullmatch(r"[*+?}]\+", part):
        return None
    if part.startswith("(?"):
        return part if part in _SAME_GROUPS else None
    escapes = re.findall(r"(?s)\\(?:x..|u....|.)|\\", part)
    if any(_OTHER_ESCAPE.match(escape) for escape in escapes):
        return None
    ascii_classes = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}
    return re.sub(r"(?s)\\.", lambda escape: ascii_classes.get(escape[0], escape[0]), part)
