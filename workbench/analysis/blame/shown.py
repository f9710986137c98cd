"""An edit's texts as they may be shown. An edit can quote a holdout case, as a new example in a prompt may."""

from collections.abc import Sequence

import polars as pl

from workbench.analysis.blame.parts import EditPart
from workbench.base.words import printable
from workbench.result.redact import QUOTATION, HoldoutTexts

SHOWN_CHARACTERS = 2000


def _readable(text: str) -> str:
    """A byte that is not UTF-8 is shown as a question mark."""
    return text.encode(errors="replace").decode()


class ShownTexts:
    def __init__(self, parts: Sequence[EditPart], holdout: HoldoutTexts) -> None:
        distinct: set[str] = set()
        for part in parts:
            distinct.update((part.before, part.after), part.contexts, part.wording.texts)
        texts = list(distinct)
        redacted = holdout.redacted(pl.Series(list(map(_readable, texts)), dtype=pl.String))
        self._redacted: dict[str, str] = dict(zip(texts, redacted, strict=True))

    def text(self, part: EditPart, text: str) -> str:
        """A piece of a string may be too short to be known as a quotation. It is veiled if the whole hides it."""
        shown = self._redacted[text]
        for whole in part.contexts:
            is_hidden_there = _readable(whole).count(shown) > self._redacted[whole].count(shown)
            if shown.strip() and is_hidden_there:
                return QUOTATION
        return printable(shown)

    def before_and_after(self, part: EditPart) -> tuple[str, str]:
        before = self.text(part, part.before)
        after = self.text(part, part.after)
        return before[:SHOWN_CHARACTERS], after[:SHOWN_CHARACTERS]

    def summary(self, part: EditPart) -> str:
        return str(part.wording.with_texts(lambda text: self.text(part, text)))
