"""Finds holdout text in the files that the candidate reads: source, prompts, exports, databases and models."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
import polars as pl
from polars import col

from workbench.base import limits
from workbench.base.cache import NAME, cache_folder
from workbench.base.stamps import digest_of
from workbench.base.tracked_files import fingerprint
from workbench.cases.kept_rows import KeptRows
from workbench.cases.model import Cases
from workbench.hygiene.file_text import letters_of_file, letters_of_texts
from workbench.hygiene.texts import Texts, batches
from workbench.suite.model import Suite

# These are lengths in letters and digits.
_SHORT = 6
"""A shorter text is not searched for."""
_LONG = 16
"""A text of this length is not in a file by chance."""
_CUT = 40
_LONGEST = 80
"""Of a text that is longer than these two, those beginnings are searched for."""
_FEWEST_SHORT = 5
"""A short text may be in a rule by chance. Short texts count only in a file with this many, and half of them all."""
_BATCH_LETTERS = 32 * limits.MB
_STORED_BYTES = 1 * limits.MB
"""What is found in a file of this size is kept in the cache folder."""
_CACHE = "searched-1"


class HoldoutSearch:
    """Searches each version of a file once. Here a key is the letters of a holdout text, and it is known by its row."""

    def __init__(self, suite: Suite, cases: Cases, kept: KeptRows | None = None) -> None:
        self.suite = suite
        self.cases = cases
        self._kept = kept or KeptRows()
        # Must-pass cases are requirements that everybody may read, so quoting one is no finding.
        self._secret = cases.meta["holdout"] & ~cases.meta["must_pass"]
        self._found: dict[str, pl.Series] = {}
        """The cases whose text a file holds, by the file's digest."""

    def cases_in(self, files: Mapping[Path, str], store: bool = True) -> dict[Path, pl.Series]:
        """The rows of the cases whose text each file holds. `files` has their digests. `store` allows the cache."""
        known = dict(self._found)
        new = {digest: path for path, digest in files.items() if digest not in known}
        hits = self._stored(new)
        searched = self._searched({digest: path for digest, path in new.items() if digest not in hits})
        for digest, rows in (hits | searched).items():
            known[digest] = self._cases_with(rows)
            # If the file has changed since the candidate read it, what was found belongs to another version.
            if digest in hits or digest == digest_of(str(new[digest])):
                self._found[digest] = known[digest]
                if store and digest in searched and _is_large(new[digest]):
                    self._store(digest, rows)
        return {path: known[digest] for path, digest in files.items() if len(known[digest])}

    def _texts(self, chosen: pl.Series) -> pl.DataFrame:
        """The `text` of each input column of some cases. A cell of JSON also gives each of the strings in it."""
        rows = chosen.arg_true()
        parts = [pl.DataFrame(schema={"case": pl.UInt32, "text": pl.String})]
        for name in Texts(self.suite, self.cases).prose:
            cells = pl.DataFrame({"case": rows, "text": self.cases.column(name).filter(chosen)})
            parts.append(cells)
            nested = cells.filter(col("text").str.contains(r'^[\[{]\s*["\[{]'))
            if nested.height:
                strings = nested.with_columns(col("text").str.extract_all(r'"(?:[^"\\]|\\.)*"')).explode("text")
                parts.append(strings.filter(col("text").str.len_bytes() > _LONG))
        return pl.concat(parts).drop_nulls()

    @cached_property
    def whole_keys(self) -> pl.DataFrame:
        """`case`, `key`, whether the key is `short`, and its `start`."""
        texts = self._texts(self._secret)
        # Files are put in lower case only within ASCII, so a text in another script is also sought in lower case.
        other = texts.filter(col("text").str.len_bytes() != col("text").str.len_chars())
        texts = pl.concat([texts, other.with_columns(col("text").str.to_lowercase())])
        # In the order of the cases, an added case moves no other text, so their keys are reused.
        texts = texts.sort("case", maintain_order=True)
        keys = texts.select("case", key=self._kept.apply(_keys_of, texts["text"]))
        size = col("key").str.len_bytes()
        keys = keys.filter(size >= _SHORT).with_columns(short=size < _LONG)
        start_size = pl.when("short").then(_SHORT).otherwise(_LONG)
        return keys.with_columns(start=col("key").str.head(start_size))

    @cached_property
    def keys(self) -> pl.DataFrame:
        """The whole keys, and then the beginnings of the long ones. A beginning has the `start` of its whole key."""
        return pl.concat([self.whole_keys, _cut_short(self.whole_keys)])

    @cached_property
    def _readable(self) -> pl.Series:
        """Each readable text between copies of its label, since a table of these cases has them side by side."""
        texts = self._texts(~self._secret)
        label = self.cases.meta["label"][texts["case"]].fill_null("")
        return _letters(label + " " + texts["text"] + " " + label)

    def _searched(self, files: Mapping[str, Path]) -> dict[str, pl.Series]:
        """The rows of the keys that each file holds, by its digest."""
        hits = dict.fromkeys(files, pl.Series(dtype=pl.UInt32))
        if not files or self.whole_keys.is_empty():
            return hits
        found = []
        for blocks in _in_batches(files.items()):
            starts = _starts_in(blocks["letters"], self.whole_keys["start"])
            # Most files hold no key's start, and then the beginnings need not be worked out.
            if self.whole_keys["start"].is_in(starts.implode()).any():
                found.append(_occurrences(blocks, self.keys, starts))
        if found:
            for (digest,), rows in pl.concat(found).group_by("digest"):
                hits[digest] = rows["row"].unique()
        return hits

    def _stored(self, files: Mapping[str, Path]) -> dict[str, pl.Series]:
        """What earlier searches of these files found."""
        hits = {}
        for digest, path in files.items():
            if not _is_large(path):
                continue
            with suppress(OSError, msgspec.DecodeError):
                rows = msgspec.json.decode(self._cache_file(digest).read_bytes(), type=list[int])
                hits[digest] = pl.Series(rows, dtype=pl.UInt32)
        return hits

    @cached_property
    def _keys_mark(self) -> str:
        return fingerprint(self.keys["key"].str.join(" ").item())

    def _cache_file(self, digest: str) -> Path:
        return self.suite.root / NAME / _CACHE / f"{fingerprint(digest, self._keys_mark)}.json"

    def _store(self, digest: str, rows: pl.Series) -> None:
        """A file that is cut short is not valid JSON, and so is never taken for a result."""
        with suppress(OSError):
            (cache_folder(self.suite.root) / _CACHE).mkdir(exist_ok=True)
            self._cache_file(digest).write_bytes(msgspec.json.encode(rows.to_list()))

    def _cases_with(self, rows: pl.Series) -> pl.Series:
        """The cases that count as found in a file which holds the keys in these rows."""
        if rows.is_empty():
            return rows
        keys = self.keys[rows]
        if keys["short"].all() and keys.height < _FEWEST_SHORT:
            return pl.Series(dtype=pl.UInt32)

        # The file may have taken a text from dev, if a readable case has it too, whole or as a part.
        readable = self._readable.to_frame("letters").with_columns(digest=pl.lit(""))
        starts = _starts_in(readable["letters"], keys["start"])
        also_readable = _occurrences(readable, keys, starts)["row"]
        harmless = pl.int_range(keys.height, eager=True).is_in(also_readable.implode())
        all_short = _short_cases(self.keys) - _short_cases(keys.filter(harmless))
        keys = keys.filter(~harmless)
        if _short_cases(keys) < max(_FEWEST_SHORT, all_short / 2):
            keys = keys.filter(~col("short"))
        return keys["case"].unique().sort()


def _short_cases(keys: pl.DataFrame) -> int:
    return keys["case"].filter(keys["short"]).n_unique()


def _cut_short(keys: pl.DataFrame) -> pl.DataFrame:
    """The beginnings of the long keys, since an example is often cut short."""
    long = keys.filter(col("key").str.len_bytes() > _CUT)
    cut = long.with_columns(whole="key", key=col("key").str.head(_CUT))
    # A beginning that different texts share is only a stock phrase.
    repeated = cut.filter(_may_be_repeated(cut["key"]))
    stock = repeated.filter(col("whole").n_unique().over("key") > 1)["key"]
    return cut.filter(~col("key").is_in(stock.implode())).drop("whole")


def _letters(texts: pl.Series) -> pl.Series:
    return pl.concat(map(letters_of_texts, batches(texts)))


def _may_be_repeated(keys: pl.Series) -> pl.Series:
    """Marks at least the keys that occur twice. Sorting their hashes is several times quicker than comparing them."""
    hashes = keys.hash()
    in_order = hashes.sort()
    repeated = in_order.filter(in_order == in_order.shift(1))
    return hashes.is_in(repeated.implode())


def _keys_of(texts: pl.Series) -> pl.Series:
    return _letters(texts.str.head(4 * _LONGEST)).str.head(_LONGEST)


def _is_large(path: Path) -> bool:
    return path.is_file() and path.stat().st_size >= _STORED_BYTES


def _in_batches(files: Iterable[tuple[str, Path]]) -> Iterator[pl.DataFrame]:
    """The `letters` of the files, block by block, each with its file's `digest`. Small files share a batch."""
    schema = {"digest": pl.String, "letters": pl.String}
    blocks = []
    size = 0
    for digest, path in files:
        if not path.is_file():
            continue
        for letters in letters_of_file(path):
            blocks.append((digest, letters))
            size += len(letters)
            if size > _BATCH_LETTERS:
                yield pl.DataFrame(blocks, schema, orient="row")
                blocks = []
                size = 0
    if blocks:
        yield pl.DataFrame(blocks, schema, orient="row")


def _occurrences(blocks: pl.DataFrame, keys: pl.DataFrame, starts: pl.Series) -> pl.DataFrame:
    """The `digest` of a block and the `row` of a key, for each key that is in a block. `_starts_in` gives `starts`."""
    # Preparing a search for many long keys is slow, so first drop those whose start is nowhere.
    possible = keys.with_row_index("row").filter(col("start").is_in(starts.implode()))
    if possible.is_empty():
        return pl.DataFrame(schema={"digest": pl.String, "row": pl.UInt32})
    found = blocks.select("digest", key=_found_in(blocks["letters"], possible["key"])).explode("key")
    return found.unique().join(possible, on="key").select("digest", "row")


def _starts_in(letters: pl.Series, starts: pl.Series) -> pl.Series:
    """At least those of the starts that occur in the letters."""
    if letters.str.len_bytes().sum() > 4 * len(starts):
        return _found_in(letters, starts).explode().drop_nulls().unique()
    # With few letters and many keys, as when a rule file is saved, it is quicker to list all that the letters hold.
    text = letters.str.join("").item()
    pieces = []
    for size in (_SHORT, _LONG):
        pieces += [text[at : at + size] for at in range(len(text))]
    return pl.Series(pieces, dtype=pl.String)


def _found_in(letters: pl.Series, keys: pl.Series) -> pl.Series:
    return letters.str.extract_many(keys.unique().implode(), overlapping=True).list.unique()
