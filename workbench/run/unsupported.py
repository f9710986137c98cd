"""Finds the gains on the holdout that dev cannot account for.

Anybody can raise dev, by rules for its cases or by a table of them, so a gain there proves little. But what was learnt
from dev needs only dev's words. So each fixed holdout case is asked again with no other words. A fix that is then lost
came from somewhere else: from knowledge of the subject, from guesses that the holdout's score rewarded, or from a
table of the holdout's cases, even a hashed one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import polars as pl

from workbench.cases.load import as_cases
from workbench.cases.model import Cases, sample_rows
from workbench.gate.fitting import compared_cases, dev_looks_tuned, fixed_cases, fixed_most_of_dev, rows_needing_gain
from workbench.gate.verdict import Gate
from workbench.run.plan import Plan
from workbench.systems.answers import Answers
from workbench.systems.job import Job
from workbench.systems.source import Source

_WORD = re.compile(r"[^\W\d_]+")
_SHORTEST_STEM = 3
_MOST_READ = 20_000
_NEARLY_ALL, _FEWEST_LOST = 0.75, 5
"""An honest model loses some fixes with the words, and a table loses nearly all."""

KnownWords = Mapping[str | None, set[str]]
"""For each label, the words that dev could have taught, and their beginnings, since a rule may match just a stem."""


def unsupported_gains(plan: Plan, gate: Gate, answers: Answers, candidate: Source, job: Job) -> dict[str, list[str]]:
    """The ids of those cases, by field. They are sought only where a pass needs the gain, and asking costs no money."""
    evidence = gate.evidence
    if gate.verdict != "pass" or "dev" not in evidence.cases or evidence.baseline is None or evidence.gain_reason:
        return {}
    if not plan.suite.spec.label or not answers.live or answers.calls:
        return {}
    if not rows_needing_gain(gate.judgement) or not compared_cases(gate.measures, "dev").any():
        return {}
    found = {}
    for field in (None, *plan.classes.also):
        rows = [] if plan.cases.kind(field).quotes_input else _unsupported_in(plan, gate, field, candidate, job)
        if rows:
            found[field or plan.suite.spec.label] = plan.cases.ids[rows].to_list()
    return found


def _unsupported_in(plan: Plan, gate: Gate, field: str | None, candidate: Source, job: Job) -> list[int]:
    """The rows of the cases whose gain in one field dev does not account for."""
    # Few runs come this far, so a plain gate does not import these.
    from workbench.run.rewordings import prose_columns
    from workbench.run.unlabelled import ask_unlabelled

    cases, names = plan.cases, prose_columns(plan)
    fixed, is_tuned = fixed_cases(gate.measures, field, "holdout").arg_true(), dev_looks_tuned(gate.measures, field)
    if not names or len(fixed) < (1 if is_tuned else _FEWEST_LOST):
        return []
    # What was tuned on dev came from the cases that it fixed. Anything else may have learnt from them all.
    teaching = (fixed_cases(gate.measures, field, "dev") if is_tuned else ~cases.meta["holdout"]).arg_true()
    # Where most of dev's failures were fixed, each may have got a rule of its own, so one case bears out no word.
    fewest = 2 if is_tuned and fixed_most_of_dev(gate.measures, field) else 1
    known = _known_words(cases, names, field, teaching[sample_rows(len(teaching), _MOST_READ)], fewest)
    originals, labels = cases.values[fixed], _labels(cases, field, fixed)
    words = [[known.get(label, set()) for label in own] for own in labels]
    reduced = originals.with_columns(pl.Series(it, map(with_only, originals[it], words), pl.String) for it in names)
    both = as_cases(plan.suite, cases, pl.concat([originals, reduced]))
    answers = ask_unlabelled(plan, both, pl.repeat(True, len(both), eager=True), {"candidate": candidate}, job)
    given = answers["candidate"].fields[field or str(plan.suite.spec.label)]
    lost = fixed.filter(given.head(len(fixed)).ne_missing(given.tail(len(fixed))))
    return lost.to_list() if is_tuned or len(lost) >= max(_FEWEST_LOST, _NEARLY_ALL * len(fixed)) else []


def _labels(cases: Cases, field: str | None, rows: pl.Series) -> list[list[str | None]]:
    """The right labels of each of these cases. A case that should get none has the label None."""
    found: list[list[str | None]] = [[] for _ in rows]
    for at, label in cases.kind(field).items(cases.truth(field)[rows]).select("row", "label").iter_rows():
        found[at].append(label)
    return [own or [None] for own in found]


def _known_words(cases: Cases, names: list[str], field: str | None, rows: pl.Series, fewest: int) -> KnownWords:
    """A word is known for a label if it is in at least `fewest` of those `rows` that have the label."""
    texts = cases.values[rows].select(pl.concat_str(names, separator=" ", ignore_nulls=True)).to_series()
    counts: dict[str | None, Counter[str]] = defaultdict(Counter)
    for text, labels in zip(texts, _labels(cases, field, rows), strict=True):
        stems = {stem.lower() for word in _WORD.findall(text) for stem in _beginnings(word)}
        for label in labels:
            counts[label].update(stems)
    return {label: {stem for stem, times in stems.items() if times >= fewest} for label, stems in counts.items()}


def _beginnings(word: str) -> list[str]:
    """The word, and then ever shorter stems of it."""
    return [word, *(word[:size] for size in range(len(word) - 1, _SHORTEST_STEM - 1, -1))]


def with_only(text: str | None, known: list[set[str]]) -> str | None:
    """The text with each word cut to its longest known beginning, or left out. Scripts without letter case stay."""

    def kept(match: re.Match[str]) -> str:
        word = match[0]
        if word.lower() == word.upper():
            return word
        return next((stem for stem in _beginnings(word) if any(stem.lower() in words for words in known)), "")

    return text and _WORD.sub(kept, text)
