"""Just enough of a file's structure to compare it piece by piece: lines, blocks, brackets, strings and lists."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Name, String, is_token_subtype

STRING, COMMENT, NESTED = "\x01", "\x02", "\x03"
"""In a mask, these replace each character of a string, of a comment, and of whatever is between brackets."""
LEXED_CHARACTERS = 200_000
"""A longer file is read as plain text, since the lexer would take seconds."""
_CODE_SUFFIXES = ("py", "js", "ts", "json", "yaml", "toml", "rb", "go", "rs", "java", "php", "r", "sh")
"""Pygments knows each of these as the name of a lexer."""
_SUFFIX_ALIASES = {"mjs": "js", "cjs": "js", "jsonl": "json", "yml": "yaml"}
_PARTNERS = {")": "(", "]": "[", "}": "{"}
_QUOTE = "(?:\"\"\"|'''|[\"'`/])"
_BLANK = f" \t\r\n{COMMENT}"


class SyntaxSpan(NamedTuple):
    start: int
    end: int


@dataclass
class SourceText:
    """A file's text, with a mask of the same length in which strings and comments cannot be taken for code."""

    text: str
    mask: str
    is_code: bool

    def __getitem__(self, span: SyntaxSpan) -> str:
        return self.text[span.start : span.end]

    def flat(self, span: SyntaxSpan) -> str:
        """The mask of a span, with all that is between brackets masked too."""
        mask = self.mask[span.start : span.end]
        opened: list[int] = []
        outermost: list[SyntaxSpan] = []
        for found in re.finditer(r"[][(){}]", mask):
            if found[0] not in _PARTNERS:
                opened.append(found.start())
            elif opened and mask[opened[-1]] == _PARTNERS[found[0]]:
                start = opened.pop() + 1
                while outermost and outermost[-1].start >= start:
                    outermost.pop()
                outermost.append(SyntaxSpan(start, found.start()))
        parts, at = [], 0
        for start, end in outermost:
            parts += [mask[at:start], NESTED * (end - start)]
            at = end
        return "".join(parts) + mask[at:]

    def stripped(self, span: SyntaxSpan) -> SyntaxSpan:
        """The span without the spaces and comments around it. A blank span becomes an empty span at its end."""
        mask = self.mask[span.start : span.end]
        start = span.end - len(mask.lstrip(_BLANK))
        return SyntaxSpan(start, max(start, span.start + len(mask.rstrip(_BLANK))))

    def items(self, span: SyntaxSpan, separator: str) -> list[SyntaxSpan]:
        """Splits a span at the regex `separator`, except inside brackets and strings."""
        edges = [0, *(edge for found in re.finditer(separator, self.flat(span)) for edge in found.span())]
        edges.append(span.end - span.start)
        pairs = zip(edges[::2], edges[1::2], strict=True)
        found = [self.stripped(SyntaxSpan(span.start + start, span.start + end)) for start, end in pairs]
        return found if len(found) > 1 or self[found[0]] else []

    def lines(self, span: SyntaxSpan) -> list[SyntaxSpan]:
        """The lines that are not blank, with their indentation. An open bracket or string continues a line."""
        found = re.finditer(r"(?m)^[ \t]*\S(?:.*\S)?", self.flat(span))
        return [SyntaxSpan(span.start + line.start(), span.start + line.end()) for line in found]

    def blocks(self, span: SyntaxSpan) -> list[SyntaxSpan]:
        """Each line, together with the more deeply indented lines under it."""
        lines, depths = self.lines(span), [0]
        for line in reversed(lines):
            # A comment belongs to the code after it, however it is indented.
            depths.append(self.indentation(line) if self[self.stripped(line)] else depths[-1])
        blocks: list[SyntaxSpan] = []
        outer = 0
        for line, depth in zip(lines, reversed(depths), strict=False):
            if blocks and depth > outer:
                blocks[-1] = SyntaxSpan(blocks[-1].start, line.end)
            else:
                blocks.append(line)
                outer = depth
        return blocks

    def indentation(self, span: SyntaxSpan) -> int:
        return len(self[span]) - len(self[span].lstrip(" \t"))

    def line_start(self, at: int) -> int | None:
        """The start of the line that holds offset `at`. None unless only indentation comes before `at`."""
        start = self.mask.rfind("\n", 0, at) + 1
        return None if self.mask[start:at].strip(" \t") else start

    def contents(self, string: SyntaxSpan) -> tuple[SourceText, SyntaxSpan]:
        """The inside of a string, as prose. Where one literal continues another, the quotes between are masked."""
        raw, mask = self[string], self.mask[string.start : string.end]
        inner = re.sub(r"(?s)\\.", "\\\\\\\\", raw)
        for gap in re.finditer(f"[^{STRING}]+", mask):
            reopened = re.compile(f"[a-zA-Z]{{0,2}}{_QUOTE}|").match(raw, gap.end())
            assert reopened
            start, end = gap.start() - 1, reopened.end()
            inner = inner[:start] + COMMENT * (end - start) + inner[end:]
        opening = re.match(f"[a-zA-Z]{{0,2}}({_QUOTE})", raw)
        inside = SyntaxSpan(0, len(raw))
        if opening and (closing := raw.rfind(opening[1], opening.end())) >= 0:
            inside = SyntaxSpan(opening.end(), closing)
        prose = SourceText(self.text, self.mask[: string.start] + inner + self.mask[string.end :], is_code=False)
        return prose, SyntaxSpan(string.start + inside.start, string.start + inside.end)


@lru_cache(maxsize=64)
def source_text(name: str, text: str) -> SourceText:
    suffix = PurePath(name).suffix.lower().removeprefix(".")
    language = _SUFFIX_ALIASES.get(suffix, suffix)
    if language not in _CODE_SUFFIXES or len(text) > LEXED_CHARACTERS:
        quotes_masked = re.sub(r'"(?:[^"\\\n]|\\.)*"', lambda found: STRING * len(found[0]), text)
        return SourceText(text, quotes_masked, is_code=False)
    mask = list(text)
    for start, kind, value in get_lexer_by_name(language).get_tokens_unprocessed(text):
        if is_token_subtype(kind, String) or (kind is Name.Tag and value[:1] == '"'):
            mask[start : start + len(value)] = STRING * len(value)
        elif is_token_subtype(kind, Comment):
            size = len(value.rstrip())
            mask[start : start + size] = COMMENT * size
    return SourceText(text, "".join(mask), is_code=True)
