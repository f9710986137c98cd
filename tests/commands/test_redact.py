"""Secrets, and holdout text that is quoted in what a system says about a dev case."""

import json
import zipfile

import polars as pl
import pytest

from workbench.base.secrets import masked
from workbench.result.redact import WITHHELD, HoldoutTexts, without_secrets

FILL = "Zq7" * 12
SECRETS = [
    *(f"{prefix}{FILL}" for prefix in ("sk-", "sk-proj-", "ghp_", "hf_", "AIza", "xoxb-", "Bearer ", "line\\nsk-")),
    *("AKIA" + "ZQ7Q" * 4, f"eyJ{FILL}.{FILL}.{FILL}", f"-----BEGIN RSA PRIVATE KEY-----\n{FILL}"),
    *("postgres://app:Zq7@Zq7@db/x", "redis://:Zq7@db", "https://a.invalid/v1?key=Zq7Zq7", f'"api_key": "{FILL}"'),
]
HARMLESS = ["a risk-free task-management-tool-for-everyone", "http://host:8080/a@b", "reset my password: it fails"]
LONG = "Hush: my café was charged twice for the annual plan, and the second invoice names a company that we sold"


def test_python_and_polars_mask_the_same_shapes():
    texts = [f"got {it} here" for it in SECRETS]
    assert [text for text in map(masked, texts) if "zq7" in text.lower()] == []
    assert without_secrets(pl.Series(texts + HARMLESS)).to_list() == [*map(masked, texts), *HARMLESS]


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        (f"Like “{LONG}”, so billing", "Like “(veiled)”, so billing"),
        ("See HUSH THE TILL.", "See (veiled)."),
        ("See: hush,\nthe till", WITHHELD),
        (LONG[:45] + "…", WITHHELD),
        (LONG[25:], WITHHELD),
        (json.dumps(json.dumps(LONG[:45])), WITHHELD),
        ("You said hush in a chat", "You said (veiled)"),
        ("Both splits say this", "Both splits say this"),
        ("Your annual plan is paid", "Your annual plan is paid"),
    ],
)
def test_ways_of_quoting(output, shown):
    chat = json.dumps([{"role": "user", "content": "hush in a chat"}])
    texts = pl.Series([LONG, "hush the till", chat, "both splits say this", "Both splits say this too"])
    holdout = HoldoutTexts([texts], pl.Series([True, True, True, True, False]))
    assert holdout.veil(pl.Series([output, None])).to_list() == [shown, None]


def test_no_report_or_saved_run_shows_either(project):
    cases = [
        {"id": "1", "text": LONG, "kind": "fruit", "split": "holdout"},
        {"id": "2", "text": f"my key is sk-{FILL}", "kind": "veg", "split": "dev", "must_pass": True},
        {"id": "3", "text": "raise", "kind": "veg", "split": "dev", "must_pass": True},
    ]
    code = f"""def predict(text):
    said = {LONG[::-1]!r}[::-1] + " postgres://app:Zq7@db"
    print(said)
    if text == "raise":
        raise ValueError(said)
    return {{"label": said, "output": said, "trace": [said]}}"""
    project.notes(cases=cases, code=code)
    done = project.run("gate", "--markdown", "r.md", "--junit", "r.xml", "--save", "r.workbench")
    with zipfile.ZipFile(project.root / "r.workbench") as saved:
        parts = [saved.open(name) if name.endswith("parquet") else saved.read(name) for name in saved.namelist()]
        texts = [it.decode() if isinstance(it, bytes) else pl.read_parquet(it.read()).write_json() for it in parts]
    shown = "".join([done.stdout, done.stderr, project.read("r.md"), project.read("r.xml"), *texts]).lower()
    assert done.returncode == 1 and "[secret]" in shown
    shown += (project.run("gate", "--trial", "2").stdout + str(project.gate().printed)).lower()
    assert "hush" not in shown and "zq7" not in shown


def test_a_quotation_is_found_among_very_many_holdout_texts():
    texts = pl.Series([f"my café order {number} is late again" for number in range(300)] + ["你好，我的卡丢了"])
    holdout = HoldoutTexts([texts], pl.repeat(True, len(texts), eager=True))
    outputs = pl.Series(["My café order 217 is late again!", "my café order is fine", "他说你好，我的卡丢了"])
    assert holdout.redacted(outputs).to_list() == ["(veiled)!", "my café order is fine", "他说(veiled)"]
