"""The question about the input: which columns a system is given."""

import re
from collections.abc import Sequence
from functools import partial

from workbench.base.errors import InputError
from workbench.base.words import column_key, some
from workbench.cases.inputs import inputs_of
from workbench.onboarding import columns as named
from workbench.onboarding.columns import ColumnProfile
from workbench.onboarding.fields import tokens_for
from workbench.onboarding.interview import Interview
from workbench.onboarding.prompts import DECLINED, optional
from workbench.suite import template

# A task that has one of these beside its text cannot be done without it.
_PART_OF_THE_TASK = r"^(context|passage|document|paragraph|premise|hypothesis|text_pair|choices|options|instruction)s?$"
_MARKUP = r"[\[\]<>{}()|]|\w/[A-Z]"
_COMPARED_ROWS = 200


def is_input_clear(interview: Interview, label: ColumnProfile) -> bool:
    """Whether `ask_input` will need no question, whatever the candidate is."""
    if interview.options.input is not None:
        return True
    found, left_out = _proposed_columns(interview, label, ())
    return len(found) == 1 and not left_out


def ask_input(interview: Interview, label: ColumnProfile | None, checked: Sequence[str] = ()) -> None:
    """`checked` are the columns that checks compare answers with. The user is asked only if there is a choice."""
    draft = interview.draft
    interview.terminal.release_input_question()
    found, left_out = _proposed_columns(interview, label, checked)
    is_text = any(column.prose or column.form == "lists" for column in found)
    # Recorded answers need no input, and rows that share a few features are not duplicates.
    proposal = _as_typed(found) if is_text or draft.is_asked else DECLINED
    is_needed = draft.is_asked or not draft.has_candidate
    if is_needed and interview.options.input is None:
        _mention_choices(interview, found, left_out, is_text)

    read = partial(_checked_input, interview, label)
    reader = read if draft.is_asked else optional(read)
    question = "Input (a column, columns a,b or a {column} template)"
    is_sure = not is_needed or (len(found) == 1 and not left_out)
    given = interview.ask("--input", question, proposal, reader, sure=is_sure)
    if given:
        draft.top["input"] = given


def _checked_input(interview: Interview, label: ColumnProfile | None, text: str) -> str | tuple[str, ...]:
    given: str | tuple[str, ...] = text.replace("\\n", "\n")
    is_list = "," in text and "{" not in text and column_key(text) not in interview.columns.all
    if is_list:
        given = tuple(name.strip() for name in text.split(",") if name.strip())
    inputs_of(interview.columns.frame.head(1000), given, frozenset())  # Raises if it names an unknown column.
    if label and label.key in template.input_columns(given):
        raise InputError(f"{label.header!r} is the answer, so a system cannot be given it.")
    return given


def _proposed_columns(
    interview: Interview, label: ColumnProfile | None, checked: Sequence[str]
) -> tuple[list[ColumnProfile], list[ColumnProfile]]:
    """The columns to propose, and the other columns that the task may need."""
    draft = interview.draft
    columns = interview.columns
    if label and draft.kind == "tags":
        tokens = tokens_for(interview, label)
        if tokens:
            return [tokens], []
    taken = _answer_keys(interview, label, checked)
    others = [column for column in columns.not_answers(taken, label) if not column.dates]
    of_the_task = [column for column in others if not named.is_about_labelling(column)]
    possible = [column for column in of_the_task if not _is_annotated_copy(interview, column, of_the_task)]
    found = _likeliest(possible)
    is_needed = draft.is_asked or not draft.has_candidate
    if not found and is_needed and interview.options.input is None:
        return _last_resort(interview, taken)
    doubtful = [column for column in others if named.may_be_misnamed_text(column, columns.sample.height)]
    return found, [column for column in (*possible, *doubtful) if column not in found]


def _answer_keys(interview: Interview, label: ColumnProfile | None, checked: Sequence[str]) -> set[str]:
    """The keys of the columns that hold right answers, or the candidate's."""
    answers = (interview.given("--also") or "").split(",")
    mapped = interview.draft.candidate.get("columns")
    if isinstance(mapped, dict):
        answers += mapped.values()
    graded = [*checked, label.key] if label else checked
    parents = [name.split(".")[0] for name in graded]
    return {*map(column_key, answers), *graded, *parents}


def _likeliest(possible: list[ColumnProfile]) -> list[ColumnProfile]:
    """The texts among these columns or, if there are none, all of them."""
    usual = [column for column in possible if not named.is_output(column)]
    texts = [column for column in usual if column.prose or named.is_title(column)]
    found = texts or usual
    if any(map(named.is_named_as_text, texts)):
        found = [column for column in texts if named.is_named_as_text(column) or named.is_title(column)]
    return [column for column in usual if column in found or re.search(_PART_OF_THE_TASK, column.key)]


def _last_resort(interview: Interview, taken: set[str]) -> tuple[list[ColumnProfile], list[ColumnProfile]]:
    """The wordiest column that is no answer, and the rest. It is a guess, so somebody must be there to see it."""
    spare = interview.columns.spare(taken)
    if not spare:
        raise InputError("Every column is an answer, an id or empty, so none can be the input. See --input.")
    is_only_text = len(spare) == 1 and spare[0].prose
    if interview.terminal.interactive or is_only_text:
        return spare[:1], spare[1:]
    return [], []


def _is_annotated_copy(interview: Interview, column: ColumnProfile, others: list[ColumnProfile]) -> bool:
    """Whether the column is another's text with marks added, such as `wake me at [time : five]`."""
    if not column.prose:
        return False
    sample = interview.columns.sample.head(_COMPARED_ROWS)
    for other in others:
        if other is column or not other.prose:
            continue
        rows = sample.select(other.key, column.key).drop_nulls().rows()
        pairs = [(plain, marked) for plain, marked in rows if plain != marked]
        annotated = sum(_adds_marks(plain, marked) for plain, marked in pairs)
        if pairs and annotated >= 0.8 * len(pairs):
            interview.remarks.append(f"{column.header!r} is {other.header!r} with annotations, so it is no input.")
            return True
    return False


def _adds_marks(plain: str, marked: str) -> bool:
    words = re.findall(r"\w+", plain.casefold())
    marked_words = re.findall(r"\w+", marked.casefold())
    if len(marked_words) > 4 * len(words) + 2:
        return False  # It is a longer text that repeats the other, as a body may repeat its title.
    remaining = iter(marked_words)  # Each search goes on from the last, so the words must come in order.
    has_every_word = all(word in remaining for word in words)
    return has_every_word and len(re.findall(_MARKUP, marked)) > len(re.findall(_MARKUP, plain))


def _as_typed(found: list[ColumnProfile]) -> str | None:
    """Several texts are joined into one. Other columns reach a system by name."""
    are_texts = any(column.prose for column in found) and not any(column.is_nested for column in found)
    placeholders = [f"{{{column.header}}}" for column in found]
    if len(found) > 1 and are_texts and all(map(template.columns, placeholders)):
        return "\\n".join(placeholders)
    return ",".join(column.header for column in found) or None


def _mention_choices(
    interview: Interview, found: list[ColumnProfile], left_out: list[ColumnProfile], is_text: bool
) -> None:
    """Names the columns that the proposal leaves out. Without a terminal, a text is never left out unasked."""
    names = some([column.header for column in left_out], 6)
    if interview.terminal.interactive:
        if left_out:
            interview.terminal.say(f"Other columns that the system may need: {names}.")
        return
    texts = [column.header for column in left_out if column.prose]
    if texts and found and interview.draft.is_asked:
        own = ",".join(column.header for column in found)
        raise InputError(f"Does the system need {some(texts)} too? Say --input {own}, or --input {own},{texts[0]}.")
    if left_out:
        interview.remarks.append(f"The system is not given {names}. If it needs one, add it to `input`.")
    if interview.draft.is_asked and not is_text:
        interview.remarks.append("No column holds text, so the input is every column that is no answer. See --input.")
