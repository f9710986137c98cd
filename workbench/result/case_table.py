"""A result case by case, for lists and detail views. Rows are made only for the cases that are shown."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import polars as pl
from msgspec import Struct, structs

from workbench.base.words import column_key
from workbench.cases.load import input_roots
from workbench.cases.model import truth_column
from workbench.gate.diff import FLIP_KINDS, flips
from workbench.grading import columns
from workbench.result.query import CaseFinder, Query
from workbench.result.result import Result
from workbench.result.usage import MEASURES


class GradedField(Struct, frozen=True):
    """The label, an `also` field or a check, as one system answered it."""

    name: str
    expected: str | None
    given: str | None
    right: bool | None
    """None if the case is not graded on this field."""
    why: str | None = None
    is_check: bool = False
    skipped: bool = False
    """Whether this is a judge that was not asked, because another check already fails."""
    missing: Sequence[str] = ()
    extra: Sequence[str] = ()
    """For a set or entities: the items that the answer lacks, and those that it should not have."""
    is_list: bool = False

    @property
    def difference(self) -> str:
        parts = (("missing", self.missing), ("extra", self.extra))
        return "; ".join(f"{word} {', '.join(items)}" for word, items in parts if items)

    @property
    def brief(self) -> str:
        """The answer. A list is long, so it is given as a tick, or as what it lacks (−) and adds (+)."""
        if self.is_list and self.right:
            return "✓"
        signed = [*(f"−{item}" for item in self.missing), *(f"+{item}" for item in self.extra)]
        return " ".join(signed) or self.given or "–"

    @property
    def fault(self) -> str:
        words = self.difference or f"{self.given or 'nothing'}, not {self.expected}"
        return f"{self.name}: {words}"


class Answer(Struct, frozen=True):
    """One system's answer to a case. Of several attempts, it is the first that fails."""

    ok: bool
    fields: list[GradedField]
    passes: int
    score: float | None
    output: str | None
    trace: str | None
    error: str | None
    detail: str | None
    extras: dict[str, str] = {}
    """The answer's further keys, such as `rule`. A veiled case has none."""
    usage: dict[str, float] = {}
    """The tokens, seconds and cost of the answer, by the names in `usage.MEASURES`."""

    @property
    def brief(self) -> str:
        if self.error:
            return "unrun"
        given = "/".join(field.brief for field in self.fields if not field.is_check)
        failed = [field.name for field in self.fields if field.is_check and field.right is False]
        if failed and given:
            return f"{given} ✗ {failed[0]}"
        if failed:
            return f"✗ {failed[0]}"
        if given:
            return given
        return "passes" if self.ok else "fails"

    @property
    def wrong(self) -> str:
        """Why the answer fails, in a few words."""
        return self.faults(lambda check: check.name)

    @property
    def last_words(self) -> str:
        """For an unrun case: the last line of the traceback or other error detail."""
        return (self.detail or "").strip().rpartition("\n")[2]

    def faults(self, of_check: Callable[[GradedField], str]) -> str:
        faults = []
        for field in self.fields:
            if field.right is False:
                fault = of_check(field) if field.is_check else field.fault
                faults.append(fault)
        return self.error or "; ".join(faults)


class CaseView(Struct, frozen=True):
    case: int
    id: str
    split: str | None
    must_pass: bool
    veiled: bool
    flip: str | None
    expected: str
    inputs: dict[str, str]
    """The input's columns. Empty for a veiled case."""
    others: dict[str, str]
    """Slices, and for a readable case the rationale and any further column."""
    candidate: Answer | None
    baseline: Answer | None
    """An answer is None if that system was not asked."""

    @property
    def place(self) -> str:
        """Such as `dev must-pass`."""
        mark = "must-pass" if self.must_pass else ""
        return " ".join(filter(None, [self.split, mark]))

    @property
    def text(self) -> str:
        return " · ".join(self.inputs.values())


class CaseTable:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.meta = result.cases.meta
        self.new = result.gate.cases
        self.old = result.gate.baseline_cases
        self.side_names = "baseline", "candidate"
        """What to call the `old` and the `new` answers."""

    @cached_property
    def flips(self) -> pl.Series:
        gate = self.result.gate
        return gate.flips if self.old is gate.baseline_cases else flips(self.new, self.old)

    @cached_property
    def failing(self) -> pl.Series:
        return self.new["asked"] & ~self.new["ok"]

    @cached_property
    def unrun(self) -> pl.Series:
        """The unrun cases of every split, including those that the verdict does not need."""
        return self.new["asked"] & self.new["unrun"]

    def readable_first(self, cases: pl.Series, *first: pl.Series) -> pl.Series:
        """Sorts the row numbers of `cases`: by each mask in `first`, then readable before veiled, must-pass first."""
        # A mask takes one bit for each case, so splitting masks is far quicker than sorting.
        parts = [cases.fill_null(False)]
        for mask in (*first, ~self.meta["veiled"], self.meta["must_pass"]):
            ahead = mask.fill_null(False)
            halves = []
            for part in parts:
                halves += [part & ahead, part & ~ahead]
            parts = [half for half in halves if half.any()]
        rows = [part.arg_true() for part in parts]
        return pl.concat([pl.Series(dtype=pl.UInt32), *rows], rechunk=True)

    @cached_property
    def _flipped(self) -> dict[str, pl.Series]:
        return {kind: self.flips.eq_missing(kind) for kind in FLIP_KINDS}

    def flipped(self, among: pl.Series) -> pl.Series:
        """The rows that flipped: broken, then fixed, then changed."""
        return self.readable_first(among & self.flips.is_not_null(), *self._flipped.values())

    def flip_counts(self, among: pl.Series) -> dict[str, int]:
        return {kind: int((cases & among).sum()) for kind, cases in self._flipped.items()}

    @cached_property
    def finder(self) -> CaseFinder:
        return CaseFinder(self.result, self.new, self.old)

    def search(self, query: str) -> pl.Series:
        """The cases that hold these words, in any letter case; or, after `where `, that meet a filter."""
        return self.finder.find(Query.typed(query)).cases

    def views(self, cases: Sequence[int] | pl.Series) -> list[CaseView]:
        rows = pl.Series(cases, dtype=pl.UInt32)
        values = self.result.cases.values
        input_names = input_roots(self.result.suite, values)
        graded = map(column_key, self.result.suite.spec.graded)
        shown_apart = {"id", "split", "must_pass", *graded}
        olds = [None] * len(rows) if self.old is None else self.old[rows].to_dicts()
        found = []
        for case, flip, meta, cells, new, old in zip(
            rows,
            self.flips[rows],
            self.meta[rows].to_dicts(),
            values[rows].to_dicts(),
            self.new[rows].to_dicts(),
            olds,
            strict=True,
        ):
            expected = self._expected(meta, cells)
            filled = {name: text for name, text in cells.items() if text is not None}
            inputs = {}
            if not meta["veiled"]:
                inputs = {name: filled[name] for name in input_names if name in filled}
            others = {name: text for name, text in filled.items() if name not in shown_apart and name not in inputs}
            candidate = self._answer(new, expected) if new["asked"] else None
            baseline = self._answer(old, expected) if old and old["present"] else None
            shown = [self.result.cases.kind(name).shown(value) or "–" for name, value in expected.items()]
            view = CaseView(
                case=case,
                id=meta["id"],
                split=meta["split"],
                must_pass=meta["must_pass"],
                veiled=meta["veiled"],
                flip=flip,
                expected="/".join(shown),
                inputs=inputs,
                others=others,
                candidate=candidate,
                baseline=baseline,
            )
            found.append(view)
        return found

    def _expected(self, meta: dict[str, Any], cells: dict[str, Any]) -> dict[str, str | None]:
        """One case's right answer in each graded field."""
        spec = self.result.suite.spec
        expected = {}
        if spec.label:
            expected[spec.label] = meta["label"]
        for name in spec.also or ():
            expected[name] = meta.get(truth_column(name), cells.get(column_key(name)))
        return expected

    def _answer(self, row: dict[str, Any], expected: dict[str, str | None]) -> Answer:
        fields = [self._field(row, name, truth) for name, truth in expected.items()]
        for check in self.result.suite.spec.check:
            if row.get(columns.holds(check.name)) is not None:
                fields.append(_check_field(row, check.name))
        texts = {name: row[name] for name in ("score", "output", "trace", "error", "detail")}
        extra_keys = columns.named(row, columns.extra(""))
        extras = {key: row[column] for column, key in extra_keys.items() if row[column]}
        usage = {name: row[name] for name in MEASURES if row.get(name) is not None}
        return Answer(row["ok"], fields, row["passes"], **texts, extras=extras, usage=usage)

    def _field(self, row: dict[str, Any], name: str, truth: str | None) -> GradedField:
        if name == self.result.suite.spec.label:
            given = row["predicted"] if row["error"] is None else None
            right = None if truth is None else row["right"]
        else:
            given = row.get(columns.given(name))
            right = row.get(columns.right(name))
        kind = self.result.cases.kind(name)
        field = GradedField(name, kind.shown(truth), kind.shown(given), right, is_list=not kind.exclusive)
        if truth and given and right is False:
            missing, extra = kind.difference(truth, given)
            return structs.replace(field, missing=missing, extra=extra)
        return field


def _check_field(row: dict[str, Any], name: str) -> GradedField:
    holds = row[columns.holds(name)] and row["error"] is None
    skipped = bool(row.get(columns.skipped(name)))
    return GradedField(name, None, None, holds, row[columns.why(name)], is_check=True, skipped=skipped)
