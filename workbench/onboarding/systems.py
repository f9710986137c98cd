"""The questions about the systems: the candidate, its costs, and the baseline."""

import os
import re
from functools import partial
from pathlib import Path

from workbench.base.errors import InputError
from workbench.base.storage import read_bytes
from workbench.base.words import some
from workbench.cases.read import read_table
from workbench.onboarding.assistants import command_keys, endpoint_keys, is_address, is_command
from workbench.onboarding.columns import ColumnProfile, Columns, header_of
from workbench.onboarding.draft import Keys
from workbench.onboarding.interview import Interview
from workbench.onboarding.project import Project
from workbench.onboarding.prompts import DECLINED, InitOptions, answer_to, optional
from workbench.onboarding.scores import ask_score
from workbench.suite.base import NEEDS_OWNER
from workbench.suite.reading import ReadOptions
from workbench.systems.worker.target import PICKLES

_OWN_COLUMNS = "columns"


_QUESTION = "Candidate (file.py:name, a pickle, answers, a URL, a command, or none yet)"
_QUESTION_WITH_COLUMNS = "Candidate (file.py:name, a pickle, a file of answers, or the cases' own columns)"


def _named_candidate(options: InitOptions) -> str | None:
    return options.candidate or options.command or options.prediction or options.score


def proposed_candidates(interview: Interview) -> list[str]:
    """Empty where the user has named one, or has said that there is none."""
    project = interview.project
    return [] if _named_candidate(interview.options) else [project.from_here(name) for name in project.candidates()]


def has_candidate(interview: Interview) -> bool:
    named = _named_candidate(interview.options)
    return named != DECLINED and bool(named or proposed_candidates(interview))


def ask_answering_system(interview: Interview) -> None:
    """The candidate of a suite whose cases have no labels yet, or are graded by checks."""
    found = proposed_candidates(interview) if interview.terminal.asks else []
    read, given = optional(partial(_candidate, interview)), interview.options.candidate or interview.options.command
    keys = answer_to(interview.terminal, _QUESTION, "--candidate", given, [*found, DECLINED][0], read)
    interview.draft.candidate = keys or {"python": NEEDS_OWNER}
    if keys and "python" in keys:
        _ask_how_it_runs(interview, str(keys["python"]))


def ask_candidate(interview: Interview, label: ColumnProfile) -> None:
    options, terminal = interview.options, interview.terminal
    given = options.candidate or options.command or (_OWN_COLUMNS if options.prediction or options.score else None)
    found = proposed_candidates(interview)
    scored = len(label.values) == 2 and interview.columns.score({label.key})
    if interview.columns.predictions(label) or (scored and not found):
        found.insert(0, _OWN_COLUMNS)
    elif given is None and len(found) > 1 and not terminal.asks:
        raise InputError(f"Name the system to judge with --candidate. Here are {some(found, 5)}.")
    if given is None and len(found) > 1:
        terminal.say(f"Candidates here: {some(found, 6)}", "dim")
    question = _QUESTION_WITH_COLUMNS if _OWN_COLUMNS in found else _QUESTION
    read = optional(lambda text: {} if text == _OWN_COLUMNS else _candidate(interview, text))
    keys = answer_to(terminal, question, "--candidate", given, found[0] if found else DECLINED, read)
    if keys is None:
        interview.draft.candidate = {"python": NEEDS_OWNER}
        return
    interview.draft.candidate = keys
    if "python" in keys:
        _ask_how_it_runs(interview, str(keys["python"]))
        ask_score(interview, label, None, needed=False)
    elif not interview.draft.is_asked:
        _ask_columns(interview, label, keys)


def _candidate(interview: Interview, text: str) -> Keys:
    if is_address(text):
        return endpoint_keys(interview, text)
    if text == interview.options.command or is_command(text):
        return command_keys(interview, text) | ask_cost(interview, text)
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


def _ask_how_it_runs(interview: Interview, target: str) -> None:
    own = ask_environment(
        interview, interview.project.environment(target), "--interpreter", interview.options.interpreter
    )
    interview.draft.candidate |= own | ask_cost(interview, target)


def ask_environment(interview: Interview, found: str | None, flag: str, given: str | None) -> Keys:
    """A system's `interpreter`. `found` is the environment to propose, from the project's root."""
    project = interview.project
    if not (found or given):
        return {}
    proposal = project.from_here(found) if found and (project.root / found).exists() else found
    place = answer_to(interview.terminal, "Environment that it runs in (or none)", flag, given, proposal, optional(str))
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
    options, terminal, columns = interview.options, interview.terminal, profile_answers(interview, keys)
    found = columns.predictions(label)
    if not found and "answers" in keys and label.key in columns.all:
        found = [columns.all[label.key]]
    if len(found) > 1 and not (options.prediction or terminal.asks):
        raise InputError(f"Which holds the answers: {some([one.header for one in found])}? Say with --prediction.")

    def read(name: str) -> ColumnProfile:
        if (column := columns.named(name)).key == label.key and "answers" not in keys:
            raise InputError(f"{name!r} holds the right answers, so it cannot also be the candidate's.")
        return column

    question, proposal = "Column with its predicted label (or none)", found[0].header if found else DECLINED
    answer = answer_to(terminal, question, "--prediction", options.prediction, proposal, optional(read))
    taken = {label.key, *([answer.key] if answer else [])}
    score = columns.score(taken)
    if score or options.score or not answer:
        reader = optional(read) if answer else read
        score = answer_to(terminal, "Column with its score", "--score", options.score, header_of(score), reader)
    mapped = {field: column.header for field, column in (("label", answer), ("score", score)) if column}
    further = (
        columns.predicted_too(taken) if columns is interview.columns else _shared(interview.columns, columns, taken)
    )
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


def _shared(cases: Columns, answers: Columns, taken: set[str]) -> dict[str, str]:
    """The few-valued columns of the cases that the answers have too."""
    found = {}
    for truth in cases.free:
        if truth.key not in taken and truth.repeats and not truth.prose:
            names = (f"predicted_{truth.key}", f"pred_{truth.key}", f"{truth.key}_pred", truth.key)
            if key := next((name for name in names if name in answers.all), None):
                found[truth.header] = answers.all[key].header
    return found


def ask_also(interview: Interview, found: list[str]) -> list[str]:
    if not found and interview.options.also is None:
        return []

    def read(text: str) -> list[str]:
        return [interview.columns.named(name.strip()).header for name in text.split(",") if name.strip()]

    question = "Further fields that must be right (or none)"
    names = (
        answer_to(interview.terminal, question, "--also", interview.options.also, ",".join(found), optional(read)) or []
    )
    interview.draft.top["also"] = names
    interview.grade(interview.columns.named(str(interview.draft.top["label"])), [*map(interview.columns.named, names)])
    if names and interview.options.also is None and not interview.terminal.asks:
        interview.remarks.append(f"The candidate answers with {some(names)} too, so `also` grades that.")
    return names


def ask_cost(interview: Interview, target: str) -> Keys:
    paid = interview.options.paid
    if paid is None and not interview.terminal.asks:
        raise InputError(f"Do calls to {target} cost money? Say with --free or --paid.")
    if paid is None:
        paid = interview.terminal.confirm(f"Do calls to {target} cost money?", interview.project.seems_paid(target))
    return {"paid": True} if paid else {}
