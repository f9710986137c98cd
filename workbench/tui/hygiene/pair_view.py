"""Two cases side by side, with the words that differ marked."""

import re
from itertools import zip_longest

from msgspec import Struct
from textual.content import Content

from workbench.base.words import one_line
from workbench.cases.model import Cases
from workbench.hygiene.case_names import name_of
from workbench.hygiene.finding import FINDING_KINDS, Finding
from workbench.hygiene.texts import Texts
from workbench.tui.analysis import Study
from workbench.tui.text import Tone, toned

# In Thai, Lao, Japanese and Chinese, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_MOST_CHARACTERS = 20_000
_LEAD = 60
"""The characters that are shown before the first difference."""
_SHOWN = 1_000


class PairedCase(Struct, frozen=True):
    id: str
    name: str
    split: str | None
    label: str | None
    label_name: str
    """The label without any words of the input, which entities have."""
    text: str | None
    """None while either case is veiled, since one text gives the other away."""


Pair = tuple[PairedCase, PairedCase]


def pair_of(finding: Finding, revealed: bool, study: Study) -> Pair | None:
    """The two cases that show a finding best. The one that its fix would change is on the right."""
    if not FINDING_KINDS[finding.kind].about_pairs or len(finding.cases) < 2:
        return None
    result = study.run.result
    cases = study.run.cases
    rows = _rows_of_pair(finding, cases)
    if rows is None:
        return None
    texts = Texts(result.suite, cases)
    is_veiled = not revealed and any(result.veiled[row] for row in rows)

    def side(row: int) -> PairedCase:
        id, split, label = cases.meta.select("id", "split", "label").row(row)
        label_name = cases.kind().named(cases.meta["label"].slice(row, 1))[0] or ""
        text = None
        if not is_veiled:
            whole = texts.shown(cases.values[row])[0]
            text = " ".join(whole[:_MOST_CHARACTERS].split())
        return PairedCase(id, name_of(cases, row), split, label, label_name, text)

    return side(rows[0]), side(rows[1])


def _rows_of_pair(finding: Finding, cases: Cases) -> tuple[int, int] | None:
    """None if a case is gone. With no case to fix, the right one is the first with another label."""
    ids = [*finding.cases[:20], *finding.targets[:1]]
    found = cases.ids.is_in(ids).arg_true()
    row_of = dict(zip(cases.ids.gather(found), found, strict=True))
    if len(row_of) < len(set(ids)):
        return None
    left, *others = [row_of[id] for id in ids]
    if finding.targets:
        return left, others[-1]
    labels = cases.meta["label"]
    differing = (row for row in others if labels[row] != labels[left])
    return left, next(differing, others[0])


def marked(one: str, other: str) -> tuple[Content, Content]:
    """Each text, with its own words in brackets and colour. Letter case and punctuation make no difference."""
    from rapidfuzz import distance

    words = list(_WORD.finditer(one))
    other_words = list(_WORD.finditer(other))
    spans = []
    other_spans = []
    for step in distance.Indel.opcodes(_folded(words), _folded(other_words)):
        if step.tag == "delete":
            spans.append(_span(words[step.src_start : step.src_end]))
        elif step.tag == "insert":
            other_spans.append(_span(other_words[step.dest_start : step.dest_end]))

    # In a long text, the first difference would be out of sight.
    first = min((start for start, _ in spans + other_spans), default=0)
    skipped = 0
    if first > 2 * _LEAD:
        skipped = one.rfind(" ", 0, first - _LEAD) + 1
    return _bracketed(one, spans, skipped), _bracketed(other, other_spans, skipped)


def _folded(words: list[re.Match[str]]) -> list[str]:
    return [word[0].casefold() for word in words]


def _span(words: list[re.Match[str]]) -> tuple[int, int]:
    return words[0].start(), words[-1].end()


def _bracketed(text: str, spans: list[tuple[int, int]], skipped: int) -> Content:
    """The text after its first `skipped` characters, with each span in brackets."""
    parts = [toned("… ", "muted")] if skipped else []
    done = skipped
    limit = skipped + _SHOWN
    for start, end in spans:
        if start >= limit:
            break
        own_words = text[start:end][:_SHOWN]
        parts.append(toned(text[done:start]))
        parts.append(toned(f"[{own_words}]", "warn").stylize("bold"))
        done = end
    parts.append(toned(text[done:limit]))
    return Content("").join(parts)


def side_by_side(pair: Pair, width: int) -> list[Content]:
    one, other = pair
    if one.text is not None and other.text is not None:
        left_text, right_text = marked(one.text, other.text)
    else:
        left_text = toned("hidden: v shows both texts", "muted")
        right_text = Content()
    half = (width - 3) // 2
    left_column = [*_title(one, pair), *left_text.wrap(half)]
    right_column = [*_title(other, pair), *right_text.wrap(half)]
    lines = []
    for left, right in zip_longest(left_column, right_column, fillvalue=Content()):
        padded = left.rstrip().truncate(half, ellipsis=True, pad=True)
        lines.append(padded + toned(" │ ", "muted") + right.truncate(half, ellipsis=True))
    return lines


def _title(side: PairedCase, pair: Pair) -> list[Content]:
    place = toned(one_line(side.name, 60), "strong")
    if side.split:
        place += toned(f" · {side.split}", "muted")
    one, other = pair
    if not one.label and not other.label:
        return [place]
    tone: Tone = "good" if one.label == other.label else "warn"
    return [place, toned(one_line(side.label_name, 100), tone)]
