"""What to fix next: phrases to add, each counted by running the candidate with it."""

from collections.abc import Sequence

import polars as pl
from msgspec import Struct, structs
from polars import col

from workbench.analysis.rules.edit import beside
from workbench.analysis.rules.model import Rule
from workbench.analysis.rules.phrases import Precedence, doubt, phrase_table, shared_phrases
from workbench.analysis.rules.rule_set import AnswerField, encoded
from workbench.analysis.rules.trials import Trials, broken, fixed
from workbench.analysis.variants import Variant

_KEY = pl.concat_str("phrase", "label", separator="\n")

FIRST_TRIED, THEN_TRIED, TRIED_AGAIN = 48, 18, 6
"""How many phrases are run: for the first suggestion, then new ones and earlier ones for each later suggestion."""
LEAST_WORTH = 0.5
"""A suggestion's worth is the cases that it fixes, less those that it breaks and those that may be luck."""


class FailureGroup(Struct, frozen=True):
    """Failing cases of one label that share a phrase. The cases are row numbers."""

    phrase: str
    field: str
    label: str
    cases: pl.Series
    share: float
    """How likely a new case with this phrase is to have this label."""
    stem: bool


class Suggestion(Struct, frozen=True):
    group: FailureGroup
    phrase: str
    """The group's phrase, in the letter case of the rule that it is written beside."""
    beside: Rule
    line: int
    texts: dict[str, str]
    """The files with this phrase, and every earlier suggestion, written in."""
    changes: pl.DataFrame = pl.DataFrame()
    worth: float = 0

    @property
    def fixes(self) -> pl.Series:
        return fixed(self.changes)

    @property
    def breaks(self) -> pl.Series:
        return broken(self.changes)


class PhraseAdvice(Struct, frozen=True):
    suggestions: list[Suggestion]
    unplaced: list[FailureGroup]
    """The groups whose label has no rule yet, so that there is no place to write the phrase."""
    others: list[FailureGroup] = []
    """The remaining failures, grouped by label alone."""


class PhraseSuggester:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.rule_set = trials, trials.rule_set
        self.phrases = phrase_table(self.rule_set.cases)
        self.outcomes = trials.base
        self.texts: dict[str, str] = {}
        self.precedence = Precedence()
        self.worth: dict[tuple[str, str], float] = {}
        """For each phrase and label, its worth when it was last run."""
        self._survey()

    def alternatives(self, most: int) -> PhraseAdvice:
        """Suggestions to choose from. Each is counted alone, and mostly fixes cases that no better one fixes."""
        chosen, taken = list[Suggestion](), set[int]()
        tried = self._run(self._shortlist(THEN_TRIED), everywhere=False)
        self._survey()  # The first runs have shown which rules win over which, and that changes the shortlist.
        tried += self._run(self._shortlist(FIRST_TRIED, again=0), everywhere=False)
        for suggestion in sorted(tried, key=lambda it: -it.worth):
            if len(chosen) < most and _mostly_new(suggestion.fixes, taken):
                chosen.append(suggestion)
        chosen, unplaced = self._run(chosen, everywhere=True), self._unplaced(most)
        grouped = [it.fixes for it in chosen] + [group.cases for group in unplaced]
        return PhraseAdvice(chosen, unplaced, self._ungrouped(grouped, most))

    def cumulative(self, most: int) -> PhraseAdvice:
        """Suggestions that are each counted with the earlier ones applied."""
        chosen: list[Suggestion] = []
        while len(chosen) < most:
            tried = self._run(self._shortlist(THEN_TRIED if chosen else FIRST_TRIED), everywhere=False)
            # A phrase may act on inputs that do not contain it, so the best is confirmed on every case.
            best = next((sure for it in tried[:TRIED_AGAIN] for sure in self._run([it], everywhere=True)), None)
            if best is None:
                break
            chosen = [*(self._shifted(earlier, best) for earlier in chosen), best]
            self.texts = best.texts
            self.outcomes = self.outcomes.update(best.changes.drop("was_ok"), on="case", include_nulls=True)
            self._survey()
        return PhraseAdvice(chosen, self._unplaced(most))

    def _shifted(self, earlier: Suggestion, new: Suggestion) -> Suggestion:
        """The earlier suggestion, with its line number moved down by any lines that the new one adds above it."""
        file = new.beside.file
        if earlier.beside.file != file or earlier.line <= new.beside.line:
            return earlier
        added = new.texts[file].count("\n") - (self.rule_set.sources | self.texts)[file].count("\n")
        return structs.replace(earlier, line=earlier.line + added)

    def _survey(self) -> None:
        """Finds the shared phrases and the places to write them, for the files and outcomes as they now stand."""
        rule_set = self.rule_set
        current = rule_set.rules_in(rule_set.sources | self.texts) if self.texts else rule_set.rules
        groups = rule_set.grouped(rule for rule in current if rule.slot)
        by_label = {label: rules for label, rules in groups.items() if isinstance(label, str)}
        self.places = {label: _places(rules) for label, rules in by_label.items()}
        self.order = {label: number for number, label in enumerate(by_label)}

        self.fields = pl.concat(self._by_label(field) for field in rule_set.fields)
        written = [f"{rule.text.lower()}\n{label}" for label, rules in by_label.items() for rule in rules]
        shared = shared_phrases(self.phrases, self.fields, self.precedence)
        self.shared = shared.filter(~_KEY.is_in(written))

    def _by_label(self, field: AnswerField) -> pl.DataFrame:
        """A row for each right label of each case, as `shared_phrases` takes them."""

        def place(labels: pl.Series) -> pl.Series:
            return labels.replace_strict(self.order, default=None, return_dtype=pl.Int32)

        rows = self.rule_set.cases["case"]
        outcomes = self.outcomes[rows]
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

    def _learn(self, group: FailureGroup, rows: pl.Series, changes: pl.DataFrame) -> None:
        met = self.fields.filter(col("field") == group.field, col("case").is_in(rows.implode()))
        taken = col("case").is_in(changes["case"].implode())
        self.precedence.learn(met.select("answer_at", label_at=self.order[group.label], taken=taken))

    def _shortlist(self, new: int, again: int = TRIED_AGAIN) -> list[Suggestion]:
        """The most promising phrases that were not yet run, and the best of those that were."""
        placed = self.shared.filter(col("label").is_in(list(self.places)))
        known = {"\n".join(pair): worth for pair, worth in self.worth.items()}
        placed = placed.with_columns(worth=_KEY.replace_strict(known, default=None, return_dtype=pl.Float64))
        fresh = placed.filter(col("worth").is_null())
        chosen = pl.concat(
            [
                fresh.filter(~col("stem")).head(new - new // 3),
                # Some systems match whole words only, and stems must not crowd these out.
                fresh.filter("stem").head(new // 3),
                placed.filter(col("worth") > 0).top_k(again, by=pl.min_horizontal("worth", "size")),
            ]
        )
        sources, listed = self.rule_set.sources | self.texts, []
        for group in self._groups(chosen):
            for rule in self.places[group.label]:
                phrase = group.phrase.upper() if rule.text.isupper() else group.phrase
                texts, line = beside(sources, rule, phrase)
                listed.append(Suggestion(group, phrase, rule, line, self.texts | texts))
        return listed

    def _run(self, suggestions: Sequence[Suggestion], everywhere: bool) -> list[Suggestion]:
        """Runs the suggestions. Returns those that gain enough and break no must-pass case, best first."""
        cases, must_pass = self.rule_set.cases, self.rule_set.run.plan.cases.meta["must_pass"]

        def rows(phrase: str) -> pl.Series:
            return cases["case"].filter(cases["text"].str.contains(phrase, literal=True))

        asked = [cases["case"] if everywhere else rows(it.group.phrase) for it in suggestions]
        variants = [Variant(encoded(it.texts), own) for it, own in zip(suggestions, asked, strict=True)]
        self.worth |= {(it.group.phrase, it.group.label): 0.0 for it in suggestions}
        kept = []
        for index, changes in enumerate(self.trials.changes(variants, self.outcomes)):
            if changes is not None and len(changes) and not everywhere:
                self._learn(suggestions[index].group, asked[index], changes)
            if changes is None or must_pass.gather(broken(changes)).any():
                continue
            group, fixes = suggestions[index].group, len(fixed(changes))
            luck = pl.select(doubt(pl.lit(fixes), pl.lit(group.share), pl.lit(group.stem))).item()
            if (worth := fixes - len(broken(changes)) - luck) > LEAST_WORTH:
                self.worth[group.phrase, group.label] = max(worth, self.worth[group.phrase, group.label])
                kept.append(structs.replace(suggestions[index], changes=changes, worth=worth))
        return sorted(kept, key=lambda it: -it.worth)

    def _groups(self, shared: pl.DataFrame) -> list[FailureGroup]:
        failing = self.fields.filter(~col("right")).select("case", "field", "label")
        cases = (
            shared.with_row_index()
            .join(self.phrases.select("case", "phrase"), on="phrase")
            .join(failing, on=failing.columns)
        )
        lists = cases.group_by("index").agg(col("case").sort()).sort("index")["case"]
        return [
            FailureGroup(row["phrase"], row["field"], row["label"], rows, row["share"], row["stem"])
            for row, rows in zip(shared.iter_rows(named=True), lists, strict=True)
        ]

    def _ungrouped(self, grouped: list[pl.Series], most: int) -> list[FailureGroup]:
        left = self.fields.filter(~col("right"), *(~col("case").is_in(cases.implode()) for cases in grouped))
        groups = [
            FailureGroup("", field, label, cases["case"], share=0, stem=False)
            for (field, label), cases in left.group_by("field", "label")
        ]
        return sorted(groups, key=lambda group: (-len(group.cases), group.label))[:most]

    def _unplaced(self, most: int) -> list[FailureGroup]:
        left = self.shared.filter(~col("label").is_in(list(self.places)), col("promise") > 0)
        taken: set[int] = set()
        return [group for group in self._groups(left.head(most * 10)) if _mostly_new(group.cases, taken)][:most]


def _mostly_new(cases: pl.Series, taken: set[int]) -> bool:
    """Whether more than half of the cases are not in `taken` yet. If so, it adds them to `taken`."""
    new = set(cases) - taken
    if len(new) * 2 <= len(cases):
        return False
    taken |= new
    return True


def _places(rules: list[Rule]) -> list[Rule]:
    """The rules to write a phrase beside: the end of the label's longest list, and its first rule if that is apart."""
    longest = max(reversed(rules), key=lambda rule: len(rule.series.spans))
    together = rules[0].series is longest.series and longest.index - rules[0].index < len(rules)
    return [longest] if together or rules[0] is longest else [longest, rules[0]]
