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
        """Each given setting in words, such as `split dev`."""
        found = []
        for key, value in structs.asdict(self).items():
            if isinstance(value, tuple):
                found.append(f"{key} {','.join(value)}")
            elif value is not None:
                found.append(f"{key} {value}")
        return tuple(found)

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
            names = ",".join(self.also).split(",")
            keys["also"] = [name for name in names if name.strip()]
        # The baseline comes first, since it takes what its own table lacks from the file's candidate.
        for role, target in (("baseline", self.baseline), ("candidate", self.candidate)):
            if target is not None:
                endpoint = _with_prompt_or_model(keys, role, target, root)
                keys[role] = endpoint or _with_source(keys, role, target, root)
        if self.threshold is not None and isinstance(keys.get("candidate"), dict):
            keys["candidate"] = keys["candidate"] | {"threshold": self.threshold}
        return keys


def _from_root(name: str, root: Path) -> str:
    """A path typed in the current folder, as a path from the project root."""
    return os.path.relpath(name, root) if os.path.exists(name) else name


def _table_of(keys: dict[str, Any], name: str) -> dict[str, Any]:
    """The keys have not been checked yet, so the table may be missing, or be something else."""
    table = keys.get(name)
    return table if isinstance(table, dict) else {}


def _with_prompt_or_model(keys: dict[str, Any], role: str, target: str, root: Path) -> dict[str, Any] | None:
    """The suite's `chat` table with `target` as its prompt file or model. None if `target` is neither."""
    tables = [_table_of(keys, role), _table_of(keys, "candidate")]
    endpoints = [table for table in tables if isinstance(table.get("chat"), dict)]
    if not endpoints or target.startswith("git:") or re.search(_OTHER_FILES, target):
        return None
    table = endpoints[0]
    if target.endswith(_PROMPTS):
        return _with_prompt(keys, table, target, root)
    if _is_in_project(target, root):
        return None
    return table | {"name": None, "chat": table["chat"] | {"model": target}}


def _with_prompt(keys: dict[str, Any], table: dict[str, Any], target: str, root: Path) -> dict[str, Any]:
    name = _from_root(target, root)
    text = decode(read_bytes(root / name, target, limits.ANSWER_BYTES), target)
    if table.get("rubric"):
        return table | {"name": target, "rubric": name}
    chat = table["chat"]
    has_only_template = "template" in chat and "prompt" not in chat
    is_template = has_only_template or takes_input(text, input_columns(keys.get("input")))
    key = "template" if is_template else "prompt"
    return table | {"name": target, "chat": chat | {key: name}}


def _is_in_project(target: str, root: Path) -> bool:
    """Whether this names a file or a module. `llama3:8b` is a model, and `shop.bot:answer` is code."""
    if (root / _from_root(target, root)).is_file():
        return True
    if ":" not in target:
        return False
    module = root / target.partition(":")[0].replace(".", "/")
    return module.is_dir() or os.path.isfile(f"{module}.py")


def _with_source(keys: dict[str, Any], role: str, target: str, root: Path) -> dict[str, Any]:
    """The role's table with `target` as its source of answers."""
    old = _table_of(keys, role)
    # The name is dropped with the source, or reports would give the new system the old one's name.
    kept = {key: value for key, value in old.items() if key not in (*SOURCES, "name")}
    if target.startswith("git:"):
        if "git" not in old:
            # That commit's own suite says how its system is called, and with which Python.
            for key in ("interpreter", "batch", "columns"):
                kept.pop(key, None)
        return kept | {"git": target.removeprefix("git:")}
    code = re.fullmatch(_CODE, target)
    if code:
        candidate = _table_of(keys, "candidate")
        if "python" not in old and "interpreter" in candidate:
            kept.setdefault("interpreter", candidate["interpreter"])
        if code["interpreter"]:
            kept["interpreter"] = _from_root(code["interpreter"], root)
        return kept | {"python": _from_root(code["place"], root) + (code["name"] or "")}
    key = "summary" if "summary" in old and target.endswith(".json") else "answers"
    return kept | {key: _from_root(target, root)}
