"""Finds the rules in the text of a file, without running it."""

from collections.abc import Callable, Iterable
from pathlib import PurePath

from workbench.analysis.rules.find.collect import Collector
from workbench.analysis.rules.find.documents import DOCUMENT_FORMATS, read_document
from workbench.analysis.rules.find.lines import read_lines, read_rule_table
from workbench.analysis.rules.find.python import read_python
from workbench.analysis.rules.model import Rule

READERS: dict[str, Callable[[Collector], Iterable[Rule]]] = {
    ".py": read_python,
    **dict.fromkeys(DOCUMENT_FORMATS, read_document),
    ".csv": read_rule_table,
    ".tsv": read_rule_table,
    ".txt": read_lines,
}


def find_rules(file: str, text: str, labels: Iterable[str] = ()) -> list[Rule]:
    """The rules in the order of the file. A file that does not parse has none."""
    reader = READERS.get(PurePath(file).suffix.lower())
    try:
        return sorted(reader(Collector(file, text, labels)), key=lambda rule: rule.span) if reader else []
    except (SyntaxError, RecursionError, UnicodeEncodeError):
        return []
