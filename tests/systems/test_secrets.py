"""A key that a system repeats reaches no result, recording or store."""

import re

import pytest

from tests.conftest import FLOOR
from workbench.base.secrets import MAY_HOLD_SECRET, masked

KEY = "fake-key-12345"
CHECK = '[[check]]\nname = "no key"\nregex = "fake-key-.*"\nnegate = true\n'


@pytest.mark.parametrize("source", ["environment", "own file"])
def test_a_key_in_an_answer(project, monkeypatch, source):
    if source == "environment":
        monkeypatch.setenv("SHOP_API_KEY", KEY)
    code = f"""import os
os.environ.setdefault("SHOP_API_KEY", {KEY[::-1]!r}[::-1])
def predict(text):
    print(key := os.environ["SHOP_API_KEY"])
    return {{"label": key if "jam" in text else "veg", "output": "it is " + key, "trace": [key]}}"""
    project.notes(CHECK + FLOOR, code=code, candidate="paid = true")
    result = project.gate()
    assert result.gate.cases["check:no key"].to_list() == [False] * 4
    assert result.gate.cases["output"][0] == "it is [SHOP_API_KEY]"
    assert KEY not in result.gate.cases.write_json() + str(result.printed)
    assert "holds the value of the environment variable SHOP_API_KEY" in project.spawn("baseline").stderr
    assert not [path for path in project.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_password_with_a_slash_and_an_address_with_a_port():
    assert masked("postgres://bob:p@ss/w0rd@db/x") == "postgres://bob:[secret]@db/x"
    assert masked("http://localhost:8080/@bob") == "http://localhost:8080/@bob"


@pytest.mark.parametrize(
    "text",
    ["run --api-key {} now", "run --github-token={}", '["run", "--password", "{}"]', "export SHOP_KEY={}"],
)
def test_a_secret_is_known_by_its_option_or_variable(text):
    assert masked(text.format("Zq81plain7731")) == text.format("[secret]")
    assert re.search(MAY_HOLD_SECRET, text.format("Zq81plain7731"))


def test_an_option_that_only_looks_like_a_secret_is_kept():
    text = "run --max-tokens 100000000 --token --verbose-output --tokenizer wordpiece"
    assert masked(text) == text
