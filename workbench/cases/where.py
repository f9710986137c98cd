"""`where` filters: the part of SQL that tests one row.

It is parsed here, not by an SQL engine, for three reasons. A filter can read nothing but the cases. Cells are text in
every format, and are compared as labels are. And an empty cell is simply unequal, where SQL would drop its case from
both `= 'x'` and `<> 'x'`.
"""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import polars as pl

from workbench.base import limits
from workbench.base.errors import InputError, suggest
from workbench.cases.cells import flags, numbers
from workbench.cases.kinds import Kind
from workbench.cases.model import Cases
from workbench.cases.spelling import fold_all

TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')|(?P<quoted>"[^"]+"|`[^`]+`)|(?P<number>[0-9]+\.?[0-9]*(?:[eE][+-]?[0-9]+)?|\.[0-9]+)"""
    r"""|(?P<word>[^\W\d][\w.]*)|(?P<sign><>|!=|==|<=|>=|[-+*/%=<>(),~]))"""
)
_DATE = r"^\s*(?:\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d{4})"
_ISO_DATE = r"^\d{4}(?:-\d\d(?:-\d\d|$)|$)"
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SUMS = {"+": operator.add, "-": operator.sub}
_PRODUCTS = {"*": operator.mul, "/": operator.truediv, "%": operator.mod}


AnswerColumns = Callable[[str], tuple[pl.Series, Kind] | None]
"""Finds a column that the cases lack, such as a system's answers, with its kind."""


def matching(where: str, cases: Cases) -> pl.Series:
    """For each case, whether the filter holds."""
    return Filter(where, cases).mask()


class Filter:
    """A recursive-descent parser that evaluates as it reads. A value is a Series: one row for a literal."""

    def __init__(self, where: str, cases: Cases, answers: AnswerColumns = lambda name: None) -> None:
        self.cases, self.answers, self.depth = cases, answers, 0
        self._list_columns: list[tuple[pl.Series, Kind]] = []
        self.columns: list[str] = []
        self.tokens: list[tuple[str, str]] = []
        at, where = 0, where.strip()
        while at < len(where):
            if not (found := TOKEN.match(where, at)):
                self.fail(f"cannot read {where[at:].strip()[:20]!r}. Text goes in 'single quotes'")
            self.tokens.append((str(found.lastgroup), found[0].strip()))
            at = found.end()
        self.tokens = [("end", "the end"), *reversed(self.tokens)]

    def mask(self) -> pl.Series:
        try:
            found = self.flag(self.disjunction())
        except pl.exceptions.PolarsError as error:
            self.fail(str(error).split("\n")[0])
        if len(self.tokens) > 1:
            self.fail(f"did not expect {self.tokens[-1][1]}")
        return found if len(found) == len(self.cases) else found.new_from_index(0, len(self.cases))

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"In `where`: {cause.rstrip('.')}{'' if cause.endswith('?') else '.'}")

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop()[1].lower() if self.tokens[-1][1].lower() in wanted else None

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.fail(f"expected {wanted.upper()} before {self.tokens[-1][1]}")

    def nested(self, rule: Callable[[], pl.Series]) -> pl.Series:
        self.depth += 1
        if self.depth > limits.NESTING:
            self.fail(f"it is nested more than {limits.NESTING} deep")
        value = rule()
        self.depth -= 1
        return value

    def disjunction(self) -> pl.Series:
        value = self.conjunction()
        while self.take("or"):
            value = self.flag(value) | self.flag(self.conjunction())
        return value

    def conjunction(self) -> pl.Series:
        value = self.negation()
        while self.take("and"):
            value = self.flag(value) & self.flag(self.negation())
        return value

    def negation(self) -> pl.Series:
        return ~self.flag(self.nested(self.negation)) if self.take("not") else self.comparison()

    def comparison(self) -> pl.Series:
        left = self.sum()
        if sign := self.take("=", "==", "<>", "!="):
            same = self.equal(left, self.sum())
            return same if sign[0] == "=" else ~same
        if sign := self.take(*_ORDER):
            return self.ordered(left, sign, self.sum())
        if self.take("~"):
            return left.cast(pl.String).str.contains(self.literal()).fill_null(False)
        is_test, negate = self.take("is"), self.take("not")
        if is_test:
            found = self.text(left).is_null() if self.take("null") else self.equal(left, self.atom())
        elif self.take("in"):
            found = self.among(left, self.arguments())
        elif self.take("like", "ilike"):
            found = self.like(left, self.literal())
        elif self.take("between"):
            found = self.ordered(left, ">=", self.sum())
            self.expect("and")
            found &= self.ordered(left, "<=", self.sum())
        else:
            return self.fail("expected IN, LIKE or BETWEEN after NOT") if negate else left
        return ~found if negate else found

    def sum(self) -> pl.Series:
        return self.chain(_SUMS, lambda: self.chain(_PRODUCTS, self.atom))

    def chain(self, signs: dict[str, Any], operand: Callable[[], pl.Series]) -> pl.Series:
        value = operand()
        while sign := self.take(*signs):
            value = signs[sign](self.number(value), self.number(operand())).fill_nan(None)
        return value

    def atom(self) -> pl.Series:
        if self.take("-"):
            return -self.number(self.nested(self.atom))
        if self.take("("):
            value = self.nested(self.disjunction)
            self.expect(")")
            return value
        if word := self.take("true", "false"):
            return pl.Series([word == "true"])
        kind, token = self.tokens[-1]
        if kind in ("sign", "end") or token.lower() in ("null", "select", "and", "or"):
            self.fail(
                f"expected a column or a value before {token}" + (". Write IS NULL" if token.lower() == "null" else "")
            )
        if kind == "text":
            return pl.Series([self.literal()])
        self.tokens.pop()
        if kind == "number":
            return pl.Series([float(token)])
        if kind == "word" and self.tokens[-1][1] == "(":
            return self.call(token.lower())
        name = token[1:-1] if kind == "quoted" else token
        self.columns.append(name)
        try:
            column, holds = self.answers(name) or (self.cases.column(name), self.cases.kind(name))
        except InputError as error:
            self.fail(f"t{error.message[1:]} Text goes in 'single quotes'")
        column = column.alias(name)
        if not holds.single:
            self._list_columns.append((column, holds))
        return column

    def literal(self) -> str:
        if self.tokens[-1][0] != "text":
            self.fail(f"expected text in 'single quotes' before {self.tokens[-1][1]}")
        return self.tokens.pop()[1][1:-1].replace("''", "'")

    def arguments(self) -> list[pl.Series]:
        self.expect("(")
        found = [self.nested(self.disjunction)]
        while self.take(","):
            found.append(self.nested(self.disjunction))
        self.expect(")")
        return found

    def call(self, name: str) -> pl.Series:
        functions: dict[str, tuple[int, Callable[..., pl.Series]]] = {
            "length": (1, lambda value: value.cast(pl.String).str.len_chars().fill_null(0).cast(pl.Float64)),
            "lower": (1, lambda value: self.text(value).str.to_lowercase()),
            "upper": (1, lambda value: self.text(value).str.to_uppercase()),
            "trim": (1, self.text),
            "abs": (1, lambda value: self.number(value).abs()),
            "coalesce": (2, partial(self.on_texts, pl.coalesce)),
            "starts_with": (2, partial(self.on_texts, lambda text, start: text.str.starts_with(start.fill_null("")))),
            "ends_with": (2, partial(self.on_texts, lambda text, end: text.str.ends_with(end.fill_null("")))),
        }
        if name not in functions:
            self.fail(f"there is no function {name!r}.{suggest(name, functions)}")
        wanted, function = functions[name]
        if len(given := self.arguments()) != wanted:
            self.fail(f"{name} takes {wanted}, not {len(given)}")
        return function(*given)

    def on_texts(self, function: Callable[[pl.Expr, pl.Expr], pl.Expr], *values: pl.Series) -> pl.Series:
        """Applies a function to two values as text. Either may be a literal or a column."""
        texts = [pl.lit(text).first() if len(text) == 1 else pl.lit(text) for text in map(self.text, values)]
        return pl.select(function(*texts)).to_series()

    def kind_of(self, value: pl.Series) -> Kind | None:
        """The field's kind, if the value is a column whose cells hold several labels."""
        return next((kind for column, kind in self._list_columns if column is value), None)

    def text(self, value: pl.Series) -> pl.Series:
        return fold_all(value.cast(pl.String), self.cases.match_case)

    def number(self, value: pl.Series) -> pl.Series:
        found = numbers(value)
        if found.null_count() > value.null_count():
            self.fail_on_cell(value, found.is_null() & value.is_not_null(), "a number")
        return found

    def flag(self, value: pl.Series) -> pl.Series:
        found = value.fill_null(False) if value.dtype == pl.Boolean else flags(value)
        if found.has_nulls():
            self.fail_on_cell(value, found.is_null(), "yes or no")
        return found

    def fail_on_cell(self, value: pl.Series, bad: pl.Series, wanted: str) -> NoReturn:
        case = f" for case {self.cases.ids[bad.arg_true()[0]]}" if len(value) == len(self.cases) else ""
        self.fail(f"{value.name or 'a value'} is not {wanted}{case}")

    def equal(self, left: pl.Series, right: pl.Series) -> pl.Series:
        for column, wanted in ((left, right), (right, left)):
            if (kind := self.kind_of(column)) and len(wanted) == 1 and not self.kind_of(wanted):
                # A field with several labels equals each of them, so `topics = 'bill'` finds every case about a bill.
                labels = kind.labels(column)
                return kind.having(column, labels.filter(self.equal(labels.alias(""), wanted)).to_list())
        if pl.Boolean in (left.dtype, right.dtype):
            return self.flag(left) == self.flag(right)
        if left.dtype == right.dtype == pl.String:
            return self.text(left).fill_null("") == self.text(right).fill_null("")
        # 007 is a code, and not the number 7.
        code = left.cast(pl.String).str.contains(r"^\s*0\d") | right.cast(pl.String).str.contains(r"^\s*0\d")
        return ((numbers(left) == numbers(right)) & ~code).fill_null(False)

    def among(self, left: pl.Series, options: list[pl.Series]) -> pl.Series:
        if not self.kind_of(left) and all(len(option) == 1 and option.dtype == pl.String for option in options):
            return self.text(left).fill_null("").is_in(self.text(pl.concat(options)).fill_null("").implode())
        found = pl.Series([False])
        for option in options:
            found |= self.equal(left, option)
        return found

    def ordered(self, left: pl.Series, sign: str, right: pl.Series) -> pl.Series:
        # Only ISO dates sort as text, and 03/04/2024 could be either of two days.
        if left.dtype == right.dtype == pl.String and any(side.str.contains(_DATE).any() for side in (left, right)):
            for side in (left, right):
                if (odd := ~self.text(side).str.contains(_ISO_DATE).fill_null(True)).any():
                    self.fail_on_cell(side, odd, "a date in the form 2024-03-16")
        # Text that is no number, such as an ISO date, is ordered as text.
        as_text = all(side.dtype == pl.String and numbers(side).count() < side.count() for side in (left, right))
        read = self.text if as_text else self.number
        found: pl.Series = _ORDER[sign](read(left), read(right))
        return found.fill_null(False)

    def like(self, value: pl.Series, pattern: str) -> pl.Series:
        pattern = pattern if self.cases.match_case else pattern.lower()
        regex = "".join({"%": ".*", "_": "."}.get(letter) or pl.escape_regex(letter) for letter in pattern)
        return self.text(value).fill_null("").str.contains(f"(?s)^{regex}$")
