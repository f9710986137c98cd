"""Finds the phrases of an entry or a branch that is new as a whole, since each of them is an edit of its own."""

import re

from workbench.analysis.blame.syntax import NESTED, STRING, SourceText, SyntaxSpan

_LISTED = re.compile(rf"[^\n{NESTED}]*[:=]\s*\[({NESTED}+)\]")
_BRANCH = re.compile(r"(?:el)?if\b(.*):")
_SCALAR = re.compile(rf"{STRING}+|[^][(){{}}:=\n{STRING}]+|")
_VARIABLE = re.compile(r"\w+\s*(?::[^=]*)?=")


def phrases_in(text: SourceText, piece: SyntaxSpan, is_python: bool) -> list[SyntaxSpan]:
    """After a final comma there is an empty phrase. A new variable has none: it is one edit with its use."""
    lines = text.lines(piece)
    if not text.is_code or not lines:
        return []
    head, body = text.stripped(lines[0]), lines[1:]
    flat = text.flat(head)

    def inside(found: re.Match[str]) -> SyntaxSpan:
        return SyntaxSpan(head.start + found.start(1), head.start + found.end(1))

    def is_scalar(span: SyntaxSpan) -> bool:
        return bool(_SCALAR.fullmatch(text.flat(text.stripped(span)).removeprefix("- ")))

    if is_python and (found := _BRANCH.fullmatch(flat)):
        return text.items(inside(found), r"\bor\b")
    if not body and (found := _LISTED.fullmatch(flat)) and not (is_python and _VARIABLE.match(flat)):
        items = text.items(inside(found), ",")
        return items if all(map(is_scalar, items)) else []
    listed = [line for line in body if text[text.stripped(line)]]
    return listed if all(text[line].lstrip().startswith("- ") and is_scalar(line) for line in listed) else []
