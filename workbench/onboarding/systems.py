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
    project = interview.project
    return [] if _named_candidate(interview.options) else [project.from_here(name) for name in project.candidates()]


def has_candidate(interview: Interview) -> bool:
    named = _named_candidate(interview.options)
    return named != DECLINED and bool(named or _proposed_candidates(interview))


def ask_candidate(interview: Interview, label: ColumnProfile | None) -> None:
    """`label` is None if the cases have no labels yet, or are graded by checks."""
    options, terminal, columns = interview.options, interview.terminal, interview.columns
    given = options.candidate or options.command
    found = _proposed_candidates(interview) if label or terminal.interactive else []
    if label and (options.prediction or options.score):
        given = given or _OWN_COLUMNS
    if label and (columns.predictions(label) or (not found and len(label.values) == 2 and columns.score({label.key}))):
        found.insert(0, _OWN_COLUMNS)
    elif len(found) > 1 and not terminal.interactive:
        raise InputError(f"Name the system to judge with --candidate. Here are {some(found, 5)}.")
    if len(found) > 1:
        terminal.say(f"Candidates here: {some(found, 6)}", "dim")
    question = _QUESTION_WITH_COLUMNS if _OWN_COLUMNS in found else _QUESTION
    read = optional(lambda text: {} if label and text == _OWN_COLUMNS else _candidate(interview, text))
    if given is None and len(found) == 1 and terminal.left <= 1:
        given = found[0]  # The last question is needed for its cost.
    keys = answer_to(terminal, question, "--candidate", given, found[0] if found else DECLINED, read)
    interview.draft.candidate = {"python": NEEDS_OWNER} if keys is None else keys
    if keys and "python" in keys:
        keys |= ask_how_it_runs(interview, str(keys["python"]), "--interpreter")
        if label:
            ask_score(interview, label, None, needed=False)
    elif label and keys is not None and not interview.draft.is_asked:
        _ask_columns(interview, label, keys)


def _candidate(interview: Interview, text: str) -> Keys:
    if is_address(text):
        return endpoint_keys(interview, text)
    if text == interview.options.command or is_command(text):
        return command_keys(interview, text) | _ask_cost(interview, text)
    return system_named(interview.project, text)


def system_named(project: Project, text: str) -> Keys:
    place, colon, name = text.partition(":")
    if os.path.isfile(os.path.expanduser(text)) and not text.endswith((".py", *PICKLES)):
        return {"answers": project.from_root(text)}
    if place.endswith((".py", *PICKLES)) and os.path.isfile(os.path.expanduser(place)):
        return {"python": project.from_root(place) + colon + name}
    if not place.endswith((".py", *PICKLES)) and re.fullmatch(r"[\w.]+:[\w.]+", text):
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
    return {"interpreter": project.from_root(place) if inside else place}


def profile_answers(interview: Interview, keys: Keys) -> Columns:
    if "answers" not in keys:
        return interview.columns
    name, reading = str(keys["answers"]), ReadOptions(encoding=interview.draft.reading.encoding, graded=())
    return Columns([read_table(read_bytes(interview.project.root / name, name), name, reading)])


def _ask_columns(interview: Interview, label: ColumnProfile, keys: Keys) -> None:
    options, columns = interview.options, profile_answers(interview, keys)
    found = columns.predictions(label)
    if not found and "answers" in keys and label.key in columns.all:
        found = [columns.all[label.key]]
    if len(found) > 1 and not (options.prediction or interview.terminal.interactive):
        raise InputError(f"Which holds the answers: {some([one.header for one in found])}? Say with --prediction.")

    def read(name: str) -> ColumnProfile:
        if (column := columns.named(name)).key == label.key and "answers" not in keys:
            raise InputError(f"{name!r} holds the right answers, so it cannot also be the candidate's.")
        return column

    question, proposal = "Column with its predicted label (or none)", found[0].header if found else DECLINED
    answer = interview.ask("--prediction", question, proposal, optional(read), sure=len(found) <= 1)
    taken = {label.key, *([answer.key] if answer else [])}
    score = columns.score(taken)
    if score or options.score or not answer:
        reader = optional(read) if answer else read
        score = interview.ask("--score", "Column with its score", score.header if score else None, reader, sure=True)
    mapped = {field: column.header for field, column in (("label", answer), ("score", score)) if column}
    further = interview.columns.further_fields(columns, taken)
    for name in ask_also(interview, list(further)):
        truth = interview.columns.named(name)
        guess = further.get(truth.header) or next((one.header for one in columns.predictions(truth)), None)
        if guess is None:
            raise InputError(f"No column holds the answers for {name!r}. Name one predicted_{truth.key}.")
        mapped[name] = guess
    keys["columns"] = mapped
    if score:
        ask_score(interview, label, score, needed=answer is None)
    elif options.positive or options.fallback or options.threshold is not None:
        raise InputError("A threshold needs scores. Name their column with --score.")


def ask_also(interview: Interview, found: list[str]) -> list[str]:
    """`found` are the fields beside the label that the candidate seems to answer."""
    if not found and interview.options.also is None:
        return []

    def read(text: str) -> list[str]:
        return [interview.columns.named(name.strip()).header for name in text.split(",") if name.strip()]

    question = "Further fields that must be right (or none)"
    names = interview.ask("--also", question, ",".join(found), optional(read), sure=True) or []
    interview.draft.top["also"] = names
    set_graded(
        interview, interview.columns.named(str(interview.draft.top["label"])), [*map(interview.columns.named, names)]
    )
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
