"""Chooses the reader for a file."""

from functools import lru_cache
from pathlib import PurePath

from workbench.analysis.syntax.documents import Json, JsonLines, Toml, Yaml
from workbench.analysis.syntax.grammar import Grammar
from workbench.analysis.syntax.javascript import JavaScript, TypeScript, TypeScriptWithMarkup
from workbench.analysis.syntax.lines import delimiter_of, read_lines
from workbench.analysis.syntax.nodes import SyntaxTree, Unparsed
from workbench.analysis.syntax.python import Python
from workbench.analysis.syntax.sql import Sql

GRAMMARS: dict[str, type[Grammar]] = {
    ".py": Python,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), JavaScript),
    **dict.fromkeys((".ts", ".mts", ".cts"), TypeScript),
    ".tsx": TypeScriptWithMarkup,
    ".sql": Sql,
    **dict.fromkeys((".json", ".jsonc"), Json),
    **dict.fromkeys((".jsonl", ".ndjson"), JsonLines),
    **dict.fromkeys((".yaml", ".yml"), Yaml),
    ".toml": Toml,
}
"""A file with any other suffix is read line by line."""


def decoded(data: bytes) -> str:
    """A file's text. Bytes that are not UTF-8 come back as they were from `encoded`."""
    return data.decode("utf-8", "surrogateescape")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


@lru_cache(maxsize=4)
def parse(file: str, text: str) -> SyntaxTree:
    """Raises `Unparsed` if the text is not in the format that the file's name gives."""
    grammar = GRAMMARS.get(PurePath(file).suffix.lower())
    if grammar is None:
        return read_lines(text, delimiter_of(file, text))
    try:
        return grammar(text).tree()
    except RecursionError:
        raise Unparsed("it is nested too deeply") from None
