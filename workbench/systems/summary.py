"""`summary = "file.json"`: a baseline known only by its accuracy and its recall per label."""

import json
from decimal import Decimal

import msgspec
import polars as pl

from workbench.base import limits
from workbench.base.errors import InputError
from workbench.base.storage import decode
from workbench.base.words import column_key
from workbench.systems.answers import Answers, Summary
from workbench.systems.job import Job
from workbench.systems.request import Request
from workbench.systems.source import Source

_MOST_DECIMALS = 15


def _decimal_places(written: str) -> int:
    return -int(Decimal(written).as_tuple().exponent)


def _constant(name: str) -> float | None:
    """A script that divides 0 by 0 writes NaN, which is read as null."""
    return None if name == "NaN" else float(name)


class SummarySource(Source):
    _summary: Summary | None = None

    def answers(self, request: Request, job: Job) -> pl.DataFrame:
        self._summary = self._read()
        return pl.DataFrame()

    def report(self, frame: pl.DataFrame, request: Request, candidate: Source | None) -> Answers:
        return msgspec.structs.replace(super().report(frame, request, candidate), summary=self._summary)

    def _read(self) -> Summary:
        name = self.setup.system.summary or ""
        text = decode(self.tracked.read(name, limits.SUITE_BYTES * 16), name)
        places = [1]

        def number(written: str) -> float:
            places.append(_decimal_places(written))
            return float(written)

        try:
            read = json.loads(text, parse_float=number, parse_constant=_constant)
            keys = {column_key(key): value for key, value in read.items()}
            found = msgspec.convert(keys, Summary, strict=False)
        except json.JSONDecodeError as error:
            raise InputError(f"Not valid JSON: {error.msg}.", name, error.lineno) from None
        except (AttributeError, ValueError, ArithmeticError, RecursionError, msgspec.ValidationError) as error:
            raise InputError(f"A summary needs `split`, `cases`, `accuracy` and `recall`: {error}.", name) from None
        shares = [value for value in (found.accuracy, *found.recall.values()) if value is not None]
        if not all(0 <= share <= 1 for share in shares):
            raise InputError("Accuracy and recall must be shares from 0 to 1.", name)
        self.remarks.version = found.classifier
        places += [_decimal_places(repr(share)) for share in shares]
        decimals = min(max(places), _MOST_DECIMALS)
        # JSON drops trailing zeros. If 1.000 counted as one decimal place, a fall to 0.96 would be rounded away.
        right = (found.accuracy or 0) * found.cases
        if decimals == 1 and abs(right - round(right)) < 1e-6:
            decimals = _MOST_DECIMALS
        return msgspec.structs.replace(found, decimals=decimals)
