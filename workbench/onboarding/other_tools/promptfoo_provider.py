"""Carries over promptfoo's first prompt and provider, if it is known what they send and where they send it."""

import os
import re
from pathlib import Path
from typing import Any

from workbench.base.json_text import cell_text
from workbench.base.storage import decode, read_bytes
from workbench.onboarding.draft import Keys
from workbench.onboarding.other_tools.imported import Endpoint, JsonRow
from workbench.onboarding.other_tools.promptfoo_asserts import COMPUTED, VARIABLE

REQUEST_OPTIONS = (
    *("temperature", "max_tokens", "top_p", "seed", "stop"),
    *("presence_penalty", "frequency_penalty", "response_format"),
)
_DEFAULT_OPTIONS = {"temperature": 0, "max_tokens": 1024}
_OPENAI = "https://api.openai.com/v1"
_ADDRESS_VARIABLES = ("OPENAI_API_HOST", "OPENAI_API_BASE_URL", "OPENAI_BASE_URL")
_KEY_VARIABLE = "OPENAI_API_KEY"
_REASONING_MODEL = re.compile(r"(^|/)(ft:)?(o\d|gpt-(?![34]|oss)|codex)")
_MESSAGES = re.compile(r"\s*(- role:|[\[{])")


class NotCarriedOver(Exception):
    """Its message ends the sentence "The model did not carry over, since"."""


def text_of(path: Path) -> str:
    return decode(read_bytes(path, str(path)), str(path))


def endpoint_of(
    config: dict[str, Any], folder: Path, options: dict[str, Any], cases: list[JsonRow], columns: dict[str, str]
) -> Endpoint:
    """`options` are the request options that every test has, and `columns` gives each variable's column."""
    prompts = listed(config.get("prompts"))
    providers = listed(config.get("providers") or config.get("targets"))
    if not prompts or not providers:
        raise NotCarriedOver("the file lacks a prompt or a provider")
    provider = _provider_table(providers[0])
    model = re.fullmatch(r"openai:(?:chat:(?=[^{]+$)|(?=[^:{]+$))(.+)", str(provider.get("id")))
    if not model:
        raise NotCarriedOver("the first provider is no `openai:` chat model")
    settings = provider.get("config") or {}
    unknown = provider.keys() - {"id", "label", "config", "env"}
    unknown |= settings.keys() - {*REQUEST_OPTIONS, "apiBaseUrl", "apiHost", "apiKeyEnvar", "apiKey"}
    if unknown:
        raise NotCarriedOver(f"the provider has `{min(unknown)}`")
    template, inputs = _template(prompts[0], folder, columns)
    endpoint = Endpoint({"model": model[1]}, template, inputs, unsettled=[], remarks=[])
    environment = (config.get("env") or {}) | (provider.get("env") or {})
    url = _url(settings, environment, folder, may_load_more=bool(config.get("commandLineOptions")))
    endpoint.chat = {"url": url, **endpoint.chat, "key_env": _key_variable(endpoint, url, settings, environment)}
    if url == _OPENAI:
        endpoint.remarks.append("The cases will be sent to OpenAI. If promptfoo was pointed elsewhere, change `url`.")
    _add_options(endpoint, {key: settings[key] for key in REQUEST_OPTIONS if key in settings} | options)
    for name in sorted(environment.keys() - {*_ADDRESS_VARIABLES, _KEY_VARIABLE}):
        if name.startswith(("OPENAI_", "PROMPTFOO_")):
            endpoint.unsettled.append(f"the setting {name} in `env`")
    _note_other_messages(endpoint, cases)
    if len(prompts) > 1 or len(providers) > 1:
        endpoint.remarks.append("The candidate is the first prompt and provider. `compare` can try the others.")
    return endpoint


def _provider_table(given: Any) -> dict[str, Any]:
    """A provider is its id, or a table with an `id`, or a table whose one key is its id."""
    if not isinstance(given, dict):
        return {"id": given}
    if len(given) == 1 and "id" not in given:
        [(id, table)] = given.items()
        return {**(table or {}), "id": id}
    return given


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _template(prompt: Any, folder: Path, columns: dict[str, str]) -> tuple[str, list[str]]:
    """The prompt with our placeholders, and the columns that fill them."""
    if isinstance(prompt, str) and re.fullmatch(r"(file://)?[^\s*]+\.(txt|md)", prompt):
        is_text_file = prompt.endswith(".txt")
        prompt = text_of(folder / prompt.removeprefix("file://"))
        if is_text_file:
            prompt = prompt.replace("\r\n", "\n").strip()
    if not isinstance(prompt, str) or re.match(r"\w+://", prompt) or re.search(r"(?m)^\s*---\s*$", prompt):
        raise NotCarriedOver("the first prompt is not one plain text")
    pieces = VARIABLE.split(prompt)
    texts = pieces[::2]
    variables = pieces[1::2]
    if _MESSAGES.match(texts[0]):
        raise NotCarriedOver("the first prompt is a list of chat messages")
    has_logic = any(re.search(r"\{[{%#]|\\\Z", text) for text in texts)
    if has_logic or not variables or not columns.keys() >= set(variables):
        raise NotCarriedOver("the first prompt does more than fill in the tests' variables")
    places = [f"{{{columns[name]}}}" for name in variables]
    template = ""
    for text, place in zip(texts, [*places, ""], strict=True):
        template += text.replace("{", r"\{") + place
    return template, list(dict.fromkeys(columns[name] for name in variables))


def _url(settings: dict[str, Any], environment: dict[str, Any], folder: Path, may_load_more: bool) -> str:
    """The address, taken from the same places and in the same order as promptfoo takes it."""
    own = {"OPENAI_API_HOST": settings.get("apiHost"), "OPENAI_BASE_URL": settings.get("apiBaseUrl")}
    url = _address_in(own) or _address_in(environment)
    if url is None:
        # promptfoo also loads variables from files that hold secrets. No value is taken from those.
        if may_load_more or any(map(_may_set_address, (folder / ".env", Path(".env")))):
            raise NotCarriedOver("a file of environment variables may set its address")
        url = _address_in(dict(os.environ)) or _OPENAI
    if COMPUTED.search(url):
        raise NotCarriedOver("its address is a template")
    return url


def _may_set_address(path: Path) -> bool:
    if not path.is_file():
        return False
    text = text_of(path)
    return any(name in text for name in _ADDRESS_VARIABLES)


def _address_in(variables: dict[str, Any]) -> str | None:
    for name in _ADDRESS_VARIABLES:
        if variables.get(name):
            return f"https://{variables[name]}/v1" if name == "OPENAI_API_HOST" else str(variables[name])
    return None


def _key_variable(endpoint: Endpoint, url: str, settings: dict[str, Any], environment: dict[str, Any]) -> str:
    """A key in the file is never copied. Its server must not be sent the user's key for OpenAI instead."""
    has_own_key = "apiKey" in settings or (_KEY_VARIABLE in environment and "apiKeyEnvar" not in settings)
    if has_own_key and url != _OPENAI:
        endpoint.remarks.append("The provider's key was not copied. Put it in the environment variable MODEL_API_KEY.")
        return "MODEL_API_KEY"
    return str(settings.get("apiKeyEnvar", _KEY_VARIABLE))


def _add_options(endpoint: Endpoint, options: Keys) -> None:
    for key, value in list(options.items()):
        if re.search(r"file://|\{\{", str(value)):
            endpoint.unsettled.append(f"the request's `{key}`, which promptfoo loads or fills in")
            del options[key]
    if _REASONING_MODEL.search(str(endpoint.chat["model"])):
        endpoint.unsettled.append("the request's options, which promptfoo adapts to this model")
    else:
        options = {**_DEFAULT_OPTIONS, **options}
    if options:
        endpoint.chat["options"] = options


def _note_other_messages(endpoint: Endpoint, cases: list[JsonRow]) -> None:
    """Notes the variables with which promptfoo would send another message than the template gives."""
    for column in endpoint.inputs:
        values = [case.get(column) for case in cases]
        opens_the_message = endpoint.template.lstrip().startswith(f"{{{column}}}")
        if any(isinstance(value, list | dict) for value in values):
            endpoint.unsettled.append(f"the variable {column}, whose lists and tables promptfoo writes in its own way")
        elif opens_the_message and any(_MESSAGES.match(cell_text(value) or "") for value in values):
            endpoint.unsettled.append(f"the variable {column}, which promptfoo may read as chat messages")
