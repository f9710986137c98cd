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
from workbench.systems.job import Job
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
        return [tool if "type" in tool else {"type": "function", "function": tool} for tool in tools]

    def _key(self) -> str:
        name = self.table.key_env
        key = os.environ.get(name, "").strip() if name else ""
        if name and not re.fullmatch(r"[!-~]+", key):
            fault = "holds characters that a key cannot contain" if key else "is not set"
            raise self.setup.error(f"The environment variable {name} {fault}.", "chat", "key_env")
        return key

    def check_ready(self, job: Job) -> None:
        if not job.reuse:  # Stored answers need no key.
            self._key()

    def call(self, inputs: pl.Series, structured: bool, veiled: bool, deliver: Deliver, job: Job) -> None:
        system, key, reader = self.setup.system, self._key(), AnswerReader(self.setup.fields)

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

        bodies = (self._request(json.loads(text) if structured else text) for text in inputs)
        try:
            self._connect(key).post_all(enumerate(bodies), min(system.workers or _WORKERS, len(inputs)), on_reply, job)
        except RequestError as error:
            reason = one_line(scrubbed(without_key(error.reason)), 400)
            if veiled and _quotes(reason, inputs[error.index]):
                reason = "its reason quotes a holdout case"
            words = f"The {self.setup.role} {error.words}" + (f": {reason.rstrip('.')}." if reason else ".")
            advice = error.advice or "No other request gets through either, so nothing was scored."
            raise self.setup.error(f"{words} {advice}") from None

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
        table, spec = self.table, self.setup.suite.spec
        if self._template and self.setup.adapter == "judge":
            raise self.setup.error("A judge is given its case as JSON, so it takes no `template`.", "chat", "template")
        columns = [*self._input_columns(), WHOLE_INPUT]
        graded = set(map(column_key, spec.graded))
        if self._template:
            named, known = placeholders_in(self._template), [*columns, CONTEXT] if self.setup.fixed_inputs else columns
            for name in (name for name in named if name not in known):
                remedy = f"Add {name!r} to the suite's `input`." if name in cases.values else suggest(name, known)
                if name in graded:
                    remedy = "It is the right answer, which a system is never given."
                elif re.search(r"[|!\[%]", name):
                    remedy = "A placeholder is only a column's name, with no filter or logic."
                message = f"Nothing fills {{{name}}} in {table.template}. {remedy.strip()} For a brace, write \\{{."
                raise self.setup.error(message, "chat", "template")
            if not set(columns).intersection(named):
                message = f"{table.template} has no placeholder such as {{{columns[0]}}}, so no case would be sent."
                raise self.setup.error(message, "chat", "template")
        if self.setup.adapter or self.setup.role == "baseline":
            return  # A baseline runs as it shipped, so that a fix to its prompt can be gated.
        # A prompt may well show the form of a reply, as in `{label}`.
        for name in map(column_in, placeholders_in(self._prompt or "")):
            if name in (*columns, CONTEXT) or (name in cases.values and name not in graded):
                message = f"Nothing fills {{{name}}} in {table.prompt}: a `prompt` is sent as it is."
                raise self.setup.error(f"{message} Name the file as `template` to have it filled.", "chat", "prompt")

    def _request(self, given: Any) -> bytes:
        # With a rubric or a context, the input comes wrapped: see `context.py`.
        task = self.setup.fixed_inputs | given if self.setup.fixed_inputs else {"case": given}
        case, context = task["case"], task.get("context")
        if self._template:
            values = {WHOLE_INPUT: case, CONTEXT: context} | dict.fromkeys(self._input_columns(), case)
            if isinstance(case, dict) and not isinstance(self.setup.suite.spec.input, str):
                values |= {column_key(name): value for name, value in case.items()}
            case = fill_placeholders(self._template, {name: cell_text(it) or "" for name, it in values.items()})
            context = None if CONTEXT in placeholders_in(self._template) else context
        messages = messages_for(case, self._prompt, task.get("rubric"), context)
        return msgspec.json.encode(self._body | {"messages": messages})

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
        if self.setup.suite.spec.label and (fields := object_in(found.text)):
            answer = shaped if ERROR not in (shaped := reader.row(fields)) else answer
        return {"output": found.text} | answer | row | {"trace": json.dumps(found.calls, ensure_ascii=False)}

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        self._check_placeholders(request.cases)
        found = super().answers(request, job).with_columns(pl.lit(self.table.model).alias(REQUESTED))
        found = self.interpreted(found, request.cases)
        role, asked = self.setup.role, self.table.model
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
        mark = fingerprint(msgspec.json.encode(self.settings(), order="sorted"), self.tracked.fingerprint())
        return structs.replace(found, name=self.setup.system.name or self.table.model, fingerprint=mark)


def _as_labels(replies: pl.Series, cases: Cases) -> pl.Series:
    """`Billing.` is the label `billing`. A label is never picked out of a sentence."""

    def key(text: str) -> str:
        return text.strip() if cases.match_case else text.strip().lower()

    labels = cases.labels()
    known = {key(bare_label(label)): label for label in labels} | {key(label): label for label in labels}
    bare = {reply: bare_label(reply) for reply in replies.drop_nulls().unique()}
    return replies.replace({reply: known.get(key(reply), known.get(key(text), text)) for reply, text in bare.items()})


def _quotes(reason: str, given: str) -> bool:
    """Whether the server's reason repeats part of the input."""
    reason, given = reason.lower(), " ".join(given.lower().split())
    size = max(4, min(12, len(given)))
    return any(reason[at : at + size] in given for at in range(len(reason) - size + 1))
