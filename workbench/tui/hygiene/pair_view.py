"""Two cases side by side, with the words that differ marked."""

import re
from itertools import zip_longest

from msgspec import Struct
from textual.content import Content

from workbench.base.words import one_line
from workbench.hygiene.case_names import name_of
from workbench.hygiene.finding import FINDING_KINDS, Finding
from workbench.hygiene.texts import Texts
from workbench.tui.analysis import Study
from workbench.tui.text import toned

# In Thai, Lao, Japanese and Chinese, each character counts as a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_MOST_CHARACTERS = 20_000
_LEAD, _SHOWN = 60, 1_000  # characters before the first difference, and in all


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
    run = study.run
    cases, ids = run.cases, [*finding.cases[:20], *finding.targets[:1]]
    if not FINDING_KINDS[finding.kind].about_pairs or len(finding.cases) < 2:
        return None
    found = cases.ids.is_in(ids).arg_true()
    places = dict(zip(cases.ids.gather(found), found, strict=True))
    if len(places) < len(set(ids)):
        return None
    rows, labels = [places[id] for id in ids], cases.meta["label"]
    right = rows[-1] if finding.targets else next((row for row in rows if labels[row] != labels[rows[0]]), rows[1])
    texts = Texts(run.result.suite, cases)
    is_veiled = not revealed and (run.result.veiled[rows[0]] or run.result.veiled[right])

    def side(row: int) -> PairedCase:
        id, split, label = cases.meta.select("id", "split", "label").row(row)
        text = texts.shown(cases.values[row])[0][:_MOST_CHARACTERS]
        named = cases.kind().named(labels.slice(row, 1))[0] or ""
        return PairedCase(id, name_of(cases, row), split, label, named, None if is_veiled else " ".join(text.split()))

    return side(rows[0]), side(right)


def marked(one: str, other: str) -> tuple[Content, Content]:
    """Each text, with its own words in brackets and colour. Letter case and punctuation make no difference."""
    from rapidfuzz import distance

    words = [list(_WORD.finditer(text)) for text in (one, other)]
    steps = distance.Indel.opcodes(*([word[0].casefold() for word in side] for side in words))
    ranges = (
        [(step.src_start, step.src_end) for step in steps if step.tag == "delete"],
        [(step.dest_start, step.dest_end) for step in steps if step.tag == "insert"],
    )
    spans = [[(side[a].start(), side[b - 1].end()) for a, b in own] for side, own in zip(words, ranges, strict=True)]
    # In a long text, the first difference would be out of sight.
    first = min((start for own in spans for start, _ in own), default=0)
    skipped = one.rfind(" ", 0, first - _LEAD) + 1 if first > 2 * _LEAD else 0
    return _bracketed(one, spans[0], skipped), _bracketed(other, spans[1], skipped)


def _bracketed(text: str, spans: list[tuple[int, int]], at: int) -> Content:
    parts, last = [toned("… " if at else "", "muted")], at + _SHOWN
    for start, end in (span for span in spans if span[0] < last):
        parts += [toned(text[at:start]), toned(f"[{text[start:end][:_SHOWN]}]", "warn").stylize("bold")]
        at = end
    return Content("").join([*parts, toned(text[at:last])])


def side_by_side(pair: Pair, width: int) -> list[Content]:
    half = (width - 3) // 2
    if pair[0].text is not None and pair[1].text is not None:
        texts = marked(pair[0].text, pair[1].text)
    else:
        texts = toned("hidden: v shows both texts", "muted"), Content()
    columns = [[*_title(side, pair), *text.wrap(half)] for side, text in zip(pair, texts, strict=True)]
    return [
        left.rstrip().truncate(half, ellipsis=True, pad=True)
        + toned(" │ ", "muted")
        + right.truncate(half, ellipsis=True)
        for left, right in zip_longest(*columns, fillvalue=Content())
    ]


def _title(side: PairedCase, pair: Pair) -> list[Content]:
    place = toned(one_line(side.name, 60), "strong") + toned(f" · {side.split}" if side.split else "", "muted")
    label = toned(one_line(side.label_name, 100), "good" if pair[0].label == pair[1].label else "warn")
    return [place, label] if pair[0].label or pair[1].label else [place]
