"""`where` filters: the part of SQL that tests one row.

It is parsed here, not by an SQL engine, for three reasons. A filter can read nothing but the cases. Cells are text in
every format, and are compared as labels are. And an empty cell is simply unequal, where SQL would drop its case from
both `= 'x'` and `<> 'x'`.
"""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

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


class _Token(NamedTuple):
    kind: str
    """The name of its group in `TOKEN`, or `end`."""
    text: str


class Filter:
    """A recursive-descent parser that evaluates as it reads. A value is a Series: one row for a literal."""

    def __init__(self, where: str, cases: Cases, answers: AnswerColumns = lambda name: None) -> None:
        self.cases = cases
        self.answers = answers
        self.depth = 0
        self._list_columns: list[tuple[pl.Series, Kind]] = []
        self.columns: list[str] = []
        """The names of the columns that the filter has read."""
        self.tokens = [_Token("end", "the end"), *reversed(self._tokens_of(where.strip()))]
        """The tokens that are still to be read. The next one is last."""

    def _tokens_of(self, where: str) -> list[_Token]:
        tokens = []
        at = 0
        while at < len(where):
            found = TOKEN.match(where, at)
            if found is None:
                self.fail(f"cannot read {where[at:].strip()[:20]!r}. Text goes in 'single quotes'")
            tokens.append(_Token(str(found.lastgroup), found[0].strip()))
            at = found.end()
        return tokens

    @property
    def upcoming(self) -> _Token:
        return self.tokens[-1]

    def mask(self) -> pl.Series:
        try:
            found = self.flag(self.disjunction())
        except pl.exceptions.PolarsError as error:
            self.fail(str(error).split("\n")[0])
        if len(self.tokens) > 1:
            self.fail(f"did not expect {self.upcoming.text}")
        return found if len(found) == len(self.cases) else found.new_from_index(0, len(self.cases))

    def fail(self, cause: str) -> NoReturn:
        full_stop = "" if cause.endswith("?") else "."
        raise InputError(f"In `where`: {cause.rstrip('.')}{full_stop}")

    def take(self, *wanted: str) -> str | None:
        """Reads the next token if it is one of these, and gives it in lower case."""
        if self.upcoming.text.lower() not in wanted:
            return None
        return self.tokens.pop().text.lower()

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.fail(f"expected {wanted.upper()} before {self.upcoming.text}")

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
        if self.take("not"):
            return ~self.flag(self.nested(self.negation))
        return self.comparison()

    def comparison(self) -> pl.Series:
        left = self.sum()
        if self.take("=", "=="):
            return self.equal(left, self.sum())
        if self.take("<>", "!="):
            return ~self.equal(left, self.sum())
        sign = self.take(*_ORDER)
        if sign:
            return self.ordered(left, sign, self.sum())
        if self.take("~"):
            return left.cast(pl.String).str.contains(self.literal()).fill_null(False)
        return self.test_in_words(left)

    def test_in_words(self, left: pl.Series) -> pl.Series:
        """IS, IN, LIKE or BETWEEN, each with or without NOT. If none of them follows, this gives `left` itself."""
        has_is = self.take("is")
        has_not = self.take("not")
        if has_is and self.take("null"):
            found = self.text(left).is_null()
        elif has_is:
            found = self.equal(left, self.atom())
        elif self.take("in"):
            found = self.among(left, self.arguments())
        elif self.take("like", "ilike"):
            found = self.like(left, self.literal())
        elif self.take("between"):
            found = self.ordered(left, ">=", self.sum())
            self.expect("and")
            found &= self.ordered(left, "<=", self.sum())
        elif has_not:
            self.fail("expected IN, LIKE or BETWEEN after NOT")
        else:
            return left
        return ~found if has_not else found

    def sum(self) -> pl.Series:
        return self.chain(_SUMS, lambda: self.chain(_PRODUCTS, self.atom))

    def chain(self, signs: dict[str, Any], operand: Callable[[], pl.Series]) -> pl.Series:
        value = operand()
        while self.upcoming.text in signs:
            operation = signs[self.tokens.pop().text]
            value = operation(self.number(value), self.number(operand())).fill_nan(None)
        return value

    def atom(self) -> pl.Series:
        if self.take("-"):
            return -self.number(self.nested(self.atom))
        if self.take("("):
            value = self.nested(self.disjunction)
            self.expect(")")
            return value
        if self.take("true"):
            return pl.Series([True])
        if self.take("false"):
            return pl.Series([False])
        kind, token = self.upcoming
        if token.lower() == "null":
            self.fail(f"expected a column or a value before {token}. Write IS NULL")
        if kind in ("sign", "end") or token.lower() in ("select", "and", "or"):
            self.fail(f"expected a column or a value before {token}")
        if kind == "text":
            return pl.Series([self.literal()])
        self.tokens.pop()
        if kind == "number":
            return pl.Series([float(token)])
        if kind == "quoted":
            return self.column(token[1:-1])
        if self.upcoming.text == "(":
            return self.call(token.lower())
        return self.column(token)

    def column(self, name: str) -> pl.Series:
        self.columns.append(name)
        try:
            cells, kind = self.answers(name) or (self.cases.column(name), self.cases.kind(name))
        except InputError as error:
            cause = error.message[0].lower() + error.message[1:]
            self.fail(f"{cause} Text goes in 'single quotes'")
        cells = cells.alias(name)
        if not kind.single:
            self._list_columns.append((cells, kind))
        return cells

    def literal(self) -> str:
        if self.upcoming.kind != "text":
            self.fail(f"expected text in 'single quotes' before {self.upcoming.text}")
        return self.tokens.pop().text[1:-1].replace("''", "'")

    def arguments(self) -> list[pl.Series]:
        self.expect("(")
        found = [self.nested(self.disjunction)]
        while self.take(","):
            found.append(self.nested(self.disjunction))
        self.expect(")")
        return found

    def call(self, name: str) -> pl.Series:
        functions: dict[str, tuple[int, Callable[..., pl.Series]]] = {
            "length": (1, _length),
            "lower": (1, lambda value: self.text(value).str.to_lowercase()),
            "upper": (1, lambda value: self.text(value).str.to_uppercase()),
            "trim": (1, self.text),
            "abs": (1, lambda value: self.number(value).abs()),
            "coalesce": (2, partial(self.on_texts, pl.coalesce)),
            "starts_with": (2, partial(self.on_texts, _starts_with)),
            "ends_with": (2, partial(self.on_texts, _ends_with)),
        }
        if name not in functions:
            self.fail(f"there is no function {name!r}.{suggest(name, functions)}")
        wanted, function = functions[name]
        given = self.arguments()
        if len(given) != wanted:
            self.fail(f"{name} takes {wanted}, not {len(given)}")
        return function(*given)

    def on_texts(self, function: Callable[[pl.Expr, pl.Expr], pl.Expr], *values: pl.Series) -> pl.Series:
        """Applies a function to two values as text. Either may be a literal or a column."""
        texts = [_as_expression(self.text(value)) for value in values]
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
            kind = self.kind_of(column)
            if kind and len(wanted) == 1 and not self.kind_of(wanted):
                # A field with several labels equals each of them, so `topics = 'bill'` finds every case about a bill.
                labels = kind.labels(column)
                is_wanted = self.equal(labels.alias(""), wanted)
                return kind.having(column, labels.filter(is_wanted).to_list())
        if pl.Boolean in (left.dtype, right.dtype):
            return self.flag(left) == self.flag(right)
        if left.dtype == right.dtype == pl.String:
            return self.text(left).fill_null("") == self.text(right).fill_null("")
        is_code = _is_code(left) | _is_code(right)
        return ((numbers(left) == numbers(right)) & ~is_code).fill_null(False)

    def among(self, left: pl.Series, options: list[pl.Series]) -> pl.Series:
        only_texts = all(len(option) == 1 and option.dtype == pl.String for option in options)
        if only_texts and not self.kind_of(left):
            wanted = self.text(pl.concat(options)).fill_null("")
            return self.text(left).fill_null("").is_in(wanted.implode())
        found = pl.Series([False])
        for option in options:
            found |= self.equal(left, option)
        return found

    def ordered(self, left: pl.Series, sign: str, right: pl.Series) -> pl.Series:
        sides = (left, right)
        both_text = left.dtype == right.dtype == pl.String
        if both_text and any(side.str.contains(_DATE).any() for side in sides):
            self.require_iso_dates(left)
            self.require_iso_dates(right)
        # Text that is no number, such as an ISO date, is ordered as text.
        as_text = both_text and all(numbers(side).count() < side.count() for side in sides)
        read = self.text if as_text else self.number
        found: pl.Series = _ORDER[sign](read(left), read(right))
        return found.fill_null(False)

    def require_iso_dates(self, value: pl.Series) -> None:
        """Only ISO dates sort as text, and 03/04/2024 could be either of two days."""
        is_odd = ~self.text(value).str.contains(_ISO_DATE).fill_null(True)
        if is_odd.any():
            self.fail_on_cell(value, is_odd, "a date in the form 2024-03-16")

    def like(self, value: pl.Series, pattern: str) -> pl.Series:
        if not self.cases.match_case:
            pattern = pattern.lower()
        wildcards = {"%": ".*", "_": "."}
        regex = "".join(wildcards.get(letter) or pl.escape_regex(letter) for letter in pattern)
        return self.text(value).fill_null("").str.contains(f"(?s)^{regex}$")


def _as_expression(value: pl.Series) -> pl.Expr:
    """A literal becomes a scalar, which Polars applies to every row."""
    return pl.lit(value).first() if len(value) == 1 else pl.lit(value)


def _is_code(value: pl.Series) -> pl.Series:
    """007 is a code, and not the number 7."""
    return value.cast(pl.String).str.contains(r"^\s*0\d")


def _length(value: pl.Series) -> pl.Series:
    return value.cast(pl.String).str.len_chars().fill_null(0).cast(pl.Float64)


def _starts_with(text: pl.Expr, start: pl.Expr) -> pl.Expr:
    return text.str.starts_with(start.fill_null(""))


def _ends_with(text: pl.Expr, end: pl.Expr) -> pl.Expr:
    return text.str.ends_with(end.fill_null(""))
