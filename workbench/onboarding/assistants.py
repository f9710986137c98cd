"""The questions about an endpoint or a program, and about the checks that grade free text."""

import os
import shlex
import shutil
from functools import partial
from pathlib import Path

import msgspec

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.secrets import scrubbed
from workbench.base.storage import decode, read_bytes
from workbench.base.words import column_key
from workbench.onboarding.columns import ColumnProfile
from workbench.onboarding.draft import Keys
from workbench.onboarding.fields import check_field
from workbench.onboarding.interview import Interview
from workbench.onboarding.options import InitOptions
from workbench.onboarding.prompts import DECLINED, answer_to, optional
from workbench.suite.check import CHECK_KINDS, Check
from workbench.suite.placeholders import WHOLE_INPUT, placeholders_in
from workbench.suite.system import Chat

_ANY_ANSWER = r"regex=\S"


def is_address(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def is_command(text: str) -> bool:
    return " " in text and not os.path.exists(text) and shutil.which(text.split()[0]) is not None


def check_system_flags(options: InitOptions) -> None:
    given = [system for system in (options.candidate, options.url, options.command) if system]
    if len(given) > 1:
        raise InputError("Give one of --candidate, --url and --command.")
    options.candidate = options.candidate or options.url
    describes_endpoint = options.url or options.model or options.prompt or options.key_env
    if describes_endpoint and not is_address(options.candidate or ""):
        raise InputError("Name the endpoint with --url, which starts with http:// or https://.")


def endpoint_keys(interview: Interview, url: str) -> Keys:
    chat: Keys = {"url": url, "model": interview.ask("--model", "Model", None, str)}
    question = "File with the prompt (or none)"
    prompt = interview.ask("--prompt", question, DECLINED, optional(partial(_prompt_key, interview)))
    if prompt:
        chat |= prompt
    question = "Environment variable that holds the key (or none)"
    variable = interview.ask("--key-env", question, DECLINED, optional(str))
    if variable:
        chat["key_env"] = variable
    try:
        msgspec.convert(chat, Chat)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}.") from None
    return {"chat": chat, "paid": interview.options.paid is not False}


def _prompt_key(interview: Interview, name: str) -> Keys:
    """A file with placeholders is a `template`, and the columns that it names become the input."""
    options = interview.options
    text = decode(read_bytes(Path(name), name, limits.ANSWER_BYTES), name)
    named = placeholders_in(text)
    # A prompt may use `{label}` to show the form of a reply. A column of right answers is never an input.
    label = interview.draft.top.get("label")
    answers = [column_key(label)] if isinstance(label, str) else checked_columns(interview.draft.checks)
    inputs = [key for key in named if key in interview.columns.all and key not in answers]
    if not inputs and WHOLE_INPUT not in named:
        return {"prompt": interview.project.from_root(name)}
    for key in named:
        if key not in inputs and key != WHOLE_INPUT:
            raise InputError(f"No column of the input fills {{{key}}}. For a brace, write \\{{.", name)
    if inputs and options.input is None:
        options.input = ",".join(inputs)
    return {"template": interview.project.from_root(name)}


def command_keys(interview: Interview, text: str) -> Keys:
    if scrubbed(text) != text:
        raise InputError("The command holds a key, and the suite is committed. Have it read an environment variable.")
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"The command cannot be read: {error}.") from None
    program = words[0] if words else ""
    if not program or not shutil.which(program):
        raise InputError(f"There is no program {program!r} that can be run.")
    # The user types paths from the current folder, but the program runs in the project's root.
    project = interview.project
    for at, word in enumerate(words):
        if os.path.isfile(word) and not os.path.isabs(word):
            words[at] = project.from_root(word)
    if os.sep not in words[0] and (project.root / words[0]).is_file():
        words[0] = f"./{words[0]}"
    return {"command": words}


def defining_file(keys: Keys) -> str | None:
    """The file that defines an endpoint or a program: its prompt, its template or its script."""
    chat = keys.get("chat")
    if isinstance(chat, dict):
        file = chat.get("template") or chat.get("prompt")
        return str(file) if file else None
    words = keys.get("command")
    if isinstance(words, list):
        return next((word for word in reversed(words) if "." in word), None)
    return None


def ask_checks(interview: Interview, reference: ColumnProfile | None) -> None:
    """`reference` is a column that seems to hold each case's right answer."""
    options = interview.options
    draft = interview.draft
    was_proposed = not options.checks
    if options.checks:
        draft.checks = [_check(text) for text in dict.fromkeys(options.checks)]
    else:
        question = "What every answer must do (KIND=VALUE, such as contains={fact})"
        draft.checks = [answer_to(interview.terminal, question, "--check", None, _proposed_check(reference), _check)]
    for check in draft.checks:
        for column in map(interview.columns.named, checked_columns([check])):
            if column.form in ("lists", "some lists") and column.header not in draft.fields:
                draft.fields[column.header] = check_field(interview, column, check, was_proposed)
    if was_proposed and draft.checks == [_check(_ANY_ANSWER)]:
        draft.top["unsettled"] = ["what an answer must do"]
        interview.remarks.append(
            "The one check takes any answer, so the gate cannot pass until you replace it and delete `unsettled`."
        )


def _proposed_check(reference: ColumnProfile | None) -> str:
    if reference is None:
        return _ANY_ANSWER
    kind = "number" if reference.numeric else "contains"
    return f"{kind}={{{reference.header}}}"


def _check(text: str) -> Keys:
    kind, _, value = text.partition("=")
    negate = kind.strip().startswith("not-")
    kind = kind.strip().removeprefix("not-")
    if kind not in CHECK_KINDS or not value.strip():
        raise InputError(f"Write a check as KIND=VALUE or not-KIND=VALUE. Kinds: {', '.join(CHECK_KINDS)}.")
    name = "gives an answer" if text == _ANY_ANSWER else text.replace("=", " ", 1)
    keys: Keys = {"name": name, kind: value}
    if negate:
        keys["negate"] = True
    return keys


def checked_columns(checks: list[Keys]) -> list[str]:
    """The columns that the checks compare answers with, and that a system must therefore not be given."""
    return [name for keys in checks for name in msgspec.convert(keys, Check).columns]
