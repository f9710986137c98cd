"""Shows the rules that decided an answer, in a case's details and in the form that tries an input."""

from collections.abc import Sequence

from textual.content import Content
from textual.style import Style

from workbench.analysis.rules.why import Reason
from workbench.reports.rules import deciding_words, reason_lines
from workbench.tui.text import Tone, toned


def reason_contents(found: Sequence[Reason] | None) -> list[Content]:
    """None means that the rules are not known, and an empty list that no rule decided."""
    if found is None:
        return []
    tone: Tone = "accent" if found else "muted"
    return [toned(line, tone) for line in reason_lines(found)]


def highlighted(text: Content, found: Sequence[Reason] | None) -> Content:
    """Underlines the words that the deciding rules match."""
    words = deciding_words(found or ())
    return text.highlight_regex(words, style=Style.parse("bold underline")) if words else text
