"""The `[candidate]` and `[baseline]` tables."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from workbench.base import limits
from workbench.suite.base import SuiteTable, Undecided, doc


class SourceKind(Struct, frozen=True):
    asked: bool = False
    """It is code or an endpoint that is given each input. Only such a source can be a judge."""
    recorded: bool = False
    """Its results are read from a file, so it cannot answer a new input."""
    named_by_path: bool = False
    wording: str = "{}"
    """How a sentence names it, where `{}` is the value of its key."""


SOURCES = {
    "python": SourceKind(asked=True, named_by_path=True),
    "answers": SourceKind(recorded=True, named_by_path=True, wording="answers in {}"),
    "git": SourceKind(wording="git {}"),
    "summary": SourceKind(recorded=True, named_by_path=True),
    "command": SourceKind(asked=True),
    "chat": SourceKind(asked=True),
}


class Chat(SuiteTable, frozen=True):
    url: Annotated[str, doc("The endpoint's base, up to /chat/completions. There is no default")]
    model: Annotated[str, Meta(min_length=1, description="The model to ask for")]
    prompt: Annotated[str | None, doc("A file that holds the system prompt")] = None
    template: Annotated[str | None, doc("A file that holds the user's message, with {column} for the input")] = None
    tools: Annotated[str | None, doc("A JSON file that lists the tools on offer")] = None
    key_env: Annotated[str | None, doc("The name of the environment variable that holds the key")] = None
    retries: Annotated[int, Meta(ge=0, le=10, description="Further tries after a rate limit or an outage")] = 3
    options: Annotated[dict[str, Any], doc("Further fields of the request, such as temperature")] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        # No message here repeats a value, since it may be a key typed in the wrong place.
        url = urlsplit(self.url)
        is_web = url.scheme in ("http", "https")
        if not is_web or not url.hostname or url.port == 0 or re.search(r"\s", self.url):
            raise ValueError("`url` must start with http:// or https://, and name a host")
        if "@" in url.netloc or re.search(r"(?i)(key|token|secret)=", url.query):
            raise ValueError("`url` holds a credential. Put it in an environment variable, and name that in `key_env`")
        if self.key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", self.key_env):
            raise ValueError("`key_env` is the name of an environment variable, such as SHOP_API_KEY, not the key")
        ours = sorted(self.options.keys() & {"model", "messages", "tools", "stream", "n"})
        if ours:
            raise ValueError(f"`options` cannot set `{ours[0]}`")

    @property
    def local(self) -> bool:
        return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(self.url).hostname or ""))


class Price(SuiteTable, frozen=True):
    model: Annotated[str, doc("The model, or the name of a system that is no endpoint")]
    input: Annotated[float, Meta(ge=0, description="The price of a million tokens in")]
    output: Annotated[float, Meta(ge=0, description="The price of a million tokens out")]


class System(SuiteTable, frozen=True):
    python: Annotated[str | None, doc('A function, or an object or class with `predict`: "file.py:name"')] = None
    answers: Annotated[str | None, doc("A file of recorded answers, joined on `id`")] = None
    git: Annotated[str | None, doc("The candidate as it was at this git ref")] = None
    summary: Annotated[str | None, doc("A JSON file of accuracy and recall. Baseline only")] = None
    command: Annotated[tuple[str, ...] | None, doc("A program and its arguments: one JSON line in, one out")] = None
    chat: Annotated[Chat | None, doc("An OpenAI-compatible endpoint")] = None
    rubric: Annotated[str | None, doc("A file that says what passes. It makes this system a judge")] = None
    context: Annotated[
        str | tuple[str, ...] | None, doc('For `chat` or a judge: files, globs, or a retriever as "file.py:name"')
    ] = None
    columns: Annotated[dict[str, str], doc("Where an answer's fields are, if named otherwise")] = field(
        default_factory=dict
    )
    name: Annotated[str | None, doc("What reports call this system")] = None
    threshold: Annotated[float | Undecided | None, doc("This system's own decision threshold")] = None
    timeout: Annotated[float, Meta(gt=0, description="Seconds allowed per case")] = 30
    workers: Annotated[int, Meta(ge=1, le=limits.WORKERS, description="Cases asked at once")] | None = None
    paid: Annotated[bool | None, doc("Calls cost money: the screen reruns on a key, not on each save")] = None
    batch: Annotated[bool, doc("Pass lists of inputs, as scikit-learn wants")] = False
    interpreter: Annotated[str | None, doc("The Python that runs this system, or its virtual environment")] = None
    watch: Annotated[tuple[str, ...], doc("Further files or globs on which the answers depend")] = ()
    shared: Annotated[
        tuple[str, ...], doc("Untracked files, folders or globs that a copy reads in place, such as a model")
    ] = ()

    def __post_init__(self) -> None:
        if self.command == ():
            raise ValueError('`command` is empty. List the program and its arguments: ["node", "bot.js"]')
        if self.batch and (self.rubric or self.command or self.chat):
            raise ValueError("`batch` is for a `python` system that is no judge")

    @property
    def kinds(self) -> list[str]:
        """The sources that the table names. A valid table names one. `columns` alone reads the cases file."""
        named = [key for key in SOURCES if getattr(self, key) is not None]
        if not named and self.columns:
            return ["answers"]
        return named

    @property
    def kind(self) -> str:
        return self.kinds[0]

    @property
    def is_asked(self) -> bool:
        """False for a `git` system, whose real source is in that commit's own suite."""
        return SOURCES[self.kind].asked

    @property
    def is_recorded(self) -> bool:
        return SOURCES[self.kind].recorded

    @property
    def is_paid(self) -> bool:
        if self.paid is None:
            return self.chat is not None
        return self.paid

    @property
    def is_judge(self) -> bool:
        return self.rubric is not None and len(self.kinds) == 1 and self.is_asked

    @property
    def remote(self) -> bool:
        """Whether inputs leave this machine. Paid code is assumed to call a remote service."""
        return bool(self.paid) or (self.chat is not None and not self.chat.local)

    @property
    def retriever(self) -> str | None:
        if isinstance(self.context, str) and re.fullmatch(r".+:[\w.]+", self.context):
            return self.context
        return None
