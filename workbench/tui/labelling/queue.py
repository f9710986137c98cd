"""The card, on which one list of the queue is labelled a row at a time."""

import asyncio
from collections import deque
from functools import partial

import polars as pl
from msgspec import Struct, structs
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from workbench.base.errors import InputError
from workbench.base.words import one_line
from workbench.editing import form, queue_answers
from workbench.editing.answer_writer import Answer
from workbench.editing.editor import Propose
from workbench.editing.label_list import MOST_WITH_DIGITS, LabelEntry, choices_for
from workbench.editing.progress import Progress, progress_of
from workbench.editing.queue import QueueItem
from workbench.editing.queueing import DRAFTED_BY
from workbench.editing.snapshot import CaseSnapshot
from workbench.editing.waiting import Waiting
from workbench.hygiene.draft_check import Cells
from workbench.systems.job import Job
from workbench.tui.async_editor import AsyncCaseEditor
from workbench.tui.labelling.answering import AnsweringDialog
from workbench.tui.labelling.card_fields import CardFields
from workbench.tui.labelling.confirm import HOLDOUT_NOTICE
from workbench.tui.labelling.forms import AddForm
from workbench.tui.labelling.picker import Picker
from workbench.tui.labelling.suggester import LabelSuggester
from workbench.tui.text import Tone, fit, justified, progress_bar, toned, widest

_TEXT_CHARACTERS = 20_000
_RECENT = 3
_CARD_MARGINS = 4
_GROWTH = 1.03
"""The model is fitted again once the cases have grown by this factor."""
_SURE_HEIGHT = 4
"""A longer text may have a scrollbar, which changes where it wraps."""
_KEYS = "Tab skip · Shift+Tab back · Ctrl+U unsure · Del drop · Ctrl+Z undo · Esc"
_MORE_KEYS = " leaves · Ctrl+E full form"
_WORD_KEYS = "← → a word · Shift+→ more · Backspace unmarks · Enter ends · 0 for none"


class _Past(Struct):
    row: int
    text: str
    said: str
    """The answer in words."""
    answer: Answer


class _Correction(Struct, frozen=True):
    """What an earlier answer was before it was corrected."""

    past: _Past
    said: str
    answer: Answer
    rows_answered: int


class _Files(Struct, frozen=True):
    """What the card shows of the case files, read off the screen's thread."""

    snapshot: CaseSnapshot
    choices: dict[str, list[LabelEntry]]
    progress: Progress


class QueueDialog(AnsweringDialog):
    DEFAULT_CSS = """
    QueueDialog {
        #progress, #recent { height: auto; text-wrap: nowrap; text-overflow: ellipsis; }
        #case { height: auto; min-height: 5; max-height: 45%; padding: 1 2; background: $surface; scrollbar-size: 1 1; }
        #status { height: auto; }
    }
    """

    def __init__(self, editor: AsyncCaseEditor, waiting: Waiting, title: str, rows: pl.DataFrame) -> None:
        """`rows` are some of `waiting.rows`, in the order in which to ask about them."""
        super().__init__(editor, waiting.snapshot)
        self.waiting = waiting
        self.rows = rows
        self._heading = title
        self.todo = deque(range(rows.height))
        self.past: list[_Past] = []
        self.revisited: _Past | None = None
        """The earlier answer that is on the card to be corrected."""
        self._corrections: list[_Correction] = []
        self.fields = form.fields_of(self.snapshot)
        self.choices: dict[str, list[LabelEntry]] = {}
        self.card: CardFields | None = None
        """None while no row is shown."""
        self.cells: Cells = {}
        self.note: str | None = None
        """The note on an unsure row, while it is being typed."""
        self._new_labels: set[str] = set()
        self._rankings: dict[int, dict[str, list[str]]] = {}
        """A row keeps the ranking that it was first shown with, so that a wrong answer cannot change it."""
        self._progress: Progress | None = None
        self._fitted_on = len(self.snapshot.cases)
        self._drawn: dict[Static, object] = {}
        self._heights: dict[Static, int] = {}
        self.suggester = LabelSuggester(self, lambda: None)
        self.bar = Static(id="progress")
        self.text = Static()
        self.status = Static(id="status")
        self.page = VerticalScroll(self.text, id="case", can_focus=False)
        self.picker = Picker()
        self.recent = Static(id="recent")

    def compose(self) -> ComposeResult:
        self.box.border_title = toned(f"{self._heading} · {one_line(self.snapshot.suite.name)}")
        with self.box:
            yield from (self.bar, self.page, self.status, self.picker, self.recent, self.messages)

    async def on_mount(self) -> None:
        """Keys wait until this has ended, so the first row too is shown with its ranking or never gets one."""
        with self.complaining():
            self._follow_files(await asyncio.to_thread(self._read_files, Job()))
            if self._has_many_labels and not self.rows["second"].all():
                await self.suggester.fit_now(self._in_question())
            self._open()
            self.draw()

    def on_resize(self) -> None:
        is_wide = self.app.size.width > len(_KEYS + _MORE_KEYS) + 8
        keys = _KEYS + _MORE_KEYS if is_wide else _KEYS
        self.box.border_subtitle = toned(keys)
        self.call_after_refresh(self.draw)

    @property
    def _has_many_labels(self) -> bool:
        """Only a list that is too long for a digit each needs a model to rank it."""
        return any(len(entries) > MOST_WITH_DIGITS for entries in self.choices.values())

    def _in_question(self) -> list[str]:
        return self.rows.filter("again")["id"].to_list()

    def _read_files(self, job: Job) -> _Files:
        snapshot = self.editor.blocking.snapshot()
        return _Files(snapshot, choices_for(snapshot, self.fields), progress_of(snapshot))

    def _follow_files(self, files: _Files) -> None:
        self.snapshot = files.snapshot
        self._progress = files.progress
        for key, entries in files.choices.items():
            self.choices[key] = self.editor.in_fixed_order(key, entries, self.choices.get(key, []))

    def on_written(self) -> None:
        def follow(files: _Files) -> None:
            self._follow_files(files)
            self.draw()

        if not self.writer.busy:
            self.background.start("files", self._read_files, follow, self.complain)
            has_grown = len(self.snapshot.cases) > self._fitted_on * _GROWTH
            if has_grown and self._has_many_labels:
                self._fitted_on = len(self.snapshot.cases)
                self.suggester.learn(self._in_question())
        self.draw()

    @property
    def row(self) -> int | None:
        if self.revisited:
            return self.revisited.row
        return self.todo[0] if self.todo else None

    def _item(self, row: int) -> QueueItem:
        return self.waiting.items([self.rows["item"][row]])[0]

    def _split(self, row: int) -> str | None:
        return self.waiting.split_of(self._item(row), self.rows["holdout"][row])

    def _is_veiled(self, row: int) -> bool:
        return self.rows["holdout"][row] and not self.editor.blocking.shows_holdout

    def _open(self) -> None:
        """Puts the present row on the card."""
        row = self.row
        self.card = None
        self.note = None
        self.page.scroll_home(animate=False)
        if row is None or self._is_veiled(row):
            return
        item = self._item(row)
        self.cells = self._cells_of(item)
        fields = [field for field in self.fields if field.role == "label"]
        choices = self.choices
        if item.second:  # It is blind, and this very case may be among the examples.
            choices = {key: _without_examples(entries) for key, entries in choices.items()}
            self._rankings[row] = {}
        elif not item.again:
            fields += [field for field in self.fields if field.role == "also" and not self.cells.get(field.key)]
        if row not in self._rankings:
            self._rankings[row] = {field.key: self.suggester.ranked(field.key, self.cells) for field in fields}
        if not fields:
            raise InputError("This suite has no field to label. Ctrl+E opens the row in the form.")
        self.card = CardFields(self.snapshot, self.picker, self.cells, fields, choices, self._rankings[row])

    def _cells_of(self, item: QueueItem) -> Cells:
        if not item.is_case:
            return item.cells
        [case] = self.snapshot.rows([item.id])
        return form.draft_of(self.snapshot, case).cells

    async def take(self, key: str, letter: str | None) -> None:
        row = self.row
        if key in ("pageup", "pagedown"):
            direction = 1 if key == "pagedown" else -1
            self.page.scroll_relative(y=direction * self.page.size.height, animate=False)
        elif self.note is not None and row is not None:
            self._type_note(row, key, letter)
        elif key in ("escape", "ctrl+z") and self.card and self.card.begun:
            self.card.step_back()
        elif key == "escape" and not self.revisited:
            self.away(self.leave())
        elif key == "ctrl+z":
            self._undo()
        elif key in ("tab", "shift+tab", "escape"):
            self._go(key)
        elif row is not None:
            await self._take_for_row(row, key, letter)

    async def _take_for_row(self, row: int, key: str, letter: str | None) -> None:
        item = self._item(row)
        if self._is_veiled(row):
            if key == "enter":
                how = "second labels" if item.second else "the queue"
                await asyncio.to_thread(self.editor.blocking.begin_showing_holdout, how)
                self._open()
        elif key == "ctrl+u":
            self.note = ""
        elif key == "ctrl+e" and not (item.is_case or self.revisited):
            self.away(self._in_form(row, item))
        elif key == "delete" and not (self.card and self.card.begun):
            self._answer(row, "dropped", partial(queue_answers.drop, ids=[item.id]))
        elif self.card:
            self.card.press(key, letter)
            self._new_labels |= self.card.new_labels
            if self.card.is_complete:
                self._answer(row, " · ".join(self.card.shown), self._labelling(row, item, self.card.given))

    def _labelling(self, row: int, item: QueueItem, given: Cells) -> Propose:
        labelled = queue_answers.Labelled(item, given, self._split(row))
        return partial(queue_answers.answer, row=labelled, by=self.labeller, new_labels=set(self._new_labels))

    def _type_note(self, row: int, key: str, letter: str | None) -> None:
        note = self.note or ""
        if key == "enter":
            unsure = partial(queue_answers.mark_unsure, id=self._item(row).id, note=note)
            said = f"unsure: {note}" if note else "unsure"
            self._answer(row, said, unsure)
        elif key == "escape":
            self.note = None
        elif key == "backspace":
            self.note = note[:-1]
        elif letter:
            self.note = note + letter

    def _answer(self, row: int, said: str, propose: Propose) -> None:
        answer = Answer(propose)
        if self.revisited:
            old = self.revisited
            self._corrections.append(_Correction(old, old.said, old.answer, len(self.past)))
            self._correct(old, said, answer)
        else:
            inputs = [self.cells.get(key) for key in self.snapshot.checker.texts.columns]
            text = " · ".join(filter(None, inputs))
            self.past.append(_Past(self.todo.popleft(), one_line(text, 200), said, answer))
            self.writer.add(answer)
        self._open()

    def _correct(self, past: _Past, said: str, answer: Answer) -> None:
        self.writer.replace(past.answer, answer)
        past.said = said
        past.answer = answer
        self.revisited = None

    def answer_replaced(self, old: Answer, new: Answer) -> None:
        for past in self.past:
            if past.answer is old:
                past.answer = new

    def _undo(self) -> None:
        if not self.past:
            raise InputError("There is nothing to undo here.")
        has_just_corrected = self._corrections and self._corrections[-1].rows_answered == len(self.past)
        if has_just_corrected:
            before = self._corrections.pop()
            self._correct(before.past, before.said, Answer(before.answer.propose, before.answer.reason))
        else:
            last = self.past.pop()
            self.revisited = None
            self.writer.remove(last.answer)
            self.todo.appendleft(last.row)
        self._open()

    def _go(self, key: str) -> None:
        """Shift+Tab goes to earlier answers. Tab comes forward again, and then skips the row."""
        at = self.past.index(self.revisited) if self.revisited else len(self.past)
        if key == "shift+tab":
            at = max(0, at - 1)
        elif key == "escape":
            at = len(self.past)
        elif self.revisited:
            at += 1
        else:
            self.todo.rotate(-1)
        self.revisited = self.past[at] if at < len(self.past) else None
        self._open()

    async def _in_form(self, row: int, item: QueueItem) -> None:
        """What has been answered so far stays on the card if the form is closed."""
        await self.all_written()
        cells = dict(item.cells)
        if self.card:
            cells |= self.card.given
        cells["labelled_by"] = self.labeller
        start = form.completed(self.snapshot, cells, self._split(row))
        done = await self.shell.ask(AddForm(self.editor, self.snapshot, start, item.id))
        if done:
            self.todo.extend(past.row for past in self.past if past.answer.error)
            self.todo.popleft()
            self.past = []
            self._corrections = []
            self.writer.forget()
            self._open()
            self.say(*self.done_lines(done))

    def draw(self) -> None:
        width = self.box_width
        row = self.row
        bar = progress_bar("", self.rows.height - len(self.todo), self.rows.height)
        self._put(self.bar, justified(bar, self.by_whom(), width), width)
        self.picker.visible = self.card is not None and self.note is None
        self._put(self.text, self._message(row), width - _CARD_MARGINS)
        self._put(self.status, Content("\n").join(self._status(row)), width)
        self._put(self.recent, Content("\n").join([*self._recent(width), *self.fault_lines()]), width)

    def _put(self, part: Static, text: Content, width: int) -> None:
        """A layout takes longer than all else that a key does, so there is one only if the text's height changes."""
        if self._drawn.get(part) == (text.plain, text.spans, width):
            return
        height = _height_of(text, width)
        part.update(text, layout=height != self._heights.get(part) or height > _SURE_HEIGHT)
        self._drawn[part] = (text.plain, text.spans, width)
        self._heights[part] = height

    def _message(self, row: int | None) -> Content:
        if row is None and self.rows["second"].any():
            return toned("This list is done. Hygiene shows where the two labels differ. Esc goes back.", "good")
        if row is None:
            return toned("This list is done. Esc goes back.", "good")
        if self._is_veiled(row):
            return toned("This is holdout text. Enter shows it.\n", "strong") + toned(HOLDOUT_NOTICE, "muted")
        if self.card and self.card.words:
            return self.card.words.content()
        inputs = [field.key for field in self.fields if field.role == "input"]
        lines = []
        for key in inputs:
            name = toned(fit(key, widest(inputs, 20) + 2), "muted") if len(inputs) > 1 else Content()
            lines.append(name + toned((self.cells.get(key) or "")[:_TEXT_CHARACTERS], "strong"))
        return Content("\n").join(lines)

    def _status(self, row: int | None) -> list[Content]:
        lines = []
        if self._progress and self.snapshot.splits and (row is None or self.rows["holdout"][row]):
            tone: Tone = "good" if self._progress.is_enough else "muted"
            lines.append(toned(self._progress.summary, tone))
        if row is None or self._is_veiled(row):
            return lines
        lines += [toned(one_line(remark, 200), "warn") for remark in self._remarks(row)]
        if self.card and self.card.shown:
            lines.append(toned(one_line(" · ".join(self.card.shown), 200), "good"))
        if self.note is not None:
            hint = toned(" Enter sets the row aside · Esc goes back", "muted")
            lines.append(toned("Why are you unsure? ", "strong") + toned(f"{self.note}▏") + hint)
        elif self.card and self.card.words:
            lines.append(toned(_WORD_KEYS, "muted"))
        return lines

    def _remarks(self, row: int) -> list[str]:
        item = self._item(row)
        remarks = []
        if self.revisited:
            remarks.append(f"You said {self.revisited.said}. Answer again to correct that, or press Esc.")
        elif item.second:
            remarks.append("A second label: give your own, without looking up the first.")
        elif item.again:
            cases = self.snapshot.cases
            label = cases.kind().shown(self.cells.get(cases.label_column or ""))
            remarks.append(f"Label {item.id} again. It is {label}.")
        if not self.rows["mine"][row]:
            remarks.append(f"This row went to {self.rows['owner'][row]}, who may label it too.")
        if self.rows["note"][row]:
            remarks.append(f"Set aside by {self.rows['note'][row]}")
        if self.cells.get(DRAFTED_BY):
            remarks.append(f"A model drafted this input: {self.cells[DRAFTED_BY]}.")
        return remarks

    def _recent(self, width: int) -> list[Content]:
        end = len(self.past)
        if self.revisited:
            end = max(_RECENT, self.past.index(self.revisited) + 1)
        lines = []
        for past in self.past[max(0, end - _RECENT) : end]:
            said = one_line(past.said, width // 2)
            text = fit(past.text, width - len(said) - 5)
            line = _sign_of(past.answer) + toned(text, "muted") + toned(f" → {said}")
            if past is self.revisited:
                line = line.stylize("reverse")
            lines.append(line)
            done = past.answer.done  # The writer's thread may take it back meanwhile.
            if done and done.notes:
                lines.append(toned(f"  ! {one_line(' '.join(done.notes), 300)}", "warn"))
        return lines


def _sign_of(answer: Answer) -> Content:
    if answer.error:
        return toned("✗ ", "bad")
    if answer.done:
        return toned("✓ ", "good")
    return toned("· ", "good")


def _without_examples(entries: list[LabelEntry]) -> list[LabelEntry]:
    return [structs.replace(entry, examples=[]) for entry in entries]


def _height_of(text: Content, width: int) -> int:
    if not text:
        return 0
    return sum(len(line.wrap(width)) or 1 for line in text.split(allow_blank=True))
