"""One row's answer while it is being given on the card, a field at a time."""

from collections.abc import Mapping, Sequence

from workbench.base.json_text import json_text
from workbench.editing.entity_words import EntityWords
from workbench.editing.form import FormField
from workbench.editing.label_list import LabelEntry
from workbench.editing.snapshot import CaseSnapshot
from workbench.hygiene.draft_check import Cells
from workbench.tui.labelling.picker import NO_LABEL, Picker
from workbench.tui.labelling.word_picker import WordPicker


class CardFields:
    def __init__(
        self,
        snapshot: CaseSnapshot,
        picker: Picker,
        cells: Cells,
        fields: Sequence[FormField],
        choices: Mapping[str, list[LabelEntry]],
        likeliest: Mapping[str, Sequence[str]],
    ) -> None:
        """A label that the author makes is added to `choices`."""
        self._snapshot = snapshot
        self._picker = picker
        self._cells = cells
        self._fields = fields
        self._choices = choices
        self._likeliest = likeliest
        self.given: dict[str, str] = {}
        """The cells of the fields that are answered so far."""
        self.shown: list[str] = []
        """The same in words."""
        self.new_labels: set[str] = set()
        self.words: WordPicker | None = None
        self._ask()

    @property
    def is_complete(self) -> bool:
        return len(self.given) == len(self._fields)

    @property
    def begun(self) -> bool:
        return bool(self.given) or self._picker.begun or self._has_entities

    @property
    def _has_entities(self) -> bool:
        return self.words is not None and bool(self.words.entities)

    @property
    def _field(self) -> FormField:
        return self._fields[len(self.given)]

    def _ask(self) -> None:
        field = self._field
        if field.kind.quotes_input:
            self.words = WordPicker(EntityWords(self._snapshot, field.key, self._cells))
        else:
            self.words = None
        self._ask_picker()

    def _ask_picker(self) -> None:
        field = self._field
        question = f"{field.key}: type of the marked words" if self.words else field.key
        several = not (field.kind.exclusive or self.words)
        likeliest = self._likeliest.get(field.key, ())
        self._picker.ask(question, self._choices[field.key], likeliest, several=several)

    def step_back(self) -> None:
        """Clears what is typed, or else the field's entities, or else the field before."""
        if self._picker.begun:
            self._ask_picker()
            return
        if self.given and not self._has_entities:
            self.given.popitem()
            self.shown.pop()
        self._ask()

    def press(self, key: str, letter: str | None) -> None:
        if self.words and self._press_among_words(self.words, key):
            return
        labels = self._picker.press(key, letter)
        if labels is None:
            return
        entries = self._choices[self._field.key]
        new = [label for label in labels if label not in self._picker.entries]
        entries += [LabelEntry(label, "", (), {}, []) for label in new]
        self.new_labels.update(new)
        if self.words:
            self.words.mark(labels[0])
            self._ask_picker()
        elif self._field.kind.exclusive:
            self._give(labels[0], ", ".join(labels))
        else:
            self._give(json_text(labels), ", ".join(labels))

    def _press_among_words(self, words: WordPicker, key: str) -> bool:
        """Whether the key was one for the words, and not for the picker."""
        if words.move(key):
            return True
        if key == "backspace" and not self._picker.begun:
            words.unmark()
            return True
        says_none = self._picker.typed.strip() == NO_LABEL and not words.entities
        is_finished = bool(words.entities) and not self._picker.begun
        if key == "enter" and (says_none or is_finished):
            shown = ", ".join(f"{entity.label}={words.words.words_of(entity)}" for entity in words.entities)
            self._give(words.words.cell(words.entities), shown)
            return True
        return False

    def _give(self, cell: str, shown: str) -> None:
        self.given[self._field.key] = cell
        self.shown.append(shown or "(none)")
        if not self.is_complete:
            self._ask()
