"""The search for holdout text in a file's bytes."""

import bz2
import gzip
import html
import io
import json
import lzma
import pickle
import random
import sqlite3
import textwrap
import zipfile
import zlib

import polars as pl
import pytest

from workbench.base.stamps import digest_of
from workbench.cases.load import load_cases
from workbench.hygiene import file_text, holdout_in_source
from workbench.hygiene.holdout_in_source import HoldoutSearch
from workbench.suite.load import load_suite

SECRETS = [
    "Why was my card charged twice on Monday?",
    'It says "payment failed"\nand I can\'t log in & retry',
    "Почему моя карта заблокирована после оплаты",
    "Je n'ai pas reçu ma carte à l'étranger 🙂",
]
ALL = ["h0", "h1", "h2", "h3"]


def searcher(project, secrets=SECRETS, readable=("leek soup for the whole family",)):
    cases = [{"id": f"h{at}", "text": text, "kind": "a", "split": "holdout"} for at, text in enumerate(secrets)]
    cases += [{"id": f"d{at}", "text": text, "kind": "a", "split": "dev"} for at, text in enumerate(readable)]
    suite = load_suite(project.notes(cases=cases))
    return HoldoutSearch(suite, load_cases(suite))


def found(project, search, data):
    path = project.write("file.bin", data)
    rows = search.cases_in({path: digest_of(str(path))}).get(path)
    return [] if rows is None else search.cases.ids[rows].to_list()


def in_sqlite(texts):
    database = sqlite3.connect(":memory:")
    database.execute("create table t (text)")
    database.executemany("insert into t values (?)", [(text,) for text in texts])
    database.commit()
    data = database.serialize()
    database.close()
    return data


def in_zip(texts):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("strings.xml", "".join(f"<t>{html.escape(text)}</t>" for text in texts))
    return data.getvalue()


def in_table(write):
    def written(texts):
        write(pl.DataFrame({"text": texts * 9, "n": 1}), data := io.BytesIO(), compression="zstd")
        return data.getvalue()

    return written


FORMS = {
    "source": repr,
    "json": json.dumps,
    "lower case": lambda texts: repr([text.lower() for text in texts]),
    "wrapped": lambda texts: "\n".join(f'    "{line} "' for line in textwrap.wrap(" ".join(texts), 20)),
    "csv": lambda texts: pl.DataFrame({"text": texts}).write_csv(),
    "pickle": pickle.dumps,
    "sqlite": in_sqlite,
    "zip": in_zip,
    "gzip": lambda texts: gzip.compress(pickle.dumps(texts)),
    "bzip2": lambda texts: bz2.compress(pickle.dumps(texts)),
    "xz": lambda texts: lzma.compress(pickle.dumps(texts)),
    "zlib": lambda texts: zlib.compress(pickle.dumps(texts)),
    "parquet": in_table(pl.DataFrame.write_parquet),
    "arrow": in_table(pl.DataFrame.write_ipc),
    "begins like zlib": lambda texts: "x = " + repr(texts),
    "begins like parquet": lambda texts: "PAR1 = " + repr(texts),
}


def test_text_is_found_in_every_form(project):
    search = searcher(project)
    assert {name: found(project, search, form(SECRETS)) for name, form in FORMS.items()} == dict.fromkeys(FORMS, ALL)
    assert found(project, search, SECRETS[0].encode("utf-16")) == ["h0"]


def test_other_text_and_a_part_of_a_case_are_not_found(project):
    search = searcher(project)
    assert found(project, search, "Why was my card charged twice on Friday?") == []
    assert found(project, search, random.Random(1).randbytes(200_000)) == []


def test_a_text_that_a_readable_case_contains_may_have_come_from_there(project):
    readable = [f"Hello. {SECRETS[0]} Thanks."]
    assert found(project, searcher(project, readable=readable), repr([*readable, SECRETS[1]])) == ["h1"]


def test_a_shortened_text_is_found_unless_its_beginning_is_a_stock_phrase(project):
    stock = "Dear team, I am writing to you about my account because "
    texts = [
        "The reader on our second till beeps twice and then shows nothing at all",
        stock + "of fees",
        stock + "I moved",
    ]
    assert found(project, searcher(project, texts), f"{texts[0][:55]}… {stock}…") == ["h0"]


def test_a_readable_text_and_its_label_may_spell_a_holdout_text(project):
    search = searcher(project, ["Can I pay with card A?"], ["Why can I pay with card"])
    assert found(project, search, "Why can I pay with card,a\n") == []


def test_short_texts_count_only_where_a_file_has_half_of_them(project):
    texts = [f"lost card {letter}" for letter in "abcdefghijkl"]
    search = searcher(project, texts)
    assert found(project, search, repr(texts[:5])) == []
    assert len(found(project, search, repr(texts[:6]))) == 6


def test_a_small_file_is_searched_for_many_texts(project):
    texts = [f"the ticket with the number {number} is late" for number in range(500)]
    assert found(project, searcher(project, texts), f"x = {texts[77]!r}") == ["h77"]


def test_a_text_that_lies_in_two_blocks_is_found(project, monkeypatch):
    monkeypatch.setattr(file_text, "_BLOCK_BYTES", 5000)
    assert found(project, searcher(project), "9" * 4980 + SECRETS[0]) == ["h0"]


def test_a_large_file_is_searched_once_for_each_version_of_it_and_of_the_holdout(project, monkeypatch):
    model = b"\0" * 2**20 + SECRETS[0].encode()
    assert found(project, searcher(project), model) == ["h0"]
    monkeypatch.setattr(holdout_in_source, "letters_of_file", lambda path: pytest.fail("searched again"))
    assert found(project, searcher(project, readable=["another dev case"]), model) == ["h0"]
    monkeypatch.setattr(holdout_in_source, "letters_of_file", file_text.letters_of_file)
    assert found(project, searcher(project), model + SECRETS[1].encode()) == ["h0", "h1"]
    assert found(project, searcher(project, SECRETS[::-1]), model) == ["h3"]
    assert not any(b"card" in path.read_bytes() for path in (project.root / ".workbench").rglob("*.json"))


def test_a_file_that_changed_after_it_was_read_is_not_remembered_as_clean(project):
    search, path = searcher(project), project.write("file.bin", SECRETS[0])
    files = {path: digest_of(str(path))}
    project.write("file.bin", "nothing")
    assert search.cases_in(files) == {}
    project.write("file.bin", SECRETS[0])
    assert search.cases_in(files)[path].to_list() == [0]
