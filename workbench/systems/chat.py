"""`chat = {…}`: a model behind an OpenAI-compatible endpoint."""

from __future__ import annotations

import json
import os
import re
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl
from msgspec import structs

from workbench.base.errors import InputError, suggest
from workbench.base.json_text import cell_text
from workbench.base.secrets import scrubbed
from workbench.base.tracked_files import fingerprint
from workbench.base.words import column_key, one_line, some
from workbench.cases.model import Cases
from workbench.suite.placeholders import CONTEXT, WHOLE_INPUT, column_in, fill_placeholders, placeholders_in
from workbench.suite.template import input_columns
from workbench.systems.answers import Identity
from workbench.systems.completion import (
    VERDICT_FORMAT,
    Completion,
    bare_label,
    messages_for,
    object_in,
)
from workbench.systems.job import Job, Reuse
from workbench.systems.live import Deliver, LiveSource, frame_of
from workbench.systems.process import WorkerPool
from workbench.systems.request import Request
from workbench.systems.request_errors import RequestError
from workbench.systems.setup import Setup
from workbench.systems.worker.adapters import verdict_of
from workbench.systems.worker.answer_rows import (
    BARE,
    ERROR,
    EXTRA,
    EXTRA_CHARACTERS,
    LATENCY,
    MODEL,
    REQUESTED,
    AnswerReader,
    AnswerRow,
    Unanswered,
    as_columns,
    failure,
)

if TYPE_CHECKING:
    from workbench.systems.endpoint import Endpoint

_WORKERS = 4
# A model's name is pinned if it has a date, a revision, a digest or a file of weights.
_PINNED = re.compile(r"\d{4}|-\d{3}$|@(?!main$|latest$).|sha256|\.gguf$")


class ChatSource(LiveSource):
    def __init__(self, setup: Setup, pool: WorkerPool) -> None:
        super().__init__(setup, pool)
        assert setup.system.chat
        self.table = setup.system.chat
        self._prompt: str | None = None
        self._template: str | None = None
        self._endpoint: Endpoint | None = None
        self._body: dict[str, Any] = {"model": self.table.model, "stream": False}

    def start(self) -> None:
        super().start()
        if self.table.prompt is not None:
            self._prompt = self.text_of(self.table.prompt, "chat", "prompt")
        if self.table.template is not None:
            self._template = self.text_of(self.table.template, "chat", "template")
        if self.table.tools is not None:
            self._body["tools"] = self._tools(self.table.tools)
        if self.setup.adapter == "judge":
            self._body["response_format"] = VERDICT_FORMAT
        self._body |= self.table.options

    def _tools(self, name: str) -> list[Any]:
        try:
            tools = json.loads(self.text_of(name, "chat", "tools"))
        except json.JSONDecodeError as error:
            raise InputError(f"Not valid JSON: {error.msg}.", name, error.lineno) from None
        if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
            raise InputError('Tools are a list: [{"name": …, "description": …, "parameters": …}].', name)
        return [_in_full_form(tool) for tool in tools]

    def _key(self) -> str:
        name = self.table.key_env
        if not name:
            return ""
        key = os.environ.get(name, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            fault = "holds characters that a key cannot contain" if key else "is not set"
            raise self.setup.error(f"The environment variable {name} {fault}.", "chat", "key_env")
        return key

    def check_ready(self, job: Job) -> None:
        if job.reuse is Reuse.NONE:  # Stored answers need no key.
            self._key()

    def call(self, inputs: pl.Series, structured: bool, veiled: bool, deliver: Deliver, job: Job) -> None:
        system = self.setup.system
        key = self._key()
        reader = AnswerReader(self.setup.fields)

        def without_key(text: str) -> str:
            # Servers repeat a key in their error messages. A key under 8 characters is a placeholder.
            return text.replace(key, f"[{self.table.key_env}]") if len(key) >= 8 else text

        def on_reply(index: int, reply: Completion | Unanswered, seconds: float) -> None:
            if isinstance(reply, Unanswered):
                row = failure(*reply.args)
            else:
                row = self._row(reply, reader) | {LATENCY: repr(seconds)}
            row = {name: text and without_key(text) for name, text in row.items()}
            self.remarks.other_fields |= reader.others
            deliver(index, frame_of(as_columns([row])))

        bodies = (self._request(text, structured) for text in inputs)
        workers = min(system.workers or _WORKERS, len(inputs))
        try:
            self._connect(key).post_all(enumerate(bodies), workers, on_reply, job)
        except RequestError as error:
            reason = one_line(scrubbed(without_key(error.reason)), 400)
            if veiled and _quotes(reason, inputs[error.index]):
                reason = "its reason quotes a holdout case"
            words = f"The {self.setup.role} {error.words}"
            if reason:
                words += f": {reason.rstrip('.')}"
            advice = error.advice or "No other request gets through either, so nothing was scored."
            raise self.setup.error(f"{words}. {advice}") from None

    def _connect(self, key: str) -> Endpoint:
        import httpx

        from workbench.systems.endpoint import Endpoint

        try:
            self._endpoint = self._endpoint or Endpoint(self.table, key, self.setup.system.timeout)
        except httpx.InvalidURL:
            raise self.setup.error("`url` is not a valid address.", "chat", "url") from None
        return self._endpoint

    def _input_columns(self) -> list[str]:
        """The columns that a template may name. There are none if `input` is itself a template."""
        given = self.setup.suite.spec.input
        return [] if isinstance(given, str) and "{" in given else input_columns(given)

    def _check_placeholders(self, cases: Cases) -> None:
        """Refuses a placeholder that nothing fills, since it would make every answer meaningless."""
        if self._template and self.setup.adapter == "judge":
            raise self.setup.error("A judge is given its case as JSON, so it takes no `template`.", "chat", "template")
        columns = [*self._input_columns(), WHOLE_INPUT]
        graded = set(map(column_key, self.setup.suite.spec.graded))
        if self._template:
            self._check_template(self._template, cases, columns, graded)
        # A baseline runs as it shipped, so that a fix to its prompt can be gated.
        if not self.setup.adapter and self.setup.role != "baseline":
            self._check_prompt(cases, columns, graded)

    def _check_template(self, template: str, cases: Cases, columns: list[str], graded: set[str]) -> None:
        file = self.table.template
        named = placeholders_in(template)
        known = [*columns, CONTEXT] if self.setup.fixed_inputs else columns
        for name in named:
            if name in known:
                continue
            if name in graded:
                remedy = "It is the right answer, which a system is never given."
            elif re.search(r"[|!\[%]", name):
                remedy = "A placeholder is only a column's name, with no filter or logic."
            elif name in cases.values:
                remedy = f"Add {name!r} to the suite's `input`."
            else:
                remedy = suggest(name, known).strip()
            message = f"Nothing fills {{{name}}} in {file}. {remedy} For a brace, write \\{{."
            raise self.setup.error(message, "chat", "template")
        if not set(columns).intersection(named):
            message = f"{file} has no placeholder such as {{{columns[0]}}}, so no case would be sent."
            raise self.setup.error(message, "chat", "template")

    def _check_prompt(self, cases: Cases, columns: list[str], graded: set[str]) -> None:
        for placeholder in placeholders_in(self._prompt or ""):
            name = column_in(placeholder)
            # A prompt may well show the form of a reply, as in `{label}`.
            is_other_column = name in cases.values and name not in graded
            if name in (*columns, CONTEXT) or is_other_column:
                message = f"Nothing fills {{{name}}} in {self.table.prompt}: a `prompt` is sent as it is."
                raise self.setup.error(f"{message} Name the file as `template` to have it filled.", "chat", "prompt")

    def _request(self, text: str, structured: bool) -> bytes:
        given: Any = json.loads(text) if structured else text
        # With a rubric or a context, the input comes wrapped: see `context.py`.
        task = self.setup.fixed_inputs | given if self.setup.fixed_inputs else {"case": given}
        case = task["case"]
        context = task.get("context")
        if self._template:
            case = self._filled(self._template, case, context)
            if CONTEXT in placeholders_in(self._template):
                context = None
        messages = messages_for(case, self._prompt, task.get("rubric"), context)
        return msgspec.json.encode(self._body | {"messages": messages})

    def _filled(self, template: str, case: Any, context: str | None) -> str:
        values = {WHOLE_INPUT: case, CONTEXT: context}
        values |= dict.fromkeys(self._input_columns(), case)
        if isinstance(case, dict) and not isinstance(self.setup.suite.spec.input, str):
            values |= {column_key(name): value for name, value in case.items()}
        texts = {name: cell_text(value) or "" for name, value in values.items()}
        return fill_placeholders(template, texts)

    def _row(self, found: Completion, reader: AnswerReader) -> AnswerRow:
        row: AnswerRow = {name: cell_text(number) for name, number in found.usage.counts().items()}
        row[MODEL] = found.model and one_line(found.model, 200)
        if found.fault:
            return row | failure(found.fault, found.text or found.reasoning)
        if found.reasoning:
            row[EXTRA + "reasoning"] = one_line(found.reasoning, EXTRA_CHARACTERS)
        if self.setup.adapter == "judge":
            try:
                return row | verdict_of(object_in(found.text) or found.text)
            except Unanswered as error:
                return row | failure(*error.args)
        answer: AnswerRow = {BARE: found.text}
        fields = object_in(found.text) if self.setup.suite.spec.label else None
        if fields:
            from_fields = reader.row(fields)
            if ERROR not in from_fields:
                answer = from_fields
        trace = json.dumps(found.calls, ensure_ascii=False)
        return {"output": found.text} | answer | row | {"trace": trace}

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        self._check_placeholders(request.cases)
        found = super().answers(request, job)
        found = found.with_columns(pl.lit(self.table.model).alias(REQUESTED))
        found = self.interpreted(found, request.cases)
        role = self.setup.role
        asked = self.table.model
        if len(self.models) > 1:
            self.remarks.warnings.append(f"The answers of the {role} come from several models: {some(self.models)}.")
        elif self.models and not _PINNED.search(asked):
            ran = f" The server ran {self.models[0]!r}." if self.models != [asked] else ""
            self.remarks.warnings.append(
                f"The {role} asks for {asked!r}, an unpinned alias whose meaning can change.{ran}"
            )
        elif not self.models and LATENCY in found:
            self.remarks.warnings.append(f"The server of the {role} names no model, so a new one would go unnoticed.")
        return found

    def interpreted(self, answers: pl.DataFrame, cases: Cases) -> pl.DataFrame:
        if BARE in answers and self.setup.suite.spec.label:
            return answers.with_columns(_as_labels(answers[BARE], cases))
        return answers

    def endpoint(self) -> LiveSource:
        return self

    def identity(self) -> Identity:
        found = super().identity()
        settings = msgspec.json.encode(self.settings(), order="sorted")
        mark = fingerprint(settings, self.tracked.fingerprint())
        return structs.replace(found, name=self.setup.system.name or self.table.model, fingerprint=mark)


def _in_full_form(tool: dict[str, Any]) -> dict[str, Any]:
    if "type" in tool:
        return tool
    return {"type": "function", "function": tool}


def _as_labels(replies: pl.Series, cases: Cases) -> pl.Series:
    """`Billing.` is the label `billing`. A label is never picked out of a sentence."""

    def key(text: str) -> str:
        return text.strip() if cases.match_case else text.strip().lower()

    labels = cases.labels()
    known = {key(bare_label(label)): label for label in labels}
    known |= {key(label): label for label in labels}
    meant = {}
    for reply in replies.drop_nulls().unique():
        bare = bare_label(reply)
        by_bare_form = known.get(key(bare), bare)
        meant[reply] = known.get(key(reply), by_bare_form)
    return replies.replace(meant)


def _quotes(reason: str, given: str) -> bool:
    """Whether the server's reason repeats part of the input."""
    reason = reason.lower()
    given = " ".join(given.lower().split())
    size = max(4, min(12, len(given)))
    return any(reason[at : at + size] in given for at in range(len(reason) - size + 1))
