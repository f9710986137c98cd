"""Steps that add a phrase. The phrases are chosen by estimates, and what each does is then counted by running it."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise

import polars as pl
from msgspec import Struct
from polars import col

from workbench.analysis.fix.draft import Attempt, Draft
from workbench.analysis.fix.phrases import (
    LEAST_SUPPORT,
    UNSEEN,
    Precedence,
    doubt,
    phrase_table,
    shared_phrases,
    whole_texts,
)
from workbench.analysis.fix.steps import Proposal, Step
from workbench.analysis.rules.edit import beside, parts_of
from workbench.analysis.rules.effects import Section, section_of
from workbench.analysis.rules.extras import unused_fields, without_fields
from workbench.analysis.rules.measure import measure
from workbench.analysis.rules.model import Needle, Rule
from workbench.analysis.rules.places import Place, places
from workbench.analysis.rules.rule_set import AnswerField, RuleKey, RuleSet

FIRST_TRIED = 48
"""How many phrases are run for the first draft."""
THEN_TRIED = 24
"""How many new phrases are run for each later draft."""
TRIED_AGAIN = 8
"""How many earlier phrases are run again for each later draft."""
PHRASES_FOR_A_CASE = 2
_FEWEST_SORTED = 8
_COMMENT_LINE = re.compile(r"\n[ \t]*(?:#|//|--)")
_KEY = pl.concat_str("phrase", "label", separator="\n")
"""A phrase and its label as one text."""


class FailureGroup(Struct, frozen=True):
    """Failing cases of one label that share a phrase. The cases are row numbers."""

    phrase: str
    label: str
    cases: list[int]


class Adder:
    """It learns from each phrase that was run, so one instance serves a whole search."""

    def __init__(self, start: Draft) -> None:
        self.original = start.original
        self.cases = start.rule_set.cases.with_columns(col("text").str.to_lowercase())
        self.precedence = Precedence()
        self.worth: dict[str, float] = {}
        """For each phrase and label, its worth when it was last run."""
        self._unused: dict[Section, frozenset[str]] = {}
        self._draft: Draft | None = None
        self._phrase_of: dict[Step, tuple[str, str]] = {}
        """The lower-case phrase and the field of each step that was proposed."""

    @cached_property
    def whole_texts(self) -> set[str]:
        return whole_texts(self.cases)

    @cached_property
    def phrases(self) -> pl.DataFrame:
        return phrase_table(self.cases).filter(~col("phrase").is_in(list(self.whole_texts)))

    @cached_property
    def _measured_labels(self) -> dict[RuleKey, str | None]:
        """The rules are measured only if the code leaves the label of some unnamed."""
        rule_set = self.original.rule_set
        if all(rule.label or not rule.slot for rule in rule_set.rules):
            return {}
        effects = measure(self.original).effects
        return {rule_set.keys[effect.rule]: effect.label for effect in effects}

    @cached_property
    def _matches(self) -> dict[RuleKey, int]:
        rule_set = self.original.rule_set
        return {rule_set.keys[rule]: len(cases) for rule, cases in rule_set.occurrences().items()}

    def survey(self, draft: Draft) -> None:
        """Finds the places to write phrases, and each case's right labels, for the draft as it now stands."""
        if draft is self._draft:
            return
        self._draft = draft
        rule_set = draft.rule_set
        labels = {}
        matches = {}
        own_labels = {}
        for rule, key in rule_set.keys.items():
            labels[rule] = self._measured_labels.get(key, rule.label)
            matches[rule] = self._matches.get(key, 0)
            if key in self._matches:
                own_labels[rule] = labels[rule]
        # A step that copies one of the user's own rules can still be made if an earlier step is dropped.
        self.places = places(rule_set, labels, matches) | places(rule_set, own_labels, matches)
        self.order = {label: number for number, label in enumerate(self.places)}
        self.written = [f"{rule.text.lower()}\n{label}" for rule, label in labels.items()]
        for step in draft.steps:
            if step.label and step.after:
                self.written.append(f"{step.after[0].lower()}\n{step.label}")
        self.fields = pl.concat(self._by_label(draft, field) for field in rule_set.fields)

    def _by_label(self, draft: Draft, field: AnswerField) -> pl.DataFrame:
        """A row for each right label of each case, as `shared_phrases` takes them."""

        def place(labels: pl.Series) -> pl.Series:
            return labels.replace_strict(self.order, default=None, return_dtype=pl.Int32)

        rows = self.cases["case"]
        outcomes = draft.cases[rows]
        expected = field.expected.gather(rows)
        labels = field.kind.marks(expected, outcomes[field.given]).filter("actual")
        outcomes = outcomes[labels["row"]]
        return outcomes.select(
            "case",
            "ok",
            field=pl.lit(field.given),
            label=labels["label"],
            right=labels["called"] | outcomes[field.right].fill_null(True),
            label_at=place(labels["label"]),
            answer_at=place(outcomes[field.given]),
        )

    def shared(self, draft: Draft, targets: set[int]) -> pl.DataFrame:
        """The phrases that several of the targets share, most promising first."""
        self.survey(draft)
        is_target = col("case").is_in(list(targets))
        wanted = self.fields.with_columns(right=col("right") | ~is_target)
        phrases = shared_phrases(self.phrases, wanted, self.precedence)
        return phrases.filter(~_KEY.is_in(self.written))

    def for_many(self, draft: Draft, targets: set[int]) -> list[Proposal]:
        """The most promising shared phrases that were not yet run, and the best of those that were."""
        placed = self.shared(draft, targets).filter(col("label").is_in(list(self.places)))
        last_worth = _KEY.replace_strict(self.worth, default=None, return_dtype=pl.Float64)
        placed = placed.with_columns(worth=last_worth)
        untried = placed.filter(col("worth").is_null())
        most_new = THEN_TRIED if self.worth else FIRST_TRIED
        # Some systems match whole words only, and stems must not crowd these out.
        most_stems = most_new // 3
        words = untried.filter(~col("stem")).head(most_new - most_stems)
        stems = untried.filter("stem").head(most_stems)
        useful = placed.filter(col("worth") > 0)
        again = useful.top_k(TRIED_AGAIN, by=pl.min_horizontal("worth", "size"))
        chosen = pl.concat([words, stems, again])
        self.worth |= dict.fromkeys(chosen.select(_KEY).to_series(), 0.0)
        return [(step,) for step in self._steps(draft, chosen, [])]

    def for_each(self, draft: Draft, targets: set[int], culprits: Sequence[Rule]) -> list[Proposal]:
        """For each target, the phrases of its own that best tell its label. Another dev case must have them too."""
        self.survey(draft)
        is_target = col("case").is_in(list(targets))
        wrong = self.fields.filter(~col("right"), is_target).select("case", "field", "label")
        own = self.phrases.filter(~col("stem")).join(wrong, on="case")
        scored = (
            own.join(self._label_counts(own), on=["phrase", "field", "label"])
            .filter(col("support") >= LEAST_SUPPORT)
            .filter(~_KEY.is_in(self.written))
            .sort(-col("share"), "rank", "phrase")
        )
        # An exception that spells out the guilty rule's words can win by being longer, so those are tried too.
        extends = pl.lit(False)
        if culprits:
            extends = col("phrase").str.contains_any([rule.text.lower() for rule in culprits])
        position = pl.int_range(pl.len()).over("case", "extends")
        best = (
            scored.with_columns(extends=extends)
            .filter(position < PHRASES_FOR_A_CASE)
            .unique(["phrase", "label"], maintain_order=True)
        )
        return [(step,) for step in self._steps(draft, best, culprits)]

    def _label_counts(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """For each wanted phrase and each label: `support`, `size` and `share`, as in `shared_phrases`."""
        with_any_label = col("support").sum().over("phrase", "field")
        return (
            self.phrases.join(wanted.select("phrase").unique(), on="phrase")
            .join(self.fields, on="case")
            .group_by("phrase", "field", "label")
            .agg(support=pl.len(), size=(~col("right")).sum())
            .with_columns(share=col("support") / (with_any_label + UNSEEN))
        )

    def _steps(self, draft: Draft, chosen: pl.DataFrame, culprits: Sequence[Rule]) -> Iterator[Step]:
        luck = doubt(col("size"), col("share"), col("stem"))
        for phrase, field, label, unsure in chosen.select("phrase", "field", "label", luck).iter_rows():
            # In an ordered table, an exception is a copy of the guilty rule that stands above it with another label.
            above = [Place(rule, is_above=True) for rule in culprits if rule.slot and rule.slot.label]
            for place in [*self.places.get(label, ()), *above[:2]]:
                if not place.rule.can_become(phrase):
                    continue
                step = self._adding(draft.rule_set, place, phrase, label)
                if place.is_above or any(rule.text.lower() in phrase for rule in culprits):
                    step = replace(step, kind="exception")
                step = replace(step, doubt=unsure)
                self._phrase_of[step] = phrase, field
                yield step

    def _adding(self, rule_set: RuleSet, place: Place, phrase: str, label: str) -> Step:
        rule = place.rule
        written = phrase.upper() if rule.text.isupper() else phrase
        rewrite = partial(_written_beside, written, label, place.is_above, self._unused_fields(rule))
        return Step(
            kind="add",
            file=rule.file,
            line=rule.line,
            before="",
            after=(written,),
            label=label,
            rule=rule_set.keys[rule],
            rewrite=rewrite,
            needles=(Needle(phrase, False),),
        )

    def _unused_fields(self, rule: Rule) -> frozenset[str]:
        """A description or a list of examples is about the rule that is copied, and would be false of the new one."""
        section = section_of(rule)
        if section not in self._unused:
            rules = [other for other in self.original.rule_set.rules if section_of(other) == section]
            self._unused[section] = unused_fields(self.original, rules) if rules else frozenset()
        return self._unused[section]

    def learn(self, attempt: Attempt) -> None:
        """Notes what a phrase was worth, and which answers it could override."""
        step = attempt.steps[0]
        if step not in self._phrase_of or step.label not in self.order:
            return
        phrase, field = self._phrase_of[step]
        key = f"{phrase}\n{step.label}"
        self.worth[key] = max(attempt.worth, self.worth.get(key, 0.0))
        if attempt.changes.height:
            was_run = col("case").is_in(attempt.outcomes["case"].implode())
            met = self.fields.filter(col("field") == field, was_run)
            taken = col("case").is_in(attempt.changes["case"].implode())
            self.precedence.learn(met.select("answer_at", label_at=self.order[step.label], taken=taken))

    def unplaced(self, draft: Draft, targets: set[int], most: int) -> list[FailureGroup]:
        """The shared phrases whose label has no rule yet, so that there is no place to write them."""
        has_place = col("label").is_in(list(self.places))
        left = self.shared(draft, targets).filter(~has_place, col("promise") > 0).head(most * 100)
        # If a rule has the phrase already, that rule is what takes these cases, and a new one is not the cure.
        texts = [rule.text.lower() for rule in draft.rule_set.rules if len(rule.text) > 2]
        left = left.filter([not _overlaps_any(phrase, texts) for phrase in left["phrase"]])
        failing = self.fields.filter(~col("right")).select("case", "field", "label")
        groups = (
            left.head(most * 10)
            .with_row_index()
            .join(self.phrases.select("case", "phrase"), on="phrase")
            .join(failing, on=failing.columns)
            .group_by("index", "phrase", "label")
            .agg(col("case").sort())
        )
        found: list[FailureGroup] = []
        taken: set[int] = set()
        for _, phrase, label, rows in groups.sort("index").iter_rows():
            if len(found) < most and is_mostly_new(rows, taken):
                found.append(FailureGroup(phrase, label, rows))
                taken.update(rows)
        return found

    def failing_by_label(self, draft: Draft, without: set[int]) -> list[FailureGroup]:
        """The failing cases of each label, largest group first."""
        self.survey(draft)
        left = self.fields.filter(~col("right"), ~col("case").is_in(list(without)))
        by_label = left.group_by("label").agg("case")
        groups = [FailureGroup("", label, rows) for label, rows in by_label.iter_rows()]
        return sorted(groups, key=lambda group: (-len(group.cases), group.label))


def _overlaps_any(phrase: str, texts: Sequence[str]) -> bool:
    return any(phrase in text or text in phrase for text in texts)


def is_mostly_new(cases: Sequence[int], taken: set[int]) -> bool:
    return 2 * len(set(cases) - taken) > len(cases)


def _written_beside(
    phrase: str, label: str, is_above: bool, unused: frozenset[str], rule_set: RuleSet, rule: Rule
) -> dict[str, str]:
    sources = rule_set.sources
    if rule.slot is None:
        parts = [part for part in parts_of(sources, rule) if part.slot]
        changed, _ = beside(sources, parts[-1], phrase)
        return changed
    place = None if is_above else _place_in_order(rule_set, rule, phrase)
    if place is None and _is_followed_by_comment(rule, sources[rule.file]):
        # Below the rule, the copy would stand under a comment that is about the next one.
        place = rule.index
    also = without_fields(sources[rule.file], rule, unused)
    written_label = label if rule.slot.label else None
    changed, _ = beside(sources, rule, phrase, written_label, is_above, place=place, also=also)
    return changed


def _is_followed_by_comment(rule: Rule, source: str) -> bool:
    """Whether a comment line stands between the rule and the next member of its list."""
    spans = rule.series.spans
    if rule.index + 1 >= len(spans):
        return False
    next_start, _ = spans[rule.index + 1]
    return bool(_COMMENT_LINE.search(source, rule.span[1], next_start))


def _place_in_order(rule_set: RuleSet, rule: Rule, phrase: str) -> int | None:
    """Where the phrase belongs if the rule's list is in alphabetical order, but for a few exceptions."""
    members = [other for other in rule_set.rules if other.series is rule.series]
    texts = [member.text.casefold() for member in members]
    out_of_order = sum(first > second for first, second in pairwise(texts))
    if len(members) < _FEWEST_SORTED or out_of_order > len(members) // 20:
        return None
    at = bisect(texts, phrase.casefold())
    if at == 0:
        return members[0].index
    return members[at - 1].index + 1
