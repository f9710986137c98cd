"""Settings given for one run in place of the suite file's."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from workbench.base import limits
from workbench.base.storage import decode, read_bytes
from workbench.suite.placeholders import takes_input
from workbench.suite.system import SOURCES
from workbench.suite.template import input_columns

_PROMPTS = (".md", ".txt", ".prompt", ".tmpl", ".j2", ".jinja")
_CODE = r"(?P<place>.+?(?:\.(?:py|pkl|pickle|joblib)|(?=:)))(?P<name>:[\w.]+)?(?:@(?P<interpreter>.+))?"
_OTHER_FILES = r"\.(py|pkl|pickle|joblib)(:|@|$)|\.(jsonl?|ndjson|csv|tsv|xlsx|parquet|ya?ml)$"


class Overrides(Struct, frozen=True):
    cases: str | None = None
    input: str | None = None
    label: str | None = None
    also: tuple[str, ...] | None = None
    candidate: str | None = None
    baseline: str | None = None
    split: str | None = None
    threshold: float | None = None

    def described(self) -> tuple[str, ...]:
        given = {key: value for key, value in structs.asdict(self).items() if value is not None}
        return tuple(f"{key} {','.join(value) if isinstance(value, tuple) else value}" for key, value in given.items())

    def applied(self, keys: dict[str, Any], root: Path) -> dict[str, Any]:
        """The suite file's keys with the overrides applied. `split` is left alone, so the holdout stays veiled."""
        keys = dict(keys)
        if self.cases is not None:
            keys["cases"] = _from_root(self.cases, root)
        if self.input is not None:
            keys["input"] = self.input.replace("\\n", "\n")
        if self.label is not None:
            keys["label"] = self.label
        if self.also is not None:
            keys["also"] = [name for names in self.also for name in names.split(",") if name.strip()]
        # The baseline comes first, since it takes what its own table lacks from the file's candidate.
        for role, target in (("baseline", self.baseline), ("candidate", self.candidate)):
            if target is not None:
                keys[role] = _with_prompt_or_model(keys, role, target, root) or _with_source(keys, role, target, root)
        if self.threshold is not None and isinstance(keys.get("candidate"), dict):
            keys["candidate"] = keys["candidate"] | {"threshold": self.threshold}
        return keys


def _from_root(name: str, root: Path) -> str:
    """A path typed in the current folder, as a path from the project root."""
    return os.path.relpath(name, root) if os.path.exists(name) else name


def _with_prompt_or_model(keys: dict[str, Any], role: str, target: str, root: Path) -> dict[str, Any] | None:
    """The suite's `chat` table with `target` as its prompt file or model. None if `target` is neither."""
    tables = (keys.get(role), keys.get("candidate"))
    table = next((it for it in tables if isinstance(it, dict) and isinstance(it.get("chat"), dict)), None)
    if table is None or target.startswith("git:") or re.search(_OTHER_FILES, target):
        return None
    chat, name = table["chat"], _from_root(target, root)
    if target.endswith(_PROMPTS):
        text = decode(read_bytes(root / name, target, limits.ANSWER_BYTES), target)
        if table.get("rubric"):
            return table | {"name": target, "rubric": name}
        only_template = "template" in chat and "prompt" not in chat
        key = "template" if only_template or takes_input(text, input_columns(keys.get("input"))) else "prompt"
        return table | {"name": target, "chat": chat | {key: name}}
    # `llama3:8b` is a model, and `shop.bot:answer` is code.
    module = root / target.partition(":")[0].replace(".", "/")
    if (root / name).is_file() or (":" in target and (module.is_dir() or os.path.isfile(f"{module}.py"))):
        return None
    return table | {"name": None, "chat": chat | {"model": target}}


def _with_source(keys: dict[str, Any], role: str, target: str, root: Path) -> dict[str, Any]:
    old, candidate = (table if isinstance(table := keys.get(name), dict) else {} for name in (role, "candidate"))
    # The name is dropped with the source, or reports would give the new system the old one's name.
    kept = {key: value for key, value in old.items() if key not in (*SOURCES, "name")}
    if target.startswith("git:"):
        # That commit's own suite says how its system is called, and with which Python.
        own = () if "git" in old else ("interpreter", "batch", "columns")
        return {key: value for key, value in kept.items() if key not in own} | {"git": target.removeprefix("git:")}
    if code := re.fullmatch(_CODE, target):
        if "python" not in old and "interpreter" in candidate:
            kept.setdefault("interpreter", candidate["interpreter"])
        if code["interpreter"]:
            kept["interpreter"] = _from_root(code["interpreter"], root)
        return kept | {"python": _from_root(code["place"], root) + (code["name"] or "")}
    return kept | {"summary" if "summary" in old and target.endswith(".json") else "answers": _from_root(target, root)}
