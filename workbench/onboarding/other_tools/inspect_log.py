"""Reads an Inspect log, as JSON or as an .eval archive: its samples, its model's answers and its text scorers."""

import json
import re
import string
import sys
from io import BytesIO
from pathlib import Path
from typing import Any

from workbench.base.errors import InputError
from workbench.base.secrets import masked
from workbench.base.storage import read_bytes
from workbench.cases.formats.tidy import check_unpacked
from workbench.onboarding.other_tools.imported import ImportedWork, JsonRow

# A target never counts as part of a longer number, though Inspect's `match` takes 25 for 5.
_BEFORE, _AFTER = r"(?:^|[^\d.-]|\D\.)", r"(?:$|[^\d.]|\.\D|\.$)"
_LOCATIONS = {
    "begin": r"^\W*{}" + _AFTER,
    "end": _BEFORE + r"{}\W*$",
    "any": _BEFORE + "{}" + _AFTER,
    "exact": r"^\W*{}\W*$",
}
_ANSWER_LINE = r"ANSWER\s*:\s*{}\W*$"


def read_inspect_log(path: Path, name: str) -> ImportedWork | None:
    if path.suffix.lower() not in (".eval", ".json") or not path.is_file():
        return None
    data = read_bytes(path, name)
    try:
        log = _unpacked(data, name) if path.suffix.lower() == ".eval" else _decoded(data)
        return None if log is None else _converted(log, name)
    except (LookupError, TypeError, AttributeError, ValueError):
        raise InputError(
            "this looks like an Inspect log, but it is damaged or in a form that is not known", name
        ) from None


def _decoded(data: bytes) -> Any:
    if b'"eval"' not in data[:1000] or b'"task"' not in data[:5000]:
        return None
    log = json.loads(data)
    return log if isinstance(log, dict) and isinstance(log.get("eval"), dict) else None


def _unpacked(data: bytes, name: str) -> Any:
    # Inspect compresses with Zstandard, which Python's own zipfile reads from 3.14 on.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            check_unpacked(sum(info.file_size for info in archive.infolist()), name)
            names = dict.fromkeys(archive.namelist())
            header = json.loads(archive.read("header.json" if "header.json" in names else "_journal/start.json"))
            return header | {"samples": [json.loads(archive.read(it)) for it in names if it.startswith("samples/")]}
    except zipfile.BadZipFile:
        raise ValueError from None


def _converted(log: dict[str, Any], name: str) -> ImportedWork:
    if not log.get("samples"):
        raise InputError("this Inspect log holds no samples", name)
    work = ImportedWork("Inspect")
    work.answered_by = log["eval"]["model"]
    if log.get("status") != "success":
        work.leave_open("the log is of a run that did not finish, so cases may be missing")
    cases: dict[str, JsonRow] = {}
    for sample in sorted(log["samples"], key=lambda sample: sample["epoch"]):
        id = str(sample["id"])
        work.answers.append({"id": id, "attempt": sample["epoch"]} | _answer(sample))
        if id not in cases:
            cases[id] = case = {"id": id, "input": _input(sample), "target": sample["target"]}
            case |= {key: sample[key] for key in ("choices", "metadata") if sample.get(key)}
            scorers = log["eval"].get("scorers") or [{"name": scorer} for scorer in sample.get("scores") or ()]
            for scorer in scorers:
                _add_check(work, case, scorer["name"].removeprefix("inspect_ai/"), scorer.get("options"))
            if not scorers:
                work.leave_open("the log names no scorer", case)
    work.cases = list(cases.values())
    work.inputs = ["input", "choices"] if any("choices" in case for case in work.cases) else ["input"]
    if (epochs := max(sample["epoch"] for sample in log["samples"])) > 1:
        work.settings["attempts"] = epochs
        work.remarks.append(f"A case passes if all its {epochs} attempts do, while Inspect takes their mean.")
    return work


def _text(content: str | list[dict[str, Any]], sample: dict[str, Any]) -> str:
    parts = [content] if isinstance(content, str) else [part["text"] for part in content if part["type"] == "text"]
    attachments = {f"attachment://{key}": text for key, text in (sample.get("attachments") or {}).items()}
    return "\n".join(attachments.get(part, part) for part in parts)


def _input(sample: dict[str, Any]) -> object:
    given = sample["input"]
    if isinstance(given, str):
        return _text(given, sample)
    messages = [{"role": message["role"], "content": _text(message["content"], sample)} for message in given]
    return messages[0]["content"] if len(messages) == 1 else messages


def _answer(sample: dict[str, Any]) -> JsonRow:
    output = sample.get("output") or {}
    if error := (sample.get("error") or {}).get("message") or output.get("error"):
        return {"error": masked(error)}
    if not output.get("choices"):
        return {"error": "the log holds no answer"}
    return {"output": _text(output.get("completion") or output["choices"][0]["message"]["content"], sample)}


def _add_check(work: ImportedWork, case: JsonRow, scorer: str, options: dict[str, Any] | None) -> None:
    """Converts a scorer. Any one of several targets is right. Older logs lack the options that `match` depends on."""
    targets = [target.strip() for target in (case["target"] if isinstance(case["target"], list) else [case["target"]])]
    given = options or {}
    location = given.get("location", "end")
    patterns = {
        "includes": _LOCATIONS["any"],
        "match": _LOCATIONS.get(location),
        "exact": _LOCATIONS["exact"],
        "answer": _ANSWER_LINE,
        "choice": _ANSWER_LINE if len(targets) == 1 and len(targets[0]) == 1 else None,
    }
    numeric = given.get("numeric") and all(re.fullmatch(r"-?\$?\d[\d,]*(\.\d+)?", target) for target in targets)
    if scorer != "includes" and not numeric:
        targets = [target.rstrip(string.punctuation) for target in targets]
    if (
        not (pattern := patterns.get(scorer))
        or not targets
        or not all(targets)
        or (options is None and scorer == "match")
    ):
        work.leave_open(f"the scorer {scorer}", case)
    elif numeric and location == "end" and len(targets) == 1:
        work.require(case, f"{scorer} number", "number", "{}", targets)
    else:
        pattern = f"(?i){pattern}" if given.get("ignore_case", True) else pattern
        if len(targets) == 1:
            work.require(case, f"{scorer} {location}" if scorer == "match" else scorer, "regex", pattern, targets)
        else:
            work.require_any(case, scorer, pattern, targets)
