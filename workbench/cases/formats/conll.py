"""CoNLL files: a token and its tags on each line, and an empty line after each sentence."""

import re

import polars as pl
from msgspec import structs
from polars import col

from workbench.base.errors import InputError
from workbench.base.words import count
from workbench.cases.formats.tidy import check_size, text_lines, tidy
from workbench.cases.json_columns import as_json
from workbench.cases.table import Table
from workbench.suite.reading import ReadOptions

_TAG = r"(?:O|[BIESLU](?:-\S.*)?)"
# A hashtag is a token too, but it has a tag beside it.
_COMMENT = r"^#\s*[\w. -]+=\s"
_HAS_TAG = r"(?:^|\s)(?:O|[BIESLU](?:-\S+)?)(?:\s|$)"
_SAMPLE_BYTES = 1 << 16


def is_conll(data: bytes) -> bool:
    """Whether a file whose suffix does not say so starts with sentences of tagged tokens."""
    sample = data[:_SAMPLE_BYTES]
    if not re.search(rb"\s[BIS]-\w", sample):
        return False
    lines = sample.decode(errors="ignore").strip().split("\n")
    if len(data) > _SAMPLE_BYTES:
        lines.pop()  # It may be cut short.
    widths = set()
    for line in lines:
        cells = line.split()
        if not cells or line.startswith(("#", "-DOCSTART-")):
            continue
        if not re.search(_HAS_TAG, " ".join(cells)):
            return False
        widths.add(len(cells))
    return len(widths) == 1 and min(widths) > 1


def read(data: bytes, name: str, options: ReadOptions) -> Table:
    tokens = _token_lines(data, name)
    cells = _cells(tokens, name)
    headers = _headers(cells, name, tokens["line"])
    sentences = (
        cells.select(list(headers))
        .with_columns(tokens["sentence", "line"])
        .group_by("sentence", maintain_order=True)
        .agg(*headers, col("line").first())
    )
    columns = sentences.select(as_json(col(key)).alias(key) for key in headers).get_columns()
    lines = sentences["line"]
    table = tidy(name, list(headers.values()), columns, lines.item, typed=range(len(columns)))
    answers = tuple(header for header in headers.values() if header != "tokens")
    return structs.replace(table, export="CoNLL", answers=answers)


def _token_lines(data: bytes, name: str) -> pl.DataFrame:
    """The `text` of each token's line, with its `line` number and the number of its `sentence`."""
    text = col("text")
    lines = text_lines(data).select(text=pl.first().str.strip_chars(" \t\r"))
    lines = lines.with_row_index("line", 1)
    is_break = (text == "") | text.str.starts_with("-DOCSTART-")
    is_no_token = text.str.contains(_COMMENT) | ~text.str.contains(_HAS_TAG)
    is_comment = text.str.starts_with("#") & is_no_token
    tokens = lines.with_columns(sentence=is_break.cum_sum()).filter(~is_break, ~is_comment)
    if tokens.is_empty():
        raise InputError("no line holds a token and its tag, so this is not a CoNLL file", name)
    return tokens


def _cells(tokens: pl.DataFrame, name: str) -> pl.DataFrame:
    """A column for each of the file's. Where tabs separate them, a token may hold a space."""
    has_tabs = tokens["text"].str.contains("\t", literal=True).all()
    cell = r"[^\t]+" if has_tabs else r"[^ \t]+"
    split = tokens["text"].str.extract_all(cell)
    widths = split.list.len()
    usual = widths.mode().max()
    assert isinstance(usual, int)
    odd = (widths != usual).arg_true()
    if len(odd):
        message = f"this line has {count(widths[odd[0]], 'column')}, and most have {usual}"
        raise InputError(f"{message}. Each line holds a token and its tags.", name, tokens["line"][odd[0]])
    check_size(name, len(split), usual)
    return pl.DataFrame({str(at): split.list.get(at).str.strip_chars(" ") for at in range(usual)})


def _headers(cells: pl.DataFrame, name: str, lines: pl.Series) -> dict[str, str]:
    """Names for the columns that are kept: the tokens, and each column of tags other than phrase chunks."""
    is_tag = {column.name: column.str.contains(f"^{_TAG}$") for column in cells}
    tag_columns = []
    word_columns = []
    for key, valid in is_tag.items():
        if valid.sum() * 2 > len(valid):
            tag_columns.append(key)
        elif not cells[key].str.contains(r"^[0-9]+$").all():  # The CoNLL-U family numbers its tokens.
            word_columns.append(key)
    if not tag_columns or not word_columns:
        raise InputError("each line needs a token, and a tag such as B-PER, I-PER or O", name, lines[0])
    without_chunks = [key for key in tag_columns if not cells[key].is_in(["B-NP", "I-NP"]).any()]
    tag_columns = without_chunks or tag_columns
    headers = {word_columns[0]: "tokens"}
    for key in tag_columns:
        number = int(key) + 1
        if not is_tag[key].all():
            message = f"column {number} does not hold a tag such as B-PER, I-PER or O"
            raise InputError(message, name, lines[(~is_tag[key]).arg_true()[0]])
        # Several may be right answers and predictions, or outer and inner entities. The suite says which is graded.
        headers[key] = "ner_tags" if len(tag_columns) == 1 else f"tags_{number}"
    return headers
