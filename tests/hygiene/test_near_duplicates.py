import random
import string

import polars as pl
import pytest

from workbench.hygiene.near_duplicates import near_pairs, pairs_with_first


def pairs(texts):
    return {(a, b) for a, b, _ in near_pairs(pl.Series(texts, dtype=pl.String)).rows()}


def near_in(texts, text):
    among = pl.concat([pl.Series([text]), pl.Series(texts, dtype=pl.String)])
    return among.gather(pairs_with_first(among)["b"]).to_list()


def sentences(rng, count, shortest=6, longest=14):
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8))) for _ in range(400)]
    return [rng.choices(vocabulary, k=rng.randint(shortest, longest)) for _ in range(count)]


def edited(rng, words):
    at = rng.randrange(len(words))
    before, word, after = words[:at], words[at], words[at + 1 :]
    return rng.choice(
        [
            ["hello", "there", *words],
            ["hi", *words, "thank", "you"],
            [*before, *after],
            [*before, "really", word, *after],
            [*before, word[:1] + "0" + word[2:], *after],
            [*words[3:], *words[:3]],
        ]
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("the lamp came with a bent stand", "the lamp came with a bent stnad"),
        ("we booked the hall for next week", "we booked the hall for next weekend"),
        ("cancel my booking", "hi there cancel my booking"),
        ("i can t log in", "i cant log in"),
        ("it rains so we stay home", "we stay home it rains so"),
        ("注文した商品がまだ届いていません", "こんにちは 注文した商品がまだ届いていません"),
        ("我的包裹到现在还没有送到", "我的包裹到现在还没有送道"),
        ("我的包裹还没有送到请帮我查一下", "请帮我查一下我的包裹还没有送到"),
        ("ฉันยังไม่ได้รับพัสดุที่สั่งไว้", "ฉันไม่ได้รับพัสดุที่สั่งไว้"),
        ("thelampcamewithabentstand", "thelampcamewithabemtstand"),
    ],
)
def test_near_duplicates_are_found(one, other):
    assert pairs([other, "something else entirely", one]) == {(0, 2)}
    assert near_in(["unrelated", one], other) == [one]


def test_short_similar_questions_are_not_near_duplicates():
    asks = [f"how do i {verb} my {noun}" for verb in ("cancel", "change", "find") for noun in ("card", "pin", "order")]
    assert pairs([*asks, "what is 12 plus 7", "what is 12 plus 8", "yes", "no", ""]) == set()


def test_no_texts():
    assert near_pairs(pl.Series([], dtype=pl.String)).columns == ["a", "b", "similarity"]
    assert near_in([], "anything") == []
    assert near_in(["anything"], "") == []


def test_every_single_edit_is_found_and_nothing_else():
    rng = random.Random(1)
    originals = sentences(rng, 500)
    texts = [" ".join(words) for words in originals + [edited(rng, words) for words in originals]]
    assert pairs(texts) == {(row, row + 500) for row in range(500)}


def test_a_search_for_one_text_finds_every_single_edit():
    rng = random.Random(4)
    originals = sentences(rng, 5000)
    texts = pl.Series([" ".join(words) for words in originals])
    for words in originals[:40]:
        twin = " ".join(edited(rng, words))
        assert near_in(texts, twin) == [" ".join(words)]


def test_a_clause_added_to_a_short_question_makes_another():
    assert pairs(["how do i top up my card", "how do i top up my card with a cheque"]) == set()
    assert pairs(["how do i top up my card", "good morning dear team how do i top up my card"]) == {(0, 1)}


def test_a_template_gives_linearly_many_pairs_and_leaves_no_member_out():
    found = pairs([f"please look into my order number {n} today" for n in range(3000)])
    assert len(found) < 30_000
    assert len({row for pair in found for row in pair}) == 3000


def test_long_texts():
    one, other = sentences(random.Random(3), 2, 8000, 8000)
    revised = [word for at, word in enumerate(one[4000:] + one[:4000]) if at % 100]
    assert pairs([" ".join(words) for words in (one, other, revised)]) == {(0, 2)}
