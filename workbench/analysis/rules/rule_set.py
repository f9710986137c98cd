"""A candidate's rules, and the cases on which they may be measured: dev and must-pass, never the holdout."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.rules.find.files import FoundRules, read_rules
from workbench.analysis.rules.matching import occurrences
from workbench.analysis.rules.model import Rule
from workbench.analysis.syntax.series import Series
from workbench.base.changeset import ChangeSet, FileContents
from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cases.kinds import Kind
from workbench.grading import columns
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.steps import Run
from workbench.systems.source import Job
from workbench.systems.system_pool import setups_of

RuleKey = Hashable
"""Identifies a rule from one save to the next, even if the rule has moved."""

_MOST_LABELS, _SAMPLE, _CLEAR_LIFT = 2_000, 20_000, 0.15


def run_readable(pipeline: Pipeline, job: Job) -> Run:
    """Runs the candidate alone, on dev and must-pass cases. It does not count as a scoring of the holdout."""
    suite = pipeline.read_suite()
    setups = {"candidate": setups_of(suite)["candidate"]}
    whole = pipeline.files.plan(suite)
    readable = whole.cases.dev | whole.cases.meta["must_pass"]
    if not readable.any():
        raise InputError("Rules are measured on dev and must-pass cases, and this suite has none.", suite.file)
    plan = structs.replace(
        plan_trial(suite, whole.cases, whole.classes), gated=readable, needed=readable, reproducible=True
    )
    return pipeline.evaluate(plan, job, setups)


def encoded(texts: Mapping[str, str]) -> FileContents:
    return {name: text.encode(errors="surrogateescape") for name, text in texts.items()}


class AnswerField(Struct, frozen=True):
    key: str | None
    """The field's column in the cases."""
    kind: Kind
    expected: pl.Series
    given: str
    """The outcome column that holds the candidate's answer."""
    right: str
    """The outcome column that says whether the answer is right."""


def _shares(field: AnswerField, answers: pl.Series) -> dict[str, float]:
    counts = field.kind.items(answers)["label"].value_counts()
    return {label: cases / len(answers) for label, cases in counts.iter_rows()}


class RuleSet:
    """A rule set runs no variant, so several threads may share one."""

    def __init__(self, run: Run, files: Mapping[str, bytes]) -> None:
        """`files` are those that the candidate read."""
        self.run, self.suite, self.files = run, run.plan.suite, files

    @cached_property
    def found(self) -> FoundRules:
        return read_rules(self.suite, self.files, sorted(self.field_of))

    @property
    def sources(self) -> dict[str, str]:
        return self.found.sources

    @cached_property
    def fields(self) -> list[AnswerField]:
        """The label, and then each `also` field."""
        cases, outcomes = self.run.plan.cases, self.run.evidence.candidate.outcomes
        label = AnswerField(cases.label_column, cases.kind(), cases.meta["label"], "predicted", "right")
        also = [
            AnswerField(
                column_key(name),
                cases.kind(name),
                outcomes[columns.expected(name)].gather_every(self.run.request.attempts),
                columns.given(name),
                columns.right(name),
            )
            for name in self.suite.spec.also or ()
        ]
        return [label, *also]

    @cached_property
    def field_of(self) -> dict[str, AnswerField]:
        """The field of each label that a case has or the candidate gives."""
        given, found = self.run.result.gate.cases, dict.fromkeys(self.run.plan.classes.labels, self.fields[0])
        for field in self.fields:
            for values in (field.expected, given[field.given].filter(~self.run.request.veiled)):
                found = dict.fromkeys(field.kind.labels(values).head(_MOST_LABELS), field) | found
        return found

    def rules_in(self, sources: Mapping[str, str]) -> list[Rule]:
        return [rule for name, text in sources.items() for rule in self.found.rules_in(name, text)]

    @cached_property
    def rules(self) -> list[Rule]:
        """Every rule. A rule's text is veiled if it quotes a holdout case, as a row in a table of examples may."""
        found = self.found.rules
        shown = self.run.holdout.redacted(pl.Series([rule.text for rule in found], dtype=pl.String))
        return [
            rule if text == rule.text else replace(rule, text=text, slot=None)
            for rule, text in zip(found, shown, strict=True)
        ]

    @cached_property
    def cases(self) -> pl.DataFrame:
        """The readable cases: `case` is the row number, and `text` the input in lower case."""
        cases = self.run.plan.cases
        readable = (cases.dev | cases.meta["must_pass"]) & ~self.run.request.veiled
        text = cases.inputs.filter(readable).fill_null("")
        if cases.structured:
            text = text.str.replace_all(r'"[^"]*"\s*:|\\[nrt]', ",")
        return pl.DataFrame({"case": readable.arg_true(), "text": text.str.to_lowercase()})

    @cached_property
    def occurs(self) -> dict[Rule, pl.Series]:
        return occurrences(self.rules, self.cases)

    @cached_property
    def _guessed_labels(self) -> dict[tuple[str, str], str]:
        """Where the code names no label for a list: the answer that is most over-represented among its matches."""
        unnamed: dict[Series, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            if rule.label is None:
                unnamed[rule.series].append(rule)
        given, guessed = self.run.result.gate.cases, dict[tuple[str, str], str]()
        sample = self.cases.gather_every(self.cases.height // _SAMPLE + 1)
        for rules in unnamed.values():
            rows = pl.concat(occurrences(rules, sample).values()).unique()
            lifts = []
            for field in self.fields if len(rows) else ():
                with_rule, overall = (_shares(field, given[field.given].gather(it)) for it in (rows, sample["case"]))
                lifts += [(share - overall[label], label) for label, share in with_rule.items() if share > 0.5]
            if lifts and max(lifts)[0] > _CLEAR_LIFT:
                guessed |= {(rule.file, rule.text): max(lifts)[1] for rule in rules}
        return guessed

    def label_of(self, rule: Rule) -> str | None:
        return rule.label or self._guessed_labels.get((rule.file, rule.text))

    def grouped(self, rules: Iterable[Rule]) -> dict[str | Series, list[Rule]]:
        """The rules by label. Rules that have no label are grouped by the list that they are in."""
        groups = defaultdict(list)
        for rule in rules:
            groups[self.label_of(rule) or rule.series].append(rule)
        return groups

    @cached_property
    def keys(self) -> dict[Rule, RuleKey]:
        seen: Counter[tuple[str, str, str | None]] = Counter()
        keys: dict[Rule, RuleKey] = {}
        for rule in self.rules:
            alike = rule.file, rule.text, rule.label
            keys[rule] = alike, seen[alike]
            seen[alike] += 1
        return keys

    def ids(self, rows: pl.Series) -> list[str]:
        return self.run.plan.cases.ids.gather(rows).to_list()

    def rewrite(self, texts: Mapping[str, str], what: str) -> ChangeSet:
        """The change that would write these texts into the user's files."""
        return ChangeSet.to_source(self.suite.root, self.found.files, encoded(texts), what)
