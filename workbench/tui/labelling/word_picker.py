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
        self._anchor = self._cursor = 0

    @property
    def _chosen(self) -> range:
        first, last = sorted((self._anchor, self._cursor))
        return range(first, min(last + 1, len(self.words.spans)))

    def move(self, key: str) -> bool:
        """Handles ← and →, which with Shift take in further words. Returns whether the key was one of those."""
        step = {"left": -1, "right": 1}.get(key.removeprefix("shift+"))
        if step is None:
            return False
        self._cursor = min(max(self._cursor + step, 0), max(0, len(self.words.spans) - 1))
        if not key.startswith("shift+"):
            self._anchor = self._cursor
        return True

    def mark(self, label: str) -> None:
        """Makes the chosen words an entity, in place of any that they overlap."""
        chosen = self._chosen
        if chosen:
            self.unmark()
            self.entities.append(Entity(label, chosen[0], chosen[-1]))
            self._anchor = self._cursor = min(chosen[-1] + 1, len(self.words.spans) - 1)

    def unmark(self) -> None:
        chosen = self._chosen
        self.entities = [it for it in self.entities if it.last < chosen.start or it.first >= chosen.stop]

    def content(self) -> Content:
        text, spans, parts = self.words.text, self.words.spans, []
        inside = {at for entity in self.entities for at in range(entity.first, entity.last + 1)}
        ending = {entity.last: entity.label for entity in self.entities}
        first = max(0, self._cursor - self._cursor % _WORDS_BEFORE - _WORDS_BEFORE)
        for at in range(first, min(len(spans), first + 10 * _WORDS_BEFORE)):
            start, end = spans[at]
            parts.append(toned(text[spans[at - 1][1] : start] if at > first else "… " * bool(first)))
            word = toned(text[start:end], "good").stylize("underline") if at in inside else toned(text[start:end])
            parts.append(word.stylize("reverse") if at in self._chosen else word)
            if at in ending:
                parts.append(toned(f"‹{one_line(ending[at], 24)}›", "accent"))
        return Content().join(parts)
