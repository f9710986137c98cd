"""Cuts two versions of a string in the same way, so that they can be compared piece by piece.

Every cut is exact: the pieces and what stands between them make up the whole string, white space included.
"""

import re
from typing import NamedTuple

from workbench.analysis.syntax.pieces import regex_groups, separator_of, split
from workbench.analysis.syntax.series import TextSpan

_SENTENCE_END = r"(?<=[.!?。]) "
_HEAD = re.compile(r"[^,;|\n]*[\[({:=] *")
_TAIL = re.compile(r"[\])};\s]*\Z")


class Cut(NamedTuple):
    """Parts of the old value and of the new."""

    olds: list[TextSpan]
    news: list[TextSpan]
    joiner: str | None
    """What separates the parts, if they are a list. Otherwise they pair up, and all around them is equal."""


def cut(old: str, new: str, at_spaces: bool) -> Cut | None:
    """None if the strings are single phrases. `at_spaces` says that the program splits them into words."""
    if not old or not new:
        return None
    separator = separator_of(new) or separator_of(old)
    is_multiline = "\n" in old + new
    if "|" in old + new and not is_multiline and separator is None:
        return _cut_pattern(old, new)
    if is_multiline and separator in (None, "\n"):
        return _cut_at("\n", "\n", old, new)
    if at_spaces and " " in old + new:
        return _cut_at(" ", " ", old, new)
    if separator is None and re.search(_SENTENCE_END, f"{old}\0{new}"):
        return _cut_at(_SENTENCE_END, " ", old, new)
    if separator is None and ", " not in old + new:
        return None

    inner = _inside_common_ends(old, new)
    if inner:
        return inner
    separator = separator or ","
    is_always_spaced = not re.search(f"{separator}(?! )", f"{old}\0{new}")
    joiner = separator + " " if is_always_spaced else separator
    return _cut_at(joiner, joiner, old, new)


def _cut_at(separator: str, joiner: str, old: str, new: str) -> Cut:
    return Cut(split(old, separator), split(new, separator), joiner)


def _inside_common_ends(old: str, new: str) -> Cut | None:
    """Leaves out what both have around their list, such as the key in `key: a, b` or the brackets in `[a, b]`."""
    head = _HEAD.match(old)
    tail = _TAIL.search(old)
    start = head.end() if head and new.startswith(head[0]) else 0
    end = len(tail[0]) if tail and new.endswith(tail[0]) else 0
    if not (start or end) or start + end >= min(len(old), len(new)):
        return None
    old_inside = (start, len(old) - end)
    new_inside = (start, len(new) - end)
    return Cut([old_inside], [new_inside], None)


def _cut_pattern(old: str, new: str) -> Cut | None:
    """Cuts at the outermost alternatives, or else goes into the groups if all outside them is equal."""
    was = regex_groups(old)
    now = regex_groups(new)
    if was is None or now is None:
        return None
    if len(was.alternatives) > 1 or len(now.alternatives) > 1:
        have_same_flags = old[: was.inside[0]] == new[: now.inside[0]]
        if not have_same_flags:
            return None
        return Cut(was.alternatives, now.alternatives, "|")
    olds = [group.inside for group in was.inner]
    news = [group.inside for group in now.inner]
    if not olds or _outside(old, olds) != _outside(new, news):
        return None
    return Cut(olds, news, None)


def _outside(value: str, parts: list[TextSpan]) -> list[str]:
    """The texts before, between and after some parts of a value."""
    texts = []
    at = 0
    for start, end in parts:
        texts.append(value[at:start])
        at = end
    texts.append(value[at:])
    return texts
