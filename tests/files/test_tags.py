"""Tagged tokens, from CoNLL files and from lists, with seqeval as the oracle."""

import json
import random

import polars as pl
import pytest
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.metrics.sequence_labeling import get_entities

from workbench import InputError
from workbench.cases.kinds import KINDS
from workbench.cases.read import read_table
from workbench.result.case_table import CaseTable

TAGS = KINDS["tags"]
TOKENS = [["Ann", "Lee", "left", "#1"], ["#", "York"]]
RIGHT = [["B-PER", "I-PER", "O", "O"], ["O", "B-LOC"]]
CONLL = "Ann B-PER\nLee I-PER\nleft O\n#1 O\n\n# O\nYork B-LOC\n"


def suite(project, cases, field='"tags"', candidate='answers = "answers.jsonl"'):
    lines = "".join(f'[[line]]\nmetric = "{name}"\nmin = 1\n' for name in ("micro_f1", "macro_f1", "accuracy"))
    per_label = "".join(f'[[line]]\nmetric = "{name}"\nof = "PER"\nmin = 1\n' for name in ("precision", "recall"))
    top = f'cases = "{cases}"\ninput = "tokens"\nlabel = "ner_tags"\nfields = {{ner_tags = {field}}}\n'
    project.write("thresholds/s.toml", f"{top}[candidate]\n{candidate}\n{lines}{per_label}")


def tagger(project, answers):
    by_first_token = {tokens[0]: tags for tokens, tags in zip(TOKENS, answers, strict=True)}
    project.write("tagger.py", f"def predict(tokens):\n    return {by_first_token}[tokens[0]]\n")
    return 'python = "tagger.py:predict"'


def random_tags(chance, places, size):
    return [chance.choice(["O", f"{chance.choice(places)}-{chance.choice(['PER', 'LOC'])}"]) for _ in range(size)]


@pytest.mark.parametrize("places", ["BI", "BIES"])
def test_the_figures_are_seqevals_also_for_ill_formed_tags(project, places):
    chance = random.Random(places)
    truth = [random_tags(chance, places, chance.randint(1, 9)) for _ in range(300)]
    given = [[tag if chance.random() < 0.8 else random_tags(chance, places, 1)[0] for tag in tags] for tags in truth]
    cases = [{"id": at, "tokens": [f"w{at}"] * len(tags), "ner_tags": tags} for at, tags in enumerate(truth)]
    project.write("cases.jsonl", cases)
    project.write("answers.jsonl", [{"id": at, "ner_tags": tags} for at, tags in enumerate(given)])
    suite(project, "cases.jsonl")
    whole = sum(get_entities(one) == get_entities(other) for one, other in zip(truth, given, strict=True)) / 300
    expected = [f1_score(truth, given), f1_score(truth, given, average="macro"), whole]
    expected += [score(truth, given, average=None)[1] for score in (precision_score, recall_score)]
    assert [row.value for row in project.gate().lines[:5]] == pytest.approx(expected)


def test_every_scheme_and_spelling_has_one_canonical_form():
    cells = [
        '["B-PER","E-PER","O","S-LOC"]',
        "['I-PER' 'I-PER' 'O' 'I-LOC']",
        "b-per l-per o U-LOC",
        "B-PER,I-PER,O,B-LOC",
    ]
    assert set(TAGS.spelled(pl.Series(cells), False)) == {'["B-PER","I-PER","O","B-LOC"]'}
    unreadable = ['["PER"]', "[1,0]", "", '{"a":1}', '["B-PER",null]', None]
    assert TAGS.spelled(pl.Series([*unreadable, "[]", "B I"]), False).to_list() == [
        *[None] * len(unreadable),
        "[]",
        '["B-entity","I-entity"]',
    ]


def test_a_value_is_shown_as_it_can_be_typed_and_keeps_its_length_when_renamed():
    value = TAGS.spelled(pl.Series(["O O O B-PER I-PER B-PER O O"]), False)
    assert TAGS.shown(value[0]) == "O×3 B-PER I-PER B-PER O O"
    assert TAGS.spelled(pl.Series([TAGS.shown(value[0])]), False)[0] == value[0]
    assert TAGS.shown(TAGS.renamed(value, {"PER": "who"})[0]) == "O×3 B-who I-who B-who O O"
    assert TAGS.difference(value[0], '["O","O","O","B-PER","O","B-PER","O","O"]') == (["PER[3:5]"], ["PER[3:4]"])


def test_the_right_tags_on_the_wrong_tokens_score_nothing(project):
    project.write("cases.conll", CONLL)
    suite(project, "cases.conll", candidate=tagger(project, RIGHT))
    assert project.gate().verdict == "pass"
    tagger(project, [["O", "O", "B-PER", "I-PER"], ["B-LOC", "O"]])
    assert project.gate().line("micro_f1").value == 0


def test_an_answer_of_another_length_is_unrun(project):
    project.write("cases.conll", CONLL)
    suite(project, "cases.conll", candidate=tagger(project, [RIGHT[0][:2], RIGHT[1]]))
    result = project.gate()
    errors = [view.candidate.error for view in CaseTable(result).views(range(2))]
    assert errors == ["did not give one tag for each token", None]
    assert result.line("recall of PER").value == 0


def test_a_case_needs_a_tag_for_each_token(project):
    project.write("cases.jsonl", [{"tokens": ["a", "b"], "ner_tags": ["B-PER"]}])
    suite(project, "cases.jsonl", candidate=tagger(project, RIGHT))
    assert project.error() == "cases.jsonl:1: This case has 2 tokens, and 1 tag in 'ner_tags'."


def test_numbered_tags_need_their_names(project):
    numbers = [[1, 2, 0, 0], [0, 3]]
    project.write("cases.jsonl", [{"tokens": a, "ner_tags": b} for a, b in zip(TOKENS, numbers, strict=True)])
    suite(project, "cases.jsonl", candidate=tagger(project, [RIGHT[0], numbers[1]]))
    assert "names = " in project.error()
    project.replace("thresholds/s.toml", '"tags"', '{kind = "tags", names = ["O", "B-PER", "I-PER", "B-LOC"]}')
    assert project.gate().verdict == "pass"


def test_a_csv_gives_the_tagger_a_list(project):
    rows = "".join(f'"{tokens}","{tags}"\n' for tokens, tags in zip(TOKENS, RIGHT, strict=True))
    project.write("cases.csv", "tokens,ner_tags\n" + rows)
    suite(project, "cases.csv", candidate=tagger(project, RIGHT))
    assert project.gate().verdict == "pass"


def rewritten(line_format):
    sentences = [
        "".join(line_format.format(at=at, token=token, tag=tag) for at, (token, tag) in enumerate(zip(*pair), 1))  # noqa: B905
        for pair in zip(TOKENS, RIGHT, strict=True)
    ]
    return "\n".join(sentences)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.conll", CONLL.replace("\n", "\r\n")),
        ("train.txt", "\n\n" + CONLL + "\n\n"),
        ("a.tsv", CONLL.replace(" ", "\t").replace("\n\n", "\n\t\n")),
        ("eng.train", "-DOCSTART- -X- -X- O\n\n" + rewritten("{token} NN B-NP {tag}\n")),
        ("a.iob2", "# sent_id = 1\n# text = I left\n" + rewritten("{at}\t{token}\t{tag}\t-\n")),
        ("a.bio", rewritten("{tag}\t{token}\n")),
    ],
)
def test_conll_as_data_sets_store_it(name, text):
    table = read_table(text.encode(), name)
    assert table.frame.columns == ["tokens", "ner_tags"]
    assert [list(map(json.loads, cells)) for cells in table.frame] == [TOKENS, RIGHT]


def test_of_two_columns_of_tags_neither_is_taken_for_the_right_one():
    assert read_table(rewritten("{token} {tag} O\n").encode(), "a.conll").answers == ("tags_2", "tags_3")


@pytest.mark.parametrize(
    ("line", "cause"), [("York", "has 1 column, and most have 2"), ("York LOC", "column 2 does not hold a tag")]
)
def test_a_faulty_line_is_named(line, cause):
    with pytest.raises(InputError, match=f"^a.conll:7: .*{cause}"):
        read_table(CONLL.replace("York B-LOC", line).encode(), "a.conll")


def test_a_table_whose_labels_look_like_tags_stays_a_table():
    assert read_table(b"text\tlabel\nhi\tB-team\nho\tO\n", "a.tsv").frame.columns == ["text", "label"]
