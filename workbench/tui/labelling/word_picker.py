"""Marks entities among the words of a text, so that none is mistyped."""

from textual.content import Content

from workbench.base.words import one_line
from workbench.editing.entity_words import Entity, EntityWords
from workbench.tui.text import toned

_WORDS_BEFORE = 30
"""A long text is shown from this many words before the cursor."""


class WordPicker:
    def __init__(self, words: EntityWords) -> None:
        self.words = words
        self.entities: list[Entity] = []
        self._cursor = 0
        self._anchor = 0
        """The word at which the choice began. It ends at the cursor."""

    @property
    def _chosen(self) -> range:
        first, last = sorted((self._anchor, self._cursor))
        return range(first, min(last + 1, len(self.words.spans)))

    def move(self, key: str) -> bool:
        """Handles ← and →, which with Shift take in further words. Returns whether the key was one of those."""
        step = {"left": -1, "right": 1}.get(key.removeprefix("shift+"))
        if step is None:
            return False
        last = max(0, len(self.words.spans) - 1)
        self._cursor = min(max(self._cursor + step, 0), last)
        if not key.startswith("shift+"):
            self._anchor = self._cursor
        return True

    def mark(self, label: str) -> None:
        """Makes the chosen words an entity, in place of any that they overlap."""
        chosen = self._chosen
        if chosen:
            self.unmark()
            self.entities.append(Entity(label, chosen[0], chosen[-1]))
            self._cursor = min(chosen[-1] + 1, len(self.words.spans) - 1)
            self._anchor = self._cursor

    def unmark(self) -> None:
        chosen = self._chosen
        self.entities = [
            entity for entity in self.entities if entity.last < chosen.start or entity.first >= chosen.stop
        ]

    def content(self) -> Content:
        text = self.words.text
        spans = self.words.spans
        marked: set[int] = set()
        for entity in self.entities:
            marked.update(range(entity.first, entity.last + 1))
        label_after = {entity.last: entity.label for entity in self.entities}
        # The start moves in jumps, so that the text does not shift with each key.
        first = max(0, (self._cursor // _WORDS_BEFORE - 1) * _WORDS_BEFORE)
        stop = min(len(spans), first + 10 * _WORDS_BEFORE)
        parts = [toned("… ")] if first else []
        for at in range(first, stop):
            start, end = spans[at]
            if at > first:
                _, end_of_last = spans[at - 1]
                parts.append(toned(text[end_of_last:start]))
            word = toned(text[start:end], "good").stylize("underline") if at in marked else toned(text[start:end])
            if at in self._chosen:
                word = word.stylize("reverse")
            parts.append(word)
            if at in label_after:
                parts.append(toned(f"‹{one_line(label_after[at], 24)}›", "accent"))
        return Content().join(parts)
