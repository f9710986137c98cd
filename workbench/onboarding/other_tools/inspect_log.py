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
from workbench.onboarding.other_tools.imported import CheckNames, ImportedWork, JsonRow

_AROUND = r"[\s!-/:-@\x5b-\x60\x7b-~]*"  # `match` ignores the spaces and ASCII punctuation around an answer.
_LOCATIONS = {"begin": f"^{_AROUND}{{}}", "end": f"{{}}{_AROUND}$", "any": "{}", "exact": f"^{_AROUND}{{}}{_AROUND}$"}
_ANSWER_LINE = r"(?i)ANSWER\s*:\s*{}\.?\s*$"
_DIFFERENCES = {
    "exact": "Inspect also ignores articles and punctuation",
    "answer": "the check wants the output to end in `ANSWER:` and the target",
    "choice": "the check wants the output to end in `ANSWER:` and the bare letter",
    "match": "the check takes the last number and reads fractions and units, and Inspect rounds to five digits",
}
_VERDICTS = {"C": True, "I": False}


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
            header_name = "header.json" if "header.json" in names else "_journal/start.json"
            header = json.loads(archive.read(header_name))
            samples = [json.loads(archive.read(member)) for member in names if member.startswith("samples/")]
            return header | {"samples": samples}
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
    checks: dict[str, dict[str, CheckNames]] = {}
    for sample in sorted(log["samples"], key=lambda sample: sample["epoch"]):
        id = str(sample["id"])
        if id not in cases:
            cases[id] = _case(work, sample)
            checks[id] = _add_checks(work, cases[id], log["eval"].get("scorers"), sample)
        work.answers.append({"id": id, "attempt": sample["epoch"]} | _answer(sample))
        scores = sample.get("scores") or {}
        for scorer, names in checks[id].items():
            verdict = _VERDICTS.get(str(scores.get(scorer, {}).get("value")))
            if names and verdict is not None:
                work.note_verdict(names, verdict)
    work.cases = list(cases.values())
    work.inputs = ["input", "choices"] if any("choices" in case for case in work.cases) else ["input"]
    epochs = max(sample["epoch"] for sample in log["samples"])
    if epochs > 1:
        work.settings["attempts"] = epochs
        work.remarks.append(f"A case passes if all its {epochs} attempts do, while Inspect takes their mean.")
    return work


def _case(work: ImportedWork, sample: dict[str, Any]) -> JsonRow:
    case: JsonRow = {"id": str(sample["id"]), "input": _input(sample), "target": sample["target"]}
    for key in ("files", "setup", "sandbox"):
        if sample.get(key):
            work.leave_open(f"a sample's `{key}`", case)
    messages = sample["input"] if isinstance(sample["input"], list) else []
    parts = []
    for message in messages:
        if isinstance(message["content"], list):
            parts += message["content"]
    if any(part["type"] != "text" for part in parts):
        work.leave_open("the part of an input that is not text", case)
    return case | {key: sample[key] for key in ("choices", "metadata") if sample.get(key)}


def _text(content: str | list[dict[str, Any]], sample: dict[str, Any]) -> str:
    if isinstance(content, str):
        parts = [content]
    else:
        parts = [part["text"] for part in content if part["type"] == "text"]
    # The log stores a long text once, and refers to it.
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
    error = (sample.get("error") or {}).get("message") or output.get("error")
    if error:
        return {"error": masked(error)}
    if not output.get("choices"):
        return {"error": "the log holds no answer"}
    content = output.get("completion") or output["choices"][0]["message"]["content"]
    return {"output": _text(content, sample)}


def _add_checks(
    work: ImportedWork, case: JsonRow, scorers: list[dict[str, Any]] | None, sample: dict[str, Any]
) -> dict[str, CheckNames]:
    """The checks that stand for each scorer, by the name under which a sample lists its score."""
    scorers = scorers or [{"name": name} for name in sample.get("scores") or ()]
    if not scorers:
        work.leave_open("the log names no scorer", case)
    targets = case["target"] if isinstance(case["target"], list) else [case["target"]]
    found: dict[str, CheckNames] = {}
    for scorer in scorers:
        name = scorer["name"].removeprefix("inspect_ai/")
        options = scorer.get("options")
        if name in found:
            work.leave_open(f"a second use of the scorer {name}", case)
            continue
        found[name] = _same_check(work, case, name, options, targets)
        if found[name]:
            continue
        found[name] = _similar_check(work, case, name, options or {}, targets)
        if found[name]:
            work.leave_open(f"the scorer {name}, which its check only resembles: {_DIFFERENCES[name]}", case)
        else:
            work.leave_open(f"the scorer {name}", case)
    return found


def _same_check(
    work: ImportedWork, case: JsonRow, scorer: str, options: dict[str, Any] | None, targets: list[str]
) -> CheckNames:
    """`includes` and `match` on text are simple enough to be the same here. Older logs lack a scorer's options."""
    if options is None or not options.keys() <= {"ignore_case", "location", "numeric"} or options.get("numeric"):
        return ()
    if scorer == "includes":
        pattern = "{}"
    elif scorer == "match" and options.get("location", "end") in _LOCATIONS:
        pattern = _LOCATIONS[options.get("location", "end")]
        targets = [target.strip().strip(string.whitespace + string.punctuation) for target in targets]
    else:
        return ()
    if not targets or not all(targets):
        return ()
    flags = "(?i)" if options.get("ignore_case", True) else ""
    return work.require_any(case, scorer, "regex", flags + pattern, targets)


def _similar_check(
    work: ImportedWork, case: JsonRow, scorer: str, options: dict[str, Any], targets: list[str]
) -> CheckNames:
    """A check to start from, for a scorer whose rules are Inspect's own. The user decides whether it will do."""
    if not targets or not all(target.strip() for target in targets):
        return ()
    if scorer == "exact":
        return work.require_any(case, scorer, "equals", "{}", targets)
    if scorer == "answer" or (scorer == "choice" and len(targets) == 1):
        return work.require_any(case, scorer, "regex", _ANSWER_LINE, targets)
    are_numbers = all(re.fullmatch(r"-?\$?\d{1,3}(,?\d{3})*(\.\d+)?", target.strip()) for target in targets)
    if scorer == "match" and options.get("numeric") and are_numbers:
        return work.require_any(case, "match number", "number", "{}", targets)
    return ()
