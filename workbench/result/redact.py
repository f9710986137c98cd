"""Takes secrets and quotations of holdout cases out of the text that a result shows."""

import json
import re
from functools import cached_property

import polars as pl

from workbench.base.secrets import MASKS, MAY_HOLD_SECRET, secrets
from workbench.cases.kept_rows import KeptRows
from workbench.hygiene.texts import normalised

QUOTATION = "(veiled)"
WITHHELD = "(veiled: it quotes a holdout case)"
_SHORTEST = 12
"""The shortest quotation that is hidden, in bytes. An output may well contain a shorter text by chance."""
_PIECE = 30
"""A long text is sought in pieces of about this length, so that quoting part of it is noticed too."""
_BYTES_PER_PIECE = 20
"""Preparing the search for one piece takes about as long as listing the stretches of this much text."""


def without_secrets(texts: pl.Series, kept: KeptRows | None = None) -> pl.Series:
    if not texts.count():
        return texts
    keys = secrets()
    if keys and texts.str.contains_any(list(keys)).any():
        texts = texts.str.replace_many(keys)
    if kept is None:
        return _masked(texts)
    return kept.apply(_masked, texts, texts.name)


def _masked(texts: pl.Series) -> pl.Series:
    """The texts without anything that is shaped like a key or a password."""
    rows = texts.str.contains(MAY_HOLD_SECRET).arg_true()
    if rows.is_empty():
        return texts
    found = texts.gather(rows)
    for pattern, mask in MASKS.items():
        found = found.str.replace_all(pattern, "${1}" + mask)
    return texts.clone().scatter(rows, found)


class HoldoutTexts:
    """Finds veiled cases' texts inside other text. For example, a system that retrieves examples may quote them."""

    def __init__(self, columns: list[pl.Series], veiled: pl.Series) -> None:
        self._columns = columns
        self._veiled = veiled

    def _texts(self, rows: pl.Series) -> pl.Series:
        """The input texts of some cases. A cell that holds JSON, such as a conversation, gives each string in it."""
        chosen = [column.filter(rows) for column in self._columns]
        cells = pl.concat([pl.Series(dtype=pl.String), *chosen]).drop_nulls()
        nested = cells.str.contains(r'^[\[{]\s*["\[{]')
        strings = cells.filter(nested).str.extract_all(r'"(?:[^"\\]|\\.)*"').explode().drop_nulls()
        unquoted = strings.str.slice(1).str.head(-1)
        return pl.concat([cells.filter(~nested), _unescaped(unquoted)])

    @cached_property
    def _pieces(self) -> pl.DataFrame:
        texts = self._texts(self._veiled).unique()
        rows = pl.DataFrame({"text": texts, "key": normalised(texts)})
        rows = rows.filter(pl.col("key").str.len_bytes() >= _SHORTEST)
        key = pl.col("key")
        long_pieces = key.str.extract_all(rf"[^ ].{{{_PIECE - 1}}}[[:alnum:]]*")
        pieces = pl.concat_list(long_pieces, key.str.tail(_PIECE))
        rows = rows.select("text", piece=pieces).explode("piece")
        # A piece may start or end inside a word, so only its second word is sure to be whole.
        parts = pl.col("piece").str.splitn(" ", 3).struct
        has_third_word = parts.field("field_2").is_not_null()
        return rows.with_columns(word=pl.when(has_third_word).then(parts.field("field_1")))

    @cached_property
    def _readable(self) -> pl.Series:
        return normalised(self._texts(~self._veiled)).drop_nulls()

    def _quoted(self, texts: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Which of the texts quote a veiled case, and the pieces that they quote."""
        keys = normalised(_unescaped(texts)).fill_null("")
        # Building the search takes long for many pieces, so first drop those with a word that no text has.
        words = keys.str.split(" ").explode().unique().implode()
        pieces = self._pieces.filter(pl.col("word").is_in(words).fill_null(True))["piece"]
        pieces = _starting_in(keys, pieces).unique()
        if len(pieces):
            pieces = _found_in(keys, pieces)
        if len(pieces):
            # A piece that is also in a readable case is no secret.
            pieces = pieces.filter(~pieces.is_in(_found_in(self._readable, pieces).implode()))
        if pieces.is_empty():
            return pl.repeat(False, len(texts), eager=True), pieces
        return keys.str.contains_any(pieces.to_list()), pieces

    def redacted(self, texts: pl.Series) -> pl.Series:
        """The texts without quotations of veiled cases, and without secrets."""
        if texts.count() and self._veiled.any():
            texts = self.veil(texts)
        return without_secrets(texts)

    def redacted_lines(self, text: str) -> str:
        return "\n".join(self.redacted(pl.Series(text.split("\n"))))

    def veil(self, texts: pl.Series) -> pl.Series:
        """An exact quotation is cut out. A text that quotes in any other way is withheld whole."""
        rows = (texts.str.len_bytes() >= _SHORTEST).arg_true()
        if rows.is_empty():
            return texts
        distinct = texts.gather(rows).unique()
        quotes, pieces = self._quoted(distinct)
        if pieces.is_empty():
            return texts
        quoting = distinct.filter(quotes)
        sources = self._pieces.filter(pl.col("piece").is_in(pieces.implode()))["text"].unique()
        longest_first = sorted(sources, key=len, reverse=True)
        cut = quoting.str.replace_many(longest_first, [QUOTATION], ascii_case_insensitive=True, leftmost=True)
        still_quotes, _ = self._quoted(cut)
        return texts.replace(quoting, cut.set(still_quotes, WITHHELD))


def _starting_in(texts: pl.Series, pieces: pl.Series) -> pl.Series:
    """At least those of the pieces that are in the texts.

    With little text and many pieces, it is quickest to list every stretch of the text that a piece could start with.
    """
    if texts.str.len_bytes().sum() > _BYTES_PER_PIECE * len(pieces):
        return pieces
    text = texts.str.join(" ").item().encode()
    stretches = pl.Series([text[at : at + _SHORTEST] for at in range(len(text))], dtype=pl.Binary)
    starts = pieces.cast(pl.Binary).bin.head(_SHORTEST)
    return pieces.filter(starts.is_in(stretches.implode()))


def _found_in(texts: pl.Series, pieces: pl.Series) -> pl.Series:
    return texts.str.extract_many(pieces.implode(), overlapping=True).explode().drop_nulls().unique()


def _unescaped(texts: pl.Series) -> pl.Series:
    """Undoes the JSON escapes that could hide a word, even where they were escaped several times."""
    texts = texts.str.replace_all(r"\\+[nrt]", " ")
    escapes = texts.str.extract_all(r"(?:\\+u[0-9a-fA-F]{4})+").explode().drop_nulls().unique().to_list()
    if not escapes:
        return texts
    escapes.sort(key=len, reverse=True)
    letters = [_letters_of(escape) for escape in escapes]
    return texts.str.replace_many(escapes, letters, leftmost=True)


def _letters_of(escape: str) -> str:
    escaped_once = re.sub(r"\\+", r"\\", escape)
    letters: str = json.loads(f'"{escaped_once}"')
    # Half of a surrogate pair is no valid text.
    return letters.encode(errors="replace").decode()
