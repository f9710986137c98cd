"""A candidate's rules, beside the cases on which they may be measured: dev and must-pass, never the holdout."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import PurePath

import polars as pl
from msgspec import structs

from workbench.analysis.rewrite import Rewrite
from workbench.analysis.rules.find import READERS, find_rules
from workbench.analysis.rules.matching import occurrences
from workbench.analysis.rules.model import Rule, Series
from workbench.analysis.variants import Tried, Variant, Variants
from workbench.base import limits
from workbench.base.errors import InputError
from workbench.grading import columns
from workbench.result.veil import holdout_texts
from workbench.run.pipeline import Pipeline
from workbench.run.plan import plan_trial
from workbench.run.steps import Run
from workbench.run.system_pool import setups_of
from workbench.systems.source import Job

col = pl.col

Trial = tuple[Mapping[str, str], pl.Series]
"""The new text of some files, and the row numbers of the cases to run with it."""
RuleKey = Hashable
"""Names a rule from one save to the next, wherever it has moved."""

_MOST_LABELS, _ROWS_AT_ONCE = 2_000, 200_000

_found = lru_cache(maxsize=32)(find_rules)


def run_readable(pipeline: Pipeline, job: Job) -> Run:
    """The candidate alone, on dev and must-pass cases. The holdout is not scored, so nothing is counted."""
    suite = pipeline.read_suite()
    setups = {"candidate": setups_of(suite)["candidate"]}
    whole = pipeline.files.plan(suite)
    readable = ~whole.cases.meta["holdout"] | whole.cases.meta["must_pass"]
    if not readable.any():
        raise InputError("Rules are measured on dev and must-pass cases, and this suite has none.", suite.file)
    plan = structs.replace(plan_trial(suite, whole.cases, whole.classes), gated=readable, needed=readable)
    return pipeline.evaluate(plan, job, setups)


class RuleBook:
    """It runs nothing, so several threads may share it."""

    def __init__(self, run: Run, files: Mapping[str, bytes]) -> None:
        """`files` are those that the candidate read."""
        self.run, self.suite, self.files = run, run.plan.suite, files
        self.sources: dict[str, str] = {}
        for name, data in files.items():
            if PurePath(name).suffix.lower() in READERS and len(data) <= limits.RULE_FILE_BYTES:
                with suppress(UnicodeDecodeError):
                    self.sources[name] = data.decode()

    @cached_property
    def expected(self) -> dict[str, pl.Series]:
        """Every case's right answer for each field, by the column that holds the candidate's answer."""
        cases = self.run.plan.cases
        also = {columns.given(name): cases.column(name) for name in self.suite.spec.also or ()}
        return {"predicted": cases.meta["label"], **also}

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        given = self.run.result.gate.cases
        found = [*self.expected.values(), *(given[name] for name in self.expected)]
        found.append(pl.Series(self.run.plan.classes.labels))
        names = pl.concat([it.cast(pl.String).unique().alias("") for it in found]).drop_nulls()
        return tuple(names.unique(maintain_order=True).head(_MOST_LABELS).sort())

    def rules_in(self, sources: Mapping[str, str]) -> list[Rule]:
        return [rule for name, text in sources.items() for rule in _found(name, text, self._labels)]

    @cached_property
    def rules(self) -> list[Rule]:
        """A rule's text is veiled if it quotes a holdout case, as a row in a table of examples may."""
        found = self.rules_in(self.sources)
        holdout = holdout_texts(self.suite, self.run.plan.cases, self.run.request.veiled)
        shown = holdout.redacted(pl.Series([rule.text for rule in found], dtype=pl.String))
        return [
            rule if text == rule.text else replace(rule, text=text, slot=None)
            for rule, text in zip(found, shown, strict=True)
        ]

    @cached_property
    def cases(self) -> pl.DataFrame:
        """The readable cases: `case` is the row number, and `text` the input in lower case."""
        cases = self.run.plan.cases
        readable = (~cases.meta["holdout"] | cases.meta["must_pass"]) & ~self.run.request.veiled
        text = cases.inputs.filter(readable).fill_null("")
        if cases.structured:
            text = text.str.replace_all(r'"[^"]*"\s*:|\\[nrt]', ",")
        return pl.DataFrame({"case": readable.arg_true(), "text": text.str.to_lowercase()})

    @cached_property
    def occurs(self) -> dict[Rule, pl.Series]:
        return occurrences(self.rules, self.cases)

    @cached_property
    def _guessed(self) -> dict[tuple[str, str], str]:
        """For rules whose code names no label: the answer that goes most clearly with their list's phrases."""
        unnamed: dict[Series, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            if rule.label is None:
                unnamed[rule.series].append(rule)
        given, guessed = self.run.result.gate.cases, dict[tuple[str, str], str]()
        for rules in unnamed.values():
            rows = pl.concat(occurrences(rules, self.cases.head(20_000)).values()).unique()
            lifts = []
            for name in self.expected:
                answers, overall = given[name].gather(rows).drop_nulls(), given[name].gather(self.cases["case"])
                if len(answers) and (share := (answers == (top := answers.mode().sort()[0])).sum() / len(rows)) > 0.5:
                    lifts.append((share - (overall == top).sum() / len(overall), str(top)))
            if lifts and max(lifts)[0] > 0:
                guessed |= {(rule.file, rule.text): max(lifts)[1] for rule in rules}
        return guessed

    def label_of(self, rule: Rule) -> str | None:
        return rule.label or self._guessed.get((rule.file, rule.text))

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

    def rewrite(self, texts: Mapping[str, str], what: str) -> Rewrite:
        """The change that would write these texts into the user's files."""
        before = {name: self.files[name] for name in texts}
        return Rewrite(self.suite.root, dict(before), {name: text.encode() for name, text in texts.items()}, what)


class Trials:
    """Runs changed rules, and compares the answers with those of the rules as they are."""

    def __init__(self, book: RuleBook, variants: Variants, job: Job) -> None:
        self.book, self.variants, self.job = book, variants, job

    @cached_property
    def base(self) -> pl.DataFrame:
        """The unchanged candidate's outcomes, with a row for every case, of which the readable ones are filled."""
        given, rows = self.book.run.result.gate.cases, self.book.cases["case"]
        if given["asked"].gather(rows).all():
            return self._brief(given)
        (tried,) = self.variants.all([Variant({}, rows)], self.job)
        if tried.failure:
            raise InputError(f"The candidate cannot be tried with a change: in a copy of the project, {tried.failure}.")
        return self._brief(given.select("case").join(tried.cases, on="case", how="left", maintain_order="left"))

    def _brief(self, cases: pl.DataFrame) -> pl.DataFrame:
        fields = list(self.book.expected)
        right = {name: columns.right(name.partition(":")[2]) if ":" in name else "right" for name in fields}
        answer = pl.concat_str([col(name).cast(pl.String).fill_null("") for name in fields], separator="/")
        return cases.select(
            "case",
            "ok",
            "unrun",
            *fields,
            *(col(right[name]).alias(f"right:{name}") for name in fields),
            answer=pl.when("unrun").then(pl.lit("no answer")).otherwise(answer),
        )

    def changes(
        self, trials: Sequence[Trial], base: pl.DataFrame | None = None
    ) -> Iterator[tuple[int, pl.DataFrame | None]]:
        """For each trial, in any order: its index, and the outcomes that differ from `base`, with `was_ok` beside them.

        A trial that does not load has None.
        """
        base = self.base if base is None else base
        variants = [Variant({name: text.encode() for name, text in texts.items()}, rows) for texts, rows in trials]
        waiting: list[Tried] = []
        rows = 0
        for tried in self.variants.run(variants, self.job) if variants else ():
            if tried.failure:
                yield tried.index, None
                continue
            waiting.append(tried)
            if (rows := rows + tried.cases.height) > _ROWS_AT_ONCE:
                yield from self._compared(waiting, base)
                waiting, rows = [], 0
        yield from self._compared(waiting, base) if waiting else ()

    def _compared(self, ended: list[Tried], base: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
        """All in one pass, since most trials have so few cases that a pass for each would cost more than they did."""
        now = self._brief(pl.concat([tried.cases for tried in ended], how="diagonal_relaxed", rechunk=True))
        before = base.select("answer", "ok")[now["case"]]
        differs = (now["answer"] != before["answer"]) | (now["ok"] != before["ok"])
        changes = now.with_columns(was_ok=before["ok"]).filter(differs)
        start = first_change = 0
        for tried in ended:
            size = int(differs.slice(start, tried.cases.height).sum())
            yield tried.index, changes.slice(first_change, size)
            start, first_change = start + tried.cases.height, first_change + size


def broken(changes: pl.DataFrame) -> pl.Series:
    return changes["case"].filter(changes["was_ok"] & ~changes["ok"])


def fixed(changes: pl.DataFrame) -> pl.Series:
    return changes["case"].filter(changes["ok"] & ~changes["was_ok"])
