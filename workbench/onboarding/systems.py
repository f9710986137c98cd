"""The questions about the candidate: what it is, where it runs, what it costs, and which fields it answers."""

import os
import re
from pathlib import Path

from workbench.base.errors import InputError
from workbench.base.storage import read_bytes
from workbench.base.words import some
from workbench.cases.read import read_table
from workbench.onboarding.assistants import command_keys, endpoint_keys, is_address, is_command
from workbench.onboarding.columns import ColumnProfile, Columns
from workbench.onboarding.draft import Keys
from workbench.onboarding.fields import set_graded
from workbench.onboarding.interview import Interview
from workbench.onboarding.options import InitOptions
from workbench.onboarding.project import Project
from workbench.onboarding.prompts import DECLINED, answer_to, optional
from workbench.onboarding.scores import ask_score
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.reading import ReadOptions
from workbench.systems.worker.target import PICKLES

_OWN_COLUMNS = "columns"
_QUESTION = "Candidate (file.py:name, pickle, answers, URL, command or none)"
_QUESTION_WITH_COLUMNS = "Candidate (file.py:name, a pickle, a file of answers, or the cases' own columns)"


def _named_candidate(options: InitOptions) -> str | None:
    return options.candidate or options.command or options.prediction or options.score


def _proposed_candidates(interview: Interview) -> list[str]:
    """Empty if the user has named a candidate, or has said that there is none."""
    if _named_candidate(interview.options):
        return []
    project = interview.project
    return [project.from_here(name) for name in project.candidates()]


def has_candidate(interview: Interview) -> bool:
    named = _named_candidate(interview.options)
    return named != DECLINED and bool(named or _proposed_candidates(interview))


def ask_candidate(interview: Interview, label: ColumnProfile | None) -> None:
    """`label` is None if the cases have no labels yet, or are graded by checks."""
    keys = _choose_candidate(interview, label)
    if keys is None:
        interview.draft.candidate = {"python": NEEDS_OWNER}
        return
    interview.draft.candidate = keys
    if "python" in keys:
        keys |= ask_how_it_runs(interview, str(keys["python"]), "--interpreter")
        if label:
            ask_score(interview, label, None, needed=False)
    elif label and not interview.draft.is_asked:
        _ask_columns(interview, label, keys)


def _choose_candidate(interview: Interview, label: ColumnProfile | None) -> Keys | None:
    """None if there is no candidate yet, and no keys if its answers are in the cases' own columns."""
    options = interview.options
    terminal = interview.terminal
    found = _proposed_candidates(interview) if label or terminal.interactive else []
    if label and _may_hold_answers(interview.columns, label, has_other_candidates=bool(found)):
        found.insert(0, _OWN_COLUMNS)
    elif len(found) > 1 and not terminal.interactive:
        raise InputError(f"Name the system to judge with --candidate. Here are {some(found, 5)}.")
    if len(found) > 1:
        terminal.say(f"Candidates here: {some(found, 6)}", "dim")

    given = options.candidate or options.command
    if not given and label and (options.prediction or options.score):
        given = _OWN_COLUMNS
    if given is None and len(found) == 1 and terminal.left <= 1:
        given = found[0]  # The last question is needed for its cost.

    def read(text: str) -> Keys:
        if label and text == _OWN_COLUMNS:
            return {}
        return _candidate(interview, text)

    question = _QUESTION_WITH_COLUMNS if _OWN_COLUMNS in found else _QUESTION
    proposal = found[0] if found else DECLINED
    return answer_to(terminal, question, "--candidate", given, proposal, optional(read))


def _may_hold_answers(columns: Columns, label: ColumnProfile, has_other_candidates: bool) -> bool:
    if columns.predictions(label):
        return True
    return not has_other_candidates and len(label.values) == 2 and columns.score({label.key}) is not None


def _candidate(interview: Interview, text: str) -> Keys:
    if is_address(text):
        return endpoint_keys(interview, text)
    if text == interview.options.command or is_command(text):
        return command_keys(interview, text) | _ask_cost(interview, text)
    return system_named(interview.project, text)


def system_named(project: Project, text: str) -> Keys:
    place, colon, name = text.partition(":")
    endings = (".py", *PICKLES)
    if os.path.isfile(os.path.expanduser(text)) and not text.endswith(endings):
        return {"answers": project.from_root(text)}
    if place.endswith(endings) and os.path.isfile(os.path.expanduser(place)):
        return {"python": project.from_root(place) + colon + name}
    if not place.endswith(endings) and re.fullmatch(r"[\w.]+:[\w.]+", text):
        return {"python": text}
    raise InputError("no such file", place)


def ask_how_it_runs(interview: Interview, target: str, flag: str) -> Keys:
    """A Python system's `interpreter` and `paid`. A baseline with no environment nearby is offered the candidate's."""
    found = interview.project.environment(target) or str(interview.draft.candidate.get("interpreter", ""))
    return ask_environment(interview, found, flag) | _ask_cost(interview, target)


def ask_environment(interview: Interview, found: str | None, flag: str) -> Keys:
    """A system's `interpreter`. `found` is the environment to propose, from the project's root."""
    project = interview.project
    if not (found or interview.given(flag)):
        return {}
    proposal = project.from_here(found) if found and (project.root / found).exists() else found
    place = interview.ask(flag, "Environment that it runs in (or none)", proposal, optional(str), sure=True)
    if place is None:
        return {}
    inside = os.path.exists(place) and Path(os.path.abspath(place)).is_relative_to(project.root)
    if inside:
        place = project.from_root(place)
    return {"interpreter": place}


def profile_answers(interview: Interview, keys: Keys) -> Columns:
    if "answers" not in keys:
        return interview.columns
    name = str(keys["answers"])
    data = read_bytes(interview.project.root / name, name)
    reading = ReadOptions(encoding=interview.draft.reading.encoding, graded=())
    return Columns([read_table(data, name, reading)])


def _ask_columns(interview: Interview, label: ColumnProfile, keys: Keys) -> None:
    """Adds to `keys` the columns that hold the candidate's recorded answers."""
    options = interview.options
    columns = profile_answers(interview, keys)
    is_separate_file = "answers" in keys
    found = columns.predictions(label)
    if not found and is_separate_file and label.key in columns.all:
        found = [columns.all[label.key]]
    if len(found) > 1 and not (options.prediction or interview.terminal.interactive):
        headers = [column.header for column in found]
        raise InputError(f"Which holds the answers: {some(headers)}? Say with --prediction.")

    def read(name: str) -> ColumnProfile:
        column = columns.named(name)
        if column.key == label.key and not is_separate_file:
            raise InputError(f"{name!r} holds the right answers, so it cannot also be the candidate's.")
        return column

    question = "Column with its predicted label (or none)"
    proposal = found[0].header if found else DECLINED
    answer = interview.ask("--prediction", question, proposal, optional(read), sure=len(found) <= 1)
    mapped = {}
    taken = {label.key}
    if answer:
        mapped["label"] = answer.header
        taken.add(answer.key)

    score = columns.score(taken)
    if score or options.score or not answer:
        reader = optional(read) if answer else read
        likeliest = score.header if score else None
        score = interview.ask("--score", "Column with its score", likeliest, reader, sure=True)
    if score:
        mapped["score"] = score.header
    keys["columns"] = mapped | _ask_further_columns(interview, columns, taken)
    if score:
        ask_score(interview, label, score, needed=answer is None)
    elif options.positive or options.fallback or options.threshold is not None:
        raise InputError("A threshold needs scores. Name their column with --score.")


def _ask_further_columns(interview: Interview, answers: Columns, taken: set[str]) -> dict[str, str]:
    """For each further field to grade, the column of `answers` that holds the candidate's value."""
    pairs = interview.columns.further_fields(answers, taken)
    mapped = {}
    for name in ask_also(interview, list(pairs)):
        truth = interview.columns.named(name)
        if pairs.get(truth.header):
            mapped[name] = pairs[truth.header]
            continue
        predictions = answers.predictions(truth)
        if not predictions:
            raise InputError(f"No column holds the answers for {name!r}. Name one predicted_{truth.key}.")
        mapped[name] = predictions[0].header
    return mapped


def ask_also(interview: Interview, found: list[str]) -> list[str]:
    """`found` are the fields beside the label that the candidate seems to answer."""
    if not found and interview.options.also is None:
        return []
    question = "Further fields that must be right (or none)"
    names = interview.ask("--also", question, ",".join(found), optional(interview.headers_named), sure=True) or []
    interview.draft.top["also"] = names
    label = interview.columns.named(str(interview.draft.top["label"]))
    set_graded(interview, label, [interview.columns.named(name) for name in names])
    if names and interview.options.also is None:
        interview.remarks.append(f"The answers have {some(names)} too, so `also` grades that.")
    return names


def _ask_cost(interview: Interview, target: str) -> Keys:
    paid = interview.options.paid
    if paid is None and not interview.terminal.interactive:
        raise InputError(f"Do calls to {target} cost money? Say with --free or --paid.")
    if paid is None and interview.terminal.left <= 0:
        interview.remarks.append(f"{target} counts as paid, since nobody said otherwise. If it is free, delete `paid`.")
        paid = True
    if paid is None:
        paid = interview.terminal.confirm(f"Do calls to {target} cost money?", interview.project.seems_paid(target))
    return {"paid": True} if paid else {}
