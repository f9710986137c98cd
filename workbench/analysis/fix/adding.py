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
from workbench.analysis.fix.phrases import LEAST_SUPPORT, Precedence, doubt, phrase_table, shared_phrases, whole_texts
from workbench.analysis.fix.steps import Proposal, Step
from workbench.analysis.rules.edit import beside, parts_of
from workbench.analysis.rules.effects import Section, section_of
from workbench.analysis.rules.extras import unused_fields, without_fields
from workbench.analysis.rules.measure import measure
from workbench.analysis.rules.model import Needle, Rule
from workbench.analysis.rules.places import Place, places
from workbench.analysis.rules.rule_set import AnswerField, RuleKey, RuleSet

FIRST_TRIED, THEN_TRIED, TRIED_AGAIN = 48, 24, 8
"""How many phrases are run: at first, and then new ones and earlier ones for each later draft."""
PHRASES_FOR_A_CASE = 2
_FEWEST_SORTED = 8
_COMMENT_LINE = re.compile(r"\n[ \t]*(?:#|//|--)")
_KEY = pl.concat_str("phrase", "label", separator="\n")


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
        return {rule_set.keys[effect.rule]: effect.label for effect in measure(self.original).effects}

    @cached_property
    def _matches(self) -> dict[RuleKey, int]:
        rule_set = self.original.rule_set
        return {rule_set.keys[rule]: len(cases) for rule, cases in rule_set.occurrences().items()}

    def survey(self, draft: Draft) -> None:
        """Finds the places to write phrases, and each case's right labels, for the draft as it now stands."""
        if draft is self._draft:
            return
        self._draft, rule_set = draft, draft.rule_set
        labels = {rule: self._measured_labels.get(key, rule.label) for rule, key in rule_set.keys.items()}
        matches = {rule: self._matches.get(key, 0) for rule, key in rule_set.keys.items()}
        # A step that copies one of the user's own rules can still be made if an earlier step is dropped.
        own = {rule: label for rule, label in labels.items() if rule_set.keys[rule] in self._matches}
        self.places = places(rule_set, labels, matches) | places(rule_set, own, matches)
        self.order = {label: number for number, label in enumerate(self.places)}
        self.written = [f"{rule.text.lower()}\n{label}" for rule, label in labels.items()]
        self.written += [f"{step.after[0].lower()}\n{step.label}" for step in draft.steps if step.label and step.after]
        self.fields = pl.concat(self._by_label(draft, field) for field in rule_set.fields)

    def _by_label(self, draft: Draft, field: AnswerField) -> pl.DataFrame:
        """A row for each right label of each case, as `shared_phrases` takes them."""

        def place(labels: pl.Series) -> pl.Series:
            return labels.replace_strict(self.order, default=None, return_dtype=pl.Int32)

        rows = self.cases["case"]
        outcomes = draft.cases[rows]
        labels = field.kind.marks(field.expected.gather(rows), outcomes[field.given]).filter("actual")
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
        wanted = self.fields.with_columns(right=col("right") | ~col("case").is_in(list(targets)))
        return shared_phrases(self.phrases, wanted, self.precedence).filter(~_KEY.is_in(self.written))

    def for_many(self, draft: Draft, targets: set[int]) -> list[Proposal]:
        """The most promising shared phrases that were not yet run, and the best of those that were."""
        placed = self.shared(draft, targets).filter(col("label").is_in(list(self.places)))
        placed = placed.with_columns(worth=_KEY.replace_strict(self.worth, default=None, return_dtype=pl.Float64))
        fresh, new = placed.filter(col("worth").is_null()), THEN_TRIED if self.worth else FIRST_TRIED
        chosen = pl.concat(
            [
                fresh.filter(~col("stem")).head(new - new // 3),
                # Some systems match whole words only, and stems must not crowd these out.
                fresh.filter("stem").head(new // 3),
                placed.filter(col("worth") > 0).top_k(TRIED_AGAIN, by=pl.min_horizontal("worth", "size")),
            ]
        )
        self.worth |= dict.fromkeys(chosen.select(_KEY).to_series(), 0.0)
        return [(step,) for step in self._steps(draft, chosen, [])]

    def for_each(self, draft: Draft, targets: set[int], culprits: Sequence[Rule]) -> list[Proposal]:
        """For each target, the phrases of its own that best tell its label. Another dev case must have them too."""
        self.survey(draft)
        wrong = self.fields.filter(~col("right"), col("case").is_in(list(targets))).select("case", "field", "label")
        own = self.phrases.filter(~col("stem")).join(wrong, on="case")
        holding = self.phrases.join(own.select("phrase").unique(), on="phrase").join(self.fields, on="case")
        counts = holding.group_by("phrase", "field", "label").agg(support=pl.len(), size=(~col("right")).sum())
        counts = counts.with_columns(share=col("support") / (col("support").sum().over("phrase", "field") + 2))
        scored = own.join(counts, on=["phrase", "field", "label"]).filter(col("support") >= LEAST_SUPPORT)
        scored = scored.filter(~_KEY.is_in(self.written)).sort(-col("share"), "rank", "phrase")
        # An exception that spells out the guilty rule's words can win by being longer, so those are tried too.
        extends = (
            col("phrase").str.contains_any([rule.text.lower() for rule in culprits]) if culprits else pl.lit(False)
        )
        best = scored.with_columns(extends=extends).filter(
            pl.int_range(pl.len()).over("case", "extends") < PHRASES_FOR_A_CASE
        )
        return [(step,) for step in self._steps(draft, best.unique(["phrase", "label"], maintain_order=True), culprits)]

    def _steps(self, draft: Draft, chosen: pl.DataFrame, culprits: Sequence[Rule]) -> Iterator[Step]:
        luck = doubt(col("size"), col("share"), col("stem"))
        for phrase, field, label, unsure in chosen.select("phrase", "field", "label", luck).iter_rows():
            # In an ordered table, an exception is a copy of the guilty rule that stands above it with another label.
            above = [Place(rule, is_above=True) for rule in culprits if rule.slot and rule.slot.label]
            for place in [*self.places.get(label, ()), *above[:2]]:
                step = self._adding(draft.rule_set, place, phrase, label)
                is_exception = place.is_above or any(rule.text.lower() in phrase for rule in culprits)
                step = replace(step, kind="exception" if is_exception else "add", doubt=unsure)
                self._phrase_of[step] = phrase, field
                yield step

    def _adding(self, rule_set: RuleSet, place: Place, phrase: str, label: str) -> Step:
        rule = place.rule
        written = phrase.upper() if rule.text.isupper() else phrase
        rewrite = partial(_written_beside, written, label, place.is_above, self._unused_fields(rule))
        needles = (Needle(phrase, False),)
        return Step("add", rule.file, rule.line, "", (written,), label, (), rule_set.keys[rule], rewrite, needles)

    def _unused_fields(self, rule: Rule) -> frozenset[str]:
        """A description or a list of examples is about the rule that is copied, and would be false of the new one."""
        section = section_of(rule)
        if section not in self._unused:
            rules = [it for it in self.original.rule_set.rules if section_of(it) == section]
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
            met = self.fields.filter(col("field") == field, col("case").is_in(attempt.outcomes["case"].implode()))
            taken = col("case").is_in(attempt.changes["case"].implode())
            self.precedence.learn(met.select("answer_at", label_at=self.order[step.label], taken=taken))

    def unplaced(self, draft: Draft, targets: set[int], most: int) -> list[FailureGroup]:
        """The shared phrases whose label has no rule yet, so that there is no place to write them."""
        left = self.shared(draft, targets).filter(~col("label").is_in(list(self.places)), col("promise") > 0)
        # If a rule has the phrase already, that rule is what takes these cases, and a new one is not the cure.
        texts = [rule.text.lower() for rule in draft.rule_set.rules if len(rule.text) > 2]
        left = left.head(most * 100)
        left = left.filter([not any(it in text or text in it for text in texts) for it in left["phrase"]])
        failing = self.fields.filter(~col("right")).select("case", "field", "label")
        cases = left.head(most * 10).with_row_index().join(self.phrases.select("case", "phrase"), on="phrase")
        groups = cases.join(failing, on=failing.columns).group_by("index", "phrase", "label").agg(col("case").sort())
        found, taken = list[FailureGroup](), set[int]()
        for _, phrase, label, rows in groups.sort("index").iter_rows():
            if len(found) < most and is_mostly_new(rows, taken):
                found.append(FailureGroup(phrase, label, rows))
                taken.update(rows)
        return found

    def failing_by_label(self, draft: Draft, without: set[int]) -> list[FailureGroup]:
        """The failing cases of each label, largest group first."""
        self.survey(draft)
        left = self.fields.filter(~col("right"), ~col("case").is_in(list(without)))
        groups = [FailureGroup("", label, rows) for label, rows in left.group_by("label").agg("case").iter_rows()]
        return sorted(groups, key=lambda group: (-len(group.cases), group.label))


def is_mostly_new(cases: Sequence[int], taken: set[int]) -> bool:
    return 2 * len(set(cases) - taken) > len(cases)


def _written_beside(
    phrase: str, label: str, is_above: bool, unused: frozenset[str], rule_set: RuleSet, rule: Rule
) -> dict[str, str]:
    sources = rule_set.sources
    if rule.slot is None:
        parts = [part for part in parts_of(sources, rule) if part.slot]
        return beside(sources, parts[-1], phrase)[0]
    place = None if is_above else _place_in_order(rule_set, rule, phrase)
    # Below the rule, the copy would stand under a comment that is about the next one.
    following = rule.series.spans[rule.index + 1 : rule.index + 2]
    if place is None and following and _COMMENT_LINE.search(sources[rule.file], rule.span[1], following[0][0]):
        place = rule.index
    also = without_fields(sources[rule.file], rule, unused)
    return beside(sources, rule, phrase, label if rule.slot.label else None, is_above, place=place, also=also)[0]


def _place_in_order(rule_set: RuleSet, rule: Rule, phrase: str) -> int | None:
    """Where the phrase belongs if the rule's list is in alphabetical order, but for a few exceptions."""
    members = [it for it in rule_set.rules if it.series is rule.series]
    texts = [it.text.casefold() for it in members]
    out_of_order = sum(first > second for first, second in pairwise(texts))
    if len(members) < _FEWEST_SORTED or out_of_order > len(members) // 20:
        return None
    at = bisect(texts, phrase.casefold())
    return members[at - 1].index + 1 if at else members[0].index
