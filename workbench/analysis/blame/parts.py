"""A part of an edit, and the few words that describe it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from rapidfuzz import distance

from workbench.analysis.blame.changes import Change
from workbench.analysis.blame.renames import Rename
from workbench.analysis.rules.model import Needle
from workbench.base.words import one_line

_NAME_CHARACTERS = 40
_SHORT = 30
_LONGEST = 200
FileChange = Literal["new file", "removed file", "changed file", "saved otherwise"]
_WHOLE_FILE = {
    "new file": "+ new file",
    "removed file": "− removed file",
    "changed file": "changed file",
    "saved otherwise": "other line endings or byte order mark",
}


@dataclass(frozen=True)
class Wording:
    kind: Literal["added", "removed", "changed", "moved", "renamed", "reordered"] | FileChange
    removed: str = ""
    added: str = ""
    subject: str = ""
    """The rule, key or variable that the edit lies inside."""
    rule: str = ""
    """The name of the rule, if the edit adds, removes or moves a whole record or branch."""
    gives: str = ""
    """That rule's weight or label."""
    twin_line: int = 0
    """The line of another rule with the same text, which an added rule may override."""
    more: int = 0
    """How many further changes the edit has."""

    @property
    def texts(self) -> tuple[str, ...]:
        return self.removed, self.added, self.subject, self.rule, self.gives

    def with_texts(self, shown: Callable[[str], str]) -> Wording:
        removed, added, subject, rule, gives = map(shown, self.texts)
        return replace(self, removed=removed, added=added, subject=subject, rule=rule, gives=gives)

    def __str__(self) -> str:
        if self.kind in _WHOLE_FILE:
            return _WHOLE_FILE[self.kind]
        if self.kind == "reordered":
            return f"moved {self.more:,} entries"
        words = self._what()
        if self.subject:
            words = f"{one_line(self.subject, _NAME_CHARACTERS)}: {words}"
        return f"{words}, and {self.more:,} more" if self.more else words

    def _what(self) -> str:
        if self.kind == "renamed":
            return f"renamed {_short(self.removed)} → {_short(self.added)}"
        if self.kind == "changed":
            return " → ".join(_difference(self.removed, self.added))
        whole = f'rule "{one_line(self.rule, 2 * _NAME_CHARACTERS)}"' if self.rule else ""
        if self.gives and self.kind != "moved":
            whole += f": {one_line(self.gives, _SHORT)}"
        if self.twin_line:
            whole += f" (also on line {self.twin_line})"
        if self.kind == "moved":
            return f"moved {whole or _short(self.added)}"
        if self.kind == "added":
            return f"+ {whole or _short(self.added)}"
        return f"− {whole or _short(self.removed)}"


def _short(text: str) -> str:
    return one_line(text.strip().partition("\n")[0], _LONGEST) or "(blank)"


def _difference(old: str, new: str) -> tuple[str, str]:
    """Two versions of a text. Of long ones, only the words that differ, with a little on each side."""
    if old.split() == new.split():
        return repr(old[-_SHORT:]), repr(new[-_SHORT:])
    if max(len(old), len(new)) <= _SHORT and "\n" not in old + new:
        return _short(old), _short(new)
    olds = _tokens(old)
    news = _tokens(new)
    same_at_start = distance.Prefix.similarity(olds, news)
    same_at_end = distance.Postfix.similarity(olds[same_at_start:], news[same_at_start:])
    cut_start = max(0, same_at_start - 3)
    cut_end = max(0, same_at_end - 2)
    return _excerpt(olds, cut_start, cut_end), _excerpt(news, cut_start, cut_end)


def _tokens(text: str) -> list[str]:
    """Words, runs of white space, escapes and single signs."""
    return re.findall(r"\w+|\s+|\\.|.", text, re.DOTALL)


def _excerpt(tokens: list[str], cut_start: int, cut_end: int) -> str:
    """The text without so many tokens at its start and at its end."""
    text = "".join(tokens[cut_start : len(tokens) - cut_end])
    if cut_start:
        text = "…" + text
    if cut_end:
        text += "…"
    return one_line(text, _LONGEST) or "(blank)"


@dataclass(frozen=True, eq=False)
class EditPart:
    """An edit is one part, or several: a rename in several files, or parts that cannot load without each other."""

    file: str
    line: int
    wording: Wording
    changes: tuple[Change, ...] = ()
    rename: Rename | None = None
    """A part with no changes and no rename is a whole file that is new, removed, binary or too large."""
    before: str = ""
    after: str = ""
    contexts: tuple[str, ...] = ()
    """The whole strings that its texts were cut from. Only a whole string shows whether it quotes the holdout."""
    needles: tuple[Needle, ...] = ()
    """A guess at what the inputs hold that it acts on. Empty if there is no guess."""
    is_layout: bool = False
    """Whether it changes only comments or white space. Such a part is listed only if it flips a case."""

    @property
    def summary(self) -> str:
        return str(self.wording)
