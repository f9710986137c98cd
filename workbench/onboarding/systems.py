"""The questions about the systems: the candidate, its scores and costs, and the baseline."""

import os
import re
from pathlib import Path

from workbench.base import repo
from workbench.base.errors import InputError, suggest
from workbench.base.storage import read_bytes
from workbench.base.words import some
from workbench.cases.read import read_table
from workbench.cases.spelling import fold
from workbench.onboarding.columns import ColumnProfile, Columns, header_of
from workbench.onboarding.draft import Keys
from workbench.onboarding.interview import Interview
from workbench.onboarding.project import Project
from workbench.onboarding.prompts import NONE, optional, required_number, settle
from workbench.suite.base import NEEDS_OWNER
from workbench.systems.worker.target import PICKLES

OWN_COLUMNS = "columns"


def ask_candidate(talk: Interview, label: ColumnProfile) -> None:
    wishes, project, terminal = talk.wishes, talk.project, talk.terminal
    given = wishes.candidate or (OWN_COLUMNS if wishes.prediction or wishes.score else None)
    found = [] if given else [project.from_here(name) for name in project.candidates()]
    scored = len(label.values) == 2 and talk.columns.score({label.key})
    if talk.columns.predictions(label) or (scored and not found):
        found.insert(0, OWN_COLUMNS)
    elif given is None and len(found) != 1 and not terminal.asks:
        seen = f" Here are {some(found, 5)}." if found else ""
        raise InputError(f"Name the system to judge: --candidate file.py:name, a pickle or a file of answers.{seen}")
    if given is None and len(found) > 1:
        terminal.say(f"Candidates here: {some(found, 6)}", "dim")
    question = "Candidate (file.py:name, a pickle, a file of answers, or the cases' own columns)"
    keys = settle(
        terminal,
        question if OWN_COLUMNS in found else "Candidate (file.py:name, a pickle or a file of answers)",
        "--candidate",
        given,
        found[0] if found else None,
        lambda text: {} if text == OWN_COLUMNS else _system(project, text),
    )
    talk.draft.candidate = keys
    if "python" in keys:
        _ask_how_it_runs(talk, str(keys["python"]))
        _ask_score(talk, label, None, needed=False)
    else:
        _ask_columns(talk, label, keys)


def _system(project: Project, text: str) -> Keys:
    place, colon, name = text.partition(":")
    if os.path.isfile(os.path.expanduser(text)) and not text.endswith((".py", *PICKLES)):
        return {"answers": project.from_root(text)}
    if place.endswith((".py", *PICKLES)) and os.path.isfile(os.path.expanduser(place)):
        return {"python": project.from_root(place) + colon + name}
    if not place.endswith((".py", *PICKLES)) and re.fullmatch(r"[\w.]+:[\w.]+", text):
        return {"python": text}
    raise InputError("no such file", place)


def _ask_how_it_runs(talk: Interview, target: str) -> None:
    wishes, terminal, keys = talk.wishes, talk.terminal, talk.draft.candidate
    found = talk.project.environment(target)
    if found or wishes.interpreter:
        question, proposal = "Environment that it runs in (or none)", found and talk.project.from_here(found)
        if place := settle(terminal, question, "--interpreter", wishes.interpreter, proposal, optional(str)):
            inside = os.path.exists(place) and Path(os.path.abspath(place)).is_relative_to(talk.project.root)
            keys["interpreter"] = talk.project.from_root(place) if inside else place
    keys |= _cost(talk, target)


def _answer_columns(talk: Interview, keys: Keys) -> Columns:
    if "answers" not in keys:
        return talk.columns
    name = str(keys["answers"])
    return Columns([read_table(read_bytes(talk.project.root / name, name), name)])


def _ask_columns(talk: Interview, label: ColumnProfile, keys: Keys) -> None:
    wishes, terminal, columns = talk.wishes, talk.terminal, _answer_columns(talk, keys)
    found = columns.predictions(label)
    if not found and "answers" in keys and label.key in columns.all:
        found = [columns.all[label.key]]
    if len(found) > 1 and not (wishes.prediction or terminal.asks):
        raise InputError(f"Which holds the answers: {some([one.header for one in found])}? Say with --prediction.")

    def read(name: str) -> ColumnProfile:
        if (column := columns.named(name)).key == label.key and "answers" not in keys:
            raise InputError(f"{name!r} holds the right answers, so it cannot also be the candidate's.")
        return column

    question, proposal = "Column with its predicted label (or none)", found[0].header if found else NONE
    answer = settle(terminal, question, "--prediction", wishes.prediction, proposal, optional(read))
    taken = {label.key, *([answer.key] if answer else [])}
    score = columns.score(taken)
    if score or wishes.score or not answer:
        reader = optional(read) if answer else read
        score = settle(terminal, "Column with its score", "--score", wishes.score, header_of(score), reader)
    mapped = {field: column.header for field, column in (("label", answer), ("score", score)) if column}
    further = columns.predicted_too(taken) if columns is talk.columns else _shared(talk.columns, columns, taken)
    for name in ask_also(talk, list(further)):
        truth = talk.columns.named(name)
        guess = further.get(truth.header) or next((one.header for one in columns.predictions(truth)), None)
        if guess is None:
            raise InputError(f"No column holds the answers for {name!r}. Name one predicted_{truth.key}.")
        mapped[name] = guess
    keys["columns"] = mapped
    if score:
        _ask_score(talk, label, score, needed=answer is None)
    elif wishes.positive or wishes.fallback or wishes.threshold is not None:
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


def ask_also(talk: Interview, found: list[str]) -> list[str]:
    if not found and talk.wishes.also is None:
        return []

    def read(text: str) -> list[str]:
        return [talk.columns.named(name.strip()).header for name in text.split(",") if name.strip()]

    question = "Further fields that must be right (or none)"
    names = settle(talk.terminal, question, "--also", talk.wishes.also, ",".join(found), optional(read)) or []
    talk.draft.top["also"] = names
    if names and talk.wishes.also is None and not talk.terminal.asks:
        talk.remarks.append(f"The candidate answers with {some(names)} too, so `also` grades that.")
    return names


def _ask_score(talk: Interview, label: ColumnProfile, score: ColumnProfile | None, needed: bool) -> None:
    """A score beside a label may be the confidence in that label, so it decides nothing unless the user says so."""
    wishes, terminal = talk.wishes, talk.terminal

    def known(name: str) -> str:
        if fold(name) not in label.values:
            raise InputError(f"No case has the label {name!r}.{suggest(name, label.values if label.repeats else ())}")
        return name

    keys: Keys = {}
    if wishes.fallback or (score and len(label.values) > 2 and not needed and not wishes.positive):
        question = "Label for answers scored under a threshold (or none)"
        if name := settle(terminal, question, "--fallback", wishes.fallback, NONE, optional(str)):
            keys["fallback"] = name
    elif wishes.positive or needed or len(label.values) == 2:
        proposal = talk.columns.positive(label, score) if score and needed else NONE
        question = "Label that a high score stands for" + " (none: it answers with labels)" * (not needed)
        reader = known if needed else optional(known)
        if name := settle(terminal, question, "--positive", wishes.positive, proposal, reader):
            keys["positive"] = name
    if not keys and wishes.threshold is not None:
        raise InputError("A threshold needs --positive (two classes) or --fallback (many).")
    if keys:
        given = None if wishes.threshold is None else repr(wishes.threshold)
        keys["threshold"] = settle(terminal, "Threshold", "--threshold", given, NEEDS_OWNER, bound)
        talk.draft.score = keys


def bound(text: str) -> float | str:
    return NEEDS_OWNER if text.upper() == NEEDS_OWNER else required_number(text)


def ask_baseline(talk: Interview, label: ColumnProfile) -> bool:
    """Whether the baseline is our own proposal, and may so be dropped if it does not work."""
    wishes, project, draft = talk.wishes, talk.project, talk.draft
    if draft.baseline and wishes.baseline is None:
        return False
    candidate = draft.candidate
    file = project.file_of(str(candidate.get("python") or candidate.get("answers") or talk.tables[0].name))
    # Without ids or inputs, nothing would match that commit's rows with today's.
    matched = "python" in candidate or "id" in talk.columns.all or "input" in draft.top
    ref = project.release(file) if matched and wishes.baseline is None else None

    def read(text: str) -> Keys:
        if text.startswith("git:"):
            repo.resolve(project.root, text[4:])
            return {"git": text[4:]} | {key: True for key in ("paid",) if key in candidate}
        if not os.path.exists(text) and talk.holds_answers and ":" not in text:
            column = talk.columns.named(text)
            return {"columns": {"label" if column.values & label.values and column.repeats else "score": column.header}}
        keys = _system(project, text)
        if "python" in keys:
            return keys | {key: candidate[key] for key in ("interpreter",) if key in candidate} | _cost(talk, text)
        if text.endswith(".json") and re.search(rb'"accuracy"\s*:', read_bytes(Path(text), text)):
            return {"summary": keys["answers"]}
        columns = _answer_columns(talk, keys)
        found = {"label": next(iter(columns.predictions(label)), None), "score": columns.score({label.key})}
        mapped = {field: column.header for field, column in found.items() if column}
        return keys | ({"columns": mapped} if mapped else {})

    question, proposal = "Baseline that users have (git:REF, a system, or none)", f"git:{ref}" if ref else NONE
    chosen = settle(talk.terminal, question, "--baseline", wishes.baseline, proposal, optional(read))
    draft.baseline = chosen or {}
    return ref is not None and draft.baseline.get("git") == ref


def _cost(talk: Interview, target: str) -> Keys:
    paid = talk.wishes.paid
    if paid is None and not talk.terminal.asks:
        raise InputError(f"Do calls to {target} cost money? Say with --free or --paid.")
    if paid is None:
        paid = talk.terminal.confirm(f"Do calls to {target} cost money?", None)
    return {"paid": True} if paid else {}
