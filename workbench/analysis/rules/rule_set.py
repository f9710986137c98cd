"""A candidate's rules, and the cases on which they may be measured: dev and must-pass, never the holdout."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import polars as pl
from msgspec import Struct, structs

from workbench.analysis.rules.find.files import FoundRules, ignored_by_git, read_rules
from workbench.analysis.rules.model import Rule, Skipped
from workbench.analysis.rules.occurrences import Matches, occurrences, searchable
from workbench.analysis.rules.rounds import START_COST
from workbench.analysis.syntax import parse
from workbench.base.changeset import ChangeSet, FileContents
from workbench.base.errors import InputError
from workbench.base.words import column_key
from workbench.cases.kinds import Kind
from workbench.grading import columns
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.steps import Run
from workbench.suite.model import Suite
from workbench.systems.job import Job
from workbench.systems.source import Source
from workbench.systems.system_pool import candidate_alone, setups_of

RuleKey = Hashable
"""Identifies a rule from one save to the next, even if the rule has moved."""

_MOST_LABELS = 2_000


def run_readable(pipeline: Pipeline, job: Job) -> Run:
    """Runs the candidate alone, on dev and must-pass cases. It does not count as a scoring of the holdout."""
    suite = pipeline.read_suite()
    setups = candidate_alone(suite)
    whole = pipeline.files.plan(suite)
    readable = whole.cases.dev | whole.cases.meta["must_pass"]
    if not readable.any():
        raise InputError("Rules are measured on dev and must-pass cases, and this suite has none.", suite.file)
    plan = structs.replace(
        plan_trial(suite, whole.cases, whole.classes), gated=readable, needed=readable, reproducible=True
    )
    run = pipeline.evaluate(plan, job, setups)
    if _may_have_used_a_cache(suite, pipeline.systems.sources["candidate"]):
        # With its cache, the candidate would seem to need none of its rules. Only the baseline shows what is a cache.
        with suppress(InputError):
            return pipeline.evaluate(plan, job, setups_of(suite))
    return run


def _may_have_used_a_cache(suite: Suite, candidate: Source) -> bool:
    baseline = suite.spec.baseline
    if not baseline or not baseline.git or baseline.is_paid or suite.spec.candidate.is_paid:
        return False
    found = [str(path) for code in candidate.code() for path in code.files_found() if path.is_relative_to(suite.root)]
    return bool(ignored_by_git(suite, found))


def encoded(texts: Mapping[str, str]) -> FileContents:
    return {name: parse.encoded(text) for name, text in texts.items()}


def _shown_texts(rule: Rule) -> tuple[str, str, str]:
    return rule.text, rule.name, rule.section


class AnswerField(Struct, frozen=True):
    key: str | None
    """The field's column in the cases."""
    kind: Kind
    expected: pl.Series
    given: str
    """The outcome column that holds the candidate's answer."""
    right: str
    """The outcome column that says whether the answer is right."""


class RuleSet:
    """A rule set runs no variant, so several threads may share one."""

    def __init__(self, run: Run, files: Mapping[str, bytes]) -> None:
        """`files` are those that the candidate read."""
        self.run = run
        self.suite = run.plan.suite
        self.files = files

    @cached_property
    def fields(self) -> list[AnswerField]:
        """The label, and then each `also` field."""
        cases = self.run.plan.cases
        outcomes = self.run.evidence.candidate.outcomes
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
        answers = self.run.result.gate.cases
        found = dict.fromkeys(self.run.plan.classes.labels, self.fields[0])
        for field in self.fields:
            readable_answers = answers[field.given].filter(~self.run.request.veiled)
            for values in (field.expected, readable_answers):
                labels = field.kind.labels(values).head(_MOST_LABELS)
                found = dict.fromkeys(labels, field) | found
        return found

    @cached_property
    def found(self) -> FoundRules:
        return read_rules(self.suite, self.files, sorted(self.field_of))

    @property
    def sources(self) -> dict[str, str]:
        """The text of each file that has rules."""
        return self.found.sources

    @property
    def skipped(self) -> list[Skipped]:
        return self.found.skipped

    @property
    def start_cost(self) -> int:
        """Roughly how many cases the candidate could answer in the time that it takes to start and read its rules."""
        return START_COST + sum(map(len, self.sources.values())) // 100

    @cached_property
    def rules(self) -> list[Rule]:
        return self.veiled(self.found.rules)

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        """The rule set as it would be with these texts in some of its files. Raises `Unparsed`."""
        changed = copy(self)
        for name in ("rules", "keys", "_by_key", "_all_occurrences"):
            vars(changed).pop(name, None)
        rules = [rule for rule in self.found.rules if rule.file not in texts]
        for name, text in texts.items():
            rules += self.found.read(name, text).rules
        rules.sort(key=lambda rule: rule.file)
        changed.found = replace(self.found, sources={**self.sources, **texts}, rules=rules)
        return changed

    def veiled(self, rules: Sequence[Rule]) -> list[Rule]:
        """A rule may quote a holdout case, as a row in a table of examples does. It is then veiled, and not copied."""
        every_text = [text for rule in rules for text in _shown_texts(rule)]
        texts = pl.Series(every_text, dtype=pl.String).unique()
        shown = self.run.holdout.redacted(texts)
        is_hidden = texts != shown
        hidden = dict(zip(texts.filter(is_hidden), shown.filter(is_hidden), strict=True))

        def veil(rule: Rule) -> Rule:
            if hidden.keys().isdisjoint(_shown_texts(rule)):
                return rule
            text, name, section = (hidden.get(text, text) for text in _shown_texts(rule))
            return replace(rule, text=text, name=name, section=section, slot=None)

        return [veil(rule) for rule in rules]

    @cached_property
    def cases(self) -> pl.DataFrame:
        """The readable cases: `case` is the row number, and `text` the input."""
        cases = self.run.plan.cases
        readable = (cases.dev | cases.meta["must_pass"]) & ~self.run.request.veiled
        text = searchable(cases.inputs.filter(readable), cases.structured)
        return pl.DataFrame({"case": readable.arg_true(), "text": text})

    def among(self, rows: Sequence[int]) -> pl.DataFrame:
        return self.cases.filter(pl.col("case").is_in(rows))

    def occurrences(self, rules: Sequence[Rule] | None = None, cases: Sequence[int] | None = None) -> Matches:
        """By default, for every rule and every readable case."""
        if rules is None and cases is None:
            return self._all_occurrences
        chosen_rules = self.rules if rules is None else rules
        chosen_cases = self.cases if cases is None else self.among(cases)
        return occurrences(chosen_rules, chosen_cases, self._is_by_line)

    @cached_property
    def _all_occurrences(self) -> Matches:
        return occurrences(self.rules, self.cases, self._is_by_line)

    @property
    def _is_by_line(self) -> bool:
        """An input of several columns is searched as one text, with a line for each."""
        return self.run.plan.cases.structured

    def cases_with(self, label: str) -> set[int]:
        """The readable cases whose right answer has this label."""
        return self._cases_by_label.get(label, set())

    @cached_property
    def _cases_by_label(self) -> dict[str, set[int]]:
        rows = self.cases["case"]
        expected = {field.given: field.expected.gather(rows) for field in self.fields}
        labels = self.labels_in(pl.DataFrame({"case": rows} | expected))
        by_label = labels.group_by("label").agg("case")
        return {label: set(cases) for label, cases in by_label.iter_rows()}

    def labels_in(self, answers: pl.DataFrame, *others: str) -> pl.DataFrame:
        """`case` and `label` for each label in each of some answers. The `others` are further columns to keep."""
        of_fields = [field.kind.items(answers[field.given]) for field in self.fields]
        items = pl.concat(found.select("row", "label") for found in of_fields)
        owners = answers.select("case", *others)[items["row"]]
        return owners.with_columns(items["label"]).unique(maintain_order=True)

    def form_of(self, rule: Rule) -> Hashable:
        """Equal for the rules of a list that differ only in what they match, such as rows with the same tag."""
        if rule.slot is None:
            return rule
        source = self.sources[rule.file]
        start, end = rule.span
        text_start, text_end = rule.slot.string.span
        return rule.series, source[start:text_start].strip(), source[text_end:end].strip()

    @cached_property
    def keys(self) -> dict[Rule, RuleKey]:
        seen: Counter[tuple[str, str, str | None]] = Counter()
        keys: dict[Rule, RuleKey] = {}
        for rule in self.rules:
            alike = rule.file, rule.text, rule.label
            keys[rule] = alike, seen[alike]
            seen[alike] += 1
        return keys

    def rule_with(self, key: RuleKey) -> Rule:
        """Raises `KeyError` if the files no longer have it."""
        return self._by_key[key]

    @cached_property
    def _by_key(self) -> dict[RuleKey, Rule]:
        return {key: rule for rule, key in self.keys.items()}

    def ids(self, rows: list[int] | pl.Series) -> list[str]:
        # A report asks about a few cases for each of thousands of rules, and so few are not worth a query.
        ids = self.run.plan.cases.ids
        return [ids.item(row) for row in rows]

    def rewrite(self, texts: Mapping[str, str], what: str) -> ChangeSet:
        """The change that would write these texts into the user's files."""
        return ChangeSet.to_source(self.suite.root, self.found.files, encoded(texts), what)
